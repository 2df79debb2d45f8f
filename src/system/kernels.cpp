#include "system/kernels.h"

#include <fmt/core.h>

#include <set>

#include "core/versions.h"
#include "system/grub_script.h"

namespace imagebake {
namespace {

struct BootEntry {
    std::string release;
    Strings names;  // every spelling by which GRUB's `default` can choose it
    std::string command_line;
    Place where;
    std::string initrd{};
    std::optional<ConfigLine> lost_kernel{};  // its path, if that leads to no kernel
};

std::size_t variant_mark(const std::string& release) {
    for (const std::string_view arch : {".x86_64+", ".aarch64+"}) {
        if (const auto at = release.find(arch); at != std::string::npos) return at + arch.size() - 1;
    }
    return std::string::npos;
}

/// What the package's version is made of. EL ends a release with the architecture, and Debian with the flavour.
struct KernelVersion {
    std::string text;
    bool is_rpms = false;
};

KernelVersion kernel_version_of(const KernelRelease& release) {
    const auto version = release.version();
    for (const std::string_view arch : {".x86_64", ".x86_64_v2", ".aarch64"}) {
        if (version.ends_with(arch)) return {.text = version.substr(0, version.size() - arch.size()), .is_rpms = true};
    }
    return {.text = release.str().substr(0, release.str().size() - release.flavour().size())};
}

bool is_newer_release(const std::string& one, const std::string& other) {
    return KernelRelease(other).is_older_than(KernelRelease(one));
}

/// The release that a kernel's path names, if that kernel is there. The path starts at /boot or at the root.
std::string release_at(const GuestReader& guest, const std::string& path) {
    for (const auto& candidate : {"/boot"_guest / path, GuestPath(path)}) {
        if (!guest.is(FileType::file, candidate)) continue;
        const auto real = guest.resolve(candidate);
        if (real.name().starts_with("vmlinuz-")) return has(real.name(), "0-rescue") ? "" : real.name().substr(8);
        if (guest.is(FileType::directory, "/lib/modules"_guest / real.parent().name())) return real.parent().name();
    }
    return {};
}

/// Whether a kernel's path surely leads to nothing that can boot. One with a device or a variable in it may.
bool is_lost(const GuestReader& guest, const std::string& path) {
    if (!path.starts_with('/') || has(path, "$") || has(path, "0-rescue")) return false;
    const Strings tops{"/boot", "/", "/boot/efi", "/efi"};
    return std::none_of(tops.begin(), tops.end(), [&](const std::string& top) {
        return guest.stat(GuestPath(top) / path).value_or(FileInfo{}).size > 0;
    });
}

void set_kernel(const GuestReader& guest, const ConfigLine& path, BootEntry& entry) {
    entry.release = release_at(guest, path.text);
    if (!is_lost(guest, path.text)) return;
    entry.lost_kernel = path;
    entry.release = replace_all(GuestPath(path.text).name(), "vmlinuz-", "");  // it keeps its place in the menu
}

std::vector<BootEntry> bls_entries(const GuestReader& guest) {
    std::vector<BootEntry> entries;
    for (const auto& file : guest.list("/boot/loader/entries"_guest, ".conf")) {
        BootEntry entry{.release = "",
                        .names = {file.name().substr(0, file.name().size() - 5)},
                        .command_line = "",
                        .where = {file.str()}};
        for (const auto& line : config_lines(guest, file)) {
            const auto fields = words(line.text);
            const auto value = trim(line.text.substr(fields[0].size()));
            if (fields[0] == "linux") set_kernel(guest, {value, line.where}, entry);
            if (fields[0] == "initrd") entry.initrd += " " + value;
            if (fields[0] == "title") entry.names.push_back(value);
            if (fields[0] == "options") {
                entry.command_line += " " + value;
                entry.where = line.where;
            }
        }
        if (!entry.release.empty()) entries.push_back(entry);
    }
    std::stable_sort(entries.begin(), entries.end(),
                     [](const auto& left, const auto& right) { return is_newer_release(left.release, right.release); });
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i].names.push_back(std::to_string(i));
    return entries;
}

/// A menu line's title and id, and its number among its siblings.
Strings menu_names(const std::string& line, int number) {
    Strings names{std::to_string(number), unquote(words(line, " \t{").back())};
    if (const auto quote = line.find_first_of("'\""); quote != std::string::npos) {
        names.push_back(split(line.substr(quote + 1), line[quote]).front());
    }
    return names;
}

std::vector<BootEntry> menu_entries(const GuestReader& guest, const std::vector<ConfigLine>& script) {
    std::vector<BootEntry> entries;
    std::size_t first_of_menu_entry = 0;
    Strings submenu;
    Strings names;
    int top_number = 0;
    int sub_number = 0;
    for (const auto& line : script) {
        const auto fields = words(line.text);
        if (fields[0] == "menuentry") first_of_menu_entry = entries.size();
        if (fields[0] == "submenu") {
            submenu = menu_names(line.text, top_number++);
            sub_number = 0;
        } else if (fields[0] == "menuentry" && submenu.empty()) {
            names = menu_names(line.text, top_number++);
        } else if (fields[0] == "menuentry") {
            names = menu_names(line.text, sub_number++);
            for (const auto& inner : Strings(names)) {
                for (const auto& outer : submenu) names.push_back(fmt::format("{}>{}", outer, inner));
            }
            names.erase(names.begin());
        } else if (fields[0] == "}") {
            if (names.empty()) submenu.clear();
            names.clear();
        } else if (fields[0].starts_with("linux") && fields.size() > 1) {
            const auto arguments = line.text.substr(line.text.find(fields[1], fields[0].size()) + fields[1].size());
            BootEntry entry{.release = "", .names = names, .command_line = arguments, .where = line.where};
            set_kernel(guest, {unquote(fields[1]), line.where}, entry);
            if (!entry.release.empty()) entries.push_back(entry);
        } else if (fields[0].starts_with("initrd") && first_of_menu_entry < entries.size()) {
            // Ubuntu's entries have two arms, and only the one for a second attempt has an initrd.
            entries[first_of_menu_entry].initrd += line.text.substr(fields[0].size());
        }
    }
    return entries;
}

/// GRUB's paths start at the top of the filesystem that holds them, which is /boot or the root.
std::vector<GuestPath> initramfs_files(const GuestReader& guest, const std::string& names) {
    std::vector<GuestPath> files;
    for (const auto& word : words(names)) {
        const GuestPath path(unquote(word.substr(word.find(')') + 1)));
        const auto under_boot = "/boot"_guest / path.str();
        files.push_back(path.is_within("/boot"_guest) && !guest.stat(under_boot) ? path : under_boot);
    }
    return files;
}

/// Kernels that need no entry: a plain one in /boot, or a unified image on the ESP. Newest first.
Strings loose_kernels(const GuestReader& guest) {
    Strings releases;
    for (const auto& path : guest.list("/boot"_guest)) {
        if (path.name().starts_with("vmlinuz-")) releases.push_back(release_at(guest, path.name()));
    }
    for (const auto* esp : {"/boot/efi", "/efi", "/boot"}) {
        for (const auto& image : guest.list(GuestPath(esp) / "EFI/Linux", ".efi")) {
            for (const auto& directory : guest.list("/lib/modules"_guest)) {
                const auto name = image.name();
                if (name.ends_with(directory.name() + ".efi") || has(name, directory.name() + "-")) {
                    releases.push_back(directory.name());
                }
            }
        }
    }
    std::erase(releases, "");
    std::stable_sort(releases.begin(), releases.end(), is_newer_release);
    return releases;
}

struct BootMenu {
    std::vector<BootEntry> entries;  // the default comes first
    Settings variables;
};

BootMenu read_boot_menu(const GuestReader& guest) {
    const auto grub = grub_directory(guest);
    const auto script = config_lines(guest, grub / "grub.cfg");
    auto entries = bls_entries(guest);
    append(entries, menu_entries(guest, script));
    for (const auto& release : loose_kernels(guest))
        entries.push_back({.release = release, .names = {}, .command_line = "", .where = {}});
    if (entries.empty()) return {};

    auto variables = run_grub_script(script, parse_assignments(config_text(guest, grub / "grubenv")));
    // With no script at hand, it is taken to be the usual one.
    const auto saved = variables["next_entry"].empty() ? variables["saved_entry"] : variables["next_entry"];
    const auto chosen = variables.contains("default") ? variables["default"] : saved;
    const auto first = std::find_if(entries.begin(), entries.end(), [&](auto& e) { return contains(e.names, chosen); });
    if (first != entries.end()) std::rotate(entries.begin(), first, first + 1);
    return {.entries = entries, .variables = variables};
}

}  // namespace

