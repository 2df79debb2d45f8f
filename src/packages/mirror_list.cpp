#include "packages/mirror_list.h"

#include <fmt/core.h>

#include <pugixml.hpp>

#include "core/error.h"

namespace imagebake {
namespace {

/// XPath for the elements of this name below a node. pugixml takes a namespace's prefix for a part of the name.
std::string elements_named(std::string_view name) { return fmt::format("descendant::*[local-name()='{}']", name); }

Strings texts_at(const pugi::xml_node& node, const std::string& path) {
    const pugi::xpath_query whole_text("normalize-space()");
    return texts(node.select_nodes(path.c_str()),
                 [&](const pugi::xpath_node& found) { return whole_text.evaluate_string(found); });
}

MirrorList parse_metalink(std::string_view text) {
    pugi::xml_document document;
    if (const auto parsed = document.load_buffer(text.data(), text.size()); !parsed)
        throw unmet(fmt::format("it is not a metalink: {} at byte {}", lower(parsed.description()), parsed.offset));
    const auto metalink = document.select_node("*[local-name()='metalink']").node();
    if (!metalink) throw unmet("it is not a metalink, but another document");

    const auto index = metalink.select_node((elements_named("file") + "[@name='repomd.xml']").c_str()).node();
    // These include the alternates: earlier editions, which mirrors may still have.
    MirrorList list{.index_hashes = texts(texts_at(index, elements_named("hash") + "[@type='sha256']"), lower)};
    for (const auto& url : texts_at(index, elements_named("url")))
        list.urls.push_back(replace_all(url, "repodata/repomd.xml", ""));
    return list;
}

MirrorList parse_plain_list(std::string_view text) {
    MirrorList list;
    for (const auto& line : lines(text)) {
        if (!words(line).empty()) list.urls.push_back(words(line).front());
    }
    return list;
}

}  // namespace

MirrorList parse_mirror_list(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    auto list = trim(text).starts_with('<') ? parse_metalink(text) : parse_plain_list(text);
    // What a server lists can only be another server, never a file of this machine.
    std::erase_if(list.urls,
                  [](const auto& url) { return !url.starts_with("http://") && !url.starts_with("https://"); });
    return list;
}

}  // namespace imagebake
