#pragma once

#include <optional>

#include "core/error.h"

namespace imagebake {

enum class Accelerator { automatic, kvm, tcg };

/// Thrown when a guest was started with KVM and did not run.
struct KvmFailed {
    std::string evidence;
};

/// Why KVM is not worth trying, and what would help.
[[nodiscard]] std::optional<Problem> obstacle_to_kvm();
/// Says so, and spares later runs the attempt until the host boots again.
void remember_kvm_failure(const KvmFailed& failure);
/// The line of qemu's output that shows KVM failing, or empty.
[[nodiscard]] std::string kvm_complaint(std::string_view qemu_output);

[[noreturn]] void refuse_broken_kvm(const KvmFailed& failure);

/// Calls `start(use_kvm)`, and again without KVM if that throws `KvmFailed` and the user left the choice to us.
template <typename Start>
auto with_accelerator(Accelerator choice, Start start) {
    if (choice == Accelerator::kvm || (choice == Accelerator::automatic && !obstacle_to_kvm())) {
        try {
            return start(true);
        } catch (const KvmFailed& failure) {
            if (choice == Accelerator::kvm) refuse_broken_kvm(failure);
            remember_kvm_failure(failure);
        }
    }
    return start(false);
}

}  // namespace imagebake
