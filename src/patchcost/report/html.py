"""A comparison as one HTML file. The page itself is templates/comparison.html."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from markupsafe import Markup
from msgspec.structs import replace

from patchcost.analysis import averages, services, wording
from patchcost.model import terms, units
from patchcost.model.comparison import (
    COMMAND,
    INDEX,
    Average,
    Comparison,
    CpuCost,
    CpuPart,
    Row,
    Stage,
    row_name,
)
from patchcost.report import figures, grid, hosts, method, overview, page, palette, remarks, tables
from patchcost.report.charts import costs, depths, export, layout, samples

# This matches a figure such as `21% (14-27)`, which a browser would break at its hyphen.
_FIGURE = re.compile(r"((?:[-+]?[\d.,]{1,9}% )?\([-+\d.,]{3,24}\))")
_MOST_PANELS = 4
_MOST_CARDS = 4
# More second metrics than this are shown only on request.
_MOST_DETAILS = 30
_LEAST_FOR_MEDIAN = 5
_MOST_DISTRIBUTIONS = 60
_MOST_PARTS, _MOST_PROFILES = 6, 8
_TONES = {1: "slower", -1: "faster", 0: "steady"}


class Card(NamedTuple):
    title: str
    row: Row | Average
    remark: str

    @property
    def figure(self) -> tuple[str, str]:
        """The large figure, and the small words that say what it is."""
        row = self.row
        assert row.cost is not None
        if isinstance(row, Average):
            speed, _, ends = wording.speed_of(row.cost, row.cost_interval).partition(" ")
            return speed, f"of the earlier speed {ends}"
        change, ends = figures.own_change(row)
        return change, f"{terms.quantity(row)} {ends}"


class Distribution(NamedTuple):
    name: str
    remark: str
    chart: Markup


def render(comparison: Comparison) -> str:
    ranked = hosts.lines(comparison) if hosts.is_by_host(comparison) else []
    is_crowded, charted, host_warnings = hosts.is_crowded(comparison), comparison, []
    if is_crowded:
        charted, host_warnings = hosts.as_one_stage(comparison), hosts.warnings(comparison)
        comparison = hosts.of_worst(comparison)
    stages = comparison.stages
    labels = list(dict.fromkeys(side for stage in stages for side in (stage.against, stage.label)))
    colours = {label: palette.series(number) for number, label in enumerate(labels[1:])}
    bands = grid.bands(stages, _MOST_PANELS if len(stages) <= 2 else 1)
    distributions, undrawn = _distributions(() if is_crowded else stages, colours)
    return page.render(
        "comparison.html",
        title=" → ".join(labels),
        comparison=comparison,
        hosts=hosts,
        ranked=ranked,
        is_crowded=is_crowded,
        host_warnings=host_warnings,
        cost_chart=_chart(charted, costs.parts, costs.caption(charted)),
        cost_caption=costs.caption(charted),
        depth_chart=_chart(comparison, depths.parts, depths.caption(comparison)),
        depth_caption=depths.caption(comparison),
        bands=[band for band in bands if len(band.panels) * len(stages) > 1],
        distributions=distributions,
        undrawn=undrawn,
        folded=any(sum(row.detail for row in s.rows) > _MOST_DETAILS for s in stages),
        labels=labels,
        series_count=len(palette.SERIES),
        figures=figures,
        grid=grid,
        method=method,
        cards=_cards,
        tables=tables,
        overview=overview,
        headline_parts=_headline_parts,
        part_bars=_part_bars,
        figures_apart=_FIGURE.split,
        tones=_TONES,
        heat=_heat,
    )


def _headline_parts(stage: Stage) -> tuple[str, str]:
    """The words that go in large type, and the rest of the headline."""
    if len(stage.services) > 1:
        answer = services.overall(stage.label, stage.against, stage.services, stage.rows)
        prefix, _, rest = stage.headline.partition(answer)
        return prefix + answer, rest
    on_average = averages.sentence(stage.averages, stage.rows)
    opening, _, rest = (
        stage.headline.partition(on_average) if on_average else (stage.headline, "", "")
    )
    return opening, on_average + rest


def _part_bars(stage: Stage) -> Iterator[tuple[CpuCost, list[CpuPart]]]:
    """The programs whose parts are drawn, each with its largest parts and those that grew."""
    for cost in sorted(stage.cpu, key=lambda cost: -(cost.cost or 0))[:_MOST_PROFILES]:
        ranked = sorted(
            cost.parts,
            key=lambda part: (part.part not in cost.spent, -max(part.before, part.after)),
        )
        if len(rest := ranked[_MOST_PARTS:]) > 1:
            shares = sum(part.before for part in rest), sum(part.after for part in rest)
            ranked[_MOST_PARTS:] = [CpuPart("", "all the rest", *shares)]
        yield cost, ranked


def _chart(
    comparison: Comparison, parts: Callable[[Comparison, float], list[layout.Part]], caption: str
) -> Markup | None:
    if not parts(comparison, samples.WIDTH):
        return None
    return export.responsive(lambda width: layout.stack(width, parts(comparison, width)), caption)


def _cards(stage: Stage) -> list[Card]:
    """The user's own command, the average of each kind, and the indexes."""
    of_services = overview.service_rows(stage)
    if len(of_services) == len(stage.rows):
        return []
    stage = replace(stage, rows=tuple(row for row in stage.rows if row not in of_services))
    rows = [row for row in stage.rows if row.cost is not None and not row.detail]
    commands = [row for row in rows if row.test == COMMAND] if len(rows) > 1 else rows
    cards = [Card(_full_name(row), row, figures.verdict(row)) for row in commands]
    cards += [
        Card(figures.KIND_TITLES[mean.kind], mean, f"{figures.counted(mean)} · geometric mean")
        for mean in figures.averages(stage)
    ]
    for row in rows:
        if row.test == INDEX:
            values = " → ".join(figures.value(row, value) for value in row.values)
            if remarks.change_mark(row):
                values += " as measured; the change is adjusted"
            cards.append(Card(_full_name(row), row, f"{values} · {figures.verdict(row)}"))
    tests = [row for row in rows if row.test != INDEX and row.kind != "probe"]
    tests = [row for row in tests if row not in commands]
    # Without a median, the worst of many results would be the only card.
    alike = [row for row in tests if not terms.is_percentile(row)]
    if not cards and len(alike) >= _LEAST_FOR_MEDIAN:
        middle = sorted(alike, key=lambda row: row.cost or 0)[len(alike) // 2]
        middle = replace(middle, cost_interval=None)  # The row's interval is not the median's.
        cards.append(Card(f"The median of {len(alike)} results", middle, _full_name(middle)))
    if slower := [row for row in tests if figures.direction(row) > 0]:
        worst = max(slower, key=lambda row: row.cost or 0)
        cards.append(Card("Slowed most", worst, _full_name(worst)))
    tails = [row for row in stage.rows if row.detail and row.cost and terms.is_percentile(row)]
    if tails := [row for row in tails if row.kind != "synthetic" and figures.direction(row) > 0]:
        worst = max(tails, key=lambda row: row.cost or 0)
        cards.append(Card("Latency rose most", worst, _full_name(worst)))
    return cards[:_MOST_CARDS]


def _full_name(row: Row) -> str:
    name = row_name(row, omit=["copies"])
    if copies := row.parameters.get("copies"):
        return f"{name}, " + figures.copies_title(copies).replace(" ", "\N{NBSP}")
    return name


def _heat(row: Row) -> int:
    """How strongly a cell is tinted, in percent. The tint is full at half or twice the speed."""
    if not (figures.direction(row) and row.ratio):
        return 0
    return round(20 * math.sqrt(min(1.0, max(row.ratio, 1 / row.ratio) - 1)))


def _distributions(
    stages: Sequence[Stage], colours: dict[str, str]
) -> tuple[dict[str, list[Distribution]], int]:
    """Returns the charts of samples by heading, and the number that did not fit the page."""
    by_heading: dict[str, list[Distribution]] = {}
    tests = list(_with_samples(stages))
    # The tests that did not move are the first to be left out.
    ranked = sorted(tests, key=lambda test: not any(figures.direction(row) for _, row in test[2]))
    drawn = set(map(id, ranked[:_MOST_DISTRIBUTIONS]))
    for heading, name, rows in (test for test in tests if id(test) in drawn):
        unit = rows[0][1].unit
        strips: dict[str, samples.Strip] = {}
        counts = []
        for stage, row in rows:
            scale = units.factor(row.unit, unit)
            sides = (stage.against, stage.label), row.thinned_samples, row.values
            for label, thinned, value, count in zip(*sides, row.counts or (0, 0), strict=True):
                if scale and label not in strips:
                    colour = colours.get(label, palette.NEUTRAL)
                    scaled = [scale * sample for sample in thinned]
                    strips[label] = samples.Strip(colour, scaled, scale * value)
                    counts.append(f"{count:,}")
        draw = partial(samples.draw, list(strips.values()), unit)
        chart = export.inline(draw, f"The samples of {name}, {heading}", samples.WIDTH)
        unit_note = (
            "" if units.is_time(unit) or units.factor(unit, "B") or not unit else f"{unit} · "
        )
        remark = f"{unit_note}{rows[0][1].better} is better · n = {', '.join(counts)}"
        by_heading.setdefault(heading, []).append(Distribution(name, remark, chart))
    return by_heading, len(tests) - len(drawn)


def _with_samples(stages: Sequence[Stage]) -> Iterator[tuple[str, str, list[tuple[Stage, Row]]]]:
    """Each host's tests that have samples to show: a heading, a name, and each stage's row."""
    for host in dict.fromkeys(stage.host for stage in stages):
        host_stages = [stage for stage in stages if stage.host == host]
        for band in grid.bands(host_stages):
            for line in band.lines:
                rows = [
                    (stage, row)
                    for stage, row in zip(host_stages, line.cells[0], strict=True)
                    if row and all(row.thinned_samples) and max(map(len, row.thinned_samples)) > 1
                ]
                if rows:
                    yield band.heading + (f" on {host}" if host else ""), line.name, rows
