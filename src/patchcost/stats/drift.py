"""Compares separate runs, between which the machine itself has drifted.

Runs lie within boots, and boots within hosts. Each level adds a variance that starts from a prior,
the allowance, and is rescaled by the repeats that each side has at that level. The prior counts as
PRIOR_DEGREES repeats, so one run against one has an interval, and every repeat adds to its degrees
of freedom. The difference between the sides never enters a variance. All values are natural logs.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from operator import mul
from typing import NamedTuple, TypeAlias

from patchcost.stats.effect import Effect, combined_degrees

PRIOR_DEGREES = 20
_BOOTS, _HOSTS = 2, 3  # Their places among the sources of variance.


class Observation(NamedTuple):
    host: str
    boot: str
    value: float
    # The prior variance of this run's value among other runs on the same boot.
    variance: float
    degrees: float = PRIOR_DEGREES
    # The further variance that the run's own samples show.
    scatter: float = 0.0


class Drifted(NamedTuple):
    before: float
    after: float
    effect: Effect
    level: str
    # The fraction of the effect's variance that comes from the first side.
    before_share: float
    # The effect's variance by its source: scatter, runs, boots and hosts.
    variances: tuple[float, ...]


class _Node(NamedTuple):
    value: float
    variances: tuple[float, ...]
    degrees: float

    @property
    def variance(self) -> float:
        return sum(self.variances)


# A node's place in the tree: (side, host, boot, run), or the first few of those.
_Tree: TypeAlias = Mapping[tuple[Hashable, ...], _Node]


def compare(
    before: Sequence[Observation],
    after: Sequence[Observation],
    boot_deviation: float,
    host_deviation: float,
) -> Drifted:
    sides = (before, after)
    # Containers on one boot have different host names, and the same drift.
    one_boot = len({run.boot for side in sides for run in side}) == 1
    runs: _Tree = {
        (side, "" if one_boot else run.host, run.boot, position): _Node(
            run.value, (run.scatter, run.variance, 0.0, 0.0), run.degrees
        )
        for side in (0, 1)
        for position, run in enumerate(sides[side])
    }
    boots = _merge_siblings(runs)
    hosts = _merge_siblings(boots if one_boot else _add_allowance(boots, _BOOTS, boot_deviation))

    host_names = [{path[1] for path in hosts if path[0] == side} for side in (0, 1)]
    if host_names[0] == host_names[1]:
        first, second, difference = _pair_hosts(hosts, sorted(map(str, host_names[0])))
    else:
        merged = _merge_siblings(_add_allowance(hosts, _HOSTS, host_deviation))
        first, second = merged[(0,)], merged[(1,)]
        difference = _difference(first, second)

    repeated_levels = (
        name
        for name, tree in (("host", hosts), ("boot", boots), ("run", runs))
        if all(sum(path[0] == side for path in tree) > 1 for side in (0, 1))
    )
    return Drifted(
        first.value,
        second.value,
        Effect(difference.value, math.sqrt(difference.variance), difference.degrees),
        next(repeated_levels, "round"),
        first.variance / (first.variance + second.variance),
        difference.variances,
    )


def _add_allowance(tree: _Tree, source: int, deviation: float) -> _Tree:
    """Adds a level's allowance to the variance that its nodes have from the levels below."""
    return {
        path: _Node(
            node.value,
            (*node.variances[:source], deviation**2, *node.variances[source + 1 :]),
            combined_degrees((node.variance, node.degrees), (deviation**2, PRIOR_DEGREES)),
        )
        for path, node in tree.items()
    }


def _merge_siblings(tree: _Tree) -> _Tree:
    """Replaces siblings by their weighted mean, and rescales its variance by their scatter."""
    families: dict[tuple[Hashable, ...], list[_Node]] = {}
    for path, node in tree.items():
        families.setdefault(path[:-1], []).append(node)
    if len(families) == len(tree):
        return {path: node for path, (node,) in families.items()}
    means, squares = {}, 0.0
    for path, nodes in families.items():
        weight = sum(1 / node.variance for node in nodes)
        mean = sum(node.value / node.variance for node in nodes) / weight
        squares += sum((node.value - mean) ** 2 / node.variance for node in nodes)
        variances = _weighted(nodes, [(1 / node.variance / weight) ** 2 for node in nodes])
        means[path] = _Node(mean, variances, min(node.degrees for node in nodes))
    repeats = len(tree) - len(families)
    scale = (PRIOR_DEGREES + squares) / (PRIOR_DEGREES + repeats)
    return {
        path: _Node(node.value, _weighted([node], [scale]), node.degrees + repeats)
        for path, node in means.items()
    }


def _weighted(nodes: Sequence[_Node], weights: Sequence[float]) -> tuple[float, ...]:
    """The weighted sum of the nodes' variances, source by source."""
    sources = zip(*(node.variances for node in nodes), strict=True)
    return tuple(sum(map(mul, variances, weights)) for variances in sources)


def _difference(first: _Node, second: _Node) -> _Node:
    # Both sides' variances rest on the same prior and repeats, so their degrees do not add up.
    return _Node(
        second.value - first.value,
        _weighted([first, second], [1, 1]),
        min(first.degrees, second.degrees),
    )


def _pair_hosts(hosts: _Tree, names: Sequence[str]) -> tuple[_Node, _Node, _Node]:
    """Compares each host with itself, so that differences in speed between hosts cancel."""
    differences: _Tree = {(name,): _difference(hosts[0, name], hosts[1, name]) for name in names}
    difference = _merge_siblings(differences)[()]
    weights = [1 / differences[(name,)].variance for name in names]
    first, second = (
        _Node(
            sum(
                weight * hosts[side, name].value
                for weight, name in zip(weights, names, strict=True)
            )
            / sum(weights),
            _weighted([hosts[side, name] for name in names], [1] * len(names)),
            difference.degrees,
        )
        for side in (0, 1)
    )
    return first, second, difference
