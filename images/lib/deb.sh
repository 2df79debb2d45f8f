# shellcheck shell=bash disable=SC2154  # images/build sets the lower-case variables
# The disk of the Ubuntu and Debian stand-ins: partition 1 last, and a separate /boot.

deb_disk() {
    local root=$1 release
    release=$(kernel_release "$root")
    generalise "$root"
    ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
    mkdir -p "$root"/boot/{efi,grub}
    ln -sf "vmlinuz-$release" "$root/boot/vmlinuz"
    printf '%s\n' 'LABEL=cloudimg-rootfs / ext4 discard,commit=30,errors=remount-ro 0 1' \
        'LABEL=BOOT /boot ext4 defaults 0 2' 'LABEL=UEFI /boot/efi vfat umask=0077 0 0' >"$root/etc/fstab"
    printf 'GRUB_TIMEOUT=0\nGRUB_CMDLINE_LINUX="console=%s %s"\n' "$console" "$quick_boot" >"$root/etc/default/grub"
    cat >"$root/boot/grub/grub.cfg" <<MENU
set default="0"
set timeout=0
menuentry 'Stand-in' --class gnu-linux {
	linux	/vmlinuz-$release root=LABEL=cloudimg-rootfs ro console=$console $quick_boot
	initrd	/initrd.img-$release
}
MENU
    partition 3584M <<TABLE
14: start=2048, size=4MiB, type=$bios_type
15: start=10240, size=106MiB, type=$esp_type
16: start=227328, size=913MiB, type=BC13C2FF-59E6-4262-A352-B275FD6F7172
1: start=2099200, type=linux
TABLE
    format "$root" 1 / mkfs.ext4 -q -b 4096 -m 0 -L cloudimg-rootfs
    format "$root" 16 /boot mkfs.ext4 -q -L BOOT
    cp -aT "$root" "$work/mnt"
    if [[ $arch == x86_64 ]]; then
        install_grub "$root" '(,gpt16)/grub' 15 UEFI 14
    else
        install_grub "$root" '(,gpt16)/grub' 15 UEFI
    fi
}
