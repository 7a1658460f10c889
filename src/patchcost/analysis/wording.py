"""A stage's answer in sentences."""

import math
from collections.abc import Sequence

from patchcost.analysis.gate import are_only_second_metrics, main_rows
from patchcost.model import cpu_time, terms
from patchcost.model.comparison import (
    COMMAND,
    INDEX,
    SERVER_CPU_TIME,
    CpuCost,
    GapRow,
    Interval,
    Row,
    row_name,
)
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import describe
from patchcost.model.words import listed

# No whole suite has fewer tests. An index of fewer must not be quoted as that of the suite.
_WHOLE_INDEX = 10

# Why a kind of doubt keeps a row from a verdict, with the weightiest first.
_REASONS: dict[str, str] = {
    DoubtKind.SAME_RESULTS: "the two hold the very same results",
    DoubtKind.FAILURES: "{name} failed at least once",
    DoubtKind.SKIPPED: "{name} failed at least once",
    DoubtKind.FAILED_WORK: "some of the work of {name} failed",
    DoubtKind.KILLED_WORK: "{name} left work running that was not timed",
    DoubtKind.FIXED_TIME: "{name} seems to run for a fixed time",
    DoubtKind.FIXED_RATE: "{name} ran at a fixed rate",
    DoubtKind.SKIPPED_WORK: "the timed runs of {name} skip the first run's work",
    DoubtKind.SHARED_FILES: "{name} spent much of its time on the host's files",
    DoubtKind.UNLIKE_WORK: "the work of {name} was not alike on the two sides",
    DoubtKind.CHANGED_WORK: "the definition of {name} changed",
    DoubtKind.HOSTS_DIFFER: "a host was measured on one side only",
    DoubtKind.ONE_SIDED: "a test has no later result",
    DoubtKind.OTHER_COMMAND: "the sides ran different commands",
    DoubtKind.CONFOUNDED: "the machine or its settings differ too",
    DoubtKind.MIXED_RUNS: "the runs of one side differ among themselves",
    DoubtKind.WRONG_MEDIUM: "{name} did not measure the storage that it names",
    DoubtKind.UNEXPLAINED_USE: "CPU use does not follow the count of work",
    DoubtKind.SHORT_RECORD: "one side is shorter than a day",
    DoubtKind.UNREAD_LINES: "some results could not be read",
    DoubtKind.READING: "the results may have been misread",
    DoubtKind.EMULATED: "the machine was emulated",
    DoubtKind.LOWER_BOUND: "no cost shows in the CPU time of {name}, but that cannot rule one out",
    DoubtKind.UNEQUAL_CONDITIONS: "the machine was not equally busy",
    DoubtKind.BURSTS: "some rounds were far slower",
    DoubtKind.TREND: "it drifted from round to round",
    DoubtKind.ODD_RUN: "one run was far slower",
    DoubtKind.ODD_HOST: "one host was far slower",
}


def headline(label: str, against: str, rows: Sequence[Row], host: str | None) -> str:
    """Real programs come first, since synthetic tests exaggerate what a user will feel."""
    opening = f"On {host}, " if host else ""
    measured = [row for row in rows if row.cost is not None and not row.detail]
    synthetic = [row for row in measured if row.kind == "synthetic"]
    if not (synthetic and any(row.kind == "application" for row in measured)):
        return opening + _answer(label, against, rows, opening) + afterword(rows)
    programs = [row for row in measured if row.kind not in ("synthetic", "probe")]
    real, others = _moves(programs), _moves(synthetic)
    if others <= real:
        return opening + _answer(label, against, programs, opening) + afterword(rows)
    verdict = "slower" if "slower" in others - real else "faster"
    leading = _leading([row for row in synthetic if row.verdict == verdict])
    answer = _answer(label, f"{against} in real applications", programs, opening)
    return f"{opening}{answer} In synthetic tests, {said(leading)}.{afterword(rows)}"


def _moves(rows: Sequence[Row]) -> set[str]:
    return {row.verdict for row in rows if row.verdict in ("slower", "faster")}


def afterword(rows: Sequence[Row]) -> str:
    """The sentences that follow the one about the deciding row."""
    return _cause(rows) + _worst_latency(rows)


