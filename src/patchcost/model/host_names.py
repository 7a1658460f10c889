"""A host that is reached by SSH keeps the name that was typed, since clones report the same one."""

from collections.abc import Mapping

from patchcost.model.facts import HOST

# The fact for the name that the host gives itself, where that differs from the typed one.
OWN_NAME = "hostname"


def named(environment: Mapping[str, str], typed: str) -> dict[str, str]:
    own = environment.get(HOST, typed)
    return {**environment, HOST: typed} | ({} if own == typed else {OWN_NAME: own})
