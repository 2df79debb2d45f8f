"""What a user sees while a bake runs, and afterwards."""

import contextlib
import os
import pty
import re
import subprocess
import tarfile
from types import SimpleNamespace

import pytest
from harness.host import ingredient, standin


def test_a_log_names_a_step_before_it_ends(imagebake, small):
    imagebake.write("node.yaml", "hooks: [{name: slow, run: echo started; sleep 100}]")
    bake = imagebake.start("apply", small, "--profile", "node.yaml", "-o", "out.qcow2")
    so_far = []
    while "| started" not in (line := bake.stderr.readline()):
        so_far.append(line)
        assert line
    bake.terminate()
    bake.communicate(timeout=30)
    assert so_far[-1] == "    ...  Run hook slow\n" and "\r" not in "".join(so_far)


@pytest.fixture(scope="module")
def on_a_terminal(new_product):
    """What a bake shows on its terminal, and its summary."""
    product = new_product()
    for number in range(20):
        product.write(f"tree/etc/kubernetes/{number}.conf", "x")
    product.write("tree/usr/bin/kubelet", "#!/bin/sh\n", 0o755)
    with tarfile.open(product.directory / "node.tar", "w") as tar:
        tar.add(product.directory / "tree", ".")
    product.write("node.yaml", "packages: [irqbalance]\nfiles: [{path: /, archive: node.tar}]")
    arguments = ["--profile", "node.yaml", "--packages", ingredient("deb-root") / "debs", *product.enforcing("worker", "flannel")]
    screen, terminal = pty.openpty()
    bake = subprocess.Popen(
        [product.program, "apply", standin("ubuntu24"), *arguments, "-o", "out.raw.xz"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        text=True,
        **product.as_user({"TERM": "xterm"}),
    )
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    summary = bake.communicate(timeout=60)[0]
    assert bake.returncode == 0, shown[-2000:]
    return SimpleNamespace(shown=shown, summary=summary)


@pytest.mark.slow
def test_a_terminal_shows_packages_and_bytes(on_a_terminal):
    assert re.search(rb"\] Install 2 packages: \d of 2 packages", on_a_terminal.shown)
    assert re.search(rb"\] Write out.raw.xz: [\d.]+ MiB of [\d.]+ MiB", on_a_terminal.shown)
    assert b"...  " not in on_a_terminal.shown


@pytest.mark.slow
def test_the_summary_leads_with_what_was_asked_for(on_a_terminal):
    asked_for, the_rest = on_a_terminal.summary.split("\n\n")
    assert asked_for.splitlines()[1].split()[:2] == ["+", "/usr/bin/kubelet"] and "and 13 more" in asked_for
    assert "+ irqbalance" in asked_for and "+ libnuma1" not in asked_for and "+ 1 more package" in asked_for
    assert "/etc/imagebake/host.nft" in the_rest and "It was not booted" in the_rest


@pytest.mark.slow
def test_a_plan_folds_the_ruleset_unless_it_is_asked_for_or_has_changed(imagebake, small):
    folded = imagebake("plan", small).stdout
    assert "--show-ruleset shows them" in folded and "+table inet imagebake" not in folded
    assert "+table inet imagebake" in imagebake("plan", small, "--show-ruleset").stdout
    imagebake("apply", small, "-o", "out.raw")
    assert re.search(r"^ +\+.*dport { 51820", imagebake("plan", "out.raw", "--with", "wireguard").stdout, re.M)
