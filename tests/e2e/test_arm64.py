"""An aarch64 image on this x86_64 host, as a user who is not root."""

from pathlib import Path

import pytest
from harness import disks
from harness.host import run, standin
from harness.packages import el_repo

pytestmark = pytest.mark.slow


def test_it_is_baked_with_its_own_rpm_and_boots_to_pass(imagebake, here):
    imagebake.write("node.yaml", "hooks: [{run: 'echo $IMAGEBAKE_ARCH $(uname -m) >/etc/seen; rpm -V nftables'}]")
    report = imagebake.json(
        "apply",
        standin("rhel10-ami", "aarch64"),
        "--profile",
        "node.yaml",
        "--repo",
        el_repo("aarch64"),
        *imagebake.enforcing("worker", "calico-bgp"),
        "-o",
        "out.qcow2",
        "--boot-test",
    )
    assert (report["architecture"], report["boot_mode"]) == ("aarch64", "uefi")
    assert {package["architecture"] for package in report["packages"]} == {"aarch64"}
    assert {check["outcome"] for check in report["checks"] + report["boot_test"]} == {"pass"}
    with disks.mounted(here / "out.qcow2") as root:
        assert (root / "etc/seen").read_text() == "aarch64 aarch64\n"
        assert disks.mislabelled(root) == [] and not list(root.glob("usr/bin/qemu*"))
    assert "PASS" in imagebake("check", "out.qcow2").stdout


def test_a_missing_emulator_or_verifier_is_said_before_any_work(imagebake, here, top):
    (here / "bin").mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith("qemu-aarch64"):
            (here / "bin" / program.name).symlink_to(program)
    arguments = [standin("rhel10-ami", "aarch64"), "--packages", el_repo("aarch64")]
    imagebake("plan", *arguments)
    message = imagebake.refuses(*arguments, status=3, env={"PATH": str(here / "bin")})
    assert "qemu-user-static" in message and "Find packages" not in message

    run("cp", "-a", top / "prefix", here / "prefix")
    (here / "prefix/share/imagebake/verifier/aarch64").unlink()
    imagebake.program = here / "prefix/bin/imagebake"
    assert "g++-aarch64-linux-gnu" in imagebake.refuses(*arguments, status=3)
