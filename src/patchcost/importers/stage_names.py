"""What the names of stages say about their order."""

import re
from collections.abc import Sequence

from patchcost.mitigations import switches

_SWITCHES = "|".join(
    re.sub(r"[_.-]", "[ _.-]?", name) for name in sorted(switches.names(), key=len, reverse=True)
)
_BEFORE = (
    rf"no[ _-]?(?:{_SWITCHES})|(?:{_SWITCHES})[=_-](?:off|0|false|no|force-off)(?!\d)"
    r"|before|baseline|base|original|old|pre|prepatch|unpatched|unmitigated|without|w/o"
    r"|no[ _-]?(?:patch|mitigation)(?:e?s)?|mitigations?[ =_-]off|vorher|avant|antes"
    r"|no[tn][ _-]?(?:patched|mitigated)|(?:with|w/)[ _](?:nok?pti|mitigations?[ =_-]off)"
)
_AFTER = (
    r"after|new|optimi[sz]ed|post|postpatch|patched|mitigated|with|w/|mitigations?[ =_-](?:on|auto)"
    r"|nachher|après|después"
)
_WORD = re.compile(
    rf"(?<![^\W_])(?:(?P<before>{_BEFORE})|{_AFTER})(?![^\W\d_])"
    r"|(?:適用|更新|対策|パッチ|补丁|优化|^)(?:(?P<earlier>前)|後|后)$",
    re.IGNORECASE,
)
_UNCHANGED = re.compile(r"(?i)\b(?:master|main|trunk|upstream|vanilla|stock|previous)\b")
_ALL_OFF = re.compile(r"mitigations?[ =_-]off", re.IGNORECASE)
_SWITCH = re.compile(
    r"(?<![^\W_])(?:(?P<off>off|disabled?|inactive|no|false)|on|enabled?|active|yes|true)(?![^\W_])",
    re.IGNORECASE,
)
# These words invert on and off: SMT on, like vulnerable=yes, is the less protected state.
_INVERTED = re.compile(
    r"(?<![^\W_])(?:smt|ht|htt|hyper[ _-]?threading|tsx|vulnerable|unpatched"
    r"|no(?:k?pti|spec\w*))(?![^\W_])",
    re.IGNORECASE,
)


# These words, and the number of a release, are far more likely in a stage's name than a test's.
_PATCH = re.compile(
    rf"(?<![^\W_])(?:(?:no)?(?:{_SWITCHES})(?:=[\w,-]+)?|default|vanilla|stock|mainline|patch\w*|mitigat\w+|spectre"
    r"|meltdown|microcode|[uµ]code|retp\w*|v?\d\.\d+(?:\.\d+|-\w+))(?![^\W\d_])",
    re.IGNORECASE,
)
_PROTECTION = re.compile(rf"(?<![^\W_])(?:{_SWITCHES})(?![^\W\d_])", re.IGNORECASE)


def speaks_of_patch(name: str) -> bool:
    return bool(word(name) or _PATCH.search(name))


def is_telling(name: str) -> bool:
    """Whether it has more of a stage's words than a version, which any tool may print."""
    return speaks_of_patch(re.sub(r"\d\.\d", "", name))


def is_evidence(name: str) -> bool:
    """Whether the name itself says that it is a stage's."""
    return speaks_of_patch(name) or says_state(name)


def says_state(name: str) -> bool:
    return bool(_SWITCH.search(name))


def is_switched(names: Sequence[str]) -> bool:
    """Whether the names say on and off, as `enabled` and `disabled` do."""
    states = [_SWITCH.search(name) for name in names]
    return all(states) and len({bool(state and state["off"]) for state in states}) == 2


def split(name: str) -> tuple[str, str]:
    """Cuts `page fault w/o KPTI` into a test and a stage. The stage is empty if there is none."""
    marks = [*_WORD.finditer(name), *_PATCH.finditer(name)]
    if not marks:
        return name, ""
    marks += _SWITCH.finditer(name)
    start, end = min(mark.start() for mark in marks), max(mark.end() for mark in marks)
    rest = re.sub(r"[(\[] *[)\]]", "", f"{name[:start]} {name[end:]}")
    return " ".join(rest.split()).strip(" _-,:/"), name[start:end]


def word(name: str) -> re.Match[str] | None:
    """The first word in a name that places it before or after a change."""
    return _WORD.search(name)


def is_before(name: str) -> bool:
    return bool((match := word(name)) and (match["before"] or match["earlier"]))


def are_before_and_after(names: Sequence[str]) -> bool:
    return {is_before(name) for name in names if word(name)} == {True, False}


def ordered(names: Sequence[str], header: str = "") -> list[str]:
    """Before comes first, off before on, and after1 before after2. The rest keep their order.

    `header` stands above the names, and says what is on or off where they do not.
    """
    names = _switched(names, header)
    shapes = [re.sub(r"\d+", "0", name.lower()) for name in names]
    arranged = list(names)
    for shape in {shape for name, shape in zip(names, shapes, strict=True) if word(name)}:
        places = [place for place, other in enumerate(shapes) if other == shape]
        series = sorted((names[place] for place in places), key=_numbers)
        for place, name in zip(places, series, strict=True):
            arranged[place] = name
    if not any(map(is_before, names)):
        # Of `4.10-kaiser` and `4.10-generic`, the one that names a protection comes last.
        is_pair = len(names) == 2 and not any(map(_SWITCH.search, names))
        arranged.sort(key=lambda name: not _UNCHANGED.search(name))
        return sorted(arranged, key=lambda n: bool(word(n) or (is_pair and _PROTECTION.search(n))))
    return sorted(
        arranged,
        key=lambda name: (name.lower() != "before", not is_before(name), not _ALL_OFF.search(name)),
    )


def _switched(names: Sequence[str], header: str) -> list[str]:
    """Names that differ only in on and off trade places, if the protected one came first."""
    pairs: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        pairs.setdefault(re.sub(r"[\W_]", "", _SWITCH.sub("", name)).lower(), []).append(place)
    arranged = list(names)
    for places in pairs.values():
        pair = [names[place] for place in places]
        pair.sort(key=lambda name: _is_protected(name, header))
        for place, name in zip(places, pair, strict=True):
            arranged[place] = name
    return arranged


def _is_protected(name: str, header: str) -> bool:
    text = f"{header} {name}"
    negations = sum(bool(switch["off"]) for switch in _SWITCH.finditer(text))
    return (negations + bool(_INVERTED.search(text))) % 2 == 0


def _numbers(name: str) -> list[float]:
    return [float(digits) for digits in re.findall(r"\d+", name)]
