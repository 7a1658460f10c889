"""The notes under a stage's table: what its rows mean, and what would settle them."""

from collections.abc import Sequence

from patchcost.analysis.gate import main_rows
from patchcost.analysis.judge import SIGNIFICANCE
from patchcost.analysis.methods import paired
from patchcost.analysis.wording import short_name
from patchcost.model import facts, terms, units
from patchcost.model.comparison import COMMAND, INDEX, START_UP, Interval, Row, StageRuns, row_name
from patchcost.model.words import listed

# With this many rows, a note counts the verdicts for the reader.
_MANY_ROWS = 50
# A start-up below this share of the command's time is not mentioned.
_NOTABLE_START_UP = 0.002
_COMPUTATION = ("integer", "float")
_BASIS = {
    "pair": "The intervals come from interleaved pairs{boots}.",
    "round": "{runs}: the intervals include an allowance for run-to-run drift.",
    "run": "The intervals come from repeated runs.",
    "boot": "The intervals come from repeated boots.",
    "host": "The intervals come from several hosts.",
    "sample": (
        "The intervals come from the samples given (Welch's test), and cannot see how the "
        "machine drifted between the sides."
    ),
}


def of_stage(
    label: str, against: str, rows: Sequence[Row], run_counts: tuple[int, int]
) -> list[str]:
    sentences = [
        _causes(rows),
        _start_up(rows),
        *(
            f"The {row_name(row)} leaves out {listed(row.left_out)}."
            for row in rows
            if row.left_out
        ),
        *of_method(rows, run_counts),
        _repeats(label, against, rows, in_guests=run_counts[0] > 1),
    ]
    return [note for note in sentences if note]


def of_method(rows: Sequence[Row], run_counts: tuple[int, int]) -> list[str]:
    """The notes that only say how the figures were made."""
    runs = "One run a side" if run_counts == (1, 1) else "Not repeated on both sides"
    # Only guests make several runs of one set of pairs.
    boots = f", over {run_counts[0]} fresh boots" if run_counts[0] > 1 else ""
    levels = dict.fromkeys(row.level for row in rows if row.level and row.method != "shares")
    sentences = [_BASIS[level].format(runs=runs, boots=boots) for level in levels]
    if any(row.unadjusted_cost is not None for row in main_rows(rows)):
        sentences.append("The sides are compared at the same state of the machine.")
    if any(row.method == "shares" for row in rows):
        sentences.append(
            "A row of CPU time comes from how that time was divided. It is a lower bound, and "
            "says how much more work the CPU does, not how much longer anybody waits."
        )
    if any(row.summary == "floor" for row in rows):
        sentences.append(
            "The machine's speed was unsteady, so CPU-bound tests are compared by their fastest "
            "rounds (the floor) and not by the median."
        )
    if any(row.verdict == "untested" and row.cost is not None for row in rows):
        sentences.append("An untested row has no repeats, so its change cannot be told from noise.")
    return [note for note in (*sentences, _counts(rows)) if note]


def of_users(*sides: StageRuns) -> list[str]:
    """Returns the texts given with --note. The variants of one sitting share theirs."""
    labels_by_note: dict[str, list[str]] = {}
    for side in sides:
        for run in side.runs:
            if note := run.environment.get(facts.NOTE):
                labels_by_note.setdefault(note, []).append(side.label)
    return [f"Note on {listed(labels)}: {note}" for note, labels in labels_by_note.items()]


def selection(*sides: StageRuns) -> list[str]:
    return [
        f"Of the {len(side.runs) + side.passed_over:,} runs of {side.label}, {len(side.runs):,} "
        "were compared: an even selection, the latest, and the slowest of each test."
        for side in sides
        if side.passed_over
    ]


def excludes_zero(interval: Interval | None) -> bool:
    return interval is not None and (interval[0] > 0 or interval[1] < 0)


def correction(tested: int) -> str:
    return (
        f"A row can be inconclusive although its interval leaves out zero: among {tested} rows, "
        "chance alone can do that, so the verdicts are corrected for their number."
    )


