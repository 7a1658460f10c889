"""A fleet in words: the answer, one row for each host, and notes. Every format shows these."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from patchcost.analysis import services, wording
from patchcost.model import facts, terms
from patchcost.model.comparison import Row
from patchcost.model.doubts import DoubtKind
from patchcost.model.fleet import Fleet, HostResult
from patchcost.model.status import State
from patchcost.model.words import listed
from patchcost.report import figures, terminal, text
from patchcost.report.terminal import Cell

_OPEN: dict[State, str] = {"vulnerable": "vulnerable", "partial": "only partly mitigated"}
_MOST_WARNINGS = 4
_KERNEL_WIDTH = 28


class Sheet(NamedTuple):
    answer: str
    titles: list[str]
    rows: list[list[Cell]]  # with the hosts that need attention first
    notes: list[str]
    warnings: list[str]


def sheet(fleet: Fleet) -> Sheet:
    hosts = sorted(fleet.hosts, key=_urgency)
    rows = [[Cell(result.host), exposed(result), _pending(result)] for result in hosts]
    if fleet.label is None:
        titles = ["host", "exposed", "pending", "kernel"]
        rows = [[*row, Cell(_kernel(result))] for row, result in zip(rows, hosts, strict=True)]
    else:
        titles = ["host", "exposed", "pending", "extra time", "verdict"]
        rows = [[*row, *_cost(result)] for row, result in zip(rows, hosts, strict=True)]
    gate = [figures.gate(fleet.gate)] if fleet.gate else []
    return Sheet(_answer(fleet), titles, rows, [*_notes(hosts), *gate], [*_warnings(hosts)])


def render(fleet: Fleet, verbose: bool = False) -> str:
    answer, titles, rows, notes, warnings = sheet(fleet)
    shown = warnings if verbose else warnings[:_MOST_WARNINGS]
    more = len(warnings) - len(shown)
    return terminal.answered(
        terminal.bold(answer),
        terminal.named_table([terminal.heading(*titles), *rows], "<" * len(titles)),
        [line for note in notes for line in terminal.wrap(note, hanging="  ")],
        text.warnings(shown),
        [f"Add -v to see every warning ({more} more)."] if more else [],
    )


def deciding(result: HostResult) -> Row | None:
    """The row that speaks for a host."""
    stages = result.comparison.stages if result.comparison else ()
    return services.least_favourable([row for stage in stages for row in stage.rows])


def open_flaws(result: HostResult) -> dict[str, State]:
    """The flaws that are not fully mitigated, with the wholly open ones first."""
    flaws = result.status.vulnerabilities if result.status else ()
    return {flaw.name: state for state in _OPEN for flaw in flaws if flaw.state == state}


def pending(result: HostResult) -> dict[str, str]:
    """The versions of the kernel and the microcode that are installed and not yet running."""
    waiting = result.status.pending if result.status else None
    versions = {"kernel": waiting.kernel, "microcode": waiting.microcode} if waiting else {}
    return {part: version for part, version in versions.items() if version}


def _is_known(result: HostResult) -> bool:
    flaws = result.status.vulnerabilities if result.status else ()
    return bool(flaws) and all(flaw.state != "unknown" for flaw in flaws)


def _urgency(result: HostResult) -> tuple[bool, float, int]:
    row = deciding(result)
    cost = (row.cost or 0) if row and row.verdict == "slower" else 0
    return not result.error, -cost, -len(open_flaws(result))


def _answer(fleet: Fleet) -> str:
    hosts = fleet.hosts
    measured = [result for result in hosts if not result.error and fleet.label is not None]
    verdicts = [_verdict(result) for result in measured if result.comparison]
    counts = {
        "slower": verdicts.count("slower"),
        "not slower": verdicts.count("no_change") + verdicts.count("faster"),
        "inconclusive": verdicts.count("inconclusive") + verdicts.count("untested"),
        "with a new baseline": len(measured) - len(verdicts),
        "failed": sum(bool(result.error) for result in hosts),
    }
    states = {
        "exposed to a CPU flaw": sum(bool(open_flaws(result)) for result in hosts),
        "unknown": sum(
            not (open_flaws(result) or _is_known(result)) for result in hosts if result.status
        ),
        "fully mitigated": sum(_is_known(result) and not open_flaws(result) for result in hosts),
        "waiting for a reboot": sum(bool(pending(result)) for result in hosts),
    }
    opening = f"Of {len(hosts)} hosts" if len(hosts) > 1 else "Of 1 host"
    if fleet.label is None:
        return f"{opening}: {_counted(states | counts)}."
    protection = f" Their state: {_counted(states)}." if any(states.values()) else ""
    return f"{opening}: {_counted(counts)}.{protection}"


def _verdict(result: HostResult) -> str:
    """A test that gave no result may be just the one that got slower."""
    row, stages = deciding(result), result.comparison.stages if result.comparison else ()
    if not row:
        return "untested"
    is_incomplete = any(stage.missing for stage in stages)
    return "inconclusive" if is_incomplete and row.verdict != "slower" else row.verdict


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {words}" for words, count in counts.items() if count)


def exposed(result: HostResult) -> Cell:
    if not (flaws := open_flaws(result)):
        return Cell("nothing") if _is_known(result) else Cell("unknown", terminal.DOUBTFUL)
    first, *others = flaws
    colour = terminal.BAD if flaws[first] == "vulnerable" else terminal.DOUBTFUL
    # The notes name every flaw, so a long name can give way to the other columns.
    fits = len(first) <= len("spectre_v2") and not others
    return Cell(first if fits else f"{len(flaws)} flaws" if others else "1 flaw", colour)


def _pending(result: HostResult) -> Cell:
    if not result.status:
        return Cell("unknown", terminal.DOUBTFUL)
    if not (parts := list(pending(result))):
        return Cell("none seen")
    return Cell("both" if parts[1:] else parts[0], terminal.DOUBTFUL)


def _kernel(result: HostResult) -> str:
    release = result.status.environment.get(facts.KERNEL, "") if result.status else ""
    return terminal.clipped(release, _KERNEL_WIDTH)


def _cost(result: HostResult) -> list[Cell]:
    if result.error:
        return [Cell(""), Cell("failed", terminal.BAD)]
    if not result.comparison:
        return [Cell(""), Cell("baseline")]
    if not (row := deciding(result)):
        return [Cell(""), Cell("untested", terminal.DOUBTFUL)]
    # One host may be judged by a rate and another by a time, so the column has the cost of both.
    change, verdict = text.judgement(row)
    extra = "" if row.cost is None else terms.figure(row.cost, "lower", row.cost_interval)
    return [change._replace(text=extra), verdict]


def _notes(hosts: Sequence[HostResult]) -> Iterator[str]:
    rows = [(result.host, row) for result in hosts if (row := deciding(result))]
    for subject, names in _grouped((wording.subject(row).rstrip(","), host) for host, row in rows):
        where = "" if len(names) == len(rows) else f"On {listed(names)}, "
        yield f"{where}{'the' if where else 'The'} extra time is that of {subject}."
    hidden = (
        (listed(dict.fromkeys(row.test for row in slower)), result.host)
        for result in hosts
        if (slower := _slower_alone(result))
    )
    for tests, names in _grouped(hidden):
        yield f"On {_where(names, hosts)}, single tests are slower all the same: {tests}."
    changed = (
        (listed(dict.fromkeys(facts.short_name(c.fact) for c in stage.changes)), result.host)
        for result in hosts
        for stage in (result.comparison.stages[:1] if result.comparison else ())
        if stage.changes
    )
    for what, names in _grouped(changed):
        yield f"Changed on {_where(names, hosts)}: {what}."
    waiting = (
        (f"{part.capitalize()} {version}", result.host)
        for result in hosts
        for part, version in pending(result).items()
    )
    for what, names in _grouped(waiting):
        yield f"{what} is installed and not yet running on {_where(names, hosts)}."
    flaws = (
        (f"{flaw} is {_OPEN[state]}", result.host)
        for result in hosts
        for flaw, state in open_flaws(result).items()
    )
    for sentence, names in _grouped(flaws):
        yield f"{sentence} on {_where(names, hosts)}."


def _slower_alone(result: HostResult) -> list[Row]:
    """The tests that are slower on a host whose row does not say so."""
    if not (result.comparison and (whole := deciding(result))) or whole.verdict == "slower":
        return []
    rows = (row for stage in result.comparison.stages for row in stage.rows)
    return [row for row in rows if row.verdict == "slower" and not row.detail]


def _warnings(hosts: Sequence[HostResult]) -> Iterator[str]:
    """A doubt that many hosts share is given once, in the words of the first."""
    yield from (result.error for result in hosts if result.error)
    of_status = ((w, r.host) for r in hosts if r.status for w in r.status.warnings)
    for warning, names in _grouped(of_status):
        yield f"On {_where(names, hosts)}: {warning}"
    first_texts: dict[tuple[DoubtKind, str], str] = {}
    doubts = (
        (first_texts.setdefault((doubt.kind, doubt.subject), doubt.text), result.host)
        for result in hosts
        for doubt in result.doubts
    )
    for warning, (first, *others) in _grouped(doubts):
        likewise = f" Likewise on {listed(others)}." if others else ""
        yield f"On {first}: {warning}{likewise}"


def _grouped(pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, list[str]]]:
    """Each text, with the hosts that it holds for."""
    groups: dict[str, list[str]] = {}
    for sentence, host in dict.fromkeys(pairs):
        groups.setdefault(sentence, []).append(host)
    return groups.items()


def _where(names: Sequence[str], hosts: Sequence[HostResult]) -> str:
    return "every host" if len(names) == len(hosts) > 1 else listed(names)
