"""The sheets of an XLSX workbook as rows of cells."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from patchcost.importers.document import Document
from patchcost.importers.table.grid import MAX_COLUMNS, Row
from patchcost.importers.text import decoding

MAX_UNPACKED_BYTES = 128 * 2**20
MAX_CELLS = 5_000_000

_ZIP = b"PK\3\4"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(document: Document) -> bool:
    return document.content.startswith((_ZIP, _OLD_EXCEL))


def sheets(document: Document) -> list[list[Row]]:
    if document.content.startswith(_OLD_EXCEL):
        raise document.error("It is an old or an encrypted Office file. Save it as XLSX or CSV.")
    try:
        # openpyxl warns of styles and the like, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            _check_archive(document.content)
            return list(_sheets(document.content))
    except _RefusedError as error:
        raise document.error(str(error)) from None
    except Exception as error:  # openpyxl and zipfile raise a dozen kinds for a damaged file.
        raise document.error(
            f"The workbook is damaged ({type(error).__name__}). Save it again, as XLSX or CSV."
        ) from None


class _RefusedError(Exception):
    pass


def _check_archive(content: bytes) -> None:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile never unpacks more than the size that a member declares.
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _RefusedError(
                f"It unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB. Save it as CSV."
            )
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise _RefusedError("It is an archive, but no XLSX. Unpack it, or save it as XLSX.")
        for member in archive.infolist():
            if b"<!ENTITY" in archive.read(member).replace(b"\0", b""):
                raise _RefusedError("It declares XML entities, which no result needs.")


def _sheets(content: bytes) -> Iterator[list[Row]]:
    import openpyxl

    # A formula has a value only once a spreadsheet program has saved the file.
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    visible: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    budget = MAX_CELLS
    for sheet in visible:
        sheet.reset_dimensions()  # Some programs write a wrong size.
        name = decoding.plain(sheet.title) if len(visible) > 1 else ""
        rows = []
        for number, row in enumerate(sheet.iter_rows(), 1):
            budget -= len(row) + 1
            if budget < 0:
                raise _RefusedError(f"It has more than {MAX_CELLS:,} cells. Save a part of it.")
            texts = list(map(_text, row))
            if any(texts[MAX_COLUMNS:]):
                raise _RefusedError(f"It has more than {MAX_COLUMNS:,} columns.")
            if any(texts):
                rows.append(Row(number, texts[:MAX_COLUMNS], sheet=name))
        width = max((len(row.cells) for row in rows), default=0)
        yield [row._replace(cells=row.cells + [""] * (width - len(row.cells))) for row in rows]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if hasattr(value, "total_seconds"):
        return f"{value.total_seconds():.6f} s"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return " ".join(decoding.plain(str(value)).split())
    if "%" in (cell.number_format or ""):
        return f"{value * 100:.9f}%"
    # A number cell is never ambiguous, and a fourth decimal shows that.
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value))
