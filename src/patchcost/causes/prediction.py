"""Says what a change between two stages would cost a program, and why to doubt that."""

import re
from collections.abc import Iterator, Mapping, Sequence

from patchcost.causes import charging
from patchcost.model import facts
from patchcost.model.causes import Prediction, Usage
from patchcost.model.comparison import Row
from patchcost.model.doubts import Doubt, DoubtKind, texts
from patchcost.model.run import Run, doubts_of
from patchcost.model.words import listed

# Besides the patch facts, these tell one stage from another.
_PROCESS_FACTS = ("seccomp_filters", "process_store_bypass", "process_indirect_branch")

# These patterns find, in a changed fact, the mitigations that empty a cache or a predictor.
_FLUSHES = {
    "page-table isolation": r"\bPTI\b|\b(no|k)?pti\b",
    "a flush of the first-level cache": r"RFI Flush|l1d_flush=on",
    "a flush of the branch predictors": r"(Mitigation: IBPB|IBPB: always-on|indirect-branch=on)",
}


def prediction(
    before: Sequence[Run],
    after: Sequence[Run],
    probes: Mapping[str, Row],
    usage: Usage,
    subject: str,
    here: Mapping[str, str],
    of_counting: Sequence[Doubt] = (),
    in_filters_ns: float = 0.0,
) -> Prediction:
    """`here` has the facts of the machine on which the usage was taken."""
    first, second = before[-1].environment, after[-1].environment
    patched = _resembles(here, second, first)
    priced = charging.charge(probes, usage, patched, in_filters_ns)
    doubts = (*of_counting, *_doubts(before, after, priced, here))
    notes = []
    if patched:
        notes.append(
            f"This machine is as it was for {after[0].label}, so the cost is taken to be in the "
            "program's time already."
        )
    if usage.strands:
        busiest = max(usage.strands, key=lambda thread: thread.kernel)
        notes.append(
            f"The work is parallel. A thread of {busiest.name} is busy {busiest.busy:.0%} of the "
            f"time and does {busiest.kernel:.0%} of the kernel's work, and the cost allows for "
            "others waiting on it."
        )
    elif usage.is_parallel:
        notes.append(
            "The work is parallel, so the cost is a fraction of its CPU time. If one thread holds "
            "up the others and makes most of the calls, it costs more."
        )
    return Prediction(
        before=before[0].label,
        after=after[0].label,
        subject=subject,
        cost=priced.cost,
        cost_interval=priced.cost_interval,
        lower_bound=priced.slows_computation or (not usage.complete and priced.cost > 0),
        slows_computation=priced.slows_computation,
        shares=priced.shares,
        usage=usage,
        notes=tuple(notes),
        warnings=texts(doubts),
        doubts=doubts,
    )


def adds_our_filter(before: Sequence[Run], after: Sequence[Run], here: Mapping[str, str]) -> bool:
    """Whether the change brought a system-call filter that is on here too, for a profile to see."""
    first, second = before[-1].environment, after[-1].environment
    old, new, ours = (stage.get("seccomp_filters", "0") for stage in (first, second, here))
    return old == "0" and new == ours != "0" and _resembles(here, second, first)


def _resembles(here: Mapping[str, str], stage: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Whether this machine matches `stage` in most facts that tell it from the other stage."""
    votes = [
        (here.get(change.fact) == change.after) - (here.get(change.fact) == change.before)
        for change in facts.changes(other, stage)
        if facts.is_patch_fact(change.fact) or change.fact in _PROCESS_FACTS
    ]
    return sum(votes) > 0


def _doubts(
    before: Sequence[Run], after: Sequence[Run], priced: charging.Priced, here: Mapping[str, str]
) -> Iterator[Doubt]:
    changes = facts.changes(before[-1].environment, after[-1].environment)
    cpus = {run.environment.get(facts.CPU, "an unknown CPU") for run in (*before, *after)}
    if others := sorted(cpus - {here.get(facts.CPU, "an unknown CPU")}):
        yield Doubt(
            DoubtKind.ASSUMED,
            f"The prices are from {listed(others)}, and this machine has {here.get(facts.CPU)}. "
            "They do not carry over to another CPU, and the interval does not allow for that.",
            facts.CPU,
        )
    unrelated = (facts.CPU, facts.COMMAND, facts.PREPARE)
    related = (change.fact for change in changes if change.fact not in unrelated)
    if confounders := list(filter(facts.is_confounder, related)):
        yield Doubt(
            DoubtKind.CONFOUNDED,
            f"The stages also differ in {listed(confounders)}, so the prediction includes the "
            "effect of that as well as the patch's.",
        )

    flushes = [
        name
        for name, words in _FLUSHES.items()
        for change in changes
        if bool(re.search(words, change.before or "")) != bool(re.search(words, change.after or ""))
    ]
    if flushes or priced.evicts:
        cause = f"involves {listed(flushes)}" if flushes else "slows memory accesses after a call"
        yield Doubt(
            DoubtKind.UNSEEN_COST,
            f"The change {cause}. Such a change also costs later, in cache, TLB and branch misses "
            "that no count shows, so a program with a large working set may lose more.",
            "misses",
        )
    if priced.slows_computation:
        yield Doubt(
            DoubtKind.UNSEEN_COST,
            "The change slows plain computation, by an amount that depends on the code. Counts "
            "cannot price that, so measure the program itself: patchcost ab, or run and compare.",
            "computation",
        )
    if any(change.fact == "smt" for change in changes):
        text = "SMT differs between the stages. What that does to a parallel program is not priced."
        yield Doubt(DoubtKind.UNSEEN_COST, text, "smt")
    if priced.unpriced:
        yield Doubt(
            DoubtKind.UNSEEN_COST,
            f"The stages lack the probes for {listed(priced.unpriced)}, so the cost leaves those "
            "out. Measure both with the whole system suite.",
            "probes",
        )
    for runs in (before, after):
        for doubt, _ in doubts_of(runs):
            label = runs[0].label
            yield Doubt(doubt.kind, f"{label}: {doubt.text}", doubt.subject, label)
