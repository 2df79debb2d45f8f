#!/bin/sh
# /init of the lean appliance. libguestfs's own spends half of the launch on udev, RAID and LVM.
# Here, helper.sh does what the disk at hand turns out to need.
echo "Starting /init"
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
for directory in /proc /sys /run /tmp; do [ -d $directory ] || mkdir $directory; done
mount --no-mtab --all --fstab /etc/fstab.lean
mkdir -p /dev/disk/by-path /sysroot/guest /sysroot/work

# Does once what most runs would do, and takes the driver from the blank disk that stands where an image's will.
prepare_to_be_saved() {
    modprobe --all --quiet virtio_blk xfs ext4 vfat nls_cp437 nls_ascii nls_utf8 nls_iso8859-1 \
        nf_tables nft_ct nft_limit nft_log nf_log_syslog nft_fib_inet nft_reject_inet
    for tool in stat blkid mount umount tar sync find xargs rm dd od unshare chroot env cat /imagebake-verify; do
        $tool --version >/dev/null
    done
    own=$(stat -c %Hd:%Ld /)
    until [ -e /sys/block/sda ] && [ -e /sys/block/sdb ]; do sleep 0.02; done
    for block in /sys/block/sd*; do
        read -r number <"$block/dev"
        [ "$number" = "$own" ] || basename "$(readlink "$block/device")" >/sys/bus/scsi/drivers/sd/unbind
    done
}

# Says when the daemon has nothing left to do but greet the host.
announce_when_idle() {
    until grep -qs 'wait_port_writable\|port_fops_write' /proc/[0-9]*/wchan; do sleep 0.05; done
    echo "ready to be saved"
}

if [ -n "${imagebake_save:-}" ]; then
    prepare_to_be_saved
    announce_when_idle &
fi

# The port gets its name a moment after its driver has loaded.
while :; do
    for port in /sys/class/virtio-ports/*; do
        if read -r name 2>/dev/null <"$port/name" && [ "$name" = org.libguestfs.channel.0 ]; then
            guestfsd --channel "/dev/${port##*/}"
            exit
        fi
    done
    sleep 0.02
done
