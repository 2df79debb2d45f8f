#!/bin/sh
# Removes what makes this disk one machine, so that every node made from it becomes its own.
# Use it last, on an image that has been booted: by Packer's qemu builder, or as an instance that was then exported.
set -eu

# cloud-init, Google's guest agent or sshd-keygen makes new host keys at the first boot.
rm -f /etc/ssh/ssh_host_*

# Empty, not missing: systemd then makes an ID without taking the boot for a first one and applying presets.
: >/etc/machine-id
[ -L /var/lib/dbus/machine-id ] || rm -f /var/lib/dbus/machine-id

rm -f /var/lib/systemd/random-seed /var/lib/systemd/credential.secret /var/lib/NetworkManager/secret_key
rm -f /var/lib/NetworkManager/*.lease /var/lib/dhcp/*.leases
rm -rf /var/lib/cloud/instance /var/lib/cloud/instances/* /var/lib/cloud/data/* /var/lib/cloud/sem/* /var/log/journal/*
echo "removed the identity of this $IMAGEBAKE_DISTRO image"
