"""What a run prints and leaves behind is true of that run, and shows no secret."""

import json
import os
import signal
import xml.etree.ElementTree as xml
from types import SimpleNamespace

import pytest
from harness import disks
from harness.host import eventually, run, sha256
from harness.product import USER

RESULTS = ["--report", "report.json", "--junit", "junit.xml"]
LATIN_1 = os.fsdecode(b"caf\xe9")
PROFILE = """
files:
  - {path: /root/.ssh/authorized_keys, source: keys}
  - {path: /opt/tree, source: tree}
  - {path: /root/shut-away, content: "hush-in-root\\n"}
  - {path: /etc/motd, source: motd}
  - {path: /etc/never, content: x, if_exists: /etc/nowhere}
hooks: [{name: agent, run: 'true hush-hook-VERSION; test ${#A_TOKEN} = 8', env: {A_TOKEN: hush-env}}]
"""


def bake(product, image, version):
    product.write("keys", f"hush-key-{version}\n", 0o600)
    product.write("motd", f"welcome\nrelease {version}\n```\n")
    product.write("node.yaml", PROFILE.replace("VERSION", version))
    run("chown", "-R", USER.pw_name, product.directory)
    plan = product("plan", image, "--profile", "node.yaml").stdout if version == "1" else ""
    results = ["--report", f"{version}.json", "--junit", f"{version}.xml", "--sbom", f"{version}.sbom"]
    baked = product("apply", image, "--profile", "node.yaml", "-o", f"{version}.qcow2", "-v", *results)
    return plan + baked.stdout + baked.stderr


@pytest.fixture(scope="module")
def two(new_product, small):
    product = new_product()
    product.write(f"tree/{LATIN_1}", "open\n")
    (product.directory / "tree/link").symlink_to(LATIN_1)
    product.write("tree/closed/token", "hush-in-tree\n").parent.chmod(0o700)
    return SimpleNamespace(product=product, here=product.directory, printed=bake(product, small, "1") + bake(product, small, "2"))


def test_what_is_private_stays_so_and_is_never_shown(two):
    with disks.mounted(two.here / "2.qcow2") as root:
        paths = ["root/.ssh/authorized_keys", "opt/tree/closed/token", "opt/tree/closed", f"opt/tree/{LATIN_1}"]
        assert [(root / path).stat().st_mode & 0o777 for path in paths] == [0o600, 0o600, 0o700, 0o644]
        hashes = [sha256(root / path) for path in (*paths[:2], "root/shut-away")]
    shown = two.printed + "".join((two.here / name).read_text() for name in ("2.json", "2.xml", "2.sbom"))
    assert "+release 1" in shown and "Run hook" in shown and not [secret for secret in ["hush", *hashes] if secret in shown]


def test_a_latin_1_name_is_baked_and_found_again(two):
    with disks.mounted(two.here / "2.qcow2") as root:
        assert (root / "opt/tree/link").read_text() == "open\n"
    assert not two.product.json("plan", "2.qcow2")["changed"]


def test_a_skipped_entry_and_the_want_of_a_boot_are_told(two):
    assert two.printed.count("Skipped /etc/never, since there is no /etc/nowhere.") == 3
    assert json.loads((two.here / "2.json").read_text())["skipped"] == [{"path": "/etc/never", "if_exists": "/etc/nowhere"}]
    assert "It was not booted" in two.printed
    assert xml.parse(two.here / "2.xml").find("*/testcase[@name='boot']/skipped") is not None


@pytest.mark.parametrize("suffix", ["qcow2", "json"])
def test_diff_shows_a_changed_hook_and_key_and_neither_secret(two, suffix):
    text = two.product("diff", f"1.{suffix}", f"2.{suffix}", "--exit-code", status=1).stdout
    assert "! agent: ran -> ran, other private content" in text and "hush" not in text
    assert "! /root/.ssh/authorized_keys: file 0600 0:0, 11 bytes -> file 0600 0:0, 11 bytes, other private content" in text
    assert "shut-away" not in text and "\n ```" not in text
    assert ("-    release 1\n+    release 2\n" in text) == (suffix == "qcow2")


def test_secrets_under_another_key_are_not_called_the_same(two):
    two.product("diff", "2.json", "2.qcow2", "--exit-code")
    text = two.product("diff", "2.json", "2.qcow2", "--exit-code", status=1, env={"IMAGEBAKE_DIFF_KEY": "other"}).stdout
    assert "not to be compared without the same IMAGEBAKE_DIFF_KEY" in text


@pytest.fixture
def green(two, here):
    """The results of an earlier run. Calling it says whether both now tell of a failure."""
    for name, earlier in (("report.json", "1.json"), ("junit.xml", "1.xml")):
        run("install", "-o", USER.pw_name, "-m", "644", two.here / earlier, here / name)
    return lambda: "errors" in json.loads((here / "report.json").read_text()) and "<error" in (here / "junit.xml").read_text()


@pytest.mark.parametrize("arguments", [["missing.qcow2"], ["in.img", "--profle", "x"], ["in.img", "--lock", "none"], ["in.img", "-o", "x"]])
def test_a_run_that_is_refused_at_the_door_outdates_the_last_ones_results(imagebake, here, small, green, arguments):
    (here / "in.img").symlink_to(small)
    imagebake.write("x", "")
    message = imagebake("apply", *arguments, *RESULTS, status=2).stderr
    assert green() and json.loads((here / "report.json").read_text())["errors"][0]["message"] in message


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_so_does_one_that_is_ended(imagebake, here, small, green, number):
    with imagebake.start("apply", small, "-o", "out.qcow2", *RESULTS) as process:
        assert eventually(lambda: "Start the appliance" in process.stderr.readline())
        process.send_signal(number)
    assert green() and not (here / "out.qcow2").exists()


def test_a_forgotten_value_costs_no_image(imagebake):
    image = imagebake.write("disk.raw", "precious")
    os.chown(image, USER.pw_uid, USER.pw_gid)
    imagebake("apply", "--report", image, status=2)
    assert image.read_text() == "precious"


def test_a_failing_hooks_command_is_never_shown(imagebake, here, small):
    imagebake.write("node.yaml", "hooks:\n  - run: |\n      #!/bin/bash\n      login --password hush )")
    result = imagebake("apply", small, "--profile", "node.yaml", "-o", "out.qcow2", "-v", *RESULTS, status=1)
    assert "node.yaml:2:5: error: hook 'run' failed with status 2" in result.stderr
    assert "hush" not in result.stderr + (here / "report.json").read_text() + (here / "junit.xml").read_text()


def test_no_disk_is_published_without_its_lock_and_sbom(imagebake, here, small):
    arguments = ["-o", "out.qcow2", "--write-lock", "lock.json", "--sbom", "sbom.json"]
    with imagebake.start("apply", small, *arguments) as process:
        assert eventually(lambda: "Start the appliance" in process.stderr.readline())
        (here / "sbom.json").mkdir()
        assert "sbom.json" in process.communicate()[1] and process.returncode == 3
    assert not (here / "out.qcow2").exists() and not (here / "lock.json").exists()
