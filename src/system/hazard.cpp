#include "system/hazard.h"

namespace imagebake {
namespace {

Json signs_document(const std::vector<Sign>& signs) {
    auto list = Json::array();
    for (const auto& sign : signs) {
        const auto& spelling = sign_spellings.at(static_cast<std::size_t>(sign.kind));
        Json item{{spelling.key, sign.subjects}};
        if (!sign.patterns.empty()) item[spelling.patterns_key] = sign.patterns;
        if (sign.below) item["below"] = *sign.below;
        list.push_back(item);
    }
    return list;
}

std::vector<Sign> signs_from_manifest(const Json& list) {
    std::vector<Sign> signs;
    for (const auto& item : list) {
        for (const auto& spelling : sign_spellings) {
            if (!item.contains(spelling.key)) continue;
            Sign sign{.kind = spelling.kind, .subjects = item.at(spelling.key)};
            if (spelling.patterns_key != nullptr) sign.patterns = item.value(spelling.patterns_key, Strings());
            if (item.contains("below")) sign.below = item.at("below").get<std::uint64_t>();
            signs.push_back(sign);
        }
    }
    return signs;
}

}  // namespace

Json hazard_document(const Hazard& hazard) {
    Json document{{"name", hazard.name}, {"check", hazard.check}, {"when", signs_document(hazard.when)}};
    if (!hazard.unless.empty()) document["unless"] = signs_document(hazard.unless);
    if (hazard.fails) document["fails"] = true;
    document["remedy"] = hazard.remedy;
    return document;
}

Hazard hazard_from_manifest(const Json& document) {
    return {.name = document.at("name"),
            .check = document.at("check"),
            .when = signs_from_manifest(document.at("when")),
            .unless = signs_from_manifest(document.value("unless", Json::array())),
            .fails = document.value("fails", false),
            .remedy = document.at("remedy"),
            .why = {.reason = document.at("reason")}};
}

}  // namespace imagebake
