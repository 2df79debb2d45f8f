#include "host/file_sums.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "core/error.h"
#include "core/image_reference.h"
#include "core/interrupt.h"

namespace imagebake {
namespace {

struct FileState {
    std::string stamp;
    bool has_settled;  // another write would show in its times, however coarse the filesystem's clock is
};

/// No program can set a file's ctime back, and a cache that several hosts share tells their files apart by it too.
FileState state_of(const HostFile& file) {
    struct stat status {};
    if (fstat(file.fd(), &status) != 0) throw system_failure("cannot read a disk's times");
    constexpr std::time_t coarsest_tick = 2;
    return {.stamp =
                fmt::format("{}-{}-{}-{}.{}-{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                            status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec),
            .has_settled = std::time(nullptr) - status.st_ctim.tv_sec > coarsest_tick};
}

}  // namespace

FileSums::FileSums(const std::vector<fs::path>& files, Zeros zeros, Run& run)
    : zeros_(zeros), run_(run), cache_(run.scratch(), {}) {
    for (const auto& file : files) total_ += fs::file_size(file);
    std::packaged_task<Strings(std::stop_token)> work([this, files](const std::stop_token& stop) {
        return texts(files, [&](const fs::path& file) { return sum_of(file, stop); });
    });
    sums_ = work.get_future().share();
    worker_ = std::jthread(std::move(work));
}

std::string FileSums::sum_of(const fs::path& path, const std::stop_token& stop) {
    const HostFile file(path, O_RDONLY);
    const auto before = state_of(file);
    const auto name = (zeros_ == Zeros::hashed ? "sum-" : "sparse-sum-") + before.stamp;
    if (const auto entry = cache_.take(name)) {
        if (auto sum = read_file(*entry).value_or(""); is_sha256(sum)) return sum;
    }
    auto sum = hash_disk(file, zeros_, [&](std::uint64_t count) {
        if (stop.stop_requested()) throw host_failure("the hash of " + path.string() + " is no longer wanted");
        done_ += count;
    });
    if (before.has_settled && state_of(file).stamp == before.stamp) cache_.keep_text(name, sum);
    return sum;
}

Strings FileSums::wait() {
    if (sums_.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
        const Step step(run_, "Hash the base image");
        while (sums_.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
            stop_if_requested();
            run_.progress(done_, total_, Unit::bytes);
        }
    }
    return sums_.get();
}

}  // namespace imagebake
