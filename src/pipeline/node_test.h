#pragma once

#include "profile/library.h"
#include "survey/survey.h"
#include "system/test_order.h"

namespace imagebake {

/// What to try on a node that was baked with `baked`. Throws if there is nothing, or too much.
[[nodiscard]] TestOrder order_node_test(const Profile& baked, const std::vector<Wanted<NodeTest>>& tests);

/// The same for an image of an earlier bake. It holds no tests, so they come from `choice`.
[[nodiscard]] TestOrder order_node_test(const GuestReader& image, const Survey& survey, const ProfileChoice& choice);

}  // namespace imagebake
