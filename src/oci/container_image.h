#pragma once

#include <map>

#include "core/why.h"
#include "guest/entry.h"
#include "manifest/kubernetes.h"

namespace imagebake {

/// One piece of a container image, known by its content.
struct Blob {
    std::string media_type{};
    std::string digest{};
    std::uint64_t size = 0;

    [[nodiscard]] std::string hex() const { return digest.substr(digest.find(':') + 1); }
};

/// The pieces that one architecture needs of an image.
struct ImageParts {
    Blob top{};                 // what the image's name stands for: an index, or else the manifest
    Blob manifest{};            // of this architecture
    std::vector<Blob> blobs{};  // all of them, those two included

    [[nodiscard]] std::uint64_t size() const;
};

/// A container image that containerd's store is to hold.
struct ContainerImage {
    BakedImage record;
    Why why{};
    std::optional<ImageParts> parts{};          // once its registry or archive has been read
    std::map<std::string, Content> contents{};  // of its blobs, by digest, once they are at hand
    bool is_from_archive = false;

    [[nodiscard]] std::string name() const { return record.reference.str(); }
    [[nodiscard]] bool is_kubeadms() const { return record.from == Origin::kubeadm(); }
    void set_parts(ImageParts found);
};

}  // namespace imagebake
