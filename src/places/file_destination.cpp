#include "places/file_destination.h"

#include "host/digest.h"

namespace imagebake {

FileDestination::FileDestination(const std::vector<OutputOptions>& options, Run& run)
    : run_(run), options_(options), outputs_(options, run) {}

void FileDestination::prepare(const InputDisk& base, std::uint64_t size) {
    outputs_.admit(base, size);
    outputs_.work_ahead(base);
}

bool FileDestination::stays_in_place(const BakedDisk& disk) const {
    const auto& first = options_.at(0);
    return first.in_place && !first.compress && !disk.is_changed && !disk.is_erased && disk.base.backing.empty();
}

std::string FileDestination::staging_title(const BakedDisk& disk) const {
    if (stays_in_place(disk)) return "Close the image";
    return "Write " +
           join(texts(options_, [](const OutputOptions& output) { return output.path.filename().string(); }));
}

bool FileDestination::stage(const BakedDisk& disk) {
    if (stays_in_place(disk)) {
        kept_ = disk.base.given;
    } else if (disk.is_erased) {
        outputs_.finish_anew(disk.overlay);
    } else {
        outputs_.finish(disk.overlay);
    }
    return !kept_;
}

std::optional<Bootable> FileDestination::bootable() {
    const auto files = outputs_.files();
    for (std::size_t i = 0; !kept_ && i < files.size(); ++i) {
        if (traits_of(options_[i].format).boots_as_written())
            return Bootable{.file = files[i]->path(), .format = options_[i].format};
    }
    return std::nullopt;
}

std::vector<Artifact> FileDestination::artifacts(bool wants_hashes) {
    std::vector<fs::path> contents;
    for (const auto* file : outputs_.files()) contents.push_back(kept_.value_or(file->path()));
    const auto sums = wants_hashes ? hash_files(contents, run_) : Strings(contents.size());
    std::vector<Artifact> all;
    for (std::size_t i = 0; i < contents.size(); ++i) {
        all.push_back({.address = options_[i].path,
                       .format = options_[i].format,
                       .size = fs::file_size(contents[i]),
                       .sha256 = sums[i]});
    }
    return all;
}

void FileDestination::commit(const std::vector<StagedFile*>& companions) {
    auto files = kept_ ? std::vector<StagedFile*>() : outputs_.files();
    append(files, companions);
    publish_together(files);
}

}  // namespace imagebake
