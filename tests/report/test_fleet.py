import re

import click
import pytest
from msgspec.structs import replace

from patchcost.analysis import stages
from patchcost.model.comparison import StageRuns
from patchcost.model.fleet import Fleet, HostResult
from patchcost.model.status import Status, Vulnerability
from patchcost.model.updates import Pending
from patchcost.report import fleet, fleet_files
from support import runs

SAFE = Status((Vulnerability("mds", "mitigated", "Mitigation: Clear"),), {"kernel": "6.1.0-17"})
OPEN = replace(
    SAFE,
    vulnerabilities=(
        Vulnerability("spectre_v2", "partial", "Mitigation: Retpolines; BHI: Vulnerable"),
        Vulnerability("mds", "vulnerable", "Vulnerable"),
    ),
    pending=Pending(kernel="6.1.0-18"),
)


def shown(*hosts, **keys):
    return click.unstyle(fleet.render(Fleet(hosts=hosts, **keys)))


def compared(slowdown):
    sides = [
        StageRuns(
            label,
            [
                runs.suite(label, 400 * factor, 700 * factor, seed=seed + 9 * at)
                for seed in range(4)
            ],
        )
        for at, (label, factor) in enumerate({"before": 1.0, "after": slowdown}.items())
    ]
    return stages.compare_sides(sides)


def test_a_status_says_what_is_exposed_and_pending_and_never_takes_silence_for_safety():
    text = shown(
        HostResult(host="web", status=SAFE),
        HostResult(host="old", status=Status((), {})),
        HostResult(host="db", status=OPEN),
    )
    assert [line.split() for line in text.split("\n\n")[1].splitlines()[1:]] == [
        ["db", "2", "flaws", "kernel", "6.1.0-17"],
        ["web", "nothing", "none", "seen", "6.1.0-17"],
        ["old", "unknown", "none", "seen"],
    ]
    assert "Kernel 6.1.0-18 is installed and not yet running on db." in text
    assert "mds is vulnerable on db." in text and "1 fully mitigated" in text


def test_a_check_puts_the_slower_hosts_first_and_fits_the_screen():
    long_name = "node-17.rack-4.frankfurt.cluster.example.org"
    text = shown(
        HostResult(host="web", status=SAFE, comparison=compared(1.0)),
        HostResult(host=long_name, status=OPEN, comparison=compared(1.3)),
        HostResult(host="new\x1b[2J", status=SAFE),
        label="check-1",
    )
    assert text.startswith("Of 3 hosts: 1 slower, 1 not slower, 1 with a new baseline.")
    assert text.split("\n\n")[1].splitlines()[1] == long_name
    assert re.search(r"\+19% \(\d+\.\.\d+\) +slower", text)
    assert max(map(len, text.splitlines())) <= 80 and "new\\x1b[2J" in text


@pytest.mark.parametrize("form", ["text", "json", "md", "html", "csv"])
def test_a_file_has_the_hosts_that_failed_too_and_keeps_their_names_as_text(form):
    hosts = (
        HostResult(host="web", status=OPEN, comparison=compared(1.3)),
        HostResult(host="=<b>down", error="It did not answer."),
    )
    text = fleet_files.render(Fleet(hosts=hosts, label="check-1"), form, print).decode()
    assert all(word in text for word in ("It did not answer.", "slower", "mds", "6.1.0-18"))
    as_text = {"md": "=&lt;b&gt;down", "html": "=&lt;b&gt;down", "csv": "'=<b>down"}
    assert as_text.get(form, "=<b>down") in text
