# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# What a node's containers would bring, as a disk that tests attach and chroot into. The stand-ins stay without it.
uses=(lib/rootfs.sh)

build() {
    bootstrap "iptables nftables ipset conntrack iproute2 iputils-ping socat kmod bird2 \
        strongswan-charon strongswan-swanctl libstrongswan-standard-plugins" ""
    mkdir -p "$out/root/payload" "$out/root/usr/lib/modules"
    mkfs.ext4 -q -L toolbox -d "$out/root" "$out/disk.raw" 600M
    rm -r "$out/root"
}
