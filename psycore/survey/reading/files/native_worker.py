"""The script that `native` runs: a workbook or a statistics program's file in, and its tables out, pickled.

It imports nothing of psycore, so that it starts at once. `native` tells what went wrong by the error that ends it.
"""

import io
import pickle
import sys
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

Table = tuple[str, int, int, list[tuple]]
"""A title, the numbers of rows and of columns, and the columns, which are left out of a table that is too large."""


def _column(cells: Iterable[object], *about: object) -> tuple:
    places: dict[object, int] = {}
    codes = array("I", [places.setdefault(cell, len(places)) for cell in cells])
    return list(places), codes, *about


def _workbook(content: bytes, most_cells: int) -> Iterator[Table]:
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for name in (each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet):
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).end:
            rows, width = sheet.end[0] + 1, sheet.end[1] + 1
            # A broken formula's #REF! would otherwise pass for a skipped question.
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True) if rows * width <= most_cells else []
            columns = zip(*cells, strict=True)
            yield name, rows, width, [_column(c.value if type(c) is CellError else c for c in each) for each in columns]


def _labelled(content: bytes, most_cells: int, program: str, encoding: str | None) -> Iterator[Table]:
    import pyreadstat

    reader: Any = {
        "SPSS": partial(pyreadstat.read_sav, encoding=encoding, user_missing=True),
        "SPSS portable": pyreadstat.read_por,
        "Stata": partial(pyreadstat.read_dta, encoding=encoding),
        "SAS": partial(pyreadstat.read_sas7bdat, encoding=encoding),
        "SAS transport": partial(pyreadstat.read_xport, encoding=encoding),
    }[program]
    _, about = reader(io.BytesIO(content), output_format="dict", metadataonly=True)
    rows, width, table = max(about.number_rows or 0, 0), about.number_columns, {}
    if rows * width <= most_cells:
        # A file need not say how many rows it has.
        read = partial(reader, output_format="dict", row_limit=rows or most_cells // width + 1)
        try:
            table, about = read(io.BytesIO(content))
        except OverflowError:
            # One mistyped date, beyond the year 9999, would stop the whole file.
            table, about = read(io.BytesIO(content), disable_datetime_conversion=True)
        rows = max(map(len, table.values()))
    columns = []
    for name, cells in table.items():
        names, labels = (name, about.column_names_to_labels.get(name)), about.variable_value_labels.get(name, {})
        missing = [(span["lo"], span["hi"]) for span in about.missing_ranges.get(name, ())]
        columns.append(_column(cells, names, list(labels.items()), missing))
    yield "", rows, width, columns


def main(form: str, most_cells: str, encoding: str) -> None:
    """Parse one file in this process, so that a crash of its parser harms nothing else."""
    content, cells = sys.stdin.buffer.read(), int(most_cells)
    # A damaged file may claim any size. Not every system has this limit, or lets it be set.
    with suppress(ImportError, ValueError, OSError):
        import resource

        most = 10**9 + min(100 * cells, 10_000 * len(content))
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    tables = _workbook(content, cells) if form == "workbook" else _labelled(content, cells, form, encoding or None)
    pickle.dump(list(tables), sys.stdout.buffer)


if __name__ == "__main__":
    main(*sys.argv[1:])
