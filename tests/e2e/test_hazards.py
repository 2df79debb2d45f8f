"""Causes of broken nodes, planted among the real tuned, iptables, LVM, NetworkManager, containerd and kubelet."""

import json
import re
from datetime import datetime, timezone
from types import SimpleNamespace

import pytest
from harness import disks
from harness.host import eventually, run, standin, tool
from harness.machine import Machine, assert_clean_boot

pytestmark = pytest.mark.slow

RULES = """*filter
:INPUT ACCEPT [0:0]
:FORWARD ACCEPT [0:0]
-A INPUT -m state --state RELATED,ESTABLISHED -j ACCEPT
-A INPUT -i lo -j ACCEPT
-A INPUT -p tcp -m state --state NEW -m tcp --dport 22 -j ACCEPT
-A INPUT -j REJECT --reject-with icmp-host-prohibited
-A FORWARD -j REJECT --reject-with icmp-host-prohibited
COMMIT
"""
MACHINE_ID = "0123456789abcdef0123456789abcdef"
PEER = """ip netns add peer; ip link add outer type veth peer name eth0 netns peer
          ip address add 10.7.0.1/24 dev outer; ip link set outer up
          ip -n peer address add 10.7.0.2/24 dev eth0; ip -n peer link set eth0 up"""
KNOCK = "ip netns exec peer bash -c 'echo >/dev/tcp/10.7.0.1/10250'"
# cloud-init's own decision for an instance on EC2. No data source is started, so nothing is fetched.
HOTPLUG = """python3 -c '
from cloudinit import event, stages
from cloudinit.sources.DataSourceEc2 import DataSourceEc2
init = stages.Init()
source = DataSourceEc2(init.cfg, init.distro, init.paths)
print(stages.update_event_enabled(source, init.cfg, event.EventType.HOTPLUG, event.EventScope.NETWORK))'"""
ATTACH = """systemctl start NetworkManager; ip link add eth1 type veth peer name far; ip link set far up
            udevadm settle; sleep 10; nmcli -g DEVICE connection"""


def enable(root, *units):
    run("systemctl", f"--root={root}", "enable", *units)


def append(root, path, text):
    with open(root / path.lstrip("/"), "a") as file:
        file.write(text)


def add_argument(root, argument):
    menu = root / "boot/grub/grub.cfg"
    menu.write_text(menu.read_text().replace(" ro ", f" ro {argument} "))


def plant_failures(root):
    disks.put(root, "/etc/sysctl.conf", "# hardened\nnet.ipv4.ip_forward = 0\n")
    disks.put(root, "/etc/tuned/active_profile", "virtual-guest\n")
    disks.put(root, "/etc/tuned/profile_mode", "manual\n")
    disks.put(root, "/etc/iptables/rules.v4", RULES)
    enable(root, "tuned", "netfilter-persistent")


def by_name(document):
    return {check["name"]: check for check in document["checks"]}


def outcomes(checks):
    return {name: check["outcome"] for name, check in checks.items() if check["outcome"] not in ("pass", "not-applicable")}


@pytest.fixture(scope="module")
def used(new_product):
    """An image with hazards that only warn. Its /opt is a logical volume, named as Ubuntu's installer names one."""
    directory = new_product().directory
    image = disks.as_raw(standin("debian13-services"), directory / "used.raw")
    group, volume = disks.guestfish(
        f"""add {image} format:raw
        run
        pvcreate /dev/sda2
        vgcreate data /dev/sda2
        lvcreate opt data 100
        mkfs ext4 /dev/data/opt
        vguuid data
        lvuuid /dev/data/opt"""
    ).split()
    with disks.mounted(image, writable=True) as root:
        link = "/dev/disk/by-id/dm-uuid-LVM-" + (group + volume).replace("-", "")
        append(root, "/etc/fstab", f"{link} /opt ext4 noexec 0 0\n/swap.img none swap sw 0 0\n")
        (root / "swap.img").write_bytes(bytes(8 << 20))
        (root / "swap.img").chmod(0o600)
        run("mkswap", root / "swap.img")
        disks.put(root, "/etc/machine-id", MACHINE_ID + "\n")
        disks.put(root, "/etc/sysctl.d/50-stig.conf", "user.max_user_namespaces=0\nnet.ipv4.ip_forward=1\n")
    broken = disks.variant(image, directory / "broken.raw", plant_failures)
    return SimpleNamespace(image=image, broken=broken)


