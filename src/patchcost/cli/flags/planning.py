"""The flags that say what to measure, and the command that may follow them."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from patchcost.cli.flags import gating, options
from patchcost.cli.flags.options import comma_list
from patchcost.errors import PatchcostError
from patchcost.measure.plan import Plan
from patchcost.workloads.catalogue import DEFAULT_SUITE, SUITES
from patchcost.workloads.service import By, Service

_DEFAULTS = Plan()


class WithCommand(gating.Gated):
    """Passes what follows `--` as `command`, so that a stray word is never run as a program."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        if split == len(args) - 1:
            raise click.UsageError("There is no command after --.", ctx)
        ctx.params["command"] = tuple(args[split + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


_SUITE_FLAGS = options.together(
    comma_list("--suite", "suites", "NAME,...", f"Any of: {', '.join(SUITES)}.  [default: system]"),
    options.tests("Only these tests; see list --tests."),
    options.workloads,
    comma_list(
        "--copies", "copies", "1,N", "How many copies at once; N is one per CPU.  [default: 1,N]"
    ),
    click.option(
        "--size",
        metavar="SIZE",
        help="The storage suite's data, such as 2GiB, or studies.  [default: 256MiB]",
    ),
    options.paths("--trace", "traces", "FILE", "Replay this trace, made by record."),
    comma_list("--browser", "browsers", "NAME,...", "chromium or firefox.  [default: both]"),
    options.web_benchmarks,
    click.option(
        "--web-iterations",
        type=int,
        metavar="COUNT",
        help="Run this many iterations of that benchmark, in place of its usual number.",
    ),
    click.option(
        "--ranks", type=int, metavar="COUNT", help="Ranks on each node.  [default: its cores]"
    ),
    click.option(
        "--scale",
        type=float,
        metavar="FACTOR",
        help="Multiply the work of each rank by this.  [default: 1]",
    ),
    options.paths(
        "--io-dir", "io_folders", "DIR", "Run the file tests in this folder. Repeatable."
    ),
    click.option(
        "--launcher", metavar="COMMAND", help="What starts the ranks, such as 'mpiexec -n {ranks}'."
    ),
    click.option(
        "--namd-input",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        metavar="FILE",
        help="The configuration for NAMD to run.",
    ),
)

_FLAGS = options.together(
    options.seconds,
    click.option(
        "--dir",
        "folder",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="DIR",
        help="Keep temporary files, and test storage, in this folder.",
    ),
    click.option(
        "--prepare", metavar="SHELL", help="A shell command to run, untimed, before each run."
    ),
    click.option(
        "--warmup",
        "warmups",
        type=int,
        metavar="COUNT",
        help=f"Run the command this many times before timing it.  [default: {_DEFAULTS.warmups}]",
    ),
    click.option(
        "--timeout",
        "timeout_seconds",
        type=float,
        metavar="SECONDS",
        help=f"The time limit for each run.  [default: {_DEFAULTS.timeout_seconds:g}]",
    ),
    options.wait,
)


_RECORDING_FLAGS = options.together(
    click.option(
        "--metric",
        "metrics",
        multiple=True,
        metavar="NAME=PATTERN",
        help="Judge the command by a figure that it prints, such as 'throughput=([0-9.]+) ops/s'. "
        "The usual load tools need none. Repeatable.",
    ),
    click.option(
        "--better",
        type=click.Choice(["higher", "lower"]),
        help="Which way is better for a --metric whose name does not say.",
    ),
    options.note,
)


_SERVICE_FLAGS = options.together(
    click.option(
        "--name",
        metavar="NAME",
        help="Name the command or service, so that several can share a label.",
    ),
    click.option(
        "--pid",
        metavar="PID|PROGRAM",
        help="Observe this running process and its descendants. A command is then its load.",
    ),
    click.option("--unit", metavar="NAME", help="The same for a systemd unit."),
    click.option(
        "--cgroup", metavar="PATH", help="The same for a container, or with / the whole machine."
    ),
)

_SERVER_FLAGS = options.together(
    click.option(
        "--pid",
        type=int,
        metavar="PID",
        help="Also watch this running process and its descendants.",
    ),
    click.option("--unit", metavar="NAME", help="Also watch the processes of this systemd unit."),
)


def plan(function: Callable[..., Any]) -> Callable[..., Any]:
    """Passes a `plan`. Each of the flags is named as the field that it sets."""
    return _SUITE_FLAGS(_RECORDING_FLAGS(_command_plan(function)))


def service(function: Callable[..., Any]) -> Callable[..., Any]:
    """Put this above `plan` or `own_work`. It adds a name and a live service to their plan."""

    @_SERVICE_FLAGS
    @functools.wraps(function)
    def with_service(*args: Any, **kwargs: Any) -> Any:
        ways: tuple[By, ...] = ("pid", "unit", "cgroup")
        named = [Service(by, name) for by in ways if (name := kwargs.pop(by)) is not None]
        if len(named) > 1:
            raise PatchcostError(
                f"--{named[0].by} and --{named[1].by} each name a service. Choose one."
            )
        if kwargs["name"] == "":
            raise PatchcostError("--name is empty. Give a word, such as db.")
        return function(*args, service=named[0] if named else None, **kwargs)

    return with_service


def own_work(function: Callable[..., Any]) -> Callable[..., Any]:
    """Passes a `plan` that has only a user's command and workloads."""
    return options.together(options.workloads, _RECORDING_FLAGS)(_command_plan(function))


def program(function: Callable[..., Any]) -> Callable[..., Any]:
    """Passes a `plan` that has no suite, and a server's `pid` and `unit`."""
    return _SERVER_FLAGS(_command_plan(function))


def _command_plan(function: Callable[..., Any]) -> Callable[..., Any]:
    @_FLAGS
    @functools.wraps(function)
    def with_plan(*args: Any, **kwargs: Any) -> Any:
        plan = Plan(**options.take(kwargs, Plan.__struct_fields__))
        if kwargs.get("commands"):  # ab takes its commands in another way.
            return function(*args, plan=plan, **kwargs)
        if not plan.command:
            options.idle("without a command after --", "--warmup")
        # The suite of a test named by --test is not known yet.
        others = plan.suites or plan.command or plan.workloads or plan.traces or plan.web_benchmarks
        if (others or plan.service) and not plan.tests and DEFAULT_SUITE not in plan.suites:
            options.idle(f"without --suite {DEFAULT_SUITE}", "--copies")
        return function(*args, plan=plan, **kwargs)

    return with_plan