def _cause(rows: Sequence[Row]) -> str:
    """Where the extra CPU time went, as far as the sentence before has not said so."""
    leading = deciding(rows)
    explaining = [
        row for row in rows if row.spent and leading and leading.test in (row.test, *row.beside)
    ]
    if not (leading and explaining):
        return ""
    row = leading if leading.spent else _leading(explaining)
    owner = "Its server" if row.metric == SERVER_CPU_TIME else "It"
    sentence = "" if leading.spent else f" {owner} needs {more_cpu(row)}."
    return f"{sentence} That fits {listed(row.fits, 3)}." if row.fits else sentence


def more_cpu(row: Row | CpuCost) -> str:
    """Such as `at least 3.1% more CPU time (2.4-3.8), spent in system-call filters`."""
    return f"{least_cpu(row, 'more CPU time')}, spent {listed(map(cpu_time.where, row.spent))}"


def least_cpu(row: Row | CpuCost, noun: str = "") -> str:
    """Such as `at least 3.1% (2.4-3.8)`, with the noun after the percentage."""
    assert row.cost is not None and row.cost_interval
    decimals = 1 if row.cost < 0.1 else 0
    cost, low, high = (f"{end * 100:,.{decimals}f}" for end in (row.cost, *row.cost_interval))
    if terms.is_vague(row.cost_interval):
        return f"at least {low}% {noun}".rstrip()
    return f"at least {cost}% {noun}".rstrip() + f" ({low}-{high})"


def _worst_latency(rows: Sequence[Row]) -> str:
    """Words the worst percentile of latency. Users feel those, though they are second metrics."""
    slower = [
        row
        for row in rows
        if row.detail and row.verdict == "slower" and terms.is_percentile(row)
        if row.kind in ("application", "unknown") and not all(other.detail for other in rows)
    ]
    if not slower:
        return ""
    worst = _leading(slower)
    # If there is only one test, the previous sentence has named it already.
    if len({(row.test, *row.parameters.items()) for row in rows}) == 1:
        assert worst.cost is not None
        return f" Its {terms.change(worst, worst.cost, worst.cost_interval)}."
    return f" Also, {said(worst)}."


def _answer(label: str, against: str, rows: Sequence[Row], opening: str) -> str:
    """The sentence that follows `opening`, which may be empty."""
    main = [row for row in main_rows(rows) if row.cost is not None]
    if are_only_second_metrics(rows):
        return f"{label} cannot be judged against {against}: they share only second metrics."
    if not main:
        return f"{label} cannot be set against {against}: no value is above zero on both sides."
    tests = [row for row in rows if row.test != INDEX and not row.detail]
    # A cost in the shares takes the place of the same test's time, which did not show it.
    explained = {test for row in main if row.spent for test in row.beside}
    main = [row for row in main if row.spent or row.test not in explained]
    slower, faster = ([row for row in main if row.verdict == v] for v in ("slower", "faster"))
    if slower and faster:
        return (
            f"{label} is slower than {against} in {len(slower)} of {len(main)} results and faster "
            f"in {len(faster)}. At worst, {said(_leading(slower))}."
        )
    # A gain in one row must not speak for a stage in which another row could hide any cost.
    if moved := slower or ([] if any(row.is_void for row in main) else faster):
        count = f" in {len(moved)} of {len(main)} results" if 2 * len(moved) < len(main) else ""
        return f"{label} is {moved[0].verdict} than {against}{count}: {said(_leading(moved))}."
    leading = deciding(rows) or main[0]
    if leading.doubt_kinds == (DoubtKind.LOWER_BOUND,):
        return f"{label} shows no cost against {against}, but observing cannot rule one out."
    if leading.is_void:
        return f"{label} cannot be judged against {against}: {reason(leading)}."
    but = (
        f", but {reason(leading)}" if leading.doubt_kinds and leading.verdict != "no_change" else ""
    )
    for verdict in ("slower", "faster"):
        if moved := [row for row in tests if row.verdict == verdict]:
            return (
                f"{label} is {verdict} than {against} in {len(moved)} of {len(tests)} tests, most "
                f"of all in {_leading(moved).test}; {said(leading)}{but}."
            )
    if all(row.verdict == "no_change" for row in main):
        return f"{label} is as fast as {against}: {said(leading)}."
    if leading.verdict == "untested":
        return f"{label} against {against}: {said(leading)}, by single values with no interval."
    unclear = "it is not clear" if opening else "It is not clear"
    return f"{unclear} whether {label} differs from {against}: {said(leading)}{but}."


