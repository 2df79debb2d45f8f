"""A profile's files and hooks, their labels, and what a second bake makes of them."""

import io
import json
import os
import tarfile

import pytest
from harness import disks
from harness.host import kernel_release, sha256, standin

pytestmark = pytest.mark.slow


def make_archive(path, count):
    with tarfile.open(path, "w:gz") as tar:

        def add(name, content=b"", **fields):
            member = tarfile.TarInfo(name)
            member.size, member.uid, member.mode = len(content), 1000, 0o755
            for field, value in fields.items():
                setattr(member, field, value)
            tar.addfile(member, io.BytesIO(content))

        add("./", type=tarfile.DIRTYPE)
        add("./bridge", b"\x7fELF bridge")
        add("./hard", type=tarfile.LNKTYPE, linkname="./bridge")
        add("./soft", type=tarfile.SYMTYPE, linkname="bridge")
        for number in range(count):
            add(f"./more/é {number}", str(number).encode())


PROFILE = {
    "components": ["aws-vpc-cni"],
    "files": [
        {"path": "/etc/secret", "content": "hunter2\n", "mode": "0640", "owner": "daemon", "group": "adm"},
        {"path": "/lib/systemd/system/deep.target", "content": ""},
        {"path": "/opt/cni/bin", "archive": "plugins.tgz"},
        {"path": "/usr/local/bin/tool", "source": "tool"},
        {"path": "/srv/data", "directory": True, "mode": "0700"},
        {"path": "/etc/shortcut", "link": "/opt/cni/bin"},
        {"path": "/etc/issue.net", "absent": True},
    ],
    "hooks": [
        "hook.sh",
        {"run": "echo $GREETING >>/var/lib/ran; setsid sleep 1000 >/dev/null 2>&1 &", "env": {"GREETING": "once"}},
    ],
}


def test_files_and_hooks_are_baked_labelled_and_later_taken_back(imagebake, here):
    make_archive(here / "plugins.tgz", 150)
    imagebake.write("tool", "#!/bin/sh\n", 0o755)
    imagebake.write(
        "hook.sh",
        "#!/bin/sh\r\necho on $IMAGEBAKE_DISTRO $IMAGEBAKE_ARCH $IMAGEBAKE_KERNELS\r\n"
        "sed -i s/stand-in/node/ /etc/hosts; ls /dev/disk/by-uuid /sys/class/net\r\n",
    )
    imagebake.write("node.yaml", json.dumps(PROFILE))
    result = imagebake(
        "apply", standin("rocky10-gce"), "--profile", "node.yaml", "-o", "one.qcow2", "--report", "one.json"
    )
    assert f"| on rocky x86_64 {kernel_release()}" in result.stderr and "| 9d91777f-" in result.stderr
    assert "eth0" not in result.stderr
    original = disks.tree_of(standin("rocky10-gce"))
    with disks.mounted(here / "one.qcow2") as root:
        tree = disks.snapshot(root)
        assert disks.mislabelled(root) == []
        assert "hunter2" not in (root / "etc/imagebake/manifest.json").read_text() + (here / "one.json").read_text()
        assert str(here) not in (root / "etc/imagebake/manifest.json").read_text()
        assert (root / "opt/cni/bin/hard").read_bytes() == b"\x7fELF bridge"
    assert disks.differences(original, tree) == disks.net_changes(
        json.loads((here / "one.json").read_text())["changes"]
    )
    assert tree["/etc/secret"][:3] == [0o100640, 1, 4]
    assert tree["/opt/cni/bin/more/é 7"][:3] == tree["/usr/local/bin/tool"][:3] == [0o100755, 0, 0]
    assert tree["/srv/data"][0] == 0o40700 and tree["/opt/cni/bin/soft"][-1] == "bridge"
    assert tree["/lib"] == original["/lib"] and "/usr/lib/systemd/system/deep.target" in tree
    assert "/etc/issue.net" in original and "/etc/issue.net" not in tree

    assert "Nothing to change" in imagebake("apply", "one.qcow2", "--in-place").stdout
    imagebake.write("hook.sh", "echo changed")
    assert imagebake.json("plan", "one.qcow2", "--profile", "node.yaml")["hooks"] == ["hook.sh"]

    imagebake("apply", "one.qcow2", "--profile", "rocky10-gce", "--firewall", "none", "--in-place")
    left = disks.differences(original, disks.tree_of(here / "one.qcow2"))
    assert not [
        path
        for path in left
        if path.startswith(("/opt", "/srv"))
        or any(
            word in path
            for word in ("secret", "host.nft", "imagebake-firewall", "nm-cloud-setup", "vpc-cni", "shortcut")
        )
    ]
    assert left["/etc/systemd/system/firewalld.service"] == "added"


