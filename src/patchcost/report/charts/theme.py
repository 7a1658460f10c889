"""The look that all charts share. Lengths and font sizes are in CSS pixels."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from matplotlib import rcsetup, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from patchcost.report import palette, terminal

WIDE = 900
NARROW = 350  # a phone
TEXT = 13
SMALL = 11.5
FONT = "DejaVu Sans"  # It comes with Matplotlib. In SVG, the viewer's own font takes its place.

# At this resolution Matplotlib's points, and SVG's units, are pixels.
DPI = 72
# A character's width as a share of the font size. Few fonts are wider on average.
_CELL_WIDTH = 0.6

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # A $ in a name is a dollar sign, and does not start a formula.
    "text.color": palette.INK,
    "font.size": TEXT,
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.edgecolor": palette.NEUTRAL,
    "axes.labelcolor": palette.MUTED,
    "axes.labelsize": SMALL,
    "axes.titlesize": TEXT,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.prop_cycle": rcsetup.cycler(color=palette.SERIES),
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    "grid.color": palette.RULE,
    "grid.linewidth": 1,
    **{f"{axis}tick.color": palette.MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.{rank}.size": 0 for axis in "xy" for rank in ("major", "minor")},
    **{f"{axis}tick.major.pad": 6 for axis in "xy"},
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "lines.solid_capstyle": "round",
    "path.simplify": False,
    "svg.fonttype": "none",  # Text stays text: it can be searched, and any script is shown.
    "svg.hashsalt": "patchcost",  # This makes the same chart give the same bytes every time.
}


@contextmanager
def applied(fallback_fonts: Sequence[str] = ()) -> Iterator[None]:
    """Overrides the user's matplotlibrc. A figure must be both drawn and saved within this."""
    # Otherwise each fallback font that has no bold would get a line on stderr.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    fonts = {"font.family": [FONT, *fallback_fonts]}
    with style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def figure(width: float, height: float, *, constrained: bool = False) -> Figure:
    """With `constrained`, Matplotlib places the axes. Else use `axes` and `write`."""
    return Figure((width / DPI, height / DPI), DPI, layout="constrained" if constrained else None)


def axes(canvas: Figure, left: float, top: float, width: float, height: float) -> Axes:
    across, down = canvas.get_size_inches() * DPI
    return canvas.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def write(canvas: Figure, left: float, middle: float, text: str, **look: Any) -> None:
    """One line of text, placed from the figure's top left corner."""
    across, down = canvas.get_size_inches() * DPI
    x, y = left / across, 1 - middle / down
    canvas.text(x, y, terminal.plain(text), va="center_baseline", **look)


def text_width(text: str, size: float = TEXT) -> float:
    return terminal.width(terminal.plain(text)) * size * _CELL_WIDTH


def fitted(text: str, room: float, size: float = TEXT, most_lines: int = 1) -> list[str]:
    """Lines that are safe to draw and fit the room. What is too long loses its middle."""
    cells = max(4, int(room / (size * _CELL_WIDTH)))
    text = terminal.plain(text)
    lines = terminal.fold(text, cells)
    if len(lines) <= most_lines:
        return lines
    start = terminal.fold(text, cells // 2)[0] if most_lines == 1 else ""
    end = text[-cells:]
    while terminal.width(f"{start}…{end}") >= cells:
        end = end[1:]
    return [*lines[: most_lines - 1], f"{start}…{end}"]
