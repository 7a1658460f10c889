"""The entries that make systemd, cron or Slurm measure regularly, and alert on a shift."""

import hashlib
import math
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Literal, TypeAlias

from patchcost.errors import PatchcostError, unknown_name
from patchcost.model import secrets
from patchcost.store.files import make_folder, write_whole
from patchcost.store.folder import Store

Every: TypeAlias = Literal["hour", "day", "week"]

KINDS = ("systemd", "service", "timer", "cron", "scrontab")
# The entries fire at night, and off the full hour, when other timers fire.
_CALENDARS = {"hour": "*:17", "day": "03:17", "week": "Sun 03:17"}
_CRON_TIMES = {"hour": "17 * * * *", "day": "17 3 * * *", "week": "17 3 * * 0"}
# A machine that has just booted is still busy.
_SETTLING_MINUTES = 15
_SPARE_MINUTES = 30
# An entry that submits jobs waits for them, however long the queue is.
_QUEUE_MINUTES = 12 * 60
_PATH_FLAGS = {"--workload", "--dir", "--trace", "--web-benchmark", "--io-dir", "--namd-input"}
_PATH_FLAGS |= {"--inventory"}
_REFUSED = {
    "--store": "the alert would read another store. Give it before the --",
    "--fail-above": "a gate that fails would keep the alert from running",
}


def schedule(
    kind: str = "systemd",
    *,
    every: Every = "day",
    measure: Sequence[str] = (),
    slurm_options: Sequence[str] = (),
    store: Store | None = None,
) -> str:
    """`measure` is patchcost's arguments for measuring, by default those of a check."""
    if kind not in KINDS:
        raise unknown_name("kind of entry", kind, KINDS, f"There are {', '.join(KINDS)}.")
    if every not in _CALENDARS:
        raise PatchcostError("--every takes hour, day or week.")
    if slurm_options and kind != "scrontab":
        raise PatchcostError("Only a scrontab entry takes --slurm-option.")
    if measure and measure[0] not in ("check", "run"):
        raise PatchcostError("After --, give check or run with its flags: -- check --time 60")
    own_words = takewhile(lambda word: word != "--", measure)
    for flag in {word.partition("=")[0] for word in own_words} & _REFUSED.keys():
        raise PatchcostError(f"Leave out {flag} after --: {_REFUSED[flag]}.")
    if measure and measure[0] == "run":
        # --dated is needed because an old label is refused after a patch, and --wait because jobs
        # must be collected before they are watched.
        measure = ["run", "--dated", "--wait", *measure[1:]]
    # A timer has neither this shell's folder, nor its PATH, nor its PATCHCOST_STORE.
    here = os.fspath(Path.cwd()) if "--" in measure else ""
    measure = _with_absolute_paths(measure)
    folder = os.fspath((store or Store()).folder.absolute())
    program = [sys.executable, "-m", "patchcost", "--store", folder]
    commands = [[*program, *(measure or ("check", "--wait"))], [*program, "watch", "--alert"]]
    for word in (*commands[0], *slurm_options, here):
        if not word.isprintable():
            raise PatchcostError(
                f"{secrets.masked(word)!r} holds a character that no such entry can. Rename it."
            )
    if secrets.masked_words(commands[0]) != tuple(commands[0]):
        commands[0] = ["/bin/sh", os.fspath(_private_script(commands[0]))]
    line = f"{shlex.join(commands[0])} >/dev/null && {shlex.join(commands[1])}"
    line = f"cd {shlex.quote(here)} && {line}" if here else line
    if kind == "cron":
        return _cron(line, every)
    if kind == "scrontab":
        return _scrontab(line, every, [*_job_options(measure), *slurm_options])
    units = _units(commands, every, here)
    return units.get(kind) or "\n\n".join(units.values())


def _private_script(command: Sequence[str]) -> Path:
    """Others can read a unit's file, and cron logs its lines, so neither may hold a secret.

    The name leaves the secret out, so that scheduling a new password replaces the old one. The
    script is not in the store, where others might be allowed to replace it.
    """
    import platformdirs

    folder = platformdirs.user_config_path("patchcost", appauthor=False) / "timers"
    make_folder(folder)
    name = hashlib.sha256(secrets.command_line(command).encode()).hexdigest()[:12]
    path = folder.absolute() / f"{name}.sh"
    write_whole(path, f"exec {shlex.join(command)}\n".encode())
    return path


