"""Items, constructs and scales for a file that comes with no questionnaire. The user corrects them in the map."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from psycore.errors import listed
from psycore.survey.formats import Number, Scale
from psycore.survey.reading.cells import Column, Sheet, count_filled
from psycore.survey.reading.columns.column_map import MappedColumn
from psycore.survey.reading.columns.groups import STEM, code_of, grid_of, grouped, kind_of, sharing_labels
from psycore.survey.reading.columns.variables import AN_ID, is_attention_check, reason_to_ignore
from psycore.survey.reading.matching import split_header, wording_of
from psycore.survey.reading.options import ReadingOptions
from psycore.survey.reading.scales.guess import MOST_LABELS, Guess
from psycore.survey.reading.scales.guessing import guess_format
from psycore.survey.reading.scales.order import distinct_answers
from psycore.survey.reading.scales.shared import Part, by_scale, column_formats
from psycore.survey.sample_csv import OWN_PREFIX
from psycore.survey.wording import tidy, unused_name, words

_RESCORED = re.compile(r"(.*\d)[_.]?(?i:r|rev|rec)")
_LONGEST_TITLE = 60


class _Unit(NamedTuple):
    """A construct to be, or a lone item, with its columns in `parts` that each share a format."""

    name: str
    columns: list[Column]
    parts: list[Part]

    @property
    def is_binary(self) -> bool:
        return len(distinct_answers(self.columns)) <= 2 or all(_span(guess) == (0, 1) for _, guess in self.parts)


def possible_items(columns: Sequence[Column]) -> list[Column]:
    """The columns that hold numbers or a few labels, and that nothing marks as anything else."""

    def possible(column: Column) -> bool:
        cells = column.cells
        if not column.names or column.name.startswith(OWN_PREFIX) or column.import_id.endswith("_TEXT"):
            return False
        if column.is_a("demographic", "status") or np.isnan(cells.numbers).sum() > MOST_LABELS:
            return False
        reason = reason_to_ignore(column)
        # Few people's scores may all differ, as ids do.
        scores = reason == AN_ID and cells.is_numeric and STEM.fullmatch(code_of(column))
        return bool(scores or not reason) and not is_attention_check(column)

    found = list(filter(possible, columns))
    # A reverse-scored copy beside its item, as PU2_r beside PU2, would count that item twice.
    codes = set(map(code_of, found))
    return [each for each in found if not ((copy := _RESCORED.fullmatch(code_of(each))) and copy[1] in codes)]


def propose_items(
    table: Sheet, possible: Sequence[Column], options: ReadingOptions
) -> tuple[Sheet, list[MappedColumn], dict[str, str]]:
    """The table with notes on what stands apart, the items among its `possible_items`, and their constructs' titles."""
    groups, strays = _fitting_groups(possible)
    units = [unit for name, group in groups.items() for unit in _units(name, group, options)]
    if any(isinstance(each.format, Scale) and len(each.format.points) > 2 for unit in units for _, each in unit.parts):
        # Beside ratings, pairs of answers are tick boxes.
        units = [unit for unit in units if not unit.is_binary or grid_of(unit.columns[0])]
    titles, taken = [_title(unit.columns) for unit in units], {column for unit in units for column in unit.columns}
    for column in (each for each in possible if each not in taken):
        if column in strays or "QID" in column.import_id or len(wording_of(column.names).split()) > 3:
            guess = guess_format([column], options)
            rated = isinstance(guess.format, Scale) and len(distinct_answers([column])) > 2 - bool(column.import_id)
            if column in strays or rated or (column.import_id and isinstance(guess.format, Number)):
                units.append(_Unit("", [column], [([column], guess)]))
    guesses = column_formats([part for unit in units for part in unit.parts])
    labels, items, unlike = dict[str, str](), dict[str, MappedColumn](), []
    for unit, title in zip_longest(units, titles):
        construct, why, usual = "", "a question by itself", _span(guesses[unit.parts[0][0][0]])
        if len(unit.columns) > 1:
            title *= titles.count(title) == 1 < len(titles) and len(title) <= _LONGEST_TITLE
            construct, why = _construct_id(unit.name, title, list(labels), len(titles)), "in a group of like columns"
            labels[construct] = title
        for place, column in enumerate(unit.columns, 1):
            numbered = f"{construct}{'_' * construct[-1].isdigit()}{place}" if construct else f"Q{column.number}"
            item, guess = unused_name(code_of(column) or numbered, items), guesses[column]
            items[item] = MappedColumn(column, "item", item, why, "" if guess.coded else construct, *guess[:2])
            unlike += [item] * (_span(guess) != usual and not guess.coded)
    if apart := [name for name, each in items.items() if each.column in strays]:
        table = table.noting(f"On another scale than the rest of their group, and so in no construct: {listed(apart)}.")
    if unlike:
        table = table.noting(f"On another scale than most of their construct: {listed(unlike)}.")
    if coded := [each.name for unit in units if unit.columns[1:] for each in unit.columns if guesses[each].coded]:
        table = table.noting(
            f"The codes of {listed(coded)} have gaps, so their order is not known. They are kept as they are, in no "
            "construct. Put the codes in order, or add the survey's .qsf file."
        )
    return table, list(items.values()) or list(_closed_questions(table, options)), labels


