#include "disk/compressor.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/interrupt.h"
#include "disk/gpt.h"
#include "disk/qemu_img.h"
#include "host/bytes.h"
#include "host/parallel.h"

namespace imagebake {
namespace {

/// For all threads together. The rest of a bake needs about as much again.
constexpr std::uint64_t memory_for_compression = 64 * mib;

/// The offsets of the chunks that an extent reaches into.
std::vector<std::uint64_t> chunks_under(Extent extent) {
    std::vector<std::uint64_t> offsets;
    for (auto at = extent.offset / chunk_size * chunk_size; at < extent.offset + extent.size; at += chunk_size)
        offsets.push_back(at);
    return offsets;
}

/// The chunk at `offset` of a disk of `size` bytes that starts as this one does, and has the patches.
std::string patched_chunk(const HostFile& disk, std::uint64_t offset, std::uint64_t size,
                          const std::vector<DiskPatch>& patches) {
    auto data = disk.read_at(offset, chunk_size);
    data.resize(std::min(chunk_size, size - offset));
    for (const auto& patch : patches) {
        const auto start = std::max(patch.offset, offset);
        const auto end = std::min(patch.offset + patch.bytes.size(), offset + data.size());
        if (start < end) data.replace(start - offset, end - start, patch.bytes, start - patch.offset, end - start);
    }
    return data;
}

}  // namespace

Compressor::Compressor(const fs::path& input, const std::set<Compression>& compressions, Run& run)
    : run_(run), raw_(run.scratch().fresh("disk.raw")) {
    for (const auto compression : compressions) stores_.emplace_back(compression, run.scratch().fresh("chunks"));
    ahead_ = std::async(std::launch::async, [this, input] { work_ahead(input); });
}

Compressor::~Compressor() { phase_ = Phase::abandoned; }

void Compressor::work_ahead(const fs::path& input) {
    Process copy(conversion(input, raw_, DiskFormat::raw));
    while (!copy.poll(std::chrono::milliseconds(20))) {
        if (phase_ == Phase::abandoned) return;
    }
    await_writing(copy, run_);
    // On Linux this is for one thread, and for those that it starts.
    constexpr int lowest_priority = 19;
    setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), lowest_priority);
    compress_what_is_left(Phase::beside_the_bake);
}

void Compressor::compress_what_is_left(Phase phase) {
    const HostFile disk(raw_, O_RDONLY);
    std::vector<std::uint64_t> left;
    for (const auto& extent : disk.data_extents()) append(left, chunks_under(extent));
    left.erase(std::unique(left.begin(), left.end()), left.end());
    std::erase_if(left, [&](std::uint64_t offset) { return done_.contains(offset); });

    // A thread takes the compressions in turn. Of those that wait, it keeps only the tables.
    std::uint64_t memory_each = 0;
    for (const auto& store : stores_) memory_each = std::max(memory_each, memory_to_compress(store.compression()));
    memory_each += (stores_.size() - 1) * mib;
    const auto threads = std::min<std::size_t>(usable_cores(), memory_for_compression / memory_each);
    std::atomic<std::uint64_t> count{0};
    in_parallel(left.size(), threads, [&](std::size_t index) {
        if (phase_ != phase) return;
        stop_if_requested();
        const auto data = disk.read_at(left[index], chunk_size);
        for (auto& store : stores_) store.put(left[index], data);
        if (phase == Phase::finishing) run_.progress(++count * chunk_size, left.size() * chunk_size, Unit::bytes);
        const std::scoped_lock lock(mutex_);
        done_.insert(left[index]);
    });
}

void Compressor::finish(const fs::path& overlay) {
    phase_ = Phase::finishing;
    ahead_.get();
    for (const auto& written : written_extents(overlay)) {
        const auto start = written.offset / chunk_size * chunk_size;
        const auto end = written.offset + written.size;
        done_.erase(done_.lower_bound(start), done_.lower_bound(end));
        for (auto& store : stores_) store.forget({.offset = start, .size = end - start});
    }
    merge_into(raw_, DiskFormat::raw, overlay, run_);
    compress_what_is_left(Phase::finishing);
}

ChunkStore Compressor::chunks_for(const FormatTraits& format) const {
    auto chunks = *std::find_if(stores_.begin(), stores_.end(),
                                [&](const ChunkStore& store) { return store.compression() == format.compression; });
    if (!format.size_unit) return chunks;
    const HostFile disk(raw_, O_RDONLY);
    const auto size = format.size_for(disk.size());
    const auto patches = move_backup_gpt(disk, size);
    for (const auto& patch : patches) {
        for (const auto offset : chunks_under({patch.offset, patch.bytes.size()}))
            chunks.put(offset, patched_chunk(disk, offset, size, patches));
    }
    return chunks;
}

}  // namespace imagebake
