"""How well monitoring shows the cost of an update, and how fast it is read.

  weeks  Seeded weeks with the noise of real machines. It counts outcomes, so load does no harm.
         --azure names the folder with the _long files of the Azure VM Noise Dataset 2024.
  scale  The time and memory for a year of 10-minute samples, for a growing number of hosts.
  redis  A real Redis gets a planted cost, which sar and Prometheus must both find.

The last two need a quiet machine, and take about three minutes each.
"""

import argparse
import csv
import json
import math
import socket
import sys
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import setting
from scipy import stats

from patchcost.monitoring import comparing, updates

sys.path.append(str(setting.ROOT / "tests"))
from support import monitoring
from support.monitoring import CPUS, DAY, STEP, UPDATE

# The method was chosen with machine 0 of these series, and with seeds below 1,000.
SERIES = ("pgbench-ro-s25-c25", "redis-get", "syscall")
FRESH_MACHINES, FRESH_SEEDS = ("1", "2"), 10_000
CASES = {
    "no change": (0, 1),
    "5% more CPU": (0.05, 1),
    "traffic +40%": (0, 1.4),
    "traffic -40%": (0, 0.6),
    "5% and traffic +40%": (0.05, 1.4),
}
COMMANDS = "redis_commands_processed_total"


def real_noise(folder):
    """Each machine's times, and its time for the same work as a multiple of the usual."""
    noises = []
    for name in SERIES:
        with (folder / f"{name}_long.csv").open() as file:
            rows = list(csv.DictReader(file))
        for machine in FRESH_MACHINES:
            points = sorted(
                (datetime.fromisoformat(f"{row['starttime']}Z").timestamp(), float(row["value"]))
                for row in rows
                if row["VM_id"] == machine
            )
            times, speeds = np.array(points).T
            noises.append((times, np.median(speeds) / speeds))
    return noises


def fortnight(noises, seed):
    """Two weeks of one machine's noise, without a long gap."""
    chance, (times, factors) = np.random.default_rng(seed), noises[seed % len(noises)]
    while True:
        start = chance.uniform(times[0], times[-1] - 14 * DAY)
        if ((times > start) & (times < start + 14 * DAY)).sum() > 200:
            return lambda own: np.interp(own - own[0] + start, times, factors)


def same_work(own, per):
    recording = monitoring.recording({"db1": own}, per)
    dates = {"db1": updates.latest(recording.hosts["db1"])}
    [row] = comparing.compare(recording, dates).stages[0].rows
    return row.verdict in ("slower", "faster"), row.verdict == "slower", row.cost_interval


def plain_mean(own, _per):
    """Welch's t-test of the CPU use before and after."""
    cpu, later = own.user + own.kernel, own.times > own.update
    test = stats.ttest_ind(cpu[later], cpu[~later], equal_var=False)
    interval = [end / cpu[~later].mean() for end in test.confidence_interval()]
    return test.pvalue < 0.05, test.pvalue < 0.05 and test.statistic > 0, interval


