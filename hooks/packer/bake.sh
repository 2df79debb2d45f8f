#!/bin/sh
# The shell-local step that follows Packer's `manifest` post-processor. Packer passes no arguments, so these are variables:
#   IMAGEBAKE_MANIFEST   the manifest's path
#   IMAGEBAKE_OUTPUT     where the baked image goes: outside the builder's output directory, which Packer may remove
#   IMAGEBAKE_OPTIONS    further options for `imagebake apply`, split at spaces
set -euf

mkdir -p "$(dirname "${IMAGEBAKE_OUTPUT:?}")"
# With exec, the signal with which Packer cancels this shell reaches imagebake.
# shellcheck disable=SC2086
exec imagebake apply --packer-manifest "${IMAGEBAKE_MANIFEST:?}" -o "$IMAGEBAKE_OUTPUT" --force ${IMAGEBAKE_OPTIONS:-}