def _counts(rows: Sequence[Row]) -> str:
    tested = [(row.p, row.q, row.p_holm) for row in rows if row.p is not None and not row.detail]
    if len(tested) < _MANY_ROWS:
        return ""
    raw, lenient, strict = (
        sum(p is not None and p < SIGNIFICANCE for p in column)
        for column in zip(*tested, strict=True)
    )
    return (
        f"Of {len(tested)} rows, {raw} have p below {SIGNIFICANCE}; {lenient} after the "
        f"Benjamini-Hochberg correction, which the verdicts use; and {strict} after Holm's."
    )


def _causes(rows: Sequence[Row]) -> str:
    single = [row for row in rows if row.parameters.get("copies") == 1 and row.metric == "time"]
    sentences = []
    for row in single:
        if row.test == "syscall" and row.verdict in ("slower", "faster") and row.cost_interval:
            if terms.is_vague(row.cost_interval):
                continue
            ends = sorted(abs(end) * row.before for end in row.cost_interval)
            amount, low, high = (
                units.format_quantity(time, row.unit)
                for time in (abs(row.after - row.before), *ends)
            )
            more = "more" if row.verdict == "slower" else "less"
            sentences.append(f"Each system call costs {amount} {more} ({low} to {high}).")
    computation = {row.verdict for row in single if row.test in _COMPUTATION}
    if computation == {"no_change"} and any(row.verdict == "slower" for row in rows):
        sentences.append("Computation is unaffected.")
    return " ".join(sentences)


def _start_up(rows: Sequence[Row]) -> str:
    by_metric = {row.metric: row for row in rows if row.test == COMMAND and row.method == "paired"}
    time, start_up = by_metric.get("time"), by_metric.get(START_UP)
    if not (time and start_up and start_up.verdict in ("slower", "faster")):
        return ""
    extra = start_up.after - start_up.before
    if abs(extra) <= _NOTABLE_START_UP * time.before:
        return ""
    rest = units.format_signed((time.after - extra) / time.before - 1, 1)
    return (
        f"The command's time includes starting the wrapper, which takes "
        f"{units.format_quantity(abs(extra), time.unit)} {'more' if extra > 0 else 'less'} "
        f"each run. Without that, the extra time would be about {rest}%."
    )


def open_rows(rows: Sequence[Row]) -> list[Row]:
    """The rows that more runs could settle: the main rows if any is open, else other tests."""
    unsettled = [row for row in rows if row.repeat and not row.detail]
    return [row for row in main_rows(rows) if row.repeat] or unsettled


def further_runs(rows: Sequence[Row]) -> tuple[int, int] | None:
    """About how many more runs of each side would settle the typical one of these rows."""
    counts = sorted(row.more_runs for row in rows if row.more_runs)
    return counts[len(rows) // 2] if len(counts) > len(rows) // 2 else None


def _repeats(label: str, against: str, rows: Sequence[Row], in_guests: bool) -> str:
    if not (unsettled := open_rows(rows)):
        return ""
    if all(row.level == paired.LEVEL for row in unsettled):
        how = (
            "boot more often: --repeats"
            if in_guests
            else "measure for longer: --time, or --precision"
        )
        return f"To settle the inconclusive rows, {how}."
    names = listed(
        f"the {short_name(row)}" if row.test in (INDEX, COMMAND) else row.test for row in unsettled
    )
    if further := further_runs(unsettled):
        where = "each side" if further[0] else label
        runs = f"about {further[1]} more {'runs' if further[1] > 1 else 'run'}"
        return f"It would take {runs} of {where} to settle {names}."
    sides = {row.repeat for row in unsettled}
    where = against if sides == {"before"} else label if sides == {"after"} else "both sides"
    is_ours = all(row.level != "sample" and row.kind != "unknown" for row in unsettled)
    how = (
        ", on several boots, or use ab"
        if is_ours and not any(row.more_runs for row in unsettled)
        else ""
    )
    return f"To settle {names}, measure {where} again{how}."
