"""The marks beside a change or a verdict that the row's own figures do not explain."""

from collections.abc import Sequence

from patchcost.analysis import notes, wording
from patchcost.model import terms
from patchcost.model.comparison import Row
from patchcost.model.words import listed
from patchcost.report import figures

ADJUSTED, _BY_CHANCE, _DOUBTED, _BORDERLINE = "*", "†", "‡", "§"
# A change and its values that agree to half a percentage point look alike when they are rounded.
_VISIBLE = 0.005
_MOST_REASONS = 3


def change_mark(row: Row) -> str:
    """Marks a change that a reader would not get by dividing the two values."""
    before, after = row.values
    if row.ratio is None or before <= 0 or abs(after / before - row.ratio) < _VISIBLE:
        return ""
    return ADJUSTED


def verdict_mark(row: Row, tolerance: float) -> str:
    """Marks an inconclusive row that prints like one with a verdict."""
    ends = row.cost_interval
    if row.verdict != "inconclusive" or not ends:
        return ""
    if figures.is_meaningless(row):
        return _DOUBTED
    reach = max(map(abs, terms.own_interval(ends, row.better) or ends))
    looks_small = reach < tolerance + _VISIBLE
    if not (looks_small or notes.excludes_zero(ends)):
        return ""
    if row.doubt_kinds and not row.repeat:
        return _DOUBTED
    return _BY_CHANCE if notes.excludes_zero(ends) else _BORDERLINE


def adjustment(rows: Sequence[Row]) -> str:
    """The footnote of the changes that are marked. It is empty if none is."""
    if not (ways := [_way(row) for row in rows if change_mark(row)]):
        return ""
    return (
        f"{ADJUSTED} The values are as measured. The change is {' or '.join(dict.fromkeys(ways))}."
    )


def _way(row: Row) -> str:
    if row.method == "equal_state":
        return "adjusted for the machine's state"
    if row.method == "paired":
        return "that of pairs of runs"
    return (
        "that of the fastest rounds" if row.summary == "floor" else "averaged by host, boot or run"
    )


def footnotes(shown: Sequence[Row], all_rows: Sequence[Row], tolerance: float) -> list[str]:
    marked: dict[str, list[Row]] = {}
    for row in shown:
        marked.setdefault(verdict_mark(row, tolerance), []).append(row)
    texts = [adjustment(shown)]
    if by_chance := marked.get(_BY_CHANCE):
        # Second metrics are corrected among themselves.
        detail = all(row.detail for row in by_chance)
        tested = sum(row.p is not None and row.detail == detail for row in all_rows)
        texts.append(f"{_BY_CHANCE} {notes.correction(tested)}")
    if doubted := marked.get(_DOUBTED):
        reasons = listed(map(wording.reason, doubted), _MOST_REASONS)
        texts.append(f"{_DOUBTED} There is no verdict, because {reasons}.")
    if _BORDERLINE in marked:
        texts.append(
            f"{_BORDERLINE} The extra time could be just beyond the ±{tolerance * 100:g}% that "
            "counts as no change."
        )
    return [text for text in texts if text]
