#include <fmt/core.h>

#include "core/unit_name.h"
#include "profile/parse.h"

namespace imagebake {
namespace {

Strings parse_lines(Fields& fields, const Node& node) {
    Strings result;
    for (const auto& item : Fields::list(node)) {
        if (auto text = fields.line(item); !text.empty()) result.push_back(std::move(text));
    }
    return result;
}

Strings parse_subjects(Fields& fields, const Node& node, const SignSpelling& spelling) {
    auto subjects = parse_lines(fields, node);
    if (subjects.empty()) fields.complain_of_blank(node);
    for (auto& subject : subjects) {
        if (spelling.takes_paths && !subject.starts_with('/'))
            fields.complain(node, "'" + subject + "' is not an absolute path", "start it with /");
        if (spelling.kind == Sign::Kind::kernel_lacks && subject.starts_with("CONFIG_")) subject.erase(0, 7);
        if (spelling.kind != Sign::Kind::enabled && spelling.kind != Sign::Kind::masked) continue;
        if (const auto unit = UnitName::parse(subject)) {
            subject = unit->str();
        } else {
            fields.complain(node, "'" + subject + "' is not a valid unit name");
        }
    }
    return subjects;
}

std::optional<Sign> parse_sign(Fields& fields, const Node& item) {
    const auto is_given = [&](const SignSpelling& spelling) { return !item[spelling.key].key.empty(); };
    if (std::count_if(sign_spellings.begin(), sign_spellings.end(), is_given) != 1) {
        const auto kinds = texts(sign_spellings, [](const SignSpelling& spelling) { return spelling.key; });
        const auto nearest = item.items.empty() ? "" : suggest(item.items.front().key, kinds);
        fields.complain(item, "a sign needs exactly one of " + join(kinds), nearest);
        return std::nullopt;
    }
    const auto& spelling = *std::find_if(sign_spellings.begin(), sign_spellings.end(), is_given);
    Strings keys{spelling.key};
    if (spelling.patterns_key != nullptr) keys.emplace_back(spelling.patterns_key);
    if (spelling.kind == Sign::Kind::sysctl) keys.emplace_back("below");
    fields.section(item, keys);

    Sign sign{.kind = spelling.kind, .subjects = parse_subjects(fields, item[spelling.key], spelling)};
    if (spelling.patterns_key == nullptr) return sign;
    const auto& patterns = item[spelling.patterns_key];
    sign.patterns = parse_lines(fields, patterns);
    if (const auto& below = item["below"]; !below.is_empty()) {
        sign.below = parse_number(fields.line(below));
        if (!sign.below) fields.complain(below, "'below' must be a whole number");
    } else if (sign.patterns.empty() && (spelling.needs_patterns || !patterns.key.empty())) {
        fields.complain(item, fmt::format("this sign has no '{}'", spelling.patterns_key));
    }
    return sign;
}

std::vector<Sign> parse_signs(Fields& fields, const Node& node) {
    std::vector<Sign> signs;
    for (const auto& item : Fields::list(node)) {
        if (auto sign = parse_sign(fields, item)) signs.push_back(std::move(*sign));
    }
    return signs;
}

}  // namespace

std::vector<Hazard> parse_hazards(Fields& fields, const Node& node) {
    const auto checks = texts(hazard_checks, [](std::string_view check) { return check; });
    std::vector<Hazard> hazards;
    for (const auto& item : Fields::list(node)) {
        if (!fields.section(item, {"name", "check", "when", "unless", "fails", "reason", "remedy"})) continue;
        bool is_whole = true;
        for (const auto* key : {"name", "check", "when", "remedy"}) {
            if (!Fields::list(item[key]).empty()) continue;
            fields.complain(item, fmt::format("this hazard has no '{}'", key));
            is_whole = false;
        }
        const auto when = parse_signs(fields, item["when"]);
        const auto unless = parse_signs(fields, item["unless"]);
        if (!is_whole) continue;
        const Hazard hazard{.name = fields.word(item["name"], "-_", "hazard name"),
                            .check = fields.line(item["check"]),
                            .when = when,
                            .unless = unless,
                            .fails = fields.flag(item["fails"]),
                            .remedy = fields.line(item["remedy"]),
                            .why = fields.why(item)};
        if (!contains(checks, hazard.check))
            fields.complain(item["check"], "no check '" + hazard.check + "' takes hazards", "use " + join(checks));
        if (std::any_of(hazards.begin(), hazards.end(), [&](const Hazard& other) { return other.name == hazard.name; }))
            fields.complain(item, hazard.name + " is already listed in this file", "give each hazard its own name");
        hazards.push_back(hazard);
    }
    return hazards;
}

}  // namespace imagebake
