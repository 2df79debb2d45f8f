#pragma once

#include <memory>

#include "disk/input.h"
#include "host/run.h"
#include "packages/lock.h"
#include "places/artifact.h"

namespace imagebake {

/// A local disk that a bake can start from.
class BaseImage {
public:
    explicit BaseImage(InputDisk opened) : disk(std::move(opened)) {}
    virtual ~BaseImage() = default;

    /// Begins to work out what the next two say, so that they take less long.
    virtual void start_hashing(bool wants_hash) = 0;
    /// What it is, for a recipe. A lock wants its file's SHA-256 too.
    [[nodiscard]] virtual Base identity(bool wants_hash) = 0;
    /// The file as it was named, with its SHA-256 if that is wanted.
    [[nodiscard]] virtual Artifact origin(bool wants_hash) = 0;

    const InputDisk disk;
};

/// Where a disk comes from.
class Source {
public:
    virtual ~Source() = default;
    [[nodiscard]] virtual std::unique_ptr<BaseImage> fetch(Run& run) const = 0;
};

}  // namespace imagebake
