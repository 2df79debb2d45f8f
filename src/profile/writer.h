#pragma once

#include "profile/document.h"

namespace imagebake {

/// Null in the place of an empty text, list or map, and of false.
[[nodiscard]] Json if_given(Json value);
/// Sets the key, unless `if_given` makes nothing of the value.
void set_given(Json& map, const char* key, Json value);

/// Spells for one audience what the keys have in common. Every path of the host and every URL goes through it.
class DocumentWriter {
public:
    explicit DocumentWriter(Audience audience) : audience_(audience) {}

    /// Whether the document may hold what only the user is to see.
    [[nodiscard]] bool shows_private() const { return audience_ != Audience::everyone; }
    [[nodiscard]] bool is_for_recipe() const { return audience_ == Audience::recipe; }

    /// The item with its reason and, unless the author reads it, with who wrote it.
    [[nodiscard]] Json explained(Json item, const Why& why) const;

    template <typename Thing>
    [[nodiscard]] Json named(const std::vector<Wanted<Thing>>& entries) const {
        auto list = Json::array();
        for (const auto& entry : entries) list.push_back(named(wanted_name(entry), entry.why));
        return list;
    }

    /// A file of the host of which only the bytes reach the image. A recipe says no more than that there is one.
    [[nodiscard]] std::string host_path(const fs::path& path) const;
    /// One whose name reaches the image too. A recipe has that name.
    [[nodiscard]] std::string named_host_path(const fs::path& path) const;
    /// A recipe has it without user, password and query, and only the scheme of one that leads to the host's files.
    [[nodiscard]] std::string url(const std::string& address) const;

private:
    [[nodiscard]] Json named(const std::string& name, const Why& why) const;

    Audience audience_;
};

}  // namespace imagebake
