"""Items, constructs and scales for a file that comes with no questionnaire. The user corrects them in the map."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np

from psycore.errors import listed
from psycore.survey.formats import Number, Scale
from psycore.survey.reading.answers.labels import Lexicon
from psycore.survey.reading.cells import Column, Sheet, count_filled
from psycore.survey.reading.columns.column_map import MappedColumn
from psycore.survey.reading.columns.variables import AN_ID, is_attention_check, reason_to_ignore
from psycore.survey.reading.matching import split_header, wording_of
from psycore.survey.reading.options import ReadingOptions
from psycore.survey.reading.scales.guess import MOST_LABELS, MOST_POINTS, Guess
from psycore.survey.reading.scales.guessing import guess_format
from psycore.survey.reading.scales.order import distinct_answers
from psycore.survey.reading.scales.shared import Part, by_scale, column_formats
from psycore.survey.sample_csv import OWN_PREFIX
from psycore.survey.wording import MISSING_CODES, question_stem, tidy, unused_name, words

_RESCORED = re.compile(r"(.*\d)[_.]?(?i:r|rev|rec)")
_STEM = re.compile(r"(.*?[^\W\d_].*?)[_. -]?\d+(?:[_.]?(?i:r|rev))?([_.][A-Za-z]+|[_.]?(?i:t|w|time|wave)\d|)")
_LETTERED_ROWS = re.compile(r"(\S+[\d_.])[a-zA-Z] \1[a-zA-Z]")
_FIRST_WORD = re.compile(r"([^\W\d_]{2,}?)(?:[_.]|(?<=[a-z])(?=[A-Z][a-z]))[^\W\d_]")
_TOOL_PREFIX = re.compile(r"^(?:[A-Za-z_]+/|(?i:answers?|responses?|input|data|survey|player)\.)+(?=[A-Za-z])")
"""What survey tools put before a name. Any other part, as in "pre.PU1" or "skull.fracture", belongs to the name."""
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
        scores = reason == AN_ID and cells.is_numeric and _STEM.fullmatch(code_of(column))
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
        units = [unit for unit in units if not unit.is_binary or _grid_of(unit.columns[0])]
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
        kinds = {column: _kind(column) for column in group}
        usual = Counter(kinds.values()).most_common(1)[0][0]
        fitting = [each for each in group if (kinds[each] == "numbers") == (usual == "numbers") or _grid_of(each)]
        strays += [column for column in group if column not in fitting and name and kinds[column] != "labels"]
        fitting = _sharing_labels(fitting) if usual == "labels" else fitting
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


def grouped(columns: Sequence[Column]) -> dict[str, list[Column]]:
    """Groups of two or more: by Qualtrics's grids, or by stem, grid title, heading or number, whichever covers most.

    A group's key is its stem, or starts with a space. If few ratings are in a group, the key "" has the rest.
    """
    ways: list[dict[Any, list[Column]]] = [{}, {}, {}, {}]
    grids, stems = Counter(map(_grid_of, columns)), dict[str, str]()
    for column, stem in zip(columns, _stems(list(map(code_of, columns))), strict=True):
        number = found[1] if (found := re.match(r"(\d+)\.\d+\b", column.name)) else ""
        names = [stem, split_header(column.names)[0], column.heading[1] and column.heading, number]
        if "QID" in column.import_id:
            # Qualtrics calls every question Q and a number, and a grid's rows need not share a stem.
            if (grid := _grid_of(column)) and grids[grid] > 1:
                names = [stems.setdefault(grid, unused_name(stem or grid, stems.values()))]
            else:
                names = [question_stem(column.name)]
        for way, name in zip(ways, names, strict=False):
            if name:
                way.setdefault(name, []).append(column)
    found_by = [{name: group for name, group in way.items() if len(group) > 1} for way in ways]
    best = max(found_by, key=lambda way: (len(way) > 1, sum(map(len, way.values()))))
    groups = {name if best is found_by[0] else f" {place}": group for place, (name, group) in enumerate(best.items())}
    if any(column.import_id for column in columns):
        return groups
    kinds, taken = list(map(_kind, columns)), {column for group in groups.values() for column in group}
    named = _by_first_word([column for column in columns if column not in taken])
    if 0 < 2 * len(taken) >= kinds.count("ratings") - sum(map(len, named.values())):
        return groups | {name: group for name, group in named.items() if name not in groups}
    usual = "ratings" if kinds.count("ratings") > 1 else max(kinds, key=kinds.count, default="")
    taken = {column for group in named.values() for column in group}
    rest = [column for column, kind in zip(columns, kinds, strict=True) if kind == usual and column not in taken]
    rest = _sharing_labels(rest) if usual == "labels" else rest
    return named | ({"": rest} if len(rest) > 1 + (usual != "ratings") else {})


def _stems(codes: Sequence[str]) -> list[str]:
    """What each name shares with the others of its construct: "PU" for PU1, "PU_T2" for PU1T2 and "Q1" for Q1a."""
    stems = [found[1] + re.sub(r"^(?=[A-Za-z])", "_", found[2]) if (found := _STEM.fullmatch(c)) else "" for c in codes]
    # Q1a, Q1b and Q1c side by side are the rows of a grid. With only a and b, they may be two versions of an item.
    grids = {found[1] for pair in pairwise(codes) if (found := _LETTERED_ROWS.fullmatch(" ".join(pair)))}
    if not any(code[:-1] in grids and code[-1] in "cC" for code in codes):
        return stems
    rows = {code: code[:-1].rstrip("_.") for code in codes if code[:-1] in grids and code[-1].isalpha()}
    # Among M1 to M22, M8a to M8c are only the parts of one task. Q numbers any question.
    plain, parts = Counter(stems), Counter(map(question_stem, rows.values()))
    rows |= {code: s for code, grid in rows.items() if (s := question_stem(grid)) and plain[s] > parts[s]}
    return [rows.get(code, stem) for code, stem in zip(codes, stems, strict=True)]


def _by_first_word(columns: Sequence[Column]) -> dict[str, list[Column]]:
    """Ratings named as trust_courts and trust_police are. Three must share a top, as n_cars and n_rooms do not."""
    groups: dict[str, list[Column]] = {}
    for column in columns:
        found = _FIRST_WORD.match(code_of(column))
        if found and _kind(column) == "ratings" and len(distinct_answers([column])) > 2:
            groups.setdefault(found[1], []).append(column)
    tops = {name: Counter(_top(column) for column in group) for name, group in groups.items()}
    return {name: group for name, group in groups.items() if max(tops[name].values()) > 2}


def _top(column: Column) -> float:
    """Its highest rating, or 0 if it holds labels."""
    numbers = column.cells.numbers
    return numbers[numbers <= MOST_POINTS].max(initial=0)


def _sharing_labels(columns: Sequence[Column]) -> list[Column]:
    """Answers to one scale share their labels, as jobs and towns do not."""
    labels = [distinct_answers([column]) for column in columns]
    shared = Counter(label for each in labels for label in each)
    return [c for c, own in zip(columns, labels, strict=True) if 2 * sum(shared[each] > 1 for each in own) > len(own)]


def code_of(column: Column) -> str:
    """The short name in a header, as "PU1" for "Answer.PU1" or "PU[SQ001]", or nothing if it is all wording."""
    if column.import_id:
        return column.name
    # Under a construct's name, the item's own has the number.
    for name in sorted(map(tidy, column.names), key=lambda name: not re.search(r"\d", name)):
        name = re.sub(r"(\d?)[\[.](?:SQ0*|(?<=\[)0*)(\d+)[\].]", lambda m: f"{m[1]}{'_' * len(m[1])}{m[2]}", name)
        name = re.sub(r"^\w+[\[.]([^\W\d_]+\d+)[\].]", r"\1", _TOOL_PREFIX.sub("", name))
        found = re.fullmatch(r"(?:[^\W\d_]+ ){1,3}\d+", name) or re.match(r"[^\W\d_][\w.-]*(?<![.])(?=$|[.:]?\s)", name)
        if found and len(found[0]) < 40 and ((found[0] == name and name.isascii()) or re.search(r"\d", found[0])):
            return found[0]
    if len(column.names) != 1 or wording_of(column.names) or column.name.isalpha():
        return ""
    # Items are often headed by their numbers alone, as "3" or "2b".
    return re.sub(r"^(?=\d)", "Q", "_".join(re.findall(r"\w+", column.name)))


def _grid_of(column: Column) -> str:
    return found[1] if (found := re.fullmatch(r"(.*QID\d+(?:#\d+)?)_\d+(?:_\d+)?", column.import_id)) else ""


def _kind(column: Column) -> str:
    """What it holds: "ratings" (small whole numbers or known labels), other "labels", or "numbers"."""
    numbers, counts = column.cells.numbers, column.cells.counts
    worded = len(numbers) <= MOST_LABELS and counts[np.isfinite(numbers)].sum() <= column.cells.filled.sum() / 2
    if worded or column.codebook:
        read, texts = Lexicon(None).read, column.cells.values[:MOST_LABELS].to_pylist()
        kinds = np.array([read(column.label(text)).kind for text in texts])
        known, unknown = (counts[:MOST_LABELS][kinds == kind].sum() for kind in ("answer", "unknown"))
        return "ratings" if known > unknown else "labels"
    large = np.abs(numbers) > MOST_POINTS
    large[large] = ~np.isin(numbers[large], MISSING_CODES)
    return "ratings" if 10 * counts[large | (np.floor(numbers) < numbers)].sum() <= len(column.cells) else "numbers"


def _construct_id(stem: str, title: str, taken: Sequence[str], constructs: int) -> str:
    """A group that is named after a stem keeps it. The others get the initials of their title."""
    initials = "".join(word[0] for word in words(title) if word.isascii() and word.isalpha()).upper()[:4]
    short = stem if stem[:1].strip() else initials * (len(initials) > 1)
    return short if short and short not in taken else "Item" if constructs == 1 else f"C{len(taken) + 1}"


def _title(group: Sequence[Column]) -> str:
    titles = {split_header(column.names)[0] or " ".join(tidy(column.heading[1]).split()) for column in group}
    return titles.pop() if len(titles) == 1 else ""
