"""What a user can say about a file that the file does not say itself."""

import re
from typing import Literal, TypeAlias

from msgspec import Struct, field
from msgspec.structs import replace

from patchcost.errors import PatchcostError
from patchcost.model.run import Better

Decimal: TypeAlias = Literal["point", "comma"]

_NAMED = re.compile(r"(\w[\w.-]*)(?: ?\[([^\]]+)])?=(.+)", re.DOTALL)


class Hints(Struct, frozen=True, kw_only=True):
    """How to read files. Each field is a flag of `compare`, `show` and `import`."""

    # The format to read a file as. By default it is recognised from the content.
    input_format: str | None = None
    # The decimal mark, which settles what 1,234 means.
    decimal: Decimal | None = None
    # Which way is better in a table, by test, metric or unit. The key "" covers all the others.
    better: dict[str, Better] = field(default_factory=dict)
    # The role of a table's column, by its header or its number.
    columns: dict[str, str] = field(default_factory=dict)
    # The figures to take from any text, each as NAME[UNIT]=PATTERN or as a bare pattern.
    metrics: tuple[str, ...] = ()
    # Whether the file is the only one of a comparison, and so must hold the stages itself.
    alone: bool = False

    def with_decimal(self, mark: Decimal) -> "Hints":
        return replace(self, decimal=mark)

    def with_better(self, way: Better) -> "Hints":
        return replace(self, better=self.better | {"": way})

    def with_column(self, name: str, role: str) -> "Hints":
        return replace(self, columns=self.columns | {name: role})


NO_HINTS = Hints()


def parse_metric(text: str) -> tuple[str, str, str]:
    """The name, the unit and the pattern of a --metric. The first two may be empty."""
    named = _NAMED.fullmatch(text)
    name, unit, pattern = named.groups("") if named else ("", "", text)
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise PatchcostError(f"--metric: {pattern} is no regular expression: {error}.") from None
    if groups != 1:
        raise PatchcostError(
            "--metric needs one group in round brackets, for the number. "
            "For example: --metric 'throughput[ops/s]=([0-9.]+) ops/s'"
        )
    return name, unit, pattern
