"""The SBOM as scanners read it. They run with no network, so it is their inventory that is judged."""

import json
import re

import pytest
from harness import disks
from harness.host import run, sha256, standin, tool
from harness.network import Namespace


def scan(sbom, here):
    environment = {"HOME": str(here), "PATH": "/usr/bin:/usr/sbin", "SYFT_CHECK_FOR_APP_UPDATE": "false"}
    trivy = "sbom --scanners=license --list-all-pkgs --format=json --offline-scan --skip-version-check --disable-telemetry"
    with Namespace() as apart:
        by_trivy = json.loads(apart(tool("trivy"), *trivy.split(), sbom, env=environment).stdout)
        by_syft = json.loads(apart(tool("syft"), "convert", sbom, "-o", "syft-json", env=environment).stdout)
    [packages] = [result["Packages"] for result in by_trivy["Results"] if result.get("Class") == "os-pkgs"]
    return by_trivy["Metadata"]["OS"], {package["Name"]: package for package in packages}, by_syft


def test_trivy_finds_the_source_of_each_deb_as_dpkg_has_it(baked, here):
    case = baked("ubuntu")
    with disks.mounted(case.image) as root:
        fields = "${Package} ${source:Package} ${source:Version}\n"
        expected = run("dpkg-query", f"--admindir={root}/var/lib/dpkg", "-W", "-f", fields).stdout.splitlines()
    system, packages, _ = scan(case.image.parent / "sbom.json", here)

    def source(package):
        epoch = f"{package['SrcEpoch']}:" if "SrcEpoch" in package else ""
        release = f"-{package['SrcRelease']}" if "SrcRelease" in package else ""
        return f"{package['Name']} {package['SrcName']} {epoch}{package['SrcVersion']}{release}"

    assert sorted(map(source, packages.values())) == sorted(expected)
    assert (system["Family"], system["Name"], packages["libc6"]["SrcName"]) == ("ubuntu", "24.04", "glibc")


def test_scanners_know_rhel_and_the_document_names_its_image(baked, here):
    case = baked("rhel")
    system, packages, by_syft = scan(case.image.parent / "sbom.json", here)
    assert (system["Family"], by_syft["distro"]["id"], by_syft["distro"]["versionID"]) == ("redhat", "rhel", "10.0")
    assert [packages["nftables"][key] for key in ("SrcName", "SrcEpoch", "SrcVersion")] == ["nftables", 1, "1.1.3"]
    assert case.sbom["metadata"]["component"]["hashes"] == [{"alg": "SHA-256", "content": sha256(case.image)}]
    assert re.fullmatch(r"urn:uuid:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", case.sbom["serialNumber"])
    assert case.sbom["serialNumber"] != baked("ubuntu").sbom["serialNumber"]


@pytest.mark.slow
def test_scanners_know_almalinux(imagebake, here):
    def edit(root):
        (root / "usr/lib/os-release").write_text('ID="almalinux"\nVERSION_ID="10.0"\n')

    imagebake("check", disks.variant(standin("rocky10-gce"), here / "in.raw", edit), "--sbom", "sbom.json", status=1)
    system, packages, by_syft = scan(here / "sbom.json", here)
    assert (system["Family"], by_syft["distro"]["id"]) == ("alma", "almalinux")
    assert packages["bash"]["Identifier"]["PURL"].startswith("pkg:rpm/alma/bash@")
