#include "profile/keys.h"

namespace imagebake {
namespace {

void read_generalize(Fields& fields, const Node& node, Layer& layer) {
    if (!node.is_empty()) layer.own.generalize = fields.flag(node);
}

void merge_generalize(Profile& profile, const Profile& top) {
    if (top.generalize) profile.generalize = top.generalize;
}

Json write_generalize(const Profile& profile, const DocumentWriter& /*writer*/) {
    return profile.generalize ? Json(*profile.generalize) : Json();
}

}  // namespace

constinit const ProfileKey generalize_key{
    .name = "generalize",
    .help = "Whether to take out all that belongs to one machine",
    .shape = shape::flag,
    .read = read_generalize,
    .merge = merge_generalize,
    .write = write_generalize,
};

}  // namespace imagebake
