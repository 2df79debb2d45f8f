"""Every format from one bake, judged by other people's readers, and the disk of a bake that failed."""

import json
import os
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import disks
from harness.host import run, sha256, tool

MIB, GIB = 1 << 20, 1 << 30
NAMES = ["node.vmdk", "node.qcow2", "node.raw", "node.tar.gz", "node.vhd", "node.raw.xz", "node.raw.zst"]
SIZE = 67 * MIB + 4096  # neither cloud takes it as it is


@pytest.fixture(scope="module")
def outputs(new_product, small):
    product = new_product()
    image = disks.as_raw(small, product.directory / "in.raw")
    os.truncate(image, SIZE)
    run("sfdisk", "--relocate", "gpt-bak-std", image)
    flags = [word for name in NAMES for word in ("-o", name)]
    report = product.json("apply", image, *flags, "--checksums", "SHA256SUMS", "--keep-failed", "failed.qcow2")
    return SimpleNamespace(directory=product.directory, report=report, product=product)


def shell(outputs, script):
    return run("bash", "-eo", "pipefail", "-c", script, cwd=outputs.directory).stdout


def assert_lengthened(raw, original, size):
    """The partitions are the same, and the backup GPT is sound and at the new end."""
    verdict = run("sfdisk", "--verify", raw)
    assert "No errors detected" in verdict.stdout and verdict.stderr == ""
    with open(raw, "rb") as disk:
        assert disk.seek(-512, os.SEEK_END) == size - 512 and disk.read(8) == b"EFI PART"
    extents = [[(part["start"], part["size"], part["uuid"]) for part in disks.partitions(one)] for one in (raw, original)]
    assert extents[0] == extents[1]
    table = 34 * 512
    run("cmp", "--ignore-initial", table, "--bytes", SIZE - 2 * table, raw, original)


def test_the_report_and_the_checksums_name_every_output(outputs):
    listed = outputs.report["outputs"]
    assert [one["format"] for one in listed] == ["vmdk", "qcow2", "raw", "gce", "vhd", "raw.xz", "raw.zst"]
    assert outputs.report["output"] == listed[0] and listed[0]["sha256"] == sha256(outputs.directory / NAMES[0])
    assert shell(outputs, "sha256sum --strict --check SHA256SUMS").splitlines() == [f"{name}: OK" for name in NAMES]


@pytest.mark.parametrize("name", ["node.qcow2", "node.vmdk"])
def test_qemu_img_finds_the_same_sound_disk(outputs, name):
    assert "No errors" in shell(outputs, f"qemu-img check {name}")
    assert shell(outputs, f"qemu-img compare -f raw node.raw {name}") == "Images are identical.\n"


@pytest.mark.parametrize("program, name", [("xz", "node.raw.xz"), ("zstd", "node.raw.zst")])
def test_the_compressors_give_the_raw_disk_back(outputs, program, name):
    shell(outputs, f"{program} --decompress --stdout {name} | cmp - node.raw")


def test_gnu_tar_reads_one_gzip_member_with_a_disk_of_whole_gibibytes(outputs):
    shell(outputs, "gzip --test node.tar.gz; tar -xzf node.tar.gz")
    assert_lengthened(outputs.directory / "disk.raw", outputs.directory / "node.raw", GIB)


@pytest.mark.slow
def test_go_reads_a_disk_of_45000_extents(imagebake, here, small):
    image = disks.as_raw(small, here / "in.raw")
    with open(image, "r+b") as disk:
        end = disk.seek(0, os.SEEK_END)
        for number in range(1, 45001):
            os.pwrite(disk.fileno(), b"%d" % number, end + number * 128 * 1024)
        disk.truncate(6 * GIB)
    run("sfdisk", "--relocate", "gpt-bak-std", image)
    imagebake("apply", image, "--no-image-repos", "-o", "node.tar.gz", "-o", "node.raw")
    reader = Path(__file__).with_name("read_tarball.go")
    shell(imagebake, f"GOCACHE=$PWD/go GOTOOLCHAIN=local CGO_ENABLED=0 {tool('go')} build -o reader {reader}")
    shell(imagebake, "./reader <node.tar.gz | cmp - node.raw")


