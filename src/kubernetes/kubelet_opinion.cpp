// What kubelet makes of the user's flags and configuration files.
#include "core/settings.h"
#include "kubernetes/opinions.h"

namespace imagebake {
namespace {

// kubelet has no dry run. It reads its flags and files, and then stops at a version of TLS that does not exist.
constexpr const char* try_kubelet =
    R"(kubelet "$@" --tls-cert-file=none --tls-private-key-file=none --tls-min-version=none)";

/// Where a variable of kubelet's unit has flags, and which.
struct KubeletFlags {
    GuestPath file;
    Strings flags;
};

std::vector<KubeletFlags> own_flags(const OwnFiles& own) {
    std::vector<KubeletFlags> all;
    for (const auto& file : own.matching(
             {"/etc/default/kubelet", "/etc/sysconfig/kubelet", "/*/systemd/system/kubelet.service.d/*.conf"})) {
        Strings flags;
        for (const auto& line : config_lines(own.image(), file)) {
            const auto start = line.text.find("KUBELET_");
            const auto assignment = start == std::string::npos ? std::nullopt : cut(line.text.substr(start), '=');
            if (!assignment || !assignment->key.ends_with("_ARGS") || has(assignment->key, " ")) continue;
            auto given = words(replace_all(replace_all(assignment->value, "\"", ""), "'", ""));
            // A line of a unit may go on to other variables.
            const auto is_variable = [](const std::string& word) { return glob_matches("[A-Z][A-Z_]*=*", word); };
            given.erase(std::find_if(given.begin(), given.end(), is_variable), given.end());
            append(flags, given);
        }
        if (!flags.empty()) all.push_back({.file = file, .flags = flags});
    }
    return all;
}

std::vector<GuestPath> own_configurations(const OwnFiles& own, const std::vector<KubeletFlags>& all_flags) {
    Strings drop_ins{"/etc/kubernetes/kubelet.conf.d/*.conf"};
    for (const auto& [file, flags] : all_flags) {
        const auto parts = words(join(flags, " "), " =");
        const auto flag = std::find(parts.begin(), parts.end(), "--config-dir");
        if (parts.end() - flag > 1) drop_ins.push_back((GuestPath(*(flag + 1)) / "*.conf").str());
    }
    auto files = own.matching(drop_ins);
    for (const auto& file : own.matching({"/etc/kubernetes/*", "/etc/kubelet*", "/var/lib/kubelet/*.yaml"})) {
        const auto text = own.image().head(file, 64 * kib);
        // kubeadm's own file has several documents, and a patch is no whole one.
        const bool is_for_kubeadm = has(text, "kubeadm.k8s.io") || has(file.str(), "patches/");
        const bool is_whole = has(text, "kubelet.config.k8s.io") && has(text, "KubeletConfiguration");
        if (is_whole && !is_for_kubeadm && !contains(files, file)) files.push_back(file);
    }
    return files;
}

/// kubelet's line with one of these signs, from the sign on.
std::optional<std::string> kubelet_complaint(const std::string& said, const Strings& signs) {
    for (const auto& line : lines(said)) {
        for (const auto& sign : signs) {
            const auto at = line.find(sign);
            if (at == std::string::npos) continue;
            // It stands in a quoted field of the log.
            return split(replace_all(line.substr(at), "\\\"", "'"), '"').front();
        }
    }
    return std::nullopt;
}

}  // namespace

Opinion ask_kubelet(const OwnFiles& own, DiskRuntime& runtime) {
    const auto all_flags = own_flags(own);
    const auto configurations = own_configurations(own, all_flags);
    if ((all_flags.empty() && configurations.empty()) || runtime.state().kubelet.empty()) return std::nullopt;
    Faults faults;
    const auto judge = [&](const GuestPath& file, const Strings& flags, const Strings& signs) {
        const auto complaint = kubelet_complaint(own.ask(try_kubelet, flags).output, signs);
        if (!complaint) return;
        faults.push_back({.problem = {.message = "kubelet says: " + own.quote(*complaint, {file}),
                                      .hint = "mend that file",
                                      .where = {file.str()}},
                          .severity = Outcome::fail});
    };
    // A file that a flag names may be one that kubeadm has yet to write.
    for (const auto& [file, flags] : all_flags) {
        judge(file, flags,
              {"failed to parse kubelet flag", "failed to validate kubelet flags", "failed to set feature gates",
               "unknown command"});
    }
    // Only the main file is read strictly, so each drop-in is given as that.
    for (const auto& file : configurations)
        judge(file, {"--config", file.str()},
              {"strict decoding error", "failed to decode", "failed to set feature gates"});
    return faults;
}

}  // namespace imagebake
