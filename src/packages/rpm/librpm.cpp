#include "packages/rpm/librpm.h"

#include <fmt/core.h>
#include <rpm/header.h>
#include <rpm/rpmcli.h>
#include <rpm/rpmkeyring.h>
#include <rpm/rpmlib.h>
#include <rpm/rpmlog.h>
#include <rpm/rpmpgp.h>
#include <rpm/rpmts.h>
#include <sqlite3.h>

#include <array>
#include <memory>
#include <span>

#include "core/error.h"
#include "core/interrupt.h"

namespace imagebake {
namespace {

template <typename Handle>
using RpmOwner = std::unique_ptr<std::remove_pointer_t<Handle>, Handle (*)(Handle)>;

void add_key(rpmKeyring ring, const std::string& key) {
    const std::vector<std::uint8_t> packets(key.begin(), key.end());
    const RpmOwner<rpmPubkey> primary(rpmPubkeyNew(packets.data(), packets.size()), rpmPubkeyFree);
    if (!primary) return;
    rpmKeyringAddKey(ring, primary.get());
    int count = 0;
    const std::unique_ptr<rpmPubkey, decltype(&free)> subkeys(rpmGetSubkeys(primary.get(), &count), free);
    for (auto* subkey : std::span(subkeys.get(), static_cast<std::size_t>(count))) {
        rpmKeyringAddKey(ring, RpmOwner<rpmPubkey>(subkey, rpmPubkeyFree).get());
    }
}

/// Collects what librpm says while it lives. The host's rpm configuration is not read: it must not change a verdict.
struct RpmLog {
    RpmLog() {
        rpmInitCrypto();
        rpmlogSetCallback(collect, &text);
        rpmlogSetMask(RPMLOG_UPTO(RPMLOG_INFO));
    }
    RpmLog(const RpmLog&) = delete;
    RpmLog& operator=(const RpmLog&) = delete;
    ~RpmLog() { rpmlogSetCallback(nullptr, nullptr); }

    static int collect(rpmlogRec record, rpmlogCallbackData into) {
        *static_cast<std::string*>(into) += rpmlogRecMessage(record);
        return 0;
    }

