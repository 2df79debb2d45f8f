# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# The Debian 13 programs from which the EL stand-ins are cut.
uses=(lib/rootfs.sh)

build() {
    # Debian's firewalld conflicts with its cloud-init, so it is a spare. No stand-in has both.
    bootstrap "$(bootable_packages | xargs) rpm dnf network-manager nftables ipset policycoreutils selinux-policy-default" \
        firewalld
}
