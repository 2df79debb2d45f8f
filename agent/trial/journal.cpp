#include "trial/journal.h"

#include <fcntl.h>

#include "core/host_file.h"
#include "trial/job.h"

namespace imagebake::agent {

void become_journalctl(Strings arguments) {
    if (fs::exists("/sys/fs/selinux/enforce"))
        HostFile("/proc/self/attr/exec", O_WRONLY).write(read_file("/proc/self/attr/current").value_or(""));
    arguments.insert(arguments.begin(), "journalctl");
    become(std::move(arguments));
}

}  // namespace imagebake::agent