class TestAHardenedImage:
    MENDS = [
        'hooks: [{run: "sed -i /net.ipv4.ip_forward/d /etc/sysctl.conf"}]',
        "units: {mask: [netfilter-persistent.service]}",
        "units: {mask: [swap.target]}",
        "sysctls: {user.max_user_namespaces: 15000}",
        'files: [{path: /etc/machine-id, content: ""}]',
        "drop: {hazards: [noexec-cni]}",
    ]

    def test_check_names_each_cause_with_its_line_and_its_mend(self, imagebake, used):
        checks = by_name(imagebake.json("check", used.broken, status=1))
        for name, outcome, place, symptom in [
            ("forwarding", "fail", "/etc/sysctl.conf:2, which tuned.service applies", "pods cannot reach"),
            ("iptables-rules", "fail", "/etc/iptables/rules.v4:7", "kubelet's port"),
            ("iptables-rules", "fail", "/etc/iptables/rules.v4:8", "traffic of pods"),
            ("mounts", "warn", "/etc/fstab:4", "no CNI plugin can run"),
            ("swap", "warn", "/etc/fstab:5", "kubelet does not start"),
            ("kernel-settings", "warn", "/etc/sysctl.d/50-stig.conf:1", "hostUsers"),
            ("identity", "warn", "/etc/machine-id:1", "every node has this ID"),
        ]:
            assert checks[name]["outcome"] == outcome
            assert re.search(f"{place}.*{symptom}", checks[name]["detail"]), checks[name]
        remedies = "\n".join(check["remedy"] for check in checks.values())
        assert [mend for mend in self.MENDS if mend not in remedies] == []

    def test_a_bake_is_refused_and_undoes_nobodys_decision(self, imagebake, used):
        message = imagebake.refuses(used.broken, *imagebake.enforcing("worker", "flannel"), status=1)
        assert "/etc/sysctl.conf:2: error" in message and "/etc/iptables/rules.v4:7: error" in message

    def test_the_printed_lines_mend_it_and_the_vpc_cni_keeps_the_interfaces_that_it_attaches(self, imagebake, here, used):
        for number, mend in enumerate(self.MENDS[:-1]):
            imagebake.write(f"{number}.yaml", mend)
        own = "files: [{path: /opt/note, content: seen}]"
        imagebake.write("node.yaml", f"components: [0.yaml, 1.yaml, 2.yaml, 3.yaml, 4.yaml]\n{self.MENDS[-1]}\n{own}")
        report = imagebake.json("apply", used.broken, "--profile", "node.yaml", "--with", "aws-vpc-cni", "-o", "out.qcow2")
        assert report["warnings"] == []
        with Machine(here / "out.qcow2") as node:
            assert_clean_boot(node)
            assert node("findmnt -no SOURCE /opt; cat /opt/note") == "/dev/mapper/data-opt\nseen"
            assert node("systemctl is-active tuned; sysctl -n net.ipv4.ip_forward; swapon --show") == "active\n1"
            assert node("unshare --user cat /etc/machine-id") != MACHINE_ID
            assert "Connection refused" in node(f"{PEER}; {KNOCK}", status=1)
            assert node(HOTPLUG) == "False" and "eth1" not in node(ATTACH)

    def test_the_verifier_sees_each_cause_live_and_each_does_its_harm(self, imagebake, here, used):
        result = imagebake("apply", used.image, "-o", "out.qcow2")
        assert re.findall(r"^(\S+): warning", result.stderr, re.M) == [
            "/etc/sysctl.d/50-stig.conf:1",
            "/etc/fstab:4",
            "/etc/fstab:5",
            "/etc/machine-id:1",
        ]
        with Machine(disks.variant(here / "out.qcow2", here / "spoilt.raw", plant_failures), payload=[tool("kubelet")]) as node:
            eventually(lambda: node.succeeds("test -e /run/imagebake/settled"), 400)
            status = json.loads(node("cat /run/imagebake/status.json"))
            checks = by_name(status)
            assert outcomes(checks) == {
                "forwarding": "fail",
                "iptables-rules": "fail",
                "kernel-settings": "warn",
                "mounts": "warn",
                "swap": "warn",
                "identity": "warn",
            }
            assert "set by /etc/sysctl.conf:2, which tuned.service applies" in checks["forwarding"]["detail"]
            for name, place in [("iptables-rules", "rules.v4:7"), ("mounts", "fstab:4"), ("swap", "fstab:5")]:
                assert place in checks[name]["detail"]
            assert abs((datetime.now(timezone.utc) - datetime.fromisoformat(status["written_at"])).total_seconds()) < 300
            assert "imagebake-verify: FAIL forwarding iptables-rules" in node.console.read_text(errors="replace")
            assert node("systemctl show -P NextElapseUSecMonotonic imagebake-recheck.timer") not in ("0", "infinity")

            assert node("sysctl -n net.ipv4.ip_forward") == "0"
            assert node("systemctl stop tuned; /usr/lib/systemd/systemd-sysctl; sysctl -n net.ipv4.ip_forward") == "1"
            assert "No route to host" in node(f"{PEER}; {KNOCK}", status=1)
            assert "Permission denied" in node("install -D /bin/true /opt/cni/bin/plugin; /opt/cni/bin/plugin", status=126)
            assert "No space left on device" in node("unshare --user true", status=1)
            assert node("cat /etc/machine-id") == MACHINE_ID
            kubelet = "mount -L payload /mnt; systemctl start containerd; timeout 200 /mnt/kubelet"
            assert "running with swap on is not supported" in node(kubelet, status=1)

            node("""sysctl -q net.ipv4.ip_forward=1; iptables -F; swapoff -a; systemctl start imagebake-recheck
                    nft 'add table inet site; add chain inet site in { type filter hook input priority 9; }
                         add rule inet site in counter reject'""")
            eventually(lambda: json.loads(node("cat /run/imagebake/status.json"))["result"] == "pass")
            assert {name: node.verify()[name]["outcome"] for name in ("swap", "foreign-input-drop")} == {
                "swap": "pass",
                "foreign-input-drop": "warn",
            }
            assert node(HOTPLUG) == "True" and "eth1" in node(ATTACH)

    def test_ranchers_components_boot_with_swap_and_high_limits(self, imagebake, used):
        imagebake.write("node.yaml", "drop: {hazards: [machine-id, noexec-cni, no-user-namespaces]}")
        arguments = ["--profile", "node.yaml", *imagebake.enforcing("k3s", "rke2", "limits"), "--boot-test", "--firmware", "bios"]
        report = imagebake.json("apply", used.image, *arguments, "-o", "out.qcow2")
        assert report["warnings"] == [] and {check["outcome"] for check in report["boot_test"]} == {"pass"}


