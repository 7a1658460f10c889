import json
import subprocess

import pytest

from patchcost.errors import PatchcostError
from support.files import read
from support.formats import (
    assert_alike,
    assert_appended_output_repeats,
    assert_cuts_are_noticed,
    by_metric,
    edited,
    only,
    rows,
    text,
    values,
)
from support.tools import require


def test_the_forms_of_one_run_give_the_same_rows():
    assert_alike(only(text("fio/two-jobs.txt")), only(text("fio/two-jobs.json")), 0.02)


def test_a_figure_is_found_under_its_name():
    assert values(read(text("fio/two-jobs.txt"))[0])[
        "random-read block=4096 depth=4 threads=2 iops"
    ] == pytest.approx(7985 + 8283)


def test_appended_output_is_a_repeat():
    assert_appended_output_repeats(text("fio/two-jobs.json"))


def test_a_file_cut_off_is_refused_or_doubted_or_has_its_main_figures():
    assert_cuts_are_noticed(text("fio/two-jobs.txt"), "fio")


def fio(tmp_path, *options):
    command = [require("fio"), "--size=256k", "--name=job", *options]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


@pytest.mark.parametrize("form", ["normal", "json"])
def test_a_failed_fio_job_is_refused_with_its_error(tmp_path, form):
    with pytest.raises(PatchcostError, match="job: it failed with error 28"):
        read(fio(tmp_path, "--rw=write", "--filename=/dev/full", f"--output-format={form}"))


def test_fio_names_a_job_for_what_it_does_in_both_forms(tmp_path):
    options = ["--rw=randwrite", "--bs=4k,8k", "--numjobs=2", "--group_reporting", "--iodepth=4"]
    output = fio(tmp_path, *options, "--output-format=normal,json")
    before, _, rest = output.partition("\n{\n")
    for result in (only(output), only(before + "\n" + rest.partition("\n}\n")[2])):
        assert next(iter(rows(result))) == "random-write block=8192 depth=4 threads=2 iops"


def test_fios_progress_reports_are_no_repeats():
    whole = text("fio/two-jobs.txt")
    assert len(read(whole + whole[whole.index("reader: (groupid") :])) == 1
    assert len(read(whole + whole.replace("pid=", "pid=1"))) == 2
    later = json.loads(text("fio/two-jobs.json"))
    later["timestamp"] += 5
    for job in later["jobs"]:
        job["elapsed"] += 6
    assert len(read(text("fio/two-jobs.json") + json.dumps(later))) == 1


def test_fio_gives_one_sample_and_warns_of_a_depth_that_its_engine_ignores():
    result = only(text("fio/two-jobs.txt").replace("libaio", "psync"))
    assert all(len(row.samples) == 1 and not row.moments for row in result.measurements)
    assert "true depth of reader was 1, not 4" in result.warnings[0]


def test_a_failed_run_is_refused_with_its_cause():
    with pytest.raises(PatchcostError, match="line 5: fio was stopped"):
        read(text("fio/two-jobs.txt").replace("Starting", "fio: terminating on signal 2\n"))


def test_fio_jobs_of_other_names_are_no_repeats_of_each_other():
    whole = text("fio/two-jobs.json")
    first, second = read(whole + whole.replace("reader", "buffered"))
    assert first.measurements[0].parameters["job"] == "reader"
    assert second.measurements[0].parameters["job"] == "buffered"


def text_and_json(folder, *options):
    """The text and the JSON of one run."""
    job = ["--name=j", "--ioengine=null", "--size=8m", "--output-format=normal,json", *options]
    done = subprocess.run([require("fio"), *job], cwd=folder, check=True, capture_output=True)
    output = done.stdout.decode()
    document, end = json.JSONDecoder().raw_decode(output, start := output.index("{\n"))
    return read(output[:start] + output[end:])[0], read(json.dumps(document))[0]


@pytest.mark.parametrize(
    ("options", "block"),
    [
        ("--kb_base=1000 --bs=64k", 64_000),
        ("--rw=randread --bs=64k,8k --bs_is_seq_rand=1", 8192),
        ("--rw=write --bs=64k,8k --bs_is_seq_rand=1", 65_536),
        ("--unit_base=1 --percentile_list=99:99.999", 4096),
    ],
)
def test_fio_gives_the_same_rows_as_text_and_as_json(tmp_path, options, block):
    printed, exact = text_and_json(tmp_path, *options.split())
    assert {row.key for row in printed.measurements} == {row.key for row in exact.measurements}
    assert printed.measurements[0].parameters["block"] == block


def test_fio_may_count_in_bits():
    bits = edited("fio/two-jobs.txt", "BW=1695MiB/s", "BW=13560Mibit/s")
    assert by_metric(bits)["sequential-mixed", "read-bandwidth"] == 1695


def test_the_tail_of_one_priority_is_not_that_of_the_job():
    line = "  write: IOPS=28.0k"
    part = "    low prio (9.00%) clat percentiles (usec):\n     | 99.00th=[  999]\n"
    figures = by_metric(edited("fio/two-jobs.txt", line, part + line))
    assert figures["sequential-mixed", "read-completion-latency-p99"] == 69


def test_a_rate_that_was_held_back_gives_way_to_latency():
    result = edited("fio/two-jobs.json", '"bs": "4k"', '"bs": "4k", "rate_iops": "8000"')
    assert "held to a set rate" in result.warnings[0]
    assert next(row.metric for row in result.measurements if not row.detail) == "latency"


@pytest.mark.parametrize(
    ("milliseconds", "cpu"),
    [(1, "usr=0.00%, sys=0.00%, ctx=0"), (1000, "usr=5.00%, sys=0.00%, ctx=250")],
    ids=["too brief to be charged any time", "waiting for a busy processor"],
)
def test_a_job_that_only_looks_idle_is_not_taken_for_a_held_one(milliseconds, cpu):
    assert "held to a set rate" in only(text("fio/held.txt")).warnings[0]
    report = text("fio/brief.txt").replace("/1msec", f"/{milliseconds}msec")
    result = only(report.replace("usr=0.00%, sys=0.00%, ctx=0", cpu))
    assert not result.warnings
    assert next(row.metric for row in result.measurements if not row.detail) == "iops"
