"""Moves files through a shell's standard input and output, since a minimal host has no tar."""

import os
import secrets
import shlex
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

_SEND = """\
send() {{
    for file in "$1"/* "$1"/.[!.]*; do
        if [ -h "$file" ]; then
            continue
        elif [ -d "$file" ]; then
            send "$file" || return
        elif [ -f "$file" ]; then
            printf '{0}%s{0}' "$file" && cat "$file" || return
        fi
    done
}}
send . && printf {0}
"""


def new_boundary() -> str:
    return f"patchcost-{secrets.token_hex(16)}"


def receiving(files: Mapping[str, bytes]) -> str:
    """POSIX sh that writes these files into "$work", from their contents on its input."""
    lines = []
    if files:
        lines.append(f'head -c {sum(map(len, files.values()))} >"$work/.parcel" || exit 2')
    start = 1
    for name, content in files.items():
        path = f'"$work"/{shlex.quote(name)}'
        copy = f'tail -c +{start} "$work/.parcel" 2>/dev/null | head -c {len(content)} >{path}'
        lines.append(f"{copy} && chmod 700 {path} || exit 2")
        start += len(content)
    return "\n".join(lines)


def sending(boundary: str) -> str:
    """POSIX sh that prints the name and content of every file below the present folder."""
    return _SEND.format(boundary)


def split(printed: bytes, boundary: str) -> dict[bytes, bytes] | None:
    """The contents by name, or None if they are cut off. A greeting around them is dropped."""
    parts = printed.split(boundary.encode())
    return None if len(parts) % 2 else dict(zip(parts[1:-1:2], parts[2:-1:2], strict=True))


def save(files: Mapping[bytes, bytes], into: Path) -> None:
    """Writes only into the folder, whatever names the far machine sent."""
    for name, content in files.items():
        path = PurePosixPath(os.fsdecode(name))
        if path.parts and not path.is_absolute() and ".." not in path.parts and b"\0" not in name:
            (into / path).parent.mkdir(parents=True, exist_ok=True)
            (into / path).write_bytes(content)