std::string KernelRelease::variant() const {
    const auto mark = variant_mark(text_);
    return mark == std::string::npos ? "" : "-" + replace_all(text_.substr(mark + 1), "_", "-");
}

std::string KernelRelease::flavour() const {
    for (auto dash = text_.find('-'); dash != std::string::npos; dash = text_.find('-', dash + 1)) {
        if (std::isalpha(static_cast<unsigned char>(text_[dash + 1])) != 0) return text_.substr(dash);
    }
    return variant();
}

std::string KernelRelease::version() const { return text_.substr(0, variant_mark(text_)); }

bool KernelRelease::is_older_than(const KernelRelease& other) const {
    const auto own = kernel_version_of(*this);
    const auto others = kernel_version_of(other);
    if (own.is_rpms != others.is_rpms) return others.is_rpms;  // the package manager's own kernels lead
    const auto order = own.is_rpms ? rpm_order(own.text, others.text) : dpkg_order(own.text, others.text);
    return std::is_eq(order) ? text_ < other.text_ : std::is_lt(order);
}

bool KernelRelease::lacks_package(std::string_view name) const {
    return name.starts_with("linux-modules-extra-") && !version_less(text_, "7.0");
}

std::string KernelRelease::fill_in(std::string_view pattern) const {
    return replace_all(replace_all(replace_all(pattern, "{variant}", variant()), "{version}", version()), "{release}",
                       text_);
}

