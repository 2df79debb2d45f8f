"""An image that another program laid out, as Debian publishes its own."""

import json

import pytest
from harness import disks
from harness.host import standin


@pytest.mark.slow
def test_it_bakes_from_its_own_repositories_and_boots_to_pass(imagebake, here):
    imagebake.write("node.yaml", "{components: [aws, cilium], hooks: [{run: 'test -z \"$(dpkg --audit)\"; apt-get check'}]}")
    result = imagebake("apply", standin("debian13-built"), "--profile", "node.yaml", "-o", "node.raw", "--json")
    report = json.loads(result.stdout)
    assert report["input"]["format"] == "tar" and "cannot be used" not in result.stderr
    sources = {package["name"]: package["source"] for package in report["packages"]}
    assert all(sources[name].startswith("http") for name in ("nftables", "libnftables1", "libnftnl11"))
    with disks.mounted(here / "node.raw") as root:
        assert "terminal_output gfxterm serial" in (root / "boot/grub/grub.cfg").read_text()
    verdict = imagebake.json("boot-test", "node.raw")
    assert (verdict["result"], verdict["disk_bus"]) == ("pass", "nvme")
