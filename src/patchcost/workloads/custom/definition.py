"""What a TOML file may say of a workload. The fields are its keys (docs/workloads.md)."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field

from patchcost.model.run import Better

# Text is a script for sh. A list is a program and its arguments, and is run without a shell.
Step: TypeAlias = str | tuple[str, ...]
Value: TypeAlias = int | float | str
Timing: TypeAlias = Literal["time", "user-time", "system-time", "peak-memory"]
Seconds: TypeAlias = Annotated[float, Meta(gt=0, le=30 * 24 * 3600)]


class Table(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A TOML table. Its JSON omits defaults, so a new key changes no old workload's digest."""


class Program(Table, frozen=True, kw_only=True):
    # A sentence, or the packages under the name of each package manager.
    install: str | dict[str, str] = ""
    # Patterns of folders that are tried before the PATH.
    search: tuple[str, ...] = ()
    # The arguments that make it print its version. Without them it is never run to ask.
    version: tuple[str, ...] = ()
    # Other programs that come with it, and so share its `install` and `search`.
    brings: tuple[str, ...] = ()


class Server(Table, frozen=True, kw_only=True):
    command: Step
    # Tried again and again until it succeeds.
    ready: Step
    setup: Step = ""
    timeout: Seconds = 30.0
    # Whether it is suspended between its own rounds.
    pause: bool = True


class Metric(Table, frozen=True, kw_only=True):
    pattern: str
    unit: str
    better: Better
    pick: Literal["only", "first", "last", "sum", "mean"] = "only"
    decimal: Literal["point", "comma"] = "point"
    detail: bool = False


class Definition(Table, frozen=True, kw_only=True):
    about: str = ""
    kind: Literal["application", "synthetic"] = "application"
    needs: tuple[str, ...] = ()
    # Where it can run. By default, anywhere.
    systems: tuple[Literal["linux", "macos", "windows"], ...] = ()
    parameters: dict[str, Value | tuple[Value, ...]] = field(default_factory=dict)

    environment: dict[str, str] = field(default_factory=dict)
    unset: tuple[str, ...] = ()
    directory: str = ""
    files: dict[str, str] = field(default_factory=dict)
    space_mb: Annotated[int, Meta(ge=0)] = 0
    unprivileged: bool = False
    one_cpu: bool = False

    setup: Step = ""
    server: Server | None = None
    prepare: Step = ""
    command: Step
    teardown: Step = ""
    # The steps that a stop lets finish, since they cannot tidy up when they are asked to end.
    finish: tuple[Literal["setup", "server.setup", "prepare", "command"], ...] = ()

    timings: tuple[Timing, ...] | None = None
    metrics: dict[str, Metric] = field(default_factory=dict)
    importer: str = ""
    # Whether the importer's figures take the workload's name, in place of the tool's own names.
    one_test: bool = False
    output: str = ""
    failure: str = ""
    drift: Literal["application", "cpu-bound", "device"] = "application"

    warmups: Annotated[int, Meta(ge=0)] = 1
    rounds: Annotated[int, Meta(ge=1)] = 3
    weight: Annotated[float, Meta(ge=0.001, le=1000)] = 1.0
    timeout: Seconds | None = None

    @property
    def kept_timings(self) -> tuple[Timing, ...]:
        """By default a tool that reports figures is not timed, as it often runs for a set time."""
        if self.timings is not None:
            return self.timings
        return () if self.metrics or self.importer else ("time",)

    @property
    def steps(self) -> dict[str, Step]:
        """The steps that are defined, by their key in the file."""
        steps = {key: getattr(self, key) for key in ("setup", "prepare", "command", "teardown")}
        if self.server:
            keys = ("command", "ready", "setup")
            steps |= {f"server.{key}": getattr(self.server, key) for key in keys}
        return {key: step for key, step in steps.items() if step}


class File(Table, frozen=True, kw_only=True):
    workload: dict[str, Definition]
    program: dict[str, Program] = field(default_factory=dict)
