"""How every format groups a stage's rows, and writes a row's figures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Generic, NamedTuple, TypeVar

from patchcost.analysis.gaps import MOST
from patchcost.model import facts, profiles, terms, units
from patchcost.model.comparison import (
    INDEX,
    PLAIN_METRICS,
    Average,
    Comparison,
    Gap,
    GapRow,
    Gate,
    Row,
    Stage,
    row_name,
    stage_name,
)
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import Kind, Parameters, describe
from patchcost.model.words import listed
from patchcost.report import amounts, storage

KIND_TITLES = {"application": "Real applications", "synthetic": "Synthetic tests"}
MOST_UNIT_LENGTH = 5

_KIND_ORDER = {"application": 0, "probe": 2}
_MUCH_SLOWER_COST = 1.0  # half the speed
_MOST_GATE_ROWS = 8
_LEAST_SHARING = 3
# A share from here up is written with an exponent.
_HUGE = 1e3

change, between = terms.signed, terms.between

AnyRow = TypeVar("AnyRow", Row, GapRow)


class Section(NamedTuple, Generic[AnyRow]):
    title: str
    rows: list[AnyRow]
    # The parameters that the title gives once for all the rows.
    shared: Parameters


class Entry(NamedTuple):
    """A line of a table: a row, or the name of a test whose metrics follow."""

    name: str
    row: Row | None
    indented: bool = False


def copies_title(copies: object) -> str:
    return "1 copy" if copies == 1 else "Most copies" if copies == MOST else f"{copies} copies"


def section_title(kind: Kind, parameters: Parameters, with_kind: bool = False) -> str:
    """Synthetic tests go by their count of copies or their medium alone, unless `with_kind`."""
    copies = parameters.get("copies")
    title = {"unknown": "Results", "synthetic": "Synthetic"}.get(kind, f"{kind.capitalize()}s")
    if profiles.is_storage(parameters):
        if with_kind or kind != "synthetic":
            return f"{title}, {profiles.place(parameters)}"
        return storage.section_title(parameters)
    if copies is None or (copies == 1 and kind not in ("synthetic", "unknown")):
        return title
    if kind == "unknown" or (kind == "synthetic" and not with_kind):
        return copies_title(copies)
    return f"{title}, {copies_title(copies).lower()}"


def order(row: Row | GapRow) -> tuple[int, bool]:
    """A sort key that puts real programs first, probes last, and an index after its tests."""
    return _KIND_ORDER.get(row.kind, 1), row.test == INDEX


def sections(rows: Sequence[AnyRow]) -> list[Section[AnyRow]]:
    mixed = any(row.kind == "application" for row in rows)
    groups: dict[str, list[AnyRow]] = {}
    for row in sorted(rows, key=order):
        groups.setdefault(section_title(row.kind, row.parameters, mixed), []).append(row)
    shared = {title: shared_parameters(members) for title, members in groups.items()}
    return [Section(titled(key, shared[key]), groups[key], shared[key]) for key in groups]


def shared_parameters(rows: Sequence[Row | GapRow]) -> Parameters:
    tests = [row.parameters for row in rows if row.test != INDEX]
    if len(tests) < _LEAST_SHARING or profiles.is_storage(tests[0]):
        return {}
    return {
        key: setting
        for key, setting in tests[0].items()
        if key != "copies" and all(test.get(key) == setting for test in tests)
    }


def titled(title: str, shared: Parameters) -> str:
    return describe(f"{title},", shared) if shared else title


def name(row: Row | GapRow, shared: Parameters | None = None) -> str:
    """A row's name within its section."""
    return row_name(row, omit=_implied(row, shared or {}))


def outline(section: Section[Row]) -> Iterator[Entry]:
    """Several metrics of one test stand indented under its name."""
    for test, group in groupby(
        section.rows, lambda row: describe(row.test, row.parameters, _implied(row, section.shared))
    ):
        rows = list(group)
        if len(rows) == 1 or rows[0].test == INDEX:
            yield from (Entry(name(row, section.shared), row) for row in rows)
        else:
            yield Entry(test, rows.pop(0) if rows[0].metric in PLAIN_METRICS else None)
            yield from (Entry(row.metric, row, indented=True) for row in rows)


def _implied(row: Row | GapRow, shared: Parameters) -> list[str]:
    one_thread = "depth" in row.parameters and row.parameters.get("threads") == 1
    return [
        *storage.parameters_in_title(row.parameters),
        *shared,
        *(["threads"] if one_thread else []),
    ]


def value(row: Row, amount: float) -> str:
    """Writes a value with the row's unit, unless `long_unit` puts the unit beside the name."""
    if row.method == "shares":  # Shares give a ratio, and no amount of CPU time.
        return ""
    return amounts.written(row.test, amount, row.unit, with_unit=not long_unit(row))


def long_unit(row: Row) -> str:
    """The row's unit, if it is too long to be written after each value."""
    scaled = units.is_time(row.unit) or _is_amount(row)
    crowded = len(row.unit) > MOST_UNIT_LENGTH or max(row.values) >= 1e7
    return row.unit if crowded and not scaled else ""


def speed(row: Row | Average) -> str:
    if isinstance(row, Row) and row.method in ("shares", "same_work"):  # CPU time is no speed.
        return ""
    if row.cost is None or (isinstance(row, Row) and (_is_amount(row) or terms.is_percentile(row))):
        return ""
    if row.cost_interval:
        return share(1 / (1 + row.cost))
    # Without an interval, the speed gets as many digits as published tables give it.
    return share(1 / (1 + row.cost), 2 if isinstance(row, Row) and row.test != INDEX else 1)


