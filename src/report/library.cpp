#include "report/library.h"

#include "report/table.h"

namespace imagebake {
namespace {

std::vector<std::pair<std::string, Strings>> shelves_of(const ProfileLibrary& library) {
    return {{"profiles", library.profile_names()}, {"components", library.component_names()}};
}

}  // namespace

std::string library_text(const ProfileLibrary& library) {
    std::vector<Strings> rows;
    for (const auto& [kind, names] : shelves_of(library)) {
        rows.push_back({kind + ":"});
        for (const auto& name : names) rows.push_back({"  " + name, library.description_of(name)});
    }
    return table(rows);
}

Json library_document(const ProfileLibrary& library) {
    Json document{{"schema", schema_version}};
    for (const auto& [kind, names] : shelves_of(library)) {
        for (const auto& name : names)
            document[kind].push_back({{"name", name}, {"description", library.description_of(name)}});
    }
    return document;
}

}  // namespace imagebake
