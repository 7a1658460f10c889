"""How often an unchanged build passes the gate on a busy machine, beside an earlier release.

`bench_passing.py COMMIT [TRIES]` takes that release from this repository. Each of the 8 tries takes
45 s, and the releases take turns.
"""

import os
import shlex
import subprocess
import sys
from collections import Counter

import setting
from bench_runs import COMMANDS, neighbour

RELEASE, LIMIT, SECONDS = "17c5cc0", "20", "5"


def checkout(commit, folder):
    archive = subprocess.check_output(["git", "-C", setting.ROOT, "archive", commit])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run([sys.executable, "hatch_build.py"], cwd=folder, check=True, capture_output=True)
    return folder / "src"


def main(folder, commit=RELEASE, tries="8"):
    setting.announce(f"Unchanged builds beside a neighbour, with --fail-above {LIMIT}")
    sources = {"today": setting.ROOT / "src", commit: checkout(commit, folder)}
    codes = {(name, way): Counter() for way in ("run --baseline", "ab") for name in sources}

    def exit_code(name, *words):
        environment = {"PYTHONPATH": str(sources[name]), "PATCHCOST_STORE": str(folder / name)}
        argv = setting.measured([*setting.PATCHCOST, words[0], "--time", SECONDS, *words[1:]])
        return subprocess.run(argv, env=os.environ | environment, capture_output=True).returncode

    gate = ["--fail-above", LIMIT]
    with neighbour():
        for number in range(int(tries)):
            command = list(COMMANDS.values())[number % len(COMMANDS)]
            for name in sources:
                exit_code(name, "run", f"{number}-0", "--", *command)
                for later in (1, 2):
                    labels = f"{number}-{later}", "--baseline", f"{number}-{later - 1}"
                    code = exit_code(name, "run", *labels, *gate, "--", *command)
                    codes[name, "run --baseline"][code] += 1
                twice = [shlex.join(command)] * 2
                codes[name, "ab"][exit_code(name, "ab", *gate, *twice)] += 1
    for (name, way), counts in codes.items():
        print(f"{way}, {name}: {counts[0]} of {counts.total()} passed, and {counts[1]} failed")


if __name__ == "__main__":
    with setting.folder([]) as work_folder:
        main(work_folder, *sys.argv[1:])
