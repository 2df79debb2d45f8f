# shellcheck shell=bash disable=SC2034,SC2154  # images/build reads and sets these
# Debian 13 as FAI's example configuration lays it out, without nftables, and packed as Debian's EC2 image is.
uses=(files/debian13-built)

# configure_fai DIRECTORY: FAI's example, with a shorter package list and a class of ours.
configure_fai() {
    local config=$1
    # Not installed, since containers drop /usr/share/doc.
    (cd "$work" && apt-get download fai-doc && dpkg-deb --extract fai-doc_*.deb doc)
    cp -a "$work/doc/usr/share/doc/fai-doc/examples/simple" "$config"
    cp -rT "$images/files/debian13-built" "$config"
    # The example's only sources.list is in its GNOME class. Debian's archive is all that the image should trust.
    cp "$config"/files/etc/apt/sources.list/{GNOME,STANDIN}
    rm "$config/package_config/DEBIAN.gpg"
}

build() {
    [[ $arch == x86_64 && $(uname -m) == x86_64 ]] || { echo "debian13-built is for x86_64 only" && return 1; }
    configure_fai "$work/config"
    # FAI's lock would outlive a build that is killed.
    mount --mkdir -t tmpfs fai /run/fai
    timeout 1800 fai-diskimage --verbose --hostname stand-in --size 3G --cspace "$work/config" \
        --class DEBIAN,AMD64,DHCPC,GRUB_PC,CLOUD,STANDIN,LAST "$work/disk.raw"
    tar -C "$work" --sparse -cf - disk.raw | xz -0 -T0 >"$out/disk.tar.xz"
}
