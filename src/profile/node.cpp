#include "profile/node.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

#include "core/text.h"

namespace imagebake {
namespace {

/// Builds nodes from the parser's events, which lets it stop an endless or exploding document early.
class TreeBuilder final : public YAML::EventHandler {
public:
    TreeBuilder(std::string file, std::vector<Problem>& problems) : file_(std::move(file)), problems_(problems) {}

    [[nodiscard]] std::string place(const YAML::Mark& mark) const {
        return fmt::format("{}:{}:{}", file_, mark.line + 1, mark.column + 1);
    }
    Node take() { return std::move(root_); }

    void OnDocumentStart(const YAML::Mark& mark) override {
        if (++documents_ > 100) throw YAML::ParserException(mark, "this is not YAML that can be read");
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        add({begin(Node::Kind::empty, mark), anchor, mark});
    }
    void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  const std::string& value) override {
        Open scalar{begin(Node::Kind::scalar, mark), anchor, mark, value.size() + node_weight};
        scalar.node.text = value;
        spend(value.size(), mark);
        add(std::move(scalar));
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias cannot stand inside its own anchor");
        spend(found->second.weight, mark);
        add({found->second.node, YAML::NullAnchor, mark, found->second.weight});
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open(Node::Kind::list, mark, anchor);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open(Node::Kind::map, mark, anchor);
    }
    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

private:
    static constexpr std::size_t node_weight = 256;

    struct Open {
        Node node;
        YAML::anchor_t anchor;
        YAML::Mark mark;
        std::size_t weight = node_weight;  // roughly its bytes in memory
    };

    void spend(std::size_t weight, const YAML::Mark& mark) {
        if ((spent_ += weight) > 64 * mib)
            throw YAML::ParserException(mark, "the profile grows past the limit of 64 MiB here");
    }

    Node begin(Node::Kind kind, const YAML::Mark& mark) {
        spend(node_weight, mark);
        Node node{kind};
        node.where = place(mark);
        return node;
    }

    void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
        if (open_.size() >= 32) throw YAML::ParserException(mark, "this is nested deeper than the limit of 32");
        open_.push_back({begin(kind, mark), anchor, mark});
    }

    void close() {
        auto done = std::move(open_.back());
        open_.pop_back();
        if (done.node.kind == Node::Kind::map) done.node.items = pair_up(std::move(done.node.items));
        add(std::move(done));
    }

    std::vector<Node> pair_up(std::vector<Node> flat) {
        std::vector<Node> values;
        std::vector<Node> merged;
        std::set<std::string> seen;
        for (std::size_t i = 0; i + 1 < flat.size(); i += 2) {
            auto& value = flat[i + 1];
            value.key = flat[i].text;
            value.key_where = flat[i].where;
            if (value.is_empty()) value.where = value.key_where;
            if (value.key == "<<" && value.kind == Node::Kind::map) {
                append(merged, value.items);
            } else if (value.key == "<<" && value.kind == Node::Kind::list) {
                for (const auto& map : value.items) append(merged, map.items);
            } else if (seen.insert(value.key).second) {
                values.push_back(std::move(value));
            } else {
                problems_.push_back(
                    {"duplicate key '" + value.key + "'", "join the two entries into one", value.key_where});
            }
        }
        for (auto& value : merged) {
            if (seen.insert(value.key).second) values.push_back(std::move(value));
        }
        return values;
    }

    void add(Open done) {
        if (done.anchor != YAML::NullAnchor) {
            spend(done.weight, done.mark);
            anchors_.insert_or_assign(done.anchor, done);
        }
        if (!open_.empty()) {
            open_.back().weight += done.weight;
            open_.back().node.items.push_back(std::move(done.node));
        } else if (root_.is_empty()) {
            root_ = std::move(done.node);
        } else if (!done.node.is_empty()) {
            throw YAML::ParserException(done.mark, "a second document starts here, but a profile is one");
        }
    }

    std::string file_;
    std::vector<Problem>& problems_;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, Open> anchors_;
    Node root_;
    std::size_t spent_ = 0;
    int documents_ = 0;
};

/// The causes that yaml-cpp's own words hide, since they cannot be seen in an editor or come with pasted text.
std::string syntax_hint(const std::string& text) {
    if (trim(text).starts_with("```")) return "remove the ``` lines";
    if (has(text, "\xc2\xa0")) return "the file holds a no-break space; replace it with a plain one";
    return has(text, "\n\t") || has(text, " \t") ? "YAML is indented with spaces, not tabs" : "";
}

void emit(YAML::Emitter& out, const Json& value, bool in_list) {
    if (value.is_string()) {
        const auto text = value.get<std::string>();
        out << (has(text, "\n") || has(text, "::") || parse_number(text) ? YAML::DoubleQuoted : YAML::Auto) << text;
    } else if (value.is_object()) {
        out << (in_list || value.contains("reason") || value.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
        for (const auto& item : value.items()) emit(out << YAML::Key << item.key() << YAML::Value, item.value(), false);
        out << YAML::EndMap;
    } else if (value.is_array()) {
        out << (value.empty() || value[0].is_primitive() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
        for (const auto& item : value) emit(out, item, true);
        out << YAML::EndSeq;
    } else {
        out << value.dump();
    }
}

}  // namespace

const Node& Node::operator[](std::string_view name) const {
    static const Node nothing;
    const auto found = std::find_if(items.begin(), items.end(), [&](const Node& item) { return item.key == name; });
    return kind == Kind::map && found != items.end() ? *found : nothing;
}

Node parse_yaml(const std::string& text, const std::string& file, std::vector<Problem>& problems) {
    TreeBuilder builder(file, problems);
    try {
        std::istringstream input(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"));
        YAML::Parser parser(input);
        while (parser.HandleNextDocument(builder)) {
        }
    } catch (const YAML::Exception& error) {
        problems.push_back({error.msg, syntax_hint(text), builder.place(error.mark)});
        return {};
    }
    return builder.take();
}

Node node_from_json(const Json& value, const std::string& where) {
    Node node{value.is_null()     ? Node::Kind::empty
              : value.is_object() ? Node::Kind::map
              : value.is_array()  ? Node::Kind::list
                                  : Node::Kind::scalar};
    node.where = node.key_where = where;
    if (value.is_primitive()) {
        node.text = value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
        return node;
    }
    for (const auto& item : value.items()) {
        node.items.push_back(node_from_json(item.value(), where));
        if (value.is_object()) node.items.back().key = item.key();
    }
    return node;
}

std::string to_yaml(const Json& value) {
    YAML::Emitter out;
    emit(out, value, false);
    return std::string(out.c_str()) + "\n";
}

}  // namespace imagebake
