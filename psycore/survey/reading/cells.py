"""Columns of text in which each distinct value is held, and so interpreted, only once."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from psycore.errors import PsycoreError
from psycore.survey.reading.matching import split_header
from psycore.survey.wording import MISSING_CODES, NUMBER, pattern, tidy, words

Result = TypeVar("Result")

MAX_BYTES = 500_000_000
MAX_UNZIPPED_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_UNEVEN_ROWS = 500_000
MAX_COLUMNS = 20_000
MAX_CELLS = 150_000_000
MAX_WORKBOOK_CELLS = 30_000_000

_LONGEST_NAME = 4
_FEW = 12
_TOP = 200
_LONG = 5000
_WORTH_THREADS = 50_000
_DECIMAL_COMMA = r"^[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+|\d{4,},\d+)$"
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"


def check_size(rows: int, columns: int, *, workbook: bool = False) -> None:
    """Refuse a table past the limits on rows, columns or cells."""
    for count, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_WORKBOOK_CELLS if workbook else MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise PsycoreError(
                f"The table has at least {count:,} {what}, and psycore reads {limit:,} at most. "
                "Remove what you do not need, or split the file."
            )


def in_threads(work: Callable[[Any], Result], columns: Iterable[Any], rows: int) -> list[Result]:
    """The result for each column. Arrow and NumPy release the interpreter, which pays for long columns."""
    if rows < _WORTH_THREADS:
        return list(map(work, columns))
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return list(pool.map(work, columns))


@dataclass(frozen=True, eq=False)
class Cells:
    """The cell in row `i` is `values[codes[i]]`. An empty cell is "", and no value has spaces around it.

    No value is there twice, except for the numbers in a long column of measurements.
    """

    codes: np.ndarray
    values: pa.Array

    @classmethod
    def of_text(cls, text: pa.Array | pa.ChunkedArray, rows: Any = slice(None)) -> "Cells":
        """A column of text. With `rows`, row `i` holds `text[rows[i]]`."""
        encoded = pa.chunked_array(text).dictionary_encode().combine_chunks()
        codes, values = encoded.indices.to_numpy()[rows], encoded.dictionary
        if not (trimmed := pc.utf8_trim_whitespace(values)).equals(values):
            return cls.of_text(trimmed, codes)
        return cls(codes.astype(np.min_scalar_type(len(values))), values)

    @classmethod
    def of_values(cls, values: pd.Series | np.ndarray) -> "Cells":
        """A column of any type. A number's text reads back as exactly that number."""
        try:
            codes, distinct = pd.factorize(values)
        except TypeError:
            codes, distinct = pd.factorize(pd.Series(values).map(str))
        distinct = np.asarray(distinct)
        text = pa.array(distinct if distinct.dtype.kind in "iuf" else list(map(_text, distinct))).cast(pa.string())
        # pandas gives an empty cell the code -1, which picks the last text.
        return cls.of_text(pa.concat_arrays([text, pa.array([""])]), codes)

    @classmethod
    def of_csv(cls, text: pa.ChunkedArray) -> "Cells":
        """A column of a text file. Two kinds of long column are quicker to convert than to hash."""
        probe = text[_TOP : 2 * _TOP].unique().to_pylist() if len(text) > _LONG else []
        if 3 * len(list(filter(_FRACTION.fullmatch, probe))) >= 2 * _TOP:
            return cls._of_measurements(text)
        return cls._of_digits(text) if max(map(len, probe), default=0) == 1 else cls.of_text(text)

    @classmethod
    def _of_digits(cls, text: pa.ChunkedArray) -> "Cells":
        _, ends, letters = (body := text[_TOP:].combine_chunks()).buffers()
        if (lengths := np.diff(ends := np.frombuffer(ends, np.int32, len(body) + 1, 4 * body.offset))).max() > 1:
            return cls.of_text(text)
        digits = np.zeros(len(body), np.uint8)
        digits[slice(None) if lengths.all() else lengths > 0] = np.frombuffer(letters, np.uint8)[ends[0] : ends[-1]]
        seen = np.flatnonzero(np.bincount(digits))
        top = cls.of_text(pa.chunked_array([*text[:_TOP].chunks, [chr(byte).strip("\0") for byte in seen]]))
        places = np.zeros(128, top.codes.dtype)
        places[seen] = top.codes[_TOP:]
        return cls(np.concatenate([top.codes[:_TOP], places.take(digits)]), top.values)

    @classmethod
    def _of_measurements(cls, text: pa.ChunkedArray) -> "Cells":
        numbers = _numbers(body := text[_TOP:].combine_chunks())
        # The header, and any cell such as "", "-99" or "Not applicable", is hashed as usual.
        own = np.floor(numbers) < numbers
        own[~own] = np.isfinite(whole := numbers[~own]) & ~np.isin(whole, MISSING_CODES)
        measured, numbers = (body, numbers) if own.all() else (body.filter(own), numbers[own])
        shared = cls.of_text(pa.chunked_array([*text[:_TOP].chunks, body.take(np.flatnonzero(~own))]))
        codes = np.cumsum(own := np.concatenate([np.zeros(_TOP, bool), own]), dtype=np.uint32)
        codes += len(shared.values) - 1
        codes[~own] = shared.codes
        cells = cls(codes, pa.concat_arrays([shared.values, measured]))
        vars(cells)["numbers"] = np.concatenate([shared.numbers, numbers])
        return cells

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Any) -> "Cells":
        """These rows, with only the values that occur in them."""
        codes = self.codes[rows]
        counts = np.bincount(codes, minlength=len(self.values))
        used = counts > 0
        kept: Any = slice(first := int(used.argmax()) if len(codes) else 0, None)
        if used[kept].all():
            # Values are in the order that they first occur in, so a header's come first.
            cells = Cells(codes - first, self.values[kept])
        else:
            cells = Cells((np.cumsum(kept := used) - 1).astype(codes.dtype).take(codes), self.values.filter(used))
        if len(cells.values) <= _LONG:
            vars(cells)["counts"] = counts[kept]
        elif "numbers" in vars(self):
            vars(cells)["numbers"] = self.numbers[kept]
        return cells

    def text(self, rows: Any = slice(None)) -> list[str]:
        """What these rows hold."""
        return self.values.take(self.codes[rows]).to_pylist()

    def matches(self, regex: str) -> np.ndarray:
        """For each value, whether this regular expression is found in it."""
        return pc.match_substring_regex(self.values, regex).to_numpy(zero_copy_only=False)

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """The rows whose text passes a test."""
        return np.array([bool(test(value)) for value in self.distinct], dtype=bool)[self.codes]

    @cached_property
    def distinct(self) -> list[str]:
        return self.values.to_pylist()

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def empty_code(self) -> int:
        """The code of the empty cell, or -1."""
        if len(self.values) <= _FEW:
            return self.distinct.index("") if "" in self.distinct else -1
        lengths = pc.binary_length(self.values).to_numpy()
        return -1 if lengths.all() else int(lengths.argmin())

    @property
    def filled(self) -> np.ndarray:
        return np.asarray(self.codes != self.empty_code)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each distinct value as a number, or NaN. Decimal commas count, unless each could mark thousands."""
        return _few_numbers(tuple(self.distinct)) if len(self.values) <= _FEW else _numbers(self.values)

    @property
    def row_numbers(self) -> np.ndarray:
        """Each row as a number, or NaN."""
        return self.numbers.take(self.codes)

    @property
    def is_numeric(self) -> bool:
        return int(np.isnan(self.numbers).sum()) == (self.empty_code >= 0)


@dataclass(frozen=True, eq=False)
class Column:
    """A column under its header."""

    number: int
    """Its place in the file, from 1."""
    names: tuple[str, ...]
    """Its header cells from the top down, without the empty ones."""
    cells: Cells
    codebook: Mapping[float, str] = field(default_factory=dict)
    """The value labels of an SPSS or Stata variable."""
    heading: tuple[int, str] = (0, "")
    """The first column and the title of the group that it stands in."""
    by_position: bool = False
    """Whether its numbers are the places, from 1, of the choices on the screen, whatever the scale calls them."""
    import_id: str = ""
    """Qualtrics's lasting name for it, such as "QID7_2" for the second row of a grid."""

    @cached_property
    def name(self) -> str:
        return " ".join(tidy(self.names[0]).split()) if self.names else f"Column {self.number}"

    @property
    def title(self) -> str:
        """Its number, its name and its wording, for a list to choose from."""
        wording = split_header(self.names)[1]
        code = self.name if not wording or wording not in self.name else ""
        text = " · ".join(filter(None, (code[:60], wording[:120])))
        return f"{self.number}: {text}" if self.names else f"{self.number}: no header"

    def label(self, value: str) -> str:
        """What a cell says, through the codebook if that has it."""
        return self.codebook.get(float(value), value) if self.codebook and re.fullmatch(NUMBER, value) else value

    @cached_property
    def _keys(self) -> dict[str, int]:
        """The key of each header cell, with its number of words. LimeSurvey writes "submitdate. Date submitted"."""
        parts = (part for name in self.names for part in (name, *re.split(r"(?<=\w)\. ", name, maxsplit=1)))
        return {"".join(found): len(found) for found in map(words, dict.fromkeys(parts))}

    def is_a(self, *kinds: str, short: bool = False) -> bool:
        """Whether its header matches one of these patterns of `columns.toml`.

        With `short`, a question's wording does not count, since that may end in "time" or "e-mail" too.
        """
        keys = [text for text, length in self._keys.items() if length <= _LONGEST_NAME or not short]
        return any(pattern(kind).fullmatch(text) for kind in kinds for text in keys)

    def take(self, rows: Any) -> "Column":
        return replace(self, cells=self.cells.take(rows))


