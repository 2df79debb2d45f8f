# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Stands in for the Ubuntu 24.04 cloud image: a compressed qcow2 named .img, with ufw's unit enabled but ufw off.
uses=(lib/rootfs.sh lib/disk.sh lib/deb.sh files/common files/ubuntu24)
needs=(deb-root)

build() {
    local root debs
    root=$(scratch_root "${input[deb-root]}/root" root)
    mapfile -t debs < <(find "${input[deb-root]}/debs" -name '*.deb' | grep -vE '/(conntrack|irqbalance|libnuma1)_')
    install_debs "$root" "${debs[@]}"
    systemctl --root="$root" enable ufw.service
    cp -rT "$images/files/ubuntu24" "$root"
    deb_disk "$root"
    finish disk.img -O qcow2 -c -o compression_type=zstd
}
