"""Real servers on loopback, each with its own load tool, and an emulated guest."""

import math
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev

import psutil
import pytest
import setting

from patchcost.stats import paired

CLIENTS = 20
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
_LONGEST_LOAD_SECONDS = 120


def _start(argv, **options):
    return subprocess.Popen(list(map(str, argv)), **_QUIET, **options)


class Server:
    """`prefix` is a wrapper, such as the stand-in patch. Only the server runs under it."""

    # A burst of this many requests takes about a fifth of a second.
    burst = 10_000

    def __init__(self, folder, prefix=()):
        self.prefix = prefix
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        self.home = Path(tempfile.mkdtemp())
        self.home.chmod(0o755)
        self.process = _start([*self.prefix, *self.command()], cwd=self.home)
        self.pid = self.process.pid
        for _ in range(200):
            time.sleep(0.1)
            if self.is_ready():
                return self
        self.__exit__()
        raise RuntimeError(f"{type(self).__name__} did not start.")

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.home)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    @contextmanager
    def loaded(self, clients=CLIENTS, flags=()):
        with _start(["timeout", _LONGEST_LOAD_SECONDS, *self.load(None, clients, flags)]) as load:
            try:
                time.sleep(1)
                yield
            finally:
                load.terminate()

    def cpu_seconds(self):
        """The first process's own time is exact. That of children which ended is in ticks."""
        ended = psutil.Process(self.pid).cpu_times()
        own = int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0]) / 1e9
        return own + ended.children_user + ended.children_system

    def cpu_of_burst(self):
        before = self.cpu_seconds()
        _start(self.load(self.burst, CLIENTS, ())).wait()
        time.sleep(0.03)
        return self.cpu_seconds() - before


class Redis(Server):
    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", ""]

    def load(self, requests, clients, flags):
        size = ["-n", requests or 10**9, "-c", clients]
        return ["redis-benchmark", "-p", self.port, "-q", "-t", "get", *size, *flags]


class Nginx(Server):
    burst = 5000

    def command(self):
        (self.home / "index.html").write_text("x" * 1000)
        (self.home / "conf").write_text(
            "daemon off; master_process off; pid pid; events {} http { access_log off; "
            f"server {{ listen 127.0.0.1:{self.port}; root {self.home}; }} }}"
        )
        return ["nginx", "-p", self.home, "-c", "conf", "-e", "errors"]

    def load(self, requests, clients, flags):
        size = ["-n", requests or 20_000_000, "-c", clients]
        return ["ab", "-k", *size, *flags, f"http://127.0.0.1:{self.port}/"]


class PostgreSQL(Server):
    burst = 8000

    def command(self):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        shutil.chown(self.home, "postgres")
        _start([*user, programs / "initdb", "-N", "-A", "trust", "data"], cwd=self.home).wait()
        address = ["-h", "127.0.0.1", "-p", self.port, "-k", self.home]
        return [*user, programs / "postgres", "-D", "data", *address]

    def _client(self):
        return ["pgbench", "-h", "127.0.0.1", "-p", self.port, "-U", "postgres"]

    def is_ready(self):
        return _start([*self._client(), "-i", "postgres"]).wait() == 0

    def load(self, requests, clients, flags):
        clients //= 5
        size = ["-t", requests // clients] if requests else ["-T", _LONGEST_LOAD_SECONDS]
        return [*self._client(), "-n", "-S", "-c", clients, *size, *flags, "postgres"]


def cpu_cost(kind, folder, first, second, starts, seconds=3):
    """The extra CPU time of the second server for the same requests, taken in pairs as ab does.

    Two servers differ by several percent with no cause, so both are started many times, and they
    take turns to start first. Returns the cost and its standard error.
    """
    logs = []
    for number in range(starts):
        plain, patched = kind(folder, first), kind(folder, second)
        earlier, later = (patched, plain) if number % 2 else (plain, patched)
        with earlier, later:
            times, end = {plain: [], patched: []}, time.monotonic() + seconds
            while time.monotonic() < end:
                for server in random.sample(list(times), 2):
                    times[server].append(server.cpu_of_burst())
        logs.append(math.log(sum(times[patched]) / sum(times[plain])))
    return math.expm1(fmean(logs)), stdev(logs) / math.sqrt(starts)


def cost_of_observing(folder, pairs=600):
    """Two servers take turns, and one of them is observed all the while. Then they swap."""
    times = {False: [], True: []}
    with Redis(folder) as first, Redis(folder) as second:
        for watched in (first, second):
            run = ["run", "burden", "--store", folder / "burden", "--time", 600]
            with _start([*setting.PATCHCOST, *run, "--pid", watched.pid]) as observer:
                time.sleep(2)
                for _ in range(pairs // 2):
                    for server in random.sample([first, second], 2):
                        start = time.perf_counter()
                        _start(server.load(server.burst, CLIENTS, ())).wait()
                        times[server is watched].append(time.perf_counter() - start)
                assert observer.poll() is None
                observer.terminate()
    low, high = paired.typical(times[False], times[True]).ratio_interval
    return f"{(low * high) ** 0.5 - 1:+.1%} ({low - 1:+.1%}..{high - 1:+.1%})"


@contextmanager
def guest(folder, parameters):
    """Boots the tests' small emulated guest, and yields its name for --ssh."""
    sys.path.append(str(setting.ROOT / "tests"))
    from support import guest as small

    shutil.rmtree(folder, ignore_errors=True)
    with pytest.MonkeyPatch.context() as patch:
        qemu, boot = small.build(folder, patch)
        *kernel, usual = small.direct(boot)
        with _start([*qemu, *kernel, f"{usual} {parameters}"]) as machine:
            try:
                for _ in range(60):
                    if _start(["ssh", "guest", "true"]).wait() == 0:
                        break
                    time.sleep(1)
                yield "guest"
            finally:
                machine.kill()
