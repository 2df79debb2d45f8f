#include "core/versions.h"

#include <rpm/rpmver.h>

#include "core/process.h"
#include "support/testing.h"
#include "system/kernels.h"

namespace imagebake {
namespace {

/// Few pieces, so that two versions often start alike.
std::string random_version(Dice& dice, const Strings& signs) {
    Strings pieces{"0", "1", "01", "10", "99999999999999999999", "a", "el", "Z", "."};
    append(pieces, signs);
    const auto part = [&] {
        std::string text = "1";
        for (auto count = dice.below(4); count > 0; --count) text += dice.one_of(pieces);
        return text;
    };
    return dice.one_of({"", "", "", "0:", "2:"}) + (dice.below(2) == 0 ? "1" : part()) + "-" + part();
}

int librpm_order(const std::string& left, const std::string& right) {
    using Version = std::unique_ptr<rpmver_s, decltype(&rpmverFree)>;
    return rpmverCmp(Version(rpmverParse(left.c_str()), rpmverFree).get(),
                     Version(rpmverParse(right.c_str()), rpmverFree).get());
}

}  // namespace

TEST_CASE("versions are ordered as librpm orders them") {
    Dice dice(1);
    Strings disputed;
    for (int round = 0; round < 20000; ++round) {
        const auto left = random_version(dice, {"~", "^", "_", "+"});
        const auto right = random_version(dice, {"~", "^", "_", "+"});
        const auto theirs = librpm_order(left, right);
        if (rpm_order(left, right) != (theirs <=> 0) || version_less(left, right) != (theirs < 0))
            disputed.push_back(fmt::format("{} {}", left, right));
    }
    CHECK(join_some(disputed).empty());
}

TEST_CASE("versions are ordered as dpkg orders them") {
    Dice dice(2);
    std::string script;
    for (int round = 0; round < 300; ++round) {
        const auto left = random_version(dice, {"~", "+", "-1"});
        const auto right = random_version(dice, {"~", "+", "-1"});
        const auto order = dpkg_order(left, right);
        const auto* const unequal = std::is_lt(order) ? "lt" : "gt";
        script += fmt::format("dpkg --compare-versions {0} {1} {2} || echo not {0} {1} {2}\n", left,
                              std::is_eq(order) ? "eq" : unequal, right);
    }
    CHECK(run_program({"sh", "-c", script + "echo done"}).out == "done\n");
}

TEST_CASE("the vendors' kernels are ordered as their packages are") {
    for (const auto* series : {"6.12.0-55.9.1.el10_0.x86_64 6.12.0-55.12.1.el10_0.x86_64 6.12.0-211.el10.x86_64 "
                               "6.12.0-211.el10.alma.x86_64 6.12.0-211.el10_2.x86_64 6.12.0-211.7.1.el10_2.x86_64",
                               "6.12.0-211.el10.aarch64+64k 6.12.0-211.7.1.el10_2.aarch64+64k",
                               "6.12.9-cloud-amd64 6.12.74+deb13-cloud-amd64 6.12.74+deb13+1-cloud-amd64 "
                               "6.13~rc1-cloud-amd64 6.13-cloud-amd64",
                               "6.8.0-99-generic 6.8.0-100-generic 6.17.0-5-generic 7.0.0-14-generic"}) {
        MemoryGuest guest;
        for (const auto& release : words(series)) guest.file("/boot/vmlinuz-" + release);
        auto found = texts(find_kernels(guest), [](const Kernel& kernel) { return kernel.release.str(); });
        std::reverse(found.begin(), found.end());
        CHECK(found == words(series));
    }
    CHECK(version_less("6.12.0-211.el10.x86_64", "6.12.0-211.7.1.el10_2.x86_64"));
}

}  // namespace imagebake
