#include "survey/module_index.h"

#include <fcntl.h>
#include <libkmod.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/error.h"
#include "guest/guest.h"

namespace imagebake {
namespace {

constexpr auto index_limit = 64 * mib;

/// libkmod trusts its input, and a damaged index can crash it or send it round in circles. So it runs in a child.
std::optional<std::string> dump_index(const fs::path& directory, kmod_index which) {
    const HostFile output(directory / "dump", O_RDWR | O_CREAT | O_TRUNC);
    const pid_t child = fork();
    if (child < 0) throw system_failure("cannot fork");
    if (child == 0) {
        for (const auto& [resource, most] :
             {std::pair{RLIMIT_CPU, rlim_t{5}}, {RLIMIT_FSIZE, index_limit}, {RLIMIT_CORE, 0}}) {
            const rlimit limit{most, most};
            setrlimit(resource, &limit);
        }
        (void)std::signal(SIGXFSZ, SIG_DFL);
        close(STDERR_FILENO);
        const std::array<const char*, 1> no_configuration{nullptr};
        auto* context = kmod_new(directory.c_str(), no_configuration.data());
        _exit(context != nullptr && kmod_dump_index(context, which, output.fd()) == 0 ? 0 : 1);
    }
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0 ? std::optional(output.read_at(0, output.size())) : std::nullopt;
}

}  // namespace

ModuleIndex read_module_index(const GuestReader& guest, const KernelRelease& release, const Scratch& scratch) {
    const auto copies = scratch.fresh("modules");
    fs::create_directory(copies);
    const auto directory = release.module_directory();
    const auto dump = [&](const char* name, kmod_index which) -> std::string {
        if (!copy_out(guest, directory / name, copies / name, index_limit)) return {};
        if (auto text = dump_index(copies, which)) return std::move(*text);
        throw bad_input((directory / name).str() + " in the image is damaged",
                        "run 'depmod " + release.str() + "' on an instance of the image");
    };
    ModuleIndex index;
    for (const auto& line : lines(dump("modules.dep.bin", KMOD_INDEX_MODULES_DEP)))
        index.add_dependencies(line.substr(line.find(' ') + 1));
    index.add_aliases(dump("modules.alias.bin", KMOD_INDEX_MODULES_ALIAS));
    index.add_built_in(guest.read(directory / "modules.builtin").value_or(""),
                       guest.read(directory / "modules.builtin.modinfo").value_or(""));
    fs::remove_all(copies);
    return index;
}

}  // namespace imagebake
