"""The run file: to bytes and back, refusing what is damaged.

Release 0.1.0 stored secrets, so they are masked in whatever is read. No file is changed.
"""

import math
from datetime import datetime
from typing import Any, NewType, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchcost.model import host_names
from patchcost.model.cpu_time import CpuTime
from patchcost.model.masking import masked_label, masked_run, masked_values
from patchcost.model.run import FORMAT, Measurement, Run


class DamagedError(Exception):
    """The bytes are no run that this release can read. The message says why."""


class Header(Struct, frozen=True):
    """What it takes to find a run, without the cost of reading its samples."""

    format: int
    id: str
    label: str
    time: datetime
    origin: str
    environment: dict[str, str]
    seconds: float | None = None
    arguments: tuple[str, ...] | None = None  # only for finding the host's name


class _Versioned(Struct):
    format: int


# No clock gives a year outside these, and arithmetic on dates fails near the years 1 and 9999.
_YEARS = range(1600, 9000)
_MOST_SECONDS = 1e10

# The file of a sound run, with no secret in it. Only such bytes may be stored or exported.
Checked = NewType("Checked", bytes)

_Record = TypeVar("_Record", Header, Run)


def encode(run: Run) -> bytes:
    return msgspec.json.encode(run) + b"\n"


def decode_header(content: bytes) -> Header:
    header = _with_typed_host(_decode(content, Header))
    return replace(
        header,
        label=masked_label(header.label),
        environment=masked_values(header.environment),
        arguments=None,
    )


def decode(content: bytes) -> Run:
    return masked_run(_with_typed_host(_usable_run(content)))


def decode_with_file(content: bytes) -> tuple[Run, Checked]:
    """Gives what `decode` gives, and the run's file, changed only where it holds a secret."""
    stored = _usable_run(content)
    if (masked := masked_run(stored)) is not stored:
        fields = _overlaid(*map(msgspec.json.decode, (content, encode(masked))))
        content = msgspec.json.encode(fields) + b"\n"
    named = _with_typed_host(stored)
    return masked if named is stored else masked_run(named), Checked(content)


def _overlaid(stored: Any, known: Any) -> Any:
    """The known fields laid over the stored ones, so that those of a later release are kept."""
    if isinstance(stored, dict):
        return {key: _overlaid(value, known.get(key, value)) for key, value in stored.items()}
    if isinstance(stored, list) and len(stored) == len(known):
        return list(map(_overlaid, stored, known))
    return known


def _with_typed_host(record: _Record) -> _Record:
    """Release 0.1.0 kept the name that was typed after --ssh only among the arguments."""
    match record.arguments:
        case ("--ssh", typed, *_):
            return replace(record, environment=host_names.named(record.environment, typed))
    return record


def _usable_run(content: bytes) -> Run:
    run = _decode(content, Run)
    for measurement in run.measurements:
        if not _is_usable(measurement):
            raise DamagedError(f"the test {measurement.test!r} has no usable values")
    for record in run.cpu_times:
        if not _is_whole(record):
            raise DamagedError(f"the CPU time of {record.test!r} has impossible values")
    return run


def _decode(content: bytes, record: type[_Record]) -> _Record:
    try:
        try:
            decoded = msgspec.json.decode(content, type=record)
        except msgspec.ValidationError:
            _check_version(msgspec.json.decode(content, type=_Versioned).format)
            raise
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedError(str(error)) from None
    _check_version(decoded.format)
    if decoded.time.tzinfo is None:
        raise DamagedError("its time has no time zone")
    if decoded.time.year not in _YEARS:
        raise DamagedError(f"it is dated in the year {decoded.time.year}")
    if not 0 <= (decoded.seconds or 0) < _MOST_SECONDS:
        raise DamagedError(f"it says that it took {decoded.seconds:g} s")
    return decoded


def _check_version(version: int) -> None:
    if version != FORMAT:
        raise DamagedError(
            f"it has format {version}, and this release reads format {FORMAT}; upgrade patchcost"
        )


def _is_usable(measurement: Measurement) -> bool:
    if not measurement.index_scale > 0:
        return False
    if moments := measurement.moments:
        return moments.count >= 1 and moments.deviation >= 0 and math.isfinite(moments.mean)
    # JSON has no NaN or infinity, so a sum that is not finite means absurd samples.
    return bool(measurement.samples) and math.isfinite(sum(measurement.samples))


def _is_whole(record: CpuTime) -> bool:
    counts = [*record.calls.values(), record.switches, record.faults, record.work, record.seconds]
    amounts = [*(time for times in record.parts.values() for time in times), record.period_us]
    has_equal_slices = len({len(times) for times in record.parts.values()}) == 1
    return has_equal_slices and all(0 <= (amount or 0) < 2**63 for amount in (*amounts, *counts))
