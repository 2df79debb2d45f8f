#include "host/locations.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "core/text.h"

namespace imagebake {
namespace {

fs::path agent_program(const std::string& directory, const std::string& what, Arch arch) {
    auto program = data_directory() / directory / name_of(arch);
    if (fs::exists(program)) return program;
    throw host_failure(
        "this imagebake was built without " + what + " for " + name_of(arch),
        "install g++-" + replace_all(name_of(arch), "_", "-") + "-linux-gnu, then configure and build again");
}

}  // namespace

std::string environment(const char* name) {
    const char* value = getenv(name);
    return value == nullptr ? "" : value;
}

fs::path data_directory() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/imagebake"; }

bool has_verifier(Arch arch) { return fs::exists(data_directory() / "verifier" / name_of(arch)); }

fs::path verifier_program(Arch arch) { return agent_program("verifier", "a verifier", arch); }

fs::path trial_program(Arch arch) { return agent_program("trial", "a test agent", arch); }

fs::path cache_directory(std::string_view name) {
    fs::path top = environment("XDG_CACHE_HOME");
    if (!top.is_absolute()) top = fs::path(environment("HOME")) / ".cache";
    auto directory = top / "imagebake" / name;
    std::error_code error;
    if (top.is_absolute()) fs::create_directories(directory, error);
    if (top.is_absolute() && access(directory.c_str(), W_OK) == 0) return directory;

    top = temporary_directory() / (".imagebake-cache-" + std::to_string(geteuid()));
    mkdir(top.c_str(), 0700);
    struct stat status {};
    if (lstat(top.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
        throw host_failure("there is no directory to cache in", "set XDG_CACHE_HOME to a writable directory");
    }
    fs::create_directories(top / name);
    return top / name;
}

fs::path temporary_directory() {
    const auto chosen = environment("TMPDIR");
    return chosen.empty() ? "/var/tmp" : fs::absolute(chosen);
}

}  // namespace imagebake
