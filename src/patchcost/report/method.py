"""What a published report says of its machine and its method, for readers who have no manual."""

from patchcost.model import facts
from patchcost.model.comparison import INDEX, Comparison, Stage

_FACT_TITLES = {
    facts.HOST: "Host",
    facts.CPU: "CPU",
    facts.CPUS: "CPUs",
    facts.OS: "System",
    facts.KERNEL: "Kernel",
    facts.MICROCODE: "Microcode",
    "smt": "SMT",
    "governor": "Governor",
    "hypervisor": "Hypervisor",
    facts.FILE_SYSTEM: "File system",
}
_MEANINGS = {
    "Change": "How the measured value itself moved. A time that rises is a loss, and so is a "
    "throughput, a score or an index that falls.",
    "Extra time": "The cost: how much longer the same work takes. +25% extra time is 80% of the "
    "speed, and +100% is half the speed.",
    "Interval": "The figures in brackets are a 95% confidence interval.",
    "Slower, faster": "p is below 0.05 after it is corrected for the number of rows in its stage "
    "(Benjamini-Hochberg). The intervals are not corrected.",
    "No change": "The whole interval lies within ±{tolerance:g}%.",
    "Inconclusive": "Neither a change nor its absence is shown. More runs may settle it.",
    "Untested": "There are no repeats, so there is a ratio and no interval.",
    "Index": "The geometric mean of the scores of the tests that both sides have.",
    "Synthetic tests": "Each repeats one mechanism in a loop, so they exaggerate what a user will "
    "feel. They are never averaged with real applications.",
    "Probes": "They tell mitigations apart, and count towards no average.",
    "Gap": "A host's speed as a share of the first host's. The interval is that of its movement, "
    "from both hosts' errors. The shares themselves have none.",
}


def machine(stage: Stage) -> list[tuple[str, str]]:
    """The facts that both sides share, except command lines, which may be private."""
    recorded = stage.environment
    general = [(title, recorded[fact]) for fact, title in _FACT_TITLES.items() if fact in recorded]
    return general + [
        (facts.short_name(fact).removeprefix(facts.TOOL), value)
        for fact, value in recorded.items()
        if fact.startswith((facts.TOOL, facts.VULNERABILITY)) and value != "Not affected"
    ]


def runs(stage: Stage) -> str:
    before, after = ("1 run" if count == 1 else f"{count} runs" for count in stage.runs)
    return f"{before} of {stage.against}, {after} of {stage.label}."


def terms(comparison: Comparison) -> list[tuple[str, str]]:
    """Each term that the report uses, with its meaning."""
    rows = [row for stage in comparison.stages for row in stage.rows]
    tested = any(row.cost_interval for row in rows)
    is_used = {
        "Change": True,
        "Extra time": True,
        **dict.fromkeys(("Interval", "Slower, faster", "No change", "Inconclusive"), tested),
        "Untested": any(row.verdict == "untested" for row in rows),
        "Index": any(row.test == INDEX for row in rows),
        "Synthetic tests": any(row.kind == "synthetic" for row in rows),
        "Probes": any(row.kind == "probe" for row in rows),
        "Gap": bool(comparison.gaps),
    }
    percent = comparison.tolerance * 100
    return [(term, _MEANINGS[term].format(tolerance=percent)) for term in is_used if is_used[term]]
