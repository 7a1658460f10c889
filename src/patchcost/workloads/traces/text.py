"""The trace file: a header, and then one step a line."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchcost.errors import PatchcostError
from patchcost.importers.text import decoding
from patchcost.workloads.traces.trace import ImpossibleError, Model, Step, Trace

HEADER = "patchcost-trace 1"
# At this depth, a path of numbers still fits the core's 1,023 characters.
MAX_DEPTH = 100

_FIELDS = {
    "folder": ("path",),
    "file": ("path", "bytes"),
    **dict.fromkeys(("open", "update", "create"), ("handle", "path")),
    **dict.fromkeys(("read", "write"), ("handle", "offset", "bytes")),
    "truncate": ("handle", "bytes"),
    **dict.fromkeys(("fstat", "fsync", "close"), ("handle",)),
    **dict.fromkeys(("stat", "list", "mkdir", "rmdir", "remove"), ("path",)),
    "rename": ("path", "other"),
}
_NUMBER = re.compile(r"[0-9]{1,18}")
_MOST_QUOTED = 60


def render(trace: Trace, comments: Iterable[str] = ()) -> str:
    steps = [
        *(Step("folder", path=path) for path in trace.folders),
        *(Step("file", path=path, bytes=size) for path, size in trace.files.items()),
        *trace.steps,
    ]
    lines = (
        " ".join([step.verb, *(str(getattr(step, name)) for name in _FIELDS[step.verb])])
        for step in steps
    )
    return "\n".join([HEADER, *(f"# {comment}" for comment in comments), *lines, ""])


def read(file: Path) -> Trace:
    try:
        return parse(decoding.decode(file.read_bytes()) or "", str(file))
    except OSError as error:
        raise PatchcostError(f"Cannot read the trace {file}: {error.strerror}.") from None


def parse(text: str, name: str) -> Trace:
    lines = _meaningful(text)
    _, first = next(lines, (0, [""]))
    if first != HEADER.split():
        if len(first) == 2 and first[0] == HEADER.split()[0]:
            raise PatchcostError(
                f"{name} is a trace of format {first[1][:_MOST_QUOTED]}, and this patchcost reads "
                "only format 1. Upgrade it."
            )
        raise PatchcostError(
            f"{name} is not a trace. A trace is text that starts with {HEADER!r}. "
            "Make one with patchcost record."
        )
    model = Model()
    for number, words in lines:
        try:
            model.apply(_step(words))
        except ImpossibleError as reason:
            quoted = " ".join(words)[:_MOST_QUOTED]
            raise PatchcostError(f"{name}, line {number} ({quoted}): {reason}.") from None
    trace = model.trace()
    if not trace.steps:
        raise PatchcostError(f"The trace {name} has no operation to replay.")
    return trace


def _meaningful(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.splitlines(), 1):
        if (words := line.split()) and not words[0].startswith("#"):
            yield number, words


def _step(words: list[str]) -> Step:
    verb, *values = words
    if verb not in _FIELDS:
        raise ImpossibleError(f"a step starts with one of {', '.join(_FIELDS)}")
    if len(values) != len(_FIELDS[verb]):
        form = " ".join(_FIELDS[verb]).replace("other", "path").upper()
        raise ImpossibleError(f"this step is written {verb} {form}")
    cells = dict(zip(_FIELDS[verb], values, strict=True))
    handle, offset, size = (_number(cells.get(name, "0")) for name in ("handle", "offset", "bytes"))
    path, other = (_path(cells[name]) if name in cells else "" for name in ("path", "other"))
    return Step(verb, handle, offset, size, path, other)


def _number(word: str) -> int:
    if not _NUMBER.fullmatch(word):
        raise ImpossibleError(f"{word[:_MOST_QUOTED]} is no whole number in plain digits")
    return int(word)


def _path(word: str) -> str:
    names = word.split("/")
    if not {"", ".", ".."}.isdisjoint(names):
        raise ImpossibleError(
            "a path stays inside the scratch folder: it is relative, with no . or .. in it"
        )
    if len(names) > MAX_DEPTH:
        raise ImpossibleError(f"a path may be at most {MAX_DEPTH} folders deep")
    return word
