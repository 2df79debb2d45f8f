# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# rocky10-dracut in need of patching. Its kernels come through kernel-install and dracut, and /srv/repo has a newer one,
# updates and advisories. It has no /etc/kernel/cmdline, makes rescue images, and dnf's versionlock holds a package.
uses=(lib/rootfs.sh lib/disk.sh lib/rpms.sh files/rocky10-old)
needs=(el-root el-rpms rocky10-dracut)

# kernel_rpms ROOT DIRECTORY: of the kernel that is unpacked in ROOT.
kernel_rpms() {
    local from=$1 directory=$2 release modules
    release=$(kernel_release "$from")
    modules=usr/lib/modules/$release
    (cd "$from" && find "$modules/kernel" -type f) >"$work/modules"
    sed 's|.*/kernel/|/kernel/|' "${input[el-rpms]}/extra-modules" >"$work/extra"
    grep -Ff "$work/extra" "$work/modules" | stage kernel-modules-extra "$from"
    grep -vFf "$work/extra" "$work/modules" | stage kernel-modules-core "$from"
    printf '%s\n' "$modules"/modules.{order,builtin,builtin.modinfo} | stage kernel-core "$from"
    for file in vmlinuz config; do cp "$from/boot/$file-$release" "$work/payload/kernel-core/$modules/$file"; done
    pack "$directory" kernel-core "$release" <<SPEC
AutoReqProv: no
Provides: kernel-uname-r = $release, installonlypkg(kernel)
Requires: kernel-modules-core-uname-r = $release
%posttrans
/usr/bin/kernel-install add $release /$modules/vmlinuz
%preun
/usr/bin/kernel-install remove $release
SPEC
    for part in modules-core modules-extra; do
        pack "$directory" "kernel-$part" "$release" <<SPEC
AutoReqProv: no
Provides: kernel-$part-uname-r = $release, installonlypkg(kernel-module)
Requires: kernel-uname-r = $release
%post
/usr/sbin/depmod -a $release
SPEC
    done
}

# small DIRECTORY NAME VERSION [SPEC-LINE]
small() {
    install -D -m 644 <(echo "$3") "$work/payload/$2/usr/share/$2/version"
    echo "${4:-}" | pack "$1" "$2" "$3"
}

# advisory ID TYPE NAME VERSION RELEASE
advisory() {
    echo "<update from='stand-in' status='final' type='$2' version='2'><id>$1</id><title>$3</title>
        <issued date='2026-01-01 00:00:00'/><pkglist><collection short='el10'><name>el10</name>
        <package name='$3' version='$4' release='$5' epoch='0' arch='$arch'><filename>$3.rpm</filename></package>
        </collection></pkglist></update>"
}

# fetch_debs: an older kernel in $work/older, and in $work/extras what EL has and the Debian root lacks.
fetch_debs() {
    local tools older
    tools=$(scratch_root "${input[el-root]}/root" tools)
    cp --remove-destination /etc/resolv.conf /etc/hosts "$tools/etc"
    inside "$tools" apt-get update
    older=$(inside "$tools" apt-cache pkgnames linux-image-6 | grep -E "cloud-$debarch$" | sort -V | tail -n 2 | head -n 1)
    inside "$tools" apt-get download "$older" dnf-plugins-core dracut-config-rescue
    dpkg-deb --extract "$tools/$older"_*.deb "$work/older"
    for deb in "$tools"/{dnf-plugins-core,dracut-config-rescue}_*.deb; do dpkg-deb --extract "$deb" "$work/extras"; done
}

