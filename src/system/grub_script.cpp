#include "system/grub_script.h"

#include <span>

#include "core/error.h"

namespace imagebake {
namespace {

/// Cuts at each separator outside quotes, and drops a comment. The quotes stay.
Strings split_outside_quotes(std::string_view text, std::string_view separators) {
    Strings parts(1);
    char quote = 0;
    for (const char letter : text) {
        if (quote == 0 && letter == '#' && (parts.back().empty() || parts.back().ends_with(' '))) break;
        if (quote == 0 && contains(separators, letter)) {
            parts.emplace_back();
            continue;
        }
        if (letter == quote) {
            quote = 0;
        } else if (quote == 0 && (letter == '"' || letter == '\'')) {
            quote = letter;
        }
        parts.back() += letter;
    }
    std::erase(parts, "");
    return parts;
}

bool comparison_holds(std::span<const std::string> terms) {
    if (terms.empty()) return false;
    if (terms.size() == 1) return !terms[0].empty();
    if (terms[0] == "!") return !comparison_holds(terms.subspan(1, std::min<std::size_t>(terms.size() - 1, 3)));
    if (terms.size() == 2 && terms[0] == "-n") return !terms[1].empty();
    if (terms.size() == 2 && terms[0] == "-z") return terms[1].empty();
    if (terms.size() == 3 && (terms[1] == "=" || terms[1] == "==")) return terms[0] == terms[2];
    if (terms.size() == 3 && terms[1] == "!=") return terms[0] != terms[2];
    return true;
}

/// The arguments of `[` or `test`. -a binds more tightly than -o.
bool test_holds(const Strings& arguments) {
    bool any = false;
    bool all = true;
    Strings terms;
    for (const auto& argument : arguments) {
        if (argument != "-a" && argument != "-o") {
            terms.push_back(argument);
            continue;
        }
        all = comparison_holds(std::exchange(terms, {})) && all;
        if (argument == "-o") any = std::exchange(all, true) || any;
    }
    return any || (all && comparison_holds(terms));
}

class GrubInterpreter {
public:
    explicit GrubInterpreter(Settings start) : variables(std::move(start)) {}

    void run(Strings command) {
        // A function or a menu entry runs later, if at all.
        const bool is_in_block = open_blocks_ > 0;
        if (command.back().ends_with('{')) ++open_blocks_;
        if (command.front() == "}" && is_in_block) --open_blocks_;
        if (is_in_block) return;

        if (command[0] == "else") enter(true);
        if (command[0] == "else" || command[0] == "then") command.erase(command.begin());
        if (command.empty()) return;
        if (command[0] == "if") branches_.push_back({.runs = false, .is_settled = !runs()});
        if (command[0] == "if" || command[0] == "elif") enter(holds(command));
        if (command[0] == "fi" && !branches_.empty()) branches_.pop_back();
        if (runs()) assign(command[0] == "set" ? command.back() : command[0]);
    }

    Settings variables;

private:
    struct Branch {
        bool runs;
        bool is_settled;  // no later arm of this `if` can run
    };

    [[nodiscard]] bool runs() const { return branches_.empty() || branches_.back().runs; }

    void enter(bool condition) {
        if (branches_.empty()) return;
        auto& branch = branches_.back();
        branch.runs = condition && !branch.is_settled;
        branch.is_settled = branch.is_settled || condition;
    }

    [[nodiscard]] std::string value_of_word(const std::string& word) const {
        if (word.starts_with('\'')) return unquote(word);
        return replace_all(expand_grub_variables(word, variables), "\"", "");
    }

    [[nodiscard]] bool holds(const Strings& command) const {
        if (command.size() < 3 || (command[1] != "[" && command[1] != "test")) return true;
        const std::span arguments(command.begin() + 2, command.end() - (command[1] == "[" ? 1 : 0));
        return test_holds(texts(arguments, [&](const std::string& word) { return value_of_word(word); }));
    }

    void assign(const std::string& word) {
        const auto halves = cut(word, '=');
        if (halves && is_word(halves->key, "_")) variables[halves->key] = value_of_word(halves->value);
    }

    std::vector<Branch> branches_;
    int open_blocks_ = 0;
};

}  // namespace

Settings run_grub_script(const std::vector<ConfigLine>& script, Settings variables) {
    GrubInterpreter grub(std::move(variables));
    for (const auto& line : script) {
        for (const auto& statement : split_outside_quotes(line.text, ";")) {
            if (auto command = split_outside_quotes(statement, " \t"); !command.empty()) grub.run(std::move(command));
        }
    }
    return grub.variables;
}

std::string expand_grub_variables(std::string_view text, const Settings& variables) {
    constexpr auto longest = 8 * kib;  // twice what a kernel takes as its command line
    const auto expanded = expand_variables(
        text, [&](const std::string& name) { return value_of(variables, name); }, longest);
    if (!expanded) throw bad_input("a line of the image's boot configuration grows past the limit of 8 KiB");
    return *expanded;
}

}  // namespace imagebake
