"""A stand-in, cold-booted on a throwaway overlay, with a root shell on a virtio port."""

import json
import socket
import subprocess
import tempfile
from pathlib import Path

from .host import ACCEL, eventually, run, standin

MARK = b"\n-- exit status "
# Through the loader, because Debian's SELinux policy keeps a confined journalctl from the journal.
JOURNALCTL = "/lib64/ld-linux-x86-64.so.2 /usr/bin/journalctl -b"

# Without the features that qemu is slow at, as for the appliance.
EMULATED_CPU = "max,la57=off,erms=off,fsrm=off,smap=off,pclmulqdq=off,vpclmulqdq=off"


class Machine:
    def __init__(self, image, uefi=False, user_data=None, network=None, toolbox=False, payload=()):
        """`network` is a namespace with a tap0; without one the machine has no network card."""
        self._directory = tempfile.TemporaryDirectory(dir="/var/tmp")
        top = Path(self._directory.name)
        self.console = top / "console"
        disks = [image, *([standin("toolbox"), standin("proxy-box")] if toolbox else [])]
        if user_data:
            (top / "user-data").write_text("#cloud-config\n" + json.dumps(user_data))
            (top / "meta-data").write_text("instance-id: test\n")
            run("mkfs.vfat", "-C", "-n", "cidata", top / "seed", 1024)
            run("mcopy", "-i", top / "seed", top / "user-data", top / "meta-data", "::")
            disks.append(top / "seed")
        if payload:
            (top / "files").mkdir()
            run("cp", "-L", *payload, top / "files")
            run("mkfs.ext4", "-q", "-L", "payload", "-d", top / "files", top / "payload", "200M")
            disks.append(top / "payload")
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(top / "shell"))
        listener.listen()
        listener.settimeout(60)
        command = [
            "timeout",
            "-s",
            "KILL",
            "1500",
            "qemu-system-x86_64",
            "-M",
            "q35",
            "-accel",
            "tcg,thread=single" if ACCEL == "tcg" else ACCEL,  # see qemu_command in src/vm/machine.cpp
            "-cpu",
            EMULATED_CPU if ACCEL == "tcg" else "host",
            "-m",
            "1536",
            "-smp",
            "2",
            "-nodefaults",
            "-display",
            "none",
            "-snapshot",
            "-device",
            "virtio-rng",
            "-serial",
            f"file:{self.console}",
            "-device",
            "virtio-serial",
            "-chardev",
            f"socket,id=shell,path={top}/shell",
            "-device",
            "virtserialport,chardev=shell,name=test.shell",
        ]
        for index, disk in enumerate(disks):
            command += [
                "-drive",
                f"file={disk},if=none,id=d{index}",
                "-device",
                f"virtio-blk,drive=d{index}" + (",bootindex=0" if index == 0 else ""),
            ]
        if uefi:
            command += ["-bios", "/usr/share/ovmf/OVMF.fd"]
        if network:
            command = (
                network.prefix
                + command
                + [
                    "-netdev",
                    "tap,id=net,ifname=tap0,script=no,downscript=no",
                    "-device",
                    "virtio-net,netdev=net,romfile=",
                ]
            )
        self._qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        with listener:
            self._shell = listener.accept()[0]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self._qemu.terminate()
        self._qemu.wait()
        self._shell.close()
        self._directory.cleanup()

    def last_words(self):
        """The start of a kernel's oops says more than its end."""
        console = self.console.read_text(errors="replace")
        oops = console.find("[#1]")
        return console[-2000:] if oops < 0 else console[max(oops - 500, 0):][:2000]

    def attempt(self, script, timeout=400):
        """Runs a bash script in the guest. Returns its status and all of its output."""
        quoted = "".join(f"\\x{byte:02x}" for byte in script.encode())
        self._shell.settimeout(timeout)
        # Through a pipe, because SELinux lets no confined program write to the port.
        line = f"(set -e; eval $'{quoted}') </dev/null 2>&1 | cat; echo $'\\n-- exit status '$PIPESTATUS\n"
        self._shell.sendall(line.encode())
        output = b""
        while MARK not in output or not output.endswith(b"\n") or output.endswith(MARK):
            try:
                piece = self._shell.recv(65536)
            except TimeoutError:
                piece = b""
            assert piece, f"no answer to {script!r}: {output[-2000:]}\n{self.last_words()}"
            output += piece
        text, _, status = output.rpartition(MARK)
        return int(status), text.decode(errors="replace").strip()

    def __call__(self, script, status=0):
        actual, output = self.attempt(script)
        assert actual == status, f"{script!r} gave {actual}:\n{output[-4000:]}"
        return output

    def succeeds(self, script):
        return self.attempt(script)[0] == 0

    def wait_for_boot(self):
        return self.attempt("systemctl is-system-running --wait")[1]

    def wait_for_console(self, text):
        eventually(lambda: self.console.exists() and text in self.console.read_text(errors="replace"), 400)

    def verify(self):
        """The verifier's findings now, by name."""
        return {check["name"]: check for check in json.loads(self.attempt("imagebake-verify --json")[1])["checks"]}

    def failed_checks(self):
        return {name for name, check in self.verify().items() if check["outcome"] in ("fail", "could-not-check")}

    def mount_toolbox(self):
        """Makes `chroot /mnt PROGRAM` run a program as a privileged container would, and /srv as kube-proxy's."""
        self("""mount -o ro -L toolbox /mnt; mount -o ro -L proxy-box /srv
                for box in /mnt /srv; do
                    for path in proc sys dev usr/lib/modules; do mount --rbind /$path $box/$path; done
                    for path in run tmp; do mount -t tmpfs tmpfs $box/$path; done
                    [ ! -e /dev/disk/by-label/payload ] || mount -o ro -L payload $box/payload
                done""")


def assert_clean_boot(machine):
    machine.wait_for_console("imagebake-verify: ")
    state = machine.wait_for_boot()
    assert state == "running", machine(f"systemctl --failed; {JOURNALCTL} -p warning | tail -40")
    assert "\nimagebake-verify: PASS" in machine.console.read_text(errors="replace")
    journal = machine(f"{JOURNALCTL} -o cat")
    assert "\nimagebake-verify: PASS" in journal
    assert "ordering cycle" not in journal
    status = json.loads(machine("cat /run/imagebake/status.json"))
    assert {check["outcome"] for check in status["checks"]} == {"pass"}, status
    return journal
