# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# The programs of kube-proxy's container, which is made from Debian 12: its nft is 1.0.6, older than any host's.
uses=()

build() {
    mmdebstrap --mode=root --variant=essential --architectures="$debarch" --include=iptables,nftables,ipset,conntrack,kmod \
        --aptopt='Acquire::Check-Valid-Until "false"' --aptopt='Acquire::Retries "3"' \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
        --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io bookworm "$work/root"
    mkdir -p "$work/root/payload" "$work/root/usr/lib/modules"
    mkfs.ext4 -q -L proxy-box -d "$work/root" "$out/disk.raw" 300M
}
