"""The README's first command, with mirrors on loopback, takes a stand-in to a node that has run a pod."""

import json
import re
import shutil

import pytest
from harness.host import CHECKOUT, ingredient, run, standin
from harness.nodes import Sources
from harness.packages import el_repo
from harness.server import Server


@pytest.mark.parametrize("name", ["rhel10-ami", pytest.param("ubuntu24", marks=pytest.mark.slow)])
def test_it_runs_a_pod_before_it_publishes(imagebake, here, name):
    command = re.search(r"```sh\nimagebake (.*)\n", (CHECKOUT / "README.md").read_text())[1]
    # The mirror holds one minor: the newest of which conda-forge has the programs.
    arguments = re.sub(r"--kubernetes \S+", "--kubernetes 1.34", command).split()
    (here / "vendor.qcow2").symlink_to(standin(name))
    for directory in (el_repo(), ingredient("runtime-repo") / "el"):
        shutil.copytree(directory, here / "rpms", dirs_exist_ok=True)
    run("createrepo_c", "--quiet", "--no-database", here / "rpms")
    with Sources() as sources, Server(here / "rpms") as rpms:
        mirrors = json.loads(sources.kubernetes().partition(" ")[2])
        del mirrors["version"]
        # RHEL's own repositories answer only inside the cloud.
        repositories = [{"url": rpms.url}] if name == "rhel10-ami" else []
        imagebake.write("mirrors.yaml", json.dumps({"kubernetes": mirrors, "repositories": repositories}))
        result = imagebake(*arguments, "--with", "mirrors.yaml", env=sources.env, timeout=1800)
    assert "It boots to imagebake-verify: PASS, and runs a pod." in result.stdout
    assert "reached its end of life" in result.stderr and len([*here.glob("vendor-baked.*")]) == 1
