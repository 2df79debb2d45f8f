"""After generalize, no byte of any output holds a secret. The host's kernel plants them, and grep looks for them."""

import os

import pytest
from harness import disks
from harness.host import run, standin

FILES = ["etc/ssh/ssh_host_ed25519_key", "root/.ssh/id_ed25519", "home/ci/.kube/config", "root/.docker/config.json",
         "home/ci/.aws/credentials", "etc/apt/auth.conf.d/90ubuntu-advantage", "var/log/build.log", "swapfile",
         "etc/site.conf"]
PROFILE = "{generalize: true, files: [{path: /etc/site.conf, content: ours}]}"


def secret(kind, size=4096):
    line = f"planted-secret:{kind}:\n".encode()
    return (line * size)[:size]


def secrets_in(file):
    found = run("grep", "--binary-files=text", "--only-matching", "--null-data", "planted-secret:[a-z]*:", file, check=False,
                env={"LC_ALL": "C", "PATH": "/usr/bin"})
    assert found.returncode < 2, found.stderr
    return {match.split(":")[1] for match in found.stdout.split("\0") if match}


def data_of(raw, to):
    """The disk without its holes, which is quicker to search."""
    run("qemu-img", "convert", "-O", "qcow2", raw, to)
    return to


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def wear(directory):
    """Leaves secrets in single free blocks between used ones, behind a file's end, and in blocks that a file has reserved."""
    for number in range(600):
        write(directory / f"worn/{number}", secret("freed") if number % 2 else b"kept" * 1024)
    write(directory / "worn/cut", secret("tail"))
    os.truncate(directory / "worn/cut", 3)
    write(directory / "worn/large", secret("reserved", 8 << 20))
    (directory / "worn/large").unlink()
    os.sync()
    run("fallocate", "--length", "16M", directory / "worn/reserved")
    for number in range(1, 600, 2):
        (directory / f"worn/{number}").unlink()


def assert_intact(directory):
    assert {(directory / f"worn/{number}").read_bytes() for number in range(0, 600, 2)} == {b"kept" * 1024}


def plant(root):
    for name in FILES:
        write(root / name, secret("file"))
    wear(root)


def write_through_journal(raw, directory):
    root = max(disks.partitions(raw), key=lambda part: part["size"])
    directory.mkdir()
    run("mount", "-o", f"loop,data=journal,offset={root['start'] * 512},sizelimit={root['size'] * 512}", raw, directory)
    try:
        write(directory / "journalled", secret("journal"))
        (directory / "journalled").unlink()
    finally:
        run("umount", directory)


def check_filesystems(raw):
    for part in disks.partitions(raw):
        device = run("losetup", "--find", "--show", "--read-only", "--offset", part["start"] * 512, "--sizelimit", part["size"] * 512,
                     raw).stdout.strip()
        try:
            kind = run("blkid", "-p", "-s", "TYPE", "-o", "value", device, check=False).stdout.strip()
            if command := {"ext4": ["e2fsck", "-fn"], "xfs": ["xfs_repair", "-n"], "vfat": ["fsck.vfat", "-n"]}.get(kind):
                run(*command, device)
        finally:
            run("losetup", "--detach", device)


def test_ext4_with_its_journal_and_the_efi_partition(imagebake, here):
    def edit(root):
        plant(root)
        wear(root / "boot")

    image = disks.variant(standin("ubuntu24"), here / "in.raw", edit)
    write_through_journal(image, here / "mounted")
    esp = f"{image}@@{next(part for part in disks.partitions(image) if part['node'].endswith('15'))['start'] * 512}"
    for name, data in (("gone", secret("fat", 512)), ("kept", b"kept")):
        write(here / name, data)
        run("mcopy", "-i", esp, here / name, "::")
    run("mdel", "-i", esp, "::gone")
    assert secrets_in(data_of(image, here / "in.data")) >= {"file", "freed", "reserved", "journal", "fat"}

    imagebake.write("node.yaml", PROFILE)
    imagebake("apply", image, "--profile", "node.yaml", "-o", "out.raw", "-o", "out.qcow2", "-o", "out.raw.zst")
    assert secrets_in(data_of(here / "out.raw", here / "out.data")) == secrets_in(here / "out.qcow2") == set()
    run("zstd", "--decompress", "--sparse", here / "out.raw.zst", "-o", here / "unpacked.raw")
    run("qemu-img", "compare", here / "unpacked.raw", here / "out.raw")
    assert (here / "out.raw").stat().st_blocks < image.stat().st_blocks
    check_filesystems(here / "out.raw")
    with disks.mounted(here / "out.raw") as root:
        assert_intact(root)
        assert (root.parent / "esp/kept").read_text() == "kept"


