#pragma once

#include "core/finding.h"
#include "core/reader.h"

namespace imagebake::verifier {

// Rules in the kernel that are not ours. `chains` is nft's list of every chain.

/// Input chains that refuse whatever they have not accepted, by their policy or by their last rule.
[[nodiscard]] Finding check_foreign_input_drop(const Json& chains);
/// The filter tables of iptables, in both of its back ends.
[[nodiscard]] Finding check_iptables_rules(const GuestReader& root, const Json& chains);

}  // namespace imagebake::verifier