@pytest.mark.parametrize(
    "hook, words",
    [
        ({"run": "echo first words; echo last >/dev/stderr; exit 7"}, "status 7:\n    first words\n    last"),
        ({"run": "sleep 1000", "timeout": 2}, "did not finish within 2 s"),
    ],
    ids=["fails", "hangs"],
)
def test_a_bad_hook_publishes_nothing(imagebake, small, hook, words):
    imagebake.write("node.yaml", json.dumps({"hooks": [hook]}))
    assert words in imagebake.refuses(small, "--profile", "node.yaml", status=1)


def test_each_harm_that_a_hook_does_is_named_and_nothing_is_published(imagebake):
    harms = ["systemctl unmask firewalld", "sed -i 's|root=UUID=[^ ]*|root=/dev/sda2|' /boot/loader/entries/*"]
    imagebake.write("node.yaml", json.dumps({"hooks": [{"run": "; ".join(harms)}]}))
    message = imagebake.refuses(standin("rocky10-gce"), "--profile", "node.yaml", status=1)
    assert "firewalld.service is not masked" in message and "root=/dev/sda2" in message


def test_nft_checks_the_ruleset_with_its_drop_ins_at_bake_time(imagebake, small):
    drop_in = {"path": "/etc/imagebake/host.d/typo.nft", "content": "add rule inet imagebake local tcp dprot 1 accept\n"}
    imagebake.write("node.yaml", json.dumps({"files": [drop_in]}))
    message = imagebake.refuses(small, "--profile", "node.yaml", status=1)
    assert "nft rejects the ruleset" in message and "typo.nft:1:" in message


def test_the_example_hook_works_and_update_grub_finds_the_root_by_uuid(imagebake, here, top):
    def with_swap(root):
        with open(root / "etc/fstab", "a") as fstab:
            fstab.write("/swap.img none swap sw 0 0\n")

    example = top / "prefix/share/imagebake/hooks/examples/disable-swap.sh"
    imagebake.write("node.yaml", json.dumps({"hooks": [str(example), {"run": "update-grub"}]}))
    imagebake("apply", disks.variant(standin("ubuntu24"), here / "in.raw", with_swap), "--profile", "node.yaml")
    with disks.mounted(here / "in-baked.raw") as root:
        assert "root=UUID=" in (root / "boot/grub/grub.cfg").read_text()
        assert "\n# off for kubelet: /swap.img" in (root / "etc/fstab").read_text()


def test_large_files_arrive_whole_and_are_read_back(imagebake, here):
    """They take another way than small ones, in pieces of 128 MiB and whole blocks."""
    sizes = {"/opt/a b": (128 << 20) + 1, "/boot/efi/large": (9 << 20) + 511, "/opt/whole": 16 << 20}
    for number, size in enumerate(sizes.values()):
        (here / str(number)).write_bytes(os.urandom(size))
    entries = [f"{{path: '{path}', source: '{number}'}}" for number, path in enumerate(sizes)]
    imagebake.write("node.yaml", f"files: [{', '.join(entries)}, {{path: /opt/suid, source: '2', mode: '4750', owner: '7'}}]")
    imagebake("apply", standin("ubuntu24"), "--profile", "node.yaml", "-o", "out.raw")
    with disks.mounted(here / "out.raw", writable=True) as root:
        for number, path in enumerate(sizes):
            baked = str(root) + path if "efi" not in path else root.parent / "esp/large"
            assert sha256(baked) == sha256(here / str(number))
        assert ((root / "opt/suid").stat().st_mode, (root / "opt/suid").stat().st_uid) == (0o104750, 7)
        with open(root / "opt/a b", "r+b") as file:
            last = os.pread(file.fileno(), 1, 128 << 20)
            os.pwrite(file.fileno(), bytes([last[0] ^ 1]), 128 << 20)
    checks = imagebake.json("check", "out.raw", status=1)["checks"]
    assert [check["detail"] for check in checks if check["outcome"] == "fail"] == ["/opt/a b has other content"]
