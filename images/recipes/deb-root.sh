# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# The root of the Ubuntu and Debian stand-ins, and real .deb files that it lacks.
uses=(lib/rootfs.sh)

build() {
    bootstrap "$(bootable_packages | xargs) netplan.io systemd-resolved lvm2" "nftables ufw conntrack irqbalance"
}
