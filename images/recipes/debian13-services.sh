# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Debian 13 with services that can break a node, all of them disabled, and with an empty partition for LVM.
uses=(lib/rootfs.sh lib/disk.sh lib/deb.sh files/common)
needs=(deb-root)

build() {
    local root
    root=$(scratch_root "${input[deb-root]}/root" root)
    cp --remove-destination /etc/resolv.conf /etc/hosts "$root/etc"
    inside "$root" apt-get update
    inside "$root" apt-get install --yes --no-install-recommends nftables tuned iptables-persistent network-manager \
        fapolicyd containerd
    inside "$root" apt-get clean
    systemctl --root="$root" disable tuned netfilter-persistent NetworkManager fapolicyd containerd
    deb_disk "$root"
    truncate -s +256M "$disk"
    sfdisk --quiet --no-reread --relocate gpt-bak-std "$disk"
    echo "${disk}2: start=3584MiB, type=lvm" | sfdisk --quiet --no-reread --append "$disk"
    finish disk.qcow2 -O qcow2
}
