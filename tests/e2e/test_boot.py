"""Baked disks, cold-booted: the verifier, and overrides on a running node."""

import json

import pytest
import yaml
from harness.host import eventually
from harness.machine import Machine, assert_clean_boot

pytestmark = pytest.mark.slow

LIST = "nft list table inet imagebake"


class TestRocky:
    """SELinux is enforcing here, and machine-id is missing, so the first boot applies presets."""

    @pytest.fixture(scope="class")
    def node(self, baked):
        with Machine(baked("rocky").image, uefi=True) as machine:
            yield machine

    def test_it_boots_to_pass_with_selinux_enforcing(self, node):
        journal = assert_clean_boot(node)
        assert node("getenforce") == "Enforcing"
        assert "preset" in journal
        denials = [line for line in (journal + node("dmesg")).splitlines() if "avc:" in line and "denied" in line]
        assert not [line for line in denials if "imagebake" in line or "host.nft" in line or "manifest" in line]
        assert (
            node("systemctl is-enabled imagebake-{firewall,verify}.service imagebake-overrides.path").split()
            == ["enabled"] * 3
        )

    def test_firewalld_does_not_run_though_a_unit_wants_it(self, node):
        assert node("systemctl show -P Result -P ExecMainCode needy.service").split() == ["success", "1"]
        assert node("systemctl is-active firewalld", status=3) == "inactive"
        assert node("nft list tables") == "table inet imagebake"

    def test_the_mode_changes_when_it_is_written(self, node):
        assert "drop" not in node("nft list chain inet imagebake verdict")
        node("echo enforce >/etc/imagebake/mode")
        eventually(lambda: "drop" in node("nft list chain inet imagebake verdict"))
        eventually(lambda: "mode enforce, baked as audit" in node("cat /run/imagebake/status.json"))
        assert node.verify()["firewall-table"]["outcome"] == "pass"

    def test_a_drop_in_adds_rules_and_replaces_networks(self, node):
        node("""cat >/etc/imagebake/host.d/site.nft <<END
                add rule inet imagebake local tcp dport 9100 accept
                flush set inet imagebake nodes_v4
                add element inet imagebake nodes_v4 { 10.1.0.0/16, 10.1.2.0/24, 10.1.255.0-10.2.0.9 }\nEND""")
        eventually(lambda: "dport 9100" in node(LIST))
        nodes = node("nft list set inet imagebake nodes_v4")
        assert "10.1.0.0-10.2.0.9" in nodes and "192.168" not in nodes
        eventually(lambda: node.verify()["firewall-table"]["outcome"] == "pass")
        assert "site.nft" in node.verify()["firewall-table"]["detail"]

    @pytest.mark.parametrize(
        "text, complaint",
        [
            ("add rule inet imagebake local tcp dprot 1", "bad.nft:1:"),
            ("flush ruleset", "may change only table inet imagebake"),
        ],
    )
    def test_a_broken_drop_in_keeps_the_last_good_rules_and_other_tables(self, node, text, complaint):
        node(f"nft add table ip bystander; echo '{text}' >/etc/imagebake/host.d/bad.nft")
        eventually(lambda: complaint in node.verify()["firewall-table"]["detail"])
        assert node.failed_checks() == {"firewall-table"}
        node("systemctl restart imagebake-firewall; nft list table ip bystander")
        assert "dport 9100" in node(LIST)
        node("rm /etc/imagebake/host.d/bad.nft")
        eventually(lambda: node.verify()["firewall-table"]["outcome"] == "pass")

    def test_with_no_last_good_rules_the_baked_ones_load(self, node):
        node("""systemctl stop imagebake-overrides.path imagebake-firewall; rm /run/imagebake/firewall.json
                echo nonsense >/etc/imagebake/host.d/bad.nft; systemctl start imagebake-firewall""")
        assert "dport 9100" not in node(LIST) and "10250" in node(LIST)
        assert "the baked rules are in force" in node.verify()["firewall-table"]["detail"]
        node("systemctl reload imagebake-firewall", status=1)
        node("rm /etc/imagebake/host.d/bad.nft; systemctl reload imagebake-firewall")

    def test_stop_leaves_other_tables_alone(self, node):
        assert node("systemctl stop imagebake-firewall; nft list tables") == "table ip bystander"
        assert "is not running" in node.verify()["firewall-table"]["detail"]

    def test_without_its_mask_firewalld_runs_and_drops_what_conntrack_calls_invalid(self, node):
        node("systemctl unmask firewalld; systemctl start firewalld")
        eventually(lambda: "ct state invalid drop" in node.attempt("nft list table inet firewalld")[1])
        assert "units-masked" in node.failed_checks()