std::vector<Kernel> find_kernels(const GuestReader& guest) {
    const auto [entries, variables] = read_boot_menu(guest);
    std::vector<Kernel> kernels;
    for (const auto& entry : entries) {
        if (entry.lost_kernel) continue;
        if (std::any_of(kernels.begin(), kernels.end(), [&](auto& k) { return k.release.str() == entry.release; }))
            continue;
        kernels.push_back({.release = KernelRelease(entry.release),
                           .is_default = kernels.empty(),
                           .command_line = expand_grub_variables(entry.command_line, variables),
                           .entry = entry.where,
                           .initramfs = initramfs_files(guest, expand_grub_variables(entry.initrd, variables))});
    }
    std::stable_sort(kernels.begin(), kernels.end(),
                     [](const auto& left, const auto& right) { return right.release.is_older_than(left.release); });
    return kernels;
}

const Kernel* default_kernel(const std::vector<Kernel>& kernels) {
    const auto found = std::find_if(kernels.begin(), kernels.end(), std::mem_fn(&Kernel::is_default));
    return found == kernels.end() ? nullptr : &*found;
}

GuestPath grub_directory(const GuestReader& guest) {
    return guest.is(FileType::directory, "/boot/grub2"_guest) ? "/boot/grub2"_guest : "/boot/grub"_guest;
}

Faults entries_without_kernel(const GuestReader& guest) {
    Faults faults;
    const auto menu = read_boot_menu(guest);
    for (const auto& entry : menu.entries) {
        if (!entry.lost_kernel) continue;
        const bool is_default = &entry == &menu.entries.front();
        const auto& [path, where] = *entry.lost_kernel;
        const auto& file = where.name;
        const auto* const symptom = is_default ? "the default entry does not boot" : "this entry does not boot";
        const auto remedy = file.ends_with(".conf")
                                ? fmt::format("files: [{{path: {}, absent: true}}]", as_argument(file, "FILE"))
                                : "hooks: [{run: update-grub}]";
        faults.push_back({.problem = {.message = fmt::format("the kernel {} is missing or empty: {}", path, symptom),
                                      .hint = "reinstall that kernel, or remove its entry with " + remedy,
                                      .where = where},
                          .severity = is_default ? Outcome::fail : Outcome::warn});
    }
    return faults;
}

Faults entries_without_root(const std::vector<Kernel>& kernels, const std::function<bool(const std::string&)>& exists) {
    Faults faults;
    for (const auto& kernel : kernels) {
        std::string root;
        for (const auto& word : words(kernel.command_line)) {
            if (word.starts_with("root=")) root = unquote(word.substr(5));
        }
        // Only a tag means the same volume on every machine.
        const auto tag = cut(root, '=');
        if (!tag || !contains(Strings{"UUID", "LABEL", "PARTUUID"}, tag->key) || !is_word(tag->value, "-_.")) continue;
        if (exists(root)) continue;
        faults.push_back({.problem = {.message = fmt::format("root={} is not on this disk: kernel {} stops in its "
                                                             "initramfs",
                                                             root, kernel.release.str()),
                                      .hint = "write the entry anew in a hook, with update-grub or 'grubby "
                                              "--update-kernel=ALL --args=root=UUID=...'",
                                      .where = kernel.entry},
                          .severity = kernel.is_default ? Outcome::fail : Outcome::warn});
    }
    return faults;
}

Strings entries_naming_devices(const GuestReader& guest) {
    auto files = guest.list("/boot/loader/entries"_guest, ".conf");
    for (const auto* file :
         {"/boot/grub/grub.cfg", "/boot/grub2/grub.cfg", "/boot/grub2/grubenv", "/etc/kernel/cmdline"}) {
        files.emplace_back(file);
    }
    std::set<std::string> found;
    for (const auto& file : files) {
        for (const auto& word : words(config_text(guest, file), " \t\n\"'")) {
            const auto at = word.find("root=/dev/sd");
            if (at != std::string::npos) found.insert(file.str() + ": " + word.substr(at));
            if (word.starts_with("guestfs_")) found.insert(file.str() + ": " + word);
        }
    }
    return {found.begin(), found.end()};
}

}  // namespace imagebake
