"""Lets LABEL stand for all the runs of `run LABEL --dated`."""

import os
import re
from collections.abc import Sequence

from patchcost.store.folder import Store

# If a job's node was patched while the job waited, its label also ends in the job's id.
_DATE = r"-\d{8}-\d{6}(-job-\S+)?"


def with_dated(names: Sequence[str], store: Store) -> list[str]:
    """Replaces a name that is neither a label nor a file with its dated labels, if it has any."""
    known = [stored.label for stored in store.labels()] if names else []
    expanded = []
    for name in names:
        dated = [label for label in known if re.fullmatch(re.escape(name) + _DATE, label)]
        expanded += [name] if name in known or os.path.lexists(name) or not dated else dated
    return expanded
