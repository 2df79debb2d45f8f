#include "survey/contents.h"

#include "core/layout.h"
#include "kubernetes/store.h"
#include "survey/privacy.h"

namespace imagebake {

namespace {

void note_what_is_private(const GuestReader& guest, Contents& contents) {
    contents.private_files.clear();
    for (const auto& entry : contents.files) {
        const bool is_open = (entry.mode & 04U) != 0 && lies_in_the_open(guest, entry.path);
        if (entry.type == FileType::file && !is_open) contents.private_files.insert(entry.path);
    }
    for (auto& program : contents.programs) program.is_public = !contents.private_files.contains(program.entry.path);
}

}  // namespace

Contents contents_as_baked(const GuestReader& guest, const Survey& survey) {
    Contents contents;
    if (!survey.manifest) return contents;
    for (const auto& file : survey.manifest->files) {
        const bool is_copy = file.entry.path.is_within(GuestPath(layout::originals));
        if (file.entry.type != FileType::directory && !is_copy) contents.files.push_back(file.entry);
        if (file.is_payload && file.entry.is_program())
            contents.programs.push_back({.entry = file.entry, .url = file.url});
    }
    contents.images = survey.manifest->images;
    contents.ruleset = guest.read(GuestPath(layout::ruleset)).value_or("");
    for (const auto& file : guest.list(GuestPath(layout::drop_ins), ".nft")) {
        if (is_public(guest, file))
            contents.ruleset += "# " + file.str() + "\n" + trim(guest.read(file).value_or("")) + "\n";
    }
    note_what_is_private(guest, contents);
    return contents;
}

Contents read_contents(Guest& guest, const Survey& survey) {
    auto contents = contents_as_baked(guest, survey);
    std::uint64_t kept = 0;  // of text, which is for showing differences
    for (const auto& baked : std::exchange(contents.files, {})) {
        auto entry = read_entry(guest, baked.path, kept < 8 * mib ? 256 * kib : 0);
        if (!entry) continue;
        if (entry->content.is_at_hand()) kept += entry->content.size();
        contents.files.push_back(std::move(*entry));
    }
    std::map<GuestPath, const Entry*> now;
    for (const auto& entry : contents.files) now[entry.path] = &entry;
    for (const auto& baked : std::exchange(contents.programs, {})) {
        const auto* entry = now[baked.entry.path];
        if (entry != nullptr && entry->is_program())
            contents.programs.push_back(
                {.entry = *entry, .url = entry->content == baked.entry.content ? baked.url : ""});
    }
    note_what_is_private(guest, contents);
    const auto store = contents.images.empty() ? PinnedImages() : read_pinned_images(guest);
    for (auto image : std::exchange(contents.images, {})) {
        for (const auto& stored : store) {
            if (stored.name != image.reference.key()) continue;
            image.digest = stored.digest;
            contents.images.push_back(image);
        }
    }
    return contents;
}

}  // namespace imagebake
