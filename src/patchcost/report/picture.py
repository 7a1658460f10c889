"""A comparison's charts alone, as SVG or PNG, with enough words to stand by themselves."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from patchcost.model.comparison import Comparison
from patchcost.model.words import listed
from patchcost.report import figures, hosts, palette
from patchcost.report.charts import costs, depths, export, layout, theme

_MARGIN = 24


def svg(comparison: Comparison, title: str | None = None) -> str:
    comparison = _drawable(comparison)
    description = " ".join(stage.headline for stage in comparison.stages)
    return export.svg(partial(_draw, comparison, title), description)


def png(comparison: Comparison, warn: Callable[[str], object], title: str | None = None) -> bytes:
    return export.png(partial(_draw, _drawable(comparison), title), warn)


def _drawable(comparison: Comparison) -> Comparison:
    return hosts.as_one_stage(comparison) if hosts.is_crowded(comparison) else comparison


def _title(comparison: Comparison) -> str:
    """Several stages get a short title, as their headlines would push the chart off screen."""
    stages = comparison.stages
    if len(stages) == 1:
        return stages[0].headline
    hosts = [stage.host for stage in stages if stage.host]
    where = f", on {listed(hosts)}" if hosts else ""
    return f"The cost of {listed(stage.label for stage in stages)}{where}"


def _draw(comparison: Comparison, title: str | None, width: int) -> Figure:
    room = width - 2 * _MARGIN
    small = partial(layout.paragraph, width=room, size=theme.SMALL, color=palette.MUTED)
    parts = [layout.paragraph(title or _title(comparison), room, 17, weight="bold")]
    if title and len(comparison.stages) == 1:
        parts.append(layout.paragraph(comparison.stages[0].headline, room, 14))
    parts += [small(costs.caption(comparison)), *costs.parts(comparison, room)]
    if curves := depths.parts(comparison, room):
        heading = layout.paragraph("Cost against queue depth", room, 14, weight="bold")
        parts += [small(""), heading, small(depths.caption(comparison)), *curves]
    parts += [small(gap.headline) for gap in comparison.gaps]
    # A picture travels without its report, so it carries the warnings too.
    for doubt in figures.doubts(comparison):
        parts.append(small(f"Warning: {doubt}", color=palette.DOUBTFUL))
    return layout.stack(width, parts, _MARGIN)
