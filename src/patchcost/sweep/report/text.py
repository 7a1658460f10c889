"""A sweep's plan and its result, as text, and the wording that the page shares."""

import math
from collections.abc import Sequence

from patchcost import mitigations
from patchcost.model import units
from patchcost.model.comparison import COMMAND, INDEX
from patchcost.model.sweep import (
    ALL_OFF,
    SHIPPED,
    BootVariant,
    Breakdown,
    Instructions,
    Part,
    Schedule,
    SweepReport,
)
from patchcost.report import terminal
from patchcost.report.terminal import Cell
from patchcost.sweep.shares import REST

EMULATED = "Emulated timings, not those of real hardware"

_BAR_CELLS = 16
_MOST_MAIN_ROWS = 4
_EXPOSED = (
    "While it runs, the machine is open to these flaws. Take it out of service, and let no code "
    "run on it that you do not trust."
)
_METHODS = {
    "grub": "Each boot uses a one-shot GRUB entry, so any later boot is a normal one.",
    "grub-bls": "Each boot uses a one-shot entry file, so any later boot is a normal one.",
    "systemd-boot": "Each boot uses a one-shot systemd-boot entry, so any later boot is a normal "
    "one.",
    "kexec": "Each boot uses kexec, so any later boot is a normal one.",
    "qemu": "QEMU is started anew for each boot, and writes to none of the guest's disks.",
    "registry": "patchcost changes nothing itself. For each run it gives the commands, and after "
    "your restart the same patchcost command checks the status and measures. The values last "
    "until you change them back. Where a value is absent already, reg delete reports an error.",
}


def plan(schedule: Schedule) -> str:
    steps, boots = len(schedule.steps), max(step.boot for step in schedule.steps)
    minutes = math.ceil((steps - schedule.done) * schedule.seconds / 60)
    by_hand = schedule.method == "registry"
    way_back = "giving the commands of shipped" if by_hand else "booting the normal configuration"
    sentences = [
        f"{steps} runs in shuffled order, "
        + (f"of which {schedule.done} are done. The rest take" if schedule.done else "taking")
        + f" about {minutes} min"
        + (
            f", besides the {boots + 1} boots of the whole sweep." if boots else ", with no reboot."
        ),
        _METHODS.get(schedule.method, ""),
        f"It ends by {way_back} and confirming the status." if boots else "",
    ]
    exposed = any(
        variant.exposes or variant.kernel or variant.apart for variant in schedule.variants
    )
    return terminal.paragraphs(
        terminal.bold(f"The plan for {schedule.host}:"),
        [line for variant in schedule.variants for line in _variant_lines(variant)],
        terminal.wrap(" ".join(filter(None, sentences))),
        _coloured(_EXPOSED if exposed else "", terminal.DOUBTFUL),
        _coloured(f"{EMULATED}." if schedule.emulated else "", terminal.DOUBTFUL),
        *(terminal.wrap(note) for note in schedule.notes),
        *(_coloured(f"It cannot start. {reason}", terminal.BAD) for reason in schedule.obstacles),
    )


def instructions(next_step: Instructions) -> str:
    how = " In a terminal that is run as administrator, enter:" if next_step.commands else ""
    return terminal.paragraphs(
        terminal.bold(next_step.reason + how),
        # Never wrapped, so that they can be copied.
        [f"  {command}" for command in next_step.commands],
        terminal.wrap(
            "Then run the same patchcost command again. To stop early, and for the way back, "
            "run: patchcost sweep --abandon --yes"
        ),
    )


def render(report: SweepReport) -> str:
    main, others = split(report)
    exposure = [
        [variant.name, str(variant.runs), ", ".join(variant.exposes) or "-"]
        for variant in report.variants
    ]
    return terminal.paragraphs(
        terminal.bold(headline(report)),
        *(_breakdown(row) for row in main),
        _overview(others),
        terminal.table([terminal.heading("Variant", "runs", "left open"), *exposure], "<><", 2),
        [line for note in notes(report) for line in terminal.wrap(note)],
        *(_coloured(text, terminal.BAD) for text in failures(report)),
        *(_coloured(f"Warning: {text}", terminal.DOUBTFUL) for text in report.warnings),
    )


def split(report: SweepReport) -> tuple[Sequence[Breakdown], Sequence[Breakdown]]:
    """The rows to show in full, and the others."""
    count = sum(row.kind == "application" or row.test == INDEX for row in report.rows)
    count = count or _MOST_MAIN_ROWS
    return report.rows[:count], report.rows[count:]


def headline(report: SweepReport) -> str:
    opening = f"{EMULATED}. " if report.emulated else ""
    row = report.rows[0]
    what = "the command" if row.test == COMMAND else row.name.removesuffix(" copies=1")
    what = f"the {what}" if row.test == INDEX else what
    if not row.total:
        part = max((*row.parts, *row.others), key=lambda part: abs(part.cost))
        return f"{opening}For {what}, {title(part)} takes {figure(part)} extra time."
    if row.total.verdict != "slower":
        return f"{opening}No cost of the mitigations is shown for {what}: {figure(row.total)}."
    top = largest(row)
    most = f" The largest part is {title(top)}, with {share(top)} of that." if top else ""
    return f"{opening}For {what}, the mitigations take {figure(row.total)} extra time.{most}"


