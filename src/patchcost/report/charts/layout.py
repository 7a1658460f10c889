"""Charts as parts that are stacked in one figure, and the pieces that several charts have."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from patchcost.model.comparison import Interval, Row
from patchcost.report import palette
from patchcost.report.charts import theme

_LINE_HEIGHT = 1.45
_LEGEND_ROW = 22
_LEGEND_MARK = 18
_LEGEND_GAP = 18
# Beyond this ratio of times, either way, the axis is logarithmic.
_MOST_LINEAR = 3.0
# One vague interval must not squeeze every other row: it is cut this far beyond the costs.
_MOST_OVERHANG = 1.6


class Part(NamedTuple):
    height: float
    # The function takes the figure, and the part's left and top within it.
    paint: Callable[[Figure, float, float], None]


class Scale(NamedTuple):
    """An axis of extra time. Its positions are costs, or the logs of ratios of times."""

    logarithmic: bool
    low: float
    high: float

    def at(self, cost: float) -> float:
        position = math.log(max(1 + cost, sys.float_info.min)) if self.logarithmic else cost
        return min(max(position, self.low), self.high)

    def cut(self, interval: Interval, arrows: str) -> list[tuple[float, str]]:
        """Returns each edge of the axis that the interval passes, with the arrow to draw there."""
        edges = zip(interval, (self.low, self.high), arrows, strict=True)
        return [(edge, arrow) for end, edge, arrow in edges if self.at(end) == edge]

    def ticks(self, most: float) -> tuple[list[float], list[str]]:
        """Returns the positions and labels of ticks that are at least 1/most of the axis apart."""
        if self.logarithmic:
            step = math.ceil((self.high - self.low) / math.log(2) / most) * math.log(2)
            numbers = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
            positions = [number * step for number in numbers]
        else:
            positions = round_ticks(self.low, self.high, most)
        costs = (math.expm1(position) if self.logarithmic else position for position in positions)
        return positions, [_percent(cost) for cost in costs]


def round_ticks(low: float, high: float, most: float) -> list[float]:
    """As many round numbers as lie at least 1/most of the range apart."""
    for bins in range(math.ceil(most) + 2, 0, -1):
        ticks = MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
        if (ticks[1] - ticks[0]) * most >= high - low:
            break
    return [float(tick) for tick in ticks if low <= tick <= high]


def _percent(cost: float) -> str:
    if abs(cost) < 1e-9:
        return "0"
    return f"{cost * 100:+,.0f}%" if 1 <= cost < 1e3 else f"{cost * 100:+.3g}%"


def scale(rows: Sequence[Row], tolerance: float) -> Scale:
    """Fits an axis to the costs, zero, the tolerance, and all but the widest intervals."""
    margin = min(max(tolerance, 0.01), 0.2)
    times = [1 - margin, 1 + margin, *(1 + row.cost for row in rows if row.cost is not None)]
    ends = [1 + end for row in rows for end in row.cost_interval or ()]
    low = max(min(times + ends), min(times) / _MOST_OVERHANG)
    high = min(max(times + ends), max(times) * _MOST_OVERHANG)
    logarithmic = max(high, 1 / low) > _MOST_LINEAR
    low, high = (math.log(ratio) if logarithmic else ratio - 1 for ratio in (low, high))
    room = (high - low) * 0.04
    return Scale(logarithmic, low - room, high + room)


def stack(width: float, parts: Sequence[Part], margin: float = 0) -> Figure:
    figure = theme.figure(width, max(1, sum(part.height for part in parts) + 2 * margin))
    top = margin
    for part in parts:
        part.paint(figure, margin, top)
        top += part.height
    return figure


def paragraph(text: str, width: float, size: float, below: float = 6, **look: Any) -> Part:
    lines = theme.fitted(text, width / (1.12 if look.get("weight") else 1), size, most_lines=6)

    def paint(figure: Figure, left: float, top: float) -> None:
        for number, line in enumerate(lines):
            middle = top + (number + 0.5) * size * _LINE_HEIGHT
            theme.write(figure, left, middle, line, size=size, **look)

    return Part(len(lines) * size * _LINE_HEIGHT + below, paint)


def legend(entries: Sequence[tuple[str, dict[str, Any]]], width: float) -> Part:
    """Each entry is a name and the look of its marker."""
    placed, across, down = [], 0.0, _LEGEND_ROW / 2
    for name, look in entries:
        (text,) = theme.fitted(name, width - _LEGEND_MARK, theme.SMALL)
        room = _LEGEND_MARK + theme.text_width(text, theme.SMALL)
        if across and across + room > width:
            across, down = 0.0, down + _LEGEND_ROW
        placed.append((across, down, text, look))
        across += room + _LEGEND_GAP
    height = down + _LEGEND_ROW / 2 if placed else 0

    def paint(figure: Figure, left: float, top: float) -> None:
        if not placed:
            return
        axes = theme.axes(figure, left, top, width, height)
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for x, y, text, look in placed:
            axes.plot([x + 6], [y], **look)
            start = left + x + _LEGEND_MARK
            theme.write(figure, start, top + y, text, size=theme.SMALL, color=palette.MUTED)

    return Part(height + 6 if placed else height, paint)


def marker(
    colour: str, *, filled: bool = True, shape: str = "o", size: float = 6.5
) -> dict[str, Any]:
    return {
        "marker": shape,
        "linestyle": "none",
        "markersize": size,
        "markeredgewidth": 1.5,
        "markeredgecolor": colour,
        "markerfacecolor": colour if filled else palette.PAPER,
        "clip_on": False,
        "zorder": 4,
    }
