"""Updates of a machine's kernel and microcode: the last one, and one that waits for a reboot."""

from datetime import datetime

from msgspec import Struct

from patchcost.model.facts import Change


class Pending(Struct, frozen=True, kw_only=True):
    """What is installed and not yet running. The fields are JSON keys."""

    # The release of the kernel. It is the running one's if another build has replaced that.
    kernel: str = ""
    microcode: str = ""
    # A forecast: what the kernel's configuration has, and the running kernel does not know.
    # It is None if there is no new kernel, or its configuration cannot be read.
    mitigations: tuple[str, ...] | None = None
    # The command that sets the two kernels against each other in guests, if both are at hand.
    command: str = ""
    has_virtualisation: bool = False


class Update(Struct, frozen=True, kw_only=True):
    """The last update that is running. The fields are JSON keys."""

    # The boot at which it began to run, and when its packages were installed. One is always known.
    time: datetime | None
    installed: datetime | None = None
    # The changes of the kernel, the microcode, boot switches and mitigations.
    changes: tuple[Change, ...]
    # The mitigations that it turned on. It altered the others that are among the changes.
    new_mitigations: tuple[str, ...] = ()
