// The user's own commands: hooks, which run in the bake, and tests, which run in the throwaway boot.
#include "profile/parse.h"

namespace imagebake {
namespace {

std::vector<fs::path> parse_inputs(Fields& fields, const Node& node) {
    std::vector<fs::path> inputs;
    for (const auto& item : Fields::list(node)) {
        auto path = fields.host_path(item);
        if (!path.has_filename()) path = path.parent_path();  // "tree/"
        const auto is_namesake = [&](const fs::path& other) { return other.filename() == path.filename(); };
        if (path.filename() == "." || path.filename() == "..") {
            fields.complain(item, "an input keeps its name, and '" + item.text + "' has none", "name the directory");
        } else if (std::any_of(inputs.begin(), inputs.end(), is_namesake)) {
            fields.complain(item, "two inputs are named '" + path.filename().string() + "'",
                            "rename one, or list a directory that holds both");
        }
        inputs.push_back(path);
    }
    return inputs;
}

}  // namespace

std::vector<HookSpec> parse_hooks(Fields& fields, const Node& node) {
    std::vector<HookSpec> hooks;
    for (const auto& item : Fields::list(node)) {
        HookSpec hook;
        hook.why = fields.why(item);
        if (item.kind == Node::Kind::map)
            fields.section(item, {"name", "script", "run", "inputs", "env", "timeout", "rerun", "reason"});
        const auto& script = item.kind == Node::Kind::scalar ? item : item["script"];
        hook.what = fields.text(item["run"]);
        if (script.is_empty() == trim(hook.command()).empty()) {
            fields.complain(item, "a hook is either a script's path or {run: COMMAND}");
            continue;
        }
        if (!script.is_empty()) hook.what = fields.host_path(script);
        for (const auto& variable : fields.entries(item["env"])) {
            if (!is_word(variable.key, "_"))
                fields.complain(variable, "'" + variable.key + "' is not a valid variable name");
            hook.environment[variable.key] = fields.text(variable);
        }
        if (!item["name"].is_empty()) hook.given_name = fields.word(item["name"], "_-.", "hook name");
        hook.inputs = parse_inputs(fields, item["inputs"]);
        if (!item["rerun"].is_empty()) hook.rerun = fields.flag(item["rerun"]);
        hook.base = fields.directory();
        hook.timeout = fields.duration(item["timeout"]).value_or(hook.timeout);
        if (hook.timeout.count() == 0) fields.complain(item["timeout"], "a hook's timeout cannot be zero");
        hooks.push_back(hook);
    }
    return hooks;
}

std::vector<Wanted<NodeTest>> parse_tests(Fields& fields, const Node& node) {
    std::vector<Wanted<NodeTest>> tests;
    for (const auto& item : Fields::list(node)) {
        if (item.is_empty() || !fields.section(item, {"name", "run", "within", "reason"})) continue;
        NodeTest test{.name = "", .command = fields.text(item["run"])};
        if (item["name"].is_empty() || trim(test.command).empty()) {
            fields.complain(item, "a test needs a 'name' and a command under 'run'");
            continue;
        }
        test.name = fields.word(item["name"], "_-.", "test name");
        test.within = fields.duration(item["within"]).value_or(test.within);
        if (test.within.count() == 0) fields.complain(item["within"], "a test's time cannot be zero");
        if (std::any_of(tests.begin(), tests.end(), [&](const auto& other) { return other.what.name == test.name; }))
            fields.complain(item, test.name + " is already listed in this file", "give each test its own name");
        tests.push_back({.what = test, .why = fields.why(item)});
    }
    return tests;
}

}  // namespace imagebake
