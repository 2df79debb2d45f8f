"""What earlier releases wrote and accepted, as tests/released/record recorded it, under today's program."""

import json
import re
import shutil

import pytest
import yaml
from harness import disks
from harness.host import CHECKOUT, run, standin

RELEASED = CHECKOUT / "tests/released"


@pytest.fixture(params=sorted(path.parent.name for path in RELEASED.glob("*/report.json")))
def release(request, here):
    shutil.copytree(RELEASED / "inputs", here, dirs_exist_ok=True)
    (here / "in.img").symlink_to(standin("ubuntu24"))
    return RELEASED / request.param


@pytest.fixture
def old_image(release, here):
    def edit(root):
        run("tar", "-C", root, "--keep-directory-symlink", "-xf", release / "files.tar.xz")
        for change in json.loads((release / "report.json").read_text())["changes"]:
            if change["change"] == "removed":
                (root / change["path"].lstrip("/")).unlink(missing_ok=True)

    return disks.variant(standin("ubuntu24"), here / "old.raw", edit)


def fields(value, path=""):
    """The place and type of every value in a document."""
    if isinstance(value, dict):
        return {field for key, inner in value.items() for field in fields(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for inner in value for field in fields(inner, f"{path}[]")}
    return set() if value is None else {(path, type(value))}


def assert_keeps_fields(release, name, document):
    old = json.loads((release / name).read_text())
    assert fields(old) - fields(document) == set()
    assert {check["name"] for check in old.get("checks", [])} <= {check["name"] for check in document.get("checks", [])}


def test_every_flag_and_choice_is_still_there(imagebake, release):
    def flags(text):
        found = re.findall(r"^ +((?:-\w, ?)?--[a-z-]+)(?: ([a-z][\w.|-]*))?", text, re.M)
        return {(name, choice) for names, choices in found for name in names.split(",") for choice in choices.split("|")}

    for page in release.glob("help/*.txt"):
        assert set() < flags(page.read_text()) <= flags(imagebake(page.stem, "--help").stdout)


def test_exit_statuses_are_as_they_were(imagebake, release):
    for line in (release / "exit-statuses.txt").read_text().splitlines():
        status, *arguments = line.split()
        imagebake(*arguments, status=int(status))


def test_profiles_mean_what_they_meant(imagebake, here, release):
    for path in release.glob("profiles/*.yaml"):
        old = yaml.safe_load(path.read_text())
        new = imagebake.json("profiles", shutil.copy(path, here / "printed.yaml"))
        assert old["sysctls"] == new["sysctls"] and old["files"] == new["files"] and old["units"] == new["units"]
        assert all(item in new["modules"][kind] for kind in ("load", "require") for item in old["modules"][kind])
        assert len(old["firewall"]["allow"]) <= len(new["firewall"]["allow"])
    old, new = json.loads((release / "ports.json").read_text()), imagebake.json("ports", "--profile", "node.yaml")
    assert all(flow in new["flows"] for flow in old["flows"])
    assert all(new["networks"][name] == network for name, network in old["networks"].items())
    assert_keeps_fields(release, "error.json", imagebake.json("check", "missing.qcow2", status=2))


def test_a_lock_still_gives_its_package(imagebake, here, release):
    shutil.copytree(release / "packages", here / "packages")
    arguments = ["--lock", shutil.copy(release / "lock.json", here), "--packages", "packages", "--offline"]
    [package] = imagebake.json("plan", "in.img", *arguments, "--write-lock", "again.json")["packages"]
    assert (package["name"], package["version"]) == ("tool", "1:2-3")
    assert_keeps_fields(release, "lock.json", json.loads((here / "again.json").read_text()))


@pytest.mark.slow
def test_its_image_checks_and_bakes_again_without_running_its_hook_twice(imagebake, here, release, old_image):
    checked = imagebake.json("check", old_image)
    assert_keeps_fields(release, "check.json", checked)
    warnings = [check["name"] for check in checked["checks"] if check["outcome"] == "warn"]
    assert warnings == (["nft-sets"] if release.name == "578a80f" else [])
    # The user's own rule is what allows enforcing without a CNI.
    report = imagebake.json("apply", old_image, "--firewall", "enforce", "--with", "kops", "-o", "new.qcow2")
    assert report["hooks"] == [] and {check["outcome"] for check in report["checks"]} <= {"pass", "not-applicable"}
    assert not [change for change in report["changes"] if change["change"] == "removed"]
    with disks.mounted(here / "new.qcow2") as root:
        assert [(root / path).read_text() for path in ("etc/token", "var/lib/hooked")] == ["secret", "ubuntu hello\n"]
        assert "9200-9210" in (root / "etc/imagebake/host.nft").read_text()


@pytest.mark.slow
def test_its_image_boots_and_so_does_a_second_bake_whose_documents_keep_their_fields(imagebake, release, old_image):
    assert_keeps_fields(release, "boot-test.json", imagebake.json("boot-test", old_image))
    assert imagebake.json("apply", old_image, "--profile", "node.yaml", "--boot-test")["hooks"] == []
    assert_keeps_fields(release, "plan.json", imagebake.json("plan", "in.img", "--profile", "node.yaml"))
    assert_keeps_fields(release, "report.json", imagebake.json("apply", "in.img", "--profile", "node.yaml", "--boot-test"))
