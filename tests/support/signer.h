#pragma once

#include "support/rpm_database.h"

namespace imagebake {

/// The owner of a new OpenPGP key, who signs with GnuPG.
class Signer {
public:
    struct Key {
        std::string algorithm = "ed25519";
        std::string made{};  // a day, such as 20200101; by default now
        std::string lifetime = "never";
    };

    explicit Signer(const Key& key) {
        fs::permissions(home_.path(), fs::perms::owner_all);
        if (!key.made.empty()) turn_clock(key.made);
        gpg({"--quick-generate-key", "tests", key.algorithm, "sign", key.lifetime});
    }
    Signer() : Signer(Key()) {}
    Signer(const Signer&) = delete;
    Signer& operator=(const Signer&) = delete;
    ~Signer() { run_program({"gpgconf", "--homedir", home_.path(), "--kill", "gpg-agent"}); }

    std::string gpg(Strings arguments) {
        arguments.insert(arguments.begin(), {"gpg", "--homedir", home_.path(), "--batch", "--yes", "--passphrase", ""});
        return output_of(arguments);
    }
    std::string armoured_key() { return gpg({"--armor", "--export"}); }
    std::string binary_key() { return gpg({"--export"}); }
    std::string fingerprint() {
        const auto listing = gpg({"--with-colons", "--list-keys"});
        return lower(split(listing.substr(listing.find("fpr:")), ':').at(9));
    }

    void turn_clock(const std::string& day) {
        write_file(home_.path() / "gpg.conf", "faked-system-time " + day + "T000000!\n");
    }
    void renew() { gpg({"--quick-set-expire", fingerprint(), "never"}); }
    /// It signs from now on.
    void add_subkey(const std::string& lifetime) {
        gpg({"--quick-add-key", fingerprint(), "rsa2048", "sign", lifetime});
    }
    void revoke() {
        const auto revocation = fs::directory_iterator(home_.path() / "openpgp-revocs.d")->path();
        write_file(revocation, replace_all(read_file(revocation).value(), ":-----", "-----"));
        gpg({"--import", revocation});
    }

    void sign_rpm(const fs::path& file) {
        output_of({"rpmsign", "--resign", "--define", "_gpg_path " + home_.path().string(), "--define",
                   "_gpg_name tests", "--define", "__gpg " + find_program("gpg").value().string(), file});
    }

private:
    Scratch home_;
};

}  // namespace imagebake
