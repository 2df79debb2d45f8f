# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Stands in for the RHEL 10 AMI: no nftables, no firewalld, no extra modules.
uses=(lib/rootfs.sh lib/disk.sh lib/el.sh files/common files/el files/rhel10-ami)
needs=(el-root el-rpms)

build() {
    local root rpms
    root=$(scratch_root "${input[el-root]}/root" root)
    inside "$root" dpkg --purge --force-depends nftables libnftables1 libnftnl11 ipset libipset13t64
    (cd "$root" && xargs rm) <"${input[el-rpms]}/extra-modules"
    find "$root/usr/lib/modules" -type d -empty -delete
    mapfile -t rpms < <(base_rpms 'firewalld|rocky-release|google-compute-engine')
    become_el "$root" rhel10-ami RPM-GPG-KEY-redhat-release "${rpms[@]}"
    systemctl --root="$root" enable nm-cloud-setup.service nm-cloud-setup.timer

    if [[ $arch == x86_64 ]]; then
        partition 10G <<TABLE
1: size=1MiB, type=$bios_type
2: size=200MiB, type=$esp_type
3: type=linux
TABLE
        fill_root "$root" 3 permissive
        install_grub "$root" '(,gpt3)/boot/grub2' 2 ESP 1
    else
        partition 10G <<TABLE
1: size=200MiB, type=$esp_type
2: type=linux
TABLE
        fill_root "$root" 2 permissive
        install_grub "$root" '(,gpt2)/boot/grub2' 1 ESP
    fi
    finish disk.raw -O raw
}
