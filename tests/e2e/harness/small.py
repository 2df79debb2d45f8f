"""The Ubuntu stand-in, cut down to 64 MiB, for tests whose subject is the disk or the run and not what the image holds."""

import re
import tempfile

from . import disks
from .host import run, standin

PROGRAMS = "sh bash env sleep cat head mkdir touch true uname nft"
KEPT = """bin sbin lib lib64 etc/os-release etc/passwd etc/group etc/machine-id etc/debian_version usr/lib64 usr/lib/os-release
          var/lib/dpkg/status usr/lib/systemd/system boot/config-* usr/lib/modules/*/modules.* usr/lib/modules/*/kernel/net
          usr/lib/modules/*/kernel/lib usr/lib/modules/*/kernel/crypto usr/lib/modules/*/kernel/fs/overlayfs
          usr/lib/modules/*/kernel/drivers/net/*.ko* usr/lib/modules/*/kernel/drivers/net/vxlan
          usr/lib/modules/*/kernel/drivers/net/wireguard usr/lib/modules/*/kernel/arch boot/vmlinuz-*"""


def small_ubuntu(path):
    with disks.mounted(standin("ubuntu24")) as whole, tempfile.TemporaryDirectory(dir="/var/tmp") as root:
        programs = run("chroot", whole, "which", *PROGRAMS.split()).stdout.split()
        listings = [run("chroot", whole, "/lib64/ld-linux-x86-64.so.2", "--list", program).stdout for program in programs]
        libraries = set(re.findall(r"=> /(\S+)", "".join(listings)))
        run("sh", "-c", f"cp -a --parents {' '.join(KEPT.split())} {root}", cwd=whole)
        needed = [name.lstrip("/") for name in programs] + [f"usr/{name}" for name in libraries]
        run("cp", "--dereference", "--parents", *needed, "usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", root, cwd=whole)
        run("sh", "-ec", "chmod 755 .; mkdir dev proc sys run; mkdir -m 700 root; mkdir -m 1777 tmp var/tmp", cwd=root)
        run("sh", "-c", "echo 'LABEL=small / ext4 defaults 0 1' >etc/fstab", cwd=root)
        run("sh", "-c", "rm -r usr/lib/systemd/system/cloud-*", cwd=root)  # its programs are gone
        run("truncate", "--size", "64M", path)
        run("sfdisk", path, input="label: gpt\nstart=1MiB, size=62MiB\n")
        run("mkfs.ext4", "-qF", "-b", "4096", "-m", "0", "-N", "4096", "-L", "small", "-d", root, "-E", "offset=1048576", path, "62M")
    return path
