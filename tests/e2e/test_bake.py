"""Each of the three stand-ins, baked as a user who is not root."""

import pytest
from harness import disks
from harness.host import kernel_release, run, sha256
from harness.packages import el_repo

each_standin = pytest.mark.parametrize("name", ["rocky", "ubuntu", "rhel"])


@each_standin
def test_the_input_is_unchanged_and_the_output_is_the_users_own(baked, name):
    case = baked(name)
    assert case.before == case.after
    assert case.image.stat().st_uid != 0
    assert "backing-filename" not in disks.disk_info(case.image)
    assert case.report["output"]["sha256"] == sha256(case.image)
    assert not list(case.product.scratch.iterdir())


@each_standin
def test_the_tree_differs_by_exactly_what_the_report_lists(baked, name):
    case = baked(name)
    with disks.mounted(case.image) as root:
        after = disks.snapshot(root)
        machine_id = (root / "etc/machine-id").read_text() if (root / "etc/machine-id").exists() else None
        assert name == "ubuntu" or disks.mislabelled(root) == []
    changed = disks.differences(disks.tree_of(case.input), after)
    assert changed == disks.net_changes(case.report["changes"])
    assert machine_id == {"rhel": "uninitialized\n", "rocky": None, "ubuntu": ""}[name]
    untouchable = (
        "/boot",
        "/var/log",
        "/tmp",
        "/.autorelabel",
        "/etc/resolv.conf",
        "/etc/machine-id",
        "/usr/sbin/policy",
    )
    assert not [path for path in changed if path.startswith(untouchable)]


@each_standin
def test_apply_does_what_plan_said(baked, name):
    case = baked(name)

    def planned(document):
        return [
            (change["path"], change["change"], change["reason"])
            for change in document["changes"]
            if change["by"] == "plan"
        ]

    assert planned(case.plan) == planned(case.report) != []
    assert case.plan["packages"] == case.report["packages"]
    assert all(0 < need["needed"] < need["free"] for need in case.plan["space"]) and case.plan["space"]
    sysctls = next(change for change in case.plan["changes"] if change["path"].endswith("90-imagebake.conf"))
    assert "\n+net.ipv4.ip_forward = 1\n" in sysctls["diff"]


@pytest.mark.parametrize(
    "name, profile, mode",
    [
        ("rocky", "rocky10-gce", "uefi"),
        ("ubuntu", "ubuntu24", "uefi-preferred"),
        ("rhel", "rhel10-ami", "uefi-preferred"),
    ],
)
def test_the_profile_and_boot_mode_are_detected(baked, name, profile, mode):
    assert f"on top of {profile}, detected by ID=" in baked(name).stderr
    assert (baked(name).report["boot_mode"], baked(name).report["architecture"]) == (mode, "x86_64")


def test_the_extras_are_for_the_images_own_kernel_despite_a_newer_one(baked):
    case = baked("rhel")
    installed = {package["name"]: package["version"] for package in case.report["packages"]}
    assert set(installed) == {"nftables", "libnftnl", "kernel-modules-extra", "kernel-modules-extra-matched"}
    assert installed["kernel-modules-extra"].startswith(kernel_release().split("-")[0])
    assert [kernel["release"] for kernel in case.report["system"]["kernels"]] == [kernel_release()]
    assert list(el_repo().glob("kernel-modules-extra-6.12.999*"))


def test_only_the_needed_debs_are_taken(baked):
    assert {package["name"] for package in baked("ubuntu").report["packages"]} == {"irqbalance", "libnuma1"}


def test_the_sbom_lists_every_package_with_a_purl(baked):
    with disks.mounted(baked("ubuntu").image) as root:
        names = run("dpkg-query", f"--admindir={root}/var/lib/dpkg", "-W", "-f", "${Package}\n").stdout.split()
    libraries = [component for component in baked("ubuntu").sbom["components"] if component["type"] == "library"]
    assert sorted(component["name"] for component in libraries) == sorted(names)
    purls = [component.get("purl") for component in baked("rhel").sbom["components"]]
    assert "pkg:rpm/redhat/nftables@1.1.3-1.el10?arch=x86_64&distro=rhel-10.0&epoch=1&upstream=nftables-1.1.3-1.el10.src.rpm" in purls


@pytest.mark.parametrize(
    "name", ["rocky", pytest.param("ubuntu", marks=pytest.mark.slow), pytest.param("rhel", marks=pytest.mark.slow)]
)
def test_baking_again_changes_nothing_and_says_so(baked, imagebake, here, name):
    case = baked(name)
    result = imagebake("apply", case.image, "-o", "again.qcow2")
    assert "Nothing to change" in result.stdout and "from the image's manifest" in result.stderr
    assert disks.differences(disks.tree_of(case.image), disks.tree_of(here / "again.qcow2")) == {}
    assert "Nothing to change" in case.product("plan", case.image, *case.arguments, "--exit-code").stdout
