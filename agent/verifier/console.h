#pragma once

#include "verifier/report.h"

namespace imagebake::verifier {

void write_terminal(const char* device, const std::string& line);

[[nodiscard]] bool is_boot_test();

/// Prints the report for `imagebake boot-test`. On any other machine it does nothing.
void tell_boot_test(const Verdict& verdict);

}  // namespace imagebake::verifier
