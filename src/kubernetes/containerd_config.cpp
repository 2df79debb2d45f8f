#include "kubernetes/containerd_config.h"

#include <fmt/format.h>

#include "kubernetes/on_node/runtime.h"

namespace imagebake {
namespace {

// {0} is the pause image, and {1} says where the CNI plugins are, since Debian and Ubuntu change the default.
// With more than one directory under config_path, containerd 2.2 ignores all mirrors.
constexpr std::string_view config_for_1 = R"(version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{0}"

[plugins."io.containerd.grpc.v1.cri".cni]
  {1}

[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "/etc/containerd/certs.d"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
)";

// Only from containerd 2 on does an import add to a table, and not replace it. {2} is the config version.
constexpr std::string_view config_for_2 = R"(version = {2}
imports = ["/etc/containerd/conf.d/*.toml"]

[plugins."io.containerd.cri.v1.images".pinned_images]
  sandbox = "{0}"

[plugins."io.containerd.cri.v1.images".registry]
  config_path = "/etc/containerd/certs.d"

[plugins."io.containerd.cri.v1.runtime".cni]
  {1}

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
  SystemdCgroup = true
)";

/// Empty if no package holds containerd.
std::string containerd_release(const Catalogue& image, const Transaction& packages) {
    auto all = image.installed();
    for (const auto& install : packages.installs) all.push_back(install.package);
    std::string release;
    for (const auto& [name, version, arch] : all) {
        if (name == "containerd" || name == "containerd.io") release = release_in(split(version, ':').back());
    }
    return release;
}

}  // namespace

Entry containerd_config_file(const BakedKubernetes& kubernetes, const Catalogue& image, const Transaction& packages) {
    // Every containerd reads the older version, so it also serves one that came in no package.
    const auto release = containerd_release(image, packages);
    const auto form = version_less(release, "2") ? config_for_1 : config_for_2;
    const auto* const plugins =
        version_less(release, "2.1") ? R"(bin_dir = "/opt/cni/bin")" : R"(bin_dirs = ["/opt/cni/bin"])";
    const int newest_config = version_less(release, "2.3") ? 3 : 4;  // no drop-in may be of a later one
    const auto text = "# Written by imagebake. Baking again replaces this file, unless the profile has its own.\n" +
                      fmt::format(fmt::runtime(form), kubernetes.pause_image(), plugins, newest_config);
    return Entry::file(GuestPath(containerd_config), text);
}

}  // namespace imagebake
