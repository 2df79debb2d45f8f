#include "system/test_order.h"

#include "core/json.h"

namespace imagebake {

std::string TestOrder::last_finding() const {
    return tests.empty() ? std::string(stage_name::network) : tests.back().finding_name();
}

std::string TestOrder::text() const {
    Json order{
        {"runs_pod", runs_pod}, {"has_all_images", has_all_images}, {"neighbour", neighbour}, {"tests", Json::array()}};
    for (const auto& test : tests)
        order["tests"].push_back({{"name", test.name}, {"run", test.command}, {"within", test.within.count()}});
    return std::string(mark) + order.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::optional<TestOrder> TestOrder::find_in(std::string_view tables) {
    const auto start = tables.find(mark);
    if (start == std::string_view::npos) return std::nullopt;
    const auto rest = tables.substr(start + mark.size());
    const auto document = parse_json(rest.substr(0, rest.find('\0')));
    TestOrder order{.runs_pod = document.at("runs_pod"),
                    .has_all_images = document.at("has_all_images"),
                    .neighbour = document.at("neighbour")};
    for (const auto& test : document.at("tests")) {
        order.tests.push_back({.name = test.at("name"),
                               .command = test.at("run"),
                               .within = std::chrono::seconds(test.at("within").get<int>())});
    }
    return order;
}

}  // namespace imagebake
