#pragma once

#include <string_view>

/// Files that the build puts into the program. They are kept as files so that they can be read and linted as such.
namespace imagebake::embedded {

extern const std::string_view appliance_init;
extern const std::string_view appliance_helper;
extern const std::string_view containerd_store;
extern const std::string_view defer_boot_files;
extern const std::string_view firewall_service;
extern const std::string_view verify_service;
extern const std::string_view recheck_service;
extern const std::string_view recheck_timer;
extern const std::string_view overrides_service;
extern const std::string_view overrides_path;
extern const std::string_view trial_service;

}  // namespace imagebake::embedded
