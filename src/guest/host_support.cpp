#include "guest/host_support.h"

#include <fcntl.h>

#include <array>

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

std::optional<std::string> kernel_for_xfs(std::string_view refusal) {
    struct Feature {
        std::uint64_t bits;
        const char* kernel;
    };
    // Exchange-range and parent pointers came in 6.10, of which 6.12 is the next that distributions keep.
    constexpr std::array<Feature, 4> features{{{.bits = 0x20, .kernel = "5.19"},           // nrext64
                                               {.bits = 0xc0, .kernel = kernel_for_el10},  // exchange, parent
                                               {.bits = 0x100, .kernel = "6.13"},          // metadir
                                               {.bits = 0x600, .kernel = "6.15"}}};        // zoned
    const std::string_view mark = "unknown incompatible features (0x";
    const auto at = refusal.find(mark);
    if (at == std::string_view::npos) return std::nullopt;
    auto unknown = parse_number(split(refusal.substr(at + mark.size()), ')').front(), 16).value_or(0);
    std::optional<std::string> kernel;
    for (const auto& feature : features) {
        if ((unknown & feature.bits) != 0) kernel = feature.kernel;
        unknown &= ~feature.bits;
    }
    return unknown == 0 ? kernel : std::nullopt;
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
    if (!kvm && !emulates_v3(run_program({"qemu-system-x86_64", "--version"}).out))
        return Problem{need + "which this qemu cannot emulate", "install qemu 7.2 or later"};
    return std::nullopt;
}

}  // namespace imagebake
