#include "cli/commands.h"
#include "cli/session.h"
#include "profile/document.h"
#include "report/render.h"

namespace imagebake {

ExitStatus run_profiles(const Options& options) {
    const auto library = shipped_profiles();
    auto choice = options.choice;
    if (contains(library.component_names(), choice.profile))
        choice.with.push_back(std::exchange(choice.profile, "base"));
    if (!choice.profile.empty() || !choice.with.empty() || choice.firewall) {
        const auto document = profile_document(library.resolve(choice), Audience::author);
        print(options.json ? dump(document) : to_yaml(document));
        return ExitStatus::ok;
    }
    Json document{{"schema", schema_version}};
    std::vector<Strings> rows;
    for (const auto& [kind, names] :
         {std::pair{"profiles", library.profile_names()}, {"components", library.component_names()}}) {
        rows.push_back({kind + std::string(":")});
        for (const auto& name : names) {
            rows.push_back({"  " + name, library.description_of(name)});
            document[kind].push_back({{"name", name}, {"description", rows.back()[1]}});
        }
    }
    print(options.json ? dump(document) : table(rows));
    return ExitStatus::ok;
}

}  // namespace imagebake
