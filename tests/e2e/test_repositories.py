"""Repositories as vendors really serve them. Where apt or dnf can say what is right, it does."""

import gzip
import hashlib
import shutil

import pytest
from harness import disks
from harness.host import ingredient, kernel_release, run, standin
from harness.packages import Signer, el_repo, make_rpm
from harness.server import Server, make_certificates

pytestmark = pytest.mark.slow

# Each suite's Release fields. Its binary-all is there, and stale where the name says so.
SUITES = {
    "unlisted-stale": "Architectures: amd64 arm64",
    "listed": "Architectures: all amd64",
    "listed-stale": "Architectures: all amd64",
    "unsupported-stale": "Architectures: all amd64\nNo-Support-for-Architecture-all: Packages",
    "other-target": "Architectures: all amd64\nNo-Support-for-Architecture-all: Contents",
    "silent": "Origin: test",
    "sha512": "Architectures: amd64",
    "hashed": "Architectures: amd64\nAcquire-By-Hash: yes",
}


def write_suite(top, suite):
    algorithm = "SHA512" if suite == "sha512" else "SHA256"
    release = f"Suite: {suite}\nDate: Thu, 01 Jan 2026 00:00:00 UTC\nComponents: main\n{SUITES[suite]}\n{algorithm}:\n"
    for arch in ("amd64", "all"):
        file = f"Filename: x.deb\nSize: 1\nSHA256: {hashlib.sha256(b'x').hexdigest()}"
        plain = f"Package: {suite}-{arch}\nVersion: 1\nArchitecture: {arch}\n{file}\n\n".encode()
        directory = top / f"dists/{suite}/main/binary-{arch}"
        (directory / f"by-hash/{algorithm}").mkdir(parents=True)
        for name, content in (("Packages", plain), ("Packages.gz", gzip.compress(plain))):
            digest = hashlib.new(algorithm, content).hexdigest()
            release += f" {digest} {len(content)} main/binary-{arch}/{name}\n"
            served = content + b"\n" if suite.endswith("stale") and arch == "all" else content
            (directory / (f"by-hash/{algorithm}/{digest}" if suite == "hashed" else name)).write_bytes(served)
    (top / f"dists/{suite}/Release").write_text(release)


def test_the_lists_that_are_fetched_are_those_that_apt_fetches(imagebake, here, forget_downloads):
    for suite in SUITES:
        write_suite(here / "served", suite)
    (here / "lists/partial").mkdir(parents=True)
    with Server(here / "served") as server:

        def asked_for():
            return {path for path, _ in server.requests if "binary-" in path and not path.endswith("/Packages")}

        imagebake.write("sources.list", "".join(f"deb [trusted=yes] {server.url} {suite} main\n" for suite in SUITES))
        settings = {
            "Dir::Etc::SourceList": here / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": here / "lists",
            "Dir::Cache": here,
            "APT::Architectures": "amd64",
            "Acquire::http::Proxy": "DIRECT",
        }
        run("apt-get", "update", *(f"-o{name}={value}" for name, value in settings.items()), check=False)
        by_apt = asked_for()
        server.requests.clear()

        imagebake.write("node.yaml", f"packages: [{', '.join(f'{suite}-amd64' for suite in SUITES)}, listed-all]")
        sources = [word for suite in SUITES for word in ("--repo", f"{server.url} {suite} main")]
        options = ["--profile", "node.yaml", "--no-image-repos", "--allow-unsigned"]
        result = imagebake("plan", standin("ubuntu24"), *options, *sources, env=forget_downloads())
        assert asked_for() == by_apt and len(by_apt) == len(SUITES) + 4
    assert "cannot be used" not in result.stderr


def with_repository(image, to, text):
    return disks.variant(image, to, lambda root: disks.put(root, "/etc/yum.repos.d/own.repo", "[own]\n" + text))


def test_a_key_comes_only_over_https_and_serves_a_lock_too(imagebake, here, forget_downloads):
    repo = shutil.copytree(el_repo(), here / "repo")
    with Signer(own=True) as vendor:
        vendor.sign_rpm(*repo.glob("nftables-*"))
        imagebake.write("repo/key.asc", vendor.public_key())
    run("createrepo_c", "--quiet", "--no-database", repo)
    trust = {"SSL_CERT_FILE": "server.crt"}
    with Server(repo) as plain, Server(repo, tls=make_certificates(here)[:2]) as secure:
        image = with_repository(standin("rhel10-ami"), here / "in.raw", f"baseurl={plain.url}\ngpgkey={secure.url}/key.asc\n")
        imagebake("plan", image, "--write-lock", "lock.json", env=forget_downloads() | trust)
        cache = forget_downloads() | trust
        assert "nftables" in imagebake("plan", image, "--lock", "lock.json", env=cache).stdout
        assert "nftables" in imagebake("plan", image, "--lock", "lock.json", "--offline", env=cache).stdout

        secure.fault = lambda request: request.reply(302, Location=plain.url + request.path)
        message = imagebake("plan", image, "--write-lock", "other.json", status=1, env=forget_downloads() | trust).stderr
        assert "without TLS proves nothing" in message and "/key.asc" not in dict(plain.requests)


def test_without_the_marker_package_the_next_kernel_update_draws_a_warning(imagebake, here):
    repo = shutil.copytree(el_repo(), here / "repo", ignore=shutil.ignore_patterns("*-matched-*"))
    for directory, count in ((repo, 1), (el_repo(), 0)):
        warnings = imagebake.json("plan", standin("rhel10-ami"), "--packages", directory, "--offline")["warnings"]
        assert sum("kernel-modules-extra-matched is not installed" in item["message"] for item in warnings) == count


def test_kernel_devel_is_no_kernel_and_is_taken_for_the_images_own(imagebake, here):
    repo = ingredient("rocky10-dracut") / "repo"
    make_rpm(here / "newer", "kernel-devel", "7", relations="Provides: installonlypkg(kernel)")
    imagebake.write("node.yaml", "packages: [kernel-devel]")
    plan = imagebake.json("plan", standin("rocky10-gce"), "--profile", "node.yaml", "--packages", repo, "--packages", "newer")
    [package] = plan["packages"]
    assert package["name"] == "kernel-devel" and package["version"].startswith(kernel_release().split("-")[0])


def test_a_package_that_merely_provides_a_name_does_only_until_a_real_one_is_on_offer(imagebake, here):
    make_rpm(here / "small", "tool-minimal", relations="Provides: tool, virtual")
    make_rpm(here / "full", "tool")
    run("createrepo_c", "--quiet", "--no-database", here / "full")
    imagebake.write("virtual.yaml", "packages: [virtual]")
    imagebake.write("tool.yaml", "packages: [virtual, tool]")
    sources = ["--no-image-repos", "--packages", "small"]
    first = imagebake.json("apply", standin("rocky10-gce"), "--profile", "virtual.yaml", *sources, "-o", "one.qcow2")
    assert [package["name"] for package in first["packages"]] == ["tool-minimal"]
    assert {check["outcome"] for check in first["checks"]} == {"pass"}
    assert "Find packages" not in imagebake("plan", "one.qcow2", "--exit-code").stderr
    assert "merely provides" in imagebake("check", "one.qcow2", "--profile", "tool.yaml").stdout
    second = imagebake.json("plan", "one.qcow2", "--profile", "tool.yaml", *sources, "--repo", "full")
    assert [package["name"] for package in second["packages"]] == ["tool"]
