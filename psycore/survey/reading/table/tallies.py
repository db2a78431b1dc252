"""Counts, means and notes that someone has put under the data, or over it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psycore.errors import listed
from psycore.survey.reading.cells import Column, Sheet, count_filled
from psycore.survey.reading.options import Question, ReadingOptions, option, quoted
from psycore.survey.wording import is_a

_TAIL = 60
_TOP = 10
_MOST_DOUBTFUL = 15
_MOST_TYPED = 10_000


def tally_rows(
    table: Sheet, items: Sequence[Column], others: Sequence[Column], gaps: np.ndarray, options: ReadingOptions
) -> np.ndarray:
    """Rows at either end that are labelled "Mean" or the like, that equal the means or sums, or that are notes."""
    count = len(gaps)
    tail = np.arange(max(count - _TAIL, 1), count)
    first = min((*others[:1], *items), key=lambda column: column.number)
    labelled = np.zeros(count, dtype=bool)
    for column in {first, *others[:4], *others[-1:]}:
        labelled[tail] |= _labels(column, tail)
    labelled[tail] |= _computed(items, tail)
    skipped = labelled | gaps
    if len(table.columns) > 1:
        skipped[tail] |= _notes(first, [column for column in (*items, *others) if column is not first], tail)
    start = count - int(np.logical_and.accumulate(skipped[tail][::-1]).sum())
    if not table.every_row_counts:
        # Below a gap, a label vouches for the rows that follow it, such as a count for each answer.
        start = min((start, *(row for row in tail[:-1] if gaps[row] and labelled[row + 1])))
        start = _apart(table, first if first in others else None, items, gaps, start, options)
    rows = np.arange(count) >= start
    if first in others:
        top = np.arange(min(_TOP, count - 1))
        rows[top] |= np.logical_and.accumulate(_labels(first, top) | gaps[top])
        if count <= _MOST_TYPED and count < 2 * len(first.cells.values) and not table.every_row_counts:
            rows |= _within(first, others, items)
    return rows & ~gaps


def _within(ids: Column, others: Sequence[Column], items: Sequence[Column]) -> np.ndarray:
    """Headings and subtotals between the respondents. They have no id, or words where the others have a number."""
    cells = ids.cells
    numbered = np.isfinite(cells.row_numbers)
    odd = ~numbered if numbered.mean() > 0.7 else ~cells.filled
    named = np.zeros(len(cells), dtype=bool)
    if not ids.is_a("personal"):
        named[~numbered] = [is_a("tally", text) for text in cells.text(~numbered)]
    for column in others[1:4] if odd.any() else ():
        # "Average" is no label where respondents give it too.
        lone = odd & ~np.isin(column.cells.codes, column.cells.codes[~odd])
        named[lone] |= np.array([is_a("tally", text) for text in column.cells.text(lone)], dtype=bool)
    heading = odd & cells.filled & (count_filled([*items, *others[1:]], len(cells)) == 0)
    return named | heading


def _apart(
    table: Sheet, ids: Column | None, items: Sequence[Column], gaps: np.ndarray, start: int, options: ReadingOptions
) -> int:
    """Where the tallies start, with the rows just above `start` that a gap or the column of ids sets apart."""
    rows = np.flatnonzero(~gaps[:start])
    after_gaps = rows[1:][np.diff(rows) > 1]
    block = rows[rows >= after_gaps[-1]] if len(after_gaps) == 1 else rows[:0]
    certain, doubtful = False, bool(len(block)) and (not gaps[start:].all() or _summarise(items, rows, block))
    if ids is not None and len(rows) and 2 * len(ids.cells.values) > len(rows):
        # 0 is empty, 1 a number and 2 text.
        kinds = np.where(ids.cells.filled, np.isnan(ids.cells.row_numbers) + 1, 0)[rows]
        unlike = rows[kinds != kinds[0]]
        if kinds[0] and len(unlike) and (unlike == rows[-len(unlike) :]).all():
            gap = len(block) == len(unlike)
            certain = gap and kinds[-1] == 2
            if gap or kinds[-1] == 2:
                block, doubtful = unlike, True
    if not doubtful or len(block) > min(_TAIL if certain else _MOST_DOUBTFUL, len(rows) / 3) or options.tail == "keep":
        return start
    if not certain and options.tail == "ask":
        names = [quoted(text, 25) for text in ids.cells.text(block) if text] if ids else []
        named = f" ({listed(names)})" if names else ""
        raise Question(
            f"{'Rows' if len(block) > 1 else 'Row'} {listed(table.rows[block])}{named}, set apart at the end of the "
            "table, may hold tallies and not answers.",
            f"Say which with {option('tail', 'keep|drop')}.",
            choices={"They are respondents": {"tail": "keep"}, "They are tallies: leave them out": {"tail": "drop"}},
        )
    return int(block[0])


def _summarise(items: Sequence[Column], rows: np.ndarray, block: np.ndarray) -> bool:
    """Whether the first row of the block is the median, the least or the greatest of the rows above it."""
    values = pd.DataFrame({column.number: column.cells.row_numbers for column in items[:30]})
    above = values.iloc[rows[rows < block[0]]].agg(["median", "min", "max"])
    return bool(((above - values.iloc[block[0]]).abs() <= 0.5).all(axis=1).any())


def _labels(column: Column, rows: np.ndarray) -> np.ndarray:
    """Which of these rows the column labels as a tally. A word that respondents give too, such as "Max", is none."""
    cells = column.cells
    texts = np.isnan(cells.numbers) & (np.arange(len(cells.values)) != cells.empty_code)
    lone = (texts & (cells.counts == 1))[cells.codes[rows]]
    bare, varied = 2 * cells.counts[texts].sum() < len(cells), 2 * len(cells.values) > len(cells)
    words = cells.text(rows[lone])
    full = np.array([is_a("tally", text) for text in words], dtype=bool) & (bare or varied or column.number < 3)
    short = np.array([is_a("short_tally", text) for text in words], dtype=bool)
    lone[lone] = full | (short & (bare or (varied and (full | short).sum() > 1)))
    return lone


def _notes(first: Column, rest: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    """A note under the table is a sentence or a mark alone in the first column."""
    lone = first.cells.filled[rows] & ~np.any(
        [column.cells.codes[rows] != column.cells.empty_code for column in rest], 0
    )
    texts = first.cells.text(rows[lone])
    lone[lone] = [text.startswith(("`", "#", "*")) or text.count(" ") > 1 or ": " in text for text in texts]
    return lone


def _computed(items: Sequence[Column], tail: np.ndarray) -> np.ndarray:
    """Of the last rows, those that hold the mean or the sum of the data above them, and the rows that follow."""
    values = np.array([column.cells.row_numbers for column in items[:8]]).T
    above, last = np.nan_to_num(values[: len(values) - len(tail)]), values[tail]
    sums = above.sum(axis=0) + np.nancumsum(last, axis=0) - np.nan_to_num(last)
    counts = np.isfinite(values).sum(axis=0) - np.isfinite(last)[::-1].cumsum(axis=0)[::-1]
    # Among whole numbers, a mean shows even when it is rounded to one decimal.
    rounded = values.shape[1] >= 3 and (np.rint(above) == above).all()
    spread = 0 if rounded else np.nan_to_num(pd.DataFrame(values).std().to_numpy())
    # Of one or two columns, some respondent's answers are near the mean by chance.
    near = 0.051 if rounded else spread * (1e-3 if values.shape[1] >= 3 else 1e-7)
    is_mean = (abs(last - sums / counts.clip(1)) <= near).all(axis=1)
    is_sum = (np.isclose(last, sums) & (abs(sums) > abs(above).max(axis=0, initial=0) + 10)).all(axis=1)
    found = ((is_mean & (last % 1 > 0).any(axis=1)) | is_sum) & (counts >= 5).all(axis=1)
    return np.maximum.accumulate(found)
