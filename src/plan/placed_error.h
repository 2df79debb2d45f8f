#pragma once

#include "core/error.h"

namespace imagebake {

/// Like `with_context`, and the error also names the profile's line that asked for the work.
template <typename Work>
auto with_context_at(const std::string& where, const std::string& context, const std::string& fallback_hint,
                     Work work) {
    try {
        return work();
    } catch (const Error& error) {
        throw error.within(context, fallback_hint).at(where);
    }
}

}  // namespace imagebake
