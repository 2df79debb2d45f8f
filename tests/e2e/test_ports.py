"""`imagebake ports`: the list, Terraform, and the audit."""

import json
import re

import pytest
from harness.host import run, tool

WITH = ["--with", "ovn-kubernetes,ipsec"]
EVERYTHING_ELSE = [
    ("icmp", None),
    ("tcp", (1, 65535)),
    ("udp", (6081, 6081)),
    ("udp", (9000, 9999)),
    ("udp", (30000, 31000)),
    ("udp", (31001, 32767)),
]
IKE = [("udp", (500, 500)), ("udp", (4500, 4500))]


def aws(rules):
    return {
        "SecurityGroups": [
            {
                "GroupId": "sg-1",
                "GroupName": "nodes",
                "IpPermissionsEgress": [{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}],
                "IpPermissions": [
                    {
                        "IpProtocol": {"esp": "50"}.get(protocol, protocol),
                        "UserIdGroupPairs": [{"GroupId": "sg-1"}],
                        **({"FromPort": ports[0], "ToPort": ports[1]} if ports else {}),
                    }
                    for protocol, ports in rules
                ],
            }
        ]
    }


def gce(rules):
    return [
        {
            "name": "nodes",
            "direction": "INGRESS",
            "priority": 1000,
            "sourceTags": ["node"],
            "targetTags": ["node"],
            "allowed": [
                {"IPProtocol": protocol, **({"ports": ["{}-{}".format(*ports)]} if ports else {})}
                for protocol, ports in rules
            ],
        }
    ]


def ibm(rules):
    common = {
        "href": "https://example.invalid/v1/security_groups/r006-1/rules/r",
        "ip_version": "ipv4",
        "local": {"cidr_block": "0.0.0.0/0"},
    }
    return [common | {"direction": "outbound", "protocol": "any", "remote": {"cidr_block": "0.0.0.0/0"}}] + [
        common
        | {
            "direction": "inbound",
            "protocol": protocol,
            "remote": {"id": "r006-1", "name": "nodes"},
            **({"port_min": ports[0], "port_max": ports[1]} if ports else {}),
        }
        for protocol, ports in rules
    ]


@pytest.mark.parametrize("cloud", [aws, gce, ibm])
def test_the_ipsec_story(imagebake, cloud):
    def missing(rules, status):
        result = imagebake.json(
            "ports", *WITH, "--audit", imagebake.write("rules.json", json.dumps(cloud(rules))), status=status
        )
        assert result["undecided"] == []
        return [(gap["protocol"], *gap["ports"]) for gap in result["missing"]]

    assert missing(EVERYTHING_ELSE, 1) == [("udp", "500"), ("udp", "4500"), ("esp",)]
    assert missing(EVERYTHING_ELSE + IKE, 1) == [("esp",)]
    assert "MISSING    esp from nodes" in imagebake("ports", *WITH, "--audit", "rules.json", status=1).stdout
    assert missing(EVERYTHING_ELSE + IKE + [("esp", None)], 0) == []


def test_the_audit_says_which_groups_it_assumed(imagebake):
    listing = aws(EVERYTHING_ELSE + IKE)
    stock = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": "sg-0"}]}
    listing["SecurityGroups"].append({"GroupId": "sg-0", "GroupName": "default", "IpPermissions": [stock]})
    audit = ["ports", *WITH, "--audit", imagebake.write("rules.json", json.dumps(listing))]

    result = imagebake.json(*audit, status=1)
    assert [gap["protocol"] for gap in result["undecided"]] == ["esp"] and result["missing"] == []
    assert result["groups"] == result["assumed_groups"] == ["sg-1"] and result["doubtful_groups"] == ["sg-0"]
    text = imagebake(*audit, status=1).stdout
    assert "Nodes are taken to be in sg-1 (nodes)" in text and "Not taken to be the nodes': sg-0 (default)" in text

    result = imagebake.json(*audit, "--group", "nodes", "--group", "default")
    assert result["groups"] == ["sg-0", "sg-1"] and result["assumed_groups"] == []


def test_the_table_says_who_needs_what(imagebake):
    assert re.search(r"^esp +- +nodes +ipsec +ESP \(IP protocol 50\)", imagebake("ports", *WITH).stdout, re.M)


@pytest.mark.parametrize(
    "cloud, own_group, esp",
    [
        ("aws", "referenced_security_group_id = var.security_group_id", '"50"'),
        ("gce", "source_tags = [var.node_tag]", '"esp"'),
        ("ibm", "remote = var.security_group_id", '"esp"'),
    ],
)
def test_terraform_parses_and_opens_nothing_to_the_internet_unasked(imagebake, cloud, own_group, esp):
    def terraform(*arguments):
        text = imagebake("ports", "--terraform", cloud, *arguments).stdout
        run(tool("tofu"), "fmt", "-check", "-diff", imagebake.write("rules.tf", text))
        names = re.findall(r'^resource "\w+" "(\w+)"', text, re.M)
        assert len(names) == len(set(names)) > 5
        assert set(re.findall(r"var\.(\w+)", text)) == set(re.findall(r'^variable "(\w+)"', text, re.M))
        return re.sub(" +", " ", text)

    text = terraform("--with", "ovn-kubernetes,ipsec,kops,aws,gce")
    assert own_group in text and f"protocol = {esp}" in text
    assert "0.0.0.0/0" not in text and "10.0.0.0/8" not in text and "35.191.0.0/16" in text
    assert 'network admin"\n type = list(string)\n}' in text
    imagebake.write(
        "node.yaml",
        """firewall: {networks: {admin: 192.0.2.0/24}, allow: [{protocol: tcp, ports: 443, from: anywhere},
                                    {protocol: sctp, ports: 1, from: ["2001:db8::/32", 198.51.100.0/24]}, {protocol: 99, from: nodes}]}""",
    )
    text = terraform("--profile", "node.yaml")
    assert 'default = ["192.0.2.0/24"]' in text
    assert all("443" in block for block in text.split("resource ") if "0.0.0.0/0" in block) and "0.0.0.0/0" in text
