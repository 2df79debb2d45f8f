#include "plan/boot_settings.h"

#include <fmt/core.h>

#include <set>

#include "plan/needs.h"

namespace imagebake {
namespace {

const GuestPath entries_directory("/boot/loader/entries");

/// Takes back what an earlier bake did and the profile no longer wants, and then meets the profile.
class ArgumentEditor {
public:
    ArgumentEditor(const ArgumentRules& rules, const std::optional<Manifest>& previous) : rules_(rules) {
        const auto done = previous ? previous->arguments : Manifest::Arguments();
        for (const auto& word : done.added) {
            // Its kin go with it, or a number of huge pages would be left without its size.
            if (rules.adds(word)) continue;
            for (const auto& kin : kin_of(word, done.added)) undoing_.remove.push_back({kin});
        }
        for (const auto& word : done.removed) {
            if (!rules.removes(word)) undoing_.add.push_back({word});
        }
    }

    [[nodiscard]] bool is_idle() const { return rules_.empty() && undoing_.empty(); }

    /// A command line may be put together from several parts, and only one of them gets what is added.
    [[nodiscard]] std::string amend(const std::string& text, bool gets_additions) const {
        const auto before = split_arguments(text);
        auto after = before;
        for (const auto* rules : {&undoing_, &rules_}) {
            std::erase_if(after, [&](const std::string& word) { return rules->removes(word); });
            if (gets_additions) after = rules->applied_to(after);
        }
        return after == before ? text : join(after, " ");
    }

    /// For a part that comes after the one with the additions, and so must not have the last word on their keys.
    [[nodiscard]] std::string amend_later_part(const std::string& text) const {
        const auto amended = amend(text, false);
        const auto own = split_arguments(amended);
        auto line = rules_.added();
        append(line, own);
        ArgumentRules overruled{.add = rules_.add};
        std::erase_if(overruled.add, [&](const auto& argument) { return rules_.is_in_force(argument.what, line); });
        return overruled.empty() ? amended : join(overruled.applied_to(own), " ");
    }

private:
    const ArgumentRules& rules_;
    ArgumentRules undoing_;
};

/// Where the line goes on after its first words.
std::size_t end_of_words(const std::string& line, int count) {
    std::size_t at = line.find_first_not_of(" \t");
    for (int word = 0; word < count; ++word) at = line.find_first_not_of(" \t", line.find_first_of(" \t", at));
    return std::min(at, line.size());
}

void amend_after_words(std::string& line, int count, const ArgumentEditor& editor, bool gets_additions) {
    const auto at = end_of_words(line, count);
    const auto arguments = editor.amend(line.substr(at), gets_additions);
    line = line.substr(0, at) + (at == line.size() && !arguments.empty() ? " " : "") + arguments;
}

void amend_menu(Strings& lines, const ArgumentEditor& editor) {
    for (auto& line : lines) {
        const auto fields = words(line);
        if (fields.size() > 1 && fields[0].starts_with("linux") && has(fields[1], "vmlinu"))
            amend_after_words(line, 2, editor, true);
    }
}

void amend_entry(Strings& lines, const ArgumentEditor& editor) {
    bool is_last = true;
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        const auto fields = words(*line);
        if (!fields.empty() && fields[0] == "options")
            amend_after_words(*line, 1, editor, std::exchange(is_last, false));
    }
}

/// grub2-mkconfig writes /etc/kernel/cmdline anew from these.
void amend_grub_defaults(Strings& lines, const ArgumentEditor& editor) {
    const std::string always = "GRUB_CMDLINE_LINUX";
    bool is_last = true;
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        const auto setting = cut(*line, '=').value_or(Halves{});
        if (setting.key != always && setting.key != always + "_DEFAULT") continue;
        const bool is_quoted = setting.value.starts_with('"') || setting.value.starts_with('\'');
        const auto quote = is_quoted ? setting.value.substr(0, 1) : "\"";
        const auto end = is_quoted ? setting.value.rfind(quote) : setting.value.size();
        if (is_quoted && end == 0) continue;  // it goes on in the next line
        const auto text = is_quoted ? setting.value.substr(1, end - 1) : setting.value;
        const auto amended =
            setting.key == always ? editor.amend(text, std::exchange(is_last, false)) : editor.amend_later_part(text);
        const auto rest = is_quoted ? setting.value.substr(end + 1) : "";
        if (amended != text) *line = fmt::format("{0}={1}{2}{1}{3}", setting.key, quote, amended, rest);
    }
    if (const auto added = editor.amend("", true); is_last && !added.empty())
        lines.push_back(fmt::format(R"({0}="${0} {1}")", always, added));
}

