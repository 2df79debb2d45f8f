#include "profile/profile.h"

namespace imagebake {

std::string with_version(const std::string& name, const std::string& version) {
    return name + (version.empty() || version.starts_with(">=") ? "" : "=") + version;
}

std::string for_arch(const std::string& text, Arch arch) {
    return replace_all(replace_all(text, "{arch}", name_of(arch)), "{goarch}", debian_name_of(arch));
}

fs::path path_for_arch(const fs::path& path, Arch arch) {
    std::error_code ignored;
    return fs::exists(path, ignored) ? path : fs::path(for_arch(path, arch));
}

ModulePackage ModulePackage::for_kernel(const KernelRelease& release) const {
    return {
        .name = release.fill_in(name), .provides = release.fill_in(provides), .companion = release.fill_in(companion)};
}

std::string name_of(Upgrade upgrade) {
    switch (upgrade) {
        case Upgrade::security: return "security";
        case Upgrade::all: return "all";
        case Upgrade::none: break;
    }
    return "none";
}

std::optional<Upgrade> upgrade_named(std::string_view name) {
    for (const auto upgrade : {Upgrade::none, Upgrade::security, Upgrade::all}) {
        if (name_of(upgrade) == name) return upgrade;
    }
    return std::nullopt;
}

std::string KernelChoice::str() const {
    switch (kind) {
        case Kind::latest: return "latest";
        case Kind::release: return release.str();
        case Kind::keep: break;
    }
    return "keep";
}

bool FileSpec::is_archive() const { return is<Archive>() || (is<Download>() && std::get<Download>(what).is_archive); }

std::string FileSpec::identity() const {
    // Several archives or trees may be unpacked into one directory.
    fs::path tree;
    if (const auto* archive = std::get_if<Archive>(&what)) tree = archive->file;
    if (is<Download>() && is_archive()) tree = std::get<Download>(what).url;
    if (const auto* copy = std::get_if<Copy>(&what); copy != nullptr && fs::is_directory(copy->source))
        tree = copy->source;
    return join({path.str(), tree, if_exists ? if_exists->str() : ""}, "\n");
}

std::string HookSpec::name() const {
    if (!given_name.empty()) return given_name;
    if (script() != nullptr) return script()->filename();
    const auto first = trim(split(trim(command()), '\n').front());
    return first.size() <= 40 && first == trim(command()) ? first : first.substr(0, 40) + "...";
}

std::vector<Wanted<ModuleName>> Profile::modules() const {
    auto all = load;
    append(all, require);
    return all;
}

std::optional<Role> Profile::role() const {
    struct Statement {
        const char* component;
        Role role;
    };
    // The first that the profile has counts. k3s and RKE2 bring the control plane, and are agents if it is dropped.
    constexpr Statement statements[]{{"control-plane", Role::control_plane},
                                     {"worker", Role::worker},
                                     {"k3s", Role::worker},
                                     {"rke2", Role::worker}};
    for (const auto& statement : statements) {
        if (contains(components, statement.component)) return statement.role;
    }
    return std::nullopt;
}

bool Profile::suits(const Settings& os_release) const {
    return std::all_of(applies_to.begin(), applies_to.end(), [&](const auto& field) {
        const auto actual = value_of(os_release, field.first);
        return std::any_of(field.second.begin(), field.second.end(),
                           [&](const auto& glob) { return glob_matches(glob, actual); });
    });
}

bool Profile::loads(const ModuleName& wanted) const {
    return std::any_of(load.begin(), load.end(), [&](const auto& module) { return module.what == wanted; });
}

bool Profile::masks(std::string_view unit) const {
    return std::any_of(mask.begin(), mask.end(), [&](const auto& entry) { return entry.what.str() == unit; });
}

}  // namespace imagebake