def plant_kernel_faults(root):
    disks.put(root, "/etc/sysctl.d/99-lock.conf", "kernel.modules_disabled = 1\nnet.ipv4.conf.default.forwarding = 0\n")
    disks.put(root, "/etc/sysctl.d/50-forward.conf", "net.ipv4.ip_forward = 1\n")
    disks.put(root, "/etc/modules-load.d/site.conf", "vfat\nnls_cp437\nnls_ascii\nbridge\n")
    append(root, "/boot/grub/grub.cfg", "menuentry 'Old' {\n\tlinux /vmlinuz-5.0 root=LABEL=cloudimg-rootfs\n}\n")
    add_argument(root, "cgroup_disable=memory")


def test_a_locked_kernel_is_named_on_the_image_and_on_the_node_and_does_its_harm(imagebake, here):
    imagebake.write("node.yaml", "files: [{path: /srv/note, content: seen}]")
    imagebake("apply", standin("debian13-services"), "--profile", "node.yaml", "-o", "out.qcow2")

    def edit(root):
        plant_kernel_faults(root)
        append(root, "/etc/fstab", "tmpfs /srv tmpfs defaults 0 0\n")

    image = disks.variant(here / "out.qcow2", here / "in.raw", edit)
    expected = {"modules-present": "fail", "forwarding": "fail", "mounts": "fail", "kernel-arguments": "warn", "boot-entries": "warn"}
    on_image = by_name(imagebake.json("check", image, status=1))
    with Machine(image, payload=[tool("kubeadm")]) as node:
        node.wait_for_boot()
        on_node = node.verify()
        for checks in (on_image, on_node):
            assert expected.items() <= outcomes(checks).items()
            assert "99-lock.conf:1" in checks["modules-present"]["detail"] and "veth" in checks["modules-present"]["remedy"]
            assert "99-lock.conf:2" in checks["forwarding"]["detail"]
            assert "/etc/fstab:4: /srv/note" in checks["mounts"]["detail"]
        assert "Operation not permitted" in node("modprobe veth", status=1)
        assert node("ip link add cni0 type bridge; sysctl -n net.ipv4.ip_forward net.ipv4.conf.cni0.forwarding") == "1\n0"
        assert not node.succeeds("test -e /srv/note")
        preflight = """mount -L payload /mnt; ip link set cni0 up; ip address add 10.7.0.1/24 dev cni0; ip route add default dev cni0
                       printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.0\n' >/tmp/k.yaml
                       /mnt/kubeadm init phase preflight --config /tmp/k.yaml"""
        assert "missing required cgroups: memory" in node.attempt(preflight)[1]


