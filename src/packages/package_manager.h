#pragma once

#include "guest/entry.h"
#include "host/steps.h"
#include "packages/mirror.h"

namespace imagebake {

/// All that differs between rpm with dnf's repositories and dpkg with apt's.
class PackageManager {
public:
    virtual ~PackageManager() = default;

    /// The program that installs, for messages.
    [[nodiscard]] virtual std::string program() const = 0;
    [[nodiscard]] virtual std::string file_suffix() const = 0;
    /// Copies the image's database to the host. False if the image has none of this kind.
    virtual bool copy_database(const GuestReader& guest, const fs::path& to) const = 0;

    [[nodiscard]] virtual Restraints read_restraints(const GuestReader& guest) const = 0;
    /// What the image lacks to honour a hold, if anything.
    [[nodiscard]] virtual std::optional<PackageRequest> needed_for_holds(const GuestReader& guest) const = 0;
    /// `arch` is as the image's packages spell it.
    [[nodiscard]] virtual ImageRepositories read_repositories(const GuestReader& guest, const Settings& os_release,
                                                              const std::string& arch) const = 0;
    [[nodiscard]] virtual Indexes read_indexes(const Mirror& mirror) const = 0;
    [[nodiscard]] virtual SignatureVerdict verify(const fs::path& package, const Keyring& keyring,
                                                  const Scratch& scratch) const = 0;
    /// What to run on an instance of the image to get these as files.
    [[nodiscard]] virtual std::string download_commands(const std::vector<PackageRequest>& requests) const = 0;

    /// Shell commands that carry out the transaction, whose files are in the working directory under `file_name`.
    [[nodiscard]] virtual std::string install_script(const GuestReader& guest,
                                                     const Transaction& transaction) const = 0;
    /// What a line of that script's output makes one more of, if anything.
    [[nodiscard]] virtual std::optional<Unit> counted_by(const std::string& line,
                                                         const Transaction& transaction) const = 0;
    /// Files that must be in the guest meanwhile.
    [[nodiscard]] virtual std::vector<Entry> files_while_installing() const = 0;

    [[nodiscard]] std::string file_name(std::size_t index) const { return std::to_string(index) + file_suffix(); }
};

[[nodiscard]] const PackageManager& package_manager(PackageFormat format);

/// A host copy of whichever database the image has.
[[nodiscard]] std::optional<PackageDatabase> copy_package_database(const GuestReader& guest, Arch arch,
                                                                   const Scratch& scratch);

/// As words of a command.
[[nodiscard]] std::string quoted_words(const Strings& words);
/// The requests as words of a command, with `separator` before a version.
[[nodiscard]] std::string quoted_names(const std::vector<PackageRequest>& requests, const std::string& separator);

}  // namespace imagebake
