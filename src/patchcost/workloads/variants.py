"""From what follows `--variant` to a way of running a workload."""

from patchcost.errors import PatchcostError, unknown_name
from patchcost.machine import host
from patchcost.mitigations import policies
from patchcost.mitigations import switches as boot_switches
from patchcost.model import secrets
from patchcost.model.variant import BOOT, PLAIN, SITE_ISOLATION, SWITCHES, Variant

_FORMS = (
    "A variant is plain, wrap:PREFIX, env:NAME=VALUE, boot:PARAMETERS, kernel:RELEASE, one of "
    "sweep's such as mds-off, or one of the switches ssbd=on, indirect-branch=on and "
    "site-isolation=off."
)

# The kernel has one switch for both of these defences.
_SYNONYMS = {"stibp": "indirect-branch", "ibpb": "indirect-branch"}


def parse(text: str) -> Variant:
    if not text.isprintable():
        raise PatchcostError(f"The variant {text!r} holds a character that cannot be printed.")
    if text == PLAIN.name:
        return PLAIN
    if text.startswith("wrap:"):
        return _wrapper(text, text.removeprefix("wrap:"))
    if text.startswith("env:"):
        return _environment(text, text.removeprefix("env:"))
    if text.startswith(BOOT):
        return Variant(name=text, boot_parameters=boot_switches.parse(text.removeprefix(BOOT)))
    if text.startswith("kernel:"):
        if not (kernel := text.removeprefix("kernel:")):
            raise PatchcostError("kernel: takes a release, or the path of a kernel's image.")
        return Variant(name=text, kernel=kernel)
    if policies.is_name(text):
        return Variant(name=text, by_status=True)
    return _switches(text)


def _wrapper(text: str, prefix: str) -> Variant:
    try:
        words = host.split_words(prefix)
    except ValueError as error:
        raise PatchcostError(f"The variant {text} cannot be split into words: {error}.") from None
    if not words or not words[0]:
        raise PatchcostError(f"{text} names no program. For example: 'wrap:nice -n 5'")
    return Variant(name=secrets.masked(text), prefix=tuple(words))


def _environment(text: str, setting: str) -> Variant:
    name, equals, value = setting.partition("=")
    if not (name and equals) or " " in name:
        raise PatchcostError(f"{text} sets no variable. For example: env:LC_ALL=C")
    shown = f"env:{name}={secrets.masked_value(name, value)}"
    return Variant(name=shown, environment={name: value})


def _switches(text: str) -> Variant:
    """Reads a switch such as `ssbd=on`, or several that are separated by commas."""
    states: dict[str, str] = {}
    for setting in text.split(","):
        word, _, state = setting.strip().partition("=")
        name = _SYNONYMS.get(word, word)
        if name not in (*SWITCHES, SITE_ISOLATION):
            if boot_switches.is_switch(word):
                raise PatchcostError(
                    f"{word} is a boot parameter. Measure it in guests with --variant "
                    f"{BOOT}{setting.strip()}, or on this machine itself with patchcost sweep."
                )
            known = [PLAIN.name, *SWITCHES, SITE_ISOLATION, *_SYNONYMS]
            raise unknown_name("variant", word, known, _FORMS)
        if name in SWITCHES:
            host.needs_linux(f"The switch {word}", "wrap: and env: work everywhere.")
        if state not in ("on", "off"):
            raise PatchcostError(f"The switch {word} is set as {word}=on or {word}=off.")
        if states.setdefault(name, state) != state:
            raise PatchcostError(f"{text} sets one switch both on and off. Give two variants.")
    isolation = states.pop(SITE_ISOLATION, "")
    return Variant(name=text, core_options=states, site_isolation=isolation)
