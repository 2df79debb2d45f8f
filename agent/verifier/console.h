#pragma once

#include "system/test_order.h"
#include "verifier/checks.h"

namespace imagebake::verifier {

void write_terminal(const char* device, const std::string& line);

[[nodiscard]] bool is_boot_test();

// The way to and from `imagebake boot-test`. On any other machine these do nothing.

[[nodiscard]] std::optional<TestOrder> boot_test_order();
void announce_stage(const std::string& name);
void tell_boot_test(const Verdict& verdict);

}  // namespace imagebake::verifier