    mutable std::string text;
};

std::string bytes_of(Header header, rpmTagVal tag) {
    const RpmOwner<rpmtd> value(rpmtdNew(), rpmtdFree);
    if (headerGet(header, tag, value.get(), HEADERGET_DEFAULT) == 0 || rpmtdType(value.get()) != RPM_BIN_TYPE)
        return {};
    return {static_cast<const char*>(value->data), value->count};
}

/// Nothing if librpm cannot read it, and so would not accept it either.
std::optional<Signing> signing_of(const std::string& signature) {
    const std::vector<std::uint8_t> packet(signature.begin(), signature.end());
    pgpDigParams parsed = nullptr;
    if (packet.empty() || pgpPrtParams(packet.data(), packet.size(), PGPTAG_SIGNATURE, &parsed) != 0)
        return std::nullopt;
    const RpmOwner<pgpDigParams> owner(parsed, pgpDigParamsFree);
    Signing signing{.time = pgpDigParamsCreationTime(parsed)};
    for (const auto byte : std::span(pgpDigParamsSignID(parsed), sizeof(pgpKeyID_t)))
        signing.key_id += fmt::format("{:02x}", byte);
    return signing;
}

/// Without `keys`, signatures are left alone.
SignatureVerdict check_rpm(const fs::path& file, const Certificates* keys) {
    const RpmLog log;
    const RpmOwner<rpmKeyring> ring(rpmKeyringNew(), rpmKeyringFree);
    const RpmOwner<rpmts> session(rpmtsCreate(), rpmtsFree);
    if (keys == nullptr) {
        rpmtsSetVfyFlags(session.get(), RPMVSF_MASK_NOSIGNATURES);
        rpmtsSetVfyLevel(session.get(), RPMSIG_DIGEST_TYPE);
    } else {
        for (const auto& key : *keys) add_key(ring.get(), key.packets);
        rpmtsSetVfyLevel(session.get(),
                         RPMSIG_SIGNATURE_TYPE | RPMSIG_DIGEST_TYPE);  // by default an unsigned package passes
    }
    log.text.clear();
    rpmtsSetKeyring(session.get(), ring.get());
    auto path = fs::absolute(file).string();
    std::array<char*, 2> arguments{path.data(), nullptr};
    const int failures = rpmcliVerifySignatures(session.get(), arguments.data());

    const auto said = replace_all(log.text, path, "");
    Strings complaints;
    for (const auto& line : lines(said)) {
        if (has(line, "BAD") || has(line, "NOKEY") || has(line, "NOTTRUSTED") || has(line, "error"))
            complaints.push_back(trim(line));
    }
    const auto detail = join(complaints, "; ");
    if (failures == 0) return {Signature::good, ""};
    if (keys == nullptr || has(said, "BAD") || has(said, "error")) return {Signature::bad, detail};
    return {complaints.empty() ? Signature::missing : Signature::unknown_key, detail};
}

}  // namespace

Strings read_rpm_database(const fs::path& database, const std::function<void(void*)>& visit) {
    sqlite3* opened = nullptr;
    sqlite3_open_v2(database.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    const std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection(opened, sqlite3_close);
    // The file comes from the image: nothing in its schema may run.
    for (const int option :
         {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
        sqlite3_db_config(opened, option, 0, nullptr);
    }
    sqlite3_stmt* prepared = nullptr;
    int status = sqlite3_prepare_v2(opened, "SELECT blob FROM Packages", -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> query(prepared, sqlite3_finalize);

    Strings keys;
    while (query && (status = sqlite3_step(prepared)) == SQLITE_ROW) {
        stop_if_requested();
        const auto* blob = static_cast<const char*>(sqlite3_column_blob(prepared, 0));
        std::vector<char> bytes(blob, blob + sqlite3_column_bytes(prepared, 0));
        const RpmOwner<Header> header(
            bytes.size() < 8 ? nullptr
                             : headerImport(bytes.data(), static_cast<unsigned>(bytes.size()), HEADERIMPORT_COPY),
            headerFree);
        const char* name = header ? headerGetString(header.get(), RPMTAG_NAME) : nullptr;
        if (name == nullptr) break;
        if (std::string_view(name) != "gpg-pubkey") {
            visit(header.get());
        } else if (const char* armour = headerGetString(header.get(), RPMTAG_DESCRIPTION)) {
            keys.emplace_back(armour);
        }
    }
    if (status != SQLITE_DONE) {
        throw bad_input(std::string("the image's rpm database cannot be read: ") +
                            (status == SQLITE_ROW ? "a header is damaged" : sqlite3_errmsg(opened)),
                        "run 'rpm --rebuilddb' on an instance of the image");
    }
    return keys;
}

SignatureVerdict verify_rpm(const fs::path& file, const Certificates& keys) { return check_rpm(file, &keys); }

SignatureVerdict verify_rpm_digests(const fs::path& file) { return check_rpm(file, nullptr); }

RpmSignatures read_rpm_signatures(const fs::path& file) {
    const RpmLog log;
    const RpmOwner<rpmKeyring> no_keys(rpmKeyringNew(), rpmKeyringFree);
    const RpmOwner<rpmts> session(rpmtsCreate(), rpmtsFree);
    rpmtsSetKeyring(session.get(), no_keys.get());
    rpmtsSetVSFlags(session.get(), RPMVSF_MASK_NOSIGNATURES | RPMVSF_MASK_NODIGESTS);
    const std::unique_ptr<std::remove_pointer_t<FD_t>, int (*)(FD_t)> stream(
        Fopen(fs::absolute(file).c_str(), "r.fdio"), Fclose);
    Header read = nullptr;
    if (stream) rpmReadPackageFile(session.get(), stream.get(), nullptr, &read);
    const RpmOwner<Header> header(read, headerFree);
    if (!header) return {};

    RpmSignatures signatures;
    for (const auto tag : {RPMTAG_RSAHEADER, RPMTAG_DSAHEADER, RPMTAG_SIGPGP, RPMTAG_SIGGPG}) {
        const auto packet = bytes_of(header.get(), tag);
        const auto signing = signing_of(packet);
        if (!signing) continue;
        signatures.all.push_back(*signing);
        if (tag != RPMTAG_RSAHEADER && tag != RPMTAG_DSAHEADER) continue;
        signatures.header_signing = *signing;
        signatures.of_header = packet;
    }
    auto region = bytes_of(header.get(), RPMTAG_HEADERIMMUTABLE);
    if (region.empty()) return signatures;
    signatures.header = std::string(std::begin(rpm_header_magic), std::end(rpm_header_magic)) + region;
    const RpmOwner<Header> as_signed(
        headerImport(region.data(), static_cast<unsigned>(region.size()), HEADERIMPORT_COPY), headerFree);
    signatures.header_covers_payload = as_signed && headerIsEntry(as_signed.get(), RPMTAG_PAYLOADDIGEST) != 0;
    return signatures;
}

}  // namespace imagebake
