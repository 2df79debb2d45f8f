#!/bin/sh
# Takes the place of update-initramfs and update-grub while packages are installed. imagebake runs each once, afterwards.
note() {
    echo "imagebake-deferred $1 $2" >>/run/imagebake/deferred
    exit 0
}
[ "${0##*/}" = update-initramfs ] || note menu all

action=
release=newest
while getopts :k:b:cudvt option; do
    case $option in
        c) action=create ;;
        u) action=update ;;
        k) release=$OPTARG ;;
        *) ;;
    esac
done
[ -z "$action" ] || note "$action" "$release"
exec /usr/sbin/update-initramfs "$@"