def test_modules_that_are_loaded_before_the_lock_make_a_working_node(imagebake, here):
    def edit(root):
        disks.put(root, "/etc/sysctl.d/99-lock.conf", "kernel.modules_disabled = 1\n")
        disks.put(root, "/etc/modules-load.d/site.conf", "vfat\nnls_cp437\nnls_ascii\n")

    image = disks.variant(standin("debian13-services"), here / "in.raw", edit)
    imagebake.write("node.yaml", re.search(r"modules: \{load: .*\}", imagebake.refuses(image, status=1))[0])
    assert imagebake.json("apply", image, "--profile", "node.yaml", "--boot-test", "--firmware", "bios")["warnings"] == []


def test_what_would_take_the_vpc_cnis_interfaces_is_named_and_a_bake_mends_it(imagebake, here):
    image = disks.variant(standin("debian13-services"), here / "in.raw", lambda root: enable(root, "NetworkManager"))
    detail = by_name(imagebake.json("check", image, "--with", "aws-vpc-cni", status=1))["services"]["detail"]
    assert "cloud-init" in detail and "NetworkManager.service is enabled" in detail
    assert imagebake.json("apply", image, "--with", "aws-vpc-cni", "-o", "out.qcow2")["warnings"] == []


def test_nothing_is_written_beneath_a_mount_that_the_bake_lacks(imagebake, here):
    def edit(root):
        append(root, "/etc/fstab", "LABEL=data /srv ext4 nofail 0 0\ntmpfs /tmp tmpfs noexec 0 0\n")

    image = disks.variant(standin("ubuntu24"), here / "in.raw", edit)
    imagebake.write("hook.yaml", "hooks: [{run: touch /srv/note}]")
    assert "/etc/fstab:4: /srv/note would lie hidden" in imagebake.refuses(image, "--profile", "hook.yaml", status=1)
    imagebake.write("scratch.yaml", "hooks: [{run: mkdir /tmp/work && touch /tmp/work/note}]")
    imagebake("apply", image, "--profile", "scratch.yaml")
    with disks.mounted(here / "in-baked.raw") as root:
        assert not (root / "tmp/work").exists()


def test_an_array_is_found_by_its_uuid(imagebake, here):
    image = disks.as_raw(standin("debian13-services"), here / "in.raw")
    detail = disks.guestfish(
        f"""add {image} format:raw
        run
        md-create data /dev/sda2 missingbitmap:2 nrdevices:2 level:raid1
        mkfs ext4 /dev/md/data
        md-detail /dev/md/data"""
    )
    with disks.mounted(image, writable=True) as root:
        append(root, "/etc/fstab", f"ID=md-uuid-{re.search(r'^uuid: (.*)', detail, re.M)[1]} /opt ext4 defaults 0 0\n")
    imagebake.write("node.yaml", "files: [{path: /opt/note, content: seen}]")
    assert [need["mount_point"] for need in imagebake.json("plan", image, "--profile", "node.yaml")["space"]] == ["/", "/opt"]
