"""A boot test passes only a machine that has come up."""

import json

import pytest
from harness.host import standin


def unit(name, settings):
    return {"path": f"/etc/systemd/system/{name}.service", "content": f"{settings}\n[Install]\nWantedBy=multi-user.target\n"}


def failed_boot(imagebake, here, profile):
    """Returns the details of the checks that fail, by name."""
    imagebake.write("node.yaml", json.dumps(profile))
    arguments = ["--profile", "node.yaml", "--boot-test", "--firmware", "bios", "--report", "report.json"]
    message = imagebake("apply", standin("ubuntu24"), *arguments, "-o", "out.qcow2", status=1).stderr
    assert "was not published" in message and not (here / "out.qcow2").exists()
    checks = json.loads((here / "report.json").read_text())["boot_test"]
    assert not {check["outcome"] for check in checks} & {"warn", "could-not-check"}
    return {check["name"]: check["detail"] for check in checks if check["outcome"] == "fail"}


def test_each_unit_that_fails_is_named_with_its_journal_and_so_is_a_late_ones_harm(imagebake, here):
    units = {
        "agent": "[Service]\nExecStart=/bin/sh -c 'echo no licence; exit 3'",
        "looping": "[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart=/bin/sh -c 'sleep 2; exit 1'\nRestart=always",
        "first": "[Service]\nType=oneshot\nExecStart=/bin/false",
        "second": "[Unit]\nRequires=first.service\nAfter=first.service\n[Service]\nExecStart=/bin/sleep infinity",
        "google-probe": "[Service]\nExecStart=/bin/false",
        "sound-but-late": "[Unit]\nAfter=imagebake-verify.service\n[Service]\nType=oneshot\n"
        "ExecStart=/bin/sh -c 'sleep 5; sysctl net.ipv4.ip_forward=0'",
        "sound-once": "[Service]\nType=oneshot\nExecStart=/bin/true",
        "sound-resting": "[Unit]\nConditionPathExists=/nowhere\n[Service]\nExecStart=/bin/false",
    }
    # sshd's own test accepts this, since only the node knows its addresses.
    sshd = {"path": "/etc/ssh/sshd_config.d/listen.conf", "content": "ListenAddress 192.0.2.1\n"}
    files = [sshd, *(unit(*item) for item in units.items())]
    tests = [{"name": "never-tried", "run": "false", "within": 1}]
    failed = failed_boot(imagebake, here, {"files": files, "units": {"enable": list(units)}, "tests": tests})
    assert set(failed) == {"boot-units", "forwarding"}
    assert "net.ipv4.ip_forward is 0, not 1 (no file sets that, so a program did)" in failed["forwarding"]
    detail = failed["boot-units"]
    for words in [
        "agent.service has failed",
        "| no licence",
        "looping.service ends and restarts",
        "second.service was never started",
        "ssh.service has failed",
        "Cannot bind any address",
        "google-probe.service has failed (exit-code), as it may without a cloud",
    ]:
        assert words in detail, detail
    assert "sound" not in detail


@pytest.mark.slow
def test_a_boot_that_ends_in_emergency_mode_fails(imagebake, here):
    hook = {"run": "mkdir -p /srv; echo 'LABEL=data /srv ext4 defaults,x-systemd.device-timeout=5 0 0' >>/etc/fstab"}
    [(name, detail)] = failed_boot(imagebake, here, {"hooks": [hook]}).items()
    assert name == "boot-units" and "ends in emergency mode" in detail and "Dependency failed for srv.mount" in detail, detail


@pytest.mark.slow
def test_a_unit_that_waits_for_its_cloud_only_warns_and_sshd_is_still_tried(imagebake):
    waiting = unit("licence", "[Unit]\nBefore=ssh.service\n[Service]\nType=oneshot\nExecStart=/bin/sleep infinity")
    tests = [{"name": "sshd", "run": "systemctl is-active ssh"}]
    profile = {"files": [waiting], "units": {"enable": ["licence"]}, "verifier": {"needs_cloud": ["licence"]}, "tests": tests}
    imagebake.write("node.yaml", json.dumps(profile))
    report = imagebake.json("apply", standin("ubuntu24"), "--profile", "node.yaml", "-o", "out.qcow2", "--firmware", "bios")
    assert {check["name"]: check["outcome"] for check in report["boot_test"] if check["outcome"] != "pass"} == {"boot-units": "warn"}
    assert "licence.service has not finished starting" in report["warnings"][0]["message"]
    assert report["boot_test"][-1]["name"] == "test-sshd"
