"""Runs inside a guest, and takes the rounds that the controller asks for."""

import os
import pickle
import re
import socket
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from patchcost.errors import PatchcostError
from patchcost.guests import local_files
from patchcost.guests.protocol import HEARTBEAT_SECONDS, Greeting, Load, Reply, Step, Wait
from patchcost.machine import host, linux
from patchcost.measure import plan as plans
from patchcost.measure.samplers import local
from patchcost.measure.samplers.sampler import Bench, Sampler, SkippedError
from patchcost.model import facts
from patchcost.model.doubts import DoubtKind
from patchcost.model.run import Measurement, describe
from patchcost.workloads.workload import Workload

# Up to this share of a workload's time may go to the shared file system without a doubt.
_MOST_SHARED = 0.05


@dataclass
class _Job:
    sampler: Sampler
    closing: ExitStack
    seconds: float = 0.0
    requests: list[int] = field(default_factory=list)  # It has a count for each round.


class _Agent:
    def __init__(self, load: Load) -> None:
        cpus = host.usable_cpus()
        self._variant = load.variants[load.own]
        self._workloads = plans.workloads(load.plan, load.facts, len(cpus))
        scratch = local_files.MEMORY / "scratch"
        scratch.mkdir(0o700, exist_ok=True)
        self._bench = Bench(
            scratch, cpus, load.variants, facts={facts.GUEST: load.facts[facts.GUEST]}
        )
        self._jobs: dict[int, _Job] = {}

    def take(self, step: Step) -> Reply:
        workload = self._workloads[step.workload]
        if step.action == "sample":
            return Reply(measurements=self._sample(self._jobs[step.workload], step.round))
        if step.action == "open":
            self._jobs[step.workload] = self._open(workload)
        else:
            self._close(workload, self._jobs.pop(step.workload))
        return Reply(facts=self._bench.facts, doubts=tuple(self._bench.doubts))

    def _open(self, workload: Workload) -> _Job:
        with ExitStack() as stack, local_files.copying_what_is_opened():
            sampler = stack.enter_context(local.sampler(workload, self._variant, self._bench))
            sampler(0)
            return _Job(sampler, stack.pop_all())

    def _sample(self, job: _Job, round: int) -> tuple[Measurement, ...]:
        requests, began = local_files.requests(), time.monotonic()
        measurements = tuple(job.sampler(round))
        job.seconds += time.monotonic() - began
        job.requests.append(local_files.requests() - requests)
        return measurements

    def _close(self, workload: Workload, job: _Job) -> None:
        job.closing.close()
        if not job.requests:
            return
        # The first round still fills caches, so the typical round counts.
        requests = sorted(job.requests)[(len(job.requests) - 1) // 2] * len(job.requests)
        share = requests * local_files.seconds_per_request() / job.seconds
        if share > _MOST_SHARED:
            name = describe(workload.test, workload.parameters, omit=["copies"])
            text = (
                f"About {min(share, 1):.0%} of the time of {name} went to the host's files, which "
                "are slow in a guest and hide the true cost. Copy its files to /dev/shm in "
                "--prepare, and have it work there."
            )
            self._bench.warn(DoubtKind.SHARED_FILES, text, name)


def _greet(greeting: Greeting) -> Reply:
    unknown = re.search(r'Unknown kernel command line parameters:? "?([^"\n]*)', _kernel_log())
    socket.sethostname(greeting.host_name)
    os.environ.clear()
    os.environ.update(greeting.environment | {"TMPDIR": str(local_files.MEMORY)})
    os.setgroups(greeting.groups)
    os.setgid(greeting.group)
    # The agent can become root again, but the programs that it starts cannot.
    os.setresuid(greeting.user, greeting.user, 0)
    local_files.allow_own_descriptors()
    try:
        os.chdir(greeting.folder)
    except OSError as error:
        raise PatchcostError(
            f"A guest cannot enter {greeting.folder}: {error.strerror}. Work in another folder."
        ) from None
    return Reply(
        facts=host.environment(),
        cpu_flags=tuple(linux.cpu_flags()),
        unknown_parameters=tuple(unknown[1].split()) if unknown else (),
    )


def _wait(seconds: float) -> Reply:
    """Spins on the clock that measurements read. A sleep would use a different timer."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
    return Reply()


def _kernel_log() -> str:
    with open(os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as log:  # noqa: PTH123
        return b"".join(iter(lambda: log.read(8192), None)).decode(errors="replace")


def main() -> None:
    port = Connection(os.open(next(Path("/dev").glob("vport*")), os.O_RDWR))
    sending = threading.Lock()

    def send(message: bytes) -> None:
        with sending:
            port.send_bytes(message)

    def beat() -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            send(b"")

    threading.Thread(target=beat, daemon=True).start()
    while True:
        try:
            match request := pickle.loads(port.recv_bytes()):
                case Greeting():
                    reply = _greet(request)
                case Wait(seconds):
                    reply = _wait(seconds)
                case Load():
                    agent, reply = _Agent(request), Reply()
                case Step():
                    reply = agent.take(request)
        except SkippedError as reason:
            reply = Reply(skipped=str(reason))
        except (PatchcostError, OSError) as error:
            reply = Reply(error=str(error).encode(errors="backslashreplace").decode())
        send(msgspec.msgpack.encode(reply))
