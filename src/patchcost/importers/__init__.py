"""Reads the results of other tools: one module for each format, listed in `registry`.

An importer has two functions. `recognises(document) -> bool` looks at the content, never at the
name, and raises nothing. `read(document) -> Iterable[Result]` refuses what it cannot be sure of,
with `document.error`. It need not check its values: `result.guarded` does that for all.
It finds things with `scanner`, builds them with `formats.rows`, and ends in `formats.grouping`.
"""
