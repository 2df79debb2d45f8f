#pragma once

#include "core/finding.h"
#include "core/reader.h"
#include "core/unit_name.h"
#include "core/why.h"

namespace imagebake {

/// What the image has of one systemd unit.
struct UnitState {
    std::optional<GuestPath> file;
    bool masked = false;
    std::vector<GuestPath> links;          // those under /etc that pull it in now, or are its aliases
    std::vector<GuestPath> install_links;  // those that enabling it would make
    std::vector<UnitName> also;

    bool operator==(const UnitState&) const = default;
};

[[nodiscard]] UnitState read_unit(const GuestReader& guest, const UnitName& name);

[[nodiscard]] bool is_masked(const GuestReader& guest, std::string_view unit);
/// The link by which systemd will start this unit at boot. Nothing if it is missing, masked or not enabled.
[[nodiscard]] std::optional<GuestPath> starting_link(const GuestReader& guest, std::string_view unit);

/// Whether none of these units starts at boot. `how_to_disable` is the remedy for one that does.
[[nodiscard]] Finding check_disabled(const GuestReader& guest, const std::vector<Wanted<UnitName>>& units,
                                     const std::function<std::string(const UnitName&)>& how_to_disable);

}  // namespace imagebake