make_packages() {
    local root=$1 old=$work/old new=$1/srv/repo
    kernel_rpms "$work/older" "$old"
    kernel_rpms "${input[el-root]}/root" "$new"
    cp "${input[el-rpms]}"/repo/kernel-modules-extra-matched-*cloud* "$new"

    (cd "$work/extras" && find . -name 'versionlock.py') | stage python3-dnf-plugin-versionlock "$work/extras"
    (cd "$work/extras" && find . -path '*/dnfpluginscore/*' -type f) | stage python3-dnf-plugin-versionlock "$work/extras"
    install -D -m 644 /dev/null "$work/payload/python3-dnf-plugin-versionlock/etc/dnf/plugins/versionlock.list"
    printf '[main]\nenabled = 1\nlocklist = /etc/dnf/plugins/versionlock.list\n' \
        >"$work/payload/python3-dnf-plugin-versionlock/etc/dnf/plugins/versionlock.conf"
    echo 'AutoReqProv: no' | pack "$new" python3-dnf-plugin-versionlock 4.7-1.el10

    # The programs that rpm itself runs on are replaced while it runs.
    for pair in "$old":1 "$new":2; do
        deb_files "${input[el-root]}/root" rpm librpm10 librpmio10 | stage rpm "$root"
        echo 'AutoReqProv: no' | pack "${pair%:*}" rpm "4.20-${pair#*:}.el10"
    done
    deb_files "${input[el-root]}/root" libc6 | stage glibc "$root"
    printf 'AutoReq: no\nProvides: rtld(GNU_HASH)\n' | pack "$new" glibc 1-2.el10
    echo usr/bin/systemctl | stage systemd "$root"
    echo 'AutoReq: no' | pack "$new" systemd 257-2.el10

    for name in tzdata openssl agent timesync old-name; do small "$old" $name 1-1.el10; done
    small "$old" containerd 1.7.2-1.el10
    small "$new" tzdata 2-1.el10
    small "$new" agent 2-1.el10
    small "$new" openssl 1-2.el10
    small "$new" openssl 2-1.el10 'Requires: openssl-fips'
    small "$new" openssl-fips 1-1.el10
    small "$new" new-name 2-1.el10 'Obsoletes: old-name < 2'
    small "$new" chrony 4-1.el10 'Conflicts: timesync'
    for version in 1.6.9 1.7.5 2.0.0; do small "$new" containerd $version-1.el10; done

    cp -a "${input[el-rpms]}/signing" "$work/signing"
    sign "$work/signing" "$new"/*.rpm
    createrepo_c --quiet --no-database "$new"
    {
        echo '<updates>'
        advisory RLSA-1 security openssl 1 2.el10
        advisory RLSA-2 security glibc 1 2.el10
        advisory RLSA-3 security agent 2 1.el10
        advisory RLBA-4 bugfix tzdata 2 1.el10
        echo '</updates>'
    } >"$work/updateinfo.xml"
    modifyrepo_c "$work/updateinfo.xml" "$new/repodata"
}

build() {
    local root=$work/mnt pair offset size arguments
    qemu-img convert -O raw "${input[rocky10-dracut]}/disk.qcow2" "$disk"
    mkdir "$root"
    for pair in 4: 3:/boot; do
        read -r offset size < <(extent "${pair%:*}")
        mount -o "loop,nouuid,offset=$offset,sizelimit=$size" "$disk" "$root${pair#*:}"
    done
    fetch_debs
    make_packages "$root"

    arguments=$(sed -n 's/^options \(.*\) [$]tuned_params/\1/p' "$root"/boot/loader/entries/*.conf)
    inside "$root" rpm --erase --noscripts kernel-core kernel-modules-core
    rm -rf "$root"/boot/{initramfs-*,config-*,System.map-*,loader/entries/*} "$root"/usr/lib/modules/* "$root"/etc/yum.repos.d/*
    cp -rT "$images/files/rocky10-old" "$root"
    printf '[updates]\nname=Updates\nbaseurl=file:///srv/repo\ngpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky-10\n' \
        >"$root/etc/yum.repos.d/updates.repo"
    echo "GRUB_CMDLINE_LINUX=\"${arguments#* ro }\"" >"$root/etc/default/grub"
    mkdir -p "$root/etc/kernel" "$root/rpms"
    echo "$arguments" >"$root/etc/kernel/cmdline"
    rm "$work"/old/kernel-modules-extra-*.rpm
    cp "$work"/old/*.rpm "$root"/srv/repo/python3-*.rpm "$root/rpms"
    echo hostonly=no >"$root/etc/dracut.conf.d/zz.conf"
    MACHINE_ID=ffffffffffffffffffffffffffffffff inside "$root" sh -c 'rpm --install --nosignature /rpms/*.rpm'
    rm -r "$root"/{rpms,etc/kernel/cmdline,etc/dracut.conf.d/zz.conf}
    inside "$root" grub-editenv /boot/grub2/grubenv set "saved_entry=$(basename "$root"/boot/loader/entries/*.conf .conf)"

    (cd "$work/extras" && find . -path '*rescue*' -not -path '*/doc/*' -type f) | tar -C "$work/extras" -c -T - | tar -C "$root" -x
    echo 'agent-0:1-1.el10.*' >"$root/etc/dnf/plugins/versionlock.list"
    setfiles -F -m -r "$root" "$root/etc/selinux/default/contexts/files/file_contexts" "$root"{,/boot}
    finish disk.qcow2 -O qcow2
}
