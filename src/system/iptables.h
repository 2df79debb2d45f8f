#pragma once

#include "core/finding.h"
#include "core/settings.h"

namespace imagebake {

/// The lines about one chain of the filter table, as iptables-save or `iptables -S` prints them.
using ChainLister = std::function<std::vector<ConfigLine>(const std::string& chain)>;

enum class IpVersion { v4, v6 };

/// Rules that shut kubelet's port for certain fail, if they are for IPv4. Others that end by refusing all traffic warn.
[[nodiscard]] Faults judge_iptables(const ChainLister& list, IpVersion version, const std::string& remedy);

/// The faults of the rules that a unit will restore at boot.
[[nodiscard]] Faults judge_saved_iptables(const GuestReader& guest);

}  // namespace imagebake
