#include "places/file_source.h"

#include "host/digest.h"
#include "host/file_sums.h"

namespace imagebake {
namespace {

class BaseFile final : public BaseImage {
public:
    BaseFile(InputDisk opened, Run& run) : BaseImage(std::move(opened)), run_(run) {}

    void start_hashing() override { (void)sums(); }

    /// For a disk of one file it is what sha256sum says, and so what its vendor publishes.
    Base identity() override {
        const auto all = sums().wait();
        disk.require_unchanged();
        return {.name = disk.given.filename(), .sha256 = all.size() == 1 ? all[0] : sha256(join(all, "\n") + "\n")};
    }

    Artifact origin(bool wants_hash) override {
        return {.address = disk.given,
                .format = disk.given_format,
                .size = fs::file_size(disk.given),
                .sha256 = wants_hash ? sums().wait().at(0) : ""};
    }

private:
    FileSums& sums() {
        std::vector files{disk.given};
        append(files, disk.backing);
        if (!sums_) sums_.emplace(files, run_);
        return *sums_;
    }

    Run& run_;
    std::optional<FileSums> sums_;
};

}  // namespace

std::unique_ptr<BaseImage> FileSource::fetch(Run& run) const {
    return std::make_unique<BaseFile>(open_input(file_, options_, run), run);
}

}  // namespace imagebake
