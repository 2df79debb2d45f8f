#pragma once

#include <deque>

#include "disk/outputs.h"
#include "pipeline/open_disk.h"
#include "pipeline/request.h"
#include "pipeline/result.h"

namespace imagebake {

/// Takes a baked disk to the files that a request names. None has its name before `publish`.
class Publisher {
public:
    /// Claims the names, which is quick.
    Publisher(const Request& request, const Scratch& scratch);

    /// Begins on what can be done while the bake runs. `size` is the baked disk's.
    void start(const InputDisk& input, std::uint64_t size);
    /// Closes the disk and writes it. Returns false if the image is already what the output would be.
    bool write(const Plan& plan, const InputDisk& input, OpenDisk& disk);

    struct Bootable {
        fs::path file;
        DiskFormat format;
    };
    /// The first output that qemu can boot as it is, or else the overlay, which shows the same disk.
    [[nodiscard]] Bootable bootable(const OpenDisk& disk);
    /// Notes the files in the result, and gives all of them their names.
    void publish(const InputDisk& input, Result& result);

private:
    const Request& request_;
    Outputs outputs_;
    std::deque<StagedFile> companions_;
    std::optional<StagedFile> checksums_;
    bool is_written_ = false;
};

}  // namespace imagebake
