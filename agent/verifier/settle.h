#pragma once

namespace imagebake::verifier {

/// Returns once the services have started and done their first work, or after three and a half minutes.
void wait_for_boot_to_settle();

}  // namespace imagebake::verifier
