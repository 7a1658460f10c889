"""A comparison as CSV: a line for each result, average and gap, with its numbers unrounded."""

import csv
import io
from collections.abc import Iterator

from patchcost.model.comparison import Average, Comparison, GapRow, Interval, Row, as_cost
from patchcost.model.doubts import DoubtKind
from patchcost.report import terminal

# New columns go last.
_COLUMNS = (
    *("record", "host", "stage", "against", "kind", "test", "metric", "parameters", "unit"),
    *("better", "before", "after", "ratio", "speed", "cost", "cost_low", "cost_high", "p", "q"),
    *("verdict", "level", "index", "detail", "before_count", "after_count", "reference_host"),
    *("before_mean", "before_deviation", "before_n", "after_mean", "after_deviation", "after_n"),
    *("moments_of", "emulated", "before_measured", "after_measured", "doubts"),
)
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def render(comparison: Comparison) -> str:
    file = io.StringIO()
    # All text is quoted, or a spreadsheet that splits at semicolons could find a formula within.
    writer = csv.DictWriter(file, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    file.write(",".join(_COLUMNS) + "\n")
    for record in _records(comparison):
        writer.writerow({column: inert(value) for column, value in record.items()})
    return file.getvalue().removesuffix("\n")


def inert(value: object) -> object:
    """Keeps a spreadsheet from taking text for a formula."""
    if not isinstance(value, str):
        return value
    text = terminal.plain(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _records(comparison: Comparison) -> Iterator[dict[str, object]]:
    for stage in comparison.stages:
        where: dict[str, object] = {
            "host": stage.host,
            "stage": stage.label,
            "against": stage.against,
        }
        where["emulated"] = int(any(doubt.kind is DoubtKind.EMULATED for doubt in stage.doubts))
        yield from (where | _result(row) for row in stage.rows)
        if len(stage.averages) > 1:
            yield from (where | _average(average) for average in stage.averages)
    for gap in comparison.gaps:
        where = {"host": gap.host, "stage": gap.label, "reference_host": gap.reference_host}
        yield from (where | _gap(row) for row in gap.rows)


def _cost(cost: float | None, interval: Interval | None) -> dict[str, object]:
    low, high = interval or (None, None)
    speed = None if cost is None else 1 / (1 + cost)
    return {"speed": speed, "cost": cost, "cost_low": low, "cost_high": high}


def _shared_columns(row: Row | GapRow) -> dict[str, object]:
    names = ("kind", "test", "metric", "before", "after", "p", "q", "verdict", "index")
    parameters = " ".join(f"{name}={value}" for name, value in row.parameters.items())
    texts = {"parameters": parameters, "doubts": " ".join(row.doubt_kinds)}
    return {name: getattr(row, name) for name in names} | texts


def _result(row: Row) -> dict[str, object]:
    before_count, after_count = row.counts or (None, None)
    return {
        "record": "result",
        **_shared_columns(row),
        **_cost(row.cost, row.cost_interval),
        **{name: getattr(row, name) for name in ("unit", "better", "ratio", "level")},
        "detail": int(row.detail),
        "before_measured": row.values[0],
        "after_measured": row.values[1],
        "before_count": before_count,
        "after_count": after_count,
        **dict(_moments(row)),
    }


def _moments(row: Row) -> Iterator[tuple[str, object]]:
    for side, moments in zip(("before", "after"), row.moments or (), strict=False):
        yield f"{side}_mean", moments.mean
        yield f"{side}_deviation", moments.deviation if moments.count > 1 else None
        yield f"{side}_n", moments.count
    yield "moments_of", row.moments_of


def _average(average: Average) -> dict[str, object]:
    return {"record": "average", "kind": average.kind} | _cost(average.cost, average.cost_interval)


def _gap(row: GapRow) -> dict[str, object]:
    """A gap's values are shares of the reference host's speed, so its cost is the share lost."""
    ends = row.shift_interval
    interval = (_lost(ends[1]), _lost(ends[0])) if ends else None
    return {
        "record": "gap",
        **_shared_columns(row),
        **_cost(_lost(row.shift), interval),
        "better": "higher",
        "ratio": 1 + row.shift,
    }


def _lost(shift: float) -> float:
    return as_cost(1 / (1 + shift)) if shift > -1 else float("inf")
