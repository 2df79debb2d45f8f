#include "guest/host_support.h"
#include "plan/boot_settings.h"
#include "support/oven.h"

namespace imagebake {
namespace {

std::string adding(const std::string& arguments) { return "kernel: {arguments: {add: [" + arguments + "]}}"; }

/// The default entry's, after the root.
std::string arguments_in(const Oven& oven) {
    const auto arguments = split_arguments(find_kernels(oven.guest).at(0).command_line);
    return join({arguments.begin() + 1, arguments.end()}, " ");
}

const std::string both_sizes = "hugepagesz=1G hugepages=16 hugepagesz=2M hugepages=16";

}  // namespace

TEST_CASE("arguments keep their order and their repeats through a bake, the manifest and the next bake") {
    Oven oven;
    const auto text = adding(join(words(both_sizes)));
    oven.bake(text);
    CHECK(arguments_in(oven) == both_sizes);
    CHECK(oven.guest.text("/etc/kernel/cmdline") == "root=LABEL=root " + both_sizes + "\n");
    CHECK(oven.plan(text).empty());
    CHECK(oven.plan(std::nullopt).empty());

    oven.guest.file(fmt::format("/boot/loader/entries/{}.conf", Oven::release),
                    Oven::boot_entry(Oven::release, "hugepagesz=1G hugepages=16 hugepagesz=2M"));
    CHECK_HAS(oven.verdict("kernel-arguments"), "fail");
    oven.bake(std::nullopt);
    CHECK(arguments_in(oven) == both_sizes);

    oven.bake(adding("hugepagesz=2M, hugepages=16, console=tty0, console=ttyS0"));
    CHECK(arguments_in(oven) == "hugepagesz=2M hugepages=16 console=tty0 console=ttyS0");
    oven.bake(adding("console=ttyS0, console=tty0"));
    CHECK(arguments_in(oven) == "console=ttyS0 console=tty0");
}

TEST_CASE("a later file's arguments come last, and a number of huge pages stays with its size") {
    Desk desk;
    const auto merged = [&](const std::string& earlier, const std::string& later) {
        const auto profile = desk.profile(adding(later), {desk.write("component.yaml", adding(earlier)).string()});
        return join(texts(profile.kernel.arguments.add, [](const auto& argument) { return argument.what; }), " ");
    };
    CHECK(merged("hugepagesz=1G, hugepages=16", "hugepagesz=2M, hugepages=16") == both_sizes);
    CHECK(merged("hugepagesz=2M, hugepages=4, hugepagesz=1G, hugepages=16", "hugepagesz=2M, hugepages=16") ==
          both_sizes);
    CHECK(merged("psi=1, psi=0, quiet", "psi=1") == "psi=0 quiet psi=1");
}

TEST_CASE("update-grub's shell keeps the order and the repeats too") {
    Desk desk;
    const auto script = "GRUB_CMDLINE_LINUX=a; GRUB_CMDLINE_LINUX_DEFAULT=hugepages=1\n" +
                        grub_settings_text(desk.profile(adding(join(words(both_sizes)))).kernel) +
                        R"(echo "$GRUB_CMDLINE_LINUX | $GRUB_CMDLINE_LINUX_DEFAULT")";
    CHECK(words(run_program({"sh", "-ec", script}).out) == words("a " + both_sizes + " | hugepages=1 " + both_sizes));
}

TEST_CASE("an argument that YAML cuts at its comma is named") {
    Desk desk;
    CHECK_HAS(error_of([&] { return desk.profile(adding("pci=realloc,hpiosize=0")); }),
              "YAML reads pci=realloc,hpiosize=0 as two arguments");
    CHECK(desk.profile(adding("'pci=realloc,hpiosize=0'")).kernel.arguments.add.size() == 1);
    CHECK(desk.profile(adding(R"("a=1","b=2", c=3)")).kernel.arguments.add.size() == 3);
}

TEST_CASE("a change of kernel may not lose a module that the image relies on") {
    const std::string other = "6.12.0-99.el10.x86_64";
    const auto refusal = [&](const std::string& file, const std::string& loaded, const std::string& more) {
        Oven oven;
        oven.add_kernel(other, "");
        oven.write(fmt::format("host/lib/modules/{}/{}", Oven::release, file), "");
        oven.guest.file(fmt::format("/usr/lib/modules/{}/{}", Oven::release, file));
        oven.add_kernel(Oven::release, "");
        oven.guest.file("/etc/modules-load.d/site.conf", loaded);
        return error_of([&] { oven.bake("kernel: {version: " + other + "}\n" + more); });
    };
    CHECK_HAS(refusal("updates/dkms/gpu.ko", "gpu", ""), "lacks the module gpu, which 6.12.0-55.el10.x86_64 had");
    CHECK_HAS(refusal("kernel/gpu.ko", "gpu", ""), "modules-load.d names it");
    CHECK_HAS(refusal("extra/gpu.ko", "", ""), "it was added as extra/gpu.ko");
    CHECK(refusal("kernel/gpu.ko", "never_there", "") == "no error");
    CHECK(refusal("updates/dkms/gpu.ko", "gpu", "modules: {block: [gpu]}") == "no error");
}

TEST_CASE("Ubuntu's kernels from 7.0 on are not asked for linux-modules-extra") {
    Oven oven;
    oven.guest.remove({GuestPath(fmt::format("/usr/lib/modules/{}/ip_set.ko", Oven::release))});
    const auto names = [&](const std::string& release) {
        const auto text =
            "modules: {package: {name: 'linux-modules-extra-{release}'}}\nkernel: {keep: 1, version: " + release + "}";
        return texts(oven.needs(text).install, std::mem_fn(&PackageRequest::name));
    };
    CHECK(names("6.17.0-5-generic") == Strings{"linux-modules-extra-6.17.0-5-generic"});
    CHECK(names("7.0.0-14-generic").empty());
}

TEST_CASE("a refused XFS says which kernel it takes") {
    const auto least = [](const std::string& bits) {
        return kernel_for_xfs("XFS (sda3): Superblock has unknown incompatible features (" + bits + ") enabled.");
    };
    CHECK(least("0x20") == "5.19");
    CHECK(least("0xe0") == "6.12");
    CHECK(!least("0x400000c0"));
}

}  // namespace imagebake
