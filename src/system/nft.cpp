#include "system/nft.h"

#include "core/error.h"
#include "core/local_reader.h"
#include "core/process.h"

namespace imagebake {
namespace {

Json nft_objects(const std::string& command) {
    auto listing = parse_json(Nft().run(command, {"--json", "--numeric-protocol"}));
    if (!listing.contains("nftables")) throw host_failure("nft printed no JSON for '" + command + "'");
    return std::move(listing["nftables"]);
}

void strip_state(Json& value) {
    if (value.is_object()) {
        for (const auto* key : {"handle", "packets", "bytes", "expires", "used"}) value.erase(key);
    }
    if (!value.is_structured()) return;
    for (auto& child : value) strip_state(child);
}

}  // namespace

std::string Nft::run(const std::string& script, const Strings& options) const {
    auto command = program;
    append(command, options);
    for (const auto& line : lines(script)) command.push_back(line + "\n");  // one argument may hold only 128 KiB
    const auto result = Process(command, "nft").wait(std::chrono::seconds(60));
    if (result.status == 0) return result.out;
    auto said = lines(trim(result.err.substr(0, 4 * kib)));
    std::erase_if(said, [](const auto& line) { return line.starts_with("In file included from"); });
    auto kind = ErrorKind::other;
    if (has(result.err, "No such file or directory")) kind = ErrorKind::not_found;
    if (has(result.err, "not permitted")) kind = ErrorKind::not_permitted;
    throw host_failure(said.empty() ? "nft failed" : said[0],
                       kind == ErrorKind::not_permitted ? "run this as root" : "", kind);
}

std::string Nft::include(const GuestPath& file) const {
    const LocalReader reader(root);
    return "include \"" + (root.empty() ? file.str() : reader.host_path(reader.resolve(file)).string()) + "\"\n";
}

std::optional<Json> list_our_table() {
    try {
        return nft_objects("list table inet imagebake");
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::not_found) return std::nullopt;
        throw;
    }
}

Json list_chains() {
    auto chains = Json::array();
    for (const auto& object : nft_objects("list chains")) {
        if (object.contains("chain")) chains.push_back(object["chain"]);
    }
    return chains;
}

std::string table_fingerprint(Json objects) {
    std::string text;
    for (auto& object : objects) {
        if (object.contains("metainfo")) continue;
        if (object.contains("set")) {
            const auto flags = object["set"].value("flags", Json()).dump();
            if (has(flags, "dynamic") || has(flags, "timeout")) object["set"].erase("elem");
        }
        strip_state(object);
        text += object.dump();
    }
    return fnv1a(text);
}

}  // namespace imagebake
