"""Whom a source is trusted with and for, how its outages are borne, and what a later bake knows of it."""

import json
import shutil
import time

import pytest
from harness import disks
from harness.host import ingredient, run, standin
from harness.nodes import fingerprint_of
from harness.packages import Signer, el_repo, index_debs, make_deb, make_rpm
from harness.server import Server

slow = pytest.mark.slow
OWN = ["--profile", "node.yaml", "--no-image-repos"]


def names(document):
    return {package["name"] for package in document["packages"]}


def flat_repository(directory, *packages, signer=None):
    for name in packages:
        make_deb(directory, name)
    index_debs(directory, signer)
    return directory


def write_profile(imagebake, packages, repositories):
    imagebake.write("node.yaml", json.dumps({"packages": packages, "repositories": repositories}))


def test_a_token_and_a_waiver_are_for_one_source(imagebake, here, small):
    image, token = small, {"IMAGEBAKE_REPO_TOKEN": "s3cret"}
    with Server(flat_repository(here / "a", "a")) as own, Server(flat_repository(here / "b", "b")) as other:
        write_profile(imagebake, ["a"], [own.url, other.url])
        refusal = imagebake("plan", image, *OWN, status=2, env=token).stderr
        assert "which server is to get IMAGEBAKE_REPO_TOKEN" in refusal and own.requests + other.requests == []
        assert "does not say which source" in imagebake("plan", image, *OWN, "--allow-unsigned", status=2).stderr
        named = token | {"IMAGEBAKE_AUTH_HOSTS": own.url.removeprefix("http://")}
        result = imagebake("plan", image, *OWN, f"--allow-unsigned={own.url}/", env=named)
    assert {header for _, header in own.requests} == {"Bearer s3cret"} and {header for _, header in other.requests} == {None}
    assert f"it is not signed (--allow-unsigned={other.url}" in result.stderr and own.url not in result.stderr


def test_a_vendors_host_gets_no_token_unasked(imagebake, here, small):
    def relay(request):
        request.path = "/" + request.path.split("/")[-1]

    # The proxy answers for both hosts itself.
    with Server(flat_repository(here / "a", "a"), relay) as proxy:
        write_profile(imagebake, ["a"], [{"url": f"http://{host}/deb", "suite": "/"} for host in ("pkgs.k8s.io", "mirror.example")])
        env = {"IMAGEBAKE_REPO_TOKEN": "s3cret", "http_proxy": proxy.url}
        imagebake("plan", small, *OWN, "--allow-unsigned=http://mirror.example/deb", env=env)
    assert {(path.split("/")[2], header) for path, header in proxy.requests} == {("pkgs.k8s.io", None), ("mirror.example", "Bearer s3cret")}


def sign_with_old_key(case, sign, key_file):
    """The key lived through 2020. Returns its fingerprint."""
    with Signer(own=True, made="20200101", lifetime="1y") as signer:
        key_file.write_text(signer.public_key())
        signer.turn_clock("20200601")
        if case == "late":  # its owner has renewed it, and the old copy is served
            signer.gpg("--quick-set-expire", signer.fingerprint(), "never")
            signer.turn_clock("20220101")
        sign(signer)
        if case == "revoked":
            signer.revoke()
            key_file.write_text(signer.public_key())
        return signer.fingerprint()


@slow
def test_a_pinned_key_vouches_for_the_lists_that_it_signed_before_it_expired(imagebake, here):
    with Server(here) as server:
        repositories = []
        for case in ("timely", "late", "revoked", "unpinned"):
            directory = make_deb(here / case, case).parent
            fingerprint = sign_with_old_key(case, lambda signer: index_debs(directory, signer), directory / "key")
            pin = {"key_url": f"{server.url}/{case}/key", "fingerprints": [fingerprint]}
            repositories.append({"url": f"{server.url}/{case}", "suite": "/"} | ({"keys": "unpinned/key"} if case == "unpinned" else pin))
        write_profile(imagebake, ["timely"], repositories)
        result = imagebake("plan", standin("ubuntu24"), *OWN)
    assert "+ timely-1" in result.stdout
    assert "late/InRelease: it was signed after its key had expired" in result.stderr
    assert "revoked/InRelease: the key that signed it has been revoked" in result.stderr
    assert "unpinned/InRelease: the key that signed it has expired" in result.stderr


@slow
def test_a_pinned_key_vouches_for_the_rpms_that_it_signed_before_it_expired(imagebake, here):
    cases = ["timely", "late", "revoked", "header", "payload"]
    with Server(here) as server:
        repositories = []
        for case in cases:
            rpm = make_rpm(here / case, case, signed=False, config="text")
            fingerprint = sign_with_old_key(case, lambda signer: signer.sign_rpm(rpm), here / case / "key")
            if case == "header":
                rpm.write_bytes(rpm.read_bytes().replace(b"none\0", b"some\0"))
            if case == "payload":
                rpm.write_bytes(rpm.read_bytes()[:-8] + b"replaced")
            run("createrepo_c", "--quiet", "--no-database", "--skip-stat", here / case)
            repositories.append({"url": f"{server.url}/{case}", "key_url": f"{server.url}/{case}/key", "fingerprints": [fingerprint]})
        write_profile(imagebake, cases, repositories)
        message = imagebake.refuses(standin("rocky10-gce"), *OWN, status=1)
        assert "late-1-1.noarch.rpm: it was signed after its key had expired" in message and "timely" not in message
        assert "revoked-1-1.noarch.rpm: the key that signed it has been revoked" in message
        assert "header-1-1.noarch.rpm is damaged" in message and "payload-1-1.noarch.rpm is damaged" in message

        # The guest's rpm refuses all that an expired key has signed, once it knows the key.
        hook = {"run": 'rpm --import "$IMAGEBAKE_INPUTS/key"', "inputs": ["timely/key"]}
        imagebake.write("key.yaml", json.dumps({"hooks": [hook]}))
        imagebake("apply", standin("rocky10-gce"), "--profile", "key.yaml", "--no-image-repos", "-o", "disk.qcow2")
        write_profile(imagebake, ["timely"], repositories[:1])
        assert names(imagebake.json("apply", "disk.qcow2", *OWN, "--in-place")) == {"timely"}


