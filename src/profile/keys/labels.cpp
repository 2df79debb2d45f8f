#include "profile/keys.h"
#include "profile/lists.h"
#include "profile/parse.h"

namespace imagebake {
namespace {

constexpr std::string_view label_letters = "_-./";

void read_labels(Fields& fields, const Node& node, Layer& layer) {
    for (const auto& entry : fields.entries(node)) {
        const auto& value = layer.own.labels[entry.key] = fields.line(entry);
        if (entry.is_empty()) {
            fields.complain_of_blank(entry);
        } else if (entry.items.empty() && !is_label(entry.key, value)) {
            fields.complain(entry, "'" + entry.key + "' is not a valid label",
                            "a key has letters, digits and _-./, a value is one line, and each has 1 to 250 bytes");
        }
    }
}

void merge_labels(Profile& profile, const Profile& top) {
    for (const auto& [key, value] : top.labels) profile.labels[key] = value;
}

Json write_labels(const Profile& profile, const DocumentWriter& /*writer*/) { return if_given(profile.labels); }

void read_dropped_labels(Fields& fields, const Node& node, Layer& layer) {
    for (const auto& key : fields.word_list(node, label_letters, "label")) layer.drop.labels[key] = "";
}

void drop_labels(Profile& profile, const Profile& drop, std::vector<Problem>& problems) {
    const auto labels = texts(profile.labels, [](const auto& label) { return label.first; });
    for (const auto& [key, value] : drop.labels) {
        if (profile.labels.erase(key) == 0) problems.push_back(cannot_drop(key, labels, {}));
    }
}

}  // namespace

bool is_label(const std::string& key, const std::string& value) {
    constexpr std::size_t longest = 250;
    const bool is_line = !value.empty() && !has(value, "\n") && printable(value) == value;
    return is_word(key, label_letters) && is_line && key.size() <= longest && value.size() <= longest;
}

constinit const ProfileKey labels_key{
    .name = "labels",
    .help = "Names and values for the manifest, the report, and the node's status and metrics",
    .shape = shape::map_of(shape::scalar),
    .read = read_labels,
    .merge = merge_labels,
    .write = write_labels,
    .drop = {.shape = shape::strings, .read = read_dropped_labels, .take_away = drop_labels},
};

}  // namespace imagebake
