"""`${name}` in a workload's text. A value is never read as shell code, nor split into words."""

import re
from collections.abc import Mapping

from patchcost.workloads.custom.definition import Step

BUILT_IN = ("folder", "here", "cpus", "port", "sockets")
# Names are in lower case, so that none is a variable of the shell or the system.
NAME = re.compile(r"[a-z][a-z0-9_]*")

_PLACEHOLDER = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")


def names(text: str) -> list[str]:
    return [name for escape, name in _PLACEHOLDER.findall(text) if not escape]


def fill(text: str, values: Mapping[str, str]) -> str:
    """Puts the values in place of the placeholders. `$${name}` stands for `${name}` itself."""
    return _PLACEHOLDER.sub(lambda match: match[0][1:] if match[1] else values[match[2]], text)


def as_text(step: Step, values: Mapping[str, str]) -> list[str]:
    """The step with the values in its text. This is for reading, and never for running."""
    if not isinstance(step, str):
        return argv(step, values)
    return ["sh", "-c", _PLACEHOLDER.sub(lambda match: values.get(match[2], match[0]), step)]


def argv(step: Step, values: Mapping[str, str]) -> list[str]:
    """A script must be started with the values in its environment: they never enter its text."""
    if not isinstance(step, str):
        return [fill(word, values) for word in step]

    def quoted(match: re.Match[str]) -> str:
        # This form is one word and no pattern, inside double quotes and outside them.
        return f'${{{match[2]}+"${match[2]}"}}' if match[2] in values and not match[1] else match[0]

    return ["/bin/sh", "-ec", _PLACEHOLDER.sub(quoted, step)]
