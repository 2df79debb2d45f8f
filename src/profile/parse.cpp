#include "profile/parse.h"

#include "profile/keys.h"

namespace imagebake {

Layer parse_layer(const Node& document, const Provenance& from, std::vector<Problem>& problems) {
    Fields fields(from, problems);
    Layer layer;
    layer.directory = from.directory;
    layer.own.name = from.origin.name;
    fields.section(document, top_level_fields());
    for (const auto* key : profile_keys()) key->read(fields, document[key->name], layer);

    const auto& drop = document[drop_section];
    fields.section(drop, droppable_fields());
    for (const auto* key : profile_keys()) {
        if (key->drop.read != nullptr) key->drop.read(fields, drop[key->name], layer);
    }
    return layer;
}

}  // namespace imagebake