/// Collects the edits to files that may or may not need one.
class Amendments {
public:
    explicit Amendments(const GuestReader& image) : image_(image) {}

    void write(const GuestPath& file, const std::string& text, const std::string& reason) {
        const auto place = image_.resolve(file);
        const auto before = read_entry(image_, place, GuestReader::text_limit);
        auto after = before.value_or(Entry::file(place, ""));
        after.content = Content(text);
        if (before == after) return;
        if (!image_.stat(place.parent()))
            edits.push_back({.before = std::nullopt, .after = Entry::directory(place.parent()), .reason = reason});
        edits.push_back({.before = before, .after = after, .reason = reason});
    }

    void amend(const GuestPath& file, const ArgumentEditor& editor, void (*change)(Strings&, const ArgumentEditor&)) {
        const auto text = image_.read(file);
        if (!text) return;
        auto all = split(*text, '\n');
        if (all.back().empty()) all.pop_back();
        const auto before = all;
        change(all, editor);
        if (all != before) write(file, join(all, "\n") + "\n", arguments_reason);
    }

    static constexpr const char* arguments_reason = "sets the kernel's arguments";
    std::vector<Edit> edits;

private:
    const GuestReader& image_;
};

/// GRUB writes to this file in place, so it has a fixed size.
std::string with_saved_entry(const std::string& block, const std::string& entry) {
    const std::string header = "# GRUB Environment Block";
    auto all = lines(block);
    const auto setting = "saved_entry=" + entry;
    if (contains(all, setting)) return block;
    std::erase_if(all, [](const std::string& line) {
        return line.empty() || line.starts_with('#') || line.starts_with("saved_entry=");
    });
    all.insert(all.begin(), {header, setting});
    auto text = join(all, "\n") + "\n";
    text.resize(std::max({text.size(), block.size(), kib}), '#');
    return text;
}

}  // namespace

BootStyle boot_style(const GuestReader& image) {
    if (!image.list(entries_directory, ".conf").empty()) return BootStyle::entries;
    const bool has_menu = image.stat(grub_directory(image) / "grub.cfg") && image.stat("/usr/sbin/update-grub"_guest);
    return has_menu ? BootStyle::menu : BootStyle::other;
}

std::optional<GuestPath> entry_file(const Kernel& kernel) {
    const GuestPath file(kernel.entry.name);
    return file.parent() == entries_directory ? std::optional(file) : std::nullopt;
}

Strings entry_arguments(const GuestReader& image, const Kernel& kernel) {
    Strings arguments;
    const auto file = entry_file(kernel);
    for (const auto& line : file ? config_lines(image, *file) : std::vector<ConfigLine>()) {
        if (words(line.text)[0] == "options")
            append(arguments, split_arguments(line.text.substr(end_of_words(line.text, 1))));
    }
    std::erase_if(arguments, [](const std::string& word) { return word.starts_with('$'); });
    const auto names_root = [](const std::string& word) { return word.starts_with("root="); };
    // Where a variable holds the root, it holds all that matters.
    return std::any_of(arguments.begin(), arguments.end(), names_root) ? arguments
                                                                       : split_arguments(kernel.command_line);
}

