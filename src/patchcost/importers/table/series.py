"""Columns of figures: whether their headers name stages, metrics or both."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from patchcost.importers import stage_names
from patchcost.importers.table import direction, suites
from patchcost.importers.table.headers import Column, Header
from patchcost.model import units


class Series(NamedTuple):
    """A column of figures, and what its header says of them."""

    place: int
    header: Header
    stage: str = ""
    metric: str = ""


def named(columns: Sequence[Column], has_stage_column: bool) -> list[Series]:
    chosen = [Series(c.place, c.header) for c in columns if c.header.statistic != "other"]
    # In `before, sd, n, after, sd, n`, each sd and n belongs to the column on its left.
    bare = Counter(series.header.statistic for series in chosen if not series.header.name)
    for at, series in enumerate(chosen[1:], 1):
        statistic = series.header.statistic
        spread = statistic in ("deviation", "error") or (
            statistic == "count" and bare[statistic] > 1
        )
        if spread and not series.header.name:
            chosen[at] = series._replace(
                header=series.header._replace(name=chosen[at - 1].header.name)
            )
    chosen = _as_repeats(chosen)
    names = [series.header.name for series in chosen]
    given = [series.header.unit for series in chosen if series.header.unit]
    unlike = any(units.factor(unit, given[0]) is None for unit in given)
    if (
        has_stage_column
        or all(suites.find_test(name) for name in names)
        or (unlike and not any(map(stage_names.word, names)))
    ):
        return [series._replace(metric=_metric(series.header, unlike)) for series in chosen]
    return [_named(series, name, names) for series, name in zip(chosen, names, strict=True)]


def _metric(header: Header, has_unlike_units: bool) -> str:
    return header.name or (header.unit if has_unlike_units and header.statistic == "value" else "")


def _as_repeats(chosen: list[Series]) -> list[Series]:
    """`before_1, before_2, after_1, after_2` and `time 1, time 2` are repeats, if they count up."""
    plain = [series for series in chosen if series.header.name]
    parts = [re.split(r"[ _-]*(\d{1,9})$", series.header.name) for series in plain]
    stems = Counter(part[0] for part in parts)
    is_counted = all(part[1:] and int(part[1]) <= stems[part[0]] > 1 for part in parts)
    is_worded = stage_names.are_before_and_after([*stems]) or all(map(direction.of_metric, stems))
    if not (plain and is_counted and is_worded):
        return chosen
    return [
        series._replace(header=series.header._replace(name=part[0]))
        for series, part in zip(plain, parts, strict=True)
    ]


def _named(series: Series, name: str, names: Sequence[str]) -> Series:
    if word := stage_names.word(name):
        # `read before` and `read after` are one metric in two stages.
        rest = _without(name, word)
        twins: dict[str, list[str]] = {}
        for other in dict.fromkeys(names):
            if match := stage_names.word(other):
                twins.setdefault(_without(other, match), []).append(other)
        paired = rest and all(map(stage_names.are_before_and_after, twins.values()))
        if paired and (len(twins) > 1 or direction.of_metric(rest)):
            return series._replace(stage=word[0], metric=rest)
        return series._replace(stage=name)
    if direction.is_metric(name):
        return series._replace(metric=name)
    return series._replace(stage=name)


def _without(name: str, word: re.Match[str]) -> str:
    return f"{name[: word.start()]}{name[word.end() :]}".strip(" _-()").lower()


def groups(all_series: Sequence[Series]) -> list[list[Series]]:
    """Each column of values, followed by the columns of its deviation and count."""
    grouped = []
    for series in all_series:
        own = [o for o in all_series if (o.stage, o.metric) == (series.stage, series.metric)]
        present = {other.header.statistic for other in own}
        # Samples are preferred to their mean. A deviation is kept only with the mean that it
        # belongs to.
        best = next((kind for kind in ("value", "mean", "median") if kind in present), None)
        if series.header.statistic != best:
            continue
        alone = sum(other.header.statistic == best for other in own) == 1 and best != "median"
        shared = [o for o in all_series if o.header.statistic == "count" and not o.header.name]
        spread = [o for o in own if o.header.statistic in ("deviation", "error", "count")]
        grouped.append([series, *(shared + spread if alone else ())])
    return grouped
