import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchcost.errors import PatchcostError
from patchcost.importers import document
from patchcost.importers.document import Document
from patchcost.importers.result import Result, guarded
from patchcost.importers.text import numbers
from patchcost.model.run import Measurement, Moments


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Größe µs", each) for each in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")]
    + [("パッチの適用", each) for each in ("cp932", "euc-jp")],
)
def test_encodings_are_recognised(text, encoding):
    assert Document("f", f"{text}\r\n1\r\n".encode(encoding)).text == f"{text}\n1"


@pytest.mark.parametrize("name", ["Intel® Core™", "Gië Gäré-Maçmöné", "新站 香港", "5 µs ± 1"])
def test_valid_utf_8_is_not_taken_for_an_older_encoding(name):
    table = f"test,unit,before,after\n{name},ms,1.5,2.5\nread,ms,3,4"
    assert Document("f", table.encode()).text == table


def test_what_a_paste_adds_is_removed_and_line_numbers_are_kept():
    pasted = b"```console\n[root@a ~]# run it\n> \x1b[1;32mone\x1b[0m\n> > two\rthree\n```\nC:\\> x"
    found = Document("f", pasted)
    assert found.lines == [(3, "one"), (4, "two"), (4, "three")]
    assert found.commands == [(2, "run it"), (6, "x")]
    assert found.line_at(found.text.index("three")) == 4


def test_quoted_printable_mail_is_unwrapped():
    found = Document("f", b"a=3Db=20\n" + b"x" * 72 + b" 12=\n34\nend")
    assert found.lines == [(1, "a=b"), (2, "x" * 72 + " 1234"), (4, "end")]


@pytest.mark.parametrize(
    ("content", "part", "message"),
    [
        (b'note\n{"a":\n[1,', "json_values", "line 3: The JSON is damaged or cut off"),
        (b"[" * 101 + b"]" * 101, "json_values", "nests deeper"),
        (b"[" * 200_000, "json_values", "nests deeper"),
        (b"<a>" * 200_000, "xml", "nests deeper"),
        (b"note\n<a>\n<b></a>", "xml", "line 3: The XML is damaged"),
        (b"<a><b/>", "xml", "cut off"),
        (b'<!DOCTYPE a [\n<!ENTITY e "x">]><a>&e;</a>', "xml", "line 2: It declares XML entities"),
    ],
    ids=range(7),
)
def test_bad_json_and_xml_are_refused_with_the_cause(content, part, message):
    with pytest.raises(PatchcostError, match=message):
        getattr(Document("f", content), part)


@pytest.mark.posix
def test_sizes_are_limited():
    with pytest.raises(PatchcostError, match="larger than 64 MiB"):
        Document.open("/dev/zero")
    with pytest.raises(PatchcostError, match="more than 2,000,000 lines"):
        Document("f", b"\n" * (document.MAX_LINES + 1))


@given(st.integers(0, 10**12), st.sampled_from([",.", ".,", " ,", "'.", "_."]))
def test_a_number_is_read_in_every_locale(hundredths, marks):
    text = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks)).replace("_", "")
    assert numbers.parse(text) == hundredths / 100


def test_an_ambiguous_number_asks_for_the_flag():
    with pytest.raises(PatchcostError, match=r"f, line 7: 1,234 .* --decimal point"):
        Document("f", b"").number("1,234", 7)
    assert [numbers.parse("1,234", mark) for mark in ("point", "comma")] == [1234, 1.234]
    assert [numbers.parse(text) for text in ("0,234", "1.234", "1,234,567")] == [
        0.234,
        1.234,
        1234567,
    ]


def test_impossible_values_are_left_out_and_named():
    def made(test, unit, **values):
        return Measurement(test=test, metric="value", unit=unit, better="lower", **values)

    result = guarded(
        Result(
            measurements=(
                made("boot", "ms", samples=(1.0, 0.0, -1.0, math.nan, math.inf, 1e300)),
                made("read", "MB/s", samples=(0.0,)),
                made("build", "s", moments=Moments(1.0, math.nan, 3)),
                made("errors", "", samples=(0.0, 2.0)),
            )
        )
    )
    assert [(each.test, each.samples) for each in result.measurements] == [
        ("boot", (1.0,)),
        ("errors", (0.0, 2.0)),
    ]
    assert "boot (5 of 6), read and build." in result.warnings[0]


@pytest.mark.parametrize(
    ("text", "encoding"), [("Baë Rümö-Siçdônü,1", "utf-8"), ("test,unit\nx,µs", "cp1252")]
)
def test_a_short_file_keeps_its_letters(text, encoding):
    assert Document("file", text.encode(encoding)).text.strip() == text