std::string grub_settings_text(const KernelSpec& kernel) {
    std::string text;
    if (kernel.kind() != KernelChoice::Kind::keep) text += "GRUB_DEFAULT=0\n";
    if (kernel.choice && kernel.kind() == KernelChoice::Kind::release)
        text += fmt::format("GRUB_TOP_LEVEL=/boot/vmlinuz-{}\n", kernel.choice->release.str());
    if (kernel.arguments.empty()) return text;

    const auto added = kernel.arguments.added();
    auto left_out = texts(kernel.arguments.remove, std::mem_fn(&Wanted<std::string>::what));
    append(left_out, added);
    text += fmt::format(R"sh(imagebake_others() (
    set -f
    for word in $1; do
        case $word in ({}) ;; *) printf '%s ' "$word" ;; esac
    done
)
GRUB_CMDLINE_LINUX="$(imagebake_others "$GRUB_CMDLINE_LINUX"){}"
GRUB_CMDLINE_LINUX_DEFAULT="$(imagebake_others "$GRUB_CMDLINE_LINUX_DEFAULT")"
)sh",
                        join(left_out, " | "), join(added, " "));
    // The second variable comes later in the line, so another value in it would win.
    std::set<Strings> families;
    for (const auto& argument : added) {
        const auto kin = kin_of(argument, added);
        if (!families.insert(kin).second) continue;
        const auto keys =
            texts(kin, [](const auto& one) { return fmt::format(R"(*" {}="*)", split(one, '=').front()); });
        text += fmt::format(R"(case " ${0}" in {1}) {0}="${0} {2}" ;; esac)", "GRUB_CMDLINE_LINUX_DEFAULT",
                            join(keys, " | "), join(kin, " ")) +
                "\n";
    }
    return text;
}

Manifest::Arguments record_arguments(const Survey& survey, const Goal& goal) {
    const auto& rules = goal.profile.kernel.arguments;
    const auto earlier = survey.manifest ? survey.manifest->arguments : Manifest::Arguments();
    auto vendors = earlier.removed;
    for (const auto& word : goal.first_arguments) {
        if (!contains(earlier.added, word) && !contains(vendors, word)) vendors.push_back(word);
    }
    Manifest::Arguments record;
    for (const auto& [argument, why] : rules.add) {
        if (!contains(vendors, argument)) record.added.push_back(argument);
    }
    std::copy_if(vendors.begin(), vendors.end(), std::back_inserter(record.removed),
                 [&](const std::string& word) { return rules.removes(word); });
    return record;
}

std::vector<Edit> plan_boot_edits(const GuestReader& image, const Survey& survey, const Goal& goal,
                                  const Answers& answers) {
    const ArgumentEditor editor(goal.profile.kernel.arguments, survey.manifest);
    const auto wanted = wanted_kernel(survey, goal, answers);
    if (editor.is_idle() && !wanted) return {};

    Amendments files(image);
    const auto grub = grub_directory(image);
    const auto* kernel = wanted ? find_kernel(survey, *wanted) : nullptr;
    if (const auto entry = kernel == nullptr ? std::nullopt : entry_file(*kernel); entry && image.stat(grub)) {
        const auto id = entry->name().substr(0, entry->name().rfind('.'));
        files.write(grub / "grubenv", with_saved_entry(config_text(image, grub / "grubenv"), id),
                    "makes kernel " + kernel->release.str() + " the default");
    }
    if (editor.is_idle()) return files.edits;

    files.amend(grub / "grub.cfg", editor, amend_menu);
    if (boot_style(image) != BootStyle::entries) return files.edits;
    for (const auto& entry : image.list(entries_directory, ".conf")) files.amend(entry, editor, amend_entry);
    // In this order: kernel-install runs grub2-mkconfig if the second file is older than the first.
    files.amend("/etc/default/grub"_guest, editor, amend_grub_defaults);
    const auto* current = default_kernel(survey.kernels);
    const GuestPath next(next_arguments_file);
    const auto line = image.read(next).value_or(current == nullptr ? "" : join(entry_arguments(image, *current), " "));
    files.write(next, editor.amend(trim(line), true) + "\n", Amendments::arguments_reason);
    return files.edits;
}

}  // namespace imagebake
