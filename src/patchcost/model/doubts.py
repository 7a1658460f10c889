"""Doubts: the reasons to distrust a result, which users see as warnings.

Code tells doubts apart by their kind and subject, so that any text can be reworded freely.
Each kind declares its effect on a verdict in `effect`, and analysis/judge.py applies that.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from typing import assert_never

from msgspec import Struct

# Stored warnings of unknown kind are told apart by this many characters of their opening.
_OPENING_LENGTH = 24


class DoubtKind(StrEnum):
    """The values are stored in run files, so a kind is never renamed."""

    # The state of the machine during a run.
    BUSY = auto()
    STOLEN = auto()
    QUOTA = auto()
    BATTERY = auto()
    EMULATED = auto()

    # What was measured.
    SKIPPED = auto()
    LEFT_OUT = auto()
    UNFIT_FOLDER = auto()
    WRONG_MEDIUM = auto()
    FIXED_SWITCH = auto()
    WAITING = auto()
    ONE_START = auto()
    INCOMPLETE = auto()
    FEW_ROUNDS = auto()
    TEARDOWN = auto()
    SKIPPED_WORK = auto()
    NO_PERCENTILES = auto()
    FIXED_TIME = auto()
    FIXED_RATE = auto()
    FAILED_WORK = auto()
    KILLED_WORK = auto()

    # A variant of a sweep that did less or more than its name says.
    STAYED_ON = auto()
    SMT_CHANGED = auto()

    # Guests: their limits, their mitigations against the host's, and time spent on its files.
    GUEST = auto()
    GUEST_DIFFERS = auto()
    SHARED_FILES = auto()

    # The nodes of a cluster.
    NODES_DIFFER = auto()
    ODD_NODE_SPEED = auto()

    # Files that were imported: a reading that may be wrong, results that were not read, and a
    # remark that cannot change the answer.
    READING = auto()
    UNREAD_LINES = auto()
    REMARK = auto()

    # A prediction that rests on an assumption, or that cannot see a part of the cost.
    ASSUMED = auto()
    UNSEEN_COST = auto()

    # Monitoring: a count of work that CPU use does not follow, and a side shorter than a day.
    UNEXPLAINED_USE = auto()
    SHORT_RECORD = auto()

    # The two sides of a comparison.
    CONFOUNDED = auto()
    OTHER_COMMAND = auto()
    OTHER_SETTING = auto()
    MIXED_RUNS = auto()
    CONTROL_SHIFT = auto()
    UNEQUAL_CONDITIONS = auto()
    FAILURES = auto()
    CHANGED_WORK = auto()
    BURSTS = auto()
    TREND = auto()
    ODD_RUN = auto()
    ODD_HOST = auto()
    ONE_SIDED = auto()
    SAME_RESULTS = auto()
    HOSTS_DIFFER = auto()
    HOST_LEFT_OUT = auto()
    NO_GAP = auto()
    IMPRECISE = auto()
    # A figure that cannot see the whole cost, and sides whose mix of work differs.
    LOWER_BOUND = auto()
    UNLIKE_WORK = auto()

    # A kind that only a later release knows, or a warning that was stored without a kind.
    UNKNOWN = auto()

    @classmethod
    def _missing_(cls, value: object) -> "DoubtKind":
        return cls.UNKNOWN


class DoubtEffect(StrEnum):
    """What a kind of doubt does to the verdict of the rows that it bears on."""

    # The answer stands.
    NONE = auto()
    # The doubt comes with the least and the most that the cost may be, and those are judged.
    BOUND = auto()
    # No gate passes on the row, and it is never "no change". A clear move either way stands.
    NO_PASS = auto()
    # No gate passes, since any cost may be hidden. Only a clear slowdown stands.
    ONLY_SLOWER = auto()
    # No gate passes and no verdict stands, since the figure answers another question.
    NO_VERDICT = auto()


def effect(kind: DoubtKind) -> DoubtEffect:
    """A kind that is missing here fails the type check. docs/method.md gives the reasons."""
    match kind:
        # The state of the machine counts where it differs between the sides: UNEQUAL_CONDITIONS.
        case DoubtKind.BUSY | DoubtKind.STOLEN | DoubtKind.QUOTA | DoubtKind.BATTERY:
            return DoubtEffect.NONE
        case (
            DoubtKind.LEFT_OUT
            | DoubtKind.UNFIT_FOLDER
            | DoubtKind.WAITING
            | DoubtKind.ONE_START
            | DoubtKind.INCOMPLETE
            | DoubtKind.FEW_ROUNDS
            | DoubtKind.TEARDOWN
            | DoubtKind.NO_PERCENTILES
            | DoubtKind.SMT_CHANGED
            | DoubtKind.GUEST
            | DoubtKind.NODES_DIFFER
            | DoubtKind.ODD_NODE_SPEED
            | DoubtKind.REMARK
            | DoubtKind.OTHER_SETTING
            | DoubtKind.CONTROL_SHIFT
            | DoubtKind.NO_GAP
            | DoubtKind.IMPRECISE
        ):
            return DoubtEffect.NONE
        case (
            DoubtKind.UNEQUAL_CONDITIONS
            | DoubtKind.BURSTS
            | DoubtKind.TREND
            | DoubtKind.ODD_RUN
            | DoubtKind.ODD_HOST
        ):
            return DoubtEffect.BOUND
        case (
            DoubtKind.EMULATED
            | DoubtKind.WRONG_MEDIUM
            | DoubtKind.FIXED_SWITCH
            | DoubtKind.STAYED_ON
            | DoubtKind.GUEST_DIFFERS
            | DoubtKind.READING
            | DoubtKind.UNREAD_LINES
            | DoubtKind.ASSUMED
            | DoubtKind.UNSEEN_COST
            | DoubtKind.CONFOUNDED
            | DoubtKind.OTHER_COMMAND
            | DoubtKind.MIXED_RUNS
            | DoubtKind.HOST_LEFT_OUT
            | DoubtKind.SHORT_RECORD
            | DoubtKind.UNKNOWN
        ):
            return DoubtEffect.NO_PASS
        case (
            DoubtKind.SKIPPED
            | DoubtKind.FAILURES
            | DoubtKind.FIXED_TIME
            | DoubtKind.FIXED_RATE
            | DoubtKind.FAILED_WORK
            | DoubtKind.KILLED_WORK
            | DoubtKind.HOSTS_DIFFER
            | DoubtKind.ONE_SIDED
            | DoubtKind.LOWER_BOUND
        ):
            return DoubtEffect.ONLY_SLOWER
        case (
            DoubtKind.SKIPPED_WORK
            | DoubtKind.SHARED_FILES
            | DoubtKind.CHANGED_WORK
            | DoubtKind.SAME_RESULTS
            | DoubtKind.UNEXPLAINED_USE
            | DoubtKind.UNLIKE_WORK
        ):
            return DoubtEffect.NO_VERDICT
        case _:
            assert_never(kind)


def blocks_pass(kind: DoubtKind) -> bool:
    return effect(kind) not in (DoubtEffect.NONE, DoubtEffect.BOUND)


# The subject of these kinds is the test that they bear on, as `model.run.describe` names it. With
# an empty subject they bear on every test of their run, as all the other kinds do.
ABOUT_ONE_TEST = frozenset(
    {
        DoubtKind.SKIPPED,
        DoubtKind.SKIPPED_WORK,
        DoubtKind.SHARED_FILES,
        DoubtKind.FIXED_TIME,
        DoubtKind.FIXED_RATE,
        DoubtKind.FAILED_WORK,
        DoubtKind.KILLED_WORK,
    }
)


class Topic(Struct, frozen=True, omit_defaults=True):
    """What a doubt is about. Repeats raise the same topic with other figures in the text."""

    kind: str
    subject: str = ""


class Doubt(Struct, frozen=True):
    kind: DoubtKind
    # Whole sentences that say what happened, the likely cause, and what to try.
    text: str
    # The test, host or fact that it concerns, where one kind can be raised for several.
    subject: str = ""
    # In a comparison, the label of the side whose runs raised it. The text then opens with that.
    side: str = ""

    @property
    def topic(self) -> Topic:
        return Topic(self.kind.value, self.subject)


def distinct(doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
    """The first doubt of each topic."""
    by_topic: dict[Topic, Doubt] = {}
    for doubt in doubts:
        by_topic.setdefault(doubt.topic, doubt)
    return tuple(by_topic.values())


def texts(doubts: Iterable[Doubt]) -> tuple[str, ...]:
    return tuple(doubt.text for doubt in doubts)


def from_stored(warnings: tuple[str, ...], topics: tuple[Topic, ...]) -> Iterator[Doubt]:
    """The doubts of a stored run. Only here is a warning's text looked at, if it has no topic."""
    if len(topics) == len(warnings):
        for text, topic in zip(warnings, topics, strict=True):
            yield Doubt(DoubtKind(topic.kind), text, topic.subject)
        return
    # Two warnings of one run are never the same warning, even if they open alike.
    seen: Counter[tuple[DoubtKind, str]] = Counter()
    for text in dict.fromkeys(warnings):
        kind, subject = _recognised(text)
        seen[kind, subject] += 1
        count = seen[kind, subject]
        yield Doubt(kind, text, subject if count == 1 else f"{subject} #{count}")


def _recognised(text: str) -> tuple[DoubtKind, str]:
    """The kind and subject of a warning, by the words of the releases that stored no kinds."""
    for opening, kind in (
        ("The machine is busy: ", DoubtKind.BUSY),
        ("The hypervisor gave ", DoubtKind.STOLEN),
        ("A CPU quota throttled ", DoubtKind.QUOTA),
        ("This machine is on battery", DoubtKind.BATTERY),
        ("Emulated timings: ", DoubtKind.EMULATED),
    ):
        if text.startswith(opening):
            return kind, ""
    test, skipped, _ = text.partition(" was skipped: ")
    return (DoubtKind.SKIPPED, test) if skipped else (DoubtKind.UNKNOWN, text[:_OPENING_LENGTH])
