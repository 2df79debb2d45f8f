#include "pipeline/node_test.h"

#include <fmt/core.h>

#include "core/layout.h"
#include "pipeline/choose.h"

namespace imagebake {
namespace {

/// An address of the range that a machine could have.
std::string some_address_in(Cidr range) {
    const auto usual = Cidr::parse(test_address::neighbour).value_or(range);
    if (range.covers(usual)) range = usual;
    while (range.prefix() < 32) range = range.halves().at(range.prefix() == 31 ? 1 : 0);
    return split(range.str(), '/').front();
}

/// Empty if the ruleset lets no IPv4 address reach kubelet.
std::string neighbour_for(const Firewall& firewall) {
    constexpr std::uint16_t kubelet_port = 10250;
    const auto has_kubelet = [](const PortRange& ports) {
        return ports.first <= kubelet_port && kubelet_port <= ports.last;
    };
    for (const auto& flow : firewall.allow) {
        if (flow.protocol != tcp || std::none_of(flow.ports.begin(), flow.ports.end(), has_kubelet)) continue;
        for (const auto& range : firewall.ranges_of(flow.from)) {
            if (range.family() == Family::v4) return some_address_in(range);
        }
    }
    return {};
}

}  // namespace

TestOrder order_node_test(const Profile& baked, const std::vector<Wanted<NodeTest>>& tests) {
    TestOrder order{.runs_pod = baked.kubernetes.version.has_value(),
                    .has_all_images = baked.is_control_plane() && baked.kubernetes.skip_images.empty(),
                    .neighbour = neighbour_for(baked.firewall)};
    for (const auto& test : tests) order.tests.push_back(test.what);
    if (!order.runs_pod && order.tests.empty()) {
        throw unmet("there is no node to test: the image has no Kubernetes from imagebake, and the profile no 'tests'",
                    "bake it with --kubernetes, or ask for a plain boot test");
    }
    if (order.text().size() > TestOrder::longest_text) {
        throw bad_input(fmt::format("the profile's tests are longer than the limit of {} in all",
                                    human_size(TestOrder::longest_text)),
                        "bake a long script in under 'files', and have the test call it");
    }
    return order;
}

TestOrder order_node_test(const GuestReader& image, const Survey& survey, const ProfileChoice& choice) {
    if (!survey.manifest || !has(image.read(GuestPath(layout::verifier)).value_or(""), TestOrder::mark))
        throw unmet("the image's verifier is too old to test a node", "bake it again");
    return order_node_test(profile_for({}, survey), profile_for(choice, survey).tests);
}

}  // namespace imagebake
