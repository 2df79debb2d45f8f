"""What a kernel needs to reach its root: real dracut, real GRUB, and the buses of the clouds."""

import re
import shutil
from types import SimpleNamespace

import pytest
from harness import disks
from harness.host import ingredient, kernel_release, run, standin
from harness.packages import make_rpm

pytestmark = pytest.mark.slow
DRACUT = "rocky10-dracut"


def drivers(image):
    """As the image's own lsinitrd lists them."""
    with disks.mounted(image) as root:
        listing = run(
            "unshare", "--mount", "sh", "-ec", 'mount -t tmpfs tmp "$0/var/tmp"; mount --bind /dev "$0/dev"; chroot "$0" "$@"',
            root, "lsinitrd", f"/boot/initramfs-{kernel_release()}.img",
        ).stdout
    return set(re.findall(r"kernel/(?:drivers/(?:scsi|block|virtio|hv)|fs/xfs)/([\w-]+)\.ko", listing))


@pytest.fixture(scope="module")
def rebuilt(new_product):
    """One bake for Azure, in which kernel-modules runs dracut for its kernel, and an agent runs a bare one as Google's do."""
    product = new_product()
    make_rpm(product.directory / "rpms", "agent", scripts="%post\nset -e\nuname -r >/etc/seen-by-script\ndracut --force")
    product.write("node.yaml", "{packages: [agent], hooks: [{run: 'uname -sr >/etc/seen-by-hook && depmod -a'}]}")
    sources = ["--packages", "rpms", "--packages", ingredient(DRACUT) / "repo", "--no-image-repos"]
    arguments = ["--profile", "node.yaml", "--with", "azure", *sources, "--boot-test", "-o", "node.vhd"]
    report = product.json("apply", standin(DRACUT), *arguments, timeout=1800)
    return SimpleNamespace(image=product.directory / "node.vhd", report=report)


def test_a_package_that_runs_dracut_keeps_every_driver_and_the_image_boots(rebuilt):
    before = drivers(standin(DRACUT))
    assert {"sd_mod", "hv_storvsc", "xfs"} <= before and "virtio_blk" not in before
    assert before < drivers(rebuilt.image)
    assert rebuilt.report["boot_test"]
    with disks.mounted(rebuilt.image) as root:
        assert not list(root.glob("etc/dracut.conf.d/*imagebake*"))


def test_scripts_and_hooks_take_the_images_kernel_for_the_running_one(rebuilt):
    in_boot = {change["path"] for change in rebuilt.report["changes"] if change["path"].startswith("/boot/")}
    assert in_boot == {f"/boot/initramfs-{kernel_release()}.img"}
    with disks.mounted(rebuilt.image) as root:
        assert (root / "etc/seen-by-script").read_text() == f"{kernel_release()}\n"
        assert (root / "etc/seen-by-hook").read_text() == f"Linux {kernel_release()}\n"
        assert not list(root.glob("etc/*/*imagebake-kernel*")) + list(root.glob("etc/rpm/*imagebake*"))


def test_an_image_for_azure_has_the_drivers_of_hyper_v(rebuilt):
    assert {"hv_vmbus", "hv_storvsc"} <= drivers(rebuilt.image)
    with disks.mounted(rebuilt.image) as root:
        assert "168.63.129.16" in (root / "etc/imagebake/host.nft").read_text()


def test_room_for_the_new_initramfs_is_counted_before_anything_runs(imagebake, here):
    image = disks.variant(standin(DRACUT), here / "in.raw", lambda root: disks.fill(root / "boot", leaving=8 << 20))
    message = imagebake.refuses(image, "--packages", ingredient(DRACUT) / "repo", status=1)
    assert "/boot in the image has" in message and "Install" not in message


def test_a_hook_that_loses_a_driver_publishes_nothing(imagebake, here):
    """The initramfs that it puts in place is real dracut's, and has no virtio_blk."""
    name = f"boot/initramfs-{kernel_release()}.img"
    with disks.mounted(standin(DRACUT)) as root:
        shutil.copyfile(root / name, here / "other.img")
    imagebake.write(
        "node.yaml", f"{{files: [{{path: /other.img, source: other.img}}], hooks: [{{run: cp /other.img /{name}}}]}}"
    )
    message = imagebake.refuses(standin("rocky10-gce"), "--profile", "node.yaml", status=1)
    assert re.search(r"the initramfs has lost .*\bvirtio_blk\b", message), message


def test_a_listed_driver_is_missed_where_nothing_can_build_an_initramfs(imagebake):
    imagebake.write("node.yaml", "modules: {initramfs: [veth]}")
    message = imagebake.refuses(standin("rocky10-gce"), "--profile", "node.yaml", status=1)
    assert "veth is neither built in nor in the initramfs" in message


FALLBACK_COUNTING = """
set default="${saved_entry}"
if [ -n "${boot_counter}" -a "${boot_success}" = "0" ]; then
  if [ "${boot_counter}" = "0" -o "${boot_counter}" = "-1" ]; then
    set default=1
  fi
fi
"""


@pytest.mark.parametrize("counter", ["", "0"])
def test_the_default_kernel_is_the_one_that_grub_chooses(imagebake, here, counter):
    variables = f"saved_entry=new\nboot_success=0\nboot_counter={counter}\n"
    imagebake.write("grub/grub.cfg", variables + FALLBACK_COUNTING + 'echo "chosen=$default."\nhalt\n')
    said = run("grub-emu", "-r", "host", "-d", here / "grub", input="", env={"TERM": "dumb", "PATH": "/usr/bin"}, timeout=30)
    expected = {"new": "7.0", "1": kernel_release()}[re.search(r"chosen=(\w+)\.", said.stdout)[1]]

    def edit(root):
        disks.put(root, "/boot/vmlinuz-7.0", "kernel")
        disks.put(root, "/boot/loader/entries/new.conf", "linux /boot/vmlinuz-7.0\n")
        disks.put(root, "/boot/grub2/grubenv", variables)
        disks.put(root, "/boot/grub2/grub.cfg", "load_env" + FALLBACK_COUNTING + "blscfg\n")

    result = imagebake.json("check", disks.variant(standin("rocky10-gce"), here / "in.raw", edit), status=1)
    assert [kernel["release"] for kernel in result["system"]["kernels"] if kernel["default"]] == [expected]
