#include "pipeline/failed_disk.h"

#include "core/interrupt.h"
#include "core/layout.h"
#include "core/process.h"
#include "disk/qemu_img.h"
#include "host/log.h"
#include "pipeline/open_disk.h"

namespace imagebake {
namespace {

constexpr const char* failed_disk_detail = "this is the disk of a failed bake, which was kept only to be looked into";
constexpr const char* failed_disk_remedy = "mend the cause, and bake the original image";

/// What the failed step has left in the appliance's memory is worth having, if the appliance still answers.
void close_if_possible(Disk& disk) {
    try {
        disk.close();
    } catch (const Error& error) {
        stop_if_requested();
        log::debug(error.what());
        disk.abandon();
    }
}

void mark_as_failed(Guest& guest, const Error& failure, Run& run) {
    const auto mark = guest.resolve_parent(GuestPath(layout::failure));
    const auto manifest = guest.resolve_parent(GuestPath(layout::manifest));
    const auto said = texts(failure.problems(), [](const Problem& problem) { return describe(problem); });
    std::vector notes{Entry::file(mark, run.redact(join(said, "")), 0600)};
    if (const auto text = guest.read(manifest, 64 * mib))
        notes.push_back(Entry::file(manifest.parent() / "manifest.failed.json", *text, 0600));
    if (guest.lstat(manifest)) guest.remove({manifest});
    try {
        guest.put(notes);
    } catch (const Error&) {
        stop_if_requested();
        guest.put({Entry::file(mark, "", 0600)});  // which fits on a full filesystem
    }
    guest.settle();
}

}  // namespace

bool keep_failed_disk(Disk& disk, const Error& failure, StagedFile& file, Accelerator accelerator, Run& run) {
    try {
        stop_if_requested();
        const Step step(run, "Keep the failed disk");
        close_if_possible(disk);
        OpenDisk copy({.path = disk.overlay(), .format = DiskFormat::qcow2, .size = disk.size()}, accelerator,
                      std::nullopt, run);
        mark_as_failed(copy.guest(), failure, run);
        copy.close();
        file.keep_private();  // a hook that stopped halfway may have left a secret in it
        Process qemu_img(conversion(copy.overlay(), file.path(), DiskFormat::qcow2));
        await_writing(qemu_img, run);
        publish_together({&file});
        return true;
    } catch (const Error& error) {
        log::warn({"the disk of the failed bake could not be kept: " + error.message()});
        return false;
    }
}

void refuse_failed_disk(const Survey& survey) {
    if (survey.is_failed_bake) throw unmet(failed_disk_detail, failed_disk_remedy);
}

Findings failed_disk_findings(const Survey& survey) {
    if (!survey.is_failed_bake) return {};
    return {{.outcome = Outcome::fail, .detail = failed_disk_detail, .remedy = failed_disk_remedy, .check = "bake"}};
}

}  // namespace imagebake
