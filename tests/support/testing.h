#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <fmt/core.h>

#include <random>

#include "host/run.h"
#include "host/scratch.h"
#include "profile/library.h"
#include "support/checkout.h"
#include "support/memory_guest.h"

/// Checks that a text holds a part, and shows the text if it does not.
#define CHECK_HAS(text, part) check_has(text, part, CATCH_INTERNAL_LINEINFO)

namespace imagebake {

inline void check_has(const std::string& text, std::string_view part, const Catch::SourceLineInfo& place) {
    INFO(place << ": " << text);
    INFO("should hold: " << part);
    CHECK(has(text, part));
}

/// "exit N" and the message of the error that `attempt` throws.
template <typename Attempt>
std::string error_of(Attempt attempt) {
    try {
        (void)attempt();
    } catch (const Error& error) {
        return fmt::format("exit {}\n{}", static_cast<int>(error.status()), error.what());
    }
    return "no error";
}

/// A directory of users' files.
struct Desk {
    Scratch scratch;
    Run run;
    ProfileLibrary library{in_checkout("profiles")};

    fs::path write(const std::string& name, const std::string& text) {
        auto path = scratch.path() / name;
        fs::create_directories(path.parent_path());
        write_file(path, text);
        return path;
    }
    Profile profile(const std::string& text, const Strings& with = {}) {
        return library.resolve({write("node.yaml", text), with}, "el10");
    }
};

/// Seeded, so that a failure comes back.
struct Dice {
    std::mt19937 engine;

    explicit Dice(unsigned seed) : engine(seed) {}
    unsigned below(std::size_t bound) { return static_cast<unsigned>(engine() % bound); }
    std::string one_of(const Strings& choices) { return choices[below(choices.size())]; }

    std::string flow() {
        const auto first = 1 + below(200);
        return fmt::format("{{protocol: {}, from: {}}}",
                           below(4) == 0
                               ? one_of({"esp", "icmp", "'47'", "icmpv6", "udp"})
                               : fmt::format("{}, ports: [{}-{}]", one_of({"tcp", "udp"}), first, first + below(30)),
                           one_of({"nodes", "pods", "admin", "anywhere", "192.0.2.0/24", "'2001:db8::/32'"}));
    }
};

}  // namespace imagebake
