#include "profile/sysctl_value.h"

namespace imagebake {
namespace {

enum class ValueForm { text, names, ranges, numbers, number, unknown };

struct SysctlForm {
    ValueForm form;
    std::string_view paths;  // patterns under /proc/sys
};

/// The first match counts. Where settings come and go with drivers, the form is unknown.
constexpr SysctlForm sysctl_forms[]{
    {ValueForm::text,
     "kernel/core_pattern kernel/hostname kernel/domainname kernel/modprobe kernel/hotplug kernel/poweroff_cmd "
     "kernel/spl/* fs/binfmt_misc/* fs/ocfs2/*"},
    {ValueForm::ranges, "net/ipv4/ip_local_*_ports net/ipv6/icmp/ratemask kernel/watchdog_cpumask"},
    {ValueForm::names,
     "net/*congestion_control net/*_key net/*/stable_secret net/core/default_qdisc net/core/*_bitmap "
     "net/core/rps_default_mask net/netfilter/nf_log/* vm/numa_zonelist_order vm/mem_profiling*"},
    {ValueForm::numbers,
     "net/*_mem net/*_[rw]mem net/*_range net/ipv4/vs/sync_threshold vm/lowmem_reserve_ratio kernel/sem "
     "kernel/printk kernel/acct"},
    {ValueForm::number, "vm/* fs/* user/* net/core/* net/ipv[46]/* net/bridge/* net/netfilter/* kernel/*max*"}};

ValueForm form_of(const SysctlKey& key) {
    for (const auto& [form, paths] : sysctl_forms) {
        for (const auto& pattern : words(paths)) {
            if (glob_matches(pattern, key.path())) return form;
        }
    }
    return ValueForm::unknown;
}

/// As in C: 0x starts a hexadecimal number, and 0 an octal one.
bool is_kernel_number(std::string_view word) {
    if (word.starts_with('-')) word.remove_prefix(1);
    if (word.starts_with("0x") || word.starts_with("0X")) return parse_number(word.substr(2), 16).has_value();
    return parse_number(word, word.starts_with('0') ? 8 : 10).has_value();
}

bool is_number_range(const std::string& text) {
    const auto ends = split(text, '-');
    return ends.size() <= 2 && std::all_of(ends.begin(), ends.end(), is_kernel_number);
}

/// Whether these are the digits of one number, in groups of three.
bool is_in_thousands(const Strings& groups) {
    return groups.size() > 1 && groups[0].size() <= 3 && parse_number(groups[0]) &&
           std::all_of(groups.begin() + 1, groups.end(),
                       [](const auto& group) { return group.size() == 3 && parse_number(group); });
}

std::string with_straight_quotes(std::string value) {
    for (const auto* quote : {"“", "”", "„", "‘", "’", "«", "»", "`"}) value = replace_all(value, quote, "\"");
    return value;
}

/// Quotes that YAML has not taken off would reach the kernel as part of the value.
bool is_quoted(const std::string& value) { return with_straight_quotes(value).find_first_of("\"'") == 0; }

bool is_readable(ValueForm form, const std::string& value) {
    const auto all = [](const Strings& parts, auto is_good) {
        return !parts.empty() && std::all_of(parts.begin(), parts.end(), is_good);
    };
    const bool is_numbers = all(words(value), is_kernel_number);
    const bool is_names = is_word(value, " _-,:./");
    switch (form) {
        case ValueForm::text: return !is_quoted(value);
        case ValueForm::names: return is_names;
        case ValueForm::ranges: return all(split(value, ','), is_number_range);
        case ValueForm::numbers: return is_numbers;
        case ValueForm::number: return is_numbers && !is_in_thousands(words(value));
        case ValueForm::unknown: break;
    }
    return is_numbers || (is_names && value.find_first_of("0123456789-.,") != 0);
}

std::string without_thousands_marks(const std::string& text) {
    const auto groups = words(text, ",' ");
    return is_in_thousands(groups) ? join(groups, "") : replace_all(text, "_", "");
}

/// What somebody who typed this may have meant.
std::string likely_value(ValueForm form, const std::string& typed) {
    auto value = trim(unquote(with_straight_quotes(typed)));
    for (const auto* space : {"\u00a0", "\u202f"}) value = replace_all(value, space, " ");
    if (is_readable(form, value)) return value;
    if (form == ValueForm::ranges) return join(words(value, ", "), ",");
    if (form == ValueForm::numbers)
        return join(words(join(texts(words(value), without_thousands_marks), " "), ",- "), " ");
    return without_thousands_marks(value);
}

}  // namespace

std::optional<std::string> advice_on_sysctl_value(const SysctlKey& key, const std::string& value) {
    const auto form = form_of(key);
    if (is_readable(form, value)) return std::nullopt;
    if (const auto meant = likely_value(form, value); is_readable(form, meant)) return "did you mean '" + meant + "'?";
    if (form == ValueForm::ranges) return "write numbers and ranges between commas, such as 80,9200-9210";
    if (form == ValueForm::names) return "write it in plain letters and digits";
    return "write whole numbers in plain digits, without a unit or a leading zero, and a space between several";
}

}  // namespace imagebake
