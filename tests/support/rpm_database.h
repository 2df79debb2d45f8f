#pragma once

#include <fmt/core.h>

#include <map>

#include "core/process.h"
#include "host/scratch.h"
#include "support/memory_guest.h"

namespace imagebake {

/// What a program prints. Throws if it fails.
inline std::string output_of(const Strings& command) {
    const auto result = run_program(command);
    if (result.status != 0) throw std::runtime_error(join(command, " ") + " has failed: " + result.err);
    return result.out;
}

/// An RPM without files.
struct RpmSpec {
    std::string name;
    std::string version = "1";
    std::string release = "1";
    std::string relations{};  // lines of a spec file, such as "Provides: kernel-uname-r = 6.12.0"
    std::string arch = "noarch";

    [[nodiscard]] std::string file_name() const { return fmt::format("{}-{}-{}.{}.rpm", name, version, release, arch); }
    auto operator<=>(const RpmSpec&) const = default;
};

/// The unsigned package, which rpmbuild makes once for all tests. Copy it before you change it.
inline fs::path built_rpm(const RpmSpec& package) {
    static const Scratch scratch;
    static std::map<RpmSpec, fs::path> built;
    if (built.contains(package)) return built.at(package);
    const auto top = scratch.fresh("rpmbuild");
    fs::create_directory(top);
    write_file(
        top / "spec",
        fmt::format("Name: {}\nVersion: {}\nRelease: {}\nSummary: a test\nLicense: none\n{}\n%description\n%files\n",
                    package.name, package.version, package.release, package.relations));
    output_of({"rpmbuild", "-bb", "--target", package.arch, "--define", "_topdir " + top.string(), "--define",
               "_dbpath " + (top / "db").string(), top / "spec"});
    return built[package] = top / "RPMS" / package.arch / package.file_name();
}

/// Gives the guest the SQLite database that rpm makes of these packages, in the place of any that it has. `keys` are
/// armoured, and imported as by `rpm --import`. Dependencies need not be met.
inline void give_rpm_database(MemoryGuest& guest, const std::vector<RpmSpec>& packages, const Strings& keys = {}) {
    static std::map<std::pair<std::vector<RpmSpec>, Strings>, std::string> made;
    auto& database = made[{packages, keys}];
    if (database.empty()) {
        const Scratch scratch;
        const auto rpm = [&](Strings arguments) {
            arguments.insert(arguments.begin(), {"rpm", "--dbpath", scratch.path(), "--define", "_db_backend sqlite"});
            output_of(arguments);
        };
        Strings install{"--install", "--justdb", "--nodeps", "--ignorearch", "--noplugins"};
        append(install, texts(packages, built_rpm));
        rpm(packages.empty() ? Strings{"--initdb"} : install);
        for (const auto& key : keys) {
            write_file(scratch.path() / "key", key);
            rpm({"--import", scratch.path() / "key"});
        }
        database = read_file(scratch.path() / "rpmdb.sqlite").value();
    }
    guest.file("/usr/lib/sysimage/rpm/rpmdb.sqlite", database);
}

}  // namespace imagebake
