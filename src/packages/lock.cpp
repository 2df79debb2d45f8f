#include "packages/lock.h"

#include "core/error.h"
#include "core/json.h"

namespace imagebake {

Lock Lock::parse(std::string_view text, const std::string& name) {
    const auto damaged = [&](const std::string& what) {
        return bad_input(name + " is not a usable lock file: " + what, "write it again with --write-lock");
    };
    const auto document = parse_json(text);
    if (document.is_discarded()) throw damaged("it is not JSON: " + why_not_json(text));
    if (!document.is_object() || !document.contains("packages") || !document["packages"].is_array())
        throw damaged("it is not JSON with a list 'packages'");
    if (document.value("schema", Json()) != schema_version) throw damaged("its schema is not 1");
    Lock lock;
    for (const auto& item : document["packages"]) {
        const auto field = [&](const char* key) {
            if (!item.contains(key) || !item[key].is_string())
                throw damaged("package " + std::to_string(lock.pins.size() + 1) + " has no '" + key + "'");
            return item[key].get<std::string>();
        };
        Pin pin{.package = {.name = field("name"), .version = field("version"), .arch = field("architecture")},
                .source = field("source"),
                .sha256 = lower(field("sha256"))};
        if (pin.sha256.size() != 64 || !is_word(pin.sha256, ""))
            throw damaged("the sha256 of " + pin.package.name + " is not 64 hex digits");
        lock.pins.push_back(pin);
    }
    return lock;
}

Lock Lock::read(const fs::path& file) { return parse(read_named_file(file, "the lock file", 16 * mib), file); }

std::string Lock::text() const {
    auto sorted = pins;
    std::sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.package < b.package; });
    auto packages = Json::array();
    for (const auto& pin : sorted) {
        packages.push_back({{"name", pin.package.name},
                            {"version", pin.package.version},
                            {"architecture", pin.package.arch},
                            {"source", pin.source},
                            {"sha256", pin.sha256}});
    }
    return dump({{"schema", schema_version}, {"packages", packages}});
}

}  // namespace imagebake
