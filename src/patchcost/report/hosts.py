"""A comparison by host in brief: one line for each host, with the worst first."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchcost.analysis import wording
from patchcost.analysis.gate import main_rows
from patchcost.model import facts, nodes
from patchcost.model.comparison import INDEX, Comparison, Row, Stage, stage_name
from patchcost.model.doubts import Doubt
from patchcost.model.words import listed
from patchcost.report import figures

# More stages than this do not fit side by side, so pages and charts detail only the worst.
MOST_SIDE_BY_SIDE = 6
_MOST_DETAILED = 3
_MOST_CHARTED = 40
_SHOWN_FACTS = (facts.KERNEL, facts.MICROCODE)
_WORST_FIRST = ("slower", "inconclusive", "untested", "no_change", "faster")


class Line(NamedTuple):
    name: str
    stage: Stage
    # The row that speaks for the host, unless no value is above zero.
    row: Row | None

    @property
    def patch(self) -> str:
        """How the kernel and the microcode changed, or else which other patch facts did."""
        changed = [change for change in self.stage.changes if facts.is_patch_fact(change.fact)]
        parts = [
            ("microcode " if change.fact == facts.MICROCODE else "")
            + " -> ".join(_differing(change))
            for change in changed
            if change.fact in _SHOWN_FACTS
        ]
        return ", ".join(parts or [facts.short_name(change.fact) for change in changed]) or "none"

    @property
    def verdict(self) -> str:
        if not self.row:
            return "untested"
        slower = figures.tally(self.stage.rows).get("slower", 0)
        if slower and self.row.verdict != "slower":
            return "slower in 1 test" if slower == 1 else f"slower in {slower} tests"
        return figures.verdict(self.row)


def is_by_host(comparison: Comparison) -> bool:
    return len(comparison.stages) > 1 and comparison.stages[0].host is not None


def is_crowded(comparison: Comparison) -> bool:
    return is_by_host(comparison) and len(comparison.stages) > MOST_SIDE_BY_SIDE


def lines(comparison: Comparison) -> list[Line]:
    stages = comparison.stages
    one_label = len({stage.label for stage in stages}) == 1
    unsorted = (
        Line(
            str(stage.host) if one_label else stage_name(stage), stage, wording.deciding(stage.rows)
        )
        for stage in stages
    )
    return sorted(unsorted, key=_rank)


def _rank(line: Line) -> tuple[int, float]:
    if not line.row:
        return len(_WORST_FIRST), 0.0
    verdict = "slower" if _is_slower(line) else line.row.verdict
    return _WORST_FIRST.index(verdict), -(line.row.cost or 0.0)


def _is_slower(line: Line) -> bool:
    return any(row.verdict == "slower" and not row.detail for row in line.stage.rows)


def answer(ranked: Sequence[Line]) -> str:
    hosts = {line.stage.host for line in ranked}
    worst = ranked[0]
    if slower := {line.stage.host for line in ranked if _is_slower(line)}:
        verb = "is" if len(slower) == 1 else "are"
        opening = f"{len(slower):,} of {len(hosts):,} hosts {verb} slower."
    elif all(line.row and line.row.verdict == "untested" for line in ranked):
        opening = f"The {len(hosts):,} hosts have single values, which cannot be told from noise."
    else:
        # The row that speaks for a host need not be the one with the widest interval.
        main = [row for line in ranked for row in main_rows(line.stage.rows)]
        bound = "" if any(line.stage.missing for line in ranked) else wording.hidden_cost(main)
        hidden = f"; one of up to {bound} could hide" if bound else ", but some cannot be judged"
        return f"No slowdown was found on {len(hosts):,} hosts{hidden}."
    return (
        f"{opening} The worst is {worst.name}: {wording.said(worst.row)}." if worst.row else opening
    )


def quantity(ranked: Sequence[Line]) -> str:
    """What the lines' figures are of. It is empty if that differs, and each line must say it."""
    subjects = {subject(line.row) for line in ranked if line.row}
    return subjects.pop() if len(subjects) == 1 else ""


def subject(row: Row) -> str:
    name = wording.short_name(row)
    return name if row.test == INDEX else figures.name_with_quantity(row, name)


def warnings(comparison: Comparison) -> list[str]:
    """One warning for each kind of doubt: the worst host's own, and the names of the others."""
    by_kind: dict[str, list[tuple[str, Doubt]]] = {}
    for line in lines(comparison):
        for doubt in line.stage.doubts:
            by_kind.setdefault(doubt.kind, []).append((str(line.stage.host), doubt))
    for doubt in comparison.doubts:
        by_kind.setdefault(doubt.kind, []).append(("", doubt))
    texts = []
    for (host, doubt), *others in by_kind.values():
        names = {name or other.subject for name, other in others} - {host, doubt.subject}
        also = f" The same goes for {_folded(names)}." if names else ""
        texts.append(f"On {host}: {doubt.text}{also}" if host else f"{doubt.text}{also}")
    return texts


def _folded(names: set[str]) -> str:
    folded = nodes.fold(names)
    return folded if len(folded) <= 60 else listed(sorted(names))


def of_worst(comparison: Comparison) -> Comparison:
    """The comparison of only the worst few hosts, which a page has room to show in full."""
    stages = tuple(line.stage for line in lines(comparison)[:_MOST_DETAILED])
    return replace(comparison, stages=stages, gaps=())


def as_one_stage(comparison: Comparison) -> Comparison:
    """The worst hosts as the rows of one stage, so that the chart of costs can draw them."""
    ranked = lines(comparison)
    rows = tuple(
        replace(line.row, test=line.name, metric="time", parameters={}, kind="unknown", index="")
        for line in ranked[:_MOST_CHARTED]
        if line.row
    )
    cut = f" The {len(rows)} worst are drawn." if len(ranked) > _MOST_CHARTED else ""
    stage = replace(ranked[0].stage, host=None, rows=rows, headline=answer(ranked) + cut, doubts=())
    stage = replace(stage, warnings=tuple(warnings(comparison)))
    return replace(comparison, stages=(stage,), gaps=(), warnings=())


def _differing(change: facts.Change) -> tuple[str, str]:
    """Leaves out an ending that two releases share, such as -amd64."""
    before, after = (value.split("-") for value in figures.changed(change))
    while min(len(before), len(after)) > 1 and before[-1] == after[-1] and not before[-1].isdigit():
        del before[-1], after[-1]
    return "-".join(before), "-".join(after)
