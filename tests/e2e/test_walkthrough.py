"""The manual's console blocks show what the program prints. IMAGEBAKE_UPDATE_DOCS=1 rewrites them."""

import os
import re

from harness.host import CHECKOUT, run, standin
from harness.packages import el_repo

BLOCK = re.compile(r"```console\n\$ (.*?)\n(.*?)```", re.S)
PROFILE = """schema: 1
components: [worker, calico-bgp]
firewall:
  mode: enforce
  networks: {nodes: [10.0.0.0/16], admin: [192.0.2.0/24]}
"""


def without_figures(text):
    """Versions and sizes follow Debian's archive, and the width of a column follows them."""
    return re.sub(r" +", " ", re.sub(r"\d[\d.]*( [KMG]iB)?", "0", text))


def test_the_manual_shows_real_output(imagebake, here):
    (here / "rhel10.raw").symlink_to(standin("rhel10-ami"))
    (here / "rpms").symlink_to(el_repo())
    imagebake.write("node.yaml", PROFILE)
    user = imagebake.as_user({"PATH": f"{imagebake.program.parent}:/usr/bin:/bin"})

    def with_todays_output(block):
        return f"```console\n$ {block[1]}\n{run('sh', '-c', block[1], timeout=900, **user).stdout}```"

    for page in (CHECKOUT / "README.md", CHECKOUT / "docs/walkthrough.md"):
        written = page.read_text()
        today, count = BLOCK.subn(with_todays_output, written)
        assert count > 0
        if os.environ.get("IMAGEBAKE_UPDATE_DOCS"):
            page.write_text(today)
        else:
            assert without_figures(today) == without_figures(written)
