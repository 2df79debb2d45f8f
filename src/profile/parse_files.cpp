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

std::vector<FileSpec::Kind> kinds_given(Fields& fields, const Node& item) {
    using Kind = FileSpec::Kind;
    std::vector<Kind> kinds;
    if (!item["content"].key.empty()) kinds.push_back(Kind::content);
    if (!item["source"].is_empty()) kinds.push_back(Kind::source);
    if (!item["archive"].is_empty()) kinds.push_back(Kind::archive);
    if (!item["link"].is_empty()) kinds.push_back(Kind::link);
    if (fields.flag(item["directory"])) kinds.push_back(Kind::directory);
    if (fields.flag(item["absent"])) kinds.push_back(Kind::absent);
    return kinds;
}

std::optional<FileSpec> parse_file(Fields& fields, const Node& item) {
    using Kind = FileSpec::Kind;
    const Strings keys{"path",   "content", "source", "archive", "link",      "directory",
                       "absent", "mode",    "owner",  "group",   "if_exists", "reason"};
    if (item.is_empty() || !fields.section(item, keys)) return std::nullopt;
    if (item["path"].is_empty()) fields.complain(item, "this entry has no 'path'");
    const auto path = item["path"].is_empty() ? std::nullopt : fields.guest_path(item["path"]);
    const auto kinds = kinds_given(fields, item);
    if (kinds.size() != 1)
        fields.complain(item, "a file needs exactly one of content, source, archive, link, directory and absent");

    FileSpec file{path.value_or(GuestPath()), kinds.empty() ? Kind::content : kinds[0]};
    file.why = fields.why(item);
    file.mode = parse_mode(fields, item["mode"]);
    if (!item["owner"].is_empty()) file.owner = fields.word(item["owner"], "_-.$", "user");
    if (!item["group"].is_empty()) file.group = fields.word(item["group"], "_-.$", "group");
    if (!item["if_exists"].is_empty()) file.if_exists = fields.guest_path(item["if_exists"]);
    if (!path || kinds.size() != 1) return std::nullopt;

    if (file.kind == Kind::content && item["content"].is_empty())
        fields.complain(item["content"], "'content' has no value",
                        "quote a text that starts with '#'; write \"\" for none");
    if (file.kind == Kind::content) file.text = fields.text(item["content"]);
    if (file.kind == Kind::link) file.text = fields.line(item["link"]);
    if (file.kind == Kind::source) file.from = fields.host_path(item["source"]);
    if (file.kind == Kind::archive) file.from = fields.host_path(item["archive"]);
    if (file.kind == Kind::link && file.text.empty()) fields.complain(item["link"], "'link' is empty");
    if (file.mode && (file.kind == Kind::link || file.kind == Kind::absent))
        fields.complain(item["mode"], "such an entry has no mode", "remove 'mode'");
    if (path->is_root() && file.kind != Kind::archive && file.kind != Kind::source)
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
