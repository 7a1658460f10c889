import re
import shlex
import signal
import subprocess
import time
import zlib

import click
import pytest
from msgspec.structs import replace

import patchcost
from patchcost import PatchcostError, Plan, Store
from patchcost.core import process
from patchcost.core.protocol import Timing
from patchcost.machine import linux
from patchcost.measure import plan as plans
from patchcost.measure.samplers import data, storage
from patchcost.measure.samplers.sampler import Bench
from patchcost.model.variant import PLAIN
from patchcost.report import text
from patchcost.workloads.suites.storage import MIB
from support.tools import require

SMALL = {"size": "16M", "seconds": 0.1}


@pytest.fixture
def disk(tmp_path):
    if linux.file_system(tmp_path) not in ("ext4", "xfs", "btrfs", "overlay"):
        pytest.skip("the temporary folder is on no ordinary disk")
    return tmp_path


def mounted(kind, options, folder):
    """A prefix that runs a command with a file system of its own on the folder."""
    folder.mkdir(exist_ok=True)
    mount = shlex.join([require("mount"), "-t", kind, "-o", options, "none", str(folder)])
    prefix = [require("unshare"), "-rm", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a mount namespace")
    return prefix


def ours(**fields):
    return [each for each in plans.workloads(Plan(**fields), {}, 2) if each.kind != "control"]


def test_the_suite_measures_both_media_and_leaves_nothing(cli, disk, monkeypatch):
    planned_in_full = plans.workloads

    def with_one_round(*arguments):
        return [replace(test, least_rounds=1) for test in planned_in_full(*arguments)]

    monkeypatch.setattr(plans, "workloads", with_one_round)
    (disk / "here").mkdir()
    run = patchcost.run("a", Plan(suites=["storage"], folder=disk / "here", **SMALL))
    assert not list((disk / "here").iterdir())
    assert not [each for each in run.warnings if "skipped" in each or "cache" in each]
    main = [m for m in run.measurements if not m.detail and m.kind != "control"]
    planned = ours(suites=["storage"], **SMALL)
    assert [(m.test, m.parameters) for m in main] == [(w.test, w.parameters) for w in planned]
    for each in main:
        rest = {m.metric: m for m in run.measurements if m.key[::2] == each.key[::2]}
        if block := each.parameters.get("block"):
            per_second = rest["rate"].value * (1e6 / block if rest["rate"].unit == "MB/s" else 1)
            assert per_second == pytest.approx(1e9 / each.value, rel=1e-3)
            assert 0 < rest["latency-p50"].value <= rest["latency-p99"].value
            assert rest["cpu-time"].value > 0

    shown = cli("show", "a").stdout
    assert re.search(r"Device, 16.0 MiB +time +rate +p50 +p99 +CPU\nrandom-read 4K Q1 ", shown)
    Store().save(replace(run, id="b", label="b"))
    compared = text.render(patchcost.compare("a", "b"))
    assert "random-write 4K Q8T8" in compared and "latency-p99" not in compared
    assert "none clearly changed" in " ".join(click.unstyle(compared).split())
    assert "latency-p99" in text.render(patchcost.compare("a", "b", tests=["fsync"]))
    assert max(map(len, (shown + click.unstyle(compared)).splitlines())) <= 80


def test_runs_of_different_sizes_are_not_compared():
    for size in ("16M", "32M"):
        patchcost.run(size, Plan(tests=["lseek"], size=size, seconds=0.1))
    with pytest.raises(PatchcostError, match="no test in common"):
        patchcost.compare("16M", "32M")


def test_variants_share_their_files(cli, disk):
    words = ["--test", "tree-copy,large-read", "--size", "16M", "--time", "0.1"]
    [stage] = cli.json("ab", "--variant", "plain", "--variant", "env:A=1", *words)["stages"]
    assert {row["test"] for row in stage["rows"]} == {"tree-copy", "large-read", "index"}


@pytest.mark.parametrize("depth", [1, 16])
def test_every_direct_read_reaches_the_device(disk, depth):
    data.write(disk / "data", 4 * MIB, flush=True)
    options = {"file": "data", "direct": 1, "depth": depth, "slice_operations": 100}
    [timing] = storage.call_core("random-read", options, 1, 0, PLAIN, Bench(disk, [-1]))
    assert timing.operations <= timing.device_bytes / 4096 <= timing.operations + 256


def calls(folder, test, *options):
    argv = [process.executable(), "time", f"test={test}", "round_ns=1000", *options]
    log = [require("strace"), "-s0", "-o", "log"]
    subprocess.run([*log, *argv], cwd=folder, check=True, capture_output=True)
    return (folder / "log").read_text()


def test_a_queue_is_as_deep_as_it_says(disk):
    log = calls(disk, "random-write", "direct=1", "depth=16", "slice_operations=50")
    in_flight = [0]
    for call in re.findall(r"^io_(submit|getevents)", log, re.MULTILINE):
        in_flight.append(in_flight[-1] + (1 if call == "submit" else -1))
    assert set(in_flight[16:-15]) == {15, 16} and in_flight[-1] == 0


def test_sequential_blocks_follow_each_other_and_random_ones_do_not(tmp_path):
    for test, least, most in (("sequential-read", 98, 99), ("random-read", 0, 5)):
        log = calls(tmp_path, test, "slice_operations=100")
        offsets = list(map(int, re.findall(r"^pread64\(.*, 4096, (\d+)\)", log, re.MULTILINE)))
        assert len(offsets) == 100
        assert least <= sum(offsets[i] + 4096 == offsets[i + 1] for i in range(99)) <= most


def test_data_can_be_neither_compressed_nor_shared(tmp_path):
    data.write(tmp_path / "data", 2 * MIB + 5)
    written = (tmp_path / "data").read_bytes()
    assert len(zlib.compress(written)) >= len(written) == 2 * MIB + 5
    assert len({written[at : at + 4096] for at in range(0, 2 * MIB, 4096)}) == 512


def timing(operations=1, latencies=(), device_bytes=0):
    return Timing("", operations, 1, (1.0,), latencies=latencies, device_bytes=device_bytes)


def test_percentiles_weigh_each_thread_by_its_operations():
    quick, slow = timing(900, tuple(range(1, 101))), timing(100, tuple(range(1001, 1101)))
    assert storage.percentile([quick], 99) == 99
    assert [storage.percentile([quick, slow], each) for each in (45, 99)] == [50, 1090]


def test_a_medium_that_the_kernel_does_not_bear_out_is_warned_of(tmp_path):
    device, *_, cache = ours(tests=["random-read"])
    for workload, fetched, warning in (
        (device, 4096, None),
        (device, 0, "may show a cache"),
        (cache, 0, None),
        (cache, 8 * MIB, "had to read from the device"),
    ):
        bench = Bench(tmp_path, [0])
        storage.check_medium(workload, [timing(device_bytes=fetched)], True, bench)
        assert [warning in doubt.text for doubt in bench.doubts] == [True] * bool(warning)


@pytest.mark.parametrize("kind", ["tmpfs", "ramfs"])
def test_memory_is_never_taken_for_a_device(cli, tmp_path, kind):
    words = ["--test", "random-read,fsync", "--size", "16M", "--time", "0.1", "--dir", "m"]
    prefix = mounted(kind, "mode=777", tmp_path / "m")
    [run] = cli.json("run", "a", *words, prefix=prefix)["runs"]
    assert {each["parameters"].get("medium") for each in run["measurements"]} == {"cache", None}
    assert any(f"is on {kind}, which is memory" in each for each in run["warnings"])


def test_a_file_system_that_refuses_direct_io_is_named(cli, tmp_path):
    # ramfs refuses it, and an overlay hides that it is memory.
    inner = "cd m && mkdir a b c d && mount -t overlay -o lowerdir=a,upperdir=b,workdir=c none d"
    prefix = mounted("ramfs", "mode=777", tmp_path / "m")
    prefix += ["sh", "-c", f'{inner} && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("this kernel mounts no overlay on ramfs")
    words = ["--test", "random-read,large-read", "--size", "16M", "--time", "0.1", "--dir", "d"]
    [run] = cli.json("run", "a", *words, prefix=prefix)["runs"]
    warnings = " ".join(run["warnings"])
    assert "is on overlay, which refuses direct I/O" in warnings and "may show a cache" in warnings


@pytest.mark.parametrize(("options", "lack"), [("size=8m", "MiB"), ("nr_inodes=99", "inodes")])
def test_room_is_checked_first(cli, tmp_path, options, lack):
    prefix = mounted("tmpfs", options, tmp_path / "m")
    message = cli.error("run", "a", "--suite", "storage", "--dir", "m", prefix=prefix)
    assert re.search(rf"need [\d.,]+ {lack} in .* --size", message)


def test_a_workload_that_fills_the_disk_is_told_so(cli, tmp_path):
    (tmp_path / "w.toml").write_text("[workload.w]\ncommand = 'head -c 5000000 /dev/zero >x'")
    prefix = mounted("tmpfs", "size=1m", tmp_path / "m")
    words = ["--workload", "w.toml", "--time", "0.1", "--dir", "m"]
    assert "is full" in " ".join(cli.error("run", "a", *words, prefix=prefix).split())


def test_the_default_folder_avoids_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(data, "_in_memory", lambda folder: folder != tmp_path)
    monkeypatch.setattr(data, "_LARGE_TEMPORARY", tmp_path)
    assert data.parent_folder(None, ours(tests=["fsync"])) is None  # TMPDIR is a choice too.
    monkeypatch.delenv("TMPDIR")
    assert data.parent_folder(None, ours(tests=["fsync"])) == tmp_path
    assert data.parent_folder(None, ours(tests=["pipe"])) is None


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_data_goes_after_ctrl_c_or_after_a_kill_with_the_next_run(cli, tmp_path, stop):
    here = tmp_path / "here"
    here.mkdir()
    running = cli.start("run", "a", "--test", "random-read", "--size", "16M", "--dir", here)
    while not list(here.glob("*/data-*")):
        assert running.poll() is None
        time.sleep(0.01)
    running.send_signal(stop)
    running.communicate()
    if stop == signal.SIGKILL:
        assert list(here.iterdir())
        patchcost.run("b", Plan(tests=["lseek"], seconds=0.1))
    assert not list(here.iterdir())


@pytest.mark.alone
def test_dearer_system_calls_slow_cached_reads(cli, tmp_path, slow_syscalls):
    words = ["--test", "random-read", "--size", "16M", "--time", "1.5", "--dir", "m"]
    variants = ["--variant", "plain", "--variant", f"wrap:{slow_syscalls} 4000"]
    prefix = mounted("tmpfs", "mode=777", tmp_path / "m")
    [stage] = cli.json("ab", *variants, *words, prefix=prefix)["stages"]
    assert stage["rows"][0]["verdict"] == "slower" and stage["rows"][0]["cost"] > 0.5


def test_where_aio_is_refused_the_deep_queues_are_skipped(cli, disk):
    refusing = [require("strace"), "-fo", "log", "-e", "trace=io_setup", "--seccomp-bpf"]
    refusing += ["-e", "inject=io_setup:error=EPERM"]
    words = ["--test", "random-read", "--size", "16M", "--time", "0.1"]
    [run] = cli.json("run", "a", *words, prefix=refusing)["runs"]
    assert {each["parameters"].get("depth") for each in run["measurements"]} == {1, None}
    assert any("need Linux AIO" in each for each in run["warnings"])
