"""Real strongSwan between two hosts: network namespaces of a baked guest, whose own kernel does the ESP."""

import pytest
from harness.host import eventually
from harness.machine import Machine

pytestmark = pytest.mark.slow

HOSTS = {"a": ("10.5.0.1", "10.5.0.2", "10.6.0.1"), "b": ("10.5.0.2", "10.5.0.1", "10.6.0.2")}
CONNECTION = """connections {{ mesh {{ local_addrs = {own}
  remote_addrs = {other}
  encap = {encap}
  mobike = no
  proposals = aes128-sha256-x25519
  local {{ auth = psk\n }}
  remote {{ auth = psk\n }}
  children {{ geneve {{ mode = transport
    local_ts = dynamic[udp]
    remote_ts = dynamic[udp]
    esp_proposals = aes128gcm16\n }}\n }}\n }}\n }}
secrets {{ ike {{ secret = only-a-test\n }}\n }}"""


@pytest.fixture(scope="module")
def node(baked):
    with Machine(baked("ubuntu").image, toolbox=True) as machine:
        machine.wait_for_boot()
        machine.mount_toolbox()
        machine("ip netns add a; ip netns add b; ip -n a link add eth0 type veth peer name eth0 netns b")
        for host, (own, other, inner) in HOSTS.items():
            # A host must not speak unasked: its router solicitation would make the other's ESP pass as a reply.
            machine(f"ip netns exec {host} sysctl -q net.ipv6.conf.default.disable_ipv6=1")
            machine(f"""ip -n {host} -batch - <<END
                        address add {own}/24 dev eth0
                        link set eth0 up
                        link set lo up
                        link add ovn-k8s-mp0 type geneve id 1 remote {other}
                        address add {inner}/24 dev ovn-k8s-mp0
                        link set ovn-k8s-mp0 up\nEND
                        mkdir /mnt/tmp/{host}
                        ip netns exec {host} sh -c 'mount --bind /mnt/tmp/{host} /mnt/run
                            exec chroot /mnt /usr/lib/ipsec/charon' >/dev/null 2>&1 &""")
        eventually(lambda: machine.succeeds("test -S /mnt/tmp/a/charon.vici -a -S /mnt/tmp/b/charon.vici"))
        yield machine


def swanctl(host, command):
    return f"chroot /mnt swanctl {command} --uri unix:///tmp/{host}/charon.vici"


def connect(node, ruleset, encap="no"):
    """Whether a tunnel comes up with the ruleset on both hosts."""
    node(f"cat >/etc/test.nft <<'END'\n{ruleset}\nEND")
    for host, (own, other, _) in HOSTS.items():
        node(f"""{swanctl(host, "--terminate --ike mesh --force --timeout 1")} || true
                 ip netns exec {host} sh -ec 'nft flush ruleset; nft -f /etc/test.nft; chroot /mnt conntrack -F
                   nft "table ip wire {{ chain in {{ type filter hook prerouting priority 0
                        ip protocol esp counter; udp dport 4500 udp length gt 1000 counter; }}; }}"'
                 cat >/mnt/tmp/{host}.conf <<END\n{CONNECTION.format(own=own, other=other, encap=encap)}\nEND
                 {swanctl(host, f"--load-all --file /tmp/{host}.conf")}""")
    return node.succeeds(swanctl("a", "--initiate --child geneve --timeout 20"))


def carries_geneve(node):
    return node.succeeds("ip netns exec a chroot /mnt ping -c 3 -i 0.3 -s 1100 -W 4 10.6.0.2")


def seen_on_the_wire(node):
    """Packets of raw ESP, and large ones on the NAT-T port."""
    lines = node("ip netns exec b nft list chain ip wire in").splitlines()
    return [int(line.split("packets ")[1].split()[0]) for line in lines if "counter" in line]


def test_without_the_component_no_tunnel_comes_up(node, imagebake):
    assert not connect(
        node, imagebake("ports", "--with", "ovn-kubernetes", "--firewall", "enforce", "--nftables").stdout
    )


def test_with_only_its_ports_open_the_tunnel_carries_nothing_at_first(node):
    assert connect(node, node("grep -v 'l4proto 50' /etc/imagebake/host.nft"))
    assert not carries_geneve(node)
    # Once both have sent, conntrack lets it through. That is why a closed ESP shows only now and then.
    node.succeeds("ip netns exec b chroot /mnt ping -c 1 -W 1 10.6.0.1")
    eventually(lambda: carries_geneve(node), 30)


@pytest.mark.parametrize("encap", ["no", "yes"], ids=["raw-esp", "nat-t"])
def test_with_the_baked_ruleset_geneve_goes_through(node, encap):
    assert connect(node, node("cat /etc/imagebake/host.nft"), encap)
    assert carries_geneve(node)
    raw, wrapped = seen_on_the_wire(node)
    assert (raw >= 3, wrapped >= 3) == (encap == "no", encap == "yes")
