"""The text in which a command's flags are looked for: its words, and the files that they name."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from patchcost.importers.formats.load.calls import calls

_OPENING_BYTES = 2**16
_MOST_WORDS = 50
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_FIO_OPTION = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*(\S+)", re.MULTILINE)


def of(argv: Sequence[str], folder: Path | None = None) -> str:
    """The words, the scripts that they start, and the options in fio's job files as flags."""
    folder, words = folder or Path(), " ".join(argv)
    # A script is the program, the first argument of one, or named in the text given to a shell.
    names = list(argv[:2])
    if argv and Path(argv[0]).stem.endswith("sh"):
        names += re.findall(r"[^\s;&|()'\"]+", words)[:_MOST_WORDS]
    files = {name: _opening(folder / name) for name in names}
    scripts = [text for name, text in files.items() if name.endswith(".sh") or text[:2] == "#!"]
    text = _COMMENT.sub("", "\n".join([words, *scripts])).replace("\\\n", " ")
    jobs = [_opening(folder / word) for call in calls(text, "fio") for word in call.words]
    options = [f"--{name}={value}" for job in jobs for name, value in _FIO_OPTION.findall(job)]
    return "\n".join([text, *(f"fio {option}" for option in options)])


def _opening(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_OPENING_BYTES).decode("ascii", "ignore")
    return ""
