#pragma once

#include "guest/entry.h"
#include "manifest/kubernetes.h"
#include "packages/catalogue.h"

namespace imagebake {

/// containerd's configuration, in the version that the image's containerd reads once `packages` are in.
[[nodiscard]] Entry containerd_config_file(const BakedKubernetes& kubernetes, const Catalogue& image,
                                           const Transaction& packages);

inline constexpr const char* containerd_config_reason =
    "turns CRI on, with the systemd cgroup driver and kubeadm's pause image";

}  // namespace imagebake
