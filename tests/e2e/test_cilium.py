"""The shipped playbook, under real Ansible, against a mock of Cilium's host firewall."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness.host import CHECKOUT, eventually, run, standin
from harness.machine import Machine
from harness.network import Namespace
from harness.product import NETWORKS

LONG_COMMAND = "sleep 30; echo finished"


@pytest.mark.slow
def test_an_early_command_hangs_and_the_playbook_avoids_that(imagebake, here):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", here / "key")
    shutil.copy(Path(__file__).with_name("mock_cilium.py"), here)
    imagebake.write(
        "node.yaml",
        json.dumps(
            {
                "components": ["worker", "cilium-host-firewall"],
                "firewall": {"mode": "enforce", "networks": NETWORKS},
                "verifier": {"cilium_settle": 5},
                "units": {"enable": ["mock-cilium"]},
                "files": [
                    {"path": "/root/.ssh/authorized_keys", "source": "key.pub"},
                    {"path": "/opt/mock_cilium.py", "source": "mock_cilium.py"},
                    {
                        "path": "/etc/systemd/system/mock-cilium.service",
                        "content": "[Service]\nExecStart=python3 /opt/mock_cilium.py\n[Install]\nWantedBy=multi-user.target\n",
                    },
                ],
            }
        ),
    )
    imagebake("apply", standin("ubuntu24"), "--profile", "node.yaml", "-o", "node.qcow2")
    options = [
        "-F",
        "/dev/null",
        "-o",
        f"IdentityFile={here}/key",
        "-o",
        "StrictHostKeyChecking=no",
        "-o",
        "UserKnownHostsFile=/dev/null",
    ]

    with Namespace() as space:
        space.offer_guest_link()
        with Machine(here / "node.qcow2", network=space) as node:
            node.wait_for_boot()
            assert node("imagebake-verify ready") == "ready"
            assert "not healthy yet" in node("imagebake-verify ready --expect-cilium", status=1)
            node("mkdir -p /etc/cni/net.d; touch /etc/cni/net.d/05-cilium.conflist; sync")
            assert "not healthy yet" in node("imagebake-verify ready", status=1)
            assert "clientaliveinterval 15" in node("sshd -T")
            eventually(lambda: "10.99.0.2" in node("ip -br address"))

            early = space(
                "timeout", "55", "ssh", *options, "root@10.99.0.2", "echo started; " + LONG_COMMAND, check=False
            )
            assert (early.returncode, early.stdout) == (124, "started\n")
            assert "healthy for 0 s of 5 s" in node("imagebake-verify ready", status=1)

            (here / "hosts").write_text(
                f"[k8s_cluster]\nnode ansible_host=10.99.0.2 ansible_python_interpreter=/usr/bin/python3 "
                f"ansible_ssh_common_args='{' '.join(options)}'\n"
            )
            (here / "site.yml").write_text(
                json.dumps(
                    [
                        {"import_playbook": str(CHECKOUT / "hooks/ansible/reboot.yml")},
                        {"hosts": "all", "gather_facts": False, "tasks": [{"raw": LONG_COMMAND + " >/run/done"}]},
                    ]
                )
            )
            environment = os.environ | {
                "HOME": str(here),
                "LC_ALL": "C.UTF-8",
                "ANSIBLE_SSH_ARGS": "-o ControlMaster=no",
            }
            played = space(
                "/usr/bin/ansible-playbook", "-i", here / "hosts", here / "site.yml", env=environment, input=""
            )
            assert "failed=0" in played.stdout and "unreachable=0" in played.stdout
            assert node.console.read_text(errors="replace").count("imagebake-verify: PASS") == 2
            assert space("ssh", *options, "root@10.99.0.2", "cat /run/done").stdout == "finished\n"
