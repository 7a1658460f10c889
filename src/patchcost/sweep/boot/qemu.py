"""A QEMU guest, started anew for each boot from the user's own command."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from patchcost.core import process, watchdog
from patchcost.errors import PatchcostError
from patchcost.model.sweep import Method
from patchcost.sweep.boot import grub
from patchcost.sweep.boot.booting import Way

_FILES_OF_A_KERNEL = ("-kernel", "-initrd")


class Guest:
    def __init__(self, command: Sequence[str]) -> None:
        # QEMU takes its options with one dash or two.
        self._words = [word[1:] if word.startswith("--") else word for word in command]
        if "-kernel" not in self._words[:-1] or "-daemonize" in self._words:
            raise PatchcostError(
                "--qemu takes a command with -kernel and without -daemonize, so that patchcost can "
                "set the kernel's parameters. Else start the guest yourself, and give only --ssh."
            )
        self.normal_release = ""  # The kernel that the unchanged command boots.
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115

    @property
    def is_emulated(self) -> bool:
        accelerated = r"-enable-kvm\b|(-accel |\baccel=)(kvm|hvf|whpx|xen|nvmm)\b"
        return not (
            re.search(accelerated, " ".join(self._words)) or "kvm" in Path(self._words[0]).name
        )

    def choose(self, wanted: str, releases: Sequence[str]) -> Way:
        for release in releases[1:]:
            other = self._command(release, ())
            files = [other[other.index(flag) + 1] for flag in _FILES_OF_A_KERNEL if flag in other]
            is_installed = all(Path(file).exists() for file in files)
            if other == self._command(releases[0], ()) or not is_installed:
                return Way(
                    "qemu",
                    f"There is no kernel {release}: its files must be named as those of -kernel "
                    f"and -initrd are, with {release} in the place of {releases[0]}.",
                )
        return Way("qemu")

    def boot(self, method: Method, release: str, parameters: Sequence[str], normal: str) -> None:
        self._start(self._command(release, parameters))

    def boot_normally(self) -> None:
        self._start(self._words)

    def disarm(self, method: Method) -> None:
        """A guest keeps nothing from one start to the next."""

    def check(self) -> None:
        if self._watchdog and self._watchdog.poll():
            raise PatchcostError(f"QEMU ended with an error.{process.tail_of(self._log)}")

    def stop(self) -> None:
        if self._watchdog:
            self._watchdog.communicate()
            self._watchdog = None

    def close(self) -> None:
        self.stop()
        self._log.close()

    def _command(self, release: str, parameters: Sequence[str]) -> list[str]:
        words = self._words if "-append" in self._words[:-1] else [*self._words, "-append", ""]

        def changed(flag: str, value: str) -> str:
            if flag in _FILES_OF_A_KERNEL and self.normal_release:
                return value.replace(self.normal_release, release)
            return grub.extended(value, parameters) if flag == "-append" else value

        return [words[0], *map(changed, words, words[1:])]

    def _start(self, words: Sequence[str]) -> None:
        self.stop()
        # With -snapshot no disk is written to, so the guest can be stopped at any moment.
        self._watchdog = watchdog.start([*words, "-snapshot"], self._log, with_output=False)
