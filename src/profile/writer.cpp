#include "profile/writer.h"

#include "core/url_text.h"

namespace imagebake {

Json if_given(Json value) {
    if (value.empty() || value == Json("") || value == false) return nullptr;
    return value;
}

void set_given(Json& map, const char* key, Json value) {
    if (auto given = if_given(std::move(value)); !given.is_null()) map[key] = std::move(given);
}

Json DocumentWriter::explained(Json item, const Why& why) const {
    item["reason"] = why.reason;
    // Any reader of the schema but a manifest's ignores a key that starts with x-.
    if (audience_ != Audience::author)
        item["x-by"] = (why.author == Author::user ? "user:" : "shipped:") + why.origin.name;
    return item;
}

Json DocumentWriter::named(const std::string& name, const Why& why) const { return explained({{"name", name}}, why); }

std::string DocumentWriter::host_path(const fs::path& path) const {
    return is_for_recipe() ? "(of the host)" : fs::absolute(path).string();
}

std::string DocumentWriter::named_host_path(const fs::path& path) const {
    return is_for_recipe() ? path.filename() : fs::absolute(path);
}

std::string DocumentWriter::url(const std::string& address) const {
    if (!is_for_recipe()) return address;
    return address.starts_with("file:") ? "file:" : without_login(address);
}

}  // namespace imagebake
