#include "disk/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/archive.h"
#include "host/digest.h"
#include "host/log.h"

namespace imagebake {
namespace {

Error name_is_taken(const fs::path& path) {
    return bad_input(path.string() + " exists", "replace it with --force, or choose another name with -o");
}

}  // namespace

Output::Output(OutputOptions options, const Scratch& scratch) : options_(std::move(options)), scratch_(scratch) {
    const auto given = options_.path;
    auto& path = options_.path = fs::weakly_canonical(fs::absolute(given));
    if (!fs::is_directory(path.parent_path()))
        throw bad_input("the directory of " + given.string() + " does not exist", "create it first");
    if (fs::exists(path) && !fs::is_regular_file(path))
        throw bad_input(given.string() + " is not a regular file", "give the output a file's name");
    if (fs::exists(path) && !options_.replace) throw name_is_taken(given);
    if (access(path.parent_path().c_str(), W_OK) != 0)
        throw bad_input("this user may not write in " + path.parent_path().string(), "choose another place with -o");

    partial_ = path.parent_path() / (".imagebake-" + sha256(path.filename().string()).substr(0, 16) + ".partial");
    scratch.adopt(partial_);
    lock_.emplace(partial_, O_RDWR | O_CREAT | O_NOFOLLOW);
    if (!lock_->try_lock())
        throw bad_input("another imagebake is writing " + given.string(),
                        "wait for it, or choose another name with -o");
}

Output::~Output() {
    copy_.reset();
    if (!published_) unlink(partial_.c_str());
}

Strings Output::conversion(const fs::path& from, DiskFormat from_format, const fs::path& to) const {
    const auto& traits = traits_of(options_.format);
    const auto written = traits.packing == Packing::none ? traits.name : name_of(DiskFormat::raw);
    Strings command{"qemu-img", "convert", "-p", "-f", name_of(from_format), "-O", written};
    append(command, traits.write_options);
    if (options_.compress) append(command, traits.compress_options);
    append(command, {from, to});
    return command;
}

void Output::await(Process& process) const {
    while (!process.poll(std::chrono::milliseconds(100))) {
        const auto& out = process.so_far().out;  // "    (12.34/100%)\r", again and again
        const auto figure = out.substr(std::min(out.rfind('('), out.size()));
        if (const auto percent = parse_number(split(figure.substr(figure.empty() ? 0 : 1), '.').front()))
            log::progress(*percent, 100);
    }
    if (process.so_far().status != 0)
        throw qemu_img_failure(process.so_far().err, DiskAccess::write)
            .within("cannot write " + options_.path.string());
}

void Output::start(const InputDisk& input) {
    if (contains(input.backing, fs::weakly_canonical(fs::absolute(options_.path))))
        throw bad_input("the output is the image's own backing file", "choose another name");
    const bool private_input = (fs::status(input.given).permissions() & fs::perms::others_read) == fs::perms::none;
    if (private_input) fchmod(lock_->fd(), 0600);
    if (options_.compress || !traits_of(options_.format).takes_changes) return;
    copy_ = std::make_unique<Process>(conversion(input.path, input.format, partial_));
    // Keeps the host writing the copy out, so that little is left for the final sync.
    flusher_ = std::jthread([fd = lock_->fd()](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
        }
    });
}

void Output::finish(const fs::path& overlay, std::uint64_t size) {
    const auto qemu_img = [&](const Strings& command) {
        Process process(command);
        await(process);
    };
    if (copy_) {
        await(*copy_);
        flusher_.request_stop();
        qemu_img({"qemu-img", "rebase", "-u", "-f", "qcow2", "-F", name_of(options_.format), "-b", partial_, overlay});
        qemu_img({"qemu-img", "commit", "-p", "-d", "-f", "qcow2", overlay});
    } else if (traits_of(options_.format).packing == Packing::tar) {
        const auto raw = scratch_.fresh("disk.raw");
        qemu_img(conversion(overlay, DiskFormat::qcow2, raw));
        HostFile(raw, O_WRONLY).resize((size + gib - 1) / gib * gib);
        write_sparse_tarball(raw, "disk.raw", partial_);
        fs::remove(raw);
    } else {
        qemu_img(conversion(overlay, DiskFormat::qcow2, partial_));
    }
    lock_->sync();
}

void Output::publish() {
    struct stat old {};
    if (options_.replace && stat(options_.path.c_str(), &old) == 0) {
        fchmod(lock_->fd(), old.st_mode & 0777U);
        if (fchown(lock_->fd(), old.st_uid, old.st_gid) != 0)
            log::debug("the output cannot keep the owner of the file that it replaces");
    }
    if (!options_.replace && fs::exists(options_.path)) throw name_is_taken(options_.path);
    if (rename(partial_.c_str(), options_.path.c_str()) != 0)
        throw system_failure("cannot publish " + options_.path.string());
    published_ = true;
    HostFile(options_.path.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

OutputOptions choose_output(const OutputChoice& choice, const fs::path& input, DiskFormat input_format) {
    const auto by_suffix = format_by_suffix(choice.path);
    const auto like_input = traits_of(input_format).is_written ? input_format : DiskFormat::raw;
    const auto format = choice.format.value_or(by_suffix.value_or(like_input));
    require_writable_suffix(choice.path);
    if (by_suffix && by_suffix != format)
        throw bad_input("the name " + choice.path.string() + " does not fit --format " + name_of(format),
                        "change one of the two");
    if (choice.compress && !traits_of(format).is_compressed && traits_of(format).compress_options.empty())
        throw bad_input("a " + name_of(format) + " disk cannot be compressed",
                        "leave out --compress, or write a qcow2");
    if (choice.in_place && format != input_format)
        throw bad_input("--in-place cannot turn " + name_of(input_format) + " into " + name_of(format),
                        "name the output with -o");
    auto path = choice.in_place ? input : choice.path;
    if (path.empty()) path = default_output(input, input_format, format);
    std::error_code ignored;
    if (!choice.in_place && fs::equivalent(path, input, ignored))
        throw bad_input("the output is the image itself", "to replace the image, pass --in-place");
    return {.path = path,
            .format = format,
            .compress = choice.compress,
            .replace = choice.force || choice.in_place,
            .in_place = choice.in_place};
}

}  // namespace imagebake
