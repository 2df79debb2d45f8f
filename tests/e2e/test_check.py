"""check, boot-test and doctor."""

import json
import os
import shutil
import xml.etree.ElementTree as xml

import pytest
from harness import disks
from harness.host import kernel_release, run, standin


def outcomes(document):
    return {check["name"]: check["outcome"] for check in document["checks"]}


def test_an_unbaked_image_gets_a_diagnosis(imagebake, here):
    text = imagebake("check", standin("rhel10-ami"), "--junit", "junit.xml", status=1).stdout
    for words in (
        "nf_conntrack_max: no such file or directory",
        "Extension conntrack revision 0 not supported",
        "Kernel error received: Invalid argument",
        f"kernel-modules-extra-{kernel_release()}",
        "nftables is not installed",
    ):
        assert words in text
    suite = xml.parse(here / "junit.xml").getroot()[0]
    failed = [case.get("name") for case in suite if case.find("failure") is not None]
    assert {"modules-present", "conntrack-sysctl", "ipset"} <= set(failed) and len(failed) == int(suite.get("failures"))


def test_a_baked_image_is_held_to_its_manifest(imagebake, here, baked):
    def drift(root):
        os.unlink(root / "etc/systemd/system/firewalld.service")
        os.removexattr(root / "etc/imagebake/host.nft", "security.selinux")
        disks.put(root, "/etc/sysctl.d/99-late\x1b[2J.conf", "net.ipv4.ip_forward=0\n")
        disks.put(root, "/etc/systemd/system/needy.service", "[Service]\n")

    assert set(outcomes(baked("rocky").report).values()) == {"pass"}
    result = imagebake(
        "check", disks.variant(baked("rocky").image, here / "in.raw", drift), "--json", "--junit", "junit.xml", status=1
    )
    assert json.loads(result.stdout)["failed"] == ["forwarding", "units-masked", "files", "labels", "configuration"]
    assert "\x1b" not in result.stdout + result.stderr
    assert "99-late\\x1b[2J.conf:1" in "".join(xml.parse(here / "junit.xml").getroot().itertext())


@pytest.mark.slow
@pytest.mark.parametrize("firmware", ["uefi", "bios"])
def test_boot_test_prints_the_verifiers_findings_under_the_names_of_check(imagebake, baked, firmware):
    result = imagebake.json("boot-test", baked("ubuntu").image, "--firmware", firmware)
    assert (result["result"], result["firmware"]) == ("pass", firmware)
    only_on_an_image = {"packages", "verifier", "files", "labels", "kernel", "configuration"}
    assert set(outcomes(result)) - {"boot-units"} == set(outcomes(baked("ubuntu").report)) - only_on_an_image


@pytest.mark.slow
def test_boot_test_shows_the_console_on_a_time_out(imagebake, baked):
    text = imagebake("boot-test", baked("rocky").image, "--firmware", "bios", "--timeout", "5", status=1).stdout
    assert "did not report within 5 s" in text and "The console ends" in text
    assert "not baked" in imagebake("boot-test", standin("rocky10-gce"), status=1).stderr


@pytest.mark.slow
def test_an_image_that_fails_at_boot_is_not_published(imagebake):
    """The hazard is accepted, so that only the boot can find its harm."""
    imagebake.write("node.yaml", "units: {mask: [systemd-modules-load]}\ndrop: {hazards: [boot-step-masked]}")
    assert "overlay is not loaded" in imagebake.refuses(
        standin("ubuntu24"), "--profile", "node.yaml", "--boot-test", status=1
    )


def test_doctor_tries_kvm_and_remembers_a_failure(top, here):
    """As root, who may open /dev/kvm if there is one."""
    environment = {"PATH": "/usr/bin:/bin", "XDG_CACHE_HOME": str(here / "cache")}
    first = run(top / "prefix/bin/imagebake", "doctor", "--json", env=environment)
    found = outcomes(json.loads(first.stdout))
    assert found["appliance"] == found["xfs"] == found["programs"] == "pass"
    assert ("KVM does not work" in first.stderr) == (found["kvm"] == "warn" and os.path.exists("/dev/kvm"))
    second = run(top / "prefix/bin/imagebake", "doctor", "--json", env=environment)
    assert "KVM does not work" not in second.stderr and outcomes(json.loads(second.stdout)) == found


@pytest.mark.slow
def test_a_kvm_that_dies_is_noticed_wherever_the_tests_run(top, here):
    qemu = shutil.which("qemu-system-x86_64")
    (here / "qemu").write_text(
        f'#!/bin/sh\ncase "$*" in *-pidfile*accel=kvm*|*accel=kvm*-pidfile*)\n'
        f'  echo "KVM internal error. Suberror: 1" >&2; exit 1;; esac\nexec {qemu} "$@"\n'
    )
    (here / "qemu").chmod(0o755)
    environment = {"PATH": "/usr/bin:/bin", "XDG_CACHE_HOME": str(here / "cache"), "LIBGUESTFS_HV": str(here / "qemu")}
    result = run(
        top / "prefix/bin/imagebake", "check", standin("rocky10-gce"), "--accel", "kvm", env=environment, check=False
    )
    assert result.returncode == 3 and ("KVM internal error" in result.stderr or not os.path.exists("/dev/kvm"))


def test_doctor_leaves_kvm_alone_when_emulation_is_asked_for(top, here):
    environment = {"PATH": "/usr/bin:/bin", "XDG_CACHE_HOME": str(here / "cache"), "IMAGEBAKE_ACCEL": "tcg"}
    result = run(top / "prefix/bin/imagebake", "doctor", "--json", env=environment)
    assert outcomes(json.loads(result.stdout))["kvm"] == "not-applicable"
    assert "KVM" not in result.stderr and "IMAGEBAKE_ACCEL" not in result.stdout


def test_doctor_names_the_command_for_what_is_missing(imagebake):
    text = imagebake("doctor", status=3, env={"PATH": "/nowhere", "SUPERMIN_KERNEL": "/etc/shadow"}).stdout
    assert "sudo apt-get install qemu-system-x86 qemu-utils" in text and "may not read /etc/shadow" in text
    assert "sudo apt-get install qemu-user-static" in text
