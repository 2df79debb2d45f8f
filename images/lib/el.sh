# shellcheck shell=bash disable=SC2154  # images/build sets the lower-case variables
# What the two EL stand-ins share.

root_uuid=9d91777f-7cf7-4e97-86ed-bf9c772323ac

# become_el ROOT FLAVOUR KEY-NAME RPM...: swaps the dpkg database for an rpm one that holds the given packages.
become_el() {
    local root=$1 flavour=$2 key=/etc/pki/rpm-gpg/$3 release
    shift 3
    release=$(kernel_release "$root")
    generalise "$root"
    rm -rf "$root"/{var/lib/{dpkg,apt,rpm},etc/{apt,debian_version,nftables.conf,selinux/config},usr/bin/{dpkg,apt}*}
    rm -f "$root/.autorelabel"
    cp -rT "$images/files/el" "$root"
    cp -rT "$images/files/$flavour" "$root"
    install -D -m 644 "${input[el-rpms]}/key.asc" "$root$key"
    mkdir -p "$root/usr/lib/sysimage/rpm" "$root/boot/efi" "$root/rpms"
    ln -s ../../usr/lib/sysimage/rpm "$root/var/lib/rpm"
    cp "$@" "$root/rpms"
    inside "$root" sh -c 'rpm --install --noscripts --nosignature --replacefiles /rpms/*.rpm'
    rm -r "$root/rpms"
    inside "$root" depmod -a "$release"
    rm -f "$root"/etc/systemd/system/*.wants/{nftables,selinux-autorelabel-mark}.service "$root/etc/resolv.conf"
    : >"$root/etc/resolv.conf"
    mv "$root/boot/initrd.img-$release" "$root/boot/initramfs-$release.img"
}

# base_rpms EXCLUDED-PATTERN
base_rpms() {
    find "${input[el-rpms]}/base" -name '*.rpm' | grep -vE "/($1)-[0-9]"
}

# boot_entries ROOT: a BLS entry, and the same entry for Debian's GRUB, which cannot read BLS.
boot_entries() {
    local root=$1 release id options="root=UUID=$root_uuid ro console=$console net.ifnames=0 security=selinux $quick_boot"
    release=$(kernel_release "$root")
    id=ffffffffffffffffffffffffffffffff-$release
    rm -rf "$root/boot/grub"
    mkdir -p "$root"/boot/{loader/entries,grub2}
    cat >"$root/boot/loader/entries/$id.conf" <<ENTRY
title Stand-in ($release)
version $release
linux /boot/vmlinuz-$release
initrd /boot/initramfs-$release.img \$tuned_initrd
options $options \$tuned_params
grub_users \$grub_users
ENTRY
    inside "$root" grub-editenv /boot/grub2/grubenv set "saved_entry=$id"
    cat >"$root/boot/grub2/grub.cfg" <<MENU
load_env
set default="\${saved_entry}"
set timeout=0
menuentry 'Stand-in ($release)' --id $id {
    linux /boot/vmlinuz-$release $options
    initrd /boot/initramfs-$release.img
}
MENU
}

# fill_root ROOT NUMBER SELINUX-MODE
fill_root() {
    local root=$1
    printf 'SELINUX=%s\nSELINUXTYPE=default\n' "$3" >"$root/etc/selinux/config"
    printf '%s\n' "UUID=$root_uuid / xfs defaults 0 0" \
        'UUID=7B77-95E7 /boot/efi vfat defaults,uid=0,gid=0,umask=077,shortname=winnt 0 0' >"$root/etc/fstab"
    boot_entries "$root"
    format "$root" "$2" / mkfs.xfs -q -L root -m "uuid=$root_uuid"
    cp -aT "$root" "$work/mnt"
    setfiles -F -m -r "$work/mnt" "$work/mnt/etc/selinux/default/contexts/files/file_contexts" "$work/mnt"
}
