#include "verifier/wake.h"

#include <fcntl.h>
#include <linux/random.h>
#include <sys/ioctl.h>

#include <ctime>

#include "core/error.h"
#include "core/host_file.h"
#include "core/text.h"

namespace imagebake::verifier {

void wake_appliance(const std::string& seed, const std::string& nanoseconds) {
    const auto time = parse_number(nanoseconds);
    if (!time) throw bad_input("'" + nanoseconds + "' is no time");
    constexpr std::uint64_t per_second = 1'000'000'000;
    const timespec now{.tv_sec = static_cast<time_t>(*time / per_second),
                       .tv_nsec = static_cast<long>(*time % per_second)};
    if (clock_settime(CLOCK_REALTIME, &now) != 0) throw system_failure("cannot set the clock");

    // A seed that is only written would not count until the kernel next reseeds, up to a minute later.
    const HostFile pool("/dev/urandom", O_WRONLY);
    pool.write(seed);
    if (ioctl(pool.fd(), RNDRESEEDCRNG) != 0) throw system_failure("cannot reseed the kernel");
}

}  // namespace imagebake::verifier
