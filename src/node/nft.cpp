#include "node/nft.h"

#include "core/error.h"
#include "core/process.h"

namespace imagebake {
namespace {

Json nft_objects(const std::string& command) {
    auto listing = parse_json(nft({"--json", "--numeric-protocol"}, command));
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

std::string nft(const Strings& options, const std::string& script) {
    Strings command{"nft"};
    append(command, options);
    for (const auto& line : lines(script)) command.push_back(line + "\n");  // one argument may hold only 128 KiB
    const auto result = run(command, std::chrono::seconds(60));
    if (result.status == 0) return result.out;
    auto said = lines(trim(result.err));
    std::erase_if(said, [](const auto& line) { return line.starts_with("In file included from"); });
    throw host_failure(said.empty() ? "nft failed" : said[0],
                       has(result.err, "not permitted") ? "run this as root" : "");
}

std::optional<Json> list_our_table() {
    try {
        return nft_objects("list table inet imagebake");
    } catch (const Error& error) {
        if (has(error.what(), "No such file or directory")) return std::nullopt;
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