@dataclass(frozen=True, eq=False)
class Sheet:
    """A grid as the file has it, or a table whose header is known, with a row for each respondent or answer."""

    name: str
    columns: Sequence[Column]
    rows: np.ndarray
    """The number that each row has in the file, from 1."""
    notes: tuple[str, ...] = ()
    widths: np.ndarray | None = None
    """How many cells each row of a text file has, where they differ."""
    every_row_counts: bool = False
    """Whether an empty row is a respondent, as in a data frame, and not a gap."""

    @property
    def has_header(self) -> bool:
        return any(column.names for column in self.columns)

    def noting(self, *notes: str) -> "Sheet":
        """The sheet with more notes on how it was read."""
        return replace(self, notes=(*self.notes, *notes))

    def take(self, rows: Any) -> "Sheet":
        columns = in_threads(lambda column: column.take(rows), self.columns, len(self.rows))
        return replace(self, columns=columns, rows=self.rows[rows])


def count_filled(columns: Sequence[Column], rows: int) -> np.ndarray:
    """For each row, how many of these columns have a value in it."""
    gaps = [column.cells.codes == column.cells.empty_code for column in columns if column.cells.empty_code >= 0]
    return len(columns) - sum(gaps, np.zeros(rows, np.int32))


def grid(name: str, columns: Iterable[Cells], **fields: Any) -> Sheet:
    """A sheet whose header has not been found yet."""
    numbered = [Column(number, (), cells) for number, cells in enumerate(columns, 1)]
    return Sheet(name, numbered, np.arange(1, len(numbered[0].cells) + 1 if numbered else 1), **fields)


