import pytest

from patchcost.errors import PatchcostError
from patchcost.model.cpu_time import KernelPart
from patchcost.model.doubts import DoubtKind
from support.files import read

HEADING = "# Samples: 2K of event 'cpu-clock'\n# Event count (approx.): 1000000000\n"
PLAIN = """\
    40.00%  web   web                [.] parse
    20.00%  web   [kernel.kallsyms]  [k] tcp_sendmsg_locked
    15.00%  web   [kernel.kallsyms]  [k] srso_alias_safe_ret
    10.00%  web   [kernel.kallsyms]  [k] do_syscall_64
     5.00%  web   libc-2.31.so       [.] __libc_write
    10.00%  web   libc-2.31.so       [.] malloc
"""
SHARES = {
    "web": 0.4,
    KernelPart.NETWORK: 0.2,
    KernelPart.THUNKS: 0.15,
    KernelPart.ENTRY: 0.15,
    "libc.so": 0.1,
}


def profile(text):
    [result] = read(text.encode())
    [record] = result.cpu_times
    return record, {doubt.kind for doubt in result.doubts}


def test_functions_are_folded_into_parts_and_the_samples_are_known():
    record, doubts = profile(HEADING + PLAIN)
    assert record.shares == pytest.approx(SHARES)
    assert (record.test, record.period_us, record.total_us, doubts) == ("web", 500, 10**6, set())


def test_only_a_functions_own_time_counts_and_not_that_of_its_children():
    lines = [f"    99.00%{line}\n            |--50.00%--main\n" for line in PLAIN.splitlines()]
    assert profile(HEADING + "".join(lines))[0].shares == pytest.approx(SHARES)


def test_decimal_commas_and_a_second_event_change_nothing():
    other = "# Samples: 9K of event 'cache-misses'\n    100.00%  web  web  [.] parse\n"
    assert profile(HEADING + PLAIN.replace(".00", ",00") + other)[0].shares == pytest.approx(SHARES)


def test_idle_time_is_left_out():
    idle = "    50.00%  swapper  [kernel.kallsyms]  [k] default_idle\n"
    busy = "    50.00%  web      web                [.] parse\n"
    assert profile(HEADING + idle + busy)[0].shares == {"web": 1}


def test_the_top_of_a_profile_is_in_doubt():
    assert DoubtKind.READING in profile(HEADING + "".join(PLAIN.splitlines(True)[:3]))[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADING.replace("cpu-clock", "cycles:u") + PLAIN, "not of all the CPU time"),
        (HEADING.replace("cpu-clock", "cache-misses") + PLAIN, "samples of cache-misses"),
        (PLAIN + PLAIN, "add up to 200%"),
        ((HEADING + PLAIN) * 2, "several profiles"),
        ("# Baseline  Delta Abs  Shared Object  Symbol\n" + PLAIN, "not those of a plain profile"),
    ],
)
def test_what_is_no_whole_profile_is_refused(text, cause):
    with pytest.raises(PatchcostError, match=cause):
        profile(text)
