"""Refuses a wrapper that does not run what follows it, which would read as a great gain."""

from collections.abc import Iterable
from pathlib import Path

from patchcost.core import process, protocol
from patchcost.errors import PatchcostError
from patchcost.machine.scratch import scratch_folder
from patchcost.measure.samplers import command
from patchcost.model import secrets
from patchcost.model.variant import Variant

_LIMIT_SECONDS = 30


def check(variants: Iterable[Variant], folder: Path | None) -> None:
    for variant in variants:
        if variant.prefix and _succeeds_without_running(variant, folder):
            raise PatchcostError(
                f"{secrets.command_line(variant.prefix)} ended well without running the program "
                "that follows it, so its time would mean nothing. A wrapper must run its arguments "
                "and wait for them, as env and nice do."
            )


def _succeeds_without_running(variant: Variant, folder: Path | None) -> bool:
    with scratch_folder(folder) as scratch:
        marker = scratch / "ran"
        argv = [str(process.executable()), *protocol.arguments("list", {"report": marker})]
        try:
            command.execute(argv, scratch, _LIMIT_SECONDS, variant)
        # The wrapper may be unable to run any program but the user's, as python is.
        except command.CommandFailedError:
            return False
        return not marker.exists()