@pytest.mark.slow
def test_xfs_in_the_clouds_formats(imagebake, here):
    image = disks.variant(standin("rocky10-gce"), here / "in.raw", plant)
    root_part = max(disks.partitions(image), key=lambda part: part["size"])
    offset = root_part["start"] * 512
    device = run("losetup", "--find", "--show", "--read-only", "--offset", offset, image).stdout.strip()
    try:
        first = run("xfs_db", "-r", "-c", "agf 0", "-c", "print flfirst", device).stdout.split()[-1]
        spare = run("xfs_db", "-r", "-c", "agfl 0", "-c", f"print bno[{first}]", device).stdout.split()[-1].split(":")[-1]
    finally:
        run("losetup", "--detach", device)
    with open(image, "r+b") as disk:  # as when XFS takes a freed block into its reserve
        disk.seek(offset + int(spare) * 4096)
        disk.write(secret("spare"))
    assert secrets_in(data_of(image, here / "in.data")) >= {"file", "freed", "spare"}

    imagebake.write("node.yaml", PROFILE)
    imagebake("apply", image, "--profile", "node.yaml", "--firewall", "none", "-o", "out.vhd", "-o", "out.vmdk", "-o", "out.tar.gz")
    run("tar", "--extract", "--file", here / "out.tar.gz", "--directory", here)
    for name in ("disk.raw", "out.vmdk", "out.vhd"):
        assert secrets_in(data_of(here / name, here / "out.data")) == set(), name
    check_filesystems(here / "disk.raw")
    with disks.mounted(here / "disk.raw") as root:
        assert_intact(root)


@pytest.mark.slow
def test_swap_small_blocks_and_what_lvm_has_freed(imagebake, here):
    image = disks.as_raw(standin("ubuntu24"), here / "in.raw")
    os.truncate(image, image.stat().st_size + (128 << 20))
    run("sfdisk", "--relocate", "gpt-bak-std", image)
    run("sfdisk", "--append", image, input=f"start={(image.stat().st_size - (127 << 20)) // 512}, size=120MiB, type=lvm\n")
    number = disks.partitions(image)[1]["node"].removeprefix(str(image))
    for kind in ("swap", "small", "removed"):
        write(here / kind, secret(kind, 1024))
    write(here / "kept", b"kept")
    disks.guestfish(f"""add {image} format:raw
        run
        pvcreate /dev/sda{number}
        vgcreate extra /dev/sda{number}
        lvcreate swap extra 16
        lvcreate small extra 16
        lvcreate removed extra 16
        mkswap /dev/extra/swap label:the-swap
        upload-offset {here}/swap /dev/extra/swap 4096
        upload-offset {here}/removed /dev/extra/removed 65536
        lvremove /dev/extra/removed
        mkfs ext4 /dev/extra/small blocksize:1024
        mount /dev/extra/small /
        upload {here}/small /gone
        sync
        upload {here}/kept /kept
        sync
        rm /gone
        umount /\n""")
    assert secrets_in(data_of(image, here / "in.data")) == {"swap", "small", "removed"}

    imagebake.write("node.yaml", PROFILE)
    imagebake("apply", image, "--profile", "node.yaml", "-o", "out.qcow2")
    assert secrets_in(here / "out.qcow2") == set()
    after = disks.guestfish(f"add-ro {here}/out.qcow2\nrun\nvfs-label /dev/extra/swap\nmount-ro /dev/extra/small /\ncat /kept\n")
    assert after.split() == ["the-swap", "kept"]
