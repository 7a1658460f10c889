"""Writes a plan as the flags of `run`, so that a command that repeats it can be suggested."""

from pathlib import Path

from patchcost.measure.plan import Plan
from patchcost.model.secrets import masked_words

# The flag of any other field is the field's own name.
_FLAGS = {
    "suites": "suite",
    "tests": "test",
    "seconds": "time",
    "folder": "dir",
    "traces": "trace",
    "warmups": "warmup",
    "timeout_seconds": "timeout",
    "metrics": "metric",
    "workloads": "workload",
    "browsers": "browser",
    "web_benchmarks": "web_benchmark",
    "io_folders": "io_dir",
}
_LEFT_OUT = ("command", "service", "directory", "wait", "note")


def of_plan(plan: Plan) -> tuple[str, ...] | None:
    """Masks its secrets. Returns None for a plan with words that a run file cannot hold."""
    words: list[str] = []
    for name in plan.__struct_fields__:
        value = getattr(plan, name)
        if name in _LEFT_OUT or value in (getattr(Plan(), name), []):
            continue
        flag = "--" + _FLAGS.get(name, name).replace("_", "-")
        for member in value if isinstance(value, list | tuple) else [value]:
            words += flag, _word(member)
    words += (f"--{plan.service.by}", plan.service.name) if plan.service else ()
    words += ("--", *plan.command) if plan.command else ()
    return masked_words(words) if all(word.isprintable() for word in words) else None


def _word(value: object) -> str:
    if isinstance(value, Path):
        return str(value.absolute())
    return f"{value:g}" if isinstance(value, float) else str(value)
