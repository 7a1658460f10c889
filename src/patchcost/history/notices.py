"""Notices of what a history shows besides speed: failing tests, exposed flaws and silent hosts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from patchcost import mitigations
from patchcost.history import unused
from patchcost.history.unused import Problems
from patchcost.model import facts
from patchcost.model.history import Notice, Unused
from patchcost.model.run import WHOLE_RUN, Run, failures

# A host counts as silent after this many periods, since a run may start late and takes a while.
_GRACE = 1.25
_EXPOSURE = {"not_affected": 0, "mitigated": 0, "partial": 1, "vulnerable": 2}


class _Moment(NamedTuple):
    time: datetime
    passed: frozenset[str]
    failed: frozenset[str]
    flaws: frozenset[tuple[str, str]]


@dataclass
class Log:
    """Keeps only what notices need of each run, so that the runs need not stay in memory."""

    # The tests that are watched, or none for all of them.
    tests: Sequence[str] = ()
    _hosts: dict[str, list[_Moment]] = field(default_factory=dict)
    _shared: dict[object, frozenset] = field(default_factory=dict)  # type: ignore[type-arg]

    def noting(self, runs: Iterable[Run], problems: Problems) -> Iterator[Run]:
        for run in runs:
            # Notices go by the host's name whatever --by says, because a new kernel does not make a
            # new machine.
            host = run.environment.get(facts.HOST, "")
            passed = frozenset(measurement.test for measurement in run.measurements)
            flaws = frozenset(
                fact for fact in run.environment.items() if fact[0].startswith(facts.VULNERABILITY)
            )
            parts = (passed, frozenset(failures(run)), flaws)
            moment = _Moment(run.time, *(self._shared.setdefault(part, part) for part in parts))
            self._hosts.setdefault(host, []).append(moment)
            problems.unused += (
                Unused(host, test, run.time, "the run failed") for test in run.failed_tests
            )
            yield run

    def is_watched(self, name: str) -> bool:
        return not self.tests or _is_among(name, self.tests)

    def notices(
        self, period: timedelta | None, left_out: Iterable[Unused], new: Iterable[Unused]
    ) -> tuple[Notice, ...]:
        """`period` is how often each host should report.

        Results that were `left_out` get a notice until their test gives a usable one. Those that
        are `new` to an alert get one in any case.
        """
        notices: list[Notice] = []
        for host, moments in self._hosts.items():
            moments.sort(key=lambda moment: moment.time)
            notices += (n for n in _failing(host, moments) if self.is_watched(n.subject))
            notices += _exposed(host, moments)
            last = moments[-1].time
            if period and datetime.now(UTC) - last > _GRACE * period:
                text = f"{host or 'The machine'} has not reported since {last:%Y-%m-%d %H:%M} UTC."
                notices.append(Notice(kind="silent", host=host, subject="", time=last, text=text))
        failing = {(n.host, n.subject) for n in notices if n.kind == "failing"}
        notices += (
            notice
            for notice in unused.notices([*self._ongoing(left_out), *new])
            if (notice.host, notice.subject) not in failing
        )
        return tuple(sorted(notices, key=lambda notice: notice.time))

    def _ongoing(self, left_out: Iterable[Unused]) -> Iterator[Unused]:
        """The results after which their test has given no usable one."""
        times: dict[tuple[str, str], set[datetime]] = {}
        results = [result for result in left_out if result.test != WHOLE_RUN]
        for result in results:
            times.setdefault((result.host, result.test), set()).add(result.time)
        last_usable = {
            (host, test): next(
                (
                    moment.time
                    for moment in reversed(self._hosts.get(host, []))
                    if moment.time not in unusable and _is_among(test, moment.passed)
                ),
                min(unusable),
            )
            for (host, test), unusable in times.items()
        }
        return (
            result for result in results if result.time >= last_usable[result.host, result.test]
        )


def _failing(host: str, moments: Sequence[_Moment]) -> Iterator[Notice]:
    """The tests that once worked, and have failed ever since some run."""
    worked: set[str] = set()
    since: dict[str, datetime] = {}
    for moment in moments:
        for name in [*since]:
            # A failure's name is the test's, which may be followed by its parameters.
            if (
                name not in moment.failed
                and since[name] < moment.time
                and _is_among(name, moment.passed)
            ):
                del since[name]
        for name in moment.failed:
            if _is_among(name, worked):
                since.setdefault(name, moment.time)
        worked |= moment.passed
    for name, time in sorted(since.items()):
        text = f"{name or 'A run'} has been failing{_on(host)} since {time:%Y-%m-%d}."
        yield Notice(kind="failing", host=host, subject=name, time=time, text=text)


def _is_among(name: str, tests: Iterable[str]) -> bool:
    return any(name == WHOLE_RUN or f"{name} ".startswith(f"{test} ") for test in tests)


def _exposed(host: str, moments: Sequence[_Moment]) -> Iterator[Notice]:
    """The flaws that have been less protected, ever since some run, than they were before it."""
    levels: dict[str, int] = {}
    notices: dict[str, Notice] = {}
    previous: frozenset[tuple[str, str]] = frozenset()
    for moment in moments:
        for fact, detail in sorted(moment.flaws - previous):
            level = _EXPOSURE.get(mitigations.classify(detail))
            # A flaw that only a later run reports counts as closed until then, so it is news.
            old = levels.get(fact, 0 if previous else level)
            if level is None or old is None:
                continue
            name, levels[fact] = facts.short_name(fact), level
            if level > old:
                state = "vulnerable" if level == _EXPOSURE["vulnerable"] else "partly vulnerable"
                text = (
                    f"{name} has been {state}{_on(host)} since {moment.time:%Y-%m-%d} ({detail})."
                )
                notices[fact] = Notice(
                    kind="exposed", host=host, subject=name, time=moment.time, text=text
                )
            elif level < old:
                notices.pop(fact, None)
        previous = moment.flaws or previous
    yield from notices.values()


def _on(host: str) -> str:
    return f" on {host}" if host else ""
