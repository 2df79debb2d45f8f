"""Packages from directories, repositories and lock files, installed by the guest's own tools."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import disks
from harness.host import ingredient, kernel_release, run, standin
from harness.packages import Signer, el_repo, make_deb, make_rpm
from harness.server import Server, make_certificates

slow = pytest.mark.slow
RHEL = "rhel10-ami"


def copy_repo(to):
    shutil.copytree(el_repo(), to)
    return to


def nftables_in(repo):
    return next(repo.glob("nftables-*.rpm"))


def names(document):
    return {package["name"] for package in document["packages"]}


def test_without_a_source_the_error_names_module_kernel_and_command(imagebake):
    message = imagebake.refuses(standin(RHEL), status=1)
    assert f"kernel {kernel_release()} lacks ip_set" in message and "RHUI" in message
    assert f"dnf download --resolve --destdir packages nftables kernel-modules-extra-{kernel_release()}" in message
    assert "dnf download --destdir packages kernel-modules-extra-matched" in message


@slow
@pytest.mark.parametrize(
    "profile, status, words",
    [
        ("packages: [kernel-6.12.999+deb13]", 1, "kernel: {version: latest}"),
        ("modules: {require: [sctp]}", 1, "/etc/modprobe.d/sctp-blacklist.conf:1"),
        ("extends: ubuntu24", 2, "is for another distribution"),
    ],
    ids=["new-kernel", "blocked-by-the-extras", "other-distribution"],
)
def test_requests_that_cannot_be_met(imagebake, profile, status, words):
    imagebake.write("node.yaml", profile)
    assert words in imagebake.refuses(standin(RHEL), "--profile", "node.yaml", "--packages", el_repo(), status=status)


@slow
def test_each_rpm_needs_a_good_signature_from_the_images_keys(imagebake, here):
    repo = copy_repo(here / "repo")
    run("rpmsign", "--delsign", nftables_in(repo))
    with Signer(own=True) as stranger:
        stranger.sign_rpm(*repo.glob("libnftnl-*"))
    extras = next(repo.glob("kernel-modules-extra-6*cloud*"))
    good = extras.read_bytes()
    extras.write_bytes(good[:-100] + bytes(100))
    message = imagebake.refuses(standin(RHEL), "--packages", repo, status=1)
    assert f"{nftables_in(repo).name} is not signed" in message
    assert "x86_64.rpm is signed by a key that the image does not trust" in message
    assert f"{extras.name} is damaged" in message
    extras.write_bytes(good)
    assert "nftables" in names(imagebake.json("plan", standin(RHEL), "--packages", repo, "--allow-unsigned"))


SCRIPT = "echo feedfacefeedfacefeedfacefeedface >/etc/machine-id; echo new >/var/lib/chatty; setsid sleep 1000 >/dev/null 2>&1 &"


@slow
@pytest.mark.parametrize("name", ["rocky10-gce", "ubuntu24"])
def test_an_upgrade_keeps_edited_files_and_the_machines_identity(imagebake, here, name):
    if name == "ubuntu24":
        make_deb(here / "old", "shelf", config="one")
        make_deb(here / "new", "shelf", "2", config="two")
        make_deb(
            here / "new",
            "chatty",
            relations="Pre-Depends: shelf (>= 2)\n",
            postinst=f'test "$(/usr/sbin/policy-rc.d x start || echo $?)" = 101\n{SCRIPT}',
        )
    else:
        make_rpm(here / "old", "shelf", config="one")
        make_rpm(here / "new", "shelf", "2", config="two")
        make_rpm(here / "new", "chatty", relations="Requires: shelf >= 2", scripts=f"%post\n{SCRIPT}")
    imagebake.write("old.yaml", "{packages: [shelf], hooks: [{run: echo edited >/etc/shelf.conf}]}")
    imagebake.write("new.yaml", "packages: [shelf, chatty]")
    image = standin(name)
    if name == "ubuntu24":  # here the ID is missing, and on Rocky it is empty
        image = disks.variant(image, here / "in.raw", lambda root: (root / "etc/machine-id").unlink())
    imagebake("apply", image, "--profile", "old.yaml", "--packages", "old", "--no-image-repos", "-o", "disk.qcow2")
    report = imagebake.json(
        "apply", "disk.qcow2", "--profile", "new.yaml", "--packages", "new", "--no-image-repos", "--in-place"
    )
    assert [(package["name"], bool(package["replaces"])) for package in report["packages"]] == [
        ("shelf", True),
        ("chatty", False),
    ]
    with disks.mounted(here / "disk.qcow2") as root:
        assert [(root / path).read_text() for path in ("etc/shelf.conf", "var/lib/chatty")] == ["edited\n", "new\n"]
        assert [path.read_text() for path in root.glob("etc/machine-id")] == ([] if name == "ubuntu24" else [""])
        assert not (root / "usr/sbin/policy-rc.d").exists()
        assert name == "ubuntu24" or disks.mislabelled(root) == []


@slow
@pytest.mark.parametrize(
    "script, limit, words",
    [("sleep 1000", 5, "did not finish within 5 s"), ("exit 1", 600, "could not install")],
    ids=["hangs", "fails"],
)
def test_a_bad_package_script_publishes_nothing(imagebake, here, script, limit, words):
    make_rpm(here / "rpms", "bad", scripts=f"%post\n{script}")
    imagebake.write("node.yaml", "packages: [bad]")
    assert words in imagebake.refuses(
        standin("rocky10-gce"), "--profile", "node.yaml", "--packages", "rpms", "--script-timeout", limit, status=1
    )


@slow
def test_an_images_own_repository_then_a_lock_give_the_same_bytes(imagebake, here, forget_downloads):
    repo = copy_repo(here / "served/10/x86_64")
    run("createrepo_c", "--quiet", "--no-database", "--general-compress-type=xz", repo)
    with Signer() as signer:
        signer.gpg("--armor", "--detach-sign", repo / "repodata/repomd.xml")
    cache = forget_downloads()
    imagebake.write(
        "node.yaml", "hooks: [{run: 'rpm -V nftables libnftnl kernel-modules-extra; dnf --disablerepo=* check'}]"
    )
    with Server(here / "served") as server:
        (here / "served/mirrors").write_text(f"# the first is dead\nhttp://127.0.0.1:1/\n{server.url}/10/x86_64/\n")

        def edit(root):
            key = root / "etc/pki/rpm-gpg/RPM-GPG-KEY-redhat-release"
            version_6 = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nxgoGZQAAAB8AAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n"
            key.write_text(version_6 + key.read_text())
            disks.put(root, "/etc/dnf/vars/server", server.url + "\n")
            disks.put(
                root,
                "/etc/yum.repos.d/own.repo",
                "[own]\nmirrorlist=$server/mirrors\nrepo_gpgcheck=1\n"
                f"[off]\nenabled=0\nbaseurl={server.url}/disabled\n",
            )

        image = disks.variant(standin(RHEL), here / "in.raw", edit)
        first = imagebake.json(
            "apply", image, "--profile", "node.yaml", "--write-lock", "lock.json", "-o", "one.qcow2", env=cache
        )
        assert not [path for path, _ in server.requests if "disabled" in path or "6.12.999" in path]
        server.requests.clear()
        second = imagebake.json(
            "apply", image, "--profile", "node.yaml", "--lock", "lock.json", "--offline", "-o", "two.qcow2", env=cache
        )
        assert "Nothing to change" in imagebake("plan", "two.qcow2", env=cache).stdout
        assert server.requests == []
    lock = json.loads((here / "lock.json").read_text())
    assert (
        names(first)
        == names(second)
        == names(lock)
        == {"nftables", "libnftnl", "kernel-modules-extra", "kernel-modules-extra-matched"}
    )
    one, two = disks.tree_of(here / "one.qcow2"), disks.tree_of(here / "two.qcow2")
    written = [change["path"] for change in first["changes"] if change["by"] == "plan" and change["type"] == "file"]
    assert len(written) > 8 and [one[path][:5] for path in written] == [two[path][:5] for path in written]

    lock["packages"] = [package for package in lock["packages"] if package["name"] != "libnftnl"]
    imagebake.write("short.json", json.dumps(lock))
    assert "libnftnl.so" in imagebake.refuses(image, "--lock", "short.json", "--offline", status=1, env=cache)
    assert "not in the cache" in imagebake.refuses(
        image, "--lock", "lock.json", "--offline", status=1, env=forget_downloads()
    )


def only_nftables(answer):
    return lambda request: "nftables-" in request.path and answer(request)


def test_a_changed_download_is_refused_and_the_password_of_its_url_is_not_shown(imagebake, forget_downloads):
    with Server(el_repo(), only_nftables(lambda request: request.reply(200, b"changed"))) as server:
        url = server.url.replace("//", "//user:s3cret@")
        message = imagebake.refuses(standin(RHEL), "--repo", url, "--no-image-repos", "-v", status=1, env=forget_downloads())
    assert "checksum is not the expected one" in message and "s3cret" not in message


def test_credentials_reach_only_the_named_host_and_no_file(imagebake, here, forget_downloads):
    tls = make_certificates(here)
    with (
        Server(el_repo()) as cdn,
        Server(
            el_repo(),
            only_nftables(lambda request: request.reply(302, Location=cdn.url + request.path)),
            tls=tls,
        ) as origin,
    ):
        result = imagebake(
            "plan",
            standin(RHEL),
            "--repo",
            origin.url,
            "--no-image-repos",
            "--write-lock",
            "lock.json",
            "--json",
            "-v",
            env=forget_downloads()
            | {
                "SSL_CERT_FILE": "server.crt",
                "IMAGEBAKE_CLIENT_CERT": "client.crt",
                "IMAGEBAKE_CLIENT_KEY": "client.key",
                "IMAGEBAKE_REPO_TOKEN": "s3cret",
            },
        )
    assert {header for _, header in origin.requests} == {"Bearer s3cret"}
    assert [header for _, header in cdn.requests] == [None]
    assert "s3cret" not in result.stdout + result.stderr + (here / "lock.json").read_text()


@slow
def test_an_images_file_source_lies_in_the_guest_and_its_inrelease_is_verified(imagebake, here):
    repo = here / "repo"
    shutil.copytree(ingredient("deb-root") / "debs", repo / "pool")
    index = repo / "dists/stable/main/binary-amd64/Packages"
    index.parent.mkdir(parents=True)
    index.write_text(run("dpkg-scanpackages", "pool", cwd=repo).stdout)
    run("zstd", "-q", "--rm", index)
    digest = run("sha256sum", f"{index}.zst").stdout.split()[0]
    (repo / "dists/stable/Release").write_text(f"Suite: stable\nSHA256:\n {digest} 1 main/binary-amd64/Packages.zst\n")
    with Signer(own=True) as signer:
        signer.gpg("--clearsign", "-o", repo / "dists/stable/InRelease", repo / "dists/stable/Release")
        key = signer.public_key()

    def edit(root):
        shutil.move(repo, root / "srv/repo")
        (root / "etc/apt/sources.list").unlink()
        disks.put(root, "/usr/share/keyrings/own.asc", key)
        disks.put(
            root,
            "/etc/apt/sources.list.d/own.sources",
            "Types: deb\nURIs: file:/srv/repo\nSuites: stable\nComponents: main\n"
            "Signed-By: /usr/share/keyrings/own.asc\n",
        )

    image = disks.variant(standin("debian13"), here / "in.raw", edit)
    plan = imagebake.json("plan", image, "--offline", "--write-lock", "lock.json")
    assert "nftables" in names(plan) and plan["packages"][0]["source"].startswith("image:file:///srv/repo/pool/")
    with disks.mounted(image, writable=True) as root:
        signed = root / "srv/repo/dists/stable/InRelease"
        signed.write_text(signed.read_text().replace("Suite: stable", "Suite: forged"))
    assert "its signature is bad" in imagebake.refuses(image, "--offline", status=1)


@slow
def test_four_runs_at_once_share_a_cold_cache(imagebake, here):
    # They race for the appliance and the downloads, but their guests take turns.
    qemu = imagebake.write(
        "qemu", f'#!/bin/sh\ncase "$*" in *-pidfile*) exec 9>{here}/turn; flock 9 ;; esac\nexec qemu-system-x86_64 "$@"\n', 0o755
    )
    environment = {"XDG_CACHE_HOME": str(here / "cache"), "LIBGUESTFS_HV": str(qemu)}
    with Server(el_repo()) as server:
        arguments = ["plan", standin(RHEL), "--repo", server.url, "--no-image-repos", "--write-lock"]
        runs = [imagebake.start(*arguments, f"{number}.json", env=environment) for number in range(4)]
        with ThreadPoolExecutor(len(runs)) as pool:  # one whose pipe filled would keep its turn for ever
            messages = list(pool.map(lambda one: one.communicate(timeout=900)[1], runs))
    assert [one.returncode for one in runs] == [0] * 4, messages
    assert "".join(messages).count("building the appliance") == 1 and any(".rpm" in path for path, _ in server.requests)
    assert not list((here / "cache/imagebake/downloads").glob(".*"))
