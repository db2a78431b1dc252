"""Files of each supported format, as sheets. A format is told by a file's contents, never by its name."""

import io
import lzma
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError
from psycore.survey.qsf import QualtricsSurvey, parse_qsf
from psycore.survey.reading.cells import MAX_BYTES, MAX_UNZIPPED_BYTES, Cells, Column, Sheet, check_size, grid
from psycore.survey.reading.files.delimited import read_delimited, unpacked
from psycore.survey.reading.files.jspsych import gathered, read_json
from psycore.survey.reading.files.native import STARTS, check_extent, damaged, read_native

Source: TypeAlias = str | PathLike[str] | IO[Any] | pd.DataFrame

SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".json", ".xlsx", ".xlsm", ".xls", ".ods"),
    *(".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt", ".zip"),
)

_MAX_TABLES, _MAX_MEMBERS = 50, 10_000
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError, lzma.LZMAError)


@dataclass(frozen=True, eq=False)
class SurveyFile:
    """A file that has been parsed but not yet interpreted."""

    name: str
    """Its name without folders. A data frame has none."""
    sheets: list[Sheet]
    survey: QualtricsSurvey | None = None
    """The .qsf, if the file is a zip that has one beside the answers."""


def open_file(source: "Source | SurveyFile", encoding: str | None = None) -> SurveyFile:
    """A path, an open file or a data frame, as sheets of cells."""
    if isinstance(source, SurveyFile):
        return source
    if isinstance(source, pd.DataFrame):
        return SurveyFile("", gathered([_frame(source)], "The table"))
    if isinstance(source, str | PathLike):
        path = Path(source)
        try:
            _check_bytes(path.stat().st_size)
            with path.open("rb") as opened:
                return open_file(opened, encoding)
        except OSError as error:
            raise PsycoreError(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
    if not hasattr(source, "read"):
        raise PsycoreError(f"A {type(source).__name__} cannot be read. Give a path, an open file or a data frame.")
    if getattr(source, "seekable", bool)():
        source.seek(0)
    try:
        content = source.read(MAX_BYTES + 1)
    except UnicodeError:
        raise PsycoreError('The file was opened as text in the wrong encoding. Open it with "rb".') from None
    _check_bytes(len(content))
    name = Path(given).name if isinstance(given := getattr(source, "name", None), str | PathLike) else ""
    if isinstance(content, str):
        content, encoding = content.encode(errors="replace"), "UTF-8"
    file = _parsed(content, name or "The file", encoding)
    return SurveyFile(name, gathered(list(map(unpacked, file.sheets)), file.name), file.survey)


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise PsycoreError(f"The file is over {MAX_BYTES // 10**6} MB, the most that psycore reads. Split it.")


def _parsed(content: bytes, name: str, encoding: str | None, *, zipped: bool = False) -> SurveyFile:
    if content.startswith((b"PK\3\4", b"PK\5\6")):
        try:
            return _unzipped(content, name, encoding, zipped=zipped)
        except _ZIP_FAULTS:
            raise damaged(name, "zip file" if name.lower().endswith(".zip") else "workbook") from None
    if form := next((form for form, start in STARTS.items() if re.match(start, content, re.DOTALL)), None):
        return SurveyFile(name, read_native(content, name, form, encoding))
    if b'"SurveyEntry"' in content[:100]:
        raise PsycoreError(f"{name} is a Qualtrics survey file, which holds no answers. Give it beside their export.")
    if re.match(rb"(?i)(\xef\xbb\xbf)?\s*(%PDF|<!doctype|<html|<\?xml)", content):
        raise PsycoreError(f"{name} is a web page, a PDF or XML, not a table. Export the answers as CSV or xlsx.")
    is_json = re.match(rb"(\xef\xbb\xbf)?[\s\[]*\{\s*\"", content)
    return SurveyFile(name, [read_json(content, name) if is_json else read_delimited(content, name, encoding)])


def _unzipped(content: bytes, name: str, encoding: str | None, *, zipped: bool) -> SurveyFile:
    """A workbook, or the tables and the .qsf in a zip."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
        raise PsycoreError(
            f"{name} unzips to over {MAX_UNZIPPED_BYTES // 10**6:,} MB, the most that psycore reads. Split it."
        )
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise PsycoreError(f"{name} is protected by a password. Unzip it first.")
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(members := archive.namelist()):
        check_extent(archive)
        return SurveyFile(name, read_native(content, name, "workbook"))
    shown = [member for member in members if not PurePosixPath(member).name.startswith((".", "~$"))]
    tables = [member for member in shown if member.lower().endswith(SUFFIXES[:-1])]
    # jsPsych's hosts keep a file for each participant. Any other JSON only describes the export.
    trials = {member for member in tables[:_MAX_MEMBERS] if b"trial_type" in archive.open(member).read(1 << 16)}
    tables = [member for member in tables if member in trials or not member.lower().endswith(".json")]
    if zipped or not tables or len(tables) - len(trials) > _MAX_TABLES or len(members) > _MAX_MEMBERS:
        raise PsycoreError(f"{name} is not a workbook, nor a zip of a few tables. Give the CSV or workbook itself.")
    sheets = [
        replace(sheet, name=member if sheet.name == member else f"{member}: {sheet.name}")
        for member in tables
        if (inner := archive.read(member)).strip() or len(tables) == 1
        for sheet in _parsed(inner, member, encoding, zipped=True).sheets
    ]
    surveys = [member for member in shown if member.lower().endswith(".qsf")]
    return SurveyFile(name, sheets, parse_qsf(archive.read(surveys[0])) if len(surveys) == 1 else None)


def _frame(frame: pd.DataFrame) -> Sheet:
    """A frame with text above its numbers may be a raw export, so its header is looked for as in a file."""
    check_size(*frame.shape)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    named = [(_header(name), values) for name, values in frame.items()]
    if 2 * sum(map(pd.api.types.is_numeric_dtype, frame.dtypes)) > len(named):
        columns = [
            Column(number, tuple(filter(None, head)), Cells.of_values(values))
            for number, (head, values) in enumerate(named, 1)
        ]
        return Sheet("", columns, np.arange(1, len(frame) + 1), every_row_counts=True)
    stacked = (np.concatenate([np.array(head, object), values.to_numpy(object)]) for head, values in named)
    return grid("", map(Cells.of_values, stacked), every_row_counts=True)


def _header(name: object) -> list[str]:
    parts = map(str, name if isinstance(name, tuple) else [name])
    return ["" if re.match(r"Unnamed: \d", part) else part for part in parts]
