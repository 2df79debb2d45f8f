#include "system/modules.h"

#include <fmt/core.h>

#include "core/settings.h"
#include "system/sysctls.h"

namespace imagebake {
namespace {

/// A '-' inside brackets is a range, and stays.
std::string alias_pattern(std::string pattern) {
    bool bracketed = false;
    for (char& letter : pattern) {
        if (letter == '[' || letter == ']') bracketed = letter == '[';
        if (letter == '-' && !bracketed) letter = '_';
    }
    return pattern;
}

std::vector<ModuleName> matching(const std::vector<ModuleAlias>& aliases, const ModuleName& name) {
    std::vector<ModuleName> modules;
    for (const auto& alias : aliases) {
        if (glob_matches(alias.pattern, name.str()) && !contains(modules, alias.module))
            modules.push_back(alias.module);
    }
    return modules;
}

/// An `install` command is harmless only if it goes on to load the module after all.
bool loads_anyway(const Strings& fields) {
    const auto is_modprobe = [](const std::string& field) { return field.ends_with("modprobe"); };
    return std::any_of(fields.begin(), fields.end(), is_modprobe) &&
           (contains(fields, "--ignore-install") || contains(fields, "-i"));
}

const ModulePolicy::Block* block_of(const ModulePolicy& policy, const ModuleName& name, bool as_dependency) {
    for (const auto& block : policy.blocks) {
        if ((block.stops_dependents || !as_dependency) && glob_matches(block.pattern, name.str())) return &block;
    }
    return nullptr;
}

ModuleProof blocked_by(const ModulePolicy::Block& block, const std::vector<ModuleName>& modules) {
    return {.state = ModuleProof::State::blocked,
            .modules = modules,
            .detail = "is blocked by '" + block.text + "'",
            .where = block.where};
}

void read_lock(const GuestReader& guest, const Kernel& kernel, ModulePolicy& policy) {
    const SysctlKey key(modules_disabled);
    const auto lock = [&](const std::string& text, const Place& where) {
        policy.lock = {.pattern = "*", .stops_dependents = true, .text = text, .where = where};
    };
    const auto locks = [&](const SysctlLine& line) { return line.key == key && line.value == "1"; };
    const auto arguments = command_line_sysctls(kernel);
    const auto files = read_sysctls(guest);
    const auto* line = files.last_word(key);
    if (contains(words(kernel.command_line), "nomodule")) {
        lock("nomodule", kernel.entry);
    } else if (std::any_of(arguments.begin(), arguments.end(), locks)) {
        lock("sysctl." + key.str() + "=1", kernel.entry);
    } else if (line != nullptr && locks(*line)) {
        lock(key.str() + " = 1", line->where);
        policy.loaded_before_lock = modules_loaded_at_boot(guest);  // systemd-sysctl waits for those
    }
}

}  // namespace

ModuleName ModuleName::of_file(std::string_view path) {
    const auto name = path.substr(path.rfind('/') + 1);
    return ModuleName(name.substr(0, name.find('.')));
}

void ModuleIndex::add_dependencies(std::string_view text) {
    for (const auto& line : lines(text)) {
        auto paths = words(line, " \t:");
        if (!paths.empty()) files.emplace(ModuleName::of_file(paths[0]), paths);
    }
}

void ModuleIndex::add_aliases(std::string_view text) {
    for (const auto& line : lines(text)) {
        const auto fields = words(line);
        if (fields.size() == 3 && fields[0] == "alias")
            aliases.push_back({alias_pattern(fields[1]), ModuleName(fields[2])});
    }
}

void ModuleIndex::add_built_in(std::string_view list, std::string_view information) {
    for (const auto& path : words(list)) built_in.insert(ModuleName::of_file(path));
    for (const auto& record : split(information, '\0')) {
        const auto at = record.find(".alias=");
        if (at != std::string::npos)
            aliases.push_back({alias_pattern(record.substr(at + 7)), ModuleName(record.substr(0, at))});
    }
}

bool ModulePolicy::keeps_out(const ModuleName& name) const { return block_of(*this, name, true) != nullptr; }

ModulePolicy read_module_policy(const GuestReader& guest, const Kernel& kernel) {
    ModulePolicy policy;
    for (const auto& file : guest.list_drop_ins("modprobe.d")) {
        for (const auto& line : config_lines(guest, file)) {
            const auto fields = words(line.text);
            if (fields.size() < 2) continue;
            const auto pattern = alias_pattern(fields[1]);
            if (fields[0] == "blacklist") policy.blocks.push_back({pattern, false, line.text, line.where});
            if (fields.size() < 3) continue;
            const bool turned_off = fields[0] == "alias" && (fields[2] == "off" || fields[2] == "null");
            if (turned_off || (fields[0] == "install" && !loads_anyway(fields))) {
                policy.blocks.push_back({pattern, !turned_off, line.text, line.where});
            } else if (fields[0] == "alias") {
                policy.aliases.push_back({pattern, ModuleName(fields[2])});
            }
        }
    }
    for (const auto& word : words(kernel.command_line)) {
        const auto option = cut(word, '=');
        if (!option || (option->key != "module_blacklist" && option->key != "modprobe.blacklist")) continue;
        for (const auto& name : words(option->value, ",")) {
            policy.blocks.push_back({ModuleName(name).str(), option->key == "module_blacklist", word, kernel.entry});
        }
    }
    read_lock(guest, kernel, policy);
    return policy;
}

ModuleProof prove_module(const GuestReader& guest, const KernelRelease& release, const ModuleIndex& index,
                         const ModulePolicy& policy, const ModuleName& name) {
    using State = ModuleProof::State;
    // modprobe's order: its own aliases, then names, then the kernel's aliases.
    auto modules = matching(policy.aliases, name);
    if (modules.empty()) modules = index.knows(name) ? std::vector{name} : matching(index.aliases, name);
    const auto built_in = [&](const ModuleName& module) { return index.built_in.contains(module); };
    if (!modules.empty() && std::all_of(modules.begin(), modules.end(), built_in)) return {State::built_in, modules};
    if (const auto* block = block_of(policy, name, false)) return blocked_by(*block, modules);
    if (modules.empty()) return {.state = State::missing, .modules = modules, .detail = "is not on disk"};

    for (const auto& module : modules) {
        if (built_in(module)) continue;
        const auto found = index.files.find(module);
        if (found == index.files.end())
            return {.state = State::missing,
                    .modules = modules,
                    .detail = "stands for " + module.str() + ", which is not on disk"};
        for (const auto& path : found->second) {
            const auto part = ModuleName::of_file(path);
            if (const auto* block = block_of(policy, part, part != module)) return blocked_by(*block, modules);
            const auto file = path.starts_with('/') ? GuestPath(path) : release.module_directory() / path;
            const auto info = guest.stat(file);
            if (!info || info->type != FileType::file || info->size == 0) {
                return {.state = State::missing,
                        .modules = modules,
                        .detail = fmt::format("needs {}, which is missing or empty", file.str())};
            }
        }
    }
    if (policy.lock && !policy.loaded_before_lock.contains(name)) {
        auto proof = blocked_by(*policy.lock, modules);
        proof.state = State::locked_out;
        return proof;
    }
    return {State::loadable, modules};
}

std::set<ModuleName> modules_loaded_at_boot(const GuestReader& guest) {
    std::set<ModuleName> modules;
    for (const auto& file : guest.list_drop_ins("modules-load.d")) {
        for (const auto& line : config_lines(guest, file)) modules.emplace(line.text);
    }
    return modules;
}

}  // namespace imagebake
