#include "guest/accelerator.h"

#include <unistd.h>

#include "core/text.h"
#include "host/locations.h"
#include "host/log.h"

namespace imagebake {
namespace {

std::string boot_id() { return trim(read_file("/proc/sys/kernel/random/boot_id").value_or("unknown")); }
fs::path kvm_memo() { return cache_directory("host") / "kvm-failed"; }

}  // namespace

std::optional<Problem> obstacle_to_kvm() {
    const auto* const turn_on = "turn on (nested) virtualisation, or export IMAGEBAKE_ACCEL=tcg";
    if (access("/dev/kvm", F_OK) != 0) return Problem{"there is no /dev/kvm", turn_on};
    if (access("/dev/kvm", R_OK | W_OK) != 0)
        return Problem{"this user may not open /dev/kvm", "sudo usermod -aG kvm $USER, and log in again"};
    const auto memo = cut(read_file(kvm_memo()).value_or(""), '\n');
    if (!memo || memo->key != boot_id()) return std::nullopt;
    return Problem{"it has failed since this host booted: " + memo->value, turn_on};
}

void remember_kvm_failure(const KvmFailed& failure) {
    log::info("KVM does not work here (" + failure.evidence + "); using emulation until this host boots again");
    write_file(kvm_memo(), boot_id() + "\n" + failure.evidence + "\n");
}

std::string kvm_complaint(std::string_view qemu_output) {
    for (const auto* sign :
         {"KVM internal error", "KVM: entry failed", "KVM: unknown exit", "kvm run failed", "failed to initialize kvm",
          "Could not access KVM", "failed to set MSR", "kvm_init_vcpu"}) {
        const auto at = qemu_output.find(sign);
        if (at != std::string_view::npos) return trim(qemu_output.substr(at, qemu_output.find('\n', at) - at));
    }
    return {};
}

void refuse_broken_kvm(const KvmFailed& failure) {
    throw host_failure("KVM does not work on this host: " + failure.evidence, "use --accel auto or --accel tcg");
}

}  // namespace imagebake
