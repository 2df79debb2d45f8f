"""The appliance's saved state and its cache: what they must never do."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import disks
from harness.host import fingerprint, run, standin
from harness.product import USER, Product

pytestmark = pytest.mark.slow
SAVES = "saving the appliance's state"


@pytest.fixture(scope="module")
def own(top):
    """The program with a cache that no other test uses."""
    with tempfile.TemporaryDirectory(dir=top) as directory:
        Path(directory).chmod(0o755)
        product = Product(top / "prefix", Path(directory) / "cache", Path(directory))
        product.environment["IMAGEBAKE_ACCEL"] = "tcg"  # only an emulated appliance is saved
        assert SAVES in product("inspect", standin("ubuntu24")).stderr
        yield product


def cached(own, pattern):
    return sorted((own.directory / "cache/imagebake/appliance").glob(f"*/built/{pattern}"))


def resumes(own):
    said = own("inspect", standin("ubuntu24"), "-v").stderr
    return "appliance: wake" in said and SAVES not in said


def said_before_saving(process):
    """Ends the run when it starts to save a state, which would take seconds. Fails if it never does."""
    said = ""
    with process:
        for line in process.stderr:
            if SAVES in line:
                process.terminate()
                return said
            said += line
    pytest.fail(f"no state was saved:\n{said}")


def with_program(own, name, script):
    """The environment in which this script runs in the place of a program of the host."""
    program = own.write(f"{name}-bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
    return {"PATH": f"{program.parent}:/usr/bin:/bin"}


def zero_a_block_at(path, content):
    """As bit rot does, which leaves the file's date alone."""
    before = path.stat()
    offset = int(run("grep", "-abom1", "-F", content, path).stdout.partition(":")[0])
    with open(path, "r+b") as file:
        file.seek(offset // 4096 * 4096)
        file.write(bytes(min(4096, before.st_size - file.tell())))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def bake_and_look(own, image, script):
    """Runs the script as a hook. Returns the guest's random numbers, and by how much its clock is wrong."""
    look = "echo seen $(head -c 16 /dev/urandom | md5sum | cut -c-32) $(cat /proc/sys/kernel/random/boot_id) $(date +%s)"
    own.write("look.yaml", f"hooks: [{{run: '{script} && {look}'}}]")
    with own.start("apply", image, "--profile", "look.yaml", "-o", "out.qcow2", "--force", "-v") as bake:
        said = "".join(line.replace("\n", f" {time.time()}\n") for line in bake.stderr)
    assert bake.returncode == 0 and "appliance: wake" in said, said
    numbers, boot, guests_time, our_time = re.search(r"\| seen (\S+) (\S+) (\d+) (\S+)", said).groups()
    return {numbers, boot}, abs(float(our_time) - int(guests_time))


def test_bakes_share_no_data_and_no_random_numbers_and_have_the_time(own):
    files = [path for path in cached(own, "**/*") if path.is_file()]
    before = [fingerprint(path) for path in files]
    image = disks.variant(standin("ubuntu24"), own.directory / "first.raw", lambda root: disks.put(root, "/etc/secret", "hush-hush\n"))
    traces = ["test -e /etc/secret", "test -e /dev/left", "dmesg | grep -q hush-hush"]

    leave = ["cat /etc/secret >/dev/kmsg", "cp /etc/secret /dev/left"]
    first_numbers, _ = bake_and_look(own, image, " && ".join(leave + traces))
    assert [fingerprint(path) for path in files] == before

    (memory,) = cached(own, "states/*/memory")
    time.sleep(max(0, memory.stat().st_mtime + 20 - time.time()))  # so that the saved clock is well behind
    own_disks = "ls /dev | grep -q ^vd"
    second_numbers, clock_error = bake_and_look(own, standin("ubuntu24"), " && ".join(f"! {sign}" for sign in [*traces, own_disks]))
    assert len(first_numbers | second_numbers) == 4 and clock_error < 8


@pytest.mark.parametrize("name, content", [("memory", "Linux version"), ("devices", "virtio-scsi")])
def test_a_state_with_a_zeroed_block_is_saved_anew(own, name, content):
    (path,) = cached(own, f"states/*/{name}")
    sound = own.directory / "sound"
    run("cp", "-a", path.parent, sound)
    zero_a_block_at(path, content)
    assert "saved state is damaged" in said_before_saving(own.start("inspect", standin("ubuntu24")))
    sound.rename(path.parent)


def test_a_state_does_not_outlive_its_cpu_or_its_qemu(own):
    other_cpu = own.write("cpuinfo", Path("/proc/cpuinfo").read_text().replace(" sse2 ", " "))
    other_qemu = own.directory / "qemu"
    run("cp", "/usr/bin/qemu-system-x86_64", other_qemu)
    settings = [f"{name}={value}" for name, value in own.environment.items()]
    as_user = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups", "env", "-i", *settings]
    assert resumes(own)
    for other, usual in ((other_cpu, "/proc/cpuinfo"), (other_qemu, "/usr/bin/qemu-system-x86_64")):
        replaced = ["unshare", "--mount", "sh", "-ec", f'mount --bind {other} {usual}; exec "$@"', "sh"]
        command = [*replaced, *as_user, own.program, "inspect", standin("ubuntu24")]
        assert "damaged" not in said_before_saving(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))


def test_a_state_that_cannot_be_resumed_is_an_error_that_is_not_remembered(own):
    # qemu reads a state through cat, so the seal holds and qemu refuses what it gets.
    broken = with_program(own, "cat", 'case "$*" in */devices) exec yes;; esac; exec /bin/cat "$@"')
    said = own("inspect", standin("ubuntu24"), status=3, env=broken, timeout=60).stderr
    assert "cannot resume the saved state" in said and "export LIBGUESTFS_PATH=/" in said
    assert cached(own, "states/*/") == []
    said_before_saving(own.start("inspect", standin("ubuntu24")))


def test_an_appliance_with_a_zeroed_block_is_built_anew_and_no_image_is_blamed(own):
    (root,) = cached(own, "root")
    zero_a_block_at(root, "xfs_alloc_ag_vextent")
    assert "appliance is damaged" in own("inspect", standin("rocky10-gce")).stderr
    assert resumes(own)


def advised_switch(own):
    """The environment that the error advises when the lean appliance cannot be built."""
    broken = with_program(own, "supermin", "echo out of order >&2; exit 1")
    said = own("inspect", standin("ubuntu24"), status=3, env=broken).stderr
    assert "supermin cannot build the appliance" in said and "out of order" in said
    return {"LIBGUESTFS_PATH": re.search(r"export LIBGUESTFS_PATH=(\S+)", said)[1]}


def test_an_appliance_that_cannot_be_built_is_an_error_that_names_the_stock_one(own):
    assert Path(advised_switch(own)["LIBGUESTFS_PATH"], "supermin.d").is_dir()


def test_the_stock_appliance_works_and_is_mended_too(own):
    stock = advised_switch(own)
    own("inspect", standin("ubuntu24"), env=stock)
    (root,) = own.directory.glob("cache/imagebake/libguestfs/*/appliance.d/root")
    zero_a_block_at(root, "xfs_alloc_ag_vextent")
    assert "is damaged" in own("inspect", standin("rocky10-gce"), env=stock).stderr
    assert "is damaged" not in own("inspect", standin("rocky10-gce"), env=stock).stderr
