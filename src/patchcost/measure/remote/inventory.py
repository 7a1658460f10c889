"""The hosts of an Ansible inventory. Ansible's own programs read it, whatever its format."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from patchcost.core import process
from patchcost.errors import PatchcostError
from patchcost.measure.remote import ssh

# Without these, Ansible only warns of a file that it cannot read or a pattern that fits nothing.
_STRICT = {
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_HOST_PATTERN_MISMATCH": "error",
    "ANSIBLE_NOCOLOR": "true",
    "ANSIBLE_FORCE_COLOR": "false",
    "ANSIBLE_VERBOSITY": "0",
}
# The variables for each flag of ssh. As in Ansible, the last one that is set counts.
_FLAGS = {
    "-p": ("ansible_port", "ansible_ssh_port"),
    "-l": ("ansible_user", "ansible_ssh_user"),
    "-i": ("ansible_private_key_file", "ansible_ssh_private_key_file"),
}
_FREE_ARGUMENTS = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")
_BY_SSH = ("ssh", "smart", "paramiko", "paramiko_ssh")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_DEEPEST_REFERENCE = 10


def read(file: Path, limit: str | None = None) -> list[ssh.Host]:
    """Each host has its name in the inventory. `limit` is a pattern, as Ansible's --limit takes."""
    if not file.exists():
        raise PatchcostError(f"There is no inventory {file}. Name its file or folder.")
    source = ["--inventory", str(file.absolute())]
    listing = _ask("ansible-inventory", [*source, "--list"], file)
    groups = json.loads(listing, object_hook=lambda value: value.get("__ansible_unsafe", value))
    variables = groups.pop("_meta", {}).get("hostvars", {})
    names = sorted({name for group in groups.values() for name in group.get("hosts", ())})
    if limit is not None and names:
        # Before release 2.15, ansible-inventory has no --limit. This connects to no host.
        lines = _ask("ansible", ["all", *source, f"--limit={limit}", "--list-hosts"], file)
        chosen = {line.strip() for line in lines.splitlines()} if limit.strip() else set()
        names = [name for name in names if name in chosen]
    if not names:
        fitting = "" if limit is None else f" that fits --limit {limit!r}"
        raise PatchcostError(
            f"The inventory {file} has no host{fitting}. This shows what it has: "
            f"ansible-inventory -i {shlex.quote(str(file))} --graph"
        )
    return [_host(name, variables.get(name, {}), file) for name in names]


def _ask(program: str, words: list[str], file: Path) -> str:
    if not shutil.which(program):
        raise PatchcostError(
            f"--inventory needs {program} on the PATH. Install ansible-core, or name the hosts "
            "with --ssh."
        )
    with tempfile.TemporaryFile() as errors:
        done = subprocess.run(
            [program, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | _STRICT,
            check=False,
        )
        if done.returncode:
            raise PatchcostError(
                f"Ansible cannot list the hosts of {file}:{process.tail_of(errors)}"
            )
    return done.stdout.decode(errors="replace")


def _host(name: str, variables: Mapping[str, Any], file: Path) -> ssh.Host:
    """A host that cannot be reached from its variables gets an obstacle, and stops no other."""

    def value(*keys: str) -> str:
        key = next((key for key in reversed(keys) if variables.get(key) is not None), None)
        return _filled(key, {"inventory_hostname": name, **variables}) if key else ""

    try:
        if (connection := value("ansible_connection") or "ssh").split(".")[-1] not in _BY_SSH:
            raise ValueError(f"its connection is {connection}, and patchcost uses only SSH")
        # The prompts of many hosts would be mixed up on one terminal.
        options = ["-o", "BatchMode=yes"]
        for flag, keys in _FLAGS.items():
            if setting := value(*keys):
                options += flag, setting
        for key in _FREE_ARGUMENTS:
            options += shlex.split(value(key))
        address = value("ansible_host", "ansible_ssh_host") or name
        if not ssh.is_address(address):
            raise ValueError(f"{address!r} is no host name")
    except ValueError as error:
        obstacle = f"{name} cannot be reached: {error}. Leave it out with --limit, or use --ssh."
        return ssh.Host(name, obstacle=obstacle)
    return ssh.Host(name, tuple(options), address, inventory=str(file.absolute()))


def _filled(key: str, variables: Mapping[str, Any]) -> str:
    """ansible-inventory leaves templates as they are. This fills those that name a variable."""
    text = variables[key]
    if isinstance(text, dict):
        raise ValueError(f"its {key} is in a vault")
    for _ in range(_DEEPEST_REFERENCE):
        text = _VARIABLE.sub(lambda match: str(variables.get(match[1], match[0])), str(text))
    if "{{" in text or "{%" in text or "__ansible_vault" in text:
        raise ValueError(f"its {key} is a template that only a play can fill in")
    return str(text)
