"""Compiles the native core into the wheel. docs/platforms.md lists the targets.

python hatch_build.py                            the checkout's own core
python hatch_build.py TARGET OUTPUT              one target's core
python hatch_build.py wheels FOLDER [TARGET...]  wheels, for every target if none is named
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent
NATIVE = ROOT / "native"
BIN = "patchcost/core/bin"

# CFLAGS is ignored on purpose: other flags make another benchmark. The alignment keeps a change
# in one test from moving the loop of another across a cache line.
FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O2", "-falign-functions=64", "-Wall", "-Wextra"]
ZIG = [sys.executable, "-m", "ziglang", "cc"]


class System(NamedTuple):
    files: tuple[str, ...]  # the prefixes of its source files in native/platform
    flags: tuple[str, ...]
    core: str = "patchcost-core"


LINUX = System(("posix", "linux"), ("-pthread", "-s"))
WINDOWS = System(
    ("win32", "not_linux"),
    ("-D_WIN32_WINNT=0x0a00", "-municode", "-s", "-lntdll", "-lws2_32"),
    "patchcost-core.exe",
)
# Both zig and Apple's linker add the ad hoc signature that a core needs on Apple silicon.
MACOS = System(("posix", "darwin", "not_linux"), ("-DOS_DARWIN",))


class Target(NamedTuple):
    system: System
    triple: str  # zig's name for the target
    tag: str  # the wheel's platforms
    flags: tuple[str, ...] = ()  # the flags that tell another compiler what the triple tells zig


def linux_target(cpu: str) -> Target:
    # The core is static and needs no C library, so one wheel serves glibc and musl alike.
    tags = (f"{kind}_{cpu}" for kind in ("manylinux2014", "manylinux_2_17", "musllinux_1_1"))
    return Target(LINUX, f"{cpu}-linux-musl", ".".join(tags))


def macos_target(cpu: str, apple_name: str, oldest: str) -> Target:
    tag = f"macosx_{oldest.replace('.', '_')}_{apple_name}"
    return Target(MACOS, f"{cpu}-macos.{oldest}", tag, (f"-mmacosx-version-min={oldest}",))


TARGETS = {
    "x86_64-linux": linux_target("x86_64"),
    "aarch64-linux": linux_target("aarch64"),
    "x86_64-windows": Target(WINDOWS, "x86_64-windows-gnu", "win_amd64"),
    "x86_64-macos": macos_target("x86_64", "x86_64", "10.13"),
    "aarch64-macos": macos_target("aarch64", "arm64", "11.0"),
}


def named_target(name: str) -> Target:
    if name not in TARGETS:
        sys.exit(f"patchcost has no core for {name}. The targets are: {', '.join(TARGETS)}.")
    return TARGETS[name]


def own_target() -> Target:
    system, cpu = platform.system().lower(), platform.machine().lower()
    if system == "linux":
        # The system's compiler may have to link the core to this machine's C library.
        tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        return linux_target(cpu)._replace(tag=tag)
    cpu = {"amd64": "x86_64", "arm64": "aarch64"}.get(cpu, cpu)
    return named_target(f"{cpu}-{'macos' if system == 'darwin' else system}")


def system_compiler() -> list[str] | None:
    if os.environ.get("CC"):
        return shlex.split(os.environ["CC"], posix=os.name == "posix")
    # A compiler on a Windows PATH may be Cygwin's, or a clang that lacks Microsoft's headers.
    if platform.system() == "Windows":
        return None
    # Every Mac has a cc, which without the developer tools only offers to install them.
    tools = ["/usr/bin/xcode-select", "--print-path"]
    if platform.system() == "Darwin" and subprocess.run(tools, capture_output=True).returncode:
        return None
    compiler = next(([name] for name in ("cc", "gcc", "clang") if shutil.which(name)), None)
    # Some distributions ship no static C library. zig brings its own.
    if compiler and platform.system() == "Linux" and not links_statically(compiler):
        return None if platform.machine() in ("x86_64", "aarch64") else compiler
    return compiler


def links_statically(compiler: Sequence[str]) -> bool:
    with TemporaryDirectory() as folder:
        command = [*compiler, "-static", "-x", "c", "-o", f"{folder}/empty", "-"]
        return not subprocess.run(command, input=b"int main(){}", capture_output=True).returncode


def sources(system: System) -> list[str]:
    return sorted(
        path.relative_to(NATIVE).as_posix()
        for path in NATIVE.rglob("*.c")
        if path.parent.name != "platform" or path.name.startswith(system.files)
    )


def compile_core(target: Target, output: Path, compiler: Sequence[str] | None = None) -> None:
    strict = ["-Werror"] if os.environ.get("PATCHCOST_WERROR") else []
    output.parent.mkdir(parents=True, exist_ok=True)
    command = [*compiler, *target.flags] if compiler else [*ZIG, "-target", target.triple]
    command += [*FLAGS, *strict, "-o", str(output.absolute())]
    command += [*sources(target.system), *target.system.flags]
    # A static core runs on any node, and no update of the C library changes it between two stages.
    # zig links musl statically unasked.
    if compiler and target.system is LINUX:
        if links_statically(compiler):
            command.append("-static")
        else:
            print(
                "Warning: there is no static C library, so the core may not run on other hosts. "
                "For --ssh and --slurm, install glibc-static and build again.",
                file=sys.stderr,
            )
    subprocess.run(command, cwd=NATIVE, check=True)
    output.chmod(0o755)


def compile_for_checkout() -> None:
    target = own_target()
    compile_core(target, ROOT / "src" / BIN / target.system.core, system_compiler())


class CoreHook(BuildHookInterface):  # type: ignore[type-arg]
    """PATCHCOST_TARGET names another platform to build the wheel for."""

    def dependencies(self) -> list[str]:
        return ["ziglang"] if os.environ.get("PATCHCOST_TARGET") or not system_compiler() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        requested = os.environ.get("PATCHCOST_TARGET") if version != "editable" else None
        target = named_target(requested) if requested else own_target()
        build_data["tag"] = f"py3-none-{target.tag}"
        build_data["pure_python"] = False
        if version == "editable":
            compile_for_checkout()
            return
        self._scratch = TemporaryDirectory()
        core = Path(self._scratch.name, target.system.core)
        compile_core(target, core, None if requested else system_compiler())
        build_data["force_include"][str(core)] = f"{BIN}/{core.name}"


def build_wheels(folder: str, names: Sequence[str]) -> None:
    for name in names:
        os.environ["PATCHCOST_TARGET"] = name
        builder = WheelBuilder(str(ROOT))
        print(*builder.build(directory=str(Path(folder).absolute()), versions=["standard"]))


def main(words: Sequence[str]) -> None:
    match words:
        case []:
            compile_for_checkout()
        case ["wheels", folder, *names]:
            build_wheels(folder, names or list(TARGETS))
        case [name, output]:
            compile_core(named_target(name), Path(output))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