def _with_absolute_paths(measure: Sequence[str]) -> list[str]:
    """Makes the flags' paths absolute, and the program's if a timer would not find it."""
    own = list(takewhile(lambda word: word != "--", measure))
    command = list(measure[len(own) + 1 :])
    for at, word in enumerate(own):
        flag, equals, value = word.partition("=")
        if equals and flag in _PATH_FLAGS:
            own[at] = f"{flag}={Path(value).absolute()}"
        elif at and own[at - 1] in _PATH_FLAGS:
            own[at] = os.fspath(Path(word).absolute())
    is_elsewhere = any(word.partition("=")[0] in ("--ssh", "--inventory") for word in own)
    program = "" if is_elsewhere else "".join(command[:1])
    if program and ("/" in program or not shutil.which(program, path=os.defpath)):
        command[0] = os.path.abspath(shutil.which(program) or program)  # noqa: PTH100
    return [*own, "--", *command] if command else own


def _job_options(measure: Sequence[str]) -> list[str]:
    """An entry that only submits jobs must not hold the node that they wait for."""
    words = [
        part
        for word in takewhile(lambda word: word != "--", measure)
        for part in word.split("=", 1)
    ]
    if "--slurm" in words:
        return [f"--time={_QUEUE_MINUTES}"]
    values = dict(pairwise(words))
    try:
        seconds = float(values.get("--time", 0)) * int(values.get("--repeats", 1))
        return ["--exclusive", f"--time={_SPARE_MINUTES + math.ceil(seconds / 60)}"]
    except (ValueError, OverflowError):
        raise PatchcostError("After --, --time takes seconds, and --repeats a count.") from None


def _units(commands: Sequence[Sequence[str]], every: Every, folder: str) -> Mapping[str, str]:
    measure, watch = (" ".join(map(_systemd_word, words)) for words in commands)
    start_in = f"\nWorkingDirectory={folder.replace('%', '%%')}" if folder else ""
    service = f"""\
# Save as ~/.config/systemd/user/patchcost.service. It fails once for each new
# shift: add OnFailure= to be told.
[Unit]
Description=Measure with patchcost, and look for shifts

[Service]
Type=oneshot{start_in}
ExecStart={measure}
ExecStart={watch}"""
    timer = f"""\
# Save as ~/.config/systemd/user/patchcost.timer, then:
#   systemctl --user enable --now patchcost.timer && loginctl enable-linger
[Unit]
Description=Run patchcost every {every} and after each boot

[Timer]
OnCalendar={_CALENDARS[every]}
OnBootSec={_SETTLING_MINUTES}min

[Install]
WantedBy=timers.target"""
    return {"service": service, "timer": timer}


def _systemd_word(word: str) -> str:
    if re.fullmatch(r"[\w./=:,+-]+", word, re.ASCII):
        return word
    escaped = word.translate(str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"}))
    return f'"{escaped}"'


def _cron(line: str, every: Every) -> str:
    if "\\" in line and "%" in line:
        raise PatchcostError("Cron cannot be given both % and a backslash. Rename the path.")
    line = line.replace("%", "\\%")
    return f"""\
# Add with crontab -e. Cron mails each new shift once.
{_CRON_TIMES[every]} {line}
@reboot sleep {_SETTLING_MINUTES * 60}; {line}"""


def _scrontab(line: str, every: Every, options: Sequence[str]) -> str:
    for option in options:
        if not re.fullmatch(r"--[a-z-]+(?:=[^\s#'\"\\]+)?", option):
            raise PatchcostError(
                f"Write --slurm-option as one flag of sbatch: --partition=short, not {option}"
            )
    defaults = ["--job-name=patchcost", "--nodes=1", "--mail-type=FAIL"]
    flags = {
        option.partition("=")[0]: option for option in (*defaults, "--open-mode=append", *options)
    }
    return "\n".join(
        [
            "# Add with scrontab -e. The job fails once for each new shift. Slurm has no",
            "# entry for a boot: put the systemd timer on the nodes for that.",
            *(f"#SCRON {flag}" for flag in flags.values()),
            f"{_CRON_TIMES[every]} {line}",
        ]
    )
