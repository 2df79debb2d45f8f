#include "packages/openpgp_packets.h"

#include <fmt/core.h>

#include <map>

#include "host/digest.h"

namespace imagebake {
namespace {

constexpr unsigned signature_tag = 2;
constexpr unsigned public_key_tag = 6;
constexpr unsigned subkey_tag = 14;

// Types of signatures.
constexpr unsigned first_certification = 0x10;
constexpr unsigned last_certification = 0x13;
constexpr unsigned subkey_binding = 0x18;
constexpr unsigned direct_key_signature = 0x1f;
constexpr unsigned key_revocation = 0x20;
constexpr unsigned subkey_revocation = 0x28;

// Types of a signature's subpackets.
constexpr unsigned creation_time_field = 2;
constexpr unsigned key_lifetime_field = 9;
constexpr unsigned issuer_field = 16;
constexpr unsigned issuer_fingerprint_field = 33;

/// Big-endian. Bytes past the end count as zeros.
std::uint64_t number_at(std::string_view data, std::size_t at, std::size_t width) {
    std::uint64_t value = 0;
    for (auto i = at; i < at + width; ++i)
        value = value << 8U | (i < data.size() ? static_cast<unsigned char>(data[i]) : 0U);
    return value;
}

std::string key_id_at(std::string_view data, std::size_t at) { return fmt::format("{:016x}", number_at(data, at, 8)); }

std::string key_id_in(const std::string& fingerprint) { return fingerprint.empty() ? "" : fingerprint.substr(24); }

struct PgpPacket {
    unsigned tag;
    std::size_t header;
    std::size_t size;  // with its header
};

/// The packet at the start of `data` (RFC 9580, section 4.2), unless it is malformed or cut short.
std::optional<PgpPacket> first_packet(std::string_view data) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned>(number_at(data, at, 1)); };
    const auto number = [&](std::size_t at, std::size_t width) { return number_at(data, at, width); };
    if ((byte(0) & 0x80U) == 0) return std::nullopt;
    PgpPacket packet{.tag = byte(0) & 0x3fU, .header = 2, .size = byte(1)};
    if ((byte(0) & 0x40U) == 0) {
        const std::size_t width = 1U << (byte(0) & 3U);
        if (width == 8) return std::nullopt;
        packet = {.tag = packet.tag >> 2U, .header = 1 + width, .size = number(1, width)};
    } else if (byte(1) == 255) {
        packet = {.tag = packet.tag, .header = 6, .size = number(2, 4)};
    } else if (byte(1) >= 224) {
        return std::nullopt;
    } else if (byte(1) >= 192) {
        packet = {.tag = packet.tag, .header = 3, .size = number(1, 2) - (192U << 8U) + 192};
    }
    packet.size += packet.header;
    return packet.size <= data.size() ? std::optional(packet) : std::nullopt;
}

void add_certificates(std::string_view data, Strings& keys) {
    bool started = false;
    while (const auto packet = first_packet(data)) {
        if (packet->tag == public_key_tag) {
            keys.emplace_back();
            started = true;
        }
        if (started) keys.back() += data.substr(0, packet->size);
        data.remove_prefix(packet->size);
    }
}

bool is_version_4(const std::string& key) {
    const auto packet = first_packet(key);
    return packet && packet->header < key.size() && key[packet->header] == 4;
}

struct PgpSignature {
    std::uint64_t type = 0;
    Signing signing{};
    std::uint64_t key_lifetime = 0;  // in seconds; 0 is for ever

    [[nodiscard]] bool sets_lifetime() const {
        return (type >= first_certification && type <= last_certification) || type == subkey_binding ||
               (type == direct_key_signature && key_lifetime != 0);
    }
};

using Subpackets = std::map<std::uint64_t, std::string_view>;

/// Takes one counted area of subpackets (section 5.2.3.7) off the front of `data`.
Subpackets take_subpackets(std::string_view& data) {
    const auto take = [](std::string_view& from, std::size_t count) {
        const auto taken = from.substr(0, count);
        from.remove_prefix(taken.size());
        return taken;
    };
    const auto area_size = number_at(take(data, 2), 0, 2);
    Subpackets fields;
    for (auto area = take(data, area_size); !area.empty();) {
        auto size = number_at(take(area, 1), 0, 1);
        if (size == 255) {
            size = number_at(take(area, 4), 0, 4);
        } else if (size >= 192) {
            size = ((size - 192) << 8U) + number_at(take(area, 1), 0, 1) + 192;
        }
        auto field = take(area, size);
        const auto type = number_at(take(field, 1), 0, 1) & 0x7fU;
        fields.emplace(type, field);
    }
    return fields;
}

