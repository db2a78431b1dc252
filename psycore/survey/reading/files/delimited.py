"""CSV and its relatives, in any usual encoding, separator and line end."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import chardet
import numpy as np
import pyarrow as pa
from pyarrow import csv

from psycore.errors import PsycoreError
from psycore.survey.reading.cells import MAX_CELLS, MAX_UNEVEN_ROWS, Cells, Sheet, check_size, grid, in_threads
from psycore.survey.reading.options import DETECTED, option, quoted

READ_AS = "The text was read as"
_QUOTED = re.compile(r'(?<![^,;\t|\r\n ])"(?:[^"]|"")*+"')
_SEPARATORS = ",;\t|"
_SAMPLE = 1_000_000
_BLOCK = 1 << 22


def as_utf8(content: bytes, name: str, encoding: str | None = None) -> tuple[bytes, tuple[str, ...]]:
    """The same text in UTF-8, with a note of its encoding if chardet had to guess a code page."""
    if not encoding and content.isascii() and b"\0" not in content:
        return content, ()
    used = encoding or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=DETECTED)["encoding"]
    try:
        content = content.decode(used).removeprefix("\ufeff").encode() if used else b"\0"
    except LookupError:
        raise PsycoreError(f"There is no encoding {quoted(str(used))}. Give one such as UTF-8.") from None
    except UnicodeError:
        raise PsycoreError(
            f"{name} is not all text in the encoding {used}, or it is cut off. "
            f"Name its encoding with {option('encoding', 'NAME')}, or save it as CSV UTF-8 or as xlsx."
        ) from None
    if b"\0" in content:
        raise PsycoreError(f"{name} is not a table that psycore can read. Save it as CSV UTF-8 or as xlsx.")
    if encoding or str(used).lower().startswith(("utf", "ascii")):
        return content, ()
    return content, (f"{READ_AS} {used}. If its letters look wrong, choose another encoding.",)


def read_delimited(content: bytes, name: str, encoding: str | None = None) -> Sheet:
    """A text file as a grid. Rows of another length than the rest are padded, and their widths kept."""
    content, notes = as_utf8(content.removesuffix(b"\x1a"), name, encoding)
    if not content or content.isspace():
        raise PsycoreError(f"{name} is empty. Export the answers again.")
    sample = content[:_SAMPLE].decode(errors="ignore")
    separator, width = _shape(sample)
    check_size(1, width)
    if separator == " ":
        content = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", content)
    elif f'{separator} "' in sample and f'{separator}"' not in sample:
        content = content.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    table, uneven = _parse(content, separator, width)
    widths = order = None
    if uneven:
        table, order, widths = _with_uneven(table, uneven, separator)
        if 1 < widths[-1] < width and not content.endswith((b"\n", b"\r")):
            raise PsycoreError(
                f"{name} stops in the middle of row {len(widths):,}, so it seems cut off. "
                "Download it again, or remove that row."
            )
    texts, has_quotes = table.columns, b'"' in content
    del content, table
    # Each column leaves the list as it is done, so that the next can have its memory.
    columns = in_threads(Cells.of_csv, (texts.pop(0) for _ in range(len(texts))), len(texts[0]))
    columns = [cells.take(order) for cells in columns] if uneven else columns
    pa.default_memory_pool().release_unused()
    for cells in columns if has_quotes and width > 3 else ():
        _check_quotes(cells, separator, width, name)
    return grid(name, columns, widths=widths, notes=notes)


def unpacked(sheet: Sheet) -> Sheet:
    """A sheet split at its separators, if a spreadsheet has put each whole line of a CSV into one cell."""
    lines = sheet.columns[0].cells.text(slice(20)) if len(sheet.columns) == 1 else [""]
    if any(all(line.count(separator) >= 3 for line in lines) for separator in _SEPARATORS):
        text = "".join(f"{line}\n" for line in sheet.columns[0].cells.text())
        return replace(read_delimited(text.encode(), sheet.name, "UTF-8"), notes=sheet.notes)
    return sheet


def _shape(sample: str) -> tuple[str, int]:
    """The separator, and the number of cells that most rows have."""
    unquoted = _QUOTED.sub("q", sample) if '"' in sample else sample
    lines = [line for line in re.split(r"[\r\n]+", unquoted, maxsplit=300)[:300] if line.strip()]
    shapes, scores, firsts = {}, {}, {}
    for separator in _SEPARATORS:
        counts = [line.count(separator) for line in lines]
        usual, rows = max(Counter(filter(None, counts)).items(), key=lambda pair: pair[::-1], default=(0, 0))
        shapes[separator] = usual + 1, rows
        # Decimal commas give a row as many commas as separators, so commas count for half.
        scores[separator] = usual * rows / (2 if separator == "," else 1)
        firsts[separator] = next((place for place, count in enumerate(counts) if 2 * count > usual), 0)
    # A mark that only lists things within cells is not in the header.
    rivals = [each for each, score in scores.items() if 6 * score >= max(scores.values())]
    best = min(rivals, key=lambda each: (firsts[each], -scores[each]))
    if shapes[best][1] * 4 < len(lines):
        spaced = {len(re.split(" +", line.strip(" "))) for line in lines[1:]}
        if len(spaced) == 1 and min(spaced) > 1 and re.fullmatch(r"[-+.\dNA q]+", lines[-1]):
            return " ", min(spaced)
    return best, shapes[best][0]


def _parse(content: bytes, separator: str, width: int) -> tuple[pa.Table, list[csv.InvalidRow]]:
    """The rows with `width` cells, and the others."""
    uneven: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip" if len(uneven) <= MAX_UNEVEN_ROWS else "error"

    schema = pa.schema((str(number), pa.string()) for number in range(width))
    content = content if content.endswith(b"\n") else content + b"\n"
    reading = csv.ReadOptions(column_names=schema.names, block_size=_BLOCK)
    parsing = csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content, ignore_empty_lines=False)
    as_text = csv.ConvertOptions(column_types=schema, check_utf8=False)
    # Threads cannot say which row is uneven, nor stop at a limit. A cell takes a byte or more, so this bounds memory.
    if _BLOCK < len(content) <= MAX_CELLS:
        with suppress(pa.ArrowInvalid):
            table = csv.read_csv(pa.BufferReader(content), reading, parsing, as_text)
            check_size(table.num_rows, width)
            return table, uneven
    reading.use_threads, parsing.invalid_row_handler = False, set_aside
    batches, rows = [], 0
    try:
        for batch in csv.open_csv(pa.BufferReader(content), reading, parsing, as_text):
            batches.append(batch)
            rows += batch.num_rows
            check_size(rows + len(uneven), width)
    except pa.ArrowInvalid:
        if len(uneven) > MAX_UNEVEN_ROWS:
            raise PsycoreError(
                f"Over {MAX_UNEVEN_ROWS:,} rows do not have the {width:,} cells of the first rows, which is the most "
                "that psycore reads. Export one table with rows of equal length."
            ) from None
        raise PsycoreError(
            f"A row after row {rows:,} never ends, which an unclosed quotation mark causes. Export the file again."
        ) from None
    return pa.Table.from_batches(batches, schema), uneven


def _with_uneven(table: pa.Table, uneven: list[csv.InvalidRow], separator: str) -> tuple[pa.Table, Any, np.ndarray]:
    """The table with the uneven rows padded and put below it, the rows' order in the file, and their widths."""
    places, widths = [row.number - 1 for row in uneven], np.full(table.num_rows + len(uneven), table.num_columns)
    widths[places] = [row.actual_columns for row in uneven]
    check_size(len(widths), widest := int(widths.max()))
    padded = "".join(f"{row.text}{separator * (widest - row.actual_columns)}\n" for row in uneven)
    merged = pa.concat_tables([table, _parse(padded.encode(), separator, widest)[0]], promote_options="default")
    if merged.num_rows != len(widths):
        raise PsycoreError("The file ends inside a quotation mark, so it was cut off. Export it again.")
    order = np.argsort(np.concatenate([np.flatnonzero(widths == table.num_columns), places]))
    return pa.table([column.fill_null("") for column in merged.columns], merged.column_names), order, widths


def _check_quotes(cells: Cells, separator: str, width: int, name: str) -> None:
    """An unclosed quotation mark makes one cell of the rows below it, and nothing else shows that they are gone."""
    if cells.matches("[\r\n]").any():
        whole_row = cells.matches(f"[\r\n]([^{separator}\r\n]*[{separator}]){{{min(width - 1, 30)}}}")
        if (swallowed := whole_row & cells.matches(f"[{separator}]\\S[^{separator}]*[{separator}]\\S")).any():
            raise PsycoreError(
                f"Row {swallowed[cells.codes].argmax() + 1:,} of {name} opens a quotation mark that swallows the "
                "rows below it. Remove that mark, or export the file again."
            )