def test_the_vhd_is_fixed_and_of_whole_mebibytes(outputs):
    size = 68 * MIB
    with open(outputs.directory / "node.vhd", "rb") as vhd:
        assert vhd.seek(-512, os.SEEK_END) == size
        footer = vhd.read()
    assert footer[:8] == b"conectix" and struct.unpack(">QQ4xI", footer[40:64]) == (size, size, 2)
    shell(outputs, "qemu-img convert -f vpc -O raw node.vhd vhd.raw")
    assert_lengthened(outputs.directory / "vhd.raw", outputs.directory / "node.raw", size)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["node.vhd", "node.raw.zst"])
def test_the_new_formats_can_be_checked(outputs, name):
    assert "PASS: this baked image" in outputs.product("check", name).stdout


@pytest.mark.slow
def test_one_name_that_is_taken_meanwhile_publishes_none(imagebake, here, small):
    bake = imagebake.start("apply", small, "-o", "a.qcow2", "-o", "b.vmdk", "--checksums", "SUMS")
    assert any("Mount the image" in line for line in iter(bake.stderr.readline, ""))
    imagebake.write("b.vmdk", "somebody's")
    assert "b.vmdk exists" in bake.communicate(timeout=300)[1] and bake.returncode == 2
    assert sorted(os.listdir(here)) == ["b.vmdk", "tmp"] and (here / "b.vmdk").read_text() == "somebody's"


@pytest.mark.slow
def test_the_disk_of_a_failed_bake_is_kept_and_passes_for_nothing(imagebake, here, outputs):
    imagebake.write("node.yaml", "hooks: [{run: 'echo clue >/root/clue; echo it broke; exit 3'}]")
    arguments = ["--profile", "node.yaml", "-o", "out.qcow2", "--keep-failed", "failed.qcow2", "--report", "r.json"]
    imagebake.write("failed.qcow2", "of an earlier run")
    result = imagebake("apply", outputs.directory / "node.qcow2", *arguments, "--force", status=1)
    assert (here / "failed.qcow2").stat().st_mode & 0o777 == 0o600
    assert "kept as failed.qcow2" in result.stderr and not (here / "out.qcow2").exists()
    assert json.loads((here / "r.json").read_text())["failed_disk"] == "failed.qcow2"
    assert "backing-filename" not in disks.disk_info(here / "failed.qcow2")
    with disks.mounted(here / "failed.qcow2") as root:
        assert (root / "root/clue").read_text() == "clue\n"
        assert "it broke" in (root / "etc/imagebake-failed").read_text()
        assert run("chroot", root, "imagebake-verify", check=False).returncode != 0
        assert not (root / "etc/imagebake/manifest.json").exists()
    assert "bake" in imagebake.json("check", "failed.qcow2", status=1)["failed"]
    found = imagebake.json("inspect", "failed.qcow2")
    assert (found["baked"], found["failed_bake"]) == (False, True)
    assert "disk of a failed bake" in imagebake.refuses("failed.qcow2", status=1)
    assert "disk of a failed bake" in imagebake("boot-test", "failed.qcow2", status=1).stderr


@pytest.mark.slow
def test_a_disk_that_a_hook_filled_is_kept_and_marked_too(imagebake, small):
    imagebake.write("node.yaml", "hooks: [{run: cat /dev/zero >/full}]")
    result = imagebake("apply", small, "--profile", "node.yaml", "-o", "out.qcow2", "--keep-failed", "failed.qcow2", status=1)
    assert "No space left" in result.stderr and imagebake.json("inspect", "failed.qcow2")["failed_bake"]


def test_nothing_is_kept_of_a_bake_that_succeeds(outputs):
    assert not list(outputs.directory.glob("*failed*"))
