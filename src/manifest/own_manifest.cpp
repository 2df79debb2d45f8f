#include "manifest/own_manifest.h"

#include "core/error.h"
#include "core/layout.h"

namespace imagebake {
namespace {

Error unusable_on_node(const std::optional<std::string>& text) {
    const bool is_garbled = text && parse_json(*text).is_discarded();
    return bad_input(
        std::string(layout::manifest) + (is_garbled ? " is damaged: " + why_not_json(*text) : " is missing or damaged"),
        "restore it, or replace this node with a freshly baked one");
}

}  // namespace

OwnManifest OwnManifest::read(const GuestReader& root) {
    const auto text = root.read(GuestPath(layout::manifest), Manifest::size_limit);
    try {
        auto parsed = Manifest::parse(text.value_or(""));
        auto baked = BakedProfile::from_manifest(parsed.profile);
        return {.manifest = std::move(parsed), .profile = std::move(baked)};
    } catch (const Error&) {
        throw unusable_on_node(text);
    } catch (const Json::exception&) {
        throw unusable_on_node(text);
    }
}

}  // namespace imagebake