def weeks(arguments):
    noises, tries = real_noise(arguments.azure), arguments.tries or 300
    ways = ((same_work, "requests"), (same_work, None), (plain_mean, None))
    print(f"Of {tries} tries: called slower (or, with no cost, slower or faster) / truth held")
    print(f"{'':28}{'--per':>16}{'no --per':>16}{'plain mean':>16}")
    for is_hard in (False, True):
        for name, (cost, traffic) in CASES.items():
            counts = np.zeros((len(ways), 2))
            for seed in range(FRESH_SEEDS, FRESH_SEEDS + tries):
                noise = fortnight(noises, seed)
                own = monitoring.server(seed, cost=cost, traffic=traffic, noise=noise, hard=is_hard)
                for count, (method, per) in zip(counts, ways, strict=True):
                    moved, slower, (low, high) = method(own, per)
                    count += (slower if cost else moved, low <= cost <= high)
            cells = (f"{called:.1%} / {held:.0%}" for called, held in counts / tries)
            title = f"{'hard' if is_hard else 'plain'}: {name}"
            print(f"{title:28}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def timed(*words):
    """The command's output, its seconds and its peak memory in MB."""
    # A process starts with its parent's peak, so a small parent stands between.
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    argv = setting.measured([sys.executable, "-c", parent, *setting.PATCHCOST, *words])
    start = time.perf_counter()
    output, _, kibibytes = setting.output(argv).rstrip().rpartition("\n")
    return output, time.perf_counter() - start, int(kibibytes) * 1024 / 1e6


def year_files(own):
    """One host's year in three formats. Other hosts get the same text with their own name."""
    stamps = [f"HOST;{STEP};{monitoring.stamp(at)} UTC" for at in own.times]
    shares = zip(stamps, 100 * own.user / CPUS, 100 * own.kernel / CPUS, strict=True)
    table = [
        "# hostname;interval;timestamp;CPU;%user;%nice;%system;%iowait;%steal;%idle",
        *(f"{at};-1;{u:.2f};0.00;{k:.2f};0.00;0.00;{100 - u - k:.2f}" for at, u, k in shares),
        f"HOST;-1;{monitoring.stamp(UPDATE)} UTC;LINUX-RESTART\t({CPUS} CPU)",
        "# hostname;interval;timestamp;proc/s;cswch/s",
        *(f"{at};1.00;{rate:.2f}" for at, rate in zip(stamps, own.requests, strict=True)),
    ]
    labels = ({"mode": "user"}, {"mode": "system"}, {"__name__": "cswch"})
    series = [
        (own_labels | {"instance": "HOST"}, own.times, values)
        for own_labels, values in zip(labels, own[1:4], strict=True)
    ]
    return {
        "sadf -d": "\n".join([*table, ""]),
        "range JSON": monitoring.range_json(series),
        "sar": monitoring.sar_text(own, "HOST"),
    }


def scale(arguments):
    most = arguments.hosts
    at = "--at", monitoring.stamp(UPDATE)
    for form, text in year_files(monitoring.server(cost=0.05, days=183)).items():
        with setting.folder([]) as folder:
            paths = [folder / f"host{number}" for number in range(most)]
            for path in paths:
                path.write_text(text.replace("HOST", path.name))
            start = time.perf_counter()
            lines = sum(len(path.read_text().replace("],", "\n").splitlines()) for path in paths)
            peer = time.perf_counter() - start
            print(
                f"{form}: {len(text) * most / 1e6:.0f} MB, {lines:,} records, split in {peer:.1f} s"
            )
            runs = [("compare", most // 4), ("compare", most)]
            if form == "range JSON":
                runs.append(("watch", most))
            for command, count in runs:
                flags = [
                    "--per",
                    "cswch/s",
                    "--format",
                    "json",
                    *(at if command == "compare" else ()),
                ]
                output, seconds, megabytes = timed(command, *paths[:count], *flags)
                answer = json.loads(output)
                found = len(answer.get("shifts") or ()) + sum(
                    stage["rows"][0]["verdict"] == "slower" for stage in answer.get("stages", ())
                )
                print(
                    f"  {command:8}{count:4} hosts: {seconds:5.1f} s, {seconds / count:.2f} s "
                    f"a host ({seconds / (peer * count / most):.0f} times the splitting), "
                    f"{megabytes:.0f} MB, {found} slower",
                    flush=True,
                )


def ask(connection, command):
    connection.sendall(command + b"\r\n")
    return connection.recv(65536)


@contextmanager
def redis(prefix):
    port = monitoring.free_port()
    flags = "--bind", "127.0.0.1", "--port", port, "--save", ""
    with monitoring.running(*prefix, "redis-server", *flags):
        time.sleep(1)
        with socket.create_connection(("127.0.0.1", port)) as connection:
            yield connection


def serve(connection, seconds, traffic, counter):
    """Sends a load that rises and falls. Returns the count of requests and their CPU time."""

    def used():
        lines = ask(connection, b"INFO cpu").decode().split()
        fields = dict(line.split(":") for line in lines if ":" in line)
        return float(fields["used_cpu_sys"]) + float(fields["used_cpu_user"]) + time.process_time()

    chance = np.random.default_rng(0)
    start, sent, before = time.time(), 0, used()
    while (now := time.time()) < start + seconds:
        wave = 1 + 0.6 * math.sin(2 * math.pi * (now - start) / (seconds / 3))
        for _ in range(batch := round(traffic * wave * 300)):
            ask(connection, b"GET key")
        sent += batch
        counter.with_suffix(".new").write_text(f"# TYPE {COMMANDS} counter\n{COMMANDS} {sent}\n")
        counter.with_suffix(".new").replace(counter)
        # An even beat would fall in step with the ticks at which Linux samples the CPU's use.
        time.sleep(max(0, now + chance.uniform(0.03, 0.07) - time.time()))
    return sent, used() - before


def planted(arguments):
    seconds = arguments.seconds
    with setting.folder([]) as folder, ExitStack() as stack:
        slow, record = setting.slow_syscalls(folder), folder / "sa01"
        textfiles = "--collector.textfile", f"--collector.textfile.directory={folder}"
        target = stack.enter_context(monitoring.node_exporter(*textfiles))
        url = stack.enter_context(monitoring.prometheus(folder, targets=[target]))
        monitoring.wait_for(f"{url}/api/v1/query?query=node_uname_info", b"nodename")
        stack.enter_context(monitoring.running("/usr/lib/sysstat/sadc", 1, 9999, record))
        sides = []
        for prefix, traffic in (([], 1), ([slow, arguments.steps], 1.4)):
            update = time.time()
            with redis(prefix) as connection:
                sides.append(serve(connection, seconds, traffic, folder / "redis.prom"))
        (old_count, old_cpu), (new_count, new_cpu) = sides
        print(
            f"By the processes' own clocks: {new_cpu / new_count / (old_cpu / old_count) - 1:+.0%} "
            f"CPU for each request. Requests moved {new_count / old_count - 1:+.0%}, and plain "
            f"CPU time {new_cpu / old_cpu - 1:+.0%}."
        )
        at = "--at", monitoring.stamp(update)
        (folder / "sa02").write_bytes(record.read_bytes())
        for route, words in {
            "Prometheus": ("--prometheus", url, "--per", COMMANDS),
            "sar": (folder / "sa02", "--per", "lo:rxpck/s"),
            "sar, no --per": (folder / "sa02",),
        }.items():
            argv = [*setting.PATCHCOST, "compare", *at, *words, "--format", "json"]
            [stage] = json.loads(setting.output(argv))["stages"]
            print(f"{route}: {stage['rows'][0]['verdict']}. {stage['headline']}")


if __name__ == "__main__":
    parts = {"weeks": weeks, "scale": scale, "redis": planted}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument(
        "--azure", type=Path, default=setting.ROOT.parent / "shared/histories/azure"
    )
    parser.add_argument("--tries", type=int, help="for each case of weeks")
    parser.add_argument("--hosts", type=int, default=100, help="for scale")
    parser.add_argument("--seconds", type=float, default=75, help="for each side of redis")
    parser.add_argument("--steps", type=int, default=4000, help="of the planted cost")
    chosen = parser.parse_args()
    for part in chosen.parts:
        setting.announce(f"Monitoring: {part}")
        if part == "weeks" and not chosen.azure.is_dir():
            print(f"Skipped: {chosen.azure} is absent.")
        else:
            parts[part](chosen)
