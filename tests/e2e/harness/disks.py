"""Looking into and editing disks with the host's kernel, which shares no code with the product."""

import contextlib
import hashlib
import json
import os
import shutil
import stat
import tempfile
from pathlib import Path

from .host import ACCEL, run, standin


def disk_info(image):
    return json.loads(run("qemu-img", "info", "--output=json", image).stdout)


def partitions(raw):
    return json.loads(run("sfdisk", "--json", raw).stdout)["partitiontable"]["partitions"]


def as_raw(image, to):
    run("qemu-img", "convert", "-O", "raw", image, to)
    return to


@contextlib.contextmanager
def mounted(image, writable=False):
    """The root, with /boot. The ESP is unpacked beside it, as `esp`. Only a raw disk can be mounted writable."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory, contextlib.ExitStack() as stack:
        top = Path(directory)
        raw = image if disk_info(image)["format"] == "raw" else as_raw(image, top / "disk.raw")
        assert raw == image or not writable
        (top / "root").mkdir()
        (top / "esp").mkdir()
        for part in sorted(partitions(raw), key=lambda part: -part["size"]):
            offset, size = part["start"] * 512, part["size"] * 512
            kind = run("blkid", "-p", "-O", offset, "-S", size, "-s", "TYPE", "-o", "value", raw, check=False).stdout
            if kind.strip() == "vfat":
                run("mcopy", "-s", "-i", f"{raw}@@{offset}", "::*", top / "esp")
            elif kind.strip() in ("xfs", "ext4"):
                target = top / ("root/boot" if os.path.ismount(top / "root") else "root")
                options = f"loop,noatime,offset={offset},sizelimit={size},{'rw' if writable else 'ro'}"
                run("mount", "-o", options + (",nouuid" if "xfs" in kind else ""), raw, target)
                stack.callback(run, "umount", target)
        yield top / "root"


@contextlib.contextmanager
def box(name):
    """A container's root, to chroot into."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        run("mount", "-o", "loop,ro", standin(name), directory)
        try:
            run("mount", "-t", "tmpfs", "tmpfs", f"{directory}/tmp")
            yield Path(directory)
        finally:
            run("umount", "-l", directory)


def variant(image, to, edit):
    """A raw copy of an image, changed by `edit(root)`."""
    with mounted(as_raw(image, to), writable=True) as root:
        edit(root)
    return to


def fill(directory, leaving):
    """Takes all but so many bytes of a filesystem's room."""
    run("fallocate", "--length", shutil.disk_usage(directory).free - leaving, directory / "filler")


def guestfish(script):
    """For what takes a kernel with LVM or RAID to make."""
    settings = {"LIBGUESTFS_BACKEND_SETTINGS": f"force_{ACCEL}", "LIBGUESTFS_APPEND": "norandmaps"}
    return run("guestfish", input=script, env=os.environ | settings).stdout


def put(root, path, text):
    target = root / path.lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text)


def label(path):
    try:
        return os.getxattr(path, "security.selinux", follow_symlinks=False).rstrip(b"\0").decode()
    except OSError:
        return None


def snapshot(root):
    """Everything about every path, down to the time at which a file was last touched."""
    tree = {}
    for top, prefix in ((root, ""), (root.parent / "esp", "/boot/efi")):
        for directory, directories, files in os.walk(top):
            for name in directories + files:
                path = os.path.join(directory, name)
                info = os.lstat(path)
                state = [info.st_mode, info.st_uid, info.st_gid, label(path)]
                if stat.S_ISREG(info.st_mode):
                    state.append(hashlib.sha1(Path(path).read_bytes()).digest())
                if not stat.S_ISDIR(info.st_mode) and not prefix:
                    state += [info.st_ctime_ns, os.readlink(path) if stat.S_ISLNK(info.st_mode) else None]
                tree[prefix + path.removeprefix(str(top))] = state
    return tree


def tree_of(image):
    with mounted(image) as root:
        return snapshot(root)


def differences(before, after):
    return {
        path: "added" if path not in before else "removed" if path not in after else "changed"
        for path in before.keys() | after.keys()
        if before.get(path) != after.get(path)
    }


def net_changes(changes):
    """What a report's changes come to, when one path is changed more than once."""
    first, last = {}, {}
    for change in changes:
        first.setdefault(change["path"], change["change"])
        last[change["path"]] = change["change"]
    return {
        path: "removed" if last[path] == "removed" else "added" if first[path] == "added" else "changed"
        for path in first
        if (first[path], last[path]) != ("added", "removed")
    }


def mislabelled(root):
    """What setfiles would change."""
    rules = root / "etc/selinux/default/contexts/files/file_contexts"
    return run("setfiles", "-n", "-v", "-F", "-m", "-r", root, rules, root).stdout.splitlines()