def _numbers(values: pa.Array) -> np.ndarray:
    # Arrow keeps all the text in one buffer, where searching and replacing are many times faster.
    _, starts, buffer = values.buffers()
    letters = np.frombuffer(buffer or b"", np.uint8)
    commas, parts = letters == ord(","), (values[-_FEW:], values)
    if commas.any() and any(pc.match_substring_regex(part, _DECIMAL_COMMA).true_count for part in parts):
        if ord(".") in letters and (thousands := pc.match_substring_regex(values, _THOUSANDS)).true_count:
            return _numbers(pc.if_else(thousands, "", values))
        pointed = pa.py_buffer(letters + commas * np.uint8(ord(".") - ord(",")))
        values = pa.StringArray.from_buffers(len(values), starts, pointed, offset=values.offset)
    if letters.max(initial=0) > ord("9") or not pc.binary_length(values).to_numpy().all():
        # A number's text sorts between these marks, and words and empty cells do not.
        values = pc.if_else(pc.and_(pc.greater(values, "+"), pc.less(values, ":")), values, None)
    try:
        # A cast that fails on every value is slow, so a few are tried first.
        values[-_FEW:].cast(pa.float64())
        numbers = values.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.match_substring_regex(values, f"^{NUMBER}$"), values, None).cast(pa.float64())
    found = numbers.to_numpy(zero_copy_only=False)
    return found if np.isfinite(found).all() else np.where(np.isfinite(found), found, np.nan)


@lru_cache(maxsize=256)
def _few_numbers(values: tuple[str, ...]) -> np.ndarray:
    """Thousands of items may hold the same few values."""
    return _numbers(pa.array(values, pa.string()))


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