class TestUbuntu:
    @pytest.fixture(scope="class")
    def node(self, baked):
        files = [
            {"path": "/etc/imagebake/mode", "content": "audit\n"},
            {
                "path": "/etc/imagebake/host.d/site.nft",
                "content": "add rule inet imagebake local udp dport 53 accept\n",
            },
        ]
        with Machine(baked("ubuntu").image, user_data={"write_files": files}) as machine:
            yield machine

    def test_overrides_from_cloud_init_take_effect_on_the_first_boot(self, node):
        node.wait_for_boot()
        eventually(lambda: len(json.loads(node("cat /run/imagebake/status.json"))["overrides"]) == 2)
        assert "udp dport 53" in node(LIST)
        assert "drop" not in node("nft list chain inet imagebake verdict")

    def test_it_boots_to_pass_beside_cloud_init(self, node):
        journal = assert_clean_boot(node)
        assert journal.index("Finished imagebake-firewall") < journal.index("Reached target network-pre")
        assert journal.index("imagebake-verify: PASS") < journal.index("Finished cloud-init-network")

    def test_the_package_database_is_consistent(self, node):
        assert node("dpkg --audit; dpkg --verify libnuma1 irqbalance | grep -v ^missing.*/usr/share || true") == ""
        assert node("dpkg-query -W -f '${Status}' irqbalance") == "install ok installed"

    def test_audit_prints_unmatched_traffic_as_lines_for_a_profile(self, node, imagebake):
        node("""ip netns add peer; ip link add outer type veth peer name eth0 netns peer
                ip address add 10.7.0.1/24 dev outer; ip address add 203.0.113.1/24 dev outer; ip link set outer up
                ip -n peer address add 10.7.0.2/24 dev eth0; ip -n peer address add 203.0.113.2/24 dev eth0
                ip -n peer link set eth0 up
                ip netns exec peer bash -c 'for to in udp/10.7.0.1/{7000,7000,7001} udp/203.0.113.1/7002 tcp/10.7.0.1/8080
                                            do (echo >/dev/$to) 2>/dev/null || true; done'""")
        record = json.loads(node("imagebake-verify audit --json"))
        seen = {
            (item["source"], item["protocol"], item["port"]): item["packets"]
            for item in record["unmatched"]
            if item["source"] in ("10.7.0.2", "203.0.113.2") and item["port"]
        }
        assert seen == {
            ("10.7.0.2", "udp", 7000): 2,
            ("10.7.0.2", "udp", 7001): 1,
            ("10.7.0.2", "tcp", 8080): 1,
            ("203.0.113.2", "udp", 7002): 1,
        }
        assert record["public_packets"] == 1
        text = node("imagebake-verify audit")
        assert '#   - {protocol: udp, ports: [7002], from: "203.0.113.2"}' in text and "7002" not in str(record["allow"])
        # The node's own multicast may add ports to that line.
        [line] = [line for line in yaml.safe_load(text)["firewall"]["allow"] if "7000-7001" in line.get("ports", [])]
        assert (line["protocol"], line["from"]) == ("udp", ["nodes", "pods"])
        assert "7000-7001" in imagebake("ports", "--profile", imagebake.write("pasted.yaml", text)).stdout
        assert node.verify()["firewall-table"]["outcome"] == "pass"

    def test_monitoring_formats_follow_the_verdict(self, node):
        assert node("imagebake-verify --npd; imagebake-verify ready") == "all checks hold\nready"
        assert node("sysctl -q net.ipv4.ip_forward=0; imagebake-verify --npd", status=1) == "failed: forwarding"
        assert node("imagebake-verify ready", status=1) == "not ready: failed: forwarding"
        metrics = node("imagebake-verify --prometheus /tmp/node.prom || cat /tmp/node.prom")
        assert "\nimagebake_verify_pass 0\n" in metrics and 'check="forwarding",outcome="fail"} 1' in metrics
        node("sysctl -q net.ipv4.ip_forward=1")
        unprivileged = "setpriv --reuid=65534 --regid=65534 --clear-groups imagebake-verify --npd"
        assert node(unprivileged, status=2).startswith("could not check: ipset")
