"""Columns that say whether a row's run succeeded."""

import functools
import re
from collections.abc import Iterable

from patchcost.importers.table import cells

_STATUS = re.compile(r"(?:(?:job|run|test) )?(?:status|state|outcome)")
_EXIT_CODE = re.compile(r"(?:exit|return|ret) ?(?:code|status|value)|exit|rc")
_SUCCEEDED = re.compile(r"success(?:ful)?|succeeded|ok|passed|valid|completed")
_FAILED = re.compile(r"failed|failure|invalid")
_GOOD = re.compile(r"ok(?:ay)?|good|pass(?:ed)?|success(?:ful)?|succeeded|completed?|done|finished")
# Among them are the states in which a Slurm job ends without completing.
_BAD = re.compile(
    r"(?:node|boot) fail|out of memory|deadline|preempted|cancell?ed(?: by \w+)?|abort(?:ed)?"
    r"|killed|bad|invalid|incomplete|skipped|interrupted|not ok|(?:fail(?:ed|ure)?|error)\W.*"
)
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0"), False
)


def is_column(header: str, column: Iterable[str]) -> bool:
    """Whether a column says if rows failed, judged by its cells as well as its header.

    A column `state` may name the stages instead, and a column `failed` may count requests.
    """
    name = _folded(header)
    if not any(kind.fullmatch(name) for kind in (_STATUS, _EXIT_CODE, _SUCCEEDED, _FAILED)):
        return False
    words = {cell for cell in column if not cells.is_absent(cell)}
    said = [failed(header, word) is not None for word in words]
    if _STATUS.fullmatch(name):
        return any(said) or (name != "state" and bool(words) and all(map(str.isdigit, words)))
    return bool(said) and all(said)


@functools.lru_cache(maxsize=256)
def failed(header: str, cell: str) -> bool | None:
    """None if the cell does not say. A `status` of 1 is success to some, and failure to others."""
    name, word = _folded(header), _folded(cell)
    if _GOOD.fullmatch(word) or _BAD.fullmatch(word) or cells.is_failure(word):
        return not _GOOD.fullmatch(word)
    # Slurm writes an exit code and a signal, as in 0:15.
    if _EXIT_CODE.fullmatch(name) and re.fullmatch(r"\d+(?::\d+|\.0)?", word):
        return bool(word.strip("0:."))
    if word in _ANSWERS and (_SUCCEEDED.fullmatch(name) or _FAILED.fullmatch(name)):
        return _ANSWERS[word] == bool(_FAILED.fullmatch(name))
    return None


def unclear(header: str, cell: str) -> str:
    """The warning for a cell that does not say."""
    return (
        f"Rows whose {header} is {cell[:40]!r} were kept, since it is not clear that they failed. "
        "If they did, write failed there."
    )


def _folded(text: str) -> str:
    return " ".join(re.sub(r"[_?-]", " ", text.lower()).split())
