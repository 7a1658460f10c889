"""Reads a round of the hpc suite from the folder that it left, here or in a job."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from patchcost.core import process, protocol
from patchcost.errors import PatchcostError
from patchcost.importers import registry
from patchcost.machine import linux
from patchcost.measure.samplers import readings
from patchcost.measure.samplers.sampler import Bench, SkippedError, one_sample
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import Measurement, Parameters
from patchcost.workloads.suites import hpc
from patchcost.workloads.suites.hpc import RanksWorkload

MISSING = "missing"

_NS_PER_SECOND = 1e9
# These programs are launched once for each layout.
_LAUNCHES = {"ior": 2, "mdtest": 2}
_ROUTINE = re.compile(r"srun: (?!error: (?!\S+ tasks? \d))|slurmstepd.*\*\*\* STEP(?!.*DUE TO)")
_QUOTED_LINES, _LONGEST_QUOTE = 4, 200
_SET_BY_THE_JOB = ("nodes", "ranks", "file_system")
_ENOUGH_ROUNDS = 3
_FEW_ROUNDS = (
    "Some hpc tests had under three rounds, so one disturbance can pass for a change. "
    "Give more --time, or compare five repeats or more."
)
_OTHER_MPI = (
    "The launcher and the program may be of two different MPIs: name the right one with "
    "--launcher, or in a job set SLURM_MPI_TYPE."
)


def status(folder: Path) -> str:
    return linux.read(folder / "status")


def read(
    workload: RanksWorkload, folder: Path, nodes: int, ranks: int, bench: Bench
) -> list[Measurement]:
    """Returns one sample of each metric. The tools' versions and any doubts go to the bench."""
    try:
        _check_status(workload, folder)
        figures = (
            _of_program(workload, folder, nodes, ranks, bench)
            if workload.programs
            else list(_of_core(workload, folder, ranks))
        )
    except PatchcostError as error:
        raise SkippedError(f"{error}{_complaint(folder)}") from None
    except OSError as error:
        raise SkippedError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if linux.read(folder / "file-system") in ("tmpfs", "ramfs"):
        where = workload.parameters.get("folder", "The scratch folder")
        text = f"{where} is in memory, so no disk was measured. Name one with --io-dir."
        bench.warn(DoubtKind.WRONG_MEDIUM, text, str(where))
    job: Parameters = {"nodes": nodes, "ranks": ranks}
    return [
        replace(
            figure,
            parameters=job | _lasting(figure.parameters) | workload.parameters,
            samples=(figure.value,),
            moments=None,
            summary="median",
            drift=workload.drift,
        )
        for figure in figures
    ]


def note_rounds(count: int, bench: Bench) -> None:
    if 0 < count < _ENOUGH_ROUNDS:
        bench.warn(DoubtKind.FEW_ROUNDS, _FEW_ROUNDS)


def _lasting(parameters: Parameters) -> Parameters:
    """An importer guesses the file system from a path, which here differs in every run."""
    return {name: value for name, value in parameters.items() if name not in _SET_BY_THE_JOB}


def _complaint(folder: Path) -> str:
    """The first errors are the program's. The last are the launcher's, as it ends the others."""
    lines = (line.strip() for line in linux.read(folder / "errors").splitlines())
    telling = [line for line in lines if line.strip("-") and not _ROUTINE.match(line)]
    return "".join(f"\n  {line[:_LONGEST_QUOTE]}" for line in telling[:_QUOTED_LINES])


def _check_status(workload: RanksWorkload, folder: Path) -> None:
    ended = status(folder)
    if ended == MISSING:
        raise SkippedError(f"{hpc.absence(workload.test)}.")
    if ended == "alone":
        raise SkippedError("It needs two ranks or more.")
    if ended == "nowhere":
        raise PatchcostError("Its folder must exist on every node, and be open to writing.")
    if ended == "0":
        return
    # A rank that the core started itself writes to this file. Its error is the cause of any others.
    report = linux.read(folder / "report").encode()
    for line in protocol.read_lines(report):
        if isinstance(line, protocol.Failure | protocol.Unavailable):
            raise PatchcostError(f"It failed: {line.message}.")
    last_words = _complaint(folder) or process.tail(folder / "output")
    last_words = last_words or process.tail(folder / "errors")
    raise SkippedError(f"It failed with exit code {ended or 'unknown'}.{last_words}")


def _of_program(
    workload: RanksWorkload, folder: Path, nodes: int, ranks: int, bench: Bench
) -> list[Measurement]:
    document = readings.printed(folder / "output")
    results = registry.read(document, workload.test)
    figures = [figure for result in results for figure in result.measurements]
    seen = max(int(figure.parameters.get("ranks", 0)) for figure in figures)
    # Some builds of NWChem keep one rank of each node for messages, and do not count it.
    allowed = {ranks, ranks - nodes} if workload.test == "nwchem" and seen > 1 else {ranks}
    if seen not in allowed:
        raise SkippedError(f"It ran on {seen} of the {ranks} ranks asked for. {_OTHER_MPI}")
    if len(results) != _LAUNCHES.get(workload.test, 1):
        raise SkippedError(f"Its output holds {len(results)} whole runs. {_OTHER_MPI}")
    readings.note_results(workload.test, results, bench)
    # A whole short run is timed in whole seconds, and would be missing from some rounds.
    rough = (True, workload.test, "time")
    return [figure for figure in figures if (figure.detail, figure.test, figure.metric) != rough]


def _of_core(workload: RanksWorkload, folder: Path, ranks: int) -> Iterator[Measurement]:
    lines = protocol.read_lines((folder / "report").read_bytes())
    counts = {line.name: line.value for line in lines if isinstance(line, protocol.Count)}
    if counts.pop("ranks", 0) != ranks or "items" not in counts:
        raise PatchcostError(f"Its report is not that of {ranks} ranks.")
    items = int(counts.pop("items"))
    size, unit = ("mib", "MiB/s") if workload.test == "parallel-io" else ("items", "ops/s")
    for name, slowest_ns in counts.items():
        layout, _, step = name.partition(".")
        rate = ranks * items * _NS_PER_SECOND / max(slowest_ns, 1)
        figure = one_sample(workload, step, rate, unit, "higher")
        yield replace(figure, parameters={"layout": layout, size: items})
