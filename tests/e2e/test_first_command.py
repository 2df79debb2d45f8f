"""The README's first command, with mirrors on loopback, takes a stand-in to a node that has run a pod."""

import json
import re
import shutil

import pytest
from harness.host import CHECKOUT, ingredient, run, standin
from harness.nodes import Sources
from harness.packages import Signer, el_repo, index_debs
from harness.server import Server


def mirror_the_distribution(name, directory):
    """Returns what the profile must say of that repository, beside its URL."""
    if name == "rhel10-ami":
        for packages in (el_repo(), ingredient("runtime-repo") / "el"):
            shutil.copytree(packages, directory, dirs_exist_ok=True)
        run("createrepo_c", "--quiet", "--no-database", directory)
        return {}
    shutil.copytree(ingredient("runtime-repo") / "debs", directory)
    with Signer(own=True) as signer:
        index_debs(directory, signer)
        (directory / "key.asc").write_text(signer.public_key())
    return {"keys": [str(directory / "key.asc")]}


@pytest.mark.parametrize("name", ["rhel10-ami", pytest.param("ubuntu24", marks=pytest.mark.slow)])
def test_it_runs_a_pod_before_it_publishes(imagebake, here, name):
    command = re.search(r"```sh\nimagebake (.*)\n", (CHECKOUT / "README.md").read_text())[1]
    # The mirror holds one minor: the newest of which conda-forge has the programs.
    arguments = re.sub(r"--kubernetes \S+", "--kubernetes 1.34", command).split()
    (here / "vendor.qcow2").symlink_to(standin(name))
    repository = mirror_the_distribution(name, here / "mirror")
    with Sources() as sources, Server(here / "mirror") as distribution:
        mirrors = json.loads(sources.kubernetes().partition(" ")[2])
        del mirrors["version"]
        repositories = [repository | {"url": distribution.url}]
        imagebake.write("mirrors.yaml", json.dumps({"kubernetes": mirrors, "repositories": repositories}))
        # So the image's own repositories are not reached, even where the host has a network.
        env = sources.env | {"http_proxy": distribution.url, "no_proxy": "127.0.0.1"}
        result = imagebake(*arguments, "--with", "mirrors.yaml", env=env, timeout=1800)
    assert "It boots to imagebake-verify: PASS, and runs a pod." in result.stdout
    assert "reached its end of life" in result.stderr and len([*here.glob("vendor-baked.*")]) == 1