def _units(name: str, group: list[Column], options: ReadingOptions) -> list[_Unit]:
    """A named group is one construct. Columns with nothing in common but their file make one for each scale."""
    parts = by_scale(group, options, named_alike=bool(name))
    if name:
        return [_Unit(name, group, parts)]
    alike: dict[object, list[Part]] = {}
    for part in parts:
        alike.setdefault(_span(part[1]), []).append(part)
    units = []
    for same in alike.values():
        units.append(_Unit("", sorted((c for part, _ in same for c in part), key=lambda column: column.number), same))
    least = 3 if any(len(unit.columns) > 2 for unit in units) else 2
    return [unit for unit in units if len(unit.columns) >= least]


def _span(guess: Guess) -> object:
    return guess.format and (guess.format.min, guess.format.max)


def _fitting_groups(possible: Sequence[Column]) -> tuple[dict[str, list[Column]], list[Column]]:
    """Each group's columns that hold the same kind of answers, and the numbers or ratings that stray from theirs."""
    groups, strays = {}, []
    for name, group in grouped(possible).items():
        kinds = {column: kind_of(column) for column in group}
        usual = Counter(kinds.values()).most_common(1)[0][0]
        fitting = [each for each in group if (kinds[each] == "numbers") == (usual == "numbers") or grid_of(each)]
        strays += [column for column in group if column not in fitting and name and kinds[column] != "labels"]
        fitting = sharing_labels(fitting) if usual == "labels" else fitting
        # Each condition of an experiment may have its own copy of a question.
        if count_filled(fitting, len(group[0].cells)).max() > 1 and len(distinct_answers(fitting)) > 1:
            groups[name] = fitting
    return groups, strays


def _closed_questions(table: Sheet, options: ReadingOptions) -> Iterator[MappedColumn]:
    """With these as its items, a Qualtrics study of open questions still reads, for its respondent variables."""
    for column in table.columns:
        closed = "QID" in column.import_id and column.cells.is_numeric and not reason_to_ignore(column)
        if closed and (guess := guess_format([column], options)).format:
            yield MappedColumn(column, "item", column.name, "a closed question", "", guess.format, guess.points)


def _construct_id(stem: str, title: str, taken: Sequence[str], constructs: int) -> str:
    """A group that is named after a stem keeps it. The others get the initials of their title."""
    initials = "".join(word[0] for word in words(title) if word.isascii() and word.isalpha()).upper()[:4]
    short = stem if stem[:1].strip() else initials * (len(initials) > 1)
    return short if short and short not in taken else "Item" if constructs == 1 else f"C{len(taken) + 1}"


def _title(group: Sequence[Column]) -> str:
    titles = {split_header(column.names)[0] or " ".join(tidy(column.heading[1]).split()) for column in group}
    return titles.pop() if len(titles) == 1 else ""
