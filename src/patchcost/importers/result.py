"""What an importer finds, and the guard that all of it passes through."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.model import units
from patchcost.model.cpu_time import CpuTime
from patchcost.model.doubts import Doubt, DoubtKind, texts
from patchcost.model.run import WHOLE_RUN, Measurement, describe
from patchcost.model.words import listed

# The test of figures that name none.
NAMELESS = "benchmark"
# Beyond these, the square of a value or of a ratio leaves the range of a float.
SMALLEST, LARGEST = 1e-60, 1e60
_AFTER_NUMBER = re.compile(r"(?<![\w.])\d[\d.,]* ?([a-zA-Zµμ][\w/]{0,20})")


class Result(Struct, frozen=True, kw_only=True):
    """One run of a tool. A file may hold several: repeats, or the runs of several stages."""

    measurements: tuple[Measurement, ...]
    # A profile has these, and no measurements.
    cpu_times: tuple[CpuTime, ...] = ()
    # Facts by the names of model/facts.py: kernel, host, cpu, tool.NAME...
    environment: dict[str, str] = field(default_factory=dict)
    # When it was measured. A time without a zone is taken for UTC.
    time: datetime | None = None
    doubts: tuple[Doubt, ...] = ()
    # The stage, where the file itself names several.
    stage: str = ""
    # How the file was read, in words that follow "read as". By default, it is the format's name.
    reading: str = ""
    # The tests that failed at least once, as `describe` names them, or WHOLE_RUN.
    failed_tests: tuple[str, ...] = ()
    # Whether a figure such as 1.020 was taken for a fraction, with nothing to show that it is one.
    assumes_decimal_point: bool = False

    @property
    def warnings(self) -> tuple[str, ...]:
        return texts(self.doubts)


def is_staged(results: Iterable[Result]) -> bool:
    return len({result.stage for result in results if result.measurements}) > 1


def looks_like_result(text: str) -> bool:
    """Whether a line has a number with the unit of a result."""
    return any(map(units.is_performance, _AFTER_NUMBER.findall(text[:1000])))


def unsure(text: str) -> Doubt:
    """The figures may be wrong or incomplete, so no gate passes on them."""
    return Doubt(DoubtKind.READING, text, subject=text)


def remark(text: str) -> Doubt:
    """It is worth knowing, and cannot change the answer."""
    return Doubt(DoubtKind.REMARK, text, subject=text)


def left_out(text: str) -> Doubt:
    """The file holds results that were not read, so no gate passes on the rest."""
    return Doubt(DoubtKind.UNREAD_LINES, text, subject=text)


def failure(text: str, test: str = WHOLE_RUN) -> Doubt:
    """A test or a whole run failed, so what is left may hide a cost."""
    return Doubt(DoubtKind.SKIPPED, text, subject=test)


def unread_lines(numbers: Iterable[int]) -> list[Doubt]:
    """The doubt, if there are any, about lines that look like results and were not read."""
    lines = [str(number) for number in sorted(set(numbers))]
    if len(lines) > 1:
        return [left_out(f"Lines {listed(lines)} look like results, but were not read.")]
    return [left_out(f"Line {line} looks like a result, but was not read.") for line in lines]


def guarded(result: Result) -> Result:
    """The result without its impossible values, and with a warning that names them."""
    measurements, faulty, failed = [], [], list(result.failed_tests)
    failed += (doubt.subject for doubt in result.doubts if doubt.kind is DoubtKind.SKIPPED)
    for original in result.measurements:
        name = describe(original.test, original.parameters)
        sound = _without_impossible_values(original)
        if not original.detail and (not sound or sound.count < original.count):
            failed.append(name)  # Many tools write a failure as 0 or NaN.
        if not sound:
            faulty.append(name)
            continue
        measurements.append(sound)
        if dropped := len(original.samples) - len(sound.samples):
            faulty.append(f"{name} ({dropped} of {len(original.samples)})")
    doubts = result.doubts
    if faulty:  # The verdicts are withheld by `failed_tests`, so this only gives the reason.
        doubts += (
            remark(
                "Left out values that no measurement gives (NaN, infinite, or a time or rate of "
                f"zero or less) in {listed(faulty)}."
            ),
        )
    time = result.time
    if time and not time.tzinfo:
        time = time.replace(tzinfo=UTC)
    if time and not 1970 <= time.year < 9999:
        time = None
    return replace(
        result,
        measurements=tuple(measurements),
        doubts=doubts,
        time=time,
        failed_tests=tuple(dict.fromkeys(failed)),
    )


def _without_impossible_values(measured: Measurement) -> Measurement | None:
    is_time = measured.metric == "time" or units.is_time(measured.unit)
    positive = is_time or bool(measured.index) or units.is_rate(measured.unit)

    def possible(value: float) -> bool:
        if positive:
            return SMALLEST < value < LARGEST
        return value == 0 or SMALLEST < abs(value) < LARGEST

    if moments := measured.moments:
        spread = moments.deviation == 0 or SMALLEST < moments.deviation < LARGEST
        sound = possible(moments.mean) and spread and 1 <= moments.count < 2**53
        return measured if sound else None
    samples = tuple(filter(possible, measured.samples))
    return replace(measured, samples=samples) if samples else None
