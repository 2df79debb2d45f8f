#pragma once

#include <future>
#include <list>
#include <set>

#include "disk/chunks.h"
#include "host/run.h"

namespace imagebake {

/// Compresses the disk for all outputs. It works on the input while the bake runs, with cores that would be idle, and
/// afterwards does only what has changed or is left.
class Compressor {
public:
    /// `input` is an overlay that shows the disk as it is before the bake.
    Compressor(const fs::path& input, const std::set<Compression>& compressions, Run& run);
    Compressor(const Compressor&) = delete;
    Compressor& operator=(const Compressor&) = delete;
    ~Compressor();

    /// Takes in the overlay's changes, and compresses all that remains.
    void finish(const fs::path& overlay);
    /// The finished disk, lengthened to the size that a format wants, with the backup GPT at that end.
    [[nodiscard]] ChunkStore chunks_for(const FormatTraits& format) const;

private:
    enum class Phase { beside_the_bake, finishing, abandoned };

    void work_ahead(const fs::path& input);
    /// It stops when the phase is no longer this one.
    void compress_what_is_left(Phase phase);

    Run& run_;
    fs::path raw_;
    std::list<ChunkStore> stores_;
    std::mutex mutex_;
    std::set<std::uint64_t> done_;  // the chunks' offsets
    std::atomic<Phase> phase_{Phase::beside_the_bake};
    std::future<void> ahead_;
};

}  // namespace imagebake
