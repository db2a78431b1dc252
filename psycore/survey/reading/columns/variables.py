"""The columns beside the items: respondent variables, ids and times taken, and why each other is left out."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import cached
from numpy.typing import ArrayLike

from psycore.errors import PsycoreError, listed
from psycore.survey.reading.cells import Cells, Column, Sheet, count_filled
from psycore.survey.wording import MISSING_CODES, is_check, key, known_labels, pattern, tidy

PERSONAL, FREE_TEXT = "personal data", "free text"
AN_ID, OF_THE_TOOL, EMPTY = "differs for everybody, like an id", "written by the survey tool", "empty"
NEVER_STORED = (PERSONAL, FREE_TEXT)

_PERSONAL_VALUE = "|".join(
    (
        r"[\w.+-]+@[\w-]+\.[a-zA-Z]",  # an e-mail address
        r"\b(\d{1,3}\.){3}\d{1,3}\b",  # IPv4
        r"(?i:\b[0-9a-f]{1,4}:(:|([0-9a-f]{1,4}:){3}|[0-9a-f]{1,4}::))",  # IPv6
        r"^-?\d{1,3}\.\d{3,}[,; ] ?-?\d{1,3}\.\d{3,}",  # coordinates
        r"^[0-9a-f]{24}$|^A[A-Z]*\d[A-Z0-9]{9,}$",  # Prolific and MTurk ids
        r"^POINT ?\(-?\d",  # coordinates as a map program writes them
        r"^\+\d[\d ()-]{8,}$|^(\(\d{3}\) ?|\d{3}[-. ])\d{3}[-. ]\d{4}$",  # telephone numbers
        r"^0[1-9]\d{1,3}[ /-]\d{3,4}[ -]?\d{3,4}$|^0[1-9]\d{8,9}$",
    )
)
_QUALTRICS_OWN = re.compile(r"_(DO|BROWSER|VERSION|OS|RESOLUTION|(FIRST|LAST)_CLICK|PAGE_SUBMIT|CLICK_COUNT)$")
_DATE = r"^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b"
_FULL_NAME = r"^\p{Lu}\p{Ll}+,? \p{Lu}[\pL'.-]+$"
_ABSENT = ["", "NA", "NaN", "nan", "N/A", "#N/A", "#NULL!", "#DIV/0!", "#REF!", "#VALUE!", "#NUM!", "#NAME?", "."]
_TOOL_ROLES = ("administrative", "seconds", "minutes", "start", "end", "previewed", "tested", "spammed")
_FAR_CODES = MISSING_CODES[(MISSING_CODES <= -9) | (MISSING_CODES > 900)]
_ENOUGH = 8
"""So many values that each occur once are no longer a coincidence."""
_LONGEST_CATEGORY = 40
_MOST_OPTIONS = 30
_USUALLY_PASSED = 0.8
_UNITS = {"seconds": 1, "minutes": 60}
_SECONDS_A_DAY = 86_400


@cached(WeakKeyDictionary(), key=lambda column: column)
def reason_to_ignore(column: Column) -> str:
    """Why a column that is no item is no respondent variable either. It is empty for one that is."""
    cells = column.cells
    filled = int(cells.filled.sum())
    if not filled:
        return EMPTY
    if _is_personal(column) and not _QUALTRICS_OWN.search(column.import_id):
        return PERSONAL
    if _is_of_the_tool(column):
        return OF_THE_TOOL
    if column.codebook:
        return ""
    background, once = column.is_a("demographic"), cells.counts == 1
    if cells.is_numeric:
        whole = not (np.floor(cells.numbers) < cells.numbers).any()
        unique = whole and not background and filled >= _ENOUGH and once.sum() >= filled
        return AN_ID if unique or column.is_a("identifier") else ""
    lone = once & np.isnan(cells.numbers)

    def share(regex: str) -> float:
        return cells.matches(regex)[lone].mean() if lone.any() else 0

    if 2 * cells.matches(_DATE).sum() >= len(cells.values):
        return OF_THE_TOOL
    mostly_lone = 2 * lone.sum() > filled
    if column.is_a("identifier") or (mostly_lone and not background and share(r"^\S*\d\S*$") > 0.8):
        return AN_ID
    wordy = share(f"(?s).{{{_LONGEST_CATEGORY}}}") > 0.3
    varied = lone.sum() >= _ENOUGH and 2 * lone.sum() > len(cells.values) and (wordy or not background)
    few_and_free = mostly_lone and (wordy or (not background and (2 * filled < len(cells) or share(_FULL_NAME) > 0.8)))
    typed = column.is_a("comment", short=True) or (column.import_id.endswith("_TEXT") and not background)
    return FREE_TEXT if varied or few_and_free or typed else ""


def _is_personal(column: Column) -> bool:
    """Whether its header or its cells say that a column could identify someone.

    A few small codes are nobody's, whatever their header: "pid" is also party identification.
    """
    cells = column.cells
    if 1 < len(cells.values) <= min(12, len(cells) / 3) and cells.is_numeric:
        codes = cells.numbers[np.isfinite(cells.numbers)]
        if ((codes % 1 == 0) & (np.abs(codes) < 100)).all():
            return False
    # "I often check my e-mail" is an item if its answers are ratings.
    rated = len(cells.values) <= 12 and any(key(text) in known_labels() for text in cells.distinct)
    people = column.is_a("person") and 2 * cells.matches(_FULL_NAME).sum() > len(cells.values)
    return bool(people) or column.is_a("personal", short=rated) or bool(cells.matches(_PERSONAL_VALUE).any())


def _is_of_the_tool(column: Column) -> bool:
    """Whether its header is one that survey tools write."""
    if _QUALTRICS_OWN.search(column.import_id):
        return not column.codebook
    return column.is_a("companion") or (column.is_a(*_TOOL_ROLES, short=True) and not column.is_a("demographic"))


def is_attention_check(column: Column) -> bool:
    """Whether its header says so, or nearly everybody gave one answer and the header hints at it or asks for it."""
    cells = column.cells
    if len(cells.values) > _MOST_OPTIONS or not cells.filled.any() or _is_of_the_tool(column):
        return False
    counts = np.where(np.arange(len(cells.values)) == cells.empty_code, 0, cells.counts)
    if counts.max() < _USUALLY_PASSED * counts.sum():
        return is_check(column.names)
    header, usual = key(" ".join(column.names)), key(column.label(cells.distinct[int(counts.argmax())]))
    asked_for = any(header.startswith(usual, order.end()) for order in pattern("instruction").finditer(header))
    return (asked_for and bool(usual)) or column.is_a("likely_check") or is_check(column.names)


def variable_values(column: Column) -> pd.Series:
    """A respondent variable: numbers, text, or a categorical of its value labels in the order of their codes."""
    cells, values = column.cells, plain_values(column, _FAR_CODES)
    if not column.codebook:
        return values
    if all(label.isdecimal() for label in column.codebook.values()):
        return pd.to_numeric(values, errors="coerce")
    if cells.is_numeric and 2 * np.isin(cells.numbers, list(column.codebook)).sum() < len(cells.values) - 1 > _ENOUGH:
        # A quantity with a label or two, as an age with "99 = Refused".
        refused = [code for code in column.codebook if code in MISSING_CODES]
        return plain_values(Column(column.number, column.names, cells), [*_FAR_CODES, *refused])
    in_order = values.iloc[np.lexsort((cells.codes, cells.row_numbers))].dropna().unique()
    return values.astype(pd.CategoricalDtype(list(in_order)))


def plain_values(column: Column, missing: ArrayLike = ()) -> pd.Series:
    """A column as labels, as numbers or as text, with NaN where it is empty or holds one of the `missing` codes."""
    cells = column.cells
    absent = np.asarray(pc.is_in(cells.values, pa.array(_ABSENT))) | np.isin(cells.numbers, missing)
    if not column.codebook and np.isfinite(cells.numbers[~absent]).all():
        numbers = np.where(absent, np.nan, cells.numbers)
        whole = (np.floor(numbers) == numbers).all() and (np.abs(numbers) < 2**53).all()
        return pd.Series((numbers.astype(np.int64) if whole else numbers)[cells.codes])
    # An apostrophe in front keeps a spreadsheet from running the text.
    texts = pd.Series([re.sub(r"^'(?=[=+@-])", "", column.label(value)) for value in cells.distinct], dtype="str")
    return texts.mask(absent).take(cells.codes).reset_index(drop=True)


def plain_table(sheet: Sheet) -> pd.DataFrame:
    """A sheet as a frame. Its header is the first row that is more than half full."""
    filled = count_filled(sheet.columns, len(sheet.rows))
    names = [column.name for column in sheet.columns]
    if not sheet.has_header:
        header = int((filled * 2 > filled.max()).argmax())
        names = [tidy(column.cells.text([header])[0]) for column in sheet.columns]
        filled[: header + 1] = 0
    named = [(name or column.name, column.take(filled > 0)) for name, column in zip(names, sheet.columns, strict=True)]
    columns = [
        plain_values(column).rename(name) for name, column in named if name in names or column.cells.filled.any()
    ]
    if twice := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise PsycoreError(f"More than one column is called {listed(twice)}. Give each its own name.")
    return pd.concat(columns, axis=1) if columns else pd.DataFrame()


def id_values(column: Column) -> pd.Series:
    """Each respondent's id as text. 7 and 7.0 are one id, since programs write whole numbers either way."""
    texts = pc.replace_substring_regex(column.cells.values, r"^(\d+)\.0+$|^'([=+@-].*)", r"\1\2").to_pandas()
    texts = texts.astype("str").mask(texts.isin(_ABSENT))
    return texts.take(column.cells.codes).reset_index(drop=True).rename(column.name)


