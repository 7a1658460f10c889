"""Nodes that should be alike, and those among them that are not."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from statistics import fmean, median

from patchcost.model import facts, nodes
from patchcost.model.doubts import Doubt, DoubtKind
from patchcost.model.run import Key, Run, describe
from patchcost.model.words import listed

# Healthy nodes differ by a few percent in all, and by more in one short test. Both are assumed.
_OVERALL_LIMIT, _SINGLE_LIMIT = math.log(1.15), math.log(1.5)
# A node must also lie this many of its peers' own deviations away.
_DEVIATIONS = 5
_DEVIATION_PER_MAD = 1.4826
# Words of a boot command line that name a node's own disk or address.
_PER_NODE_WORDS = (
    "root=",
    "resume=",
    "BOOTIF=",
    "ip=",
    "hostname=",
    "rd.lvm.lv=",
    "rd.luks.",
    "rd.md.",
)
_MOST_NAMED = 8


def differences(runs: Sequence[Run]) -> list[Doubt]:
    """Gives a doubt for each difference. Every run is of one node, which may have several."""
    by_host: dict[str, list[Run]] = {}
    for run in runs:
        by_host.setdefault(run.environment.get(facts.HOST, ""), []).append(run)
    if len(by_host) < 2:
        return []
    latest = {host: host_runs[-1].environment for host, host_runs in sorted(by_host.items())}
    return [*_in_facts(latest), *_in_speed(by_host)]


def _in_facts(environments: Mapping[str, Mapping[str, str]]) -> Iterator[Doubt]:
    splits: dict[tuple[tuple[str, ...], ...], list[tuple[str, list[str]]]] = {}
    for fact in facts.values_by_fact(environments.values()):
        if fact != facts.HOST and (facts.is_patch_fact(fact) or facts.is_confounder(fact)):
            groups: dict[str, list[str]] = {}
            for host, environment in environments.items():
                groups.setdefault(_comparable(fact, environment), []).append(host)
            ordered = sorted(groups, key=lambda value: -len(groups[value]))
            if len(ordered) > 1:
                split = tuple(tuple(groups[value]) for value in ordered)
                splits.setdefault(split, []).append((fact, ordered))
    for split, differing in splits.items():
        fact, values = next((pair for pair in differing if pair[0] == facts.KERNEL), differing[0])
        who = "; ".join(
            f"{nodes.fold(hosts)} {'has' if len(hosts) == 1 else 'have'} {value}"
            for hosts, value in list(zip(split, values, strict=True))[:_MOST_NAMED]
        )
        odd = [host for hosts in split[1:] for host in hosts]
        opening = (
            "Mixed kernels"
            if fact in (facts.KERNEL, "kernel_build")
            else f"{nodes.fold(odd)} and {nodes.fold(split[0])} differ in {facts.short_name(fact)}"
        )
        others = [facts.short_name(name) for name, _ in differing if name != fact]
        also = f" They also differ in {listed(others)}." if others else ""
        yield Doubt(DoubtKind.NODES_DIFFER, f"{opening}: {who}.{also}", fact)


def _comparable(fact: str, environment: Mapping[str, str]) -> str:
    value = environment.get(fact, "none reported")
    if fact == facts.BOOT_PARAMETERS:
        return " ".join(word for word in value.split() if not word.startswith(_PER_NODE_WORDS))
    return value


def _in_speed(by_host: Mapping[str, Sequence[Run]]) -> Iterator[Doubt]:
    times = {host: _log_times(host_runs) for host, host_runs in sorted(by_host.items())}
    shared = [key for key in next(iter(times.values())) if all(key in t for t in times.values())]
    if not shared:
        return
    views = [("overall", _OVERALL_LIMIT, shared)]
    views += [(f"in {describe(key[0], dict(key[2]))}", _SINGLE_LIMIT, [key]) for key in shared]
    named: set[str] = set()
    for where, limit, keys in views:
        values = {host: fmean(logs[key] for key in keys) for host, logs in times.items()}
        # Of two nodes, the slower is named.
        centre = min(values.values()) if len(values) == 2 else median(values.values())
        spread = median(abs(value - centre) for value in values.values()) if len(values) > 2 else 0
        for host, value in values.items():
            gap = value - centre
            if abs(gap) > max(limit, _DEVIATIONS * _DEVIATION_PER_MAD * spread):
                if host not in named:
                    peers = nodes.fold(set(values) - {host}) if len(values) == 2 else "its peers"
                    text = (
                        f"{host} took {abs(math.expm1(gap)):.0%} {'more' if gap > 0 else 'less'} "
                        f"time than {peers} {where}. Measure it again, and if that lasts, check it."
                    )
                    yield Doubt(DoubtKind.ODD_NODE_SPEED, text, host)
                named.add(host)


def _log_times(runs: Sequence[Run]) -> dict[Key, float]:
    log_times: dict[Key, list[float]] = {}
    for measurement in chain.from_iterable(run.measurements for run in runs):
        if not measurement.detail and measurement.kind != "control" and measurement.value > 0:
            sign = 1 if measurement.better == "lower" else -1
            log_times.setdefault(measurement.key, []).append(sign * math.log(measurement.value))
    return {key: median(values) for key, values in log_times.items()}
