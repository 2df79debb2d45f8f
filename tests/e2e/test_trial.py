"""The throwaway machine: its agent, its private network, the journal of a failing test, and the shell."""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
import termios
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
from harness.host import BUILD, fingerprint, run, standin

pytestmark = pytest.mark.slow


def test_a_machine_runs_commands_and_speaks_on_its_network(imagebake, top, here):
    program = imagebake.write("bin/unit_tests", "", 0o755)
    program.write_bytes((BUILD / "tests/unit_tests").read_bytes())  # the checkout may be closed to that user
    (here / "share").symlink_to(top / "prefix/share")
    environment = {"IMAGEBAKE_TEST_DISK": str(standin("debian13"))}
    assert "in 1 test case" in run(program, "[machine]", **imagebake.as_user(environment)).stdout


def test_a_failing_test_shows_its_journal_and_the_shell_finds_what_it_left(baked, imagebake, here):
    tests = [
        {"name": "earlier", "run": "logger said-before; sleep 1; true " + "#" * 200000},
        {"name": "fails", "run": "echo left-behind >/run/evidence; logger said-meanwhile; echo its-output; exit 3", "within": 5},
        {"name": "hangs", "run": "sleep 1000", "within": 2},
    ]
    imagebake.write("tests.yaml", json.dumps({"tests": tests}))
    image = baked("rocky").image
    before = fingerprint(image)
    command = [imagebake.program, "boot-test", image, "--node", "--with", "tests.yaml", "--shell", "--junit", "junit.xml"]
    script = "id -u; cat /run/evidence; getenforce; exit 0\n"
    result = run(*command, input=script, check=False, timeout=900, **imagebake.as_user())
    assert result.returncode == 1, result.stderr
    assert result.stdout.endswith("imagebake-verify: FAIL test-fails test-hangs\n0\nleft-behind\nEnforcing\n"), result.stdout
    failure = xml.parse(here / "junit.xml").find("*/testcase[@name='test-fails']/failure").text
    assert re.search(r"status 3\n\| its-output\nThe journal since it began.*said-meanwhile", failure, re.S), failure
    assert "said-before" not in failure
    assert fingerprint(image) == before and not list(imagebake.scratch.iterdir())


@contextlib.contextmanager
def on_terminal(imagebake, *arguments):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (31, 97))
    usual = termios.tcgetattr(ours)
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([imagebake.program, *arguments], **streams, **imagebake.as_user({"TERM": "dumb"})) as process:
        try:
            yield process, ours, usual
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def expect(terminal, text):
    shown = b""
    while text.encode() not in shown:
        assert select.select([terminal], [], [], 300)[0], f"no {text!r} in {shown[-2000:]!r}"
        shown += os.read(terminal, 65536)


def test_the_shell_has_a_terminal_which_a_signal_leaves_as_it_was(baked, imagebake):
    with on_terminal(imagebake, "boot-test", baked("rocky").image, "--shell") as (process, terminal, usual):
        expect(terminal, "root@")
        assert termios.tcgetattr(terminal) != usual
        os.write(terminal, b"stty size\r")
        expect(terminal, "31 97")
        termios.tcsetwinsize(terminal, (40, 120))
        os.write(terminal, b"sleep 1; stty size; sleep 1000\r")
        expect(terminal, "40 120")
        os.write(terminal, b"\x03")
        expect(terminal, "root@")

        [qemu] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
        assert termios.tcgetattr(terminal) == usual
        assert not Path("/proc", qemu).exists() and not list(imagebake.scratch.iterdir())
