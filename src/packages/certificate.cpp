#include "packages/certificate.h"

#include <fcntl.h>
#include <rnp/rnp.h>
#include <rnp/rnp_err.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <memory>

#include "core/error.h"
#include "core/host_file.h"
#include "core/interrupt.h"
#include "core/json.h"
#include "host/digest.h"

namespace imagebake {
namespace {

/// What `work` returns in a child process. Debian's librnp writes to stderr about all that it passes over, quoting the
/// file, and has no switch for that. And the file may be an image's, so it must not be able to crash or stall us.
std::string in_silent_child(const std::function<std::string()>& work) {
    const Fd memory(memfd_create("openpgp", MFD_CLOEXEC));
    if (!memory) throw system_failure("cannot make a file in memory");
    const HostFile answer("/proc/self/fd/" + std::to_string(memory.get()), O_RDWR);
    const HostFile nowhere("/dev/null", O_WRONLY);
    const pid_t child = fork();
    if (child < 0) throw system_failure("cannot fork");
    if (child == 0) {
        const rlimit no_core{};
        setrlimit(RLIMIT_CORE, &no_core);
        (void)std::signal(SIGALRM, SIG_DFL);  // a run's deadline would only note it
        alarm(30);
        dup2(nowhere.fd(), STDERR_FILENO);
        try {
            answer.write(work());
        } catch (...) {
            _exit(1);
        }
        _exit(0);
    }
    int status = 1;
    waitpid(child, &status, 0);
    stop_if_requested();
    if (status != 0) throw unmet("librnp cannot read this OpenPGP file", "replace it with a sound copy");
    return answer.read_at(0, answer.size());
}

template <typename Handle>
using RnpOwner = std::unique_ptr<std::remove_pointer_t<Handle>, rnp_result_t (*)(Handle)>;

void require_rnp(rnp_result_t result) {
    if (result != RNP_SUCCESS) throw host_failure(std::string("librnp has failed: ") + rnp_result_to_string(result));
}

/// A keyring in memory, which is empty.
RnpOwner<rnp_ffi_t> new_rnp_session() {
    rnp_ffi_t created = nullptr;
    require_rnp(rnp_ffi_create(&created, "GPG", "GPG"));
    RnpOwner<rnp_ffi_t> session(created, rnp_ffi_destroy);
    // An expiry or a revocation counts even if it is signed with a weak hash.
    require_rnp(rnp_remove_security_rule(created, nullptr, nullptr, 0, 0, 0, nullptr));
    return session;
}

/// `bytes` must not be empty.
RnpOwner<rnp_input_t> rnp_input_of(std::string_view bytes) {
    const std::vector<std::uint8_t> copy(bytes.begin(), bytes.end());
    rnp_input_t input = nullptr;
    require_rnp(rnp_input_from_memory(&input, copy.data(), copy.size(), true));
    return {input, rnp_input_destroy};
}

RnpOwner<rnp_output_t> new_rnp_output() {
    rnp_output_t output = nullptr;
    require_rnp(rnp_output_to_memory(&output, 64 * mib));
    return {output, rnp_output_destroy};
}

std::string written_to(rnp_output_t output) {
    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    if (rnp_output_memory_get_buf(output, &bytes, &size, false) != RNP_SUCCESS) return {};  // nothing was
    return {bytes, bytes + size};
}

std::string hex_digits_of(rnp_key_handle_t key, rnp_result_t (*ask)(rnp_key_handle_t, char**)) {
    char* digits = nullptr;
    require_rnp(ask(key, &digits));
    return lower(std::unique_ptr<char, void (*)(void*)>(digits, rnp_buffer_destroy).get());
}

/// In seconds; 0 is for ever. librnp takes a direct-key signature that is silent on this for "for ever", though the
/// user ID may have an expiry, as in Debian's keys. So this may remove such signatures from the key.
std::uint32_t lifetime_of(rnp_key_handle_t key) {
    std::uint32_t lifetime = 0;
    bool is_primary = false;
    require_rnp(rnp_key_get_expiration(key, &lifetime));
    require_rnp(rnp_key_is_primary(key, &is_primary));
    if (lifetime != 0 || !is_primary) return lifetime;
    rnp_signature_handle_t direct = nullptr;
    while (rnp_key_get_signature_at(key, 0, &direct) == RNP_SUCCESS) {
        const RnpOwner<rnp_signature_handle_t> owner(direct, rnp_signature_handle_destroy);
        require_rnp(rnp_signature_remove(key, direct));
    }
    require_rnp(rnp_key_get_expiration(key, &lifetime));
    return lifetime;
}

KeyLife life_of(rnp_key_handle_t key) {
    KeyLife life{.key_id = hex_digits_of(key, rnp_key_get_keyid)};
    std::uint32_t created = 0;
    require_rnp(rnp_key_get_creation(key, &created));
    require_rnp(rnp_key_is_revoked(key, &life.is_revoked));
    if (const auto lifetime = lifetime_of(key); lifetime != 0) life.expiry = std::uint64_t{created} + lifetime;
    return life;
}

Certificate certificate_of(rnp_key_handle_t primary) {
    const auto output = new_rnp_output();
    require_rnp(rnp_key_export(primary, output.get(), RNP_KEY_EXPORT_PUBLIC | RNP_KEY_EXPORT_SUBKEYS));
    const auto own = life_of(primary);
    Certificate certificate{
        .packets = written_to(output.get()), .fingerprint = hex_digits_of(primary, rnp_key_get_fprint), .lives = {own}};
    std::size_t subkeys = 0;
    require_rnp(rnp_key_get_subkey_count(primary, &subkeys));
    for (std::size_t i = 0; i < subkeys; ++i) {
        rnp_key_handle_t subkey = nullptr;
        require_rnp(rnp_key_get_subkey_at(primary, i, &subkey));
        auto life = life_of(RnpOwner<rnp_key_handle_t>(subkey, rnp_key_handle_destroy).get());
        life.expiry = std::min(life.expiry, own.expiry);
        life.is_revoked = life.is_revoked || own.is_revoked;
        certificate.lives.push_back(life);
    }
    return certificate;
}

Certificates certificates_in(rnp_ffi_t session) {
    rnp_identifier_iterator_t created = nullptr;
    require_rnp(rnp_identifier_iterator_create(session, &created, "fingerprint"));
    const RnpOwner<rnp_identifier_iterator_t> fingerprints(created, rnp_identifier_iterator_destroy);
    Certificates certificates;
    const char* fingerprint = nullptr;
    while (rnp_identifier_iterator_next(created, &fingerprint) == RNP_SUCCESS && fingerprint != nullptr) {
        rnp_key_handle_t found = nullptr;
        require_rnp(rnp_locate_key(session, "fingerprint", fingerprint, &found));
        const RnpOwner<rnp_key_handle_t> key(found, rnp_key_handle_destroy);
        bool is_primary = false;
        require_rnp(rnp_key_is_primary(found, &is_primary));
        // gpgv stops reading a keyring at a key of a later version, which has a longer fingerprint.
        if (is_primary && std::string_view(fingerprint).size() == 40) certificates.push_back(certificate_of(found));
    }
    return certificates;
}

/// The file itself, unless it has armoured keys. Vendors put notes before and between those, which librnp does not
/// bear.
Strings binary_parts(std::string_view file) {
    constexpr std::string_view opening = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
    Strings parts;
    if (!has(file, opening)) parts.emplace_back(file);
    for (auto start = file.find(opening); start != std::string_view::npos;) {
        const auto next = file.find(opening, start + 1);
        const auto armoured = join(texts(lines(file.substr(start, next - start)), trim), "\n") + "\n";
        const auto packets = new_rnp_output();
        if (rnp_dearmor(rnp_input_of(armoured).get(), packets.get()) == RNP_SUCCESS)
            parts.push_back(written_to(packets.get()));
        start = next;
    }
    std::erase(parts, "");
    return parts;
}

bool starts_with_key(const std::string& packets) {
    char* guessed = nullptr;
    if (rnp_guess_contents(rnp_input_of(packets).get(), &guessed) != RNP_SUCCESS) return false;
    const std::unique_ptr<char, void (*)(void*)> kind(guessed, rnp_buffer_destroy);
    return std::string_view(guessed) == "public key";
}

Certificates import_certificates(std::string_view file) {
    Certificates certificates;
    for (const auto& packets : binary_parts(file)) {
        const auto session = new_rnp_session();
        (void)rnp_import_keys(session.get(), rnp_input_of(packets).get(),
                              RNP_LOAD_SAVE_PUBLIC_KEYS | RNP_LOAD_SAVE_PERMISSIVE, nullptr);
        append(certificates, certificates_in(session.get()));
    }
    return certificates;
}

std::string signed_text_in(std::string_view file) {
    const auto session = new_rnp_session();
    const auto input = rnp_input_of(file);
    const auto output = new_rnp_output();
    rnp_op_verify_t created = nullptr;
    require_rnp(rnp_op_verify_create(&created, session.get(), input.get(), output.get()));
    const RnpOwner<rnp_op_verify_t> reading(created, rnp_op_verify_destroy);
    (void)rnp_op_verify_execute(created);  // with no key it fails, but only after it has written the text
    return written_to(output.get());
}

std::string encode_certificates(const Certificates& certificates) {
    auto all = Json::array();
    for (const auto& certificate : certificates) {
        auto lives = Json::array();
        for (const auto& life : certificate.lives)
            lives.push_back({{"key_id", life.key_id}, {"expiry", life.expiry}, {"is_revoked", life.is_revoked}});
        all.push_back(
            {{"packets", to_base64(certificate.packets)}, {"fingerprint", certificate.fingerprint}, {"lives", lives}});
    }
    return all.dump();
}

Certificates decode_certificates(const std::string& text) {
    Certificates certificates;
    for (const auto& item : Json::parse(text)) {
        std::vector<KeyLife> lives;
        for (const auto& life : item.at("lives"))
            lives.push_back(
                {.key_id = life.at("key_id"), .expiry = life.at("expiry"), .is_revoked = life.at("is_revoked")});
        certificates.push_back({.packets = from_base64(item.at("packets").get<std::string>()),
                                .fingerprint = item.at("fingerprint"),
                                .lives = lives});
    }
    return certificates;
}

}  // namespace

Certificates read_certificates(std::string_view file) {
    if (file.empty()) return {};
    return decode_certificates(in_silent_child([&] { return encode_certificates(import_certificates(file)); }));
}

bool is_key_file(std::string_view file) {
    const auto look = [&] {
        const auto parts = binary_parts(file);
        return std::any_of(parts.begin(), parts.end(), starts_with_key) ? "yes" : "no";
    };
    return !file.empty() && in_silent_child(look) == "yes";
}

std::string unverified_text(std::string_view clear_signed) {
    auto text = clear_signed.empty() ? "" : in_silent_child([&] { return signed_text_in(clear_signed); });
    if (text.empty()) throw unmet("it is not a clear-signed file");
    return text;
}

}  // namespace imagebake
