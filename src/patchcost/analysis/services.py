"""The services of a stage, and an answer that gives the result of each."""

from collections.abc import Iterable, Sequence

from patchcost.analysis import wording
from patchcost.analysis.gate import main_rows
from patchcost.model import cpu_time, facts, terms
from patchcost.model.comparison import COMMAND, Row
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import Run, describe
from patchcost.model.words import listed

# What the core measures of any command. Of a load tool, these say nothing about its server.
_OF_PROCESS = ("time", "user-time", "system-time", "peak-memory")


def names(runs: Iterable[Run], rows: Sequence[Row]) -> tuple[str, ...]:
    """What was given a --name, observed, or put under load, and has rows."""
    found = []
    for run in runs:
        found += [name for fact in run.environment if (name := facts.without_name(fact)[1])]
        found += [record.test for record in run.cpu_times if record.role in ("server", "observed")]
    return tuple(rows_by_name(list(dict.fromkeys(found)), rows))


def is_of_load_tool(row: Row, load_tools: Iterable[str]) -> bool:
    return row.detail and row.metric in _OF_PROCESS and row.test in load_tools


def load_tools(runs: Iterable[Run]) -> set[str]:
    return {record.test for run in runs for record in run.cpu_times if record.role == "load tool"}


def rows_by_name(services: Sequence[str], rows: Sequence[Row]) -> dict[str, list[Row]]:
    """A load tool's tests begin with the service's name. Without a name, they keep their own."""
    groups: dict[str, list[Row]] = {name: [] for name in services}
    for row in rows:
        owners = [name for name in services if f"{row.test}-".startswith(f"{name}-")]
        if row.kind == "application" and (owners or COMMAND in groups):
            groups[max(owners, key=len, default=COMMAND)].append(row)
    return {name: members for name, members in groups.items() if members}


def headline(label: str, against: str, services: Sequence[str], rows: Sequence[Row]) -> str:
    """The overall answer, each service's result, the cause, and then any other tests' answer."""
    groups = rows_by_name(services, rows)
    results = (_result(name, least_favourable(members)) for name, members in groups.items())
    sentences = [overall(label, against, services, rows), f"{'; '.join(results)}."]
    # A service whose rate held up can still answer more slowly, and its users feel that.
    tails = [
        row
        for members in groups.values()
        if not any(row.verdict == "slower" and not row.detail for row in members)
        for row in members
        if row.verdict == "slower" and terms.is_percentile(row)
    ]
    if tails:
        sentences.append(f"However, {wording.said(max(tails, key=lambda row: row.cost or 0))}.")
    causes = [row for members in groups.values() for row in members if row.spent]
    if causes:
        places = listed((cpu_time.where(part) for row in causes for part in row.spent), 3)
        fits = listed((cause for row in causes for cause in row.fits), 3)
        sentences.append(
            f"The extra CPU time is spent {places}" + (f", which fits {fits}." if fits else ".")
        )
    own = {id(row) for members in groups.values() for row in members}
    if others := wording.deciding([row for row in rows if id(row) not in own]):
        sentences.append(f"In the other tests, {wording.said(others)}.")
    return " ".join(sentences)


def least_favourable(rows: Sequence[Row]) -> Row | None:
    """The deciding row, except that an unsettled row comes before a gain or no change."""
    unsettled = [row for row in main_rows(rows) if row.verdict not in ("no_change", "faster")]
    return wording.deciding(unsettled) or wording.deciding(rows)


def overall(label: str, against: str, services: Sequence[str], rows: Sequence[Row]) -> str:
    leading = map(least_favourable, rows_by_name(services, rows).values())
    verdicts = [row.verdict if row else "untested" for row in leading]
    every = "both services" if len(verdicts) == 2 else f"all {len(verdicts)} services"
    if slower := verdicts.count("slower"):
        which = every if slower == len(verdicts) else f"{slower} of {len(verdicts)} services"
        return f"{label} is slower than {against} for {which}."
    if set(verdicts) <= {"no_change", "faster"}:
        return f"{label} is no slower than {against} for {every}."
    unclear = len(verdicts) - verdicts.count("no_change") - verdicts.count("faster")
    which = every if unclear == len(verdicts) else f"{unclear} of {len(verdicts)} services"
    return f"{label} may or may not be slower than {against}: it is not clear for {which}."


def _result(name: str, row: Row | None) -> str:
    if not row or row.cost is None:
        return f"{name} cannot be compared"
    if row.spent:
        return f"{name} needs {wording.least_cpu(row, 'more CPU time')}"
    if row.doubt_kinds == (DoubtKind.LOWER_BOUND,):
        return f"{name} shows no cost, though observing cannot rule one out"
    if row.is_void:
        return f"{name} cannot be judged, since {wording.reason(row)}"
    if row.verdict in ("slower", "faster"):
        # The service's name is enough, without the settings of its load tool.
        return wording.said(row).replace(describe(row.test, row.parameters), row.test, 1)
    change = terms.figure(row.cost, row.better, row.cost_interval)
    verdict = "is as fast as before" if row.verdict == "no_change" else "shows no clear change"
    return f"{name} {verdict}, with {terms.quantity(row)} {change}"