def deciding(rows: Sequence[Row]) -> Row | None:
    """The one row that best speaks for a stage.

    A loss comes before a doubt, and that before a gain.
    """
    main = [row for row in main_rows(rows) if row.cost is not None]
    programs = [row for row in main if row.kind == "application"]
    for candidates in (
        [row for row in programs if row.verdict == "slower"],
        [row for row in main if row.verdict == "slower"],
        [row for row in main if row.is_void],
        [row for row in main if row.doubt_kinds and row.verdict == "inconclusive"],
        [row for row in main if row.verdict == "faster"],
        main,
    ):
        if candidates:
            return _leading(candidates)
    return None


def reason(row: Row | GapRow) -> str:
    """Why a row with doubts has no verdict."""
    kind = next((kind for kind in _REASONS if kind in row.doubt_kinds), None)
    if not kind:
        return "a warning below could change the answer"
    name = "a test" if row.test == INDEX else f"the {COMMAND}" if row.test == COMMAND else row.test
    return _REASONS[kind].format(name=name)


def hidden_cost(rows: Sequence[Row]) -> str:
    """The largest cost that these rows leave possible, such as `7%`.

    It is empty if there is no bound.
    """
    bound = max((row.upper_bound for row in rows), default=math.inf)
    if terms.is_vague((0.0, bound)):
        return ""
    return f"{math.ceil(max(bound, 0.001) * 100):,}%"


def _leading(rows: Sequence[Row]) -> Row:
    """The user's own command, else the first index, else the row that moved most."""
    for test in (COMMAND, INDEX):
        if matching := [row for row in rows if row.test == test]:
            return max(matching, key=_size) if all(row.detail for row in matching) else matching[0]
    return max(rows, key=_size)


def _size(row: Row) -> float:
    return max(1 + (row.cost or 0), 1 / (1 + (row.cost or 0)))


def short_name(row: Row | GapRow) -> str:
    return row_name(row, omit=["copies"] if row.parameters.get("copies") == 1 else [])


def subject(row: Row) -> str:
    """What a row measures, as a sentence names it: `the system index`, `redis throughput`."""
    if row.test == INDEX:
        few = f", over only {row.members} tests," if 0 < row.members < _WHOLE_INDEX else ""
        return f"the {short_name(row)}{few}"
    omit = ["copies"] if row.parameters.get("copies") == 1 else []
    test = describe(row.test, row.parameters, omit)
    owner = f"the {test}'s" if test == COMMAND else test
    # An imported test is often named for its quantity already.
    quantity = terms.quantity(row)
    return owner if owner.lower().endswith(quantity.lower()) else f"{owner} {quantity}"


def said(row: Row) -> str:
    """A row's change in its own terms: `redis throughput fell 26% (24-28)`."""
    assert row.cost is not None
    if row.spent:
        owner = f"the {COMMAND}" if row.test == COMMAND else describe(row.test, row.parameters)
        server = "the server of " if row.metric == SERVER_CPU_TIME else ""
        return f"{server}{owner} needs {more_cpu(row)}"
    if row.verdict == "slower" and row.doubt_reach[0]:
        return f"{subject(row)} {terms.least_movement(row.lower_bound, row.better)}"
    return f"{subject(row)} {terms.movement(row.cost, row.better, row.cost_interval)}"


def speed_of(cost: float, interval: Interval | None) -> str:
    """Writes a cost as the speed that remains, such as `81% (78-84)`."""
    if terms.is_vague(interval):
        return f"{1 / (1 + cost):,.0%} (very uncertain)"
    speeds = [100 / (1 + extra) for extra in (cost, *reversed(interval or ()))]
    decimals = int(len({round(speed) for speed in speeds}) < len(speeds) or len(speeds) == 1)
    speed, *ends = (f"{speed:,.{decimals}f}" for speed in speeds)
    return f"{speed}% ({ends[0]}-{ends[1]})" if ends else f"{speed}%"
