"""Starts and pauses QEMU. Everything passes through descriptors, so a kill leaves no file."""

import json
import os
import platform
import shutil
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

from patchcost.core import watchdog
from patchcost.errors import PatchcostError
from patchcost.guests import sharing
from patchcost.guests.kernels import Kernel
from patchcost.guests.sharing import Sharing
from patchcost.machine import linux

_PROGRAMS = ("qemu-system-x86_64", "/usr/libexec/qemu-kvm")
_KVM = "/dev/kvm"
# A CPU that can migrate has only the features that QEMU has a name for. An older QEMU would then
# hide bits such as Automatic IBRS, and the guest would choose other mitigations than its host.
_HOST = "host,migratable=off"
# A panic ends QEMU at once. The other parameters shorten the boot, and keep the clock steady.
_OWN_PARAMETERS = ("console=ttyS0", "quiet", "panic=-1", "cryptomgr.notests", "tsc=reliable")
_MONITOR_SECONDS = 60
_TURN_ON = "Turn that on in the firmware, or nested virtualisation if this is a virtual machine"


class Hardware(NamedTuple):
    """What all the guests of a comparison have alike."""

    program: str
    emulated_cpu: str  # It is empty under KVM.
    host_cpus: Sequence[int]  # A guest has one CPU for each of these.
    megabytes: int
    sharing: Sharing


def program(emulated_cpu: str) -> str:
    """Finds QEMU, and refuses if it cannot run a guest in the way that was asked for."""
    if platform.machine() != "x86_64":
        raise PatchcostError("Guests need an x86-64 machine. Elsewhere, use patchcost sweep.")
    if not emulated_cpu and (cause := _without_kvm()):
        raise PatchcostError(
            f"Guests need KVM, and {cause}. --emulate CPU-MODEL works without KVM, but its timings "
            "say nothing about real hardware."
        )
    qemu = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not qemu:
        raise PatchcostError(
            "Guests need QEMU. Install qemu-system-x86 on Debian and Ubuntu, or qemu-kvm on RHEL."
        )
    return qemu


def _without_kvm() -> str:
    """A machine may have the device's file, and yet no hardware or no driver behind it."""
    if not {"vmx", "svm"} & set(linux.cpu_flags()):
        return f"this machine's CPU does not offer virtualisation. {_TURN_ON}"
    try:
        os.close(os.open(_KVM, os.O_RDWR))
    except PermissionError:
        return f"you may not use {_KVM}. Join the group that owns it, which is usually kvm"
    except OSError:
        return f"this machine has no working {_KVM}. Load the module kvm_intel or kvm_amd"
    return ""


def machine_arguments(hardware: Hardware) -> list[str]:
    """The choice of accelerator and CPU here is the only difference between KVM and emulation."""
    accelerator, cpu = ("tcg", hardware.emulated_cpu) if hardware.emulated_cpu else ("kvm", _HOST)
    # Shared memory often gets no huge pages, so it is used only where virtiofs needs it.
    memory = "memory-backend-memfd,share=on" if hardware.sharing.daemon else "memory-backend-ram"
    return [
        *("-accel", accelerator, "-cpu", cpu, "-smp", str(len(hardware.host_cpus))),
        *("-machine", "q35,memory-backend=memory", "-m", f"{hardware.megabytes}M"),
        *("-object", f"{memory},id=memory,size={hardware.megabytes}M"),
        *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none"),
    ]


class Monitor:
    """Speaks QEMU's machine protocol. A paused guest's clock stands still, so it misses no time."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(_MONITOR_SECONDS)
        self._connection, self._replies = connection, connection.makefile("rb")

    def ask(self, command: str) -> Any:
        self._connection.sendall(json.dumps({"execute": command}).encode())
        for reply in map(json.loads, self._replies):
            if "return" in reply:  # The other lines are a greeting, and events.
                return reply["return"]
        raise EOFError

    def pin(self, cpus: Sequence[int]) -> None:
        for thread, cpu in zip(self.ask("query-cpus-fast"), cpus, strict=True):
            os.sched_setaffinity(thread["thread-id"], {cpu})


class Started(NamedTuple):
    monitor: Monitor
    agent: socket.socket
    log: IO[bytes]  # It holds the guest's console, and QEMU's own errors.


@contextmanager
def started(
    hardware: Hardware, kernel: Kernel, initramfs: bytes, parameters: Sequence[str]
) -> Iterator[Started]:
    with ExitStack() as stack:
        log = stack.enter_context(_memory_file(b""))
        monitor, its_monitor = map(stack.enter_context, socket.socketpair())
        agent, its_agent = map(stack.enter_context, socket.socketpair())
        with ExitStack() as handed_over:
            initrd = handed_over.enter_context(_memory_file(initramfs))
            sockets = {"monitor": its_monitor, "agent": its_agent}
            if hardware.sharing.daemon:
                sockets["files"] = _serve_files(stack, hardware.sharing.daemon, log)
                share = ["-device", f"vhost-user-fs-pci,chardev=files,tag={sharing.TAG}"]
            else:
                how = "security_model=none,readonly=on,multidevs=remap"
                share = ["-virtfs", f"local,path=/,mount_tag={sharing.TAG},{how}"]
            words = [hardware.program, *machine_arguments(hardware)]
            for name, end in sockets.items():
                words += [
                    "-chardev",
                    f"socket,id={name},fd={handed_over.enter_context(end).fileno()}",
                ]
            words += [*share, "-mon", "chardev=monitor,mode=control", "-serial", "stdio"]
            words += ["-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent"]
            words += ["-kernel", str(kernel.image), "-initrd", f"/dev/fd/{initrd.fileno()}"]
            words += ["-append", " ".join([*_OWN_PARAMETERS, *parameters])]
            descriptors = [initrd.fileno(), *(end.fileno() for end in sockets.values())]
            qemu = watchdog.start(words, log, with_output=True, descriptors=descriptors)
            stack.callback(qemu.communicate)
        yield Started(Monitor(monitor), agent, log)


def _serve_files(stack: ExitStack, daemon: Sequence[str], log: IO[bytes]) -> socket.socket:
    """Returns a connection to a new daemon. Its socket is removed at once, to keep others out."""
    client = socket.socket(socket.AF_UNIX)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        client.connect(f"{folder}/socket")
        words = [*daemon, f"--fd={server.fileno()}"]
        serving = watchdog.start(words, log, with_output=True, descriptors=[server.fileno()])
        stack.callback(serving.communicate)
    return client


def _memory_file(content: bytes) -> IO[bytes]:
    file = open(os.memfd_create("patchcost"), "w+b")  # noqa: PTH123, SIM115
    file.write(content)
    file.flush()
    return file
