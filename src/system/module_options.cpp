#include "system/module_options.h"

#include "system/arguments.h"

namespace imagebake {
namespace {

std::string plain_option_value(const std::string& value) {
    const auto text = lower(value);
    if (contains(Strings{"y", "yes", "on", "true"}, text)) return "1";
    if (contains(Strings{"n", "no", "off", "false"}, text)) return "0";
    const auto number = text.starts_with("0x") ? parse_number(text.substr(2), 16) : parse_number(text);
    return number ? std::to_string(*number) : value;
}

}  // namespace

std::optional<ConfigLine> winning_option(const GuestReader& guest, const Kernel& kernel, const ModuleOption& option,
                                         bool is_built_in) {
    std::optional<ConfigLine> winner;
    const auto look = [&](const std::string& word, const std::string& key, const Place& where) {
        const auto setting = cut(word, '=').value_or(Halves{.key = word, .value = "1"});
        if (replace_all(setting.key, "-", "_") == key) winner = {.text = unquote(setting.value), .where = where};
    };
    for (const auto& file : is_built_in ? std::vector<GuestPath>() : guest.list_drop_ins("modprobe.d")) {
        for (const auto& line : config_lines(guest, file)) {
            const auto fields = split_arguments(line.text);
            if (fields.size() < 3 || fields[0] != "options" || ModuleName(fields[1]) != option.module) continue;
            for (const auto& word : fields) look(word, option.name, line.where);
        }
    }
    for (const auto& word : split_arguments(kernel.command_line)) look(word, option.key(), kernel.entry);
    return winner;
}

bool same_option_value(const std::string& one, const std::string& other) {
    return plain_option_value(one) == plain_option_value(other);
}

}  // namespace imagebake
