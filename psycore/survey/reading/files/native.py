"""Workbooks and SPSS, Stata and SAS files. A damaged one can crash its parser, so that runs in another process."""

import os
import pickle
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError
from psycore.survey.reading.cells import MAX_CELLS, MAX_WORKBOOK_CELLS, Cells, Column, Sheet, check_size
from psycore.survey.reading.options import option
from psycore.survey.wording import NUMBER

_WORKER = str(Path(__file__).with_name("native_worker.py"))
STARTS = {
    "workbook": rb"\xd0\xcf\x11\xe0",
    "SPSS": rb"\$FL[23]|\x1c\0{7}ENCRYPTED",
    "SPSS portable": rb".{0,200}SPSS PORT FILE.{200,500}SPSSPORT",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
"""The first bytes of each format. The newer workbooks are zip files."""
_LEAST_SECONDS = 60
_BYTES_A_SECOND = 20_000
_XLSX_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d+)"[^>/]*>')
_ODS_TABLE_OR_ROW = re.compile(rb'<table:table(?: |-row\b(?:[^>]*?number-rows-repeated="(\d{1,18})")?)')
_ODS_REPEATS = re.compile(rb'number-columns-repeated="(\d{1,18})"')


def read_native(content: bytes, name: str, form: str, encoding: str | None = None) -> list[Sheet]:
    """The sheets of a workbook, or the table of an SPSS, Stata or SAS file."""
    locked = "is protected by a password. Save a copy without one."
    if content[8:17] == b"ENCRYPTED":
        raise PsycoreError(f"{name} {locked}")
    workbook = form == "workbook"
    fault = damaged(name, form if workbook else f"{form} file")
    try:
        worker = subprocess.run(
            [sys.executable, "-P", _WORKER, form, str(MAX_WORKBOOK_CELLS if workbook else MAX_CELLS), encoding or ""],
            input=content,
            capture_output=True,
            check=False,
            timeout=_LEAST_SECONDS + len(content) / _BYTES_A_SECOND,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        raise fault from None
    for said, message in {
        rb"ImportError|ModuleNotFoundError": "needs a library that does not load. Install psycore again.",
        rb"PasswordError": locked,
        rb"UnicodeDecodeError|ReadstatError.*(encoding|character set|decode)": (
            f"has text that is not in the encoding {encoding or 'that it states'}. "
            f"Name the right one, such as Windows-1252, with {option('encoding', 'NAME')}."
        ),
    }.items():
        if worker.returncode and re.search(said, worker.stderr):
            raise PsycoreError(f"{name} {message}")
    if worker.returncode:
        raise fault
    sheets = []
    for title, rows, width, found in pickle.loads(worker.stdout):
        check_size(rows, width, workbook=workbook)
        columns = [_column(number, *each) for number, each in enumerate(found, 1)]
        if any(len(column.cells) != rows for column in columns):
            raise fault
        sheets.append(Sheet(title or name, columns, np.arange(1, rows + 1), every_row_counts=not workbook))
    if not sheets:
        raise PsycoreError(f"{name} is empty. Export the answers again.")
    return sheets


def _column(number: int, values: list, codes: Any, names: Any = (), labels: Any = (), missing: Any = ()) -> Column:
    """Codes that SPSS declares missing become empty cells. A text variable's codes, such as A1, become their labels."""

    def declared(value: Any) -> bool:
        return any(type(value) is type(low) is type(high) and low <= value <= high for low, high in missing)

    labels = {code: label for code, label in labels if label and not declared(code)}
    codebook = {float(code): labels.pop(code) for code in list(labels) if re.fullmatch(NUMBER, str(code).strip())}
    if labels or missing:
        values = [None if value is None or declared(value) else labels.get(value, value) for value in values]
    cells = Cells.of_values(pd.Series(values, dtype=object)).take(np.asarray(codes))
    return Column(number, tuple(filter(None, names)), cells, codebook)


def check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could take all the memory there is."""
    for member in archive.namelist():
        if member == "content.xml":
            _check_ods(archive.read(member))
        elif member.startswith("xl/worksheets/") and member.endswith(".xml"):
            rows, letters, tail = 0, b"A", b""
            with archive.open(member) as file:
                while block := file.read(1 << 22):
                    if cells := _XLSX_CELL.findall(tail + block):
                        rows = max(rows, int(cells[-1][1]))
                        letters = max({letters, *dict(cells)}, key=lambda each: (len(each), each))
                        columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
                        check_size(rows, columns, workbook=True)
                    tail = block[-200:]


def _check_ods(xml: bytes) -> None:
    """An ods writes a run of equal rows or cells once. The empty runs that pad a sheet to its edges do not count."""
    rows = columns = 0
    tag = _ODS_TABLE_OR_ROW.search(xml)
    while tag:
        following = _ODS_TABLE_OR_ROW.search(xml, tag.end())
        rows, columns = (0, 0) if tag[0].endswith(b" ") else (rows + int(tag[1] or 1), columns)
        if (last := xml.rfind(b"office:value-type=", tag.end(), following.start() if following else None)) >= 0:
            used = xml[tag.end() : xml.find(b">", last)]
            cells = used.count(b"<table:table-cell") + used.count(b"<table:covered-table-cell")
            columns = max(columns, cells + sum(int(count) - 1 for count in _ODS_REPEATS.findall(used)))
            check_size(rows, columns, workbook=True)
        tag = following


def damaged(name: str, what: str) -> PsycoreError:
    """The error for a file that cannot be parsed as `what`."""
    return PsycoreError(f"{name} is a damaged or incomplete {what}. Download or export it again.")
