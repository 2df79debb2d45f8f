#pragma once

#include "profile/fields.h"

namespace imagebake {

/// Reads one file of the closed schema. What is wrong with it is added to `problems`.
[[nodiscard]] Layer parse_layer(const Node& document, const Provenance& from, std::vector<Problem>& problems);

// The larger sections. Under `drop:` an entry needs only what identifies it.
[[nodiscard]] Firewall parse_firewall(Fields& fields, const Node& node, bool dropping);
[[nodiscard]] std::vector<Sysctl> parse_sysctls(Fields& fields, const Node& node);
[[nodiscard]] std::vector<FileSpec> parse_files(Fields& fields, const Node& node);
[[nodiscard]] std::vector<Hazard> parse_hazards(Fields& fields, const Node& node);

}  // namespace imagebake
