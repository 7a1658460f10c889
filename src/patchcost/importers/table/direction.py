"""Which way is better: only what the user, the table or the unit says."""

import re

from patchcost.model import units
from patchcost.model.run import Better

_STATEMENT = re.compile(
    r"(?:(?P<lower>lower|less|smaller|fewer|shorter)|higher|more|bigger|larger|greater|longer)"
    r"[ _-]+(?:(?:is|are|=)[ _-]+)?(?:the )?better|(?P<down>↓)|↑",
    re.IGNORECASE,
)
_WORDS: dict[str, Better] = {
    **dict.fromkeys(("lower", "low", "less", "smaller", "down", "lib", "min"), "lower"),
    **dict.fromkeys(("higher", "high", "more", "bigger", "larger", "up", "hib", "max"), "higher"),
}
_SCORES = frozenset({"score", "points", "pts", "marks", "index"})
_METRICS: dict[str, Better] = {
    **dict.fromkeys(("time", "latency", "duration", "elapsed", "runtime", "walltime"), "lower"),
    **dict.fromkeys(("throughput", "bandwidth", "score", "index"), "higher"),
}
_PARTS = re.compile(r"(?:\w+[ _])?(?:read|write)|real|user|sys|system|p\d\d+", re.IGNORECASE)
# Here a longer time is no loss, and a higher rate is no gain.
_ENDURANCE = re.compile(r"battery|uptime|endurance|idle|playback|standby|between failures", re.I)
_EVENTS = re.compile(r"(?:error|fault|miss|drop|retr|fail|interrupt)\w*[ _]?(?:/|per)", re.I)
_MISHAPS = re.compile(
    r"\b(?:errors|error rate|misses|drops|dropped|retries|failures|faults|interrupts)\b", re.I
)


def stated(text: str) -> Better | None:
    """The direction in words such as `lower is better`, if they give one and only one."""
    is_lower = {bool(words["lower"] or words["down"]) for words in _STATEMENT.finditer(text)}
    return None if len(is_lower) != 1 else "lower" if is_lower.pop() else "higher"


def without_statement(text: str) -> str:
    return _STATEMENT.sub("", text)


def in_cell(cell: str, header: str) -> Better | None:
    """The cell of a column `better`, or the yes or no of a column `higher_is_better`."""
    if asked := stated(header):
        other: Better = "lower" if asked == "higher" else "higher"
        answers = dict.fromkeys(("yes", "y", "true", "1"), asked)
        return (answers | dict.fromkeys(("no", "n", "false", "0"), other)).get(cell.lower())
    return _WORDS.get(cell.lower()) or stated(cell)


def is_metric(name: str) -> bool:
    """Whether the name is that of something measured, and so cannot be a stage's."""
    return not name or bool(of_metric(name) or _PARTS.fullmatch(name))


def of_metric(name: str) -> Better | None:
    """By the last word of a metric's name: `load time`, `read bandwidth`."""
    return _METRICS.get(re.split(r"[ _-]", name.lower())[-1])


def implied(test: str, metric: str, unit: str) -> Better | None:
    names = f"{test} {metric}"
    if _ENDURANCE.search(names) or _EVENTS.search(unit):
        return None
    if units.is_time(unit) or units.is_expense(unit):
        return "lower"
    if units.is_rate(unit):
        return None if _MISHAPS.search(names) else "higher"
    if unit:
        return "higher" if unit.lower() in _SCORES else None
    return of_metric(metric)
