#pragma once

namespace imagebake::agent {

/// Waits for the machine's virtio port, and then runs the host's commands, one after another.
[[noreturn]] void serve_host();

}  // namespace imagebake::agent
