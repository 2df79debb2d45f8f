"""What a user sees while a bake runs, and afterwards."""

import contextlib
import os
import pty
import re
import subprocess
import tarfile

from harness.host import ingredient, standin


def test_a_log_names_a_step_before_it_ends(imagebake):
    imagebake.write("node.yaml", "hooks: [{name: slow, run: echo started; sleep 100}]")
    bake = imagebake.start("apply", standin("ubuntu24"), "--profile", "node.yaml", "-o", "out.qcow2")
    so_far = []
    while "| started" not in (line := bake.stderr.readline()):
        so_far.append(line)
        assert line
    bake.terminate()
    bake.communicate(timeout=30)
    assert so_far[-1] == "    ...  Run hook slow\n" and "\r" not in "".join(so_far)


def test_a_terminal_shows_packages_and_bytes(imagebake):
    imagebake.write("node.yaml", "packages: [irqbalance]")
    screen, terminal = pty.openpty()
    arguments = ["--profile", "node.yaml", "--packages", ingredient("deb-root") / "debs", "-o", "out.raw.xz"]
    bake = subprocess.Popen(
        [imagebake.program, "apply", standin("ubuntu24"), *arguments],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        **imagebake.as_user({"TERM": "xterm"}),
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    assert bake.wait() == 0
    assert re.search(rb"\] Install 2 packages: \d of 2 packages", shown)
    assert re.search(rb"\] Write out.raw.xz: [\d.]+ MiB of [\d.]+ MiB", shown)
    assert b"...  " not in shown


def test_the_summary_leads_with_what_was_asked_for(imagebake, here):
    for number in range(20):
        imagebake.write(f"tree/etc/kubernetes/{number}.conf", "x")
    imagebake.write("tree/usr/bin/kubelet", "#!/bin/sh\n", 0o755)
    with tarfile.open(here / "node.tar", "w") as tar:
        tar.add(here / "tree", ".")
    imagebake.write("node.yaml", "packages: [irqbalance]\nfiles: [{path: /, archive: node.tar}]")
    arguments = ["--profile", "node.yaml", "--packages", ingredient("deb-root") / "debs"]
    result = imagebake("apply", standin("ubuntu24"), *arguments, *imagebake.enforcing("worker", "flannel"), "-o", "o.qcow2")
    asked_for, the_rest = result.stdout.split("\n\n")
    assert asked_for.splitlines()[1].split()[:2] == ["+", "/usr/bin/kubelet"] and "and 13 more" in asked_for
    assert "+ irqbalance" in asked_for and "+ libnuma1" not in asked_for and "+ 1 more package" in asked_for
    assert "/etc/imagebake/host.nft" in the_rest and "It was not booted" in the_rest


def test_a_plan_folds_the_ruleset_unless_it_is_asked_for_or_has_changed(imagebake, baked):
    folded = imagebake("plan", standin("ubuntu24")).stdout
    assert "--show-ruleset shows them" in folded and "+table inet imagebake" not in folded
    assert "+table inet imagebake" in imagebake("plan", standin("ubuntu24"), "--show-ruleset").stdout
    assert re.search(r"^ +\+.*dport { 51820", imagebake("plan", baked("rocky").image, "--with", "wireguard").stdout, re.M)