def largest(row: Breakdown) -> Part | None:
    """The largest of the parts that are clearly above zero."""
    clear = [part for part in row.parts if part.verdict == "slower"]
    return max(clear, key=lambda part: part.cost, default=None)


def title(part: Part) -> str:
    if part.variant == ALL_OFF:
        return "all together"
    if part.variant == REST or part.apart or not part.mitigations:
        return part.variant
    return " + ".join(part.mitigations)


def figure(part: Part) -> str:
    value, ends = (
        (part.cost, part.cost_interval) if part.added is None else (part.added, part.added_interval)
    )
    if not ends:
        return f"{units.format_signed(value, 1)}%"
    decimals = int(ends[1] - ends[0] < 0.03 or min(map(abs, ends)) < 0.005)
    middle, low, high = (units.format_signed(number, decimals) for number in (value, *ends))
    return f"{middle}% ({low}..{high})"


def share(part: Part) -> str:
    return "" if part.share is None else f"{round(part.share * 100)}%"


def doubt(part: Part) -> str:
    return "may be zero" if part.verdict in ("inconclusive", "no_change") else ""


def lines_of(row: Breakdown) -> list[Part]:
    parts = sorted(row.parts, key=lambda part: -part.cost)
    return [part for part in (*parts, row.rest, row.total, *row.others) if part]


def notes(report: SweepReport) -> list[str]:
    sentences = []
    if any(row.rest for row in report.rows):
        sentences.append(
            "A part is the time saved with that mitigation alone off, against the time with all "
            "off. Unexplained is what the parts leave; below zero, they overlap."
        )
    if any(row.others for row in report.rows):
        sentences.append(
            "SMT, policies and kernels are set against the shipped machine. They are no part of "
            "the total, and a figure below zero is time saved."
        )
    if any(variant.runs < 2 for variant in report.variants):
        sentences.append(
            "With one boot of a variant, its interval rests on an allowance for drift."
        )
    if report.restored:
        sentences.append("The machine is as it began: its status was confirmed.")
    elif report.restored is False and "normal boot" not in report.failed:
        sentences.append("The sweep is unfinished, so mitigations may be off on the machine now.")
    return sentences


def failures(report: SweepReport) -> list[str]:
    return [f"{name} failed: {reason}" for name, reason in report.failed.items()]


def flaws(names: Sequence[str]) -> str:
    known = mitigations.KNOWN
    return ", ".join(f"{name} ({known[name].title})" if name in known else name for name in names)


def _change(variant: BootVariant) -> str:
    if variant.name == SHIPPED:
        return "as it is now"
    if variant.at_run_time:
        return "switched at run time, with no reboot"
    return " ".join(variant.parameters) or "another installed kernel"


def _variant_lines(variant: BootVariant) -> list[str]:
    exposes = ", ".join(variant.exposes)
    return [
        *terminal.wrap(f"{variant.name}: {_change(variant)}", "  ", "      "),
        *(terminal.wrap(f"leaves open {exposes}", "      ") if exposes else []),
        *(terminal.wrap(variant.effect, "      ") if variant.effect else []),
        *(f"      {command}" for command in variant.commands),
    ]


def _breakdown(row: Breakdown) -> list[str]:
    def line(part: Part) -> list[Cell | str]:
        cells = round(min(max(part.share or 0, 0), 1) * _BAR_CELLS)
        bar = "" if part is row.total else "#" * cells
        name = Cell(title(part), bold=part is row.total)
        return [name, figure(part), share(part), doubt(part) or bar]

    heading = terminal.heading(row.name, "extra time", "share", "")
    return terminal.table([heading, *map(line, lines_of(row))], "<>><")


def _overview(rows: Sequence[Breakdown]) -> list[str]:
    if not rows:
        return []
    if not any(row.total for row in rows):
        table = [
            [row.name if position == 0 else "", part.variant, figure(part)]
            for row in rows
            for position, part in enumerate(lines_of(row))
        ]
        return terminal.table([terminal.heading("Other tests", "", "extra time"), *table], "<<>")
    table = [
        [
            row.name,
            figure(row.total),
            f"{part.variant.removesuffix('-off')} {share(part)}" if part else "",
        ]
        for row in rows
        if row.total
        for part in [largest(row)]
    ]
    heading = terminal.heading("Other tests", "all together", "largest part")
    return terminal.table([heading, *table], "<><")


def _coloured(text: str, colour: str) -> list[str]:
    lines = (line for part in text.split("\n") for line in terminal.wrap(part))
    return [terminal.styled(Cell(line, colour)) for line in lines]
