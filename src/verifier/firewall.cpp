#include "verifier/firewall.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>

#include "core/error.h"
#include "core/layout.h"
#include "core/settings.h"
#include "node/nft.h"
#include "node/old_nft.h"

namespace imagebake::verifier {
namespace {

constexpr const char* delete_table = "add table inet imagebake\ndelete table inet imagebake\n";

fs::path state_file() { return fs::path(layout::state) / "firewall.json"; }
std::string include(std::string_view file) { return fmt::format("include \"{}\"\n", file); }

std::vector<GuestPath> drop_ins(const GuestReader& root) {
    auto files = root.list(GuestPath(layout::drop_ins), ".nft");
    std::erase_if(files, [](const GuestPath& file) { return file.name().starts_with('.'); });
    return files;
}

/// While it lives, this process and its children are in an empty network namespace.
class EmptyNamespace {
public:
    EmptyNamespace() : home_("/proc/self/ns/net", O_RDONLY) {
        if (unshare(CLONE_NEWNET) != 0) throw system_failure("cannot make a network namespace to try the drop-ins in");
    }
    EmptyNamespace(const EmptyNamespace&) = delete;
    EmptyNamespace& operator=(const EmptyNamespace&) = delete;
    ~EmptyNamespace() {
        // Going on would load the rules where they guard nothing, and report success.
        if (setns(home_.fd(), CLONE_NEWNET) != 0) std::abort();
    }

private:
    HostFile home_;
};

std::string list_rules() { return nft({"--stateless", "--numeric-protocol"}, "list table inet imagebake"); }

/// Declares our table's sets anew if they would crash a pod's nft. Throws if that does not help.
void spare_old_nft() {
    if (sets_that_crash_old_nft().empty()) return;
    nft({}, delete_table + declared_by_typeof(list_rules()));
    for (const auto& set : sets_that_crash_old_nft()) {
        throw bad_input(set.describe() + " would crash the older nft of kube-proxy and other pods: " +
                        (set.is_in_rule ? "write one rule for each case, or a named map"
                                        : "declare it by 'typeof', with expressions on both sides of a map"));
    }
}

/// Runs the drop-ins where they can harm nothing, and returns our table as they leave it.
/// So not even "flush ruleset" in one of them can reach another table of the node.
std::string merge_drop_ins(const std::vector<GuestPath>& files) {
    const EmptyNamespace apart;
    nft({}, include(layout::ruleset));
    for (const auto& file : files) {
        try {
            if (!is_word(file.name(), "_-.+@, ")) throw bad_input("its name must be made of letters, digits and _-.");
            nft({}, include(file.str()));
            if (trim(nft({}, "list tables")) != "table inet imagebake")
                throw bad_input("it may change only table inet imagebake");
            nft({}, "list chain inet imagebake input\nflush chain inet imagebake verdict");
            spare_old_nft();
        } catch (const Error& error) {
            const auto& said = error.message();
            throw bad_input(said.starts_with(file.str()) ? said : file.str() + ": " + said);
        }
    }
    // nft lists a set by `type` when it cannot read its own note, so the listing is mended in any case.
    return declared_by_typeof(list_rules());
}

void choose_mode(const GuestReader& root, const Expectations& expected, const FirewallState& last,
                 FirewallState& state) {
    const auto written = config_lines(root, GuestPath(layout::mode));
    state.mode = written.empty() ? expected.firewall_mode : lower(written[0].text);
    if (written.size() > 1 || !contains(Strings{"audit", "enforce", "none"}, state.mode)) {
        state.errors.push_back(fmt::format("{} must hold one word: audit, enforce or none", layout::mode));
        state.mode = last.mode.empty() ? expected.firewall_mode : last.mode;
    }
    if (state.mode != expected.firewall_mode)
        state.overrides.push_back(fmt::format("mode {}, baked as {}", state.mode, expected.firewall_mode));
}

void replace_table(const FirewallState& state) {
    if (state.mode == "none") {
        nft({}, delete_table);
        return;
    }
    nft({}, (state.rules.empty() ? include(layout::ruleset) : delete_table + state.rules) +
                "flush chain inet imagebake verdict\n" +
                (state.mode == "enforce" ? "add rule inet imagebake verdict drop\n" : ""));
}

}  // namespace

FirewallState FirewallState::read() {
    const auto saved = parse_json(read_file(state_file()).value_or(""));
    if (!saved.is_object()) return {};
    return {saved.at("active"), saved.at("mode"),   saved.at("rules"), saved.at("overrides"),
            saved.at("errors"), saved.at("inputs"), saved.at("table")};
}

void FirewallState::write() const {
    write_file(state_file(), dump({{"active", active},
                                   {"mode", mode},
                                   {"rules", rules},
                                   {"overrides", overrides},
                                   {"errors", errors},
                                   {"inputs", inputs},
                                   {"table", table}}));
}

HostFile lock_state() {
    std::error_code ignored;
    fs::create_directories(layout::state, ignored);
    HostFile lock(fs::path(layout::state) / "lock", O_RDWR | O_CREAT, 0600);
    lock.lock();
    return lock;
}

std::string inputs_fingerprint(const GuestReader& root) {
    auto text = root.read(GuestPath(layout::mode)).value_or("");
    for (const auto& file : drop_ins(root)) text += '\0' + file.str() + '\0' + root.read(file).value_or("");
    return fnv1a(text);
}

FirewallState load_firewall(const GuestReader& root, const Expectations& expected) {
    const auto lock = lock_state();
    const auto last = FirewallState::read();
    FirewallState state{true};
    state.inputs = inputs_fingerprint(root);
    choose_mode(root, expected, last, state);
    const auto files = drop_ins(root);
    try {
        state.rules = files.empty() ? "" : merge_drop_ins(files);
        replace_table(state);
        for (const auto& file : files) state.overrides.push_back(file.str());
    } catch (const Error& error) {
        state.errors.push_back(error.message() + (last.rules.empty() ? "; the baked rules are in force"
                                                                     : "; the last good rules are in force"));
        state.rules = last.rules;
        std::copy_if(last.overrides.begin(), last.overrides.end(), std::back_inserter(state.overrides),
                     [](const auto& item) { return item.starts_with('/'); });
        replace_table(state);
    }
    state.table = table_fingerprint(list_our_table().value_or(Json::array()));
    state.write();
    return state;
}

void stop_firewall() {
    const auto lock = lock_state();
    nft({}, delete_table);
    auto state = FirewallState::read();
    state.active = false;
    state.write();
}

}  // namespace imagebake::verifier