def paradata(items: Sequence[Column], others: Sequence[Column]) -> dict[str, np.ndarray]:
    """What the file shows of how each respondent answered: `seconds`, a `repeat` visit, and `questions` filled in."""
    found = {"seconds": (seconds := _seconds_taken(others)), "repeat": _repeat_visits(others)}
    if seconds is not None:
        asked = [column for column in others if reason_to_ignore(column) not in (OF_THE_TOOL, PERSONAL, AN_ID)]
        found["questions"] = count_filled([*items, *asked], len(seconds))
    return {name: values for name, values in found.items() if values is not None}


def _seconds_taken(columns: Sequence[Column]) -> np.ndarray | None:
    """From a column of durations, or else from the start and end times."""
    for column, unit in ((each, unit) for role, unit in _UNITS.items() for each in columns if each.is_a(role)):
        values = pc.replace_substring_regex(column.cells.values, r"\s?(秒|s)$", "").to_pandas()
        numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").to_numpy(dtype=float)
        if np.isfinite(numbers).any():
            return _not_negative(numbers[column.cells.codes] * unit)
        if (clock := values.str.fullmatch(r"(\d days?,? )?\d{1,3}:\d\d:\d\d(\.\d+)?")).any():
            spent = pd.to_timedelta(values.where(clock), errors="coerce").dt.total_seconds()
            return spent.to_numpy()[column.cells.codes]
    start, end = (next((column for column in columns if column.is_a(role)), None) for role in ("start", "end"))
    if start is None or end is None:
        return None
    if start.cells.is_numeric and end.cells.is_numeric:
        first, last = start.cells.row_numbers, end.cells.row_numbers
        # Spreadsheets count days; other tools count seconds or milliseconds since 1970.
        largest = np.nan_to_num(last).max()
        spans = [np.round((last - first) * (_SECONDS_A_DAY if largest < 1e6 else 1 if largest < 1e11 else 1e-3))]
    else:
        # Day and month in the wrong order fail to parse, or make a month of one night.
        orders = (False,) if start.cells.distinct[-1][:4].isdigit() else (False, True)
        spans = [(_times(end, order) - _times(start, order)).total_seconds().to_numpy() for order in orders]
    best = min(map(_not_negative, spans), key=lambda span: (np.isnan(span).sum(), np.nansum(span)))
    # Dates with no time of day say nothing about speed.
    return best if (np.nan_to_num(best) % _SECONDS_A_DAY).any() else None


def _not_negative(seconds: np.ndarray) -> np.ndarray:
    return np.where((seconds >= 0) & np.isfinite(seconds), seconds, np.nan)


def _times(column: Column, day_first: bool) -> pd.DatetimeIndex:
    texts = pd.Index(column.cells.values.to_pandas())
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(texts.where(texts.str.len() >= 8), errors="coerce", dayfirst=day_first, utc=True)
    return times.take(column.cells.codes)


def _repeat_visits(personal: Sequence[Column]) -> np.ndarray | None:
    """Whether a row has the panel id or e-mail address of an earlier one. An IP address is often shared."""
    repeats = []
    for cells in (column.cells for column in personal if column.is_a("account")):
        # A placeholder such as "anonymous" or "{{%PROLIFIC_PID%}}" is nobody's.
        if (real := cells.matches(r"@|\w\w.*\d|\d.*\w\w|^\pL\d")).sum() > 1:
            people = Cells.of_text(pc.utf8_lower(cells.values), cells.codes)
            repeats.append(pd.Index(people.codes).duplicated() & real[cells.codes])
    return np.any(repeats, axis=0) if repeats else None
