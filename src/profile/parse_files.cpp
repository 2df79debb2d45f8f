#include <set>

#include "profile/parse.h"

namespace imagebake {
namespace {

/// Always octal, with or without quotes or a leading zero.
std::optional<std::uint32_t> parse_mode(Fields& fields, const Node& node) {
    if (node.is_empty()) return std::nullopt;
    const auto text = fields.line(node);
    const auto mode = parse_number(text.starts_with("0o") ? text.substr(2) : text, 8);
    if (mode && *mode <= 07777) return static_cast<std::uint32_t>(*mode);
    fields.complain(node, "'" + text + "' is not a file mode", "write it in octal, such as \"0644\"");
    return std::nullopt;
}

std::string parse_sha256(Fields& fields, const Node& node) {
    auto hex = lower(fields.line(node));
    if (hex.starts_with("sha256:")) hex.erase(0, 7);
    if (!is_sha256(hex))
        fields.complain(node, "'" + node.text + "' is not a SHA-256 sum",
                        "it has 64 hex digits, as sha256sum prints them");
    return hex;
}

FileSpec::Download parse_download(Fields& fields, const Node& item) {
    FileSpec::Download download{
        .url = fields.url(item["url"], "'url'"), .sha256 = {}, .is_archive = fields.flag(item["unpack"])};
    // Nothing in an image may send this machine to a server or a file.
    if (fields.is_manifest()) fields.complain(item, "a download cannot be named here");
    const auto& sums = item["sha256"];
    const bool varies = for_arch(download.url, Arch::x86_64) != download.url;
    if (sums.kind == Node::Kind::map) fields.section(sums, {"x86_64", "aarch64"});
    for (const auto arch : {Arch::x86_64, Arch::aarch64}) {
        const auto& sum = sums.kind == Node::Kind::map ? sums[name_of(arch)] : sums;
        if (!sum.is_empty()) download.sha256[arch] = parse_sha256(fields, sum);
    }
    if (download.sha256.empty()) {
        fields.complain(item, "a 'url' needs its 'sha256'", "else a bake could not tell that the file has changed");
    } else if (varies && sums.kind != Node::Kind::map) {
        fields.complain(sums, "this URL names a file for each architecture, and there is one sum",
                        "write sha256: {x86_64: ..., aarch64: ...}");
    }
    return download;
}

/// Each of content, source, archive, url, link, directory and absent that the entry has.
std::vector<FileSpec::What> kinds_given(Fields& fields, const Node& item) {
    std::vector<FileSpec::What> kinds;
    if (const auto& content = item["content"]; !content.key.empty()) {
        if (content.is_empty())
            fields.complain(content, "'content' has no value",
                            "quote a text that starts with '#'; write \"\" for none");
        kinds.emplace_back(FileSpec::Text{fields.text(content)});
    }
    if (!item["source"].is_empty())
        kinds.emplace_back(FileSpec::Copy{.source = fields.host_path(item["source"]), .base = fields.directory()});
    if (!item["archive"].is_empty()) kinds.emplace_back(FileSpec::Archive{fields.host_path(item["archive"])});
    if (!item["url"].is_empty()) {
        kinds.emplace_back(parse_download(fields, item));
    } else if (!item["sha256"].is_empty() || !item["unpack"].is_empty()) {
        fields.complain(item, "'sha256' and 'unpack' go with 'url' only");
    }
    if (const auto& link = item["link"]; !link.is_empty()) {
        const auto target = fields.line(link);
        if (target.empty()) fields.complain(link, "'link' is empty");
        kinds.emplace_back(FileSpec::Link{target});
    }
    if (fields.flag(item["directory"])) kinds.emplace_back(FileSpec::Directory{});
    if (fields.flag(item["absent"])) kinds.emplace_back(FileSpec::Absent{});
    return kinds;
}

std::optional<FileSpec> parse_file(Fields& fields, const Node& item) {
    const Strings keys{"path",  "content", "source",    "archive", "link", "directory", "absent", "mode",
                       "owner", "group",   "if_exists", "reason",  "url",  "sha256",    "unpack"};
    if (item.is_empty() || !fields.section(item, keys)) return std::nullopt;
    if (item["path"].is_empty()) fields.complain(item, "this entry has no 'path'");
    const auto path = item["path"].is_empty() ? std::nullopt : fields.guest_path(item["path"]);
    const auto kinds = kinds_given(fields, item);
    if (kinds.size() != 1)
        fields.complain(item, "a file needs exactly one of content, source, archive, url, link, directory and absent");

    FileSpec file{path.value_or(GuestPath())};
    file.why = fields.why(item);
    file.mode = parse_mode(fields, item["mode"]);
    if (!item["owner"].is_empty()) file.owner = fields.word(item["owner"], "_-.$", "user");
    if (!item["group"].is_empty()) file.group = fields.word(item["group"], "_-.$", "group");
    if (!item["if_exists"].is_empty()) file.if_exists = fields.guest_path(item["if_exists"]);
    if (!path || kinds.size() != 1) return std::nullopt;

    file.what = kinds[0];
    if (file.mode && (file.is<FileSpec::Link>() || file.is<FileSpec::Absent>()))
        fields.complain(item["mode"], "such an entry has no mode", "remove 'mode'");
    if (path->is_root() && !file.is_archive() && !file.is<FileSpec::Copy>())
        fields.complain(item["path"], "the root itself cannot be replaced");
    return file;
}

}  // namespace

std::vector<FileSpec> parse_files(Fields& fields, const Node& node) {
    std::vector<FileSpec> files;
    std::set<std::string> seen;
    for (const auto& item : Fields::list(node)) {
        auto file = parse_file(fields, item);
        if (!file) continue;
        if (!seen.insert(file->identity()).second)
            fields.complain(item, file->path.str() + " is already listed in this file", "keep one of the two");
        files.push_back(std::move(*file));
    }
    return files;
}

}  // namespace imagebake
