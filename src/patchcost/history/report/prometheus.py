"""What `watch` found, in Prometheus's text format, as for node_exporter's textfile collector."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from patchcost import mitigations
from patchcost.model import facts
from patchcost.model.history import Subject, Watch, identity

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})

# An imported test may be named by its command line, which shows in a flag, a path or a URL.
_COMMAND_LINE = re.compile(r"\S\s+(?:--?[A-Za-z]|\.{0,2}/\w|\S+://)|^(?:\w+=|\.{0,2}/)\S+\s")


def render(watch: Watch) -> str:
    parts = (_series_gauges, _shift_gauges, _notice_gauge, _host_gauges)
    return "\n".join(line for part in parts for line in part(watch))


def _series_gauges(watch: Watch) -> Iterator[str]:
    values = [(series.subject, series.values[-1]) for series in watch.series]
    yield from _gauge("value", "The latest result, in the unit of its label.", values)
    times = [(series.subject, series.occasions[-1].time.timestamp()) for series in watch.series]
    yield from _gauge("last_run_timestamp_seconds", "The time of the latest result.", times)
    tally = Counter(map(identity, watch.shifts))
    counts = [(series.subject, tally[identity(series.subject)]) for series in watch.series]
    yield from _gauge("shifts", "The number of lasting shifts in the history.", counts)


def _shift_gauges(watch: Watch) -> Iterator[str]:
    latest = {identity(shift): shift for shift in watch.shifts}.values()
    times = [(shift, shift.time.timestamp()) for shift in latest]
    about = "The time of the first result after the latest shift."
    yield from _gauge("shift_timestamp_seconds", about, times)
    about = "The extra time that the latest shift brought: 0.25 is a quarter more."
    yield from _gauge("shift_cost_ratio", about, [(shift, shift.cost) for shift in latest])
    for at, end in enumerate(("low", "high")):
        ends = [(shift, shift.cost_interval[at]) for shift in latest]
        about = f"The {end} end of that cost's interval."
        yield from _gauge(f"shift_cost_{end}_ratio", about, ends)


def _notice_gauge(watch: Watch) -> Iterator[str]:
    yield "# HELP patchcost_notice A test that fails, a flaw that is exposed, or a silent host."
    yield "# TYPE patchcost_notice gauge"
    for notice in watch.notices:
        labels = _written(kind=notice.kind, host=notice.host, subject=_test_name(notice.subject))
        yield f"patchcost_notice{{{labels}}} 1"


def _host_gauges(watch: Watch) -> Iterator[str]:
    """Each host as its latest run found it."""
    oldest_first = sorted(watch.series, key=lambda series: series.occasions[-1].time)
    latest = {series.subject.host: series.latest_facts for series in oldest_first}
    yield "# HELP patchcost_host_info The kernel and the microcode in the host's latest run."
    yield "# TYPE patchcost_host_info gauge"
    for host, known in latest.items():
        kernel, microcode = known.get(facts.KERNEL, ""), known.get(facts.MICROCODE, "")
        if kernel or microcode:
            labels = _written(host=host, kernel=kernel, microcode=microcode)
            yield f"patchcost_host_info{{{labels}}} 1"
    yield "# HELP patchcost_mitigation_info The state of each CPU flaw in the host's latest run."
    yield "# TYPE patchcost_mitigation_info gauge"
    for host, known in latest.items():
        for fact, detail in known.items():
            if fact.startswith(facts.VULNERABILITY):
                flaw, state = facts.short_name(fact), mitigations.classify(detail)
                labels = _written(host=host, vulnerability=flaw, state=state)
                yield f"patchcost_mitigation_info{{{labels}}} 1"


def _gauge(name: str, about: str, samples: Iterable[tuple[Subject, float]]) -> Iterator[str]:
    yield f"# HELP patchcost_{name} {about}"
    yield f"# TYPE patchcost_{name} gauge"
    # One repeated set of labels would make Prometheus drop the whole file.
    for labels, value in {_labels(subject): value for subject, value in samples}.items():
        yield f"patchcost_{name}{{{labels}}} {value!r}"


def _labels(subject: Subject) -> str:
    parameters = (
        f"{name}={_command_name(str(value)) if name == facts.COMMAND else value}"
        for name, value in sorted(subject.parameters.items())
    )
    return _written(
        host=subject.host,
        test=_test_name(subject.test),
        metric=subject.metric,
        parameters=",".join(parameters),
        unit=subject.unit,
    )


def _test_name(test: str) -> str:
    return _command_name(test) if _COMMAND_LINE.search(test) else test


def _command_name(line: str) -> str:
    """Labels are read by many, so a command is named by its program and a digest of the rest."""
    first = next((word for word in line.split() if "=" not in word), "")
    program = re.split(r"[/\\]", first)[-1].strip("'\"")
    return f"{program}-{hashlib.sha256(line.encode(errors='replace')).hexdigest()[:8]}"


def _written(**labels: str) -> str:
    return ",".join(f'{name}="{text.translate(_ESCAPES)}"' for name, text in labels.items())
