# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Debian 13 in need of patching: without its security suite's packages, on an older kernel, and with all of its GRUB.
uses=(lib/rootfs.sh lib/disk.sh lib/deb.sh files/common)
needs=(deb-root)

installed_version() {
    dpkg-query --admindir="$1/var/lib/dpkg" --show --showformat '${Version}' "$2"
}

# backdate ROOT PACKAGE OLDER-VERSION: in dpkg's records only, since the archive keeps just one version of it.
backdate() {
    local version
    version=$(installed_version "$1" "$2")
    sed -i -E "s/(^Version: |\([<>=]+ )${version//+/[+]}(\)|$)/\1$3\2/g" "$1/var/lib/dpkg/status"
}

build() {
    local root newest older follower=linux-image-cloud-$debarch
    root=$(scratch_root "${input[deb-root]}/root" root)
    cp --remove-destination /etc/resolv.conf /etc/hosts "$root/etc"
    inside "$root" apt-get update
    newest=$(kernel_release "$root")
    older=$(inside "$root" apt-cache pkgnames linux-image-6 | grep -E "cloud-$debarch$" | sort -V | tail -n 2 | head -n 1)

    # As the vendors have it: every disk driver is in the initramfs, and udev loads those that the machine needs.
    sed -i 's/^MODULES=.*/MODULES=most/' "$root/etc/initramfs-tools/conf.d/small"
    rm "$root/usr/share/initramfs-tools/modules.d/small"

    printf 'Package: *\nPin: release n=trixie\nPin-Priority: 1001\n' >"$root/etc/apt/preferences"
    inside "$root" apt-mark hold "$follower"
    inside "$root" apt-get install --yes --no-install-recommends nftables "$older"
    inside "$root" apt-get upgrade --yes --allow-downgrades
    inside "$root" apt-mark unhold "$follower"
    inside "$root" dpkg --purge --force-depends "linux-image-$newest"
    inside "$root" apt-get clean
    rm "$root/etc/apt/preferences"

    backdate "$root" "$follower" "$(installed_version "$root" "$older")"
    sed -i "s/^Depends: linux-image-$newest/Depends: $older/" "$root/var/lib/dpkg/status"
    for package in dpkg systemd; do backdate "$root" $package "$(installed_version "$root" $package)~0"; done
    inside "$root" apt-get check

    mkdir -p "$root/boot/grub"
    cp -r "$root"/usr/lib/grub/*-{pc,efi} "$root/boot/grub"
    deb_disk "$root"
    finish disk.qcow2 -O qcow2
}
