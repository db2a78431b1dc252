"""Giving each item its column, or asking which it is."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from psycore.errors import PsycoreError, counted, listed
from psycore.survey.reading.cells import Cells, Column, Sheet
from psycore.survey.reading.columns.column_map import CHOSEN, MappedColumn
from psycore.survey.reading.columns.groups import code_of
from psycore.survey.reading.matching import Match, Matcher, wording_of
from psycore.survey.reading.options import Blank, Question, option, quoted
from psycore.survey.reading.table.layout import find_column
from psycore.survey.wording import key, unused_name

_SAME_ENDING = 30
_SPECIAL = ("*", "@respondent", "@answer")
_MOST_BLANKS = 200
_MOST_ANSWERS = 30


def find_items(table: Sheet, matcher: Matcher, chosen: Mapping[str, str | int | None]) -> list[MappedColumn]:
    """The column of every item, in questionnaire order, less the items that the user says are not there."""
    items = matcher.instrument.items
    given = {item: wanted for item, wanted in chosen.items() if item not in _SPECIAL}
    if unknown := [item for item in given if item not in items]:
        raise PsycoreError(f"The questionnaire has no item {listed(unknown)}. Choose from {listed(items, most=12)}.")
    found, taken = dict[str, tuple[Column, str]](), dict[Column, str]()
    for item, column in ((item, find_column(table.columns, at)) for item, at in given.items() if at is not None):
        if (other := taken.setdefault(column, item)) != item:
            raise PsycoreError(f"Column {column.number} is given for both {other} and {item}. Change one.")
        found[item] = column, CHOSEN
    # Qualtrics lets questions share a tag. A questionnaire made from its .qsf or export calls the second one Q1.2.
    tagged: dict[str, Column] = {}
    for column in (each for each in table.columns if each.import_id):
        tagged[unused_name(column.name, tagged)] = column
    shared = {column.name for name, column in tagged.items() if name != column.name and name in items}
    for name, column in tagged.items():
        free = name in items and name not in given and column not in taken
        if free and column.name in shared and key(items[name].text)[-_SAME_ENDING:] in key("".join(column.names)):
            found[name], taken[column] = (column, "id and wording"), name
    claims: dict[str, dict[Column, Match]] = defaultdict(dict)
    for column in (each for each in table.columns if each not in taken):
        if match := matcher.match(column.names) or _as_proposed(column, items):
            claims[match.item][column] = match
    for item, matches in claims.items():
        if item not in given and item not in found:
            best = max(matches.values(), key=lambda match: match.strength)
            column, joined = only_column(item, [c for c, match in matches.items() if match.strength == best.strength])
            found[item] = column, best.how + joined
    absent = [item for item in items if item not in found and item not in given]
    if absent and not (found and "*" in chosen):
        raise _unmatched(absent, {column.number for column, _ in found.values()}, table, matcher)
    if not found:
        raise PsycoreError("Every item is marked as not in the file. Give at least one its column.")
    return [MappedColumn.of_item(matcher.instrument, item, *found[item]) for item in items if item in found]


def _as_proposed(column: Column, items: Collection[str]) -> Match | None:
    """The weakest claim: the header, such as "2b", has no wording, and a proposal would call its item so, as Q2b."""
    return Match(1, code, "id") if (code := code_of(column)) in items and not wording_of(column.names) else None


def only_column(item: str, rivals: list[Column]) -> tuple[Column, str]:
    """The one column of an item that several name, and a remark if they were joined.

    They are joined if nobody answered more than one, as when each condition has its copy of a block.
    """
    if len(rivals) == 1 or len(rivals := [each for each in rivals if each.cells.filled.any()] or rivals[:1]) == 1:
        return rivals[0], ""
    texts, numbers = np.array([each.cells.text() for each in rivals], object), listed(each.number for each in rivals)
    if (texts != "").sum(axis=0).max() == 1 and all(each.codebook == rivals[0].codebook for each in rivals):
        return replace(rivals[0], cells=Cells.of_values(texts.max(axis=0))), f", in columns {numbers}"
    if (texts != texts[0]).any():
        raise Question(
            f"{item} is in columns {numbers}, with different answers.",
            f"Say which to use with {option('columns', f'{item}={rivals[0].number}')}.",
            choices={f"Use column {column.title}": {"columns": {item: column.number}} for column in rivals},
        )
    return rivals[0], ""


def _unmatched(absent: list[str], found: set[int], table: Sheet, matcher: Matcher) -> PsycoreError:
    instrument = matcher.instrument
    free = [column for column in table.columns if column.number not in found and not column.is_a("personal")]
    varied = [each for each in free if len(each.cells.values) > 1 and not each.is_a("administrative", "demographic")]
    likely = [column for column in varied if len(column.cells.values) <= _MOST_ANSWERS or column.cells.is_numeric]
    reworded = {item: column for column in free if (item := matcher.contradicted(column.names)) in absent and item}
    if reworded:
        item, column = next(iter(reworded.items()))
        without = {f"Go without {listed(reworded)}": {"columns": dict.fromkeys(reworded)}} if found else {}
        same = {"columns": {name: each.number for name, each in reworded.items()}}
        return Question(
            f"{listed(reworded)} in this file {'asks' if len(reworded) == 1 else 'ask'} something else than in "
            f"{instrument.name}: {item} is {quoted(wording_of(column.names), 120)} here, and "
            f"{quoted(instrument.items[item].text, 120)} there.",
            f"Go without it with {option('columns', f'{item}=none')}, give {item}={column.number} if it is the same "
            "question, or read the file with no questionnaire.",
            choices={**without, "Only the words differ, as in a translation": same},
        )
    if not found and 2 * len(likely) < len(absent):
        return PsycoreError(
            f"None of the items of {instrument.name} is in this file, whose columns are "
            f"{listed(quoted(column.name, 30) for column in table.columns)}. Give the survey tool's export of the "
            "answers, or choose another questionnaire."
        )
    choices: dict[str, int | None] = {**{column.title: column.number for column in free}, "Not in this file": None}
    blanks = []
    for item in absent[:_MOST_BLANKS]:
        likeness = [(matcher.likeness(item, column.names), column.title) for column in likely[:50]]
        score, title = max(likeness, default=(0, ""))
        prompt = f"{item}: {text}" if (text := instrument.items[item].text) else item
        blanks.append(Blank("columns", item, prompt, choices, title if score >= 75 else None))
    if not found:
        in_order = {"columns": {item: column.number for item, column in zip(absent, likely, strict=False)}}
        one_each = len(likely) == len(absent)
        return Question(
            f"No column names an item of {instrument.name}, by id or by wording. "
            f"{counted(len(likely), 'column')} could hold answers to its {counted(len(absent), 'item')}: "
            f"{listed(quoted(column.name, 30) for column in likely)}.",
            f"Match each item to its column with {option('columns', f'{absent[0]}=COLUMN')}, or export the file "
            "with the wording of the questions.",
            choices={"The columns are the items, in the questionnaire's order": in_order} if one_each else {},
            blanks=blanks,
        )
    hint = f" The nearest to {absent[0]} is column {blanks[0].suggested}." if blanks[0].suggested else ""
    return Question(
        f"No column was found for {listed(absent)}.{hint}",
        f"Name it with {option('columns', f'{absent[0]}=COLUMN')}, or go without the item with {absent[0]}=none"
        + (" (*=none for all of them)." if len(absent) > 1 else "."),
        choices={f"Go without {listed(absent)}": {"columns": dict.fromkeys(absent)}},
        blanks=blanks,
    )
