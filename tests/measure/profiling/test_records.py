"""Records from lines that stand for what the core reports, so that no timing matters."""

import msgspec
import pytest
from msgspec.structs import replace

from patchcost.core.protocol import Calls, InKernel, InProgram, Profile, Usage
from patchcost.errors import PatchcostError
from patchcost.measure.profiling import records, size
from patchcost.model.cpu_time import USER, CpuTime, Function, KernelPart
from patchcost.store import format
from patchcost.workloads.service import ObservedWorkload, Service
from patchcost.workloads.workload import CommandWorkload
from support.runs import run

MS = 10**6
COMMAND = CommandWorkload(
    test="command", about="", kind="application", argv=("/bin/du",), limit_seconds=1
)
SERVICE = Service("unit", "db")
OBSERVED = ObservedWorkload(test="db", about="", kind="application", service=SERVICE)


def lines(source, group="command", kernel=60, **profile):
    """A round of 100 ms, of which 30 are in the program and 10 at the end of a system call."""
    yield Profile(source, 100 * MS, **{"period_ns": MS, "followed_ns": 100 * MS} | profile)
    yield Usage(group, 52 * MS, 48 * MS, 7, 3, processes_at_first=1, processes=1)
    yield InProgram(group, 30, "/bin/du", "00000000aaaaaaaa", "main", 0)
    yield InProgram(group, 10, "/lib/libc.so.6", "00000000bbbbbbbb", "read", 1)
    if source != "user timer":
        yield InKernel(group, kernel, "memcpy vfs_read")


def record(*rounds, workload=COMMAND):
    taken = records.rounds(line for one in rounds for line in one)
    [only] = records.of_workload(workload, taken, False, [])
    return only


def test_the_end_of_a_system_call_belongs_to_the_kernel():
    found = record(lines("timer"), lines("timer"))
    assert found.parts == {
        KernelPart.FILES: (60_000, 60_000),
        "du": (30_000, 30_000),
        KernelPart.ENTRY: (10_000, 10_000),
    }
    assert (found.identities, found.switches, found.faults) == ({"du": "aaaaaaaa"}, 6, 14)
    assert found.functions[0] == Function("memcpy", KernelPart.FILES, 0.6)


def test_the_profilers_own_work_is_left_out():
    own = InKernel("command", 500, "memset perf_event_init_task copy_process")
    assert record([*lines("timer"), own]).total_us == 100_000


def test_cycles_are_scaled_to_the_cpu_time():
    found = record(lines("cycles", kernel=160))
    assert (found.total_us, found.period_us) == (100_000, 500)


def test_for_an_ordinary_user_the_kernel_has_the_rest_of_the_exact_total():
    assert record(lines("user timer")).parts == {KernelPart.WHOLE: (70_000,), "du": (30_000,)}


@pytest.mark.parametrize("fault", [{"lost": 1}, {"followed_ns": 20 * MS}])
def test_missing_samples_never_count_as_time_in_the_kernel(fault):
    found = record(lines("user timer", **fault))
    assert found.source == "accounting"
    assert found.parts == {USER: (52_000,), KernelPart.WHOLE: (48_000,)}


def test_the_round_that_counts_calls_gives_no_samples_and_gentle_ones_give_way():
    counting = [*lines("timer", kernel=900, counts_all_calls=1), Calls("command", 130, "read")]
    gentle = lines("timer", gentle=1, period_ns=9 * MS)
    found = record(gentle, counting, lines("timer"), lines("timer"))
    assert (found.total_us, found.calls) == (200_000, {"read": 260})


def test_calls_that_overflowed_their_buffer_are_made_up_for():
    counting = lines("timer", counts_all_calls=1, calls_seen=400, calls_lost=100)
    assert record([*counting, Calls("command", 80, "read")], lines("timer")).calls == {"read": 100}


def test_calls_counted_in_a_burst_stand_for_the_whole_observation():
    taken = lines("timer", "server", gentle=1, server_samples_while_counting=4)
    found = record([*taken, Calls("server", 61, "write")], workload=OBSERVED)
    assert (found.role, found.calls) == ("observed", {"write": 61 * 25})


def test_an_idle_service_is_refused():
    idle = [Profile("timer", 1000 * MS, MS, gentle=1), Usage("server", 2 * MS, 0, 0, 9)]
    with pytest.raises(PatchcostError, match=r"db was idle: it used 0\.2% of one CPU"):
        record(idle, workload=OBSERVED)


@pytest.mark.parametrize("count", [1, 4, 12, 24])
def test_the_records_of_a_run_fit_in_15_kb_and_keep_their_totals(count):
    parts = dict.fromkeys((*KernelPart, *(f"lib{n}.so" for n in range(40))), (123456,) * 200)
    large = CpuTime(
        test="postgresql",
        program="postgres",
        role="server",
        source="timer",
        parts=parts,
        identities={part: "0123abcd" for part in parts if part.endswith(".so")},
        functions=(Function("f" * 120, "lib1.so", 0.001),) * 300,
        calls={f"call {number}": 1000 for number in range(99)},
    )
    fitted = size.fitted([large, replace(large, role="load tool")][:count] * max(1, count // 2))
    assert len(msgspec.json.encode(fitted)) <= 15_000
    assert {(r.total_us, sum(r.calls.values())) for r in fitted} == {(large.total_us, 99_000)}


@pytest.mark.parametrize("parts", [{}, {"du": (1, 2), USER: (1,)}, {"du": (-1,)}])
def test_a_stored_record_with_impossible_parts_is_damaged(parts):
    damaged = replace(run("x"), cpu_times=(replace(record(lines("timer")), parts=parts),))
    with pytest.raises(format.DamagedError, match="CPU time of 'command'"):
        format.decode(format.encode(damaged))
