"""Simulated servers with a known cost, the files of their monitoring, and real tools."""

import json
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from patchcost.monitoring.recording import Recording, Series

HOUR, DAY, STEP, CPUS = 3600, 86400, 600, 8
UPDATE = datetime(2026, 5, 11, 14, 5, tzinfo=UTC).timestamp()
OLD, NEW = "6.1.0-20-amd64", "6.1.0-21-amd64"


class Server(NamedTuple):
    """User and kernel time are in CPUs, and requests are per second."""

    times: np.ndarray
    user: np.ndarray
    kernel: np.ndarray
    requests: np.ndarray
    update: float


def server(
    seed=0, *, cost=0.0, traffic=1.0, update=UPDATE, around=None, days=7, noise=None, hard=False,
    swing=0.5, step=STEP,
):  # fmt: skip
    """From the update on, the same requests need `cost` more CPU, all of it in the kernel.

    `noise` gives a factor for each time. A hard server also has a nightly job, requests that are
    dearer at some hours, and CPU use that is not in proportion to the load.
    """
    chance = np.random.default_rng(seed)
    middle = (update if around is None else around) // step * step
    times = middle + step * np.arange(-days * DAY // step, days * DAY // step)
    after = times > update
    phase = 2 * np.pi * (times / DAY + chance.random())
    weekend = np.where((times // DAY + 3) % 7 >= 5, chance.uniform(0.7, 1), 1)
    knots = np.arange(times[0], times[-1] + DAY, DAY / 2)
    wander = np.exp(np.interp(times, knots, chance.normal(0, 0.08, len(knots))))
    load = (1 + swing * np.sin(phase)) * np.exp(chance.normal(0, 0.04, len(times)))
    load *= np.where(after, traffic, 1) * (weekend * wander if swing else 1)
    busy, floor = 2 * load, chance.uniform(0.05, 0.5)
    if hard:
        busy = 2 * load ** chance.uniform(0.8, 1.15)
        busy *= 1 + 0.05 * np.sin(phase + chance.uniform(0, 2 * np.pi))
        floor += np.where(times // HOUR % 24 == chance.integers(24), chance.uniform(0.3, 1.5), 0)
    total = (floor + busy) * np.exp(chance.normal(0, 0.02, len(times)))
    total *= noise(times) if noise else 1
    kernel = total * 0.3 * np.exp(chance.normal(0, 0.03, len(times)))
    user = total - kernel
    cold = 0.3 * np.exp(-np.maximum(times - update, 0) / HOUR)
    kernel = kernel + np.where(after, total * (cost + cold), 0)
    return Server(times.astype(float), user, kernel, 1000 * load, update)


def recording(servers, per="requests"):
    made = Recording(per)
    for name, own in servers.items():
        for quantity, values in (
            ("user", own.user),
            ("kernel", own.kernel),
            ("work", own.requests),
        ):
            made.add("simulated", name, quantity, Series(own.times, values))
        host = made.host(name)
        host.units.add("CPUs")
        host.kernels[own.times[0]] = OLD
        if own.update < own.times[-1]:
            host.restarts.add(own.update)
            host.kernels |= {own.update - 1: OLD, own.update: NEW}
    return made


def stamp(seconds, form="%Y-%m-%d %H:%M:%S"):
    return datetime.fromtimestamp(seconds, UTC).strftime(form)


def sar_text(own, host="db1", date="%Y-%m-%d", clock="%H:%M:%S"):
    """A report for each day, whose banner has the kernel with which the day began."""
    lines = []
    for day in np.unique((own.times - 1) // DAY):
        rows = np.flatnonzero((own.times - 1) // DAY == day)
        start = own.times[rows[0]] - STEP
        release = NEW if start > own.update else OLD
        lines += [f"Linux {release} ({host}) \t{stamp(start, date)} \t_x86_64_\t({CPUS} CPU)", ""]
        for part in np.split(rows, [np.searchsorted(own.times[rows], own.update)]):
            if not len(part):
                continue
            first = own.times[part[0]]
            if 0 <= first - own.update < STEP:
                lines += [f"{stamp(own.update, clock)}     LINUX RESTART\t({CPUS} CPU)", ""]
                part = part[1:]
            opening = stamp(own.times[part[0]] - STEP, clock)
            lines.append(f"{opening}  CPU  %user  %nice  %system  %iowait  %steal  %idle")
            for at in part:
                user, kernel = 100 * own.user[at] / CPUS, 100 * own.kernel[at] / CPUS
                shares = f"{user:.2f}  0.00  {kernel:.2f}  0.00  0.00  {100 - user - kernel:.2f}"
                lines.append(f"{stamp(own.times[at], clock)}  all  {shares}")
            lines += ["", f"{opening}  proc/s  cswch/s"]
            lines += (f"{stamp(own.times[at], clock)}  1.00  {own.requests[at]:.2f}" for at in part)
            lines += ["Average:  1.00  1000.00", ""]
    return "\n".join(lines)


def grafana_csv(own):
    rows = (
        f"{stamp(at)},{100 * (user + kernel) / CPUS:.3f},{requests:.1f}"
        for at, user, kernel, requests in zip(*own[:4], strict=True)
    )
    return "\n".join(['"Time","db1 cpu","db1 requests"', *rows, ""])


def range_json(all_series):
    """`all_series` has the labels, times and values of each."""
    result = [
        {"metric": labels, "values": [[int(t), f"{v:.6g}"] for t, v in zip(*points, strict=True)]}
        for labels, *points in all_series
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def open_metrics(servers):
    """What node_exporter and an application would have shown. Counters restart with the host."""
    families = {}
    for name, own in servers.items():
        after, step = own.times > own.update, own.times[1] - own.times[0]

        def show(metric, labels, values, own=own, chosen=slice(None)):
            points = zip(own.times[chosen], values[chosen], strict=True)
            lines = families.setdefault(metric, [])
            lines += (f"{metric}{{{labels}}} {value:.3f} {at:.0f}" for at, value in points)

        def total(rates, after=after, step=step):
            return step * np.concatenate([np.cumsum(rates[~after]), np.cumsum(rates[after])])

        node = f'instance="{name}.example:9100"'
        idle = CPUS - own.user - own.kernel
        for mode, rates in (("user", own.user), ("system", own.kernel), ("idle", idle)):
            show("node_cpu_seconds_total", f'{node},cpu="0",mode="{mode}"', total(rates))
        for release, chosen in ((OLD, ~after), (NEW, after)):
            labels = f'{node},nodename="{name}",release="{release}"'
            show("node_uname_info", labels, np.ones(len(after)), chosen=chosen)
        show("node_boot_time_seconds", node, np.where(after, own.update, own.times[0] - DAY))
        show("http_requests_total", f'instance="{name}.example:8080"', total(own.requests))
    return "\n".join([*(line for lines in families.values() for line in lines), "# EOF", ""])


def free_port():
    with socket.socket() as handle:
        handle.bind(("127.0.0.1", 0))
        return handle.getsockname()[1]


@contextmanager
def running(*argv):
    process = subprocess.Popen(
        list(map(str, argv)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_for(url, text=b""):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        try:
            with direct.open(url, timeout=30) as reply:
                if text in (content := reply.read()):
                    return content
        except OSError:
            pass
        time.sleep(0.1)
    raise TimeoutError(url)


@contextmanager
def prometheus(folder, *flags, history=None, targets=()):
    """Yields the address of a real Prometheus on loopback, which scrapes `targets` each second."""
    if history:
        (folder / "history.txt").write_text(history)
        backfill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "-q"]
        places = ["--max-block-duration=2000h", folder / "history.txt", folder / "data"]
        subprocess.run([*backfill, *places], check=True, capture_output=True)
    job = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (folder / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    with running(
        "prometheus",
        f"--config.file={folder / 'config.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        "--storage.tsdb.retention.time=2y",
        f"--web.listen-address={address}",
        *flags,
    ):
        wait_for(f"http://{address}/-/ready")
        yield f"http://{address}"


@contextmanager
def node_exporter(*flags):
    """Yields its host and port."""
    address = f"127.0.0.1:{free_port()}"
    collectors = ("--collector.disable-defaults", "--collector.cpu", "--collector.uname")
    with running(
        "prometheus-node-exporter",
        f"--web.listen-address={address}",
        *collectors,
        "--collector.stat",
        *flags,
    ):
        wait_for(f"http://{address}/metrics")
        yield address
