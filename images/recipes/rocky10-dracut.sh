# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Stands in for Rocky 10's cloud images, which lack kernel-modules: installing it from repo/ reruns a host-only dracut.
uses=(lib/rootfs.sh lib/disk.sh lib/el.sh lib/rpms.sh files/common files/el files/rocky10-gce files/rocky10-dracut)
needs=(el-root el-rpms)

# install_dracut ROOT: in place of initramfs-tools. Leaves an RPM of it in $work/base.
install_dracut() {
    local root=$1
    inside "$root" apt-get -o Acquire::Check-Valid-Until=false -o Acquire::Retries=3 update
    inside "$root" apt-get -o Acquire::Retries=3 install --yes --no-install-recommends dracut-core
    inside "$root" apt-get clean
    inside "$root" dpkg --purge --force-depends initramfs-tools{,-core,-bin}
    rm -rf "$root"/{etc,usr/share}/initramfs-tools
    deb_files "$root" dracut-core dracut-install | stage dracut "$root"
    cp -rT "$images/files/rocky10-dracut" "$work/payload/dracut"
    echo 'AutoReqProv: no' | pack "$work/base" dracut 106-1.el10
}

# repository RELEASE
repository() {
    local release=$1 state=/var/lib/rpm-state/kernel
    local wanted=$state/need_to_run_dracut_$release
    # A kernel-core in the same transaction leaves the first marker, and makes the initramfs itself.
    pack "$out/repo" kernel-modules "$release" <<SPEC
AutoReqProv: no
Provides: kernel-modules-uname-r = $release, installonlypkg(kernel-module)
Requires: kernel-uname-r = $release, kernel-modules-core-uname-r = $release
%post
/usr/sbin/depmod -a $release
test -f $state/installing_core_$release || install -D -m 644 /dev/null $wanted
%postun
/usr/sbin/depmod -a $release
%posttrans
test -f $wanted || exit 0
rm $wanted
set -- dracut -f --kver $release /boot/initramfs-$release.img
echo "Running: \$*"
"\$@"
SPEC
    install -D -m 644 /dev/null "$work/payload/kernel-devel/usr/src/kernels/$release/Makefile"
    pack "$out/repo" kernel-devel "$release" <<SPEC
AutoReqProv: no
Provides: kernel-devel-uname-r = $release, installonlypkg(kernel)
SPEC
    cp -a "${input[el-rpms]}/signing" "$work/signing"
    sign "$work/signing" "$out"/repo/*.rpm
    cp "${input[el-rpms]}"/repo/kernel-modules-extra-{,matched-}"${release%%-*}"-*.rpm "$out/repo"
    createrepo_c --quiet --no-database "$out/repo"
}

# make_initramfs ROOT RELEASE: as if made on the vendor's build machine, which had no virtio-blk.
make_initramfs() {
    local root=$1 release=$2
    # Any microcode gets the image an uncompressed early archive. No guest loads it.
    mkdir -p "$root/usr/lib/firmware/intel-ucode"
    echo stand-in >"$root/usr/lib/firmware/intel-ucode/06-55-07"
    inside "$root" dracut --force --no-hostonly --omit qemu --omit-drivers virtio_blk --filesystems xfs \
        --drivers 'virtio_scsi sd_mod hv_storvsc xen-blkfront' --kver "$release" "/boot/initramfs-$release.img"
}

# fill_disk ROOT: as fill_root, with /boot apart.
fill_disk() {
    local root=$1 boot_uuid=5b1c0e52-3f0a-4c7d-9a44-6d2e8b7f10c3
    printf 'SELINUX=permissive\nSELINUXTYPE=default\n' >"$root/etc/selinux/config"
    printf '%s\n' "UUID=$root_uuid / xfs defaults 0 0" "UUID=$boot_uuid /boot xfs defaults 0 0" \
        'UUID=7B77-95E7 /boot/efi vfat defaults,uid=0,gid=0,umask=077,shortname=winnt 0 0' >"$root/etc/fstab"
    boot_entries "$root"
    sed -i 's| /boot/| /|' "$root"/boot/{loader/entries/*.conf,grub2/grub.cfg}
    format "$root" 4 / mkfs.xfs -q -L root -m "uuid=$root_uuid"
    format "$root" 3 /boot mkfs.xfs -q -L boot -m "uuid=$boot_uuid"
    cp -aT "$root" "$work/mnt"
    setfiles -F -m -r "$work/mnt" "$work/mnt/etc/selinux/default/contexts/files/file_contexts" "$work/mnt"{,/boot}
}

build() {
    local root release rpms
    [[ $arch == x86_64 ]] || { echo "rocky10-dracut is for x86_64 only" && return 1; }
    root=$(scratch_root "${input[el-root]}/root" root)
    release=$(kernel_release "$root")
    install_dracut "$root"
    inside "$root" dpkg --purge --force-depends cloud-init ipset libipset13t64
    (cd "$root" && xargs rm) <"${input[el-rpms]}/extra-modules"
    find "$root/usr/lib/modules" -type d -empty -delete
    touch "$root/boot/initrd.img-$release" # become_el renames it
    mapfile -t rpms < <(base_rpms 'redhat-release|rh-amazon-rhui-client|firewalld|kernel|kernel-modules')
    become_el "$root" rocky10-gce RPM-GPG-KEY-Rocky-10 "${rpms[@]}" "$work"/base/*.rpm \
        "${input[el-rpms]}"/repo/{nftables,libnftnl}-*.rpm
    inside "$root" rpm --import /etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky-10
    rm -r "$root"/etc/{cloud,systemd/system/firewalld.service.d}
    make_initramfs "$root" "$release"
    repository "$release"

    # 300 MiB is the least that mkfs.xfs takes.
    partition 10G <<TABLE
1: size=1MiB, type=$bios_type
2: size=200MiB, type=$esp_type
3: size=300MiB, type=linux
4: type=linux
TABLE
    fill_disk "$root"
    install_grub "$root" '(,gpt3)/grub2' 2 ESP 1
    finish disk.qcow2 -O qcow2
}
