#include "kubernetes/toml_keys.h"

#include <toml++/toml.h>

namespace imagebake {
namespace {

bool is_blank_value(const toml::node& value) {
    if (const auto* list = value.as_array()) return list->empty();
    if (const auto* text = value.as_string()) return text->get().empty();
    if (const auto* number = value.as_integer()) return number->get() == 0;
    if (const auto* truth = value.as_boolean()) return !truth->get();
    return false;
}

void add_toml_keys(const toml::table& table, const Strings& above, std::vector<TomlKey>& keys) {
    for (const auto& [name, value] : table) {
        auto path = above;
        path.emplace_back(name.str());
        if (const auto* inner = value.as_table()) {
            add_toml_keys(*inner, path, keys);
        } else {
            keys.push_back({.path = path, .line = name.source().begin.line, .is_blank = is_blank_value(value)});
        }
    }
}

}  // namespace

std::vector<TomlKey> toml_keys(std::string_view text) {
    std::vector<TomlKey> keys;
    try {
        add_toml_keys(toml::parse(text), {}, keys);
    } catch (const toml::parse_error&) {
        return {};  // which containerd reports itself
    }
    return keys;
}

}  // namespace imagebake
