#pragma once

#include <atomic>
#include <future>
#include <thread>

#include "core/text.h"
#include "host/disk_hash.h"
#include "host/download_cache.h"
#include "host/run.h"

namespace imagebake {

/// The SHA-256 of large files, worked out beside other work. The cache remembers each until its file changes.
class FileSums {
public:
    FileSums(const std::vector<fs::path>& files, Zeros zeros, Run& run);

    /// In the order of the files. A wait that is long enough to be noticed is shown as a step.
    [[nodiscard]] Strings wait();

private:
    [[nodiscard]] std::string sum_of(const fs::path& path, const std::stop_token& stop);

    Zeros zeros_;
    Run& run_;
    DownloadCache cache_;
    std::uint64_t total_ = 0;
    std::atomic<std::uint64_t> done_{0};
    std::shared_future<Strings> sums_;
    std::jthread worker_;  // last, so that it ends first
};

}  // namespace imagebake
