import pytest

from patchcost import PatchcostError
from patchcost.workloads.suites import storage
from patchcost.workloads.traces import text

GOOD = """patchcost-trace 1
# a comment
file docs/letter 5000
open 7 docs/letter
read 7 4096 4096
close 7
create 7 docs/new
write 7 0 100
rename docs/new docs/letter
"""


def test_reads_end_with_the_file_and_handles_are_closed():
    trace = text.parse(GOOD, "t")
    assert trace.moved_bytes == 904 + 100
    assert [step.verb for step in trace.steps][-2:] == ["rename", "close"]
    assert (trace.folders, trace.spoiled_files) == (("docs",), ("docs/letter",))
    assert text.parse(text.render(trace), "t") == trace


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_trace_saved_on_windows_is_the_same_trace(tmp_path, encoding):
    (tmp_path / "t").write_bytes(GOOD.replace("\n", " \r\n\r\n").encode(encoding))
    assert text.read(tmp_path / "t") == text.parse(GOOD, "t")


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("create 1 /tmp/outside", "inside the scratch folder"),
        ("file a/../../outside 1", "inside the scratch folder"),
        ("file a 1\nrename a ../outside", "inside the scratch folder"),
        ("symlink a b", "starts with one of"),
        ("read 1 0", "read HANDLE OFFSET BYTES"),
        ("file a -1", "no whole number"),
        ("file a 1,024", "no whole number"),
        ("file a 999999999999999", "4 TiB"),
        ("stat " + "a/" * 100 + "a", "deep"),
        ("open 1 a", "no file a"),
        ("read 1 0 1", "not open"),
        ("create 1 a\ncreate 1 b", "open already"),
        ("file a 1\nopen 1 a\nwrite 1 0 1", "only for reading"),
        ("create 1 a/b", "no folder a"),
        ("file a/b 1\nrmdir a", "not empty"),
        ("file a 1\nfile a/b 1", "there already"),
        ("folder a\ncreate 1 a", "is a folder"),
        ("mkdir a\nfile a/b 1", "from the start"),
        ("\n".join(f"create {n} f" for n in range(257)), "at most 256"),
    ],
)
def test_a_bad_step_is_named_with_its_line(lines, reason):
    last = lines.count("\n") + 2
    with pytest.raises(PatchcostError, match=rf"^t, line {last} .*{reason}"):
        text.parse(f"{text.HEADER}\n{lines}\n", "t")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is not a trace"),
        (b"\x7fELF\xff\xfe", "is not a trace"),
        (b"patchcost-trace 2\n", "Upgrade"),
        (b"patchcost-trace 1\nfile a 1\n", "no operation"),
        (None, "No such file"),
    ],
)
def test_what_is_no_trace_is_refused(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "t").write_bytes(content)
    with pytest.raises(PatchcostError, match=reason):
        text.read(tmp_path / "t")


def test_the_shipped_traces_never_change():
    """Their rows carry no checksum, so old runs would be compared with another workload."""
    found = {name: storage.checksum(storage.shipped_trace(name)) for name in storage.SHIPPED_TRACES}
    assert found == {"app-start": "8f4845a6", "level-load": "bf9127ba"}
