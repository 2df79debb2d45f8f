#pragma once

#include "host/run.h"
#include "kubernetes/store.h"
#include "oci/registry.h"
#include "packages/package_options.h"

namespace imagebake {

/// Finds and pulls the container images of a goal, all on the host.
class ImageSupply {
public:
    ImageSupply(const PackageOptions& options, Arch arch, Run& run);

    /// The images, each with its digest: the lock's, the manifest's, or what its tag stands for now. Those that `store`
    /// lacks also get their parts, and so their size.
    [[nodiscard]] std::vector<ContainerImage> looked_up(std::vector<ContainerImage> images,
                                                        const PinnedImages& store) const;
    /// The images with their layers, which are then in the cache too.
    [[nodiscard]] std::vector<ContainerImage> pulled(std::vector<ContainerImage> images) const;

private:
    void follow_lock(ContainerImage& image) const;

    Run& run_;
    const std::optional<Lock>& lock_;
    Registry registry_;
};

}  // namespace imagebake
