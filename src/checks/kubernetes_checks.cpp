// What makes an image a whole node. kubernetes/ knows how to ask.
#include "checks/case.h"

namespace imagebake {

DiskRuntime& Case::runtime() const { return known_runtime ? *known_runtime : known_runtime.emplace(guest()); }

Finding check_runtime(const Case& image) { return image.runtime().check_runtime(); }

Finding check_cgroup_driver(const Case& image) { return image.runtime().check_cgroup_driver(); }

Finding check_versions(const Case& image) { return image.runtime().check_versions(image.goal.profile.kubernetes); }

Finding check_pinned_images(const Case& image) {
    const auto& goal = image.goal;
    std::vector<BakedImage> wanted;
    for (const auto& one : image.answers.images) wanted.push_back(one.record);
    return image.runtime().check_pinned_images(goal.profile.kubernetes, image.answers.kubernetes, wanted);
}

}  // namespace imagebake
