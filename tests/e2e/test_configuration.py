"""With no boot, the image's own programs judge what the user has written."""

import json
import re

import pytest
from harness.host import standin

pytestmark = pytest.mark.slow

UNITS = "/etc/systemd/system"
SOUND = {
    "/etc/ssh/sshd_config.d/sound.conf": "PermitRootLogin no\n",
    "/etc/sudoers.d/sound": "ops ALL=(ALL) NOPASSWD: ALL\n",
    "/etc/udev/rules.d/90-sound.rules": 'SUBSYSTEM=="net", ENV{NM_UNMANAGED}="1"\n',
    f"{UNITS}/sound.service": "[Service]\nExecStart=/bin/true\n",
    f"{UNITS}/sound@.service": "[Service]\nExecStart=/bin/echo %i\n",
    f"{UNITS}/sound-later.service.d/own.conf": "[Service]\nNice=1\n",
}


def bake_arguments(imagebake, files, **more):
    entries = [{"path": path, "content": text, "mode": "0440" if "sudoers" in path else "0644"} for path, text in files.items()]
    imagebake.write("node.yaml", json.dumps({"files": entries} | more))
    return ["--profile", "node.yaml"]


def test_each_slip_is_named_by_the_program_that_would_read_it(imagebake):
    slips = {
        "/etc/sudoers.d/slip": "ops ALL=(ALL NOPASSWD: /bin/hush-hush\n",
        "/etc/udev/rules.d/90-slip.rules": 'SUBSYSTM=="net", ENV{A}="1"\n',
        "/etc/netplan/90-slip.yaml": "network: {version: 2, ethernet: {}}\n",
        f"{UNITS}/lost.service": "[Service]\nExecStart=/usr/local/bin/agent\n",
        f"{UNITS}/ssh.service.d/slip.conf": "[Service]\nRestrat=always\n",
    }
    hook = {"run": "echo PermitRootLogn no >/etc/ssh/sshd_config.d/slip.conf"}
    message = imagebake.refuses(standin("ubuntu24"), *bake_arguments(imagebake, SOUND | slips, hooks=[hook]), status=1)
    for fault in [
        "Bad configuration option: PermitRootLogn",
        "/etc/sudoers.d/slip:1:.*syntax error",
        "90-slip.rules:1 Invalid key 'SUBSYSTM'",
        "unknown key 'ethernet'",
        "lost.service: Command /usr/local/bin/agent is not executable",
        "slip.conf:2: Unknown key 'Restrat'",
    ]:
        assert re.search(fault, message), message
    assert "hush-hush" not in message and "systemd says: sound" not in message


@pytest.mark.parametrize("name", ["ubuntu24", "rocky10-gce"])
def test_sound_files_pass_and_a_unit_may_wait_for_its_program(imagebake, name):
    waiting = {f"{UNITS}/later.service": "[Unit]\nConditionPathExists=/opt/agent\n[Service]\nExecStart=/opt/agent\n"}
    report = imagebake.json("apply", standin(name), *bake_arguments(imagebake, SOUND | waiting), "-o", "out.qcow2")
    [check] = [check for check in report["checks"] if check["name"] == "configuration"]
    assert check["outcome"] == "warn" and check["detail"].count("\n") == 0 and "/opt/agent" in check["detail"]
