#include "disk/qemu_img.h"

namespace imagebake {

Error qemu_img_failure(const std::string& said, DiskAccess access) {
    if (has(said, "lock") && has(said, "Failed to get")) return disk_in_use();
    const auto message = replace_all(last_lines(said, 3), "qemu-img: ", "");
    if (has(said, "No space left") || has(said, "quota") || has(said, "File too large"))
        return host_failure(message, "free some space, or write the output to another filesystem", ErrorKind::no_space);
    if (access == DiskAccess::read || has(said, "while reading"))
        return bad_input(message, std::string("the image is corrupt or truncated; ") + fetch_again);
    return host_failure(message);
}

fs::path make_overlay(const fs::path& disk, DiskFormat format, std::uint64_t size, const Scratch& scratch) {
    auto overlay = scratch.fresh("overlay.qcow2");
    const auto created = run_program({"qemu-img", "create", "-q", "-f", "qcow2", "-u", "-F", name_of(format), "-b",
                                      disk, overlay, std::to_string(size)});
    if (created.status != 0)
        throw qemu_img_failure(created.err, DiskAccess::write)
            .within("cannot make an overlay in " + scratch.path().parent_path().string());
    return overlay;
}

Strings conversion(const fs::path& overlay, const fs::path& to, DiskFormat format, bool compress) {
    const auto& traits = traits_of(format);
    Strings command{"qemu-img", "convert", "-p", "-f", "qcow2"};
    append(command, traits.write_options);
    if (compress) append(command, traits.compress_options);
    append(command, {overlay, to});
    return command;
}

void await_writing(Process& qemu_img, Run& run) {
    while (!qemu_img.poll(std::chrono::milliseconds(100))) {
        const auto& out = qemu_img.so_far().out;  // "    (12.34/100%)\r", again and again
        const auto figure = out.substr(std::min(out.rfind('('), out.size()));
        if (const auto percent = parse_number(split(figure.substr(figure.empty() ? 0 : 1), '.').front()))
            run.progress(*percent, 100, Unit::percent);
    }
    if (qemu_img.so_far().status != 0) throw qemu_img_failure(qemu_img.so_far().err, DiskAccess::write);
}

void merge_into(const fs::path& copy, DiskFormat format, const fs::path& overlay, Run& run) {
    Process rebase({"qemu-img", "rebase", "-u", "-f", "qcow2", "-F", name_of(format), "-b", copy, overlay});
    await_writing(rebase, run);
    // Whoever needs the copy to last syncs it.
    Process commit({"qemu-img", "commit", "-p", "-d", "-t", "unsafe", "-f", "qcow2", overlay});
    await_writing(commit, run);
}

void map_disk(const std::string& disk, DiskFormat format, const std::function<void(const Json&)>& visit) {
    Process map({"qemu-img", "map", "--output=json", "-f", name_of(format), disk});
    // An extent a line: a worn disk has too many to parse as one document.
    std::string unread;
    for (bool ended = false; !ended;) {
        ended = map.poll(std::chrono::milliseconds(50));
        unread += map.take_output();
        const auto whole = unread.rfind('}') + 1;
        for (const auto& line : words(unread.substr(0, whole), "[]\n")) {
            if (has(line, "}")) visit(parse_json(line.substr(0, line.rfind('}') + 1)));
        }
        unread.erase(0, whole);
    }
    if (map.so_far().status != 0) throw qemu_img_failure(map.so_far().err, DiskAccess::read);
}

std::vector<Extent> written_extents(const fs::path& overlay) {
    const Json alone{{"backing", nullptr}, {"file", {{"driver", "file"}, {"filename", overlay.string()}}}};
    std::vector<Extent> extents;
    map_disk("json:" + alone.dump(), DiskFormat::qcow2, [&](const Json& extent) {
        if (extent.at("present")) extents.push_back({extent.at("start"), extent.at("length")});
    });
    return extents;
}

}  // namespace imagebake
