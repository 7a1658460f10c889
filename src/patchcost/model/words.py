"""Phrases that messages of every layer share."""

from collections.abc import Iterable

_MOST_LISTED = 6


def listed(names: Iterable[str], most: int = _MOST_LISTED) -> str:
    """Writes `a, b and c`, without repeats. A list longer than `most` ends in `and 4 more`."""
    unique = list(dict.fromkeys(names))
    if len(unique) > most:
        unique[most - 1 :] = [f"{len(unique) - most + 1:,} more"]
    if len(unique) < 2:
        return "".join(unique)
    return f"{', '.join(unique[:-1])} and {unique[-1]}"
