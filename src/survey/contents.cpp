#include "survey/contents.h"

#include "core/layout.h"

namespace imagebake {

Contents contents_as_baked(const GuestReader& guest, const Survey& survey) {
    Contents contents;
    if (!survey.manifest) return contents;
    for (const auto& file : survey.manifest->files) {
        const bool is_copy = file.entry.path.is_within(GuestPath(layout::originals));
        if (file.entry.type != FileType::directory && !is_copy) contents.files.push_back(file.entry);
    }
    contents.ruleset = guest.read(GuestPath(layout::ruleset)).value_or("");
    for (const auto& file : guest.list(GuestPath(layout::drop_ins), ".nft")) {
        const bool is_public = (guest.stat(file).value_or(FileInfo{}).mode & 04U) != 0;
        if (is_public) contents.ruleset += "# " + file.str() + "\n" + trim(guest.read(file).value_or("")) + "\n";
    }
    return contents;
}

Contents read_contents(const GuestReader& guest, const Survey& survey) {
    auto contents = contents_as_baked(guest, survey);
    for (const auto& baked : std::exchange(contents.files, {})) {
        if (auto entry = read_entry(guest, baked.path, 0)) contents.files.push_back(std::move(*entry));
    }
    return contents;
}

}  // namespace imagebake
