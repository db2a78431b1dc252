"""Which columns belong together, by their names, their headings and the kind of answers that they hold."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from psycore.survey.reading.answers.labels import Lexicon
from psycore.survey.reading.cells import Column
from psycore.survey.reading.matching import split_header, wording_of
from psycore.survey.reading.scales.guess import MOST_LABELS, MOST_POINTS
from psycore.survey.reading.scales.order import distinct_answers
from psycore.survey.wording import MISSING_CODES, question_stem, tidy, unused_name

STEM = re.compile(r"(.*?[^\W\d_].*?)[_. -]?\d+(?:[_.]?(?i:r|rev))?([_.][A-Za-z]+|[_.]?(?i:t|w|time|wave)\d|)")
_LETTERED_ROWS = re.compile(r"(\S+[\d_.])[a-zA-Z] \1[a-zA-Z]")
_FIRST_WORD = re.compile(r"([^\W\d_]{2,}?)(?:[_.]|(?<=[a-z])(?=[A-Z][a-z]))[^\W\d_]")
_TOOL_PREFIX = re.compile(r"^(?:[A-Za-z_]+/|(?i:answers?|responses?|input|data|survey|player)\.)+(?=[A-Za-z])")
"""What survey tools put before a name. Any other part, as in "pre.PU1" or "skull.fracture", belongs to the name."""


def grouped(columns: Sequence[Column]) -> dict[str, list[Column]]:
    """Groups of two or more: by Qualtrics's grids, or by name, grid title, heading or number, whichever covers most.

    A group's key is its stem, or starts with a space. If few ratings are in a group, the key "" has the rest.
    """
    by_name, *others = _ways(columns)
    from_qualtrics, numbered = any(column.import_id for column in columns), _members(by_name)
    named = {} if from_qualtrics else _by_first_word([column for column in columns if column not in numbered])
    by_name |= {name: group for name, group in named.items() if name not in by_name}
    unnamed = ({f" {place}": group for place, group in enumerate(way.values())} for way in others)
    best = max(by_name, *unnamed, key=lambda way: (len(way) > 1, len(_members(way))))
    kinds, taken = list(map(kind_of, columns)), _members(best)
    if from_qualtrics or (taken - _members(named) and 2 * len(taken) >= kinds.count("ratings")):
        return best
    usual, taken = "ratings" if kinds.count("ratings") > 1 else max(kinds, key=kinds.count, default=""), _members(named)
    rest = [column for column, kind in zip(columns, kinds, strict=True) if kind == usual and column not in taken]
    rest = sharing_labels(rest) if usual == "labels" else rest
    return named | ({"": rest} if len(rest) > 1 + (usual != "ratings") else {})


def _ways(columns: Sequence[Column]) -> list[dict[Any, list[Column]]]:
    """The groups by stem, by grid title, by heading and by number."""
    ways: list[dict[Any, list[Column]]] = [{}, {}, {}, {}]
    grids, stems = Counter(map(grid_of, columns)), dict[str, str]()
    for column, stem in zip(columns, _stems(list(map(code_of, columns))), strict=True):
        number = found[1] if (found := re.match(r"(\d+)\.\d+\b", column.name)) else ""
        names = [stem, split_header(column.names)[0], column.heading[1] and column.heading, number]
        if "QID" in column.import_id:
            # Qualtrics calls every question Q and a number, and a grid's rows need not share a stem.
            if (grid := grid_of(column)) and grids[grid] > 1:
                names = [stems.setdefault(grid, unused_name(stem or grid, stems.values()))]
            else:
                names = [question_stem(column.name)]
        for way, name in zip(ways, names, strict=False):
            if name:
                way.setdefault(name, []).append(column)
    return [{name: group for name, group in way.items() if len(group) > 1} for way in ways]


def _members(groups: dict[str, list[Column]]) -> set[Column]:
    return {column for group in groups.values() for column in group}


def _stems(codes: Sequence[str]) -> list[str]:
    """What each name shares with the others of its construct: "PU" for PU1, "PU_T2" for PU1T2 and "Q1" for Q1a."""
    stems = [found[1] + re.sub(r"^(?=[A-Za-z])", "_", found[2]) if (found := STEM.fullmatch(c)) else "" for c in codes]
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
        if found and kind_of(column) == "ratings" and len(distinct_answers([column])) > 2:
            groups.setdefault(found[1], []).append(column)
    tops = {name: Counter(_top(column) for column in group) for name, group in groups.items()}
    return {name: group for name, group in groups.items() if max(tops[name].values()) > 2}


def _top(column: Column) -> float:
    """Its highest rating, or 0 if it holds labels."""
    numbers = column.cells.numbers
    return numbers[numbers <= MOST_POINTS].max(initial=0)


def sharing_labels(columns: Sequence[Column]) -> list[Column]:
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
    return re.sub(r"^(?=\d)", "Q", "_".join(re.findall(r"\w+", column.name.removesuffix(".0"))))


def grid_of(column: Column) -> str:
    """The Qualtrics question that it is a row of, if any."""
    return found[1] if (found := re.fullmatch(r"(.*QID\d+(?:#\d+)?)_\d+(?:_\d+)?", column.import_id)) else ""


def kind_of(column: Column) -> str:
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
