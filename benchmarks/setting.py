"""What the benchmarks share: tools, the machine's description, and how a step is started."""

import compileall
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import patchcost

ROOT = Path(__file__).parents[1]
PATCHCOST = [sys.executable, "-m", "patchcost"]

# pip compiles a package as it installs it, so the benchmarks must not time that work.
compileall.compile_dir(Path(patchcost.__file__).parent, quiet=1)


def measured(argv: Sequence[object]) -> list[str]:
    """Puts BENCH_PREFIX, such as `flock FILE`, before a step that needs the machine to itself."""
    return [*shlex.split(os.environ.get("BENCH_PREFIX", "")), *map(str, argv)]


@contextmanager
def folder(arguments: Sequence[str]) -> Iterator[Path]:
    """Yields the folder that the arguments name, so a benchmark can resume, or a temporary one."""
    with tempfile.TemporaryDirectory() as temporary:
        path = Path(arguments[0] if arguments else temporary).absolute()
        path.mkdir(exist_ok=True)
        yield path


def output(argv: Sequence[object]) -> str:
    return subprocess.run(
        list(map(str, argv)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def compiled(source: Path, folder: Path) -> Path:
    compiler = ["cc"] if shutil.which("cc") else [sys.executable, "-m", "ziglang", "cc"]
    program = folder / source.stem
    subprocess.run([*compiler, "-O2", "-Wall", "-Werror", "-o", program, source], check=True)
    return program


def slow_syscalls(folder: Path) -> Path:
    """Builds the stand-in patch: `slow-syscalls STEPS COMMAND...` adds a fixed cost per call."""
    return compiled(ROOT / "tests/support/slow-syscalls.c", folder)


def switcher(folder: Path, needed: Sequence[str] = ("0", "1")) -> Path | None:
    """Builds `switched WHICH COMMAND...`, if this kernel offers each needed WHICH."""
    program = compiled(ROOT / "benchmarks/switched.c", folder)
    if any(subprocess.run([program, which, "true"]).returncode for which in needed):
        print("Skipped: this machine does not offer the switch ssbd or indirect-branch.")
        return None
    return program


def guest_kernel() -> str:
    """The image of Debian's kernel, which the tests' own helper downloads and unpacks."""
    sys.path.append(str(ROOT / "tests"))
    from support.guest import unpacked

    return str(next(unpacked("linux-image-amd64").glob("boot/vmlinuz-*")))


def announce(title: str) -> None:
    facts = patchcost.status().environment
    print(f"\n== {title}\n{facts.get('cpu')}, {os.cpu_count()} CPUs, Linux {facts.get('kernel')}")
