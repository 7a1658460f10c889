import csv
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import patchcost
from patchcost.errors import PatchcostError
from patchcost.importers import listings
from patchcost.importers.document import Document
from patchcost.report.status import render
from support.tools import require, shared

FIXTURES = sorted((Path(__file__).parent / "fixtures").iterdir())
FOLDER = "/sys/devices/system/cpu/vulnerabilities"
MACHINE = {
    "l1tf": "not_affected",
    "mds": "partial",
    "meltdown": "mitigated",
    "spectre_v2": "vulnerable",
}
WINDOWS = MACHINE | {"mds": "unknown", "gather_data_sampling": "mitigated"}


def read(text):
    return listings.read(Document("listing", text if isinstance(text, bytes) else text.encode()))


def states(status):
    return {each.name: each.state for each in status.vulnerabilities}


def test_every_public_listing_gives_its_expected_states():
    folder = shared("samples/status")
    rows = list(csv.DictReader((folder / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t"))
    found = [states(patchcost.read_status(folder / row["file"])).get(row["name"]) for row in rows]
    assert rows and found == [row["state"] for row in rows]


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.name)
def test_every_tool_describes_one_machine_alike_however_it_is_saved(path):
    text = path.read_text()
    for saved in (
        text,
        text.replace("\n", "\r\n").encode("utf-16"),
        text.replace("\n", "\n\n"),
        "From the web server:\n```\n$ sudo check\n\x1b[0m" + text + "```\nIs it vulnerable?\n",
    ):
        assert states(read(saved)) == (WINDOWS if path.stem == "windows" else MACHINE)


@pytest.mark.parametrize(
    "command",
    [
        f"grep -r . {FOLDER}/",
        f"cd {FOLDER}; grep . *",
        f"tail -n+1 {FOLDER}/*",
        f"cd {FOLDER}; head *",
        f'for f in {FOLDER}/*; do echo "$ cat $f"; cat $f; echo; done',
        f'cd {FOLDER}; for f in *; do printf "%-30s %s\\n" $f "$(cat $f)"; done',
        "lscpu",
        "lscpu -J",
    ],
)
def test_a_listing_of_this_machine_agrees_with_its_own_status(command):
    require("lscpu")
    own = states(patchcost.status())
    if not own:
        pytest.skip("this kernel reports no vulnerabilities")
    output = subprocess.run(command, shell=True, capture_output=True, check=True).stdout
    assert states(read(output)) == own


@pytest.mark.parametrize("width", range(14, 46))
def test_lscpu_may_wrap_at_any_letter(width):
    detail = "Mitigation; Clear CPU buffers; SMT vulnerable"
    pieces = [detail[at : at + width] for at in range(0, len(detail), width)]
    status = read("Flags:  " + "x" * width + "\n        y\n  Mds:  " + "\n        ".join(pieces))
    assert [(each.state, each.detail) for each in status.vulnerabilities] == [("partial", detail)]


@pytest.mark.parametrize("label", [f"{FOLDER}/mds:", "Vulnerability Mds:      ", "  Mds:   "])
@pytest.mark.parametrize("end", [" SMT\nvulnerable", "\nSMT vulnerable"])
def test_a_state_that_a_mailer_wrapped_keeps_its_end(label, end):
    assert states(read(f"{label}Mitigation: Clear CPU buffers;{end}\n")) == {"mds": "partial"}


@pytest.mark.parametrize(
    ("words", "state"), [("KVM: VMX disabled", "mitigated"), ("KVM: Vulnerable", "vulnerable")]
)
def test_inxi_leaves_the_word_mitigation_out_of_kvms_state(words, state):
    assert states(read(f"Type: itlb_multihit status: {words}\n")) == {"itlb_multihit": state}


def test_translated_labels_and_new_names_are_kept():
    text = "Vulnérabilité Spectre v2 : Vulnerable\nVulnerability Brand new: Mitigation; magic\n"
    assert states(read(text)) == {"spectre_v2": "vulnerable", "brand_new": "mitigated"}


def test_old_phoronix_notes_have_no_names():
    text = "Security Notes: KPTI + __user pointer sanitization + Full generic retpoline Protection"
    assert states(read(text)) == dict.fromkeys(
        ["meltdown", "spectre_v1", "spectre_v2"], "mitigated"
    )


def test_the_checker_names_flaws_that_linux_does_not_list():
    status = read("CVE-2017-5754: OK (Mitigation: PTI)\nCVE-2023-20593: VULN (old microcode)\n")
    assert states(status) == {"meltdown": "mitigated"}
    assert "CVE-2023-20593" in status.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "meltdown:Vulnerable\nmeltdown:Mitigation: PTI\n",
        "CVE-2017-5754: VULN (no PTI)\nCVE-2017-5754: OK (Mitigation: PTI)\n",
        "BTIWindowsSupportEnabled : False\nBTIWindowsSupportEnabled : True\n",
    ],
)
def test_before_and_after_in_one_file_are_refused(text):
    with pytest.raises(PatchcostError, match=r"line 2: .*several machines"):
        read(text)


