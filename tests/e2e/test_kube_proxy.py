"""Real kube-proxy and ipset on the RHEL stand-in, before and after the bake, and sabotage of the baked node.

kube-proxy runs beside Debian 12's nft and iptables, as in its container. The node has Debian 13's nft.
"""

import json

import pytest
from harness.host import eventually, kernel_release, run, standin, tool
from harness.machine import Machine, assert_clean_boot
from harness.network import Namespace

pytestmark = pytest.mark.slow

API = "https://10.99.0.1:6443"


def service(name, address, node_port, backend):
    """A Service on port 80 of `address`, and its one endpoint."""
    spec = {"type": "NodePort", "clusterIP": address, "ports": [{"port": 80, "nodePort": node_port}]}
    endpoints = {
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
        "addressType": "IPv4",
        "ports": [{"name": "", "port": 8080}],
        "endpoints": [{"addresses": [backend], "nodeName": "node"}],
    }
    return [
        ("api/v1/namespaces/default/services", {"metadata": {"name": name}, "spec": spec}),
        ("apis/discovery.k8s.io/v1/namespaces/default/endpointslices", endpoints),
    ]


NODE = {"metadata": {"name": "node"}, "status": {"addresses": [{"type": "InternalIP", "address": "10.99.0.2"}]}}
OBJECTS = [
    ("api/v1/nodes", NODE),
    *service("pod", "10.96.0.80", 30080, "10.244.0.2"),
    *service("host-network", "10.96.0.81", 30081, "10.99.0.2"),
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """etcd and the API server, in a namespace that a guest can join."""
    top = tmp_path_factory.mktemp("cluster")
    run("openssl", "genrsa", "-out", top / "key")
    (top / "tokens").write_text("token,admin,admin,system:masters\n")
    (top / "kubeconfig").write_text(
        json.dumps(
            {
                "current-context": "it",
                "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
                "clusters": [{"name": "it", "cluster": {"server": API, "insecure-skip-tls-verify": True}}],
                "users": [{"name": "it", "user": {"token": "token"}}],
            }
        )
    )
    with Namespace() as space:
        space.offer_guest_link()
        space.sh("ip route add 10.96.0.0/16 via 10.99.0.2")
        space.start(tool("etcd"), "--data-dir", top / "etcd", "--unsafe-no-fsync")
        space.start(
            tool("kube-apiserver"),
            "--etcd-servers=http://127.0.0.1:2379",
            f"--cert-dir={top}",
            f"--service-account-key-file={top}/key",
            f"--service-account-signing-key-file={top}/key",
            f"--service-account-issuer={API}",
            f"--token-auth-file={top}/tokens",
            "--bind-address=10.99.0.1",
            "--advertise-address=10.99.0.1",
            "--service-cluster-ip-range=10.96.0.0/16",
        )
        for path, body in OBJECTS:
            post = [
                "curl",
                "-skf",
                "--noproxy",
                "*",
                "-H",
                "Authorization: Bearer token",
                "--json",
                json.dumps(body),
                f"{API}/{path}",
            ]
            eventually(lambda: space(*post, check=False).returncode == 0, 180)
        space.payload = [tool("kube-proxy"), top / "kubeconfig"]
        yield space


def boot(image, cluster):
    return Machine(image, network=cluster, toolbox=True, payload=cluster.payload)


def join(node):
    node.wait_for_boot()
    node.mount_toolbox()
    eventually(lambda: "10.99.0.2" in node("ip -br address"))


def start_proxy(node, mode):
    node(f"""pkill -KILL kube-proxy || true
             chroot /srv /payload/kube-proxy --kubeconfig=/payload/kubeconfig --hostname-override=node -v=2 \
                 --proxy-mode={mode} --cluster-cidr=10.244.0.0/16 >/tmp/proxy.log 2>&1 &""")


def wait_for_log(node, text):
    try:
        eventually(lambda: text in node("cat /tmp/proxy.log"), 150, 2)
    except AssertionError:
        pytest.fail(node("tail -30 /tmp/proxy.log"))


def fetch(cluster, port, address="10.99.0.2"):
    return cluster("curl", "-s", "--noproxy", "*", "--http0.9", "-m", "5", f"http://{address}:{port}/", check=False)


class TestUnbaked:
    @pytest.fixture(scope="class")
    def node(self, cluster):
        with boot(standin("rhel10-ami"), cluster) as machine:
            join(machine)
            yield machine

    def test_kube_proxy_dies_on_nf_conntrack_max(self, node):
        start_proxy(node, "iptables")
        wait_for_log(node, "nf_conntrack_max: no such file or directory")
        eventually(lambda: not node.succeeds("pgrep kube-proxy"))

    def test_with_only_nf_conntrack_loaded_the_xt_extensions_are_missing(self, node):
        node("modprobe nf_conntrack")
        start_proxy(node, "iptables")
        wait_for_log(node, "revision 0 not supported")
        node("pkill -KILL kube-proxy || true")

    def test_ipset_fails(self, node):
        assert "Kernel error received: Invalid argument" in node("chroot /mnt ipset list -name", status=1)


class TestBaked:
    @pytest.fixture(scope="class")
    def node(self, baked, cluster):
        with boot(baked("rhel").image, cluster) as machine:
            join(machine)
            machine("""ip netns add pod; ip link add cali1 type veth peer name eth0 netns pod
                       ip address add 10.244.0.1/24 dev cali1; ip link set cali1 up
                       ip -n pod address add 10.244.0.2/24 dev eth0; ip -n pod link set eth0 up
                       ip -n pod route add default via 10.244.0.1
                       ip netns exec pod chroot /mnt socat tcp-listen:8080,fork,reuseaddr 'system:read line; echo hello' >/dev/null 2>&1 &
                       chroot /mnt socat tcp-listen:8080,fork,reuseaddr 'system:read line; echo host' >/dev/null 2>&1 &""")
            yield machine

    def test_it_boots_to_pass_and_gets_its_address_by_dhcp_while_enforcing(self, node):
        journal = assert_clean_boot(node)
        assert journal.index("imagebake-verify: PASS") < journal.index("Started kubelet")
        assert "drop" in node("nft list chain inet imagebake verdict")
        assert "unmanaged" in node("nmcli -g GENERAL.STATE device show cali1")

    def test_ipset_works(self, node):
        assert node("chroot /mnt ipset create felix hash:net; chroot /mnt ipset list -name") == "felix"

    def test_an_unlisted_port_is_closed_to_outsiders_and_open_to_pods(self, node, cluster):
        timed_out = 28
        assert node("ip netns exec pod bash -c 'exec 3<>/dev/tcp/10.244.0.1/8080; echo >&3; cat <&3'") == "host"
        assert fetch(cluster, 8080).returncode == timed_out

    @pytest.mark.parametrize(
        "mode, rules", [("iptables", "nft list table ip nat"), ("nftables", "nft list table ip kube-proxy")]
    )
    def test_kube_proxy_syncs_and_its_node_port_survives_our_restart(self, node, cluster, mode, rules):
        node("pkill -KILL kube-proxy || true; nft delete table ip nat || true")
        assert fetch(cluster, 30080).stdout == ""
        start_proxy(node, mode)
        eventually(lambda: fetch(cluster, 30080).stdout == "hello\n", 150)
        assert fetch(cluster, 30081).stdout == "host\n"
        assert "not supported" not in node("cat /tmp/proxy.log")
        node("pkill -KILL kube-proxy; systemctl reload imagebake-firewall; systemctl restart imagebake-firewall")
        assert "30080" in node(rules)
        assert fetch(cluster, 30080).stdout == "hello\n"
        assert node.failed_checks() == set()

    def test_ipvs_serves_its_addresses_and_opens_nothing_else_on_them(self, node, cluster):
        node("nft delete table ip kube-proxy || true; nft delete table ip nat || true")
        start_proxy(node, "ipvs")
        eventually(lambda: fetch(cluster, 30080).stdout == "hello\n", 150)
        # Without kube-proxy's own filter, which would hide a hole in ours.
        node("pkill -KILL kube-proxy; nft delete table ip filter")
        answers = [fetch(cluster, 80, "10.96.0.80"), fetch(cluster, 80, "10.96.0.81"), fetch(cluster, 30081)]
        assert [answer.stdout for answer in answers] == ["hello\n", "host\n", "host\n"]
        timed_out = 28
        assert fetch(cluster, 8080, "10.96.0.80").returncode == fetch(cluster, 8080).returncode == timed_out

    def test_no_drop_in_can_crash_kube_proxys_nft_and_another_tables_set_is_named(self, node):
        old_nft = "chroot /srv nft list ruleset >/dev/null"
        node("""cat >/etc/imagebake/host.d/a.nft <<END
                add set inet imagebake office { type ipv4_addr; elements = { 192.0.2.7 }; }
                add map inet imagebake ports { type inet_service : verdict; elements = { 9100 : accept }; }
                add rule inet imagebake local ip saddr @office tcp dport vmap @ports\nEND""")
        eventually(lambda: "vmap @ports" in node("nft list chain inet imagebake local"))
        node(old_nft)
        node("echo 'add rule inet imagebake local tcp dport vmap { 1 : accept }' >/etc/imagebake/host.d/b.nft")
        eventually(lambda: "b.nft: a map inside a rule" in node.verify()["firewall-table"]["detail"])
        node(old_nft + "; rm /etc/imagebake/host.d/*")
        eventually(lambda: node.verify()["firewall-table"]["outcome"] == "pass")

        node("nft 'add table ip site; add set ip site banned { type ipv4_addr; }'")
        crashed, finding = node.attempt(old_nft)[0], node.verify()["nft-sets"]
        node("nft delete table ip site")
        assert (crashed, finding["outcome"]) == (139, "warn") and "set banned of table ip site" in finding["detail"]

    @pytest.mark.parametrize(
        "harm, repair, check, words",
        [
            (
                "systemctl unmask firewalld",
                "systemctl mask firewalld",
                "units-masked",
                "firewalld.service is not masked",
            ),
            (
                "nft add table inet firewalld; nft add chain inet firewalld c",
                "nft delete table inet firewalld",
                "units-masked",
                "has rules in table inet firewalld",
            ),
            ("rmmod overlay", "modprobe overlay", "modules-loaded", "overlay is not loaded"),
            (
                "mv /lib/modules/*/kernel/net/netfilter/xt_sctp.ko.xz /root",
                "mv /root/xt_sctp.ko.xz /lib/modules/*/kernel/net/netfilter/",
                "modules-present",
                "kernel-modules-extra-",
            ),
            ("nft flush ruleset", "systemctl restart imagebake-firewall", "firewall-table", "is not loaded"),
            (
                "nft insert rule inet imagebake input accept",
                "systemctl reload imagebake-firewall",
                "firewall-table",
                "has drifted",
            ),
            (
                "sysctl net.ipv4.ip_forward=0",
                "sysctl net.ipv4.ip_forward=1",
                "forwarding",
                "net.ipv4.ip_forward is 0, not 1",
            ),
        ],
        ids=["unmask", "live-table", "unload", "delete-module", "flush", "drift", "sysctl"],
    )
    def test_sabotage_is_named_and_gates_kubelet_without_stopping_it(self, node, harm, repair, check, words):
        node(harm)
        try:
            findings = node.verify()
            assert [name for name, finding in findings.items() if finding["outcome"] == "fail"] == [check]
            assert words in findings[check]["detail"] + findings[check]["remedy"] and findings[check]["remedy"]
            node("systemctl restart imagebake-verify", status=1)
            assert node("systemctl is-active kubelet ssh").split() == ["active", "active"]
            node("systemctl restart kubelet", status=1)
        finally:
            node(repair)
        node("systemctl reset-failed; systemctl start kubelet")

    def test_lesser_faults_only_warn_and_a_waiver_is_reported(self, node):
        node(f"""sysctl net.bridge.bridge-nf-call-iptables=0 net.ipv4.ip_forward=0; echo forwarding >/etc/imagebake/skip
                 nft add table ip other; nft add chain ip other in '{{ type filter hook input priority 0; policy drop; }}'
                 cp /boot/vmlinuz-{kernel_release()} /boot/vmlinuz-7.0
                 echo 'linux /boot/vmlinuz-7.0' >/boot/loader/entries/new.conf
                 grub-editenv /boot/grub2/grubenv set saved_entry=new""")
        outcomes = {name: finding["outcome"] for name, finding in node.verify().items() if finding["outcome"] != "pass"}
        assert outcomes == {
            "forwarding": "waived",
            "sysctls": "warn",
            "foreign-input-drop": "warn",
            "next-kernel": "warn",
        }
        assert "PASS (warn: sysctls foreign-input-drop next-kernel) (waived: forwarding)" in node("imagebake-verify")
