"""`predict` against what `ab` then measures, on thirteen real programs. It takes about 13 minutes.

The patches are slow-syscalls, which is the model's easiest case, and the two real per-process
switches. It needs root, to count a server's calls. Name programs as arguments to try only those.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import setting

STEPS = 1000
PORT = 5432  # Only part of the name of a socket in our own folder.
PATCHES = ("slow-syscalls", "ssbd", "indirect-branch")

# The method was fixed with the first eight, and only then tried on the rest.
PROGRAMS = {
    "gzip": ["gzip", "-kf", "text"],
    "find": ["find", *["tree"] * 8, "-size", "+1M"],
    "sqlite": ["sh", "-c", "rm -f rows.db; exec sqlite3 rows.db < rows.sql"],
    "postgresql": ["pgbench", "-n", "-S", "-t", "1000"],
    "cc": ["cc", "-O2", "-D_GNU_SOURCE", "-c", setting.ROOT / "native/harness.c"],
    "grep": ["grep", "-rc", "abc", *["tree"] * 4],
    "tar-pipe": ["sh", "-c", "tar cf - tree tree tree tree | sha256sum"],
    "redis": ["sh", "-c", 'exec redis-benchmark -s "$PGHOST/redis" -c 1 -n 2000 -t get -q'],
    "git": ["git", "-C", "tree", "status", "--short"],
    "python": [sys.executable, "-I", "-c", "import asyncio, decimal, http.server, unittest"],
    "diff": ["diff", "-r", "tree", "twin"],
    "xargs": ["sh", "-c", "find tree -type f | xargs -n 100 md5sum"],
    "read-loop": ["sh", "-c", "while read line; do :; done < rows.sql"],
}
SERVERS = ("postgresql", "redis")
# The stand-in and the switches each get this long. A client and its server scatter more, so they
# get three times as long.
AB_SECONDS = 12


def make_data(folder):
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghij", k=chance.randint(2, 9))) for _ in range(5000)]
    (folder / "text").write_text(" ".join(chance.choices(words, k=200_000)))
    for number in range(4000):
        file = folder / f"tree/{number % 200}/{number}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(" ".join(chance.choices(words, k=300)))
    shutil.copytree(folder / "tree", folder / "twin")
    for words_of_git in ("init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm a"):
        subprocess.run(["git", "-C", "tree", *words_of_git.split()], check=True)
    (folder / "tree/.git").rename(folder / "git")
    os.environ["GIT_DIR"] = str(folder / "git")
    rows = (f"insert into t values('{word}');" for word in words[:1500])
    (folder / "rows.sql").write_text("pragma synchronous=off; create table t(x);" + "\n".join(rows))


def start(program, home, prefix, stack):
    """Starts a server whose socket is in `home`, and which listens on nothing else."""
    home.mkdir()
    shutil.chown(home, "nobody")
    quietly = {"user": "nobody", "cwd": home, "stdout": subprocess.DEVNULL}
    if program == "redis":
        argv, socket = ["redis-server", "--port", 0, "--unixsocket", "redis", "--save", ""], "redis"
    else:
        tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
        init = [tools / "initdb", "-N", "-A", "trust", "-U", "postgres", "data"]
        subprocess.run(init, check=True, **quietly)
        argv = [tools / "postgres", "-D", "data", "-k", home, "-h", "", "-c", "fsync=off"]
        socket = f".s.PGSQL.{PORT}"
    server = subprocess.Popen(
        list(map(str, [*prefix, *argv])), stderr=subprocess.DEVNULL, **quietly
    )
    stack.callback(server.wait)
    stack.callback(server.terminate)
    while not (home / socket).exists():
        assert server.poll() is None, f"{program} did not start"
        time.sleep(0.1)
    if program == "postgresql":
        while subprocess.run(["pg_isready", "-q", "-h", home]).returncode:
            assert server.poll() is None, f"{program} did not start"
            time.sleep(0.1)
        subprocess.run(["pgbench", "-iq", "-h", home], check=True, capture_output=True)
    return server.pid


def patchcost(command, *words, prefix=()):
    argv = [*prefix, *setting.PATCHCOST, command, "--format=json", *words]
    return json.loads(setting.output(setting.measured(argv)))


def variant_flags(variants):
    return [f"--variant={variant}" for variant in variants]


def main(programs, folder):
    setting.announce("predict against ab")
    os.chdir(folder)
    folder.chmod(0o755)
    os.environ.update(
        PATCHCOST_STORE=str(folder / "store"), PGUSER="postgres", PGDATABASE="postgres"
    )
    make_data(folder)
    prefixes = [[], [setting.slow_syscalls(folder), STEPS]]
    if switched := setting.switcher(folder):
        prefixes += [[switched, 0], [switched, 1]]
    patches = PATCHES[: len(prefixes) - 1]
    for label, prefix in zip(("plain", *patches), prefixes, strict=True):
        patchcost("run", label, "--copies=1", "--time=15", prefix=prefix)

    print(f"{'':11}{'patch':16}{'predicted':>24}{'measured':>24}  target  interval")
    for name in programs:
        with ExitStack() as stack:
            wrappers, watch = [" ".join(map(str, prefix)) for prefix in prefixes], []
            variants = ["plain", f"wrap:{wrappers[1]}", *(f"{name}=on" for name in patches[1:])]
            if name in SERVERS:
                homes = [folder / f"{name}{number}" for number in range(len(prefixes))]
                pids = [start(name, *server, stack) for server in zip(homes, prefixes, strict=True)]
                os.environ["PGHOST"], watch = str(homes[0]), [f"--pid={pids[0]}"]
                variants = [
                    f"wrap:{wrapper} env PGHOST={home}"
                    for wrapper, home in zip(wrappers, homes, strict=True)
                ]
            command = ["--", *PROGRAMS[name]]
            predictions = [
                patchcost("predict", "plain", patch, f"--time={seconds}", *watch, *command)
                for patch, seconds in zip(patches, (4, 1, 1), strict=False)
            ]
            seconds = f"--time={AB_SECONDS * (3 if name in SERVERS else 1)}"
            stages = [
                stage
                for chosen in (variants[:2], [variants[0], *variants[2:]])
                if chosen[1:]
                for stage in patchcost("ab", *variant_flags(chosen), seconds, *command)["stages"]
            ]
        for patch, predicted, stage in zip(patches, predictions, stages, strict=True):
            truth = stage["rows"][0]
            hit = abs(predicted["cost"] - truth["cost"]) <= max(0.03, abs(truth["cost"]) / 5)
            low, high = predicted["cost_interval"]
            held = "holds" if low <= truth["cost"] <= high else "MISSES"
            warned = any("plain computation" in warning for warning in predicted["warnings"])
            print(
                f"{name:11}{patch:16}{shown(predicted):>24}{shown(truth):>24}  "
                f"{'met' if hit else 'MISSED':8}{held}{', warned' if warned else ''}",
                flush=True,
            )


def shown(result):
    low, high = (100 * end for end in result["cost_interval"])
    return f"{result['cost']:+.1%} ({low:.1f}..{high:.1f})"


if __name__ == "__main__":
    if os.geteuid():
        sys.exit("This benchmark needs root, to count the system calls of a server.")
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or PROGRAMS, Path(scratch))