def test_states_without_names_are_refused():
    with pytest.raises(PatchcostError, match=r"grep \. /sys"):
        read("Mitigation: PTI\nVulnerable\nMitigation: Retpolines\nKVM: Mitigation: VMX disabled\n")


@settings(max_examples=300)
@given(st.sampled_from(FIXTURES), st.data())
def test_no_damage_gives_a_traceback(path, data):
    content = path.read_bytes()
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        extra = data.draw(st.binary(max_size=3) | st.sampled_from([b"\n", b":", b"null", b'"']))
        content = content[:at] + extra + content[at + data.draw(st.integers(0, 60)) :]
    with suppress(PatchcostError):
        assert render(read(content)).strip()


def test_the_command_reads_standard_input(cli):
    with FIXTURES[0].open() as listing:
        shown = cli.json("status", "--from", "-", stdin=listing)
    assert {each["name"]: each["state"] for each in shown["vulnerabilities"]} == MACHINE
    assert "Cannot read absent" in cli.error("status", "--from", "absent")


def modules_loaded_by(command):
    code = f"import sys, patchcost.cli.commands.{command}; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_plain_status_loads_no_importer():
    loaded = modules_loaded_by("status")
    assert not [name for name in loaded if name.startswith("patchcost.importers")]


@pytest.mark.parametrize("command", ["ab", "check"])
def test_a_command_that_reads_no_file_starts_without_their_readers(command):
    loaded = modules_loaded_by(command)
    assert f"patchcost.cli.commands.{command}" in loaded
    assert not {"patchcost.importers.table", "patchcost.importers.registry"} & set(loaded)


def test_words_of_the_future_are_unknown_and_not_dropped():
    found = states(read("  Mds:       Contained by magic\n  Meltdown:  Not affected\n"))
    assert found == {"mds": "unknown", "meltdown": "not_affected"}


def test_a_wrapped_state_of_retbleed_is_read_whole():
    opening = "Mitigation: untrained return thunk; SMT"
    [found] = read(f"{FOLDER}/retbleed:{opening}\nenabled with STIBP protection\n").vulnerabilities
    assert found.detail == f"{opening} enabled with STIBP protection"


@pytest.mark.parametrize(
    "end", ["Store\nBypass disabled via prctl", "Store B=\nypass disabled via prctl\nca=\nlls"]
)
def test_a_line_of_dmesg_that_a_mailer_wrapped_keeps_its_end(end):
    status = read(f"[    0.368754] Speculative Store Bypass: Mitigation: Speculative {end}\n")
    [flaw] = status.vulnerabilities
    assert flaw.detail == "Mitigation: Speculative Store Bypass disabled via prctl"


@pytest.mark.parametrize("value", ["**False**", "`False`", "*False*", "_False_"])
def test_emphasis_hides_no_value(value):
    assert states(read(f"KVAShadowRequired : {value}\n")) == {"meltdown": "not_affected"}


def test_a_flaw_whose_state_cannot_be_read_is_named_by_its_line():
    status = read("mds: Not affected\nl1tf: PTE Inversion\n")
    assert states(status) == {"mds": "not_affected", "l1tf": "unknown"}
    assert "Line 2" in status.warnings[0]
