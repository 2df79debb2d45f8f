# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Debian 13 as itself, with the apt sources that it was installed from and without nftables.
uses=(lib/rootfs.sh lib/disk.sh lib/deb.sh files/common)
needs=(deb-root)

build() {
    deb_disk "$(scratch_root "${input[deb-root]}/root" root)"
    finish disk.qcow2 -O qcow2
}