@slow
def test_a_later_upgrade_asks_the_sources_of_the_bake_before_it(imagebake, here):
    with Signer(own=True) as signer, Server(here) as server:
        imagebake.write("key.asc", signer.public_key())
        for name in ("listed", "flagged"):
            flat_repository(here / name, name, signer=signer)
        make_deb(here / "loose", "loose")
        url = server.url.replace("//", "//user:s3cret@")
        write_profile(imagebake, ["listed", "flagged", "loose"], [{"url": url + "/listed", "keys": "key.asc"}])
        flags = ["--repo", url + "/flagged?token=s3cret", "--packages", "loose", "--allow-unsigned"]
        imagebake("apply", standin("ubuntu24"), *OWN, *flags, "-o", "baked.qcow2")
        with disks.mounted(here / "baked.qcow2") as root:
            manifest = (root / "etc/imagebake/manifest.json").read_text()
        assert "s3cret" not in manifest and str(here) not in manifest
        imagebake("plan", "baked.qcow2", *OWN, "--exit-code")

        (here / "key.asc").unlink()
        for name, fields in (("listed", "Origin: A\nSuite: own-security\n"), ("flagged", "Origin: B\n")):
            make_deb(here / name, name, "2")
            index_debs(here / name, signer, fields)
        server.requests.clear()
        later = ["--upgrade", "security", "--no-image-repos", f"--allow-unsigned={server.url}/flagged", "--json"]
        result = imagebake("plan", "baked.qcow2", *later, env={"IMAGEBAKE_REPO_TOKEN": "s3cret"})
    plan = json.loads(result.stdout)
    assert names(plan) == {"listed"} and {header for _, header in server.requests} == {None}
    assert [(kept["name"], kept["on_offer"]) for kept in plan["kept_back"]] == [("flagged", "2")]
    assert "newer versions go unseen: loose\n" in result.stderr


@slow
def test_the_excludes_of_dnf_conf_bind_a_repository_of_the_command_line(imagebake, here):
    image = disks.variant(
        standin("rhel10-ami"), here / "in.raw", lambda root: disks.put(root, "/etc/dnf/dnf.conf", "[main]\nexclude=nft*\n")
    )
    assert "files exclude nftables" in imagebake("plan", image, "--repo", el_repo(), "--no-image-repos", status=1).stderr


@slow
def test_the_download_command_names_what_the_distribution_has(imagebake):
    with Server(ingredient("kubernetes-repo")) as site:
        key = next(ingredient("kubernetes-repo").glob("**/Release.key"))
        profile = {"kubernetes": {"version": "1.34", "mirror": site.url, "fingerprints": [fingerprint_of(key)]}}
        imagebake.write("node.yaml", json.dumps(profile))
        message = imagebake("plan", standin("rhel10-ami"), *OWN, status=1).stderr
    command = next(line for line in message.splitlines() if "dnf download --resolve" in line)
    assert all(name in command for name in ("nftables", "container-selinux", " iptables", "kernel-modules-extra"))
    assert "kube" not in command and "containerd" not in command and "does not have containerd.io" in message


@slow
def test_passing_outages_are_outlasted(imagebake, here, forget_downloads):
    env, asked = forget_downloads(), {}

    def flaky(request):
        asked.setdefault(request.path, []).append(time.monotonic())
        if len(asked[request.path]) > 1:
            return False
        if request.path.endswith(".deb"):
            shutil.rmtree(env["XDG_CACHE_HOME"] + "/imagebake/downloads")
        if request.path == "/Release":
            return request.reply(429, **{"Retry-After": "2"})
        return request.path == "/Packages" and request.reply(503)

    with Server(flat_repository(here / "a", "a"), flaky, listens=False) as server:
        write_profile(imagebake, ["a"], [{"url": server.url, "suite": "/"}])
        plan = imagebake.start("plan", standin("ubuntu24"), *OWN, "--allow-unsigned", "--write-lock", "lock.json", env=env)
        assert any("trying again" in line for line in plan.stderr)
        server.listen()
        message = plan.communicate(timeout=300)[1]
    assert plan.returncode == 0 and "warning: repository" not in message, message
    assert asked["/Release"][1] - asked["/Release"][0] >= 2 and len(asked["/Packages"]) == 2
    assert "+ a-1" in imagebake("plan", standin("ubuntu24"), *OWN, "--lock", "lock.json", "--offline", env=env).stdout
