"""Finding the header in a grid, under any titles and over any number of rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from psycore.errors import PsycoreError, counted
from psycore.survey.reading.cells import Cells, Column, Sheet
from psycore.survey.sample_csv import KIND_COLUMN
from psycore.survey.wording import is_a, key, known_labels, means_missing

_TITLE_ROWS = 10
_TOP_ROWS = 100
_COUNTED_ROWS = 20_000
_TOP_COLUMNS = 400
_VALUE = re.compile(r"[-+−]?[.,]?\d[\d.,:/ TZ%+-]*([eE][-+]?\d+)?")
_IMPORT_ID = re.compile(r'\{"ImportId": ?"([^"]*)')
_BEFORE_OPTION = re.compile(r"_DO_| - (?!.* - )")
_FILLER = re.compile(
    r'Response|Open-Ended Response|\{"ImportId".*|[-–—:=]+|\(?\d ?[-–] ?\d\d?\)?'
    r"|(?i:numeric|integer|ordinal|likert|scale)",
    re.DOTALL,
)


def with_header(sheet: Sheet, labels: Collection[str]) -> Sheet:
    """The rows below the header, in named columns. `labels` are the keys of more words that are answers."""
    if sheet.has_header or not sheet.columns:
        return sheet
    first, last = _header_rows(sheet, known_labels().union(labels))
    heads = [column.cells.text(slice(first, last)) for column in sheet.columns]
    titles = ["".join(column.cells.text(slice(max(first - 1, 0), first))) for column in sheet.columns]
    if last - first > 1 and not all(head[0] for head in heads if any(head)):
        titles = [head[0] for head in heads]
    body = sheet.take(slice(last, None))
    if sheet.widths is not None and len(body.rows) and last > first:
        heads, body = _aligned(heads, body, int(sheet.widths[first:last].max()), sheet.widths[last:])
    columns, heading = [], (0, "")
    for column, head, title in zip(body.columns, heads, titles, strict=True):
        # A title stands over the first column of its group only. Over a blank header, it is the header.
        heading = (column.number, title) if title else heading
        names = [name for name in head if name and not _FILLER.fullmatch(name)] or [title or "".join(head[:1])]
        if names[0] or column.cells.filled.any():
            imported = found[1] if head and (found := _IMPORT_ID.match(head[-1])) else ""
            stated = tuple(dict.fromkeys(filter(None, names)))
            columns.append(replace(column, names=stated, heading=heading, import_id=imported))
    return replace(body, columns=columns, widths=None)


def with_options_joined(table: Sheet) -> Sheet:
    """The table with one column for each single choice that was exported as a column for each option.

    SurveyMonkey writes questions in that way, and Qualtrics the conditions of a randomiser.
    """
    columns = []
    for question, run in groupby(table.columns, _question_of):
        options = list(run)
        if question and len(options) > 1 and all(len(set(each.cells.distinct[:3]) - {""}) <= 1 for each in options):
            chosen = np.array([each.cells.filled for each in options])
            if chosen.sum(axis=0).max(initial=0) == 1:
                heads = [each.name if each.import_id else each.names[-1] for each in options]
                options = [one_of(options[0], question, [_BEFORE_OPTION.split(head)[-1] for head in heads], chosen)]
        columns += options
    return replace(table, columns=columns)


def one_of(like: Column, names: tuple[str, ...], labels: Sequence[str], chosen: np.ndarray) -> Column:
    """A column that says which option each respondent has. `chosen` is options x respondents."""
    places = np.where(chosen.sum(axis=0) == 1, chosen.argmax(axis=0) + 1, np.nan)
    return replace(like, names=names, cells=Cells.of_values(places), codebook=dict(enumerate(labels, 1)))


def _question_of(column: Column) -> tuple[str, ...]:
    if re.fullmatch(r"FL_\d+_DO", column.import_id):
        return (f"Condition {column.import_id.removesuffix('_DO')}",)
    if column.import_id or not column.heading[1] or not column.names:
        return ()
    statement = column.names[-1].rpartition(" - ")[0]
    return tuple(filter(None, (column.heading[1], statement)))


def _header_rows(sheet: Sheet, labels: Collection[str]) -> tuple[int, int]:
    """The header is the row above the data with the most text that is no value, and such rows next to it."""
    if any(column.cells.values[column.cells.codes[0]].as_py() == KIND_COLUMN for column in sheet.columns):
        return 0, 1
    sampled = sheet.columns[:: len(sheet.columns) // _TOP_COLUMNS + 1]
    # Qualtrics ends its header with import ids, or if they were deleted, with wording that many columns may share.
    # SurveyMonkey's second row has options, which look like answers.
    top = sampled[0].cells.text(slice(_TITLE_ROWS))
    for place, text in enumerate(top[1:], 1):
        if _IMPORT_ID.match(text):
            return [0, *(row for row in range(place) if top[row])][-2:][0], place + 1
        if key(text) == key(top[place - 1]) == "startdate" and _VALUE.match("".join(top[place + 1 : place + 2])):
            return place - 1, place + 1
        if not text and key(top[place - 1]) == "respondentid" and any(top[place:]):
            return place, place + 1
    kinds = np.array([_kinds(column.cells, labels) for column in sampled]).T
    filled = (kinds > 0).sum(axis=1)
    full = filled * 2 > filled.max()
    lower = kinds[full][full.sum() // 2 :]
    coded = (lower == 2).sum(axis=0) >= (lower == 1).sum(axis=0)
    texts, values = (kinds[:, coded] == 1).sum(axis=1), (kinds[:, coded] == 2).sum(axis=1)
    is_data = (values > texts) & (full | (filled > 2))
    start = int(is_data.argmax()) if is_data.any() else len(kinds)

    def row(place: int) -> list[str]:
        return [text for column in sampled if (text := column.cells.text([place])[0])]

    if not values.any():
        return int(full.argmax()), int(full.argmax()) + 1
    if start < len(kinds) and not (full & (texts > 0))[:start].any():
        # Items may be numbered, as respondents are in a transposed table. Answers repeat where a header does not.
        if len(set(cells := row(start))) == len(cells):
            return start, start + 1
        if not texts[:start].any():
            return start, start
    first = anchor = int(texts[:start].argmax())
    while first and texts[first - 1] * 10 >= texts[anchor] * 8 > 0:
        first -= 1
    last = anchor + 1
    while last < len(kinds) and filled[last]:
        cells = [text for text in row(last) if not _FILLER.fullmatch(text)]
        # Someone who gave a few rare labels throughout is a respondent.
        varied = 2 * len(set(cells)) > len(cells) or all(len(text) > 40 for text in cells)
        ruled = not cells and full[last]
        if not (ruled or (varied and texts[last] > max(4 * values[last], min(1, texts[anchor] - 1)))):
            break
        last += 1
    return first, last


def _kinds(cells: Cells, labels: Collection[str]) -> np.ndarray:
    """For each of the top cells: 0 if it is empty, 1 for text that stands alone, and 2 for a value."""
    codes, places = np.unique(cells.codes[:_TOP_ROWS], return_inverse=True)
    counts = np.bincount(cells.codes[:_COUNTED_ROWS])[codes].tolist()
    kinds = [
        # A name may be there twice, in two header rows.
        0 if not text else 2 if count > 2 or _VALUE.fullmatch(text) or _is_answer(text, labels) else 1
        for text, count in zip(cells.values.take(codes).to_pylist(), counts, strict=True)
    ]
    return np.array(kinds)[places]


def _is_answer(text: str, labels: Collection[str]) -> bool:
    return key(text).lstrip("0123456789") in labels or means_missing(text)


def _aligned(
    heads: list[list[str]], body: Sheet, header_width: int, widths: np.ndarray
) -> tuple[list[list[str]], Sheet]:
    """The header over the right columns, with a note of rows that stop short.

    R writes no header over its row names. A row that is longer than the rest has had its cells shifted.
    """
    usual = int(np.bincount(widths[widths > 1], minlength=2).argmax())
    first, long = body.columns[0].cells, widths > max(usual, header_width)
    if usual > header_width and (spilled := body.columns[usual - 1].cells.filled).mean() > 0.5:
        named = np.bincount(first.codes[first.filled], minlength=1).max() == 1
        if usual == header_width + 1 and named and not is_a("administrative", heads[0][0]):
            heads = [[], *heads[:-1]]
        else:
            long |= spilled
    if long.any():
        raise PsycoreError(
            f"Row {body.rows[long.argmax()]:,} has {widths[long.argmax()]:,} cells where the header has "
            f"{header_width:,}, so its answers may be under the wrong items. Remove the stray separator, put "
            "quotation marks round the text that holds it, or give every column a header."
        )
    short = body.rows[(widths > 1) & (widths < min(usual, header_width))]
    note = f"{counted(len(short), 'row')} stopped short, first row {short[:1].sum():,}. The rest was read as empty."
    return heads, body.noting(note) if len(short) else body
