"""The one judge. Every verdict on a row, a gap between hosts or a sweep's share is given here.

A claim is a cost, its interval, and the concerns that bear on it. A concern says how much of the
cost a doubt could explain, and how much more it could hide. The verdict must hold for all of that.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patchcost.model.comparison import Interval, Row, Verdict
from patchcost.model.doubts import DoubtEffect, DoubtKind, blocks_pass, effect
from patchcost.stats.multiplicity import benjamini_hochberg, holm

SIGNIFICANCE = 0.05


class Concern(NamedTuple):
    """A doubt as it bears on one cost: how much of it the doubt could explain, and could hide.

    Both amounts are logs of ratios, and may be infinite.
    """

    kind: DoubtKind
    explains: float
    hides: float
    # The run, host, side or fact that the warning names.
    culprit: str = ""


class Claim(NamedTuple):
    cost: float | None
    # From the error terms alone. Single values have no interval and no p.
    interval: Interval | None
    p: float | None
    concerns: Sequence[Concern]


class Judgement(NamedTuple):
    verdict: Verdict
    # The interval to show. It is wider than the claim's if a doubt could explain part of the cost.
    interval: Interval | None
    q: float | None = None
    p_holm: float | None = None


def concern(kind: DoubtKind, culprit: str = "") -> Concern:
    """Makes the concern for a kind of doubt that does not say how large its effect may be."""
    explains = math.inf if effect(kind) is DoubtEffect.NO_VERDICT else 0.0
    hides = math.inf if effect(kind) in (DoubtEffect.NO_VERDICT, DoubtEffect.ONLY_SLOWER) else 0.0
    return Concern(kind, explains, hides, culprit)


def reach(concerns: Sequence[Concern]) -> tuple[float, float]:
    """How much these concerns together could explain, and how much they could hide."""
    return (
        max((concern.explains for concern in concerns), default=0.0),
        max((concern.hides for concern in concerns), default=0.0),
    )


def concerns_of(row: Row) -> list[Concern]:
    """A judged row's concerns. If they left it with no verdict, nothing derived from it has one."""
    explains, hides = row.doubt_reach
    if math.isinf(hides) and row.verdict != "slower":
        explains = math.inf
    return [Concern(DoubtKind(kind), explains, hides) for kind in row.doubt_kinds]


def inherited(parts: Iterable[tuple[Sequence[Concern], float]]) -> list[Concern]:
    """The concerns of a weighted sum of log costs, such as an index or a gap.

    What could explain a part with a negative weight could hide a cost in the sum, and the reverse.
    """
    explains, hides = 0.0, 0.0
    kinds: dict[DoubtKind, None] = {}
    for concerns, weight in parts:
        down, up = reach(concerns) if weight > 0 else reversed(reach(concerns))
        explains, hides = explains + abs(weight) * down, hides + abs(weight) * up
        kinds |= dict.fromkeys(concern.kind for concern in concerns)
    return [Concern(kind, explains, hides) for kind in kinds]


def shown(interval: Interval, concerns: Sequence[Concern]) -> Interval:
    """The interval that users see. It takes in whatever a doubt with a bound could explain."""
    explains, hides = reach(concerns)
    if not 0 < explains < math.inf:
        return interval
    return _moved(interval[0], -explains), _moved(interval[1], hides if hides < math.inf else 0.0)


def judge(claims: Sequence[Claim], tolerance: float) -> list[Judgement]:
    """Judges one family of claims, whose p-values are corrected for their number."""
    raw = [claim.p for claim in claims if claim.p is not None]
    corrected = zip(benjamini_hochberg(raw), holm(raw), strict=True)
    judgements = []
    for claim in claims:
        if claim.p is None:
            judgements.append(Judgement("untested", None))
            continue
        assert claim.interval
        q, p_holm = next(corrected)
        interval = shown(claim.interval, claim.concerns)
        judgements.append(Judgement(_verdict(claim, q, tolerance), interval, q, p_holm))
    return judgements


def _verdict(claim: Claim, q: float, tolerance: float) -> Verdict:
    assert claim.cost is not None and claim.interval
    explains, hides = reach(claim.concerns)
    least, most = _moved(claim.interval[0], -explains), _moved(claim.interval[1], hides)
    if q < SIGNIFICANCE and claim.cost > 0 and least > 0:
        return "slower"
    if q < SIGNIFICANCE and claim.cost < 0 and most < 0:
        return "faster"
    may_pass = not any(blocks_pass(concern.kind) for concern in claim.concerns)
    if may_pass and -tolerance <= least and most <= tolerance:
        return "no_change"
    return "inconclusive"


def _moved(cost: float, log_ratio: float) -> float:
    if log_ratio == math.inf:
        return math.inf
    return (1 + cost) * math.exp(log_ratio) - 1 if log_ratio else cost
