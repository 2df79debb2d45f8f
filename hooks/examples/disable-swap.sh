#!/bin/sh
# Keeps swap off, since by default kubelet refuses to start with it on.
set -eu

if grep -Eq '^[^#]*[[:space:]]swap[[:space:]]' /etc/fstab; then
    sed -Ei 's/^[^#]*[[:space:]]swap[[:space:]]/# off for kubelet: &/' /etc/fstab
    echo "commented out the swap in /etc/fstab"
fi
# This also covers swap that systemd finds by itself: zram, and partitions of the swap type.
systemctl mask swap.target
