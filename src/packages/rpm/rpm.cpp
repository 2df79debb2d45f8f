#include "packages/rpm/rpm.h"

#include <fmt/core.h>

#include "guest/guest.h"
#include "host/digest.h"
#include "packages/rpm/dnf_repositories.h"
#include "packages/rpm/librpm.h"

namespace imagebake {
namespace {

class Rpm final : public PackageManager {
public:
    [[nodiscard]] std::string program() const override { return "rpm"; }
    [[nodiscard]] std::string file_suffix() const override { return ".rpm"; }

    [[nodiscard]] bool copy_database(const GuestReader& guest, const fs::path& to) const override {
        for (const auto* directory : {"/usr/lib/sysimage/rpm", "/var/lib/rpm"}) {
            if (!copy_out(guest, GuestPath(directory) / "rpmdb.sqlite", to, gib)) continue;
            copy_out(guest, GuestPath(directory) / "rpmdb.sqlite-wal", to.string() + "-wal", gib);
            return true;
        }
        return false;
    }

    [[nodiscard]] ImageRepositories read_repositories(const GuestReader& guest, const Settings& os_release,
                                                      const std::string& arch) const override {
        return read_dnf_repositories(guest, os_release, arch);
    }

    [[nodiscard]] Indexes read_indexes(const Mirror& mirror) const override {
        const std::string name = "repodata/repomd.xml";
        auto repomd = mirror.fetcher.text(mirror.at(name));
        if (!mirror.index_hashes.empty() && !contains(mirror.index_hashes, sha256(repomd)))
            throw unmet(mirror.at(name).shown() + ": it is not the one that the metalink names");
        if (mirror.repository.signed_metadata && !mirror.allow_unsigned) {
            auto keys = mirror.repository.keys;
            append(keys, mirror.trusted_keys);
            repomd = mirror.verified(name, keys, mirror.fetcher.text(mirror.at(name + ".asc")), repomd);
        }
        const auto copy = mirror.scratch.fresh("repomd.xml");
        write_file(copy, repomd);
        const auto primary = find_primary(copy);
        if (!primary) throw unmet(mirror.at(name).shown() + ": it names no list of packages");
        return {.lists = {mirror.fetcher.file({mirror.at(primary->location)}, primary->checksum, Mirror::list_limit)}};
    }

    [[nodiscard]] SignatureVerdict verify(const fs::path& package, const Strings& keys) const override {
        return verify_rpm(package, keys);
    }

    [[nodiscard]] std::string download_commands(const std::vector<PackageRequest>& requests) const override {
        Strings commands{"dnf download --resolve --destdir packages " + quoted_names(requests)};
        for (const auto& request : requests) {
            // A command of its own: the first builds of EL10 lack it, and dnf would then download nothing at all.
            const auto command = "dnf download --destdir packages " + shell_quote(request.companion);
            if (!request.companion.empty() && !contains(commands, command)) commands.push_back(command);
        }
        return join(commands, "\n");
    }

    [[nodiscard]] std::string install_script(const Transaction& transaction) const override {
        std::string plain;
        std::string coexisting;
        bool upgrades = false;
        for (std::size_t i = 0; i < transaction.size(); ++i) {
            (transaction[i].coexists ? coexisting : plain) += " " + file_name(i);
            upgrades = upgrades || transaction[i].replaces;
        }
        // Signatures have been checked on the host, also against keys that rpm has not imported.
        const std::string rpm = "rpm --verbose --nosignature";
        if (!upgrades) return rpm + " --install" + plain + coexisting;
        if (coexisting.empty()) return rpm + " --upgrade" + plain;
        // An upgrade would erase the modules of the other kernels, and rpm cannot mix the two kinds. The solver has
        // checked the whole.
        return fmt::format("{0} --nodeps --upgrade{1}\n{0} --install{2}", rpm, plain, coexisting);
    }

    [[nodiscard]] std::vector<Entry> files_while_installing() const override { return {}; }
};

}  // namespace

const PackageManager& rpm_manager() {
    static const Rpm manager;
    return manager;
}

}  // namespace imagebake