/// Of version 3, with which pkgs.k8s.io has signed, or 4. Any other has no type and no key.
PgpSignature read_signature(std::string_view body) {
    const auto version = number_at(body, 0, 1);
    if (version == 3)
        return {.type = number_at(body, 2, 1),
                .signing = {.key_id = key_id_at(body, 7), .time = number_at(body, 3, 4)}};
    if (version != 4 || body.size() < 4) return {};
    PgpSignature signature{.type = number_at(body, 1, 1)};
    body.remove_prefix(4);
    auto fields = take_subpackets(body);
    signature.signing.time = number_at(fields[creation_time_field], 0, 4);
    signature.key_lifetime = number_at(fields[key_lifetime_field], 0, 4);
    fields.merge(take_subpackets(body));  // those that are not signed may only name the key
    if (fields.contains(issuer_field)) {
        signature.signing.key_id = key_id_at(fields[issuer_field], 0);
    } else if (fields.contains(issuer_fingerprint_field)) {
        signature.signing.key_id = key_id_at(fields[issuer_fingerprint_field], 13);
    }
    return signature;
}

}  // namespace

Strings split_keys(std::string_view file) {
    Strings keys;
    if (!has(file, "-----BEGIN PGP PUBLIC KEY BLOCK-----")) add_certificates(file, keys);
    std::optional<std::string> block;
    for (const auto& raw : lines(file)) {
        const auto line = trim(raw);
        if (line.starts_with("-----END") && block) add_certificates(from_base64(*block), keys);
        if (line.starts_with("-----"))
            block = line.starts_with("-----BEGIN PGP PUBLIC") ? std::optional("") : std::nullopt;
        if (block && is_word(line, "+/=") && !line.starts_with('=')) *block += line;
    }
    return keys;
}

std::string fingerprint_of(const std::string& key) {
    const auto packet = first_packet(key);
    if (!packet || !is_version_4(key) || packet->size - packet->header > UINT16_MAX) return {};
    // RFC 9580, section 5.5.4.2.
    const auto body = key.substr(packet->header, packet->size - packet->header);
    Hasher hasher("sha1");
    hasher.add(std::string{'\x99', static_cast<char>(body.size() >> 8U), static_cast<char>(body.size() & 0xffU)});
    hasher.add(body);
    return hasher.hex();
}

std::optional<Signing> read_signing(std::string_view signature_packet) {
    const auto packet = first_packet(signature_packet);
    if (!packet || packet->tag != signature_tag) return std::nullopt;
    const auto signing = read_signature(signature_packet.substr(packet->header, packet->size - packet->header)).signing;
    return signing.key_id.empty() ? std::nullopt : std::optional(signing);
}

std::vector<KeyLife> read_key_lives(const std::string& certificate) {
    std::vector<KeyLife> lives;
    std::uint64_t created = 0;
    std::uint64_t last_renewal = 0;
    std::string_view rest = certificate;
    while (const auto packet = first_packet(rest)) {
        const auto whole = rest.substr(0, packet->size);
        const auto body = whole.substr(packet->header);
        rest.remove_prefix(whole.size());
        if (packet->tag == public_key_tag || packet->tag == subkey_tag) {
            lives.push_back({.key_id = key_id_in(fingerprint_of(std::string(whole)))});
            created = number_at(body, 1, 4);
            last_renewal = 0;
        }
        if (packet->tag != signature_tag || lives.empty()) continue;
        const auto signature = read_signature(body);
        if (signature.type == key_revocation) lives.front().is_revoked = true;
        if (signature.type == subkey_revocation) lives.back().is_revoked = true;
        const bool is_own = signature.signing.key_id == lives.front().key_id;
        if (!is_own || !signature.sets_lifetime() || signature.signing.time < last_renewal) continue;
        last_renewal = signature.signing.time;
        lives.back().expiry = signature.key_lifetime == 0 ? UINT64_MAX : created + signature.key_lifetime;
    }
    for (auto& life : lives) {
        life.expiry = std::min(life.expiry, lives.front().expiry);
        life.is_revoked = life.is_revoked || lives.front().is_revoked;
    }
    return lives;
}

}  // namespace imagebake
