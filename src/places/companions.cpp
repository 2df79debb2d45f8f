#include "places/companions.h"

#include "disk/checksums.h"

namespace imagebake {

Companions::Companions(const std::vector<fs::path>& paths, const fs::path& checksums, bool replaces_checksums,
                       const Scratch& scratch) {
    for (const auto& path : paths) files_.emplace_back(path, true, scratch);
    if (!checksums.empty()) checksums_.emplace(checksums, replaces_checksums, scratch);
}

void Companions::admit(const InputDisk& base) const {
    if (checksums_) base.refuse_to_replace_backing(checksums_->name());
    for (const auto& file : files_) base.refuse_to_replace_backing(file.name());
}

std::vector<StagedFile*> Companions::write(const Strings& texts, const std::vector<Artifact>& artifacts) {
    std::vector<StagedFile*> written;
    for (std::size_t i = 0; i < files_.size(); ++i) {
        files_[i].file().write(texts.at(i));
        written.push_back(&files_[i]);
    }
    if (!checksums_) return written;
    for (const auto& artifact : artifacts)
        checksums_->file().write(checksum_line(artifact.sha256, artifact.address, checksums_->name().parent_path()));
    written.push_back(&*checksums_);  // last, so that whoever sees it has the rest
    return written;
}

}  // namespace imagebake
