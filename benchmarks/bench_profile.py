"""What profiling costs, and how precisely it divides CPU time. Run it as root on a quiet machine.

    python benchmarks/bench_profile.py [--tries COUNT] [--only overhead|split]

overhead: how much slower a Redis and a compiler are in a round that is also sampled, beside perf.
split: the scatter of the kernel's share of one program, by each source.
"""

import argparse
import math
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, stdev

from patchcost.core import process, protocol
from patchcost.measure.profiling import records
from patchcost.model.cpu_time import is_kernel
from patchcost.workloads.workload import CommandWorkload

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SOURCE = Path(__file__).parents[1] / "native" / "harness.c"
# A default run has about this much time for rounds of profiles, and this much in all.
PROFILED_SECONDS, RUN_SECONDS = 6, 15


def compiler(folder):
    shutil.copytree(SOURCE.parent, folder / "native", dirs_exist_ok=True)
    return ["cc", "-D_GNU_SOURCE", "-O2", "-S", "-o", "/dev/null", f"{folder}/native/{SOURCE.name}"]


def run(folder, argv, options=(), prefix=()):
    """Runs a command under a copy of the core that any user may execute."""
    report = folder / "report"
    report.unlink(missing_ok=True)
    words = [*prefix, folder / "core", "command", f"report={report}", *options, "--", *argv]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as core:
        core.wait()
    [outcome] = protocol.read_lines(report.read_bytes())
    assert outcome.exit_code == 0, outcome
    return outcome


def overhead(folder, tries):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    serve = ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""]
    load = ["redis-benchmark", "-p", port, "-t", "get", "-n", "100000", "-c", "20"]
    gently = [f"profile={folder}/gentle", f"symbols={folder}/symbols", "gentle=1"]
    perf = ["perf", "record", "-q", "-a", "-g", "-F", "499", "-o", folder / "perf.data", "--"]
    repeated = ["sh", "-c", 'for i in 1 2 3 4 5 6; do "$@"; done', "sh", *compiler(folder)]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, cwd=folder) as server:
        try:
            time.sleep(0.5)
            for name, argv in (("Redis", load), ("cc", repeated)):
                ways = {"plain": {}, "patchcost": {"options": [*gently, f"pid={server.pid}"]}}
                ways |= {"perf": {"prefix": perf}} if shutil.which("perf") else {}
                logs = {way: [] for way in ways}
                for _ in range(tries):
                    for way in random.sample(list(ways), len(ways)):
                        logs[way].append(math.log(run(folder, argv, **ways[way]).wall_ns))
                for way in list(ways)[1:]:
                    costs = [100 * (a - b) for a, b in zip(logs[way], logs["plain"], strict=True)]
                    error = 2 * stdev(costs) / math.sqrt(tries)
                    print(f"{name} under {way}: {fmean(costs):+.1f}% ± {error:.1f}")
        finally:
            server.terminate()


def kernel_share(folder, argv, seconds, options, prefix):
    profile = folder / "profile"
    profile.unlink(missing_ok=True)
    used_ns = 0
    while used_ns < seconds * 1e9:
        outcome = run(folder, argv, [f"profile={profile}", *options], prefix)
        used_ns += outcome.user_ns + outcome.system_ns
    workload = CommandWorkload(test="", about="", kind="application", argv=argv, limit_seconds=0)
    taken = records.rounds(protocol.read_lines(profile.read_bytes()))
    [record] = records.of_workload(workload, taken, False, [])
    return record.source, sum(share for part, share in record.shares.items() if is_kernel(part))


def split(folder, tries, scale):
    ways = [
        (PROFILED_SECONDS, [f"symbols={folder}/symbols"], ()),
        (PROFILED_SECONDS, [], NOBODY),
        (RUN_SECONDS, ["gentle=1"], NOBODY),
    ]
    for name, argv in (("cc", compiler(folder)), ("find", ["find", "/usr/share/doc"])):
        shares = {}
        for _ in range(tries):
            for seconds, options, prefix in ways:
                source, share = kernel_share(folder, argv, seconds * scale, options, prefix)
                shares.setdefault(source, []).append(share)
        for source, found in shares.items():
            # A cost in the kernel is the ratio of the program's own shares, less one.
            scatter = math.sqrt(2) * stdev(100 * math.log(1 - share) for share in found)
            print(f"{name} by {source}: kernel {fmean(found):.1%}, scatter {scatter:.1f}%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, help="default: 40 for overhead, and 5 for split")
    parser.add_argument("--only", choices=["overhead", "split"])
    parser.add_argument("--scale", type=float, default=1, help="shortens the runs of split")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chown(folder, 65534, 65534)
        shutil.copy(process.executable(), folder / "core")
        if flags.only != "split":
            overhead(folder, flags.tries or 40)
        if flags.only != "overhead":
            split(folder, flags.tries or 5, flags.scale)


if __name__ == "__main__":
    main()
