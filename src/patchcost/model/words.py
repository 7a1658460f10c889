"""Phrases that messages of every layer share."""

from collections.abc import Iterable

_MOST_LISTED = 6


def counted(count: int, noun: str) -> str:
    """Writes `1 run` or `1,200 runs`, for a noun whose plural ends in s."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str], most: int = _MOST_LISTED) -> str:
    """Writes `a, b and c`, without repeats. A list longer than `most` ends in `and 4 more`."""
    unique = list(dict.fromkeys(names))
    if len(unique) > most:
        unique[most - 1 :] = [f"{len(unique) - most + 1:,} more"]
    if len(unique) < 2:
        return "".join(unique)
    return f"{', '.join(unique[:-1])} and {unique[-1]}"
