# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Stands in for Rocky 10 on GCE: UEFI only, firewalld running, forwarding turned off, no cloud-init.
uses=(lib/rootfs.sh lib/disk.sh lib/el.sh files/common files/el files/rocky10-gce)
needs=(el-root el-rpms)

build() {
    local root rpms repo=${input[el-rpms]}/repo
    root=$(scratch_root "${input[el-root]}/root" root)
    inside "$root" dpkg --purge cloud-init
    install_debs "$root" "${input[el-root]}"/debs/*.deb
    mapfile -t rpms < <(base_rpms 'redhat-release|rh-amazon-rhui-client')
    become_el "$root" rocky10-gce RPM-GPG-KEY-Rocky-10 "${rpms[@]}" "$repo"/{nftables,libnftnl,ipset}-*.rpm \
        "$repo"/kernel-modules-extra-6*cloud*.rpm
    inside "$root" rpm --import /etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky-10
    rm -rf "$root/etc/cloud"
    sed -i 's/^DefaultZone=.*/DefaultZone=trusted/' "$root/etc/firewalld/firewalld.conf"
    # firewalld parses every one of these at each start.
    find "$root/usr/lib/firewalld/services" -type f | grep -vE '/(ssh|dhcpv6-client|mdns|samba-client|netbios-ns|dhcp|dns).xml' | xargs rm

    partition 20G <<TABLE
1: size=200MiB, type=$esp_type
2: type=linux
TABLE
    fill_root "$root" 2 enforcing
    install_grub "$root" '(,gpt2)/boot/grub2' 1 ESP
    finish disk.qcow2 -O qcow2
}
