#include "checks/table.h"

#include "checks/on_node/running_node.h"
#include "checks/on_node/verify.h"
#include "core/layout.h"
#include "profile/document.h"
#include "support/checkout.h"
#include "support/oven.h"
#include "verifier/report.h"

namespace imagebake {
namespace {

std::string row_summary(const std::string& severity, bool on_node, bool on_disk) {
    return fmt::format("{}; node: {}; disk: {}", severity, on_node, on_disk);
}

Settings rows_in_manual() {
    Settings rows;
    for (const auto& line : lines(read_file(in_checkout("docs/verifier.md")).value())) {
        const auto cells = texts(split(line, '|'), trim);  // the first and the last are empty
        if (cells.size() != 6 || !cells[1].starts_with('`')) continue;
        for (const auto& name : words(cells[1], "`, "))
            CHECK(rows.emplace(name, row_summary(cells[2], !cells[3].empty(), !cells[4].empty())).second);
    }
    return rows;
}

/// A node whose files, /proc and /sys are a directory, and whose programs all give one answer.
struct NodeInDirectory : Desk {
    ProcessResult answer;
    OwnManifest baked;
    LiveSystem system{.files = LocalReader(scratch.path() / "root"),
                      .runner = [this](const Strings&, std::chrono::seconds) { return answer; }};

    explicit NodeInDirectory(const std::string& text)
        : baked{.manifest = {.name = "node.yaml", .profile = {}},
                .profile = BakedProfile::from_manifest(profile_document(profile(text), Audience::everyone))} {}

    void file(const std::string& path, const std::string& text) { write("root" + path, text); }

    /// "OUTCOME: DETAIL" of one check.
    std::string verdict(std::string_view name) {
        on_node::RunningNode node(system, baked, KernelRelease("6.12"));
        auto checks = on_node::checks_for(node, on_node::Occasion::usual);
        std::erase_if(checks, [&](const NodeCheck& check) { return check.name != name; });
        const auto finding = on_node::run_checks(node, checks).at(0);
        return fmt::format("{}: {}", name_of(finding.outcome), finding.detail);
    }
};

Strings check_names_in(const std::string& recording) {
    const auto released = in_checkout("tests/released/524b6f3");
    const auto document = parse_json(read_file(released / recording).value());
    return texts(document.at("checks"), [](const Json& check) { return check.at("name").get<std::string>(); });
}

}  // namespace

TEST_CASE("the manual's table has the names, sides and severities of the checks") {
    const std::map<Severity, std::string> severities{
        {Severity::fails, "fails"}, {Severity::warns_on_node, "warns on a node"}, {Severity::warns, "warns"}};
    auto manual = rows_in_manual();
    for (const auto& check : all_checks) {
        const std::string name(check.name);
        INFO(name);
        CHECK(value_of(manual, name) ==
              row_summary(severities.at(check.severity), check.node.run != nullptr, check.disk.run != nullptr));
        manual.erase(name);
    }
    CHECK(join(texts(manual, [](const auto& row) { return row.first; })).empty());
}

TEST_CASE("a disk and a node report their checks in the order of the last release") {
    const auto released_among = [](Strings names, const Strings& released) {
        std::erase_if(names, [&](const std::string& name) { return !contains(released, name); });
        return names;
    };
    const auto of_disk = check_names_in("check.json");
    CHECK(released_among(texts(Oven().check(""), std::mem_fn(&Finding::check)), of_disk) == of_disk);

    NodeInDirectory machine("");
    const on_node::RunningNode node(machine.system, machine.baked, KernelRelease("6.12"));
    const auto names = [&](on_node::Occasion occasion) {
        return texts(on_node::checks_for(node, occasion), std::mem_fn(&NodeCheck::name));
    };
    const auto of_node = check_names_in("boot-test.json");
    CHECK(released_among(names(on_node::Occasion::usual), of_node) == of_node);
    CHECK(names(on_node::Occasion::boot_test).front() == "boot-units");
    for (const auto* absent : {"boot-units", "runtime", "pinned-images", "files"})
        CHECK_FALSE(contains(names(on_node::Occasion::usual), absent));
}

TEST_CASE("a check that only warns does not fail a disk") {
    Oven oven;
    oven.guest.file(std::string(layout::ruleset), "set a { type ipv4_addr; }");
    CHECK_HAS(oven.verdict("nft-sets", ""), "warn: ");
}

TEST_CASE("on a node, forwarding fails where another sysctl warns, and a waiver says what it hides") {
    NodeInDirectory node("sysctls: {vm.swappiness: 7}");
    node.file("/proc/sys/net/ipv4/ip_forward", "1\n");
    node.file("/proc/sys/net/ipv4/conf/default/forwarding", "1\n");
    node.file("/proc/sys/vm/swappiness", "60\n");
    CHECK_HAS(node.verdict("forwarding"), "pass: ");
    CHECK_HAS(node.verdict("sysctls"), "warn: ");
    CHECK_HAS(node.verdict("sysctls"), "vm.swappiness is 60, not 7 (no file sets that, so a program did)");

    node.file("/proc/sys/net/ipv4/ip_forward", "0\n");
    node.file("/etc/sysctl.d/99-cis.conf", "net.ipv4.ip_forward = 0\n");
    CHECK_HAS(node.verdict("forwarding"), "fail: net.ipv4.ip_forward is 0, not 1 (set by /etc/sysctl.d/99-cis.conf:1)");
    node.file(std::string(layout::skip), "forwarding  # until Monday\n");
    CHECK_HAS(node.verdict("forwarding"), "waived: by /etc/imagebake/skip; it would be fail: ");
}

TEST_CASE("on a node, what cannot be checked is a warning only where the check only warns") {
    NodeInDirectory node("modules: {initramfs: nvme}");
    node.file("/boot/vmlinuz-6.12", "a kernel");
    node.file("/boot/loader/entries/a.conf", "version 6.12\nlinux /vmlinuz-6.12\ninitrd /initramfs-6.12.img\n");
    node.answer = {.status = 1, .out = "", .err = "no bus"};
    CHECK(node.verdict("units-masked") == "could-not-check: systemctl cannot say what is running: no bus");
    CHECK_HAS(node.verdict("initramfs"), "warn: could not check: ");
    node.answer = {.status = 0, .out = "kernel/fs/xfs.ko.xz\n", .err = ""};
    CHECK_HAS(node.verdict("initramfs"), "warn: the initramfs of kernel 6.12 lacks nvme");
    node.answer.out = "kernel/drivers/nvme.ko.xz\n";
    CHECK_HAS(node.verdict("initramfs"), "pass: ");
}

TEST_CASE("on a node, a blocked module must be blocked and not loaded") {
    NodeInDirectory node("modules: {block: sctp}");
    CHECK_HAS(node.verdict("module-settings"), "fail: sctp is not blocked");
    node.file("/etc/modprobe.d/a.conf", "blacklist sctp\ninstall sctp /bin/false\n");
    CHECK_HAS(node.verdict("module-settings"), "pass: ");
    node.file("/sys/module/sctp/initstate", "live\n");
    CHECK_HAS(node.verdict("module-settings"), "fail: sctp is loaded");
}

TEST_CASE("the status names the recipe, unless the manifest cannot be read") {
    const auto digest = "sha256:" + std::string(64, 'a');
    CHECK(verifier::status_document({.recipe = digest}).at("recipe") == digest);
    const auto status = verifier::status_document(on_node::verify_node(NodeInDirectory("").system));
    CHECK((status.at("recipe").is_null() && status.at("failed") == Json::array({"manifest"})));
}

}  // namespace imagebake
