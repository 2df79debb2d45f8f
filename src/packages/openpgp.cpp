#include "packages/openpgp.h"

#include <ctime>
#include <functional>

#include "core/error.h"
#include "core/process.h"

namespace imagebake {
namespace {

/// For each signature that gpgv's status lines call valid, why it does not count; empty for one that does.
Strings objections_in(const std::string& status, const Keyring& keyring) {
    Strings objections;
    Strings verdict;
    for (const auto& line : lines(status)) {
        const auto fields = words(line);
        if (fields.size() < 3) continue;
        if (contains(Strings{"GOODSIG", "EXPKEYSIG", "EXPSIG", "REVKEYSIG"}, fields[1])) verdict = fields;
        if (fields[1] != "VALIDSIG" || fields.size() < 5 || verdict.empty()) continue;
        // gpgv says EXPKEYSIG also if the key is revoked, and whenever it has signed.
        const auto key_id = lower(fields[2].substr(fields[2].size() - std::min<std::size_t>(fields[2].size(), 16)));
        const auto standing =
            standing_of(keyring, {.key_id = key_id, .time = parse_number(fields[4]).value_or(UINT64_MAX)});
        const auto word = std::exchange(verdict, {})[1];
        if (!standing.objection.empty() || word == "GOODSIG") {
            objections.push_back(standing.objection);
        } else if (word == "EXPKEYSIG") {
            objections.emplace_back(
                standing.is_pinned ? "" : "the key that signed it has expired, and is not listed under 'fingerprints'");
        } else {
            objections.emplace_back("its signature has expired, or is revoked");
        }
    }
    return objections;
}

}  // namespace

KeyStanding standing_of(const Keyring& keyring, const Signing& signing) {
    KeyStanding standing;
    std::optional<std::uint64_t> last_expiry;
    for (const auto& key : keyring.keys) {
        for (const auto& life : key.lives) {
            if (life.key_id != signing.key_id) continue;
            if (life.is_revoked) return {.objection = "the key that signed it has been revoked"};
            last_expiry = std::max(last_expiry.value_or(0), life.expiry);
            if (life.expiry <= static_cast<std::uint64_t>(time(nullptr))) standing.has_expired = true;
            if (contains(keyring.pinned, key.fingerprint)) standing.is_pinned = true;
        }
    }
    if (last_expiry && signing.time >= *last_expiry)
        standing.objection = "it was signed after its key had expired, and no renewed copy of the key is at hand";
    return standing;
}

std::string verify_signed(const Scratch& scratch, const Keyring& keyring, const std::string& signature,
                          const std::optional<std::string>& data) {
    const auto home = scratch.fresh("gpgv");
    fs::create_directory(home);
    write_file(home / "signature", signature);
    Strings command{"gpgv",          "--homedir", home,        "--status-fd",    "1",
                    "--weak-digest", "SHA1",      "--keyring", home / "keys.gpg"};
    write_file(home / "keys.gpg", join(texts(keyring.keys, std::mem_fn(&Certificate::packets)), ""));
    if (data) write_file(home / "data", *data);
    append(command,
           data ? Strings{home / "signature", home / "data"} : Strings{"--output", home / "data", home / "signature"});

    // gpgv fails if any signature is by an unknown key, but archives sign with old and new keys at once.
    const auto result = run_program(command);
    const auto says = [&](const char* word) { return has("\n" + result.out, std::string("\n[GNUPG:] ") + word); };
    const bool one_text = result.out.find("] PLAINTEXT ") == result.out.rfind("] PLAINTEXT ");
    const auto objections = objections_in(result.out, keyring);
    if (contains(objections, "") && !says("BADSIG ") && !says("ERROR ") && one_text) {
        return read_file(home / "data").value_or("");
    }
    if (says("BADSIG ")) throw unmet("its signature is bad: the file was changed after it was signed");
    if (!objections.empty() && !objections[0].empty()) throw unmet(objections[0]);
    if (says("NO_PUBKEY ")) {
        throw unmet("it is signed by key " + words(result.out.substr(result.out.find("NO_PUBKEY "))).at(1) +
                    ", which neither the image nor the profile trusts");
    }
    throw unmet("it has no good signature: " + last_lines(result.err, 1));
}

}  // namespace imagebake
