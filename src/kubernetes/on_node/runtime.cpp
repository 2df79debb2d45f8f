#include "kubernetes/on_node/runtime.h"

#include <fmt/core.h>

#include <set>

#include "core/settings.h"
#include "manifest/kubernetes.h"

namespace imagebake {
namespace {

/// The output of each question, by its name. One that failed has "failed" and its name as well.
Settings answers_in(std::string_view output) {
    Settings answers;
    std::string question;
    for (const auto& line : lines(output)) {
        if (line.starts_with("## ")) question = line.substr(3);
        answers[question] += line.starts_with("## ") ? "" : line + "\n";
    }
    return answers;
}

/// `dump` is TOML as containerd prints it, with one setting a line. After a migration the tables that count come first.
void read_config_dump(const std::string& dump, RuntimeState& state) {
    std::string table;
    std::string runtime = "runc";
    std::optional<CgroupDriver> driver;
    bool is_disabled = false;
    for (const auto& raw : lines(dump)) {
        const auto line = trim(replace_all(replace_all(raw, "'", ""), "\"", ""));
        if (line.starts_with('[')) table = line;
        const auto [key, value] = cut(line, '=').value_or(Halves{});
        if (table.empty() && key == "disabled_plugins") {
            for (const auto& plugin : words(value, "[], "))
                is_disabled = is_disabled || contains(split(plugin, '.'), "cri");
        }
        if (table.empty() && key == "imports") {
            for (const auto& file : words(value, "[], ")) {
                const auto start = file.starts_with('/') ? GuestPath() : GuestPath(containerd_config).parent();
                state.imports.push_back((start / file).str());
            }
        }
        if (table.ends_with(".cni]") && (key == "bin_dir" || key == "bin_dirs"))
            append(state.cni_directories, words(value, "[], "));
        if (key == "default_runtime_name") runtime = value;
        const bool is_sandbox = key == "sandbox_image" || (key == "sandbox" && table.ends_with(".pinned_images]"));
        if (is_sandbox && state.sandbox_image.empty()) state.sandbox_image = value;
        if (key == "SystemdCgroup" && !driver && table.ends_with(".runtimes." + runtime + ".options]"))
            driver = value == "true" ? CgroupDriver::systemd : CgroupDriver::cgroupfs;
    }
    state.has_cri = !is_disabled && !state.sandbox_image.empty();
    state.driver = driver.value_or(CgroupDriver::cgroupfs);
}

/// In the order of their names, which is the order in which a glob brings them.
std::set<GuestPath> imported_files(const RuntimeState& state, const GuestReader& files) {
    std::set<GuestPath> imported;
    for (const auto& pattern : state.imports) {
        for (const auto& file : files.glob(pattern)) imported.insert(file);
    }
    imported.erase(GuestPath(containerd_config));  // which containerd 1.7 lists too
    return imported;
}

CgroupDriver driver_named(const std::string& name) {
    return name == "systemd" ? CgroupDriver::systemd : CgroupDriver::cgroupfs;
}

}  // namespace

std::string name_of(CgroupDriver driver) { return driver == CgroupDriver::systemd ? "systemd" : "cgroupfs"; }

std::string runtime_questions() {
    return R"(ask() { name=$1; shift; echo "## $name"; "$@" 2>&1 || printf '\n## failed %s\n' "$name"; }
ask containerd containerd --version
ask config containerd --log-level fatal config dump
ask runc runc --version
ask kubelet kubelet --version
ask kubeadm kubeadm version --output short
)";
}

RuntimeState parse_runtime_state(std::string_view output) {
    const auto answers = answers_in(output);
    const auto version_of = [&](const std::string& program) {
        return answers.contains("failed " + program) ? "" : release_in(value_of(answers, program));
    };
    RuntimeState state{.containerd = version_of("containerd"),
                       .runc = version_of("runc"),
                       .kubelet = version_of("kubelet"),
                       .kubeadm = version_of("kubeadm")};
    if (answers.contains("failed config")) {
        state.config_fault = last_lines(trim(value_of(answers, "config")), 2);
    } else {
        read_config_dump(value_of(answers, "config"), state);
    }
    return state;
}

std::string config_file_for(const RuntimeState& state, const GuestReader& files, std::string_view key) {
    // Before containerd 2, a file with any of CRI's settings replaces all of them.
    const std::string_view sign = version_less(state.containerd, "2") ? "io.containerd.grpc.v1.cri" : key;
    std::string last(containerd_config);
    for (const auto& file : imported_files(state, files)) {
        const auto all = config_lines(files, file);
        if (std::any_of(all.begin(), all.end(), [&](const ConfigLine& line) { return has(line.text, sign); }))
            last = file.str();
    }
    return last;
}

std::vector<GuestPath> unread_drop_ins(const RuntimeState& state, const GuestReader& files) {
    if (state.containerd.empty() || !state.config_fault.empty()) return {};
    auto unread = files.list(GuestPath(containerd_drop_ins), ".toml");
    std::erase_if(unread,
                  [imported = imported_files(state, files)](const auto& file) { return imported.contains(file); });
    return unread;
}

Strings plugins_command() { return words("ctr plugins list --detailed id==cri"); }

std::optional<std::string> why_cri_is_down(std::string_view plugins) {
    bool is_listed = false;
    for (const auto& line : lines(plugins)) {
        const auto [field, value] = cut(line, ':').value_or(Halves{});
        if (field == "ID" && value == "cri") is_listed = true;
        if (field == "Message") return value;
    }
    return is_listed ? std::nullopt : std::optional<std::string>("it is among 'disabled_plugins'");
}

Strings pinned_images_command() {
    // Every containerd has the native snapshotter, whatever the kernel lacks.
    auto command = words("ctr --namespace k8s.io images check --snapshotter native");
    command.push_back(fmt::format("labels.\"{}\"==pinned", pinned_label));
    return command;
}

PinnedImages parse_pinned_images(std::string_view output) {
    PinnedImages images;
    for (const auto& line : lines(output)) {
        const auto fields = words(line);  // name, type, digest, status and more
        if (fields.size() > 3 && is_digest(fields[2]))
            images.push_back({.name = fields[0], .digest = fields[2], .is_whole = fields[3] == "complete"});
    }
    return images;
}

KubeletDriver read_kubelet_driver(const GuestReader& files) {
    KubeletDriver found;
    const auto config = "/var/lib/kubelet/config.yaml"_guest;
    if (files.stat(config))
        found = {.driver = CgroupDriver::cgroupfs, .where = {config.str()}};  // kubelet's own default
    for (const auto& line : config_lines(files, config)) {
        const auto fields = words(line.text, " \t:,\"'");
        if (fields.size() > 1 && fields[0] == "cgroupDriver")
            found = {.driver = driver_named(fields[1]), .where = line.where};
    }
    // A flag counts over the file.
    for (const auto* flags : {"/var/lib/kubelet/kubeadm-flags.env", "/etc/sysconfig/kubelet", "/etc/default/kubelet"}) {
        for (const auto& line : config_lines(files, GuestPath(flags))) {
            const auto fields = words(line.text, " \t=\"'");
            const auto flag = std::find(fields.begin(), fields.end(), "--cgroup-driver");
            if (fields.end() - flag > 1) found = {.driver = driver_named(*(flag + 1)), .where = line.where};
        }
    }
    return found;
}

}  // namespace imagebake
