#!/bin/sh
# /init of the lean appliance. libguestfs's own spends half of the launch on udev, RAID and LVM.
# Here, helper.sh does what the disk at hand turns out to need.
echo "Starting /init"
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
for directory in /proc /sys /run /tmp; do [ -d $directory ] || mkdir $directory; done
mount --no-mtab --all --fstab /etc/fstab.lean
mkdir -p /dev/disk/by-path /sysroot/guest /sysroot/work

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
