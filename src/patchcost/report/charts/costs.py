"""The chart of costs with their intervals: a line for each test, a panel for each copy count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from patchcost.model.comparison import Comparison, Row
from patchcost.report import figures, grid, palette
from patchcost.report.charts import layout, theme
from patchcost.report.charts.layout import Part, Scale

# A chart of more than _MOST_LINES lines is cut down to _CHOSEN_LINES.
_MOST_LINES, _CHOSEN_LINES = 100, 30

_COLOURS = {1: palette.SLOWER, -1: palette.FASTER, 0: palette.NEUTRAL}
_HEADING = 34
_TICKS = 30
_STAGE = 15  # the height of one stage's bar, with the space around it
_NAME_LINE = 16
_PADDING = 9
_PANEL_GAP = 24
_TICK_SPACING = 48
_TIME = 30  # the width of the word after a rate's figure


def parts(comparison: Comparison, width: float) -> list[Part]:
    narrow = width <= theme.NARROW
    shown = _chosen(comparison)
    bands = [
        band._replace(lines=lines)
        for band in grid.bands(comparison.stages, most_panels=1 if narrow else 2)
        if (lines := [line for line in band.lines if any(id(row) in shown for row in line.rows)])
    ]
    if not bands:
        return []
    if len(_lines(comparison)) > _MOST_LINES:
        for band in bands:
            band.lines.sort(key=lambda line: -max(row.cost or 0 for row in line.rows))
    rows = [row for band in bands for line in band.lines for row in line.rows]
    scale = layout.scale(rows, comparison.tolerance)
    longest = max(theme.text_width(line.name) for band in bands for line in band.lines)
    panels = max(len(band.panels) for band in bands)
    names = min(max(longest + 20, 150), width * (0.42 if panels == 1 else 0.3))
    # On a phone, short names stand beside their bars and long ones above them.
    if narrow:
        names = longest + 8 if longest < width * 0.46 else 0
    costs = (
        max(
            theme.text_width(figures.cost(row), 15.5) + (_TIME if row.better == "higher" else 0)
            for row in rows
        )
        + 10
    )
    drawing = _Drawing(
        width, names, costs, panels, scale, comparison.tolerance, len(comparison.stages)
    )
    return [layout.legend(_key(comparison, rows), width), *map(drawing.band, bands)]


def caption(comparison: Comparison) -> str:
    lines = _lines(comparison)
    rows = [row for line in lines for row in line.rows]
    sentences = [f"Extra time for the same work, against {grid.reference(comparison)}."]
    if any(row.cost_interval for row in rows):
        sentences.append(
            f"Lines are 95% intervals, and the grey band is ±{comparison.tolerance * 100:g}%."
        )
    if len(lines) > _MOST_LINES:
        sentences.append(
            f"Of {len(lines)} results, only the {_CHOSEN_LINES} that moved most are drawn."
        )
    shown = _chosen(comparison)
    if layout.scale([row for row in rows if id(row) in shown], comparison.tolerance).logarithmic:
        sentences.append("The scale is logarithmic.")
    return " ".join(sentences)


def _figure(row: Row) -> str:
    """Beside the name of a rate or a score, a bare +35% would read as a gain."""
    return f"{figures.cost(row)} time" if row.better == "higher" else figures.cost(row)


def _lines(comparison: Comparison) -> list[grid.Line]:
    lines = (line for band in grid.bands(comparison.stages) for line in band.lines)
    return [line for line in lines if any(row.cost is not None for row in line.rows)]


def _chosen(comparison: Comparison) -> set[int]:
    """The ids of the rows to draw: indexes first, then clear changes."""

    def weight(line: grid.Line) -> tuple[bool, bool, float]:
        rows = line.rows
        size = max(max(row.ratio, 1 / row.ratio) for row in rows if row.ratio)
        return line.is_index, any(map(figures.direction, rows)), size

    lines = _lines(comparison)
    if len(lines) > _MOST_LINES:
        lines = sorted(lines, key=weight, reverse=True)[:_CHOSEN_LINES]
    return {id(row) for line in lines for row in line.rows}


def _key(comparison: Comparison, rows: Sequence[Row]) -> list[tuple[str, dict[str, object]]]:
    if len(comparison.stages) > 1:
        titles = enumerate(grid.titles(comparison.stages))
        key = [(title, layout.marker(palette.series(number))) for number, title in titles]
    else:
        words = {1: "slower", -1: "faster"}
        directions = {figures.direction(row) for row in rows if row.cost_interval}
        key = [(words[way], layout.marker(_COLOURS[way])) for way in words if way in directions]
        if any(row.verdict == "no_change" for row in rows):
            key.append(("no change", layout.marker(palette.NEUTRAL)))
    if any(row.verdict == "inconclusive" for row in rows):
        key.append(("inconclusive", layout.marker(palette.NEUTRAL, filled=False)))
    if any(row.verdict == "untested" for row in rows):
        key.append(("untested: single values", layout.marker(palette.NEUTRAL, shape="|")))
    return key


@dataclass(frozen=True)
class _Drawing:
    """What the bands of one chart share, so that equal costs are bars of equal length."""

    width: float
    names: float  # the room for the names; with none, they stand above the bars
    costs: float  # the room for the figure after each bar
    panels: int
    scale: Scale
    tolerance: float
    stages: int

    def band(self, band: grid.Band) -> Part:
        names = [
            theme.fitted(line.name, (self.names or self.width) - 6, most_lines=3)
            for line in band.lines
        ]
        bars = self.stages * _STAGE
        texts = (len(name) * _NAME_LINE for name in names)
        heights = [_PADDING + (max(text, bars) if self.names else text + bars) for text in texts]
        edges = [0.0, *accumulate(heights)]
        return Part(_HEADING + edges[-1] + _TICKS, partial(self._paint, band, names, edges))

    def _paint(
        self,
        band: grid.Band,
        names: Sequence[Sequence[str]],
        edges: list[float],
        figure: Figure,
        left: float,
        top: float,
    ) -> None:
        count = len(band.panels)
        (heading,) = theme.fitted(band.title if count > 1 else band.heading, self.width * 0.9)
        theme.write(figure, left, top + _HEADING / 2, heading, weight="bold")
        first_bars = []  # the middle of each line's first bar
        for line, name, start, end in zip(band.lines, names, edges, edges[1:], strict=False):
            text, bars = len(name) * _NAME_LINE, self.stages * _STAGE
            above = (end - start - (text if self.names else text + bars)) / 2
            for number, part in enumerate(name):
                middle = top + _HEADING + start + above + (number + 0.5) * _NAME_LINE
                theme.write(figure, left, middle, part, weight="bold" if line.is_index else None)
            below = (end - start - bars) / 2 if self.names else above + text
            first_bars.append(start + below + _STAGE / 2)

        room = (self.width - self.names - (self.panels - 1) * _PANEL_GAP) / self.panels
        for panel, title in enumerate(band.panels):
            start = left + self.names + panel * (room + _PANEL_GAP)
            if count > 1:
                theme.write(figure, start, top + _HEADING / 2, title, color=palette.MUTED)
            axes = theme.axes(figure, start, top + _HEADING, room - self.costs, edges[-1])
            bars_by_row = [
                (row, stage, first + stage * _STAGE)
                for line, first in zip(band.lines, first_bars, strict=True)
                for stage, row in enumerate(line.cells[panel])
                if row and row.cost is not None
            ]
            self._frame(axes, band, room - self.costs, edges, first_bars)
            for row, stage, y in bars_by_row:
                way = figures.direction(row)
                self._bar(axes, row, y, palette.series(stage) if self.stages > 1 else _COLOURS[way])
                ink, weight = (_COLOURS[way], "bold") if way else (palette.MUTED, None)
                right, middle = start + room - 1, top + _HEADING + y
                look = {"ha": "right", "size": 12, "color": ink, "weight": weight}
                theme.write(figure, right, middle, _figure(row), **look)

    def _frame(
        self, axes: Axes, band: grid.Band, width: float, edges: list[float], first_bars: list[float]
    ) -> None:
        scale = self.scale
        positions, labels = scale.ticks(max(2, width / _TICK_SPACING))
        edge = scale.low + (scale.high - scale.low) * _TICK_SPACING / 2 / width
        # The first tick is so near the edge that its label would be cut off.
        if not self.names and positions[0] < min(edge, 0):
            labels[0] = ""
        axes.set_xticks(positions, labels)
        axes.set(xlim=(scale.low, scale.high), ylim=(edges[-1], 0), yticks=[])
        # Where the names lie within the axes, the lines are broken around them.
        spans = [(0.0, edges[-1])]
        if not self.names:
            spans = [(y - _STAGE / 2, y + (self.stages - 0.5) * _STAGE) for y in first_bars]
        tested = any(row.cost_interval for line in band.lines for row in line.rows)
        tolerated = scale.at(-self.tolerance), scale.at(self.tolerance)
        for start, end in spans:
            if tested:
                axes.fill_betweenx((start, end), *tolerated, color=palette.RULE, alpha=0.6, lw=0)
            axes.vlines(positions, start, end, color=palette.RULE, lw=1, zorder=1)
            axes.vlines(0, start, end, color=palette.NEUTRAL, lw=1, zorder=2)
        if self.stages > 1 and self.names:
            axes.hlines(edges[1:-1], scale.low, scale.high, color=palette.RULE, lw=1, zorder=1)

    def _bar(self, axes: Axes, row: Row, y: float, colour: str) -> None:
        assert row.cost is not None
        x = self.scale.at(row.cost)
        if figures.direction(row):
            axes.plot([0, x], [y, y], color=colour, alpha=0.28, lw=11, solid_capstyle="butt")
        if row.cost_interval:
            ends = [self.scale.at(end) for end in row.cost_interval]
            axes.plot(ends, [y, y], color=colour, lw=2, zorder=3)
            for end, arrow in self.scale.cut(row.cost_interval, "<>"):
                axes.plot(end, y, **layout.marker(colour, shape=arrow, size=4))
            axes.plot(x, y, **layout.marker(colour, filled=row.verdict != "inconclusive"))
        else:
            axes.plot(x, y, **layout.marker(colour, shape="|", size=11))
