#include "host/scratch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "host/locations.h"

namespace imagebake {
namespace {

constexpr std::string_view scratch_prefix = "imagebake-scratch-";

/// The lock of something that is ours and that no live run holds.
std::optional<HostFile> claim(const fs::path& path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || status.st_uid != geteuid()) return std::nullopt;
    try {
        HostFile file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
        if (file.try_lock()) return file;
    } catch (const Error&) {
        return std::nullopt;  // another run has just removed it
    }
    return std::nullopt;
}

void remove_scratch(const fs::path& directory) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(directory, ignored)) {
        if (!entry.path().filename().string().ends_with("-adopted")) continue;
        const auto outside = fs::read_symlink(entry, ignored);
        if (const auto lock = claim(outside)) fs::remove_all(outside, ignored);
    }
    fs::remove_all(directory, ignored);
}

}  // namespace

Scratch::Scratch() {
    const auto top = temporary_directory();
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(top, ignored)) {
        if (!entry.path().filename().string().starts_with(scratch_prefix)) continue;
        if (const auto lock = claim(entry)) remove_scratch(entry);
    }
    // Another run may sweep the new directory before it is locked.
    for (int attempt = 0; attempt < 10 && !lock_; ++attempt) {
        auto name = (top / scratch_prefix).string() + "XXXXXX";
        if (mkdtemp(name.data()) == nullptr) throw system_failure("cannot make a scratch directory in " + top.string());
        path_ = name;
        lock_ = claim(path_);
    }
    if (!lock_)
        throw host_failure("cannot lock a scratch directory in " + top.string(), "set TMPDIR to a local directory");
}

Scratch::~Scratch() { remove_scratch(path_); }

fs::path Scratch::fresh(std::string_view name) const {
    return path_ / (std::to_string(++handed_out_) + "-" + std::string(name));
}

fs::path Scratch::fresh_in(const fs::path& directory, std::string_view name) const {
    auto outside = directory / ("." + path_.filename().string() + "-" + fresh(name).filename().string());
    adopt(outside);
    return outside;
}

void Scratch::adopt(const fs::path& outside) const {
    std::error_code ignored;  // on a full disk the owner still removes it in every case but SIGKILL
    fs::create_symlink(fs::absolute(outside), fresh("adopted"), ignored);
}

}  // namespace imagebake