def share(fraction: float, decimals: int = 0) -> str:
    return f"{fraction * 100:.0e}%" if fraction >= _HUGE else f"{fraction:,.{decimals}%}"


def cost(row: Row | Average) -> str:
    """The extra time, for where rows of any metric share one scale."""
    return "" if row.cost is None else change(row.cost, row.cost_interval)


def own_change(row: Row | Average) -> tuple[str, str]:
    """How the row's own value moved, and the interval of that. An average is one of times."""
    if row.cost is None:
        return "", ""
    better = row.better if isinstance(row, Row) else "lower"
    ends = terms.own_interval(row.cost_interval, better)
    shown = "" if isinstance(row, Row) and is_meaningless(row) else between(ends)
    return change(terms.own(row.cost, better), ends), shown


def is_meaningless(row: Row) -> bool:
    """Whether a doubt voids the row's interval. That of a lower bound still holds for the bound."""
    return row.is_void and row.doubt_kinds != (DoubtKind.LOWER_BOUND,)


def name_with_quantity(row: Row, plain_name: str) -> str:
    """Where no values stand beside a change, the name must say that a fall is a loss."""
    unsaid = row.better == "higher" and row.test != INDEX and row.metric in PLAIN_METRICS
    quantity = terms.quantity(row)
    return (
        f"{plain_name} {quantity}" if unsaid and quantity not in plain_name.lower() else plain_name
    )


def gap_title(gap: Gap) -> str:
    return f"Speed of {gap.host} as a share of {gap.reference_host}'s ({gap.label})"


def verdict(row: Row | GapRow, graded: bool = True) -> str:
    if isinstance(row, Row):
        if _is_amount(row) and row.verdict in ("slower", "faster"):
            return "more" if row.after > row.before else "less"
        if graded and row.verdict == "slower" and (row.cost or 0) >= _MUCH_SLOWER_COST:
            return "much slower"
    return row.verdict.replace("_", " ")


def direction(row: Row | GapRow | Average) -> int:
    """1 for a row to colour as slower, -1 as faster, else 0. An untested row goes by its ratio."""
    loss = -row.shift if isinstance(row, GapRow) else row.cost
    if isinstance(row, Average):
        clear = not row.cost_interval or row.cost_interval[0] > 0 or row.cost_interval[1] < 0
    else:
        clear = row.verdict not in ("no_change", "inconclusive")
    if not (clear and loss and abs(loss) >= 0.0005):  # A smaller loss is written as zero.
        return 0
    return 1 if loss > 0 else -1


def tally(rows: Sequence[Row]) -> dict[str, int]:
    """How many tests have each verdict."""
    counts = Counter[str](row.verdict for row in rows if row.test != INDEX and not row.detail)
    verdicts = ("slower", "inconclusive", "no_change", "faster", "untested")
    return {word.replace("_", " "): counts[word] for word in verdicts if counts[word]}


def averages(stage: Stage) -> Sequence[Average]:
    """The averages to show. A lone one is left out if an index or a single row repeats it."""
    has_index = any(row.test == INDEX for row in stage.rows)
    if len(stage.averages) == 1 and (stage.averages[0].tests == 1 or has_index):
        return ()
    return stage.averages


def counted(average: Average) -> str:
    """Counts an average's tests, as in `3 of 9 slower`."""
    if not average.cost_interval and not (average.slower or average.faster):
        return "1 test" if average.tests == 1 else f"{average.tests} tests"
    faster = f", {average.faster} faster" if average.faster else ""
    return f"{average.slower} of {average.tests} slower{faster}"


def changed(change: facts.Change) -> tuple[str, str]:
    """A fact's values before and after. Boot parameters show only the words that differ."""
    removed, added = changed_parameters(change)
    if removed or added:
        rest = ["…"] if len(removed) < len((change.before or "").split()) else []
        return " ".join(rest + removed), " ".join(rest + added)
    return change.before or "not reported", change.after or "not reported"


def difference(change: facts.Change) -> str:
    """The same in one phrase: `6.1 -> 6.2`, or `added nosmt`."""
    parameters = zip(("removed", "added"), changed_parameters(change), strict=True)
    parts = [f"{verb} {' '.join(words)}" for verb, words in parameters if words]
    return "; ".join(parts) or " -> ".join(changed(change))


def changed_parameters(change: facts.Change) -> tuple[list[str], list[str]]:
    """The boot parameters that a change removed, and those that it added."""
    if not (change.fact == facts.BOOT_PARAMETERS and change.before and change.after):
        return [], []
    old, new = change.before.split(), change.after.split()
    return [word for word in old if word not in new], [word for word in new if word not in old]


def doubts(comparison: Comparison) -> list[str]:
    """Every warning, for a format that has no place for each stage's own."""
    texts = []
    for stage in comparison.stages:
        of_one_side = {doubt.text for doubt in stage.doubts if doubt.side}
        for warning in stage.warnings:
            if len(comparison.stages) == 1:
                texts.append(warning)
            elif warning in of_one_side:  # A baseline's warning recurs in every stage.
                texts.append(f"On {stage.host}, {warning}" if stage.host else warning)
            else:
                texts.append(f"For {stage_name(stage)}: {warning}")
    return [*dict.fromkeys(texts), *comparison.warnings]


def gate(result: Gate) -> str:
    limit = f"{result.limit * 100:g}%"
    names = listed(result.rows, _MOST_GATE_ROWS)
    return {
        "passed": f"The gate passed: the cost is below {limit}.",
        "failed": f"The gate failed: the cost is above {limit} in {names}.",
        "undecided": f"The gate cannot tell yet whether the cost is above {limit} in {names}.",
    }[result.outcome]


def _is_amount(row: Row) -> bool:
    return units.factor(row.unit, "B") is not None
