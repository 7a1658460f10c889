"""Checks the model of `estimate` against published costs, and against programs with thunks.

The first part needs the table costs/i7-7700.tsv of the shared samples. It takes two minutes.
"""

import csv
import json
import math
import statistics
import subprocess
import zlib
from pathlib import Path

import setting

from patchcost.causes import attribution, mechanisms, published, quick
from patchcost.machine import host
from patchcost.measure import engine
from patchcost.measure.progress import Progress
from patchcost.measure.samplers.sampler import Bench
from patchcost.model.causes import Events, Usage
from patchcost.model.status import Vulnerability
from patchcost.model.variant import PLAIN

TABLE = setting.ROOT.parent / "shared/costs/i7-7700.tsv"
# The mitigations of a Kaby Lake in March 2020.
FLAWS = [
    Vulnerability(name, "mitigated", f"Mitigation: {detail}")
    for name, detail in {
        "meltdown": "PTI",
        "mds": "Clear CPU buffers; SMT vulnerable",
        "spectre_v1": "usercopy/swapgs barriers and __user pointer sanitization",
        "spectre_v2": "Full generic retpoline, IBPB: conditional, IBRS_FW, RSB filling",
    }.items()
]
BANDS = {"under 1%": (0, 0.01), "1 to 5%": (0.01, 0.05), "5 to 20%": (0.05, 0.2)}
BANDS |= {"over 20%": (0.2, 2), "all": (0, 2)}

# By the core's test: the compiler's flag, and the macro that picks the thunk in branches.c.
THUNKS = {
    "retpoline": ("-mindirect-branch=thunk-extern", "RETPOLINE"),
    "return-thunk": ("-mfunction-return=thunk-extern", "RETURN_THUNK"),
    "safe-return": ("-mfunction-return=thunk-extern", "SAFE_RETURN"),
}
PROGRAMS = ("sort", "tree", "pipeline")


def unfitted_workloads():
    """A workload with a note is timed badly. The model was fitted to those with an even digest."""
    with TABLE.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    usable = (row for row in rows if not row["note"] and row["sys_s_stock"])
    return [row for row in usable if zlib.crc32(row["workload"].encode()) % 2]


def modelled(row):
    names = ("timed_run_elapsed_s_stock", "user_s_stock", "sys_s_stock")
    wall, user, system = (float(row[name]) * 1e9 for name in names)
    usage = Usage(
        time_ns=max(wall, user + system),
        wall_ns=wall,
        user_ns=user,
        system_ns=system,
        events=Events(),
        counted_by="totals",
        complete=False,
    )
    cpu = published.nearest(FLAWS)
    findings = attribution.at_published_prices(usage, cpu, is_paid=True)
    cost, (low, high), _ = attribution.total(attribution.costs(FLAWS, findings), FLAWS)
    return system / usage.time_ns, float(row["cost_all_percent"]) / 100, cost, low, high


def against_published():
    results = [modelled(row) for row in unfitted_workloads()]
    print(f"{'kernel share':14}{'workloads':>10}{'held':>6}{'cost':>8}{'error':>8}{'width':>8}")
    for band, (least, most) in BANDS.items():
        own = [result[1:] for result in results if least <= result[0] < most]
        held = sum(low <= true <= high for true, _, low, high in own)
        columns = zip(*((t, abs(c - t), high - low) for t, c, low, high in own), strict=True)
        medians = "".join(f"{100 * statistics.median(column):8.1f}" for column in columns)
        print(f"{band:14}{len(own):10}{held:6}{medians}")


def build(folder, name, *flags):
    source = Path(__file__).with_name("branches.c")
    options = ["-O2", "-fno-inline", "-fcf-protection=none", "-mindirect-branch-register"]
    subprocess.run(["cc", *options, *flags, "-o", folder / name, source], check=True)
    return folder / name


def against_thunks(folder):
    tests = quick.instructions(
        mechanisms.Mechanism("", (), "", test=test, replaces=mechanisms.PLAIN_CALL)
        for test in THUNKS
    )
    [timed] = engine.measure(tests, [(PLAIN, Bench(folder, host.usable_cpus()))], 3, Progress())
    loop_ns = {result.test: result.value for result in timed}
    plain = build(folder, "plain")
    print(f"\n{'thunk':14}{'program':10}{'loop, ns':>10}{'program, ns':>13}{'ratio':>7}")
    for test, (flag, macro) in THUNKS.items():
        thunked, counting = build(folder, test, flag, f"-D{macro}"), build(folder, "count", flag)
        price = loop_ns[test] - loop_ns[mechanisms.PLAIN_CALL]
        for program in PROGRAMS:
            count = int(setting.output([counting, program]))
            words = ["ab", f"{plain} {program}", f"{thunked} {program}", "--time=6"]
            words += ["--format=json", f"--store={folder / 'store'}"]
            answer = setting.output(setting.measured([*setting.PATCHCOST, *words]))
            row = json.loads(answer)["stages"][0]["rows"][0]
            scale = {"s": 1e9, "ms": 1e6, "ns": 1}[row["unit"]]
            each = (row["after"] - row["before"]) * scale / count
            ratio = each / price if price > 0 else math.nan
            print(f"{test:14}{program:10}{price:10.2f}{each:13.2f}{ratio:7.2f}", flush=True)


if __name__ == "__main__":
    setting.announce("The model of estimate")
    if TABLE.exists():
        against_published()
    with setting.folder(()) as temporary:
        against_thunks(temporary)
