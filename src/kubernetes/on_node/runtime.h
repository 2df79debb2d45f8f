#pragma once

#include "core/place.h"
#include "core/reader.h"

namespace imagebake {

// containerd and kubelet are asked what they are and how they are set up, in an image as on a node. Reading their files
// would mean a second guess at imports, defaults and migrations.

enum class CgroupDriver { systemd, cgroupfs };
[[nodiscard]] std::string name_of(CgroupDriver driver);

/// One name in containerd's store that is pinned against garbage collection.
struct PinnedImage {
    std::string name;
    std::string digest;
    bool is_whole = true;  // none of its layers is missing
};
using PinnedImages = std::vector<PinnedImage>;

/// What the programs say of themselves. A version is empty where its program does not run.
struct RuntimeState {
    std::string containerd{};
    std::string runc{};
    std::string kubelet{};
    std::string kubeadm{};
    std::string config_fault{};  // why containerd refuses its configuration
    bool has_cri = false;
    CgroupDriver driver = CgroupDriver::cgroupfs;
    std::string sandbox_image{};
    Strings cni_directories{};
    Strings imports{};  // as globs of absolute paths
};

inline constexpr std::string_view containerd_config = "/etc/containerd/config.toml";
inline constexpr std::string_view containerd_drop_ins = "/etc/containerd/conf.d";
inline constexpr std::string_view pinned_label = "io.cri-containerd.pinned";

/// Shell commands whose output `parse_runtime_state` reads. They need no running containerd.
[[nodiscard]] std::string runtime_questions();
[[nodiscard]] RuntimeState parse_runtime_state(std::string_view output);

/// The file whose word on this key of CRI's counts: config.toml, or one that it imports.
[[nodiscard]] std::string config_file_for(const RuntimeState& state, const GuestReader& files, std::string_view key);
/// The files in conf.d that containerd does not read.
[[nodiscard]] std::vector<GuestPath> unread_drop_ins(const RuntimeState& state, const GuestReader& files);

/// The command whose output `why_cri_is_down` reads. It needs a running containerd.
[[nodiscard]] Strings plugins_command();
/// A configuration that parses may still keep CRI from loading. Nothing if it has loaded.
[[nodiscard]] std::optional<std::string> why_cri_is_down(std::string_view plugins);

/// The command whose output `parse_pinned_images` reads. It needs a running containerd.
[[nodiscard]] Strings pinned_images_command();
[[nodiscard]] PinnedImages parse_pinned_images(std::string_view output);

/// The driver that kubelet is set up with, and where.
struct KubeletDriver {
    CgroupDriver driver = CgroupDriver::systemd;
    Place where{"kubeadm's default"};
};
[[nodiscard]] KubeletDriver read_kubelet_driver(const GuestReader& files);

}  // namespace imagebake
