#include "pipeline/publisher.h"

#include "core/interrupt.h"
#include "disk/checksums.h"
#include "host/digest.h"

namespace imagebake {

Publisher::Publisher(const Request& request, const Scratch& scratch)
    : request_(request), outputs_(request.outputs, scratch) {
    for (const auto& companion : request.companions) companions_.emplace_back(companion.path, true, scratch);
    if (!request.checksums.empty()) checksums_.emplace(request.checksums, request.replaces_others, scratch);
}

void Publisher::start(const InputDisk& input, std::uint64_t size) {
    if (checksums_) input.refuse_to_replace_backing(checksums_->name());
    for (const auto& companion : companions_) input.refuse_to_replace_backing(companion.name());
    outputs_.admit(input, size);
    outputs_.work_ahead(input);
}

bool Publisher::write(const Plan& plan, const InputDisk& input, OpenDisk& disk) {
    const auto& first = request_.outputs.at(0);
    const bool is_erased = disk.has_erased();
    const bool stays = first.in_place && plan.empty() && !is_erased && !first.compress && input.backing.empty();
    const auto names = texts(request_.outputs, [](const auto& output) { return output.path.filename().string(); });
    const log::Step step(stays ? "Close the image" : "Write " + join(names));
    disk.close();
    if (is_erased) {
        outputs_.finish_anew(disk.overlay());
    } else if (!stays) {
        outputs_.finish(disk.overlay());
    }
    return is_written_ = !stays;
}

Publisher::Bootable Publisher::bootable(const OpenDisk& disk) {
    const auto files = outputs_.files();
    for (std::size_t i = 0; is_written_ && i < files.size(); ++i) {
        const auto format = request_.outputs[i].format;
        if (traits_of(format).packing == Packing::none && format != DiskFormat::vhd)
            return {.file = files[i]->path(), .format = format};
    }
    return {.file = disk.overlay(), .format = DiskFormat::qcow2};
}

void Publisher::publish(const InputDisk& input, Result& result) {
    auto files = outputs_.files();
    std::vector<fs::path> contents;
    for (std::size_t i = 0; i < files.size(); ++i) {
        contents.push_back(is_written_ ? files[i]->path() : input.given);
        result.outputs.push_back({.path = request_.outputs[i].path,
                                  .format = request_.outputs[i].format,
                                  .size = fs::file_size(contents[i])});
    }
    result.input = {.path = input.given, .format = input.given_format, .size = fs::file_size(input.given)};
    if (request_.wants_hashes || checksums_) {
        const log::Step step("Hash the images");
        if (request_.wants_hashes) contents.push_back(input.given);
        const auto sums = hash_files(contents);
        for (std::size_t i = 0; i < files.size(); ++i) result.outputs[i].sha256 = sums[i];
        if (request_.wants_hashes) result.input.sha256 = sums.back();
    }

    if (!is_written_) files.clear();
    for (std::size_t i = 0; i < companions_.size(); ++i) {
        companions_[i].file().write(request_.companions[i].text(result));
        files.push_back(&companions_[i]);
    }
    if (checksums_) {
        for (const auto& output : result.outputs)
            checksums_->file().write(checksum_line(output.sha256, output.path, checksums_->name().parent_path()));
        files.push_back(&*checksums_);  // last, so that whoever sees it has the rest
    }
    stop_if_requested();
    input.require_unchanged();
    publish_together(files);
}

}  // namespace imagebake
