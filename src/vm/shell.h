#pragma once

#include "vm/machine.h"

namespace imagebake {

/// Joins our standard input and output to a root shell in the machine, until that ends. If the input is a terminal,
/// the shell gets one too, and Ctrl-] leaves it even when the machine hangs. Throws `MachineLost`.
void attend_shell(Machine& machine);

}  // namespace imagebake
