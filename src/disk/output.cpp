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

}  // namespace imagebake
