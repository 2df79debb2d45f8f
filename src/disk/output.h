#pragma once

#include <memory>
#include <thread>

#include "core/process.h"
#include "disk/input.h"

namespace imagebake {

struct OutputOptions {
    fs::path path{};
    DiskFormat format = DiskFormat::qcow2;
    bool compress = false;
    bool replace = false;
    bool in_place = false;
};

/// What the user said about the output.
struct OutputChoice {
    fs::path path{};
    std::optional<DiskFormat> format{};
    bool compress = false;
    bool force = false;
    bool in_place = false;
};

/// Fills in the name and the format that were left out. Throws if the choices do not fit together.
[[nodiscard]] OutputOptions choose_output(const OutputChoice& choice, const fs::path& input, DiskFormat input_format);

/// The baked image while it is being written: a hidden file beside its final name, whose lock also keeps a second
/// bake away from that name. Destroying it leaves the name as it was; only `publish` changes that.
class Output {
public:
    Output(OutputOptions options, const Scratch& scratch);
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output();

    /// Starts copying the input, if the format lets the changes be merged in afterwards. That runs beside the bake.
    void start(const InputDisk& input);
    /// Writes the input with the overlay's changes, and syncs it.
    void finish(const fs::path& overlay, std::uint64_t size);
    /// What `finish` wrote.
    [[nodiscard]] const fs::path& file() const { return partial_; }
    void publish();

private:
    [[nodiscard]] Strings conversion(const fs::path& from, DiskFormat from_format, const fs::path& to) const;
    void await(Process& process) const;

    OutputOptions options_;
    const Scratch& scratch_;
    fs::path partial_;
    std::optional<HostFile> lock_;
    std::unique_ptr<Process> copy_;
    std::jthread flusher_;
    bool published_ = false;
};

}  // namespace imagebake
