#include "verifier/console.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "core/arch.h"
#include "core/layout.h"

namespace imagebake::verifier {
namespace {

constexpr const char* serial_port = host_arch == Arch::x86_64 ? "/dev/ttyS0" : "/dev/ttyAMA0";

}  // namespace

bool is_boot_test() {
    return trim(read_file("/sys/class/dmi/id/product_serial").value_or("")) == layout::boot_test_serial;
}

void write_terminal(const char* device, const std::string& line) {
    // O_NONBLOCK only for opening: a serial line without a carrier would make that wait.
    const Fd terminal(open(device, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    if (!terminal) return;
    const auto text = "\n" + line + "\n";
    std::string_view left = text;
    for (int stalls = 0; stalls < 200 && !left.empty();) {
        const auto written = std::max<ssize_t>(write(terminal.get(), left.data(), left.size()), 0);
        stalls = written == 0 ? stalls + 1 : 0;
        left.remove_prefix(static_cast<std::size_t>(written));
        if (!left.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}

void tell_boot_test(const Verdict& verdict) {
    if (!is_boot_test()) return;
    // More than once, since a message of the kernel's can land in the middle.
    const auto report =
        std::string(layout::report_mark) + status_document(verdict).dump(-1, ' ', true, Json::error_handler_t::replace);
    for (int copy = 0; copy < 3; ++copy) {
        write_terminal(serial_port, report);
        std::this_thread::sleep_for(std::chrono::seconds(1));
    }
}

}  // namespace imagebake::verifier
