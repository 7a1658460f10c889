"""Cost against queue depth: a panel for each test, a curve for each block size and thread count."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple, TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from patchcost.model.comparison import Comparison, Row, row_name
from patchcost.report import grid, palette
from patchcost.report.charts import layout, theme
from patchcost.report.charts.layout import Part, Scale

# The triangle is left out, because it marks the end of an interval that was cut.
_SHAPES = "osDPXph*"
_TITLE = 44
_PLOT = 170
_BELOW = 52
_LEFT = 52
_GAP = 30
_MOST_DEPTH_LABELS = 9


class Curve(NamedTuple):
    stage: int
    profile: str  # the block size and the threads, in words


Panel: TypeAlias = dict[Curve, dict[float, Row]]


def panels(comparison: Comparison) -> dict[str, Panel]:
    """Returns the panels by title. A test that was run at only one depth has no panel."""
    by_title: dict[str, Panel] = {}
    for number, stage in enumerate(comparison.stages):
        for row in stage.rows:
            depth = row.parameters.get("depth")
            if isinstance(depth, int | float) and depth > 0 and row.ratio and not row.detail:
                panel = by_title.setdefault(row_name(row, omit=("depth", "block", "threads")), {})
                panel.setdefault(Curve(number, _profile(row)), {})[depth] = row
    return {title: panel for title, panel in by_title.items() if len(_depths(panel)) > 1}


def caption(comparison: Comparison) -> str:
    rows = _rows(list(panels(comparison).values()))
    sentences = [f"Extra time against {grid.reference(comparison)}, by the requests in flight."]
    if any(row.cost_interval for row in rows):
        sentences.append("Upright lines are 95% intervals, and a hollow mark is inconclusive.")
    if layout.scale(rows, comparison.tolerance).logarithmic:
        sentences.append("The scale is logarithmic.")
    return " ".join(sentences)


def parts(comparison: Comparison, width: float) -> list[Part]:
    titled = list(panels(comparison).items())
    if not titled:
        return []
    scale = layout.scale(_rows([panel for _, panel in titled]), comparison.tolerance)
    profiles = list(dict.fromkeys(curve.profile for _, panel in titled for curve in panel))
    by_stage = len(comparison.stages) > 1
    looks = {}
    for stage, (number, profile) in product(range(len(comparison.stages)), enumerate(profiles)):
        colour = palette.series(stage if by_stage else number)
        looks[Curve(stage, profile)] = colour, _SHAPES[number % len(_SHAPES)]
    titles = grid.titles(comparison.stages) if by_stage else []
    key = [(title, layout.marker(palette.series(number))) for number, title in enumerate(titles)]
    for profile in filter(None, profiles):
        colour, shape = looks[Curve(0, profile)]
        key.append((profile, layout.marker(palette.NEUTRAL if by_stage else colour, shape=shape)))

    columns = 1 if width <= theme.NARROW else min(2, len(titled))
    room = (width - (columns - 1) * _GAP) / columns

    def paint(start: int, figure: Figure, left: float, top: float) -> None:
        for column, (title, panel) in enumerate(titled[start : start + columns]):
            x = left + column * (room + _GAP)
            lines = theme.fitted(title, room * 0.9, most_lines=2)
            for above, line in enumerate(reversed(lines)):
                theme.write(figure, x, top + _TITLE - 16 * (above + 1), line, weight="bold")
            axes = theme.axes(figure, x + _LEFT, top + _TITLE, room - _LEFT - 8, _PLOT)
            _draw(axes, panel, scale, looks)

    starts = range(0, len(titled), columns)
    height = _TITLE + _PLOT + _BELOW
    return [layout.legend(key, width), *(Part(height, partial(paint, at)) for at in starts)]


def _rows(drawn: Sequence[Panel]) -> list[Row]:
    return [row for panel in drawn for points in panel.values() for row in points.values()]


def _depths(panel: Panel) -> list[float]:
    return sorted({depth for points in panel.values() for depth in points})


def _profile(row: Row) -> str:
    block, threads = row.parameters.get("block", ""), row.parameters.get("threads", 1)
    if isinstance(block, int):
        sizes = ((2**20, "MiB"), (2**10, "KiB"), (1, "B"))
        block = next(f"{block // size} {unit}" for size, unit in sizes if block % size == 0)
    words = [f"{block} blocks" if block else "", f"{threads} threads" if threads != 1 else ""]
    return ", ".join(filter(None, words))


def _draw(axes: Axes, panel: Panel, scale: Scale, looks: dict[Curve, tuple[str, str]]) -> None:
    depths = _depths(panel)
    named = depths[:: math.ceil(len(depths) / _MOST_DEPTH_LABELS)]
    axes.set_xticks([math.log2(depth) for depth in named], [f"{depth:g}" for depth in named])
    axes.set_yticks(*scale.ticks(6))
    axes.set(ylim=(scale.low, scale.high), xlabel="queue depth")
    axes.grid(axis="y")
    axes.axhline(0, color=palette.NEUTRAL, lw=1)
    step = math.log2(depths[-1] / depths[0]) * min(0.018, 0.08 / len(panel))
    for number, (curve, points) in enumerate(panel.items()):
        colour, shape = looks[curve]
        aside = (number - (len(panel) - 1) / 2) * step  # so that no interval hides another
        placed = [
            (math.log2(depth) + aside, scale.at(points[depth].cost or 0), points[depth])
            for depth in sorted(points)
        ]
        axes.plot([x for x, _, _ in placed], [y for _, y, _ in placed], color=colour, lw=2)
        for x, y, row in placed:
            if row.cost_interval:
                ends = [scale.at(end) for end in row.cost_interval]
                axes.plot([x, x], ends, color=colour, lw=1.5, alpha=0.55)
                for end, arrow in scale.cut(row.cost_interval, "v^"):
                    axes.plot(x, end, **layout.marker(colour, shape=arrow, size=3))
            filled = row.verdict != "inconclusive"
            axes.plot(x, y, **layout.marker(colour, filled=filled, shape=shape))
