"""Small real packages and repositories, made for one test."""

import shutil
import tempfile
from pathlib import Path

from .host import ingredient, run


def el_repo(arch="x86_64"):
    return ingredient("el-rpms", arch) / "repo"


class Signer:
    """The key that the EL stand-ins trust, or with `own` a new one that nobody does."""

    def __init__(self, own=False, made=None, lifetime="never"):
        self._directory = tempfile.TemporaryDirectory()
        self.home = Path(self._directory.name)
        if made:
            self.turn_clock(made)
        if own:
            self.gpg("--passphrase", "", "--quick-generate-key", "stand-in stranger", "rsa2048", "sign", lifetime)
        else:
            shutil.copytree(ingredient("el-rpms") / "signing", self.home, dirs_exist_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        run("gpgconf", "--homedir", self.home, "--kill", "all")
        self._directory.cleanup()

    def gpg(self, *arguments):
        return run("gpg", "--homedir", self.home, "--batch", "--yes", *arguments).stdout

    def public_key(self):
        return self.gpg("--armor", "--export")

    def fingerprint(self):
        return next(line.split(":")[9] for line in self.gpg("--with-colons", "--list-keys").splitlines() if line.startswith("fpr:"))

    def turn_clock(self, day):
        """`day` is such as 20200101."""
        (self.home / "gpg.conf").write_text(f"faked-system-time {day}T000000!\n")

    def revoke(self):
        certificate = next(self.home.glob("openpgp-revocs.d/*"))
        certificate.write_text(certificate.read_text().replace(":-----", "-----"))
        self.gpg("--import", certificate)

    def sign_rpm(self, *files):
        run(
            "rpmsign",
            "--resign",
            "--define",
            f"_gpg_path {self.home}",
            "--define",
            "_gpg_name stand-in",
            "--define",
            "__gpg /usr/bin/gpg",
            *files,
        )


def make_rpm(directory, name, version="1", relations="", scripts="", config=None, signed=True):
    """A noarch RPM whose only file is /etc/NAME.conf, if `config` gives its text."""
    with tempfile.TemporaryDirectory() as top:
        spec = Path(top) / "spec"
        files = f"%config(noreplace) /etc/{name}.conf" if config else ""
        spec.write_text(
            f"Name: {name}\nVersion: {version}\nRelease: 1\nSummary: test\nLicense: none\n"
            f"BuildArch: noarch\n{relations}\n%description\ntest\n%install\nmkdir -p %buildroot/etc\n"
            + (f"echo {config} >%buildroot/etc/{name}.conf\n" if config else "")
            + f"{scripts}\n%files\n{files}\n"
        )
        run("rpmbuild", "-bb", spec, "--define", f"_topdir {top}", "--define", f"_rpmdir {top}")
        directory.mkdir(exist_ok=True)
        path = Path(shutil.copy(next(Path(top).glob("noarch/*.rpm")), directory))
    if signed:
        with Signer() as signer:
            signer.sign_rpm(path)
    return path


def make_deb(directory, name, version="1", relations="", postinst=None, config=None):
    with tempfile.TemporaryDirectory() as top:
        root = Path(top) / "root"
        (root / "DEBIAN").mkdir(parents=True)
        (root / "DEBIAN/control").write_text(
            f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: tests\n{relations}Description: test\n"
        )
        if postinst:
            (root / "DEBIAN/postinst").write_text("#!/bin/sh -e\n" + postinst)
            (root / "DEBIAN/postinst").chmod(0o755)
        if config:
            (root / "etc").mkdir()
            (root / f"etc/{name}.conf").write_text(config + "\n")
            (root / "DEBIAN/conffiles").write_text(f"/etc/{name}.conf\n")
        directory.mkdir(exist_ok=True)
        run("dpkg-deb", "--build", root, directory)
    return directory / f"{name}_{version}_all.deb"


def index_debs(directory, signer=None, fields=""):
    """Makes a flat repository of the directory."""
    (directory / "Packages").write_text(run("apt-ftparchive", "packages", ".", cwd=directory).stdout)
    (directory / "Release").unlink(missing_ok=True)
    (directory / "Release").write_text(fields + run("apt-ftparchive", "release", ".", cwd=directory).stdout)
    if signer:
        signer.gpg("--clearsign", "-o", directory / "InRelease", directory / "Release")
