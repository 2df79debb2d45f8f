#include "guest/host_support.h"

#include <fcntl.h>

#include "core/process.h"

namespace imagebake {

std::optional<fs::path> find_emulator(Arch arch) {
    for (const auto* suffix : {"-static", ""}) {
        auto path = find_program("qemu-" + name_of(arch) + suffix);
        // A dynamic one names its loader near its start, and would look for that inside the guest.
        if (path && !has(HostFile(*path, O_RDONLY).read_at(0, 4 * kib), "/ld-linux")) return path;
    }
    return std::nullopt;
}

Strings missing_for_v3(std::string_view cpuinfo) {
    const auto flags = words(cpuinfo.substr(0, cpuinfo.find("\n\n")));
    Strings missing{"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"};
    std::erase_if(missing, [&](const auto& flag) { return contains(flags, flag); });
    return missing;
}

bool emulates_v3(std::string_view version) {
    const auto fields = words(version);
    const auto word = std::find(fields.begin(), fields.end(), "version");
    return word != fields.end() && word + 1 != fields.end() && !version_less(*(word + 1), "7.2");
}

std::optional<Problem> obstacle_to_v3(bool kvm) {
    const std::string need = "EL10's programs need x86-64-v3, ";
    const auto missing = kvm ? missing_for_v3(read_file("/proc/cpuinfo").value_or("")) : Strings();
    if (!missing.empty())
        return Problem{need + "and this CPU lacks " + join(missing), "pass --accel tcg, or export IMAGEBAKE_ACCEL=tcg"};
    if (!kvm && !emulates_v3(run({"qemu-system-x86_64", "--version"}).out))
        return Problem{need + "which this qemu cannot emulate", "install qemu 7.2 or later"};
    return std::nullopt;
}

}  // namespace imagebake
