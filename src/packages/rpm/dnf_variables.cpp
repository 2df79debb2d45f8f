#include "packages/rpm/dnf_variables.h"

#include "core/error.h"

namespace imagebake {
namespace {

/// Reads one setting from left to right.
class DnfExpander {
public:
    DnfExpander(std::string_view text, const Settings& variables) : rest_(text), variables_(variables) {}

    /// Up to the end, or within braces up to the closing one.
    std::string text(int depth) {
        if (depth > 32) throw past_limit("32 variables within each other");
        std::string result;
        while (!rest_.empty() && (depth == 0 || !rest_.starts_with('}'))) {
            if (rest_.starts_with('$')) {
                result += variable(depth);
            } else {
                if (rest_.size() > 1) skip("\\");
                result += take(1);
            }
            if (result.size() > 64 * kib) throw past_limit("64 KiB for one setting");
        }
        return result;
    }

private:
    static Error past_limit(const std::string& limit) {
        return bad_input("the image's package sources are past the limit of " + limit, "mend its .repo files");
    }

    std::string take(std::size_t count) {
        std::string taken(rest_.substr(0, count));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    bool skip(std::string_view expected) {
        if (!rest_.starts_with(expected)) return false;
        rest_.remove_prefix(expected.size());
        return true;
    }

    std::string variable(int depth) {
        const auto start = rest_;
        const auto as_written = [&] { return std::string(start.substr(0, start.size() - rest_.size())); };
        skip("$");
        const bool is_braced = skip("{");
        std::string name;
        while (is_word(rest_.substr(0, 1), "_")) name += take(1);
        const auto value = value_of(variables_, name);
        if (!is_braced || skip("}")) return variables_.contains(name) ? value : as_written();

        const bool gives_default = skip(":-");
        if (!gives_default && !skip(":+")) return as_written();
        const auto word = text(depth + 1);
        if (!skip("}")) return as_written();
        if (gives_default) return value.empty() ? word : value;
        return value.empty() ? "" : word;
    }

    std::string_view rest_;
    const Settings& variables_;
};

}  // namespace

std::string expand_dnf_variables(std::string_view text, const Settings& variables) {
    return DnfExpander(text, variables).text(0);
}

}  // namespace imagebake
