"""A Debian guest with systemd and patchcost, which boots from its own disk under UEFI."""

import os
import shutil
import socket
import subprocess
import sysconfig
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import pytest

import patchcost
from support import sshd
from support.tools import require

_PACKAGES = (
    "systemd-sysv,udev,dbus,linux-image-cloud-amd64,initramfs-tools,zstd,busybox,dropbear-bin"
)
_PACKAGES += ",python3,systemd-boot,grub2-common,grub-efi-amd64-bin,dosfstools"
_FIRMWARE = Path("/usr/share/OVMF")
LINE = "root=/dev/vda2 rw console=ttyS0 quiet cryptomgr.notests net.ifnames=0"
_NETWORK = """\
[Service]
ExecStartPre=/bin/sh -c 'until busybox ip link set eth0 up; do sleep 0.2; done'
ExecStartPre=/bin/busybox ip address add 10.0.2.15/24 dev eth0
ExecStart=/usr/sbin/dropbear -F -s -R
KillMode=process
"""
_FILES = {
    "etc/hostname": "debian\n",
    # On a busy host, the emulated disk can take longer to appear than systemd usually waits.
    "etc/fstab": "/dev/vda1 /boot/efi vfat x-systemd.device-timeout=1500 0 0\n",
    "etc/default/grub": "GRUB_TIMEOUT=0\nGRUB_DISABLE_LINUX_UUID=true\n"
    f"GRUB_CMDLINE_LINUX='{LINE}'\n",
    "etc/systemd/system/login.service": _NETWORK,
    "usr/local/bin/patchcost": '#!/bin/sh\nexec python3 -m patchcost "$@"\n',
}
_MASKED = ("systemd-networkd.service", "getty.target", "apt-daily.timer", "fstrim.timer")
_FOR_DEVELOPERS = ("mypy*", "ruff*", "pip", "pip-*", "ziglang*", "*.pth", "tests")


def _run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert not done.returncode, done.stderr[-3000:]


def _base():
    """Debian's files, which are kept in the user's cache."""
    cache = platformdirs.user_cache_path("patchcost-tests")
    if not (cache / "debian").exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            lists = [
                *Path("/etc/apt").glob("sources.list"),
                *Path("/etc/apt").glob("*.d/*.sources"),
            ]
            options = ["--variant=essential", f"--include={_PACKAGES}"]
            root = Path(folder, "root")
            _run(require("mmdebstrap"), *options, "bookworm", root, *lists)
            with suppress(OSError):  # Another test was quicker.
                root.rename(cache / "debian")
    return cache / "debian"


def _disk(folder, key):
    root = folder / "root"
    _run("cp", "-a", _base(), root)
    library = root / "usr/local/lib/python3.11/dist-packages"
    left_out = shutil.ignore_patterns(*_FOR_DEVELOPERS)
    shutil.copytree(sysconfig.get_path("purelib"), library, ignore=left_out, dirs_exist_ok=True)
    shutil.copytree(Path(patchcost.__file__).parent, library / "patchcost", dirs_exist_ok=True)
    _run(
        "chroot",
        root,
        "python3",
        "-m",
        "compileall",
        "-q",
        f"/{library.relative_to(root)}/patchcost",
    )
    for name in ("root/.ssh", "boot/efi", "etc/dropbear"):
        (root / name).mkdir(exist_ok=True)
    for name, text in (_FILES | {"root/.ssh/authorized_keys": key}).items():
        (root / name).write_text(text)
    (root / "usr/local/bin/patchcost").chmod(0o755)
    units = root / "etc/systemd/system"
    (units / "multi-user.target.wants/login.service").symlink_to("../login.service")
    for name in _MASKED:
        (units / name).symlink_to("/dev/null")
    disk = folder / "disk"
    with disk.open("wb") as file:
        file.truncate(2300 << 20)
    _run(require("sfdisk"), disk, input="label: gpt\n1M,199M,U\n200M,2048M,L\n")
    _run(require("mkfs.vfat"), "-F32", "-s1", "--offset", "2048", disk, str(199 << 10))
    _run(require("mke2fs"), "-qFt", "ext4", "-E", f"offset={200 << 20}", "-d", root, disk, "2048M")
    shutil.rmtree(root)
    return disk


def initramfs_for(package, folder):
    """Makes a kernel package's initramfs on the host, which takes a guest many minutes."""
    root = folder / "with-kernel"
    _run("cp", "-a", _base(), root)
    shutil.copy(package, root / "new.deb")
    before = set(root.glob("boot/initrd.img-*"))
    _run("chroot", root, "dpkg", "--force-depends", "-i", "/new.deb")
    [made] = set(root.glob("boot/initrd.img-*")) - before
    kept = made.rename(folder / made.name)
    shutil.rmtree(root)
    return kept


def ssh(script, check=True):
    words = [shutil.which("ssh"), "-o", "ConnectTimeout=5", "debian", script]
    done = subprocess.run(words, capture_output=True, text=True, timeout=300)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout if not done.returncode else None


def until(condition):
    """Waits, through any reboots, until a shell command succeeds. Returns its output."""
    deadline = time.monotonic() + 1500
    while (output := ssh(condition, check=False)) is None:
        assert time.monotonic() < deadline, f"It never held that {condition}"
        time.sleep(2)
    return output


@contextmanager
def _started(words):
    """Each boot gets a new QEMU. After a reset, the emulated firmware can take many minutes."""
    done = threading.Event()

    def boot_again_and_again():
        status = 0
        while status == 0 and not done.is_set():
            with subprocess.Popen(["timeout", "3600", *words, "-no-reboot"]) as qemu:
                while (status := qemu.poll()) is None and not done.wait(0.2):
                    pass
                qemu.terminate()

    thread = threading.Thread(target=boot_again_and_again)
    thread.start()
    try:
        until("systemctl is-active multi-user.target")
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def running(folder, monkeypatch, install_loader, before_reboot=lambda: None):
    """Makes the name `debian` known to ssh.

    The script `install_loader` runs in a first, direct boot, after the function `before_reboot`.
    """
    if os.uname().machine != "x86_64" or os.getuid() or sysconfig.get_python_version() != "3.11":
        pytest.skip("the guest is built by root on x86-64, with the packages of Python 3.11")
    key = sshd.make_key(folder / "key")
    disk = _disk(folder, Path(f"{key}.pub").read_text())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sshd.use_config(
        folder,
        monkeypatch,
        f"HostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {key}\nLogLevel ERROR\n"
        "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n",
    )
    network = f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"
    words = [
        *(require("qemu-system-x86_64"), "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024"),
        *("-nodefaults", "-display", "none", "-nic", network, "-serial", "chardev:console"),
        *("-chardev", f"file,id=console,path={folder}/console,append=on"),
        *("-drive", f"if=pflash,format=raw,readonly=on,file={_FIRMWARE}/OVMF_CODE.fd"),
        *("-drive", f"if=pflash,format=raw,file={shutil.copy(_FIRMWARE / 'OVMF_VARS.fd', folder)}"),
        *("-drive", f"file={disk},format=raw,if=none,id=disk,cache=unsafe"),
        *("-device", "virtio-blk-pci,drive=disk,bootindex=1"),
    ]
    kernel, initrd = (next(_base().glob(f"boot/{name}-*")) for name in ("vmlinuz", "initrd.img"))
    try:
        with _started([*words, "-kernel", kernel, "-initrd", initrd, "-append", LINE]):
            before_reboot()
            ssh(f"{install_loader} && umount /boot/efi && sync")
        with _started(words):
            yield
    finally:
        disk.unlink()
