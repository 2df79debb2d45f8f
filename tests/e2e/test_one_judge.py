"""A bake, its plan, its report and the node agree."""

import json
from xml.etree import ElementTree

import pytest
from harness import disks
from harness.host import standin


def test_a_drop_in_that_the_node_would_refuse_fails_the_bake_and_reaches_junit_and_report(imagebake, here, small):
    imagebake.write("node.yaml", "files: [{path: /etc/imagebake/host.d/site.nft, content: add table inet site}]")
    result = imagebake(
        "apply", small, "--profile", "node.yaml", "-o", "out.qcow2", "--junit", "j.xml", "--report", "r.json", status=1
    )
    assert "host.d/site.nft: it may change only table inet imagebake" in result.stderr
    assert not (here / "out.qcow2").exists()
    assert [case.get("name") for case in ElementTree.parse(here / "j.xml").findall(".//failure/..")] == ["firewall-table"]
    report = json.loads((here / "r.json").read_text())
    assert report["exit_status"] == 1
    assert [check["name"] for check in report["checks"] if check["outcome"] == "fail"] == ["firewall-table"]


@pytest.mark.slow
def test_a_file_on_the_esp_and_a_commented_mode_bake_and_growth_alone_is_a_change(imagebake, here):
    imagebake.write(
        "node.yaml",
        """
        files:
          - {path: /boot/efi/note.txt, content: hello}
          - {path: /etc/imagebake/mode, content: "# until the audit is done\\naudit\\n"}
          - {path: /etc/imagebake/host.d/site.nft, content: add rule inet imagebake input tcp dport 9100 accept}""",
    )
    imagebake("apply", standin("ubuntu24"), "--profile", "node.yaml", "-o", "out.qcow2")
    with disks.mounted(here / "out.qcow2") as root:
        assert (root.parent / "esp/note.txt").read_text() == "hello"
    report = imagebake.json("apply", "out.qcow2", "--in-place", "--grow", "1G")
    assert (report["changed"], report["growth"]) == (True, 1 << 30)
    assert [change["path"] for change in report["changes"]] == ["/etc/imagebake/manifest.json"]  # for its new recipe


def test_a_mistyped_flag_is_reported_as_json(imagebake):
    [error] = imagebake.json("apply", "a.qcow2", "--froce", status=2)["errors"]
    assert "--force" in error["hint"]


@pytest.mark.slow
def test_a_boot_test_gets_all_of_the_commands_time_and_then_shows_the_console(imagebake):
    imagebake.write("node.yaml", "units: {mask: [multi-user.target, basic.target]}")
    message = imagebake.refuses(standin("ubuntu24"), "--profile", "node.yaml", "--boot-test", "--timeout", "50s", status=1)
    assert "the verifier did not report within" in message and "The console ends" in message
