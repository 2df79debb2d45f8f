#pragma once

#include "kubernetes/store.h"
#include "oci/registry.h"
#include "packages/supplier.h"
#include "pipeline/image.h"

namespace imagebake {

/// Finds and pulls the container images of a goal, all on the host.
class ImageSupply {
public:
    ImageSupply(const PackageOptions& options, const Image& image);

    /// Gives each image its digest: the lock's, the manifest's, or what its tag stands for now. Those that `store`
    /// lacks also get their parts, and so their size.
    void look_up(std::vector<ContainerImage>& images, const PinnedImages& store) const;
    /// Brings their layers into the cache.
    void pull(std::vector<ContainerImage>& images) const;

private:
    void follow_lock(ContainerImage& image) const;

    const std::optional<Lock>& lock_;
    Registry registry_;
};

}  // namespace imagebake
