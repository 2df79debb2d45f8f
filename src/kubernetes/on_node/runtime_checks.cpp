#include "kubernetes/on_node/runtime_checks.h"

#include <fmt/core.h>

namespace imagebake {
namespace {

Fault runtime_fault(const std::string& message, const std::string& hint, Outcome severity = Outcome::fail) {
    return {.problem = {.message = message, .hint = hint}, .severity = severity};
}

Fault config_fault(const std::string& message, const std::string& hint) {
    return {.problem = {.message = message, .hint = hint, .where = {std::string(containerd_config)}},
            .severity = Outcome::fail};
}

/// A setting of CRI's that is wrong, at the file that makes it so.
Problem setting_problem(const RuntimeState& state, const GuestReader& files, std::string_view key, Problem problem) {
    problem.where = {config_file_for(state, files, key)};
    if (problem.where.name != containerd_config && version_less(state.containerd, "2")) {
        problem.hint =
            fmt::format("under containerd {} an imported file replaces all of CRI's settings, so write yours into {}",
                        state.containerd, containerd_config);
    }
    return problem;
}

constexpr const char* install_by_baking = "run 'imagebake apply' with --kubernetes";

}  // namespace

Faults runtime_faults(const RuntimeState& state, const GuestReader& files) {
    if (state.containerd.empty()) return {runtime_fault("containerd is missing, or does not run", install_by_baking)};
    Faults faults;
    if (state.runc.empty()) faults.push_back(runtime_fault("runc is missing, or does not run", install_by_baking));
    const auto has_plugins = [&](const std::string& directory) { return !files.list(GuestPath(directory)).empty(); };
    if (!state.config_fault.empty()) {
        faults.push_back(config_fault("containerd refuses it: " + state.config_fault, "mend that file"));
    } else if (!state.has_cri) {
        faults.push_back(
            config_fault("CRI is turned off, so kubelet cannot use containerd", "take it out of 'disabled_plugins'"));
    } else if (std::none_of(state.cni_directories.begin(), state.cni_directories.end(), has_plugins)) {
        const Problem problem{"containerd looks for CNI plugins in " + join(state.cni_directories) + ", which has none",
                              "point it at /opt/cni/bin, and install kubernetes-cni"};
        faults.push_back({.problem = setting_problem(state, files, "bin_dir", problem), .severity = Outcome::fail});
    }
    return faults;
}

Fault cri_fault(const RuntimeState& state, const GuestReader& files, const std::string& why) {
    // containerd puts the keys that it minds between back quotes.
    const auto parts = split(why, '`');
    return {.problem = {.message = "containerd runs without CRI, so kubelet cannot use it: " + why,
                        .hint = "mend that setting",
                        .where = {config_file_for(state, files, parts.size() > 2 ? parts[1] : "cri")}},
            .severity = Outcome::fail};
}

Faults unread_drop_in_faults(const RuntimeState& state, const GuestReader& files, Outcome drift) {
    const auto hint = version_less(state.containerd, "2")
                          ? fmt::format("containerd {} cannot merge CRI's settings, so write yours into a whole {}",
                                        state.containerd, containerd_config)
                          : fmt::format(R"(add imports = ["{}/*.toml"] to {})", containerd_drop_ins, containerd_config);
    Faults faults;
    for (const auto& file : unread_drop_ins(state, files)) {
        faults.push_back(
            {.problem = {.message = fmt::format("nothing reads it: {} does not import it", containerd_config),
                         .hint = hint,
                         .where = {file.str()}},
             .severity = drift});
    }
    return faults;
}

std::string runtime_summary(const RuntimeState& state) {
    return fmt::format("containerd {} with CRI on, and runc {}", state.containerd, state.runc);
}

Finding judge_cgroup_drivers(const RuntimeState& state, const GuestReader& files) {
    if (!state.has_cri) return {Outcome::not_applicable, "containerd does not serve CRI"};
    const auto kubelet = read_kubelet_driver(files);
    // From 2.0 on, containerd tells kubelet which driver to use.
    const bool is_told_systemd = state.driver == CgroupDriver::systemd && !version_less(state.containerd, "2");
    if (kubelet.driver == state.driver || is_told_systemd)
        return {Outcome::pass, "containerd and kubelet both use " + name_of(state.driver)};
    const auto problem = setting_problem(
        state, files, "SystemdCgroup",
        {.message = "", .hint = "set 'SystemdCgroup = true' for containerd, and 'cgroupDriver: systemd' for kubelet"});
    return {
        .outcome = Outcome::fail,
        .detail = fmt::format("containerd uses {} ({}), and kubelet is set up for {} ({}): pods restart at random",
                              name_of(state.driver), problem.where.str(), name_of(kubelet.driver), kubelet.where.str()),
        .remedy = problem.hint};
}

Finding judge_versions(const RuntimeState& state, const KubernetesVersion& wanted, const ContainerdRange& containerd,
                       Outcome drift) {
    Faults faults;
    for (const auto& [program, release] : {Halves{"kubelet", state.kubelet}, Halves{"kubeadm", state.kubeadm}}) {
        if (release.empty()) {
            faults.push_back(runtime_fault(program + " is missing, or does not run", install_by_baking));
        } else if (!wanted.fits(release)) {
            faults.push_back(runtime_fault(fmt::format("{} is {}, not {}", program, release, wanted.str()),
                                           "bake an image for the version that you run", drift));
        }
    }
    if (faults.empty() && state.kubelet != state.kubeadm) {
        faults.push_back(runtime_fault(fmt::format("kubelet is {}, and kubeadm {}", state.kubelet, state.kubeadm),
                                       "name the patch, as in kubernetes: {version: " + state.kubeadm + "}",
                                       Outcome::warn));
    }
    const auto get_one = "install containerd " + join(containerd.recommended, " or ") + ", or a later one";
    if (!state.containerd.empty() && !containerd.works(state.containerd)) {
        faults.push_back(runtime_fault(
            fmt::format("containerd {} is too old for Kubernetes {}", state.containerd, wanted.minor), get_one));
    } else if (!state.containerd.empty() && !containerd.recommends(state.containerd)) {
        faults.push_back(runtime_fault(fmt::format("containerd {} is older than its makers recommend for Kubernetes {}",
                                                   state.containerd, wanted.minor),
                                       get_one, Outcome::warn));
    }
    return weigh(faults, fmt::format("kubelet and kubeadm {}, containerd {}", state.kubelet, state.containerd));
}

Faults pinned_image_faults(const PinnedImages& store, const std::vector<BakedImage>& wanted,
                           const std::string& sandbox_image, Outcome drift) {
    const auto* const remedy =
        "bake it in again, with the profile that lists it; if the store has moved, into the vendor's image";
    Faults faults;
    for (const auto& image : wanted) {
        const auto name = image.reference.key();
        const auto found = std::find_if(store.begin(), store.end(), [&](const auto& one) { return one.name == name; });
        if (found == store.end() && name == sandbox_image) {
            faults.push_back(
                runtime_fault(name + " is missing or not pinned: no pod starts without the pause image", remedy));
        } else if (found == store.end()) {
            faults.push_back(runtime_fault(name + " is missing or not pinned", remedy, drift));
        } else if (!image.digest.empty() && found->digest != image.digest) {
            faults.push_back(
                runtime_fault(fmt::format("{} is {}, not {}", name, found->digest, image.digest), remedy, drift));
        } else if (!found->is_whole && drift == Outcome::fail) {
            // A node may discard the layers that it has unpacked.
            faults.push_back(runtime_fault(name + " has lost some of its layers", remedy));
        }
    }
    return faults;
}

std::string pinned_images_summary(const std::vector<BakedImage>& wanted) {
    return count_of(wanted.size(), "image") + " in containerd's store, pinned";
}

Faults sandbox_faults(const RuntimeState& state, const GuestReader& files, const BakedKubernetes& baked,
                      Outcome drift) {
    if (!state.has_cri || state.sandbox_image == baked.pause_image()) return {};
    const Problem problem{
        fmt::format("containerd's pause image is {}, not kubeadm's {}", state.sandbox_image, baked.pause_image()),
        "name kubeadm's there, which is the one that is preloaded"};
    return {{.problem = setting_problem(state, files, "sandbox", problem), .severity = drift}};
}

}  // namespace imagebake
