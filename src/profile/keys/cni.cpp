#include <fmt/core.h>

#include "profile/keys.h"
#include "profile/lists.h"

namespace imagebake {
namespace {

constexpr Field cni_fields[]{{"name", shape::needed_text, nullptr, Field::required}, {"chains_with", shape::strings}};

void read_cni(Fields& fields, const Node& node, Layer& layer) {
    for (const auto& item : Fields::list(node)) {
        if (item.kind == Node::Kind::map) fields.section(item, cni_fields);
        const auto& name = item.kind == Node::Kind::map && !item["name"].is_empty() ? item["name"] : item;
        layer.own.cnis.push_back({fields.word(name, "-", "CNI name"),
                                  fields.word_list(item["chains_with"], "-", "CNI name"), fields.why(item)});
    }
}

void merge_cni(Profile& profile, const Profile& top) {
    const auto identity = [](const Cni& cni) { return cni.name + " " + join(cni.chains_with); };
    add_entries(profile.cnis, top.cnis, identity, Winner::first);
}

Json write_cni(const Profile& profile, const DocumentWriter& /*writer*/) {
    Json list;
    for (const auto& cni : profile.cnis) list.push_back({{"name", cni.name}, {"chains_with", cni.chains_with}});
    return list;
}

void find_cni_conflicts(const Profile& profile, std::vector<Problem>& problems) {
    for (auto one = profile.cnis.begin(); one != profile.cnis.end(); ++one) {
        for (auto other = one + 1; other != profile.cnis.end(); ++other) {
            if (one->name == other->name || contains(one->chains_with, other->name) ||
                contains(other->chains_with, one->name))
                continue;
            problems.push_back({fmt::format("{} and {} are CNIs that cannot be chained", one->name, other->name),
                                "choose one of them"});
            return;
        }
    }
}

}  // namespace

constinit const ProfileKey cni_key{
    .name = "cni",
    .help = "The CNI that this file stands for, and those that it can be chained with",
    .shape = shape::list_of(shape::entry("cni", cni_fields, shape::text)),
    .read = read_cni,
    .merge = merge_cni,
    .write = write_cni,
    .find_conflicts = find_cni_conflicts,
};

}  // namespace imagebake
