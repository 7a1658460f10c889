"""A Windows Python under Wine, with the real Windows wheel installed by pip.

Python and the wheel's dependencies are kept in the user's cache. As a program, this runs its
arguments in that Windows: python tests/support/wine.py FOLDER patchcost status
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import platformdirs
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
# Python 3.12 crashes in a WMI query under Wine 8.
_PYTHON = "3.11"
_CONDA = (f"python={_PYTHON}", "sqlite")
# The pip of Linux overlooks what a dependency needs only on Windows, such as colorama.
# Later versions of jsonschema load a library that Wine 8 cannot.
_TOOLS = (
    "pip",
    "colorama",
    "pytest",
    "hypothesis",
    "jsonschema<4.18",
    "prometheus-client",
    "scipy",
)
# Debian's Wine sometimes fails to start a process. The likely cause is that the heap lands by
# chance on a fixed address that Wine needs, so address randomisation is turned off for it.
WINE = ("setarch", "--addr-no-randomize", "wine")


def _run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr


def _libraries():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [
        f"{each.name}{each.specifier}"
        for each in map(Requirement, listed)
        if not each.marker or each.marker.evaluate({"sys_platform": "win32"})
    ]


def windows_python():
    """The folder of conda-forge's Python, with the dependencies but without patchcost."""
    libraries = [*_libraries(), *_TOOLS]
    key = hashlib.sha256(repr([_CONDA, libraries]).encode()).hexdigest()[:8]
    kept = platformdirs.user_cache_path("patchcost-tests", ensure_exists=True) / f"windows-{key}"
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
                made = Path(folder, "python")
                channel = ("--platform", "win-64", "--override-channels", "-c", "conda-forge")
                _run("micromamba", "create", "--yes", "--prefix", made, *channel, *_CONDA)
                shutil.rmtree(made / "lib", ignore_errors=True)  # It would shadow Lib.
                _run(
                    *(sys.executable, "-m", "pip", "install", "--no-compile"),
                    *("--platform", "win_amd64", "--python-version", _PYTHON),
                    *("--only-binary=:all:", "--target", made / "Lib/site-packages", *libraries),
                )
                made.rename(kept)
    return kept


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Windows:
    """A Wine of its own in `folder`. Its user's home has a space and letters outside ASCII."""

    def __init__(self, folder):
        self.folder, self.python = folder, windows_python()
        self.drive = folder / "wine/drive_c"
        self.home = self.drive / "users/Zoë 测试"
        self.venv = self.home / "venv"
        # Wine hands its own environment on, and Windows must get none of ours.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "USER": self.home.name,
            "LC_ALL": "C.UTF-8",
            "PATCHCOST_NEVER_SWEEP": "1",
            "WINEPREFIX": str(folder / "wine"),
            "WINEDEBUG": "-all",
            # Without the last three, a new Wine offers downloads and writes menu entries.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
            "WINEPATH": ";".join(
                map(windows_path, [self.venv / "Scripts", self.python, self.python / "Library/bin"])
            ),
        }

    def boot(self):
        """Wine's own services must not hold the pipes of the first command.

        A new server counts as a new boot, so this one must outlast the first build of the wheel.
        """
        (self.folder / "wine").mkdir(parents=True, exist_ok=True)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        for words in (["wineserver", "--persistent=900"], [*WINE, "winecfg", "-v", "win10"]):
            subprocess.run(words, env=self.environment, stdin=subprocess.DEVNULL, **quiet)

    def install(self):
        with tempfile.TemporaryDirectory(dir=self.folder) as built:
            _run(sys.executable, ROOT / "hatch_build.py", "wheels", built, "x86_64-windows")
            (wheel,) = Path(built).glob("*.whl")
            sharing = ("--clear", "--system-site-packages", "--without-pip")
            self(self.python / "python.exe", "-m", "venv", *sharing, self.venv)
            self("python", "-m", "pip", "install", "--no-index", "--no-compile", wheel)

    def shut_down(self):
        subprocess.run(["wineserver", "--kill"], env=self.environment)

    def start(self, program, *words, env=None, **options):
        if program in ("python", "patchcost"):
            program = self.venv / f"Scripts/{program}.exe"
        words = [windows_path(w) if isinstance(w, Path) else str(w) for w in (program, *words)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*WINE, *words],
            env=self.environment | (env or {}),
            encoding="utf-8",
            errors="replace",
            **{"cwd": self.home, **pipes, **options},
        )

    def __call__(self, *words, status=0, seconds=600, **options):
        process = self.start(*words, **options)
        stdout, stderr = process.communicate(timeout=seconds)
        assert "Traceback" not in stderr and "has a bug" not in stderr, stderr
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)


if __name__ == "__main__":
    windows = Windows(Path(sys.argv[1]).absolute())
    windows.boot()
    if not windows.venv.exists():
        windows.install()
    sys.exit(windows.start(*sys.argv[2:], stdin=None, stdout=None, stderr=None).wait())
