"""Whole nodes of the other kinds: EL, containerd 2, arm64, and tests without Kubernetes."""

import json
import re

import pytest
from harness import disks
from harness.containers import blobs_in, pinned_images, with_digest_names
from harness.host import ingredient, run, standin
from harness.nodes import STAGES, Sources, fingerprint_of, outcomes, package_arguments
from harness.server import Server

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sources():
    with Sources() as served:
        yield served


def bake_and_run_pod(imagebake, sources, image, *arguments):
    report = imagebake.json(
        "apply", image, "--profile", "node.yaml", *arguments, "-o", "out.qcow2", "--boot-test=node", env=sources.env, timeout=1800
    )
    assert [outcomes(report["boot_test"])[stage] for stage in STAGES] == ["pass"] * len(STAGES)
    return report


def test_an_el_worker_runs_a_pod_under_selinux(imagebake, here, sources):
    imagebake.write("node.yaml", sources.kubernetes() + "generalize: true")
    bake_and_run_pod(imagebake, sources, standin("rocky10-gce"), *package_arguments("el"), *imagebake.enforcing("worker", "calico-bgp"))
    for_workers = {sources.images[short]: sources.digests[sources.images[short]] for short in ("pause", "kube-proxy")}
    with disks.mounted(here / "out.qcow2") as root:
        assert pinned_images(root) == with_digest_names(for_workers)
        assert disks.mislabelled(root) == []
        assert "kubelet-0:1.34." in (root / "etc/dnf/plugins/versionlock.list").read_text()
        run("rpm", "--root", root, "--dbpath", "/usr/lib/sysimage/rpm", "--query", "container-selinux", "containerd.io")


def test_containerd_2_gets_its_own_config_version_and_kubeadm_another_registry(imagebake, here, sources):
    drop_in = 'version = 3\n[plugins."io.containerd.cri.v1.runtime"]\nmax_container_log_line_size = 12345\n'
    more = {
        "files": [{"path": "/etc/containerd/conf.d/own.toml", "content": drop_in}],
        "tests": [{"name": "drop-in", "run": "containerd config dump | grep 12345"}],
    }
    imagebake.write("own.yaml", json.dumps(more))
    imagebake.write("node.yaml", sources.kubernetes(registry="registry.example", skip_images=["kube-proxy"]) + "components: [own.yaml]")
    newer = ["--packages", ingredient("containerd2") / "debs"]
    report = bake_and_run_pod(imagebake, sources, standin("ubuntu24"), *package_arguments("deb"), *newer)
    assert {check["outcome"] for check in report["boot_test"]} == {"pass"}
    slips = 'version = 3\n[plugins."io.containerd.cri.v1.images".registry]\nconfig_pth = "/srv"\n'
    slips += '[plugins."io.containerd.cri.v1.images".registry.mirrors."docker.io"]\nendpoint = ["https://mirror.example"]\n'
    imagebake.write("slips.yaml", json.dumps({"files": [{"path": "/etc/containerd/conf.d/slips.toml", "content": slips}]}))
    message = imagebake.refuses("out.qcow2", "--with", "slips.yaml", status=1)
    assert re.search(r"slips.toml:3: containerd 2\S+ does not know 'config_pth'", message), message
    assert "slips.toml: containerd runs without CRI" in message and "own.toml" not in message
    assert [image["name"] for image in report["images"]] == [sources.images["pause"].replace("k8s.io", "example")]
    with disks.mounted(here / "out.qcow2") as root:
        assert "\nversion = 3\n" in (root / "etc/containerd/config.toml").read_text()


def test_a_baked_debian_becomes_a_node_with_the_runtime_from_its_own_archive_and_goes_back(imagebake, here, sources):
    imagebake("apply", standin("debian13"), "-o", "plain.qcow2")
    imagebake.write("sites.yaml", sources.kubernetes())
    home = {name: sources.env[name] for name in ("HOME", "REGISTRY_AUTH_FILE")}
    report = imagebake.json("apply", "plain.qcow2", "--with", "sites.yaml", "-o", "node.qcow2", "--boot-test=node", env=home, timeout=1800)
    assert {"containerd", "runc", "iptables", "kubelet"} <= {package["name"] for package in report["packages"]}
    assert outcomes(report["checks"])["runtime"] == outcomes(report["boot_test"])[STAGES[-1]] == "pass"

    imagebake.write("bare.yaml", "packages: [{name: containerd, absent: true}]\ndrop: {kubernetes: true}")
    report = imagebake.json("apply", "node.qcow2", "--profile", "bare.yaml", "-o", "bare.qcow2")
    assert {image["change"] for image in report["images"]} == {"removed"} and report["image"]["kubernetes"] is None
    with disks.mounted(here / "bare.qcow2") as root:
        assert blobs_in(root) == set()


def test_an_arm64_image_imports_its_own_platform_with_its_own_containerd(imagebake, here, sources):
    digest = sources.registry.publish("agent:1")
    with Server(ingredient("runtime-repo", "aarch64") / "docker") as docker:
        key = ingredient("runtime-repo", "aarch64") / "docker/linux/rhel/gpg"
        site = docker.url + "/linux/rhel"
        repository = {"url": site + "/10/$basearch/stable", "key_url": site + "/gpg", "fingerprints": [fingerprint_of(key)]}
        profile = {"repositories": [repository], "packages": ["containerd.io"], "images": ["registry.example/agent:1"]}
        imagebake.write("node.yaml", json.dumps(profile))
        arguments = ["--profile", "node.yaml", *package_arguments("el", "aarch64"), "-o", "out.qcow2"]
        report = imagebake.json("apply", standin("rhel10-ami", "aarch64"), *arguments, env=sources.env, timeout=2400)
    assert outcomes(report["checks"])["pinned-images"] == "pass"
    with disks.mounted(here / "out.qcow2") as root:
        assert pinned_images(root) == with_digest_names({"registry.example/agent:1": digest})
        blobs = b"".join(path.read_bytes() for path in root.glob("var/lib/containerd/*/blobs/sha256/*"))
    assert b'"architecture":"arm64"' in blobs and b'"architecture":"amd64"' not in blobs


def test_tests_run_without_kubernetes_and_each_failure_shows_its_output(baked, imagebake):
    tests = [
        {"name": "in-time", "run": "[ -e /run/tried ] || { touch /run/tried; exit 1; }\nsleep 1000 &"},
        {"name": "fails", "run": "echo 'é, \"quoted\"' >&2; exit 3", "within": "5s"},
        {"name": "hangs", "run": "sleep 1000", "within": 2},
        {"name": "long", "run": "true " + "#" * 47000},
    ]
    imagebake.write("tests.yaml", json.dumps({"tests": tests}, ensure_ascii=False))
    assert "no node to test" in imagebake("boot-test", baked("rhel").image, "--node", status=1).stderr
    result = imagebake.json("boot-test", baked("rhel").image, "--node", "--with", "tests.yaml", "--firmware", "bios", status=1)
    assert result["failed"] == ["test-fails", "test-hangs"] and outcomes(result["checks"])["test-long"] == "pass"
    assert 'status 3\n| é, "quoted"' in result["checks"][-3]["detail"]
