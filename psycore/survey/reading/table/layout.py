"""From the sheets of a file to one table with a row for each respondent: wide, long or transposed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from psycore.errors import PsycoreError, counted, listed
from psycore.survey.reading.cells import Cells, Column, Sheet, check_size
from psycore.survey.reading.files.sources import SurveyFile
from psycore.survey.reading.matching import Matcher, id_parts
from psycore.survey.reading.options import Blank, Question, ReadingOptions, option, quoted
from psycore.survey.reading.table.headers import with_header, with_options_joined
from psycore.survey.wording import key

_PROBES = 100
_LEAST_COUNT = 8
_LEAST_ROWS = 5


class Candidate(NamedTuple):
    """A sheet under its header, and how much it looks like the answers."""

    holds_answers: bool
    items: int
    table: Sheet
    naming: Column | None
    """The column whose cells name the items, in a long or a transposed table."""


def candidates(file: SurveyFile, matcher: Matcher | None, options: ReadingOptions) -> list[Candidate]:
    """The sheets that look most like the answers. With no matcher, their shape decides."""
    formats = matcher.instrument.items_by_format if matcher else ()
    labels = {key(str(label)) for label in chain(options.labels, *(each.labels for each in formats))} - {""}
    found = []
    for sheet in chosen_sheets(file, options.sheet):
        table = with_options_joined(with_header(sheet, labels))
        naming, items = _naming_column(table, matcher) if matcher else _naming_by_shape(table)
        others = [column for column in table.columns if column is not naming][:50]
        # A codebook names every item too, but its columns do not hold a few values over and over.
        least = 1 if naming and _is_long(table, naming) else max(min(items, len(others)) / 2, 3 if naming else 1)
        in_header = matcher is not None and naming is None
        holds_answers = items > 0 and len(table.rows) > 0 and (in_header or sum(map(_repeats, others)) >= least)
        found.append(Candidate(holds_answers, items if matcher else min(items, 3), table, naming))
    best = max(candidate[:2] for candidate in found)
    found = [candidate for candidate in found if candidate[:2] == best]
    # A few rows beside a real table are a key to its codes.
    return [each for each in found if matcher or len(each.table.rows) >= _LEAST_ROWS] or found


def respondent_table(file: SurveyFile, matcher: Matcher | None, options: ReadingOptions) -> Sheet:
    """The sheet that holds the answers, with a column for each question."""
    rivals = candidates(file, matcher, options)
    if len(rivals) > 1 and rivals[0].holds_answers:
        names = [rival.table.name for rival in rivals]
        raise Question(
            f"The file holds more than one table of answers: {listed(map(quoted, names))}.",
            f"Say which to read with {option('sheet', 'NAME')}.",
            choices={f"Read {name}": {"sheet": name} for name in names},
        )
    _, _, table, naming = max(rivals, key=lambda rival: len(rival.table.rows) * len(rival.table.columns))
    if not len(table.rows) or not table.columns:
        raise PsycoreError(f"{file.name or 'The table'} has no answers below its header. Export it with its responses.")
    if len(file.sheets) > 1:
        table = table.noting(f"The answers were read from {quoted(table.name)}.")
    if naming is None:
        return table
    if not (rows := naming.cells.filled).all():
        table, naming = table.take(rows), naming.take(rows)
    if not _is_long(table, naming):
        return _from_transposed(table, naming)
    matches = [matcher.match((name,)) for name in naming.cells.distinct] if matcher else [None]
    # An item that nobody answered has no row. While some name is unknown, that may be the item instead.
    seen = {match.item for match in matches if match}
    unasked = [item for item in matcher.instrument.items if item not in seen] if matcher and all(matches) else []
    return _from_long(table, naming, options, unasked if len(unasked) < len(seen) else [])


def chosen_sheets(file: SurveyFile, name: str | None) -> list[Sheet]:
    """The sheet of this name or, with none, every sheet."""
    exact = [sheet for sheet in file.sheets if name in (None, sheet.name)]
    if sheets := exact or [sheet for sheet in file.sheets if key(sheet.name) == key(str(name))]:
        return sheets
    names = listed((quoted(sheet.name) for sheet in file.sheets), last="or")
    raise PsycoreError(f"The file has no sheet {quoted(str(name))}. Choose {names}.")


def find_column(columns: Sequence[Column], wanted: str | int) -> Column:
    """The column with this header, or else this number."""
    tests = (
        lambda column: isinstance(wanted, str) and wanted in column.names,
        lambda column: str(wanted) == str(column.number),
        lambda column: key(str(wanted)) in map(key, column.names),
    )
    for test in tests:
        if len(found := list(filter(test, columns))) > 1:
            numbers = listed((column.number for column in found), last="or")
            raise PsycoreError(f"Several columns are called {quoted(str(wanted))}. Give the number of one: {numbers}.")
        if found:
            return found[0]
    names = listed((quoted(column.name, 30) for column in columns), most=12, last="or")
    raise PsycoreError(f"The file has no column {quoted(str(wanted))}. Give a header or a number; it has {names}.")


def _is_long(table: Sheet, naming: Column) -> bool:
    answers = len(_named(table, "answer")) if len(table.columns) < 10 else 0
    return naming.cells.filled.sum() > 1.5 * len(naming.cells.values) or 0 < answers < 3


def _repeats(column: Column) -> bool:
    cells = column.cells
    return len(cells.values) > (cells.empty_code >= 0) and (2 * len(cells.values) <= len(cells) or cells.is_numeric)


def _named(table: Sheet, role: str) -> list[Column]:
    return [column for column in table.columns if column.names and key(column.names[0]) and column.is_a(role)]


def _naming_column(table: Sheet, matcher: Matcher) -> tuple[Column | None, int]:
    """The column whose cells name the items, if the header does not, and how many items are named."""
    named = {match.item for column in table.columns if (match := matcher.match(column.names))}
    best: tuple[Column | None, int] = None, len(named)
    if 2 * len(named) > len(matcher.instrument.items):
        return best
    for column in table.columns[:50]:
        cells = column.cells
        usual = [] if cells.is_numeric else cells.values.take(np.argsort(-cells.counts, kind="stable")[:_PROBES])
        if column.is_a("item") or any(matcher.match((text,)) for text in map(str, usual) if text):
            items = {match.item for text in cells.distinct if text and (match := matcher.match((text,)))}
            if len(items) > max(best[1], len(matcher.instrument.items) > 1):
                best = column, len(items)
    return best


def _naming_by_shape(table: Sheet) -> tuple[Column | None, int]:
    if not table.columns or not len(table.rows):
        return None, 0
    items, first = sorted(_named(table, "item"), key=lambda column: column.is_a("personal")), table.columns[0]
    if items and _named(table, "answer") and len(table.rows) > 1.5 * len(items[0].cells.values):
        return items[0], len(items[0].cells.values)
    if first.cells.counts.max() == 1 and len(table.rows) <= 2000 and np.isnan(first.cells.numbers).all():
        # A transposed table has people or one run of numbered names across, and several runs of items down.
        people = [column.name for column in table.columns[1:]]
        across, down = (
            Counter(re.sub(r"\d+", "", " ".join(id_parts(name))) for name in names)
            for names in (people, first.cells.distinct)
        )
        unnumbered = len(across) == 1 or not any(map(str.isdigit, "".join(people)))
        turned = unnumbered and sum(count > 1 for count in down.values()) > 1 and len(table.columns) > len(table.rows)
        if turned or (first in items and not first.is_a("personal")):
            return first, len(table.rows)
    return None, sum(map(_repeats, table.columns))


def _counts_the_rows(column: Column) -> bool:
    cells = column.cells
    return len(cells.values) >= len(cells) >= _LEAST_COUNT and bool((np.diff(np.sort(cells.row_numbers)) == 1).all())


def _from_transposed(table: Sheet, naming: Column) -> Sheet:
    """Columns before the item names, and columns of wording, describe the items and are no respondents."""
    people = [
        column
        for column in table.columns
        if column.number > naming.number
        and not column.is_a("tally", "description")
        and not _counts_the_rows(column)
        and (_repeats(column) or np.median([len(text) for text in column.cells.distinct]) < 30)
    ]
    if not people:
        raise PsycoreError("The file lists the items, but no answers to them. Give the survey tool's export.")
    texts = zip(table.rows.tolist(), naming.cells.text(), *(column.cells.text() for column in people), strict=True)
    columns = [Column(row, (name,), Cells.of_text(pa.array(answers, pa.string()))) for row, name, *answers in texts]
    note = "The file has a row for each item and a column for each respondent, and was turned round."
    return Sheet(table.name, columns, np.array([column.number for column in people]), (*table.notes, note))


def _from_long(table: Sheet, naming: Column, options: ReadingOptions, unasked: list[str]) -> Sheet:
    """Respondents come in the order of their first rows. Columns that are constant for each of them are carried."""
    # A long column of measurements may hold a value twice, and here equal values say which rows belong together.
    others = [each for each in table.columns if each.number != naming.number]
    others = [replace(each, cells=Cells.of_text(each.cells.values, each.cells.codes)) for each in others]
    answer = _role(others, "answer", options, [column for column in others if len(column.cells.values) <= 30])
    others.remove(answer)
    if naming.cells.is_numeric and (scales := [each for each in others if each.is_a("construct")]):
        # Each scale numbers its own items from 1.
        within = pc.binary_join_element_wise(*(c.cells.values.take(c.cells.codes) for c in (scales[0], naming)), "")
        if len((whole := Cells.of_text(within)).values) > len(naming.cells.values):
            naming, others = replace(naming, cells=whole), [each for each in others if each is not scales[0]]
    names = naming.cells.distinct + unasked

    def pairs(column: Column) -> np.ndarray:
        return column.cells.codes.astype(np.int64) * len(names) + naming.cells.codes

    grouping = [column for column in others if 1.5 * len(column.cells.values) <= len(table.rows)] or others
    once_each = [column for column in grouping if len(pd.unique(pairs(column))) > 0.9 * len(table.rows)]
    respondent = _role(grouping, "respondent", options, once_each)
    if not respondent.cells.filled.all():
        row, what = table.rows[respondent.cells.filled.argmin()], quoted(respondent.name)
        raise PsycoreError(f"Row {row:,} has an answer but no {what}. Fill it in, or remove the row.")
    person = pd.factorize(respondent.cells.codes)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(person), prepend=-1))
    check_size(len(firsts), len(names))

    given = np.flatnonzero(answer.cells.filled)
    given = given[~pd.Index(pairs(respondent)[given]).duplicated("last" if options.repeated == "last" else "first")]
    # Its last code is the empty cell, for the items that a respondent has no row for.
    values = Cells.of_text(pa.concat_arrays([answer.cells.values, pa.array([""])]))
    recoded = values.codes[answer.cells.codes]
    codes = np.full((len(names), len(firsts)), values.codes[-1])
    codes[naming.cells.codes[given], person[given]] = recoded[given]
    differing = answer.cells.filled & (codes[naming.cells.codes, person] != recoded)
    if differing.any() and options.repeated == "ask":
        row = int(differing.argmax())
        raise Question(
            f"{counted(int(differing.sum()), 'row')} of the file give a different answer from one respondent to "
            f"one item again, first row {table.rows[row]:,} ({naming.cells.text([row])[0]}).",
            f"Say which counts with {option('repeated', 'first|last')}, or split the file if it holds several waves.",
            choices={f"Use the {which} answer": {"repeated": which} for which in ("first", "last")},
        )
    carried = [
        column.take(firsts) for column in others if (column.cells.codes == column.cells.codes[firsts][person]).all()
    ]
    columns = [
        Column(number, (name,), Cells(row, values.values).take(slice(None)), answer.codebook)
        for number, (name, row) in enumerate(zip(names, codes, strict=True), table.columns[-1].number + 1)
    ]
    note = (
        f"The file has a row for each answer: {quoted(naming.name)} names the item, {quoted(answer.name)} the answer."
    )
    if differing.any():
        note += f" Where an item was answered more than once, the {options.repeated} answer counts."
    return replace(table, columns=carried + columns, rows=table.rows[firsts], every_row_counts=True).noting(note)


def _role(columns: list[Column], role: str, options: ReadingOptions, fitting: list[Column]) -> Column:
    """The column of a long file that holds the respondent or the answer, by its name and then by its contents."""
    if (wanted := options.columns.get(f"@{role}")) is not None:
        return find_column(columns, wanted)
    named = [column for column in columns if column.names and column.is_a(role)]
    both = [column for column in named if column in fitting]
    for likely in (both, named, fitting):
        if len(likely) == 1 or (likely and role == "respondent" and divide_alike(likely)):
            return likely[0]
    if not columns:
        raise PsycoreError(f"The file has a row for each answer, but no column for the {role}. Export it with one.")
    choices = {column.title: column.number for column in columns}
    raise Question(
        f"The file has a row for each answer, and it is not clear which column holds the {role}: "
        f"{listed((quoted(column.name) for column in both or named or fitting or columns), last='or')}.",
        f"Name it with {option('columns', f'@{role}=COLUMN')}.",
        blanks=[Blank("columns", f"@{role}", f"The column of the {role}", choices)],
    )


def divide_alike(columns: list[Column]) -> bool:
    """Whether these columns all divide the rows in the same way, as a respondent's id and address do."""
    first, *others = (pd.factorize(column.cells.codes)[0] for column in columns)
    return all(np.array_equal(first, other) for other in others)
