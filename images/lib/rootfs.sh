# shellcheck shell=bash disable=SC2154  # images/build sets the lower-case variables
# Making and entering Debian 13 root filesystems.

# Lets this machine run the programs of a foreign stand-in while building it. Baking needs no such thing.
allow_foreign_programs() {
    [[ $arch != "$(uname -m)" ]] || return 0
    [[ -e /proc/sys/fs/binfmt_misc/register ]] || mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
    [[ -e /proc/sys/fs/binfmt_misc/qemu-$arch ]] ||
        cat "/usr/lib/binfmt.d/qemu-$arch.conf" >/proc/sys/fs/binfmt_misc/register
}

# bootstrap PACKAGES SPARES: installs PACKAGES into $out/root. What SPARES would add to that goes to $out/debs.
bootstrap() {
    mkdir "$out/debs"
    allow_foreign_programs
    # shellcheck disable=SC2016  # mmdebstrap's shell expands $1
    mmdebstrap --mode=root --variant=apt --architectures="$debarch" --include="$1" --skip=check/qemu \
        --aptopt='Acquire::Check-Valid-Until "false"' --aptopt='Acquire::Retries "3"' \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
        --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
        --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
        --setup-hook='printf "MODULES=list\nCOMPRESS=zstd\nRESUME=none\n" >"$1/etc/initramfs-tools/conf.d/small"' \
        --setup-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d"' \
        --setup-hook='printf "virtio_pci\nvirtio_blk\nvirtio_scsi\nsd_mod\nxfs\next4\n" \
            >"$1/usr/share/initramfs-tools/modules.d/small"' \
        --customize-hook='rm -f "$1"/var/cache/apt/archives/*.deb' \
        --customize-hook="APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get install --yes --download-only $2" \
        --customize-hook='find "$1/var/cache/apt/archives" -name "*.deb" -exec cp -t "$1/../debs" {} +' \
        trixie "$out/root"
}

# The packages that every bootable stand-in has.
bootable_packages() {
    echo systemd systemd-sysv udev dbus kmod procps iproute2 openssh-server cloud-init sudo zstd \
        e2fsprogs xfsprogs initramfs-tools "linux-image-cloud-$debarch" "grub-efi-$debarch-bin" grub2-common
    [[ $arch != x86_64 ]] || echo grub-pc-bin
}

# scratch_root SOURCE NAME: prints a writable copy of a cached root filesystem.
scratch_root() {
    cp -a --reflink=auto "$1" "$work/$2"
    echo "$work/$2"
}

# inside ROOT COMMAND...
inside() {
    allow_foreign_programs
    # shellcheck disable=SC2016  # the inner shell expands these
    unshare --mount --pid --fork sh -ec \
        'mount -t proc proc "$1/proc"; mount --bind /dev "$1/dev"; mount -t tmpfs run "$1/run"; exec chroot "$@"' sh "$@"
}

# install_debs ROOT DEB...
install_debs() {
    local root=$1
    shift
    mkdir "$root/debs"
    cp "$@" "$root/debs"
    inside "$root" sh -c 'dpkg --install /debs/*.deb'
    rm -r "$root/debs"
}

kernel_release() {
    basename "$1"/usr/lib/modules/*
}
