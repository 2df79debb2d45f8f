#include "plan/wishes.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "firewall/ruleset.h"
#include "host/digest.h"
#include "host/embedded.h"

namespace imagebake {
namespace {

constexpr std::string_view banner = "# Written by imagebake. Baking again replaces this file.\n";

class WishList {
public:
    WishList(const Profile& profile, const State& state) : profile_(profile), state_(state) {}

    void add_settings() {
        std::string modules(banner);
        for (const auto& module : profile_.load)
            modules += fmt::format("# {}\n{}\n", remark(module.why), module.what.str());
        std::string sysctls(banner);
        for (const auto& sysctl : profile_.sysctls)
            sysctls += fmt::format("# {}\n{} = {}\n", remark(sysctl.why), sysctl.key.str(), sysctl.value);
        const auto names = texts(profile_.load, [](const auto& module) { return module.what.str(); });
        if (!names.empty()) write(layout::modules_load, modules, "loads " + join_some(names, 8) + " at boot");
        const auto keys = texts(profile_.sysctls, [](const auto& sysctl) { return sysctl.key.str(); });
        if (!keys.empty()) write(layout::sysctls, sysctls, "sets " + join_some(keys, 2));
    }

    void add_firewall() {
        const auto mode = profile_.firewall.mode();
        if (mode == FirewallMode::none) return;
        write(layout::ruleset, render_ruleset(profile_.firewall), "the host ruleset, in " + name_of(mode) + " mode");
        wishes_.all.push_back(
            {Entry::directory(GuestPath(layout::drop_ins)), {"holds a node's own rules"}, Wish::Kind::exists});
        own_unit(layout::firewall_unit, embedded::firewall_service, "sysinit.target",
                 "loads the host ruleset before the network");
    }

    void add_verifier(const Content& program) {
        const std::string reason = "verifies the node at each boot";
        wishes_.all.push_back({{GuestPath(layout::verifier), FileType::file, 0755, 0, 0, program}, {reason}});
        wishes_.all.push_back({Entry::directory(GuestPath(layout::manifest).parent()),
                               {"holds the manifest and the ruleset"},
                               Wish::Kind::exists});
        own_unit(layout::verifier_unit, embedded::verify_service, "multi-user.target", reason);
        own_unit(layout::overrides_unit, embedded::overrides_service, "",
                 "applies a node's overrides when they are written");
        own_unit(layout::overrides_watch, embedded::overrides_path, "sysinit.target",
                 "applies a node's overrides when they are written");
        for (const auto& unit : profile_.gate) {
            write(fmt::format("{}/{}.d/90-imagebake-gate.conf", layout::units, unit.what.str()),
                  fmt::format("{}[Unit]\nAfter={}\n\n[Service]\nExecStartPre=+{} gate\n", banner, layout::verifier_unit,
                              layout::verifier),
                  unit.what.str() + " starts only if the verifier passes");
        }
    }

    void add_units() {
        for (const auto& unit : profile_.mask) {
            const Why why{fmt::format("masks {}: {}", unit.what.str(), unit.why.reason)};
            wishes_.all.push_back({Entry::link(GuestPath(layout::units) / unit.what.str(), "/dev/null"), why});
            for (const auto& link : state_.units.at(unit.what).links)
                wishes_.all.push_back({{link}, why, Wish::Kind::absent});
            presets_ += "disable " + unit.what.str() + "\n";
        }
        for (const auto& unit : profile_.enable) enable(unit.what, unit.why, true);
        write(layout::presets, std::string(banner) + presets_,
              "keeps units as baked when the first boot applies presets");
    }

    void add_files(const std::vector<Wish>& files) {
        for (auto wish : files) {
            if (wish.if_exists && !state_.existing.contains(*wish.if_exists)) continue;
            if (!wish.owner.empty()) wish.entry.uid = id_of(wish.owner, state_.users, "user", wish.why);
            if (!wish.group.empty()) wish.entry.gid = id_of(wish.group, state_.groups, "group", wish.why);
            wishes_.all.push_back(std::move(wish));
        }
    }

    Wishes take() { return std::move(wishes_); }

private:
    /// A backslash at the end would swallow the next line.
    static std::string remark(const Why& why) { return replace_all(why.reason, "\\", "/"); }

    void write(std::string_view path, std::string_view text, const std::string& reason) {
        wishes_.all.push_back({Entry::file(GuestPath(path), std::string(text)), {reason}});
    }

    void own_unit(std::string_view name, std::string_view text, const std::string& wanted_by,
                  const std::string& reason) {
        const auto path = GuestPath(layout::units) / name;
        write(path.str(), text, reason);
        if (wanted_by.empty()) return;
        wishes_.all.push_back(
            {Entry::link(GuestPath(layout::units) / (wanted_by + ".wants") / name, path.str()), {reason}});
        presets_ += fmt::format("enable {}\n", name);
    }

    void enable(const UnitName& name, const Why& why, bool is_named) {
        if (profile_.masks(name.str()) || !state_.units.contains(name) || !enabled_.insert(name).second) return;
        const auto& unit = state_.units.at(name);
        if (!unit.file || (unit.install_links.empty() && unit.also.empty())) {
            if (!is_named) return;
            unknown({unit.file ? name.str() + " cannot be enabled: nothing in its [Install] section wants it"
                               : "the image has no unit " + name.str(),
                     unit.file ? "enable the socket, timer or instance that starts it"
                               : "add the package or file that holds it",
                     why.where});
            return;
        }
        const auto reason = why.implying(fmt::format("enables {}: {}", name.str(), why.reason));
        for (const auto& link : unit.install_links)
            wishes_.all.push_back({Entry::link(link, unit.file->str()), reason, Wish::Kind::exists});
        const auto instance = name.str().substr(name.str().find('@') + 1);
        presets_ += name.file_name() == name.str()
                        ? fmt::format("enable {}\n", unit.file->name())
                        : fmt::format("enable {} {}\n", name.file_name(), instance.substr(0, instance.rfind('.')));
        for (const auto& other : unit.also) enable(other, why, false);
    }

    std::uint32_t id_of(const std::string& name, const std::map<std::string, std::uint32_t>& ids,
                        const std::string& kind, const Why& why) {
        if (ids.contains(name)) return ids.at(name);
        if (const auto number = parse_number(name); number && *number < UINT32_MAX)
            return static_cast<std::uint32_t>(*number);
        unknown({fmt::format("the image has no {} '{}'", kind, name),
                 "give a number, or create it and change the owner in a hook", why.where});
        return 0;
    }

    void unknown(const Problem& problem) {
        if (!contains(wishes_.unknown, problem)) wishes_.unknown.push_back(problem);
    }

    const Profile& profile_;
    const State& state_;
    Wishes wishes_;
    std::string presets_;
    std::set<UnitName> enabled_;
};

}  // namespace

std::string Hook::fingerprint() const {
    return sha256(script.sha256() + Json(environment).dump(-1, ' ', true, Json::error_handler_t::replace));
}

std::vector<Wish> wishes_for_files(const Profile& profile, const State& state, const std::vector<Wish>& files) {
    WishList list(profile, state);
    list.add_files(files);
    return list.take().all;
}

Wishes make_wishes(const Profile& profile, const State& state, const Materials& materials) {
    WishList list(profile, state);
    list.add_settings();
    list.add_firewall();
    list.add_verifier(materials.verifier);
    list.add_units();
    list.add_files(materials.files);
    return list.take();
}

}  // namespace imagebake
