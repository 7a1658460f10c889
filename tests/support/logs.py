"""Writes a made-up machine's journal and wtmp, with the real tools."""

import subprocess
from datetime import UTC, datetime

from support.tools import require


def day(number, hour=8):
    return datetime(2026, 5, number, hour, tzinfo=UTC)


def kernel_log(release, *lines, build="#1 SMP", parameters="ro quiet"):
    return [
        f"Linux version {release} (a@b) (gcc-12 (Debian) 12.2.0, GNU ld 2.40) {build}",
        f"Kernel command line: BOOT_IMAGE=/vmlinuz-{release} {parameters}",
        *lines,
    ]


def write_journal(root, logs_by_time):
    """The last of the boots is the present one."""
    (root / "var/log/journal").mkdir(parents=True)
    entries = [
        f"__REALTIME_TIMESTAMP={int(time.timestamp()) * 10**6 + number}\n"
        f"__MONOTONIC_TIMESTAMP={number}\n_BOOT_ID={int(time.timestamp()):032x}\n"
        f"_TRANSPORT=kernel\nSYSLOG_IDENTIFIER=kernel\n_HOSTNAME=db1\nMESSAGE={line}\n\n"
        for time, log in logs_by_time.items()
        for number, line in enumerate(log, 1)
    ]
    writer = require("/lib/systemd/systemd-journal-remote")
    words = [writer, f"--output={root}/var/log/journal/system.journal", "-"]
    subprocess.run(words, input="".join(entries), text=True, check=True, capture_output=True)
    (root / "proc/sys/kernel/random").mkdir(parents=True, exist_ok=True)
    (root / "proc/sys/kernel/random/boot_id").write_text(
        f"{int(max(logs_by_time).timestamp()):032x}"
    )


def write_wtmp(root, releases_by_time, name="wtmp"):
    records = "".join(
        f"[2] [00000] [~~  ] [reboot  ] [~           ] [{release}] [0.0.0.0        ] "
        f"[{time:%Y-%m-%dT%H:%M:%S},000000+00:00]\n"
        for time, release in releases_by_time.items()
    )
    (root / "var/log").mkdir(parents=True, exist_ok=True)
    words = [require("utmpdump"), "--reverse", "--output", root / "var/log" / name]
    subprocess.run(words, input=records, text=True, check=True, capture_output=True)
