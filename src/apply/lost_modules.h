#pragma once

#include "survey/survey.h"

namespace imagebake {

/// Throws if the default kernel is no longer that of `before`, and lacks a module of the old one that the image relies
/// on: one that is loaded at boot, or that was built apart from the kernel. `now` must know the modules of each kernel.
void require_modules_kept(const GuestReader& image, const Survey& before, const Survey& now);

}  // namespace imagebake
