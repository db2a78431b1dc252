"""Which of a file's columns were answered on one scale, when no questionnaire says so."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from psycore.survey.formats import Number, Scale, ends
from psycore.survey.reading.answers.labels import Lexicon
from psycore.survey.reading.cells import Column
from psycore.survey.reading.options import ReadingOptions
from psycore.survey.reading.scales.guess import MOST_POINTS, RARE, WELL_USED, Guess
from psycore.survey.reading.scales.guessing import guess_format
from psycore.survey.reading.scales.label_sets import by_label_set
from psycore.survey.reading.scales.order import distinct_answers
from psycore.survey.wording import MISSING_CODES, agreement, key

Part = tuple[list[Column], Guess]
"""Columns, and the format that they share."""

_FEW_ANSWERS = 50
_ABRUPT, _VERY_ABRUPT = 20, 60
"""So many answers at the last point that is used rule out two more points beyond it, and rule out one more."""
_YES_OR_NO = {"yes", "no", "true", "false"}


def by_scale(columns: Sequence[Column], options: ReadingOptions, *, named_alike: bool) -> list[Part]:
    """The columns in parts that share a scale, the largest first. Those that are `named_alike` part less readily."""
    if columns[0].import_id:
        return [(list(columns), guess_format(columns, options))]
    own = {column: guess_format([column], options) for column in columns}
    bare = {column: counts for column, guess in own.items() if (counts := guess.counts or _with_gaps(column, guess))}
    kinds: dict[object, list[Column]] = {}
    for column in (each for each in columns if each not in bare):
        kinds.setdefault(_stated(column, own[column], named_alike=named_alike), []).append(column)
    worded = [*by_label_set(kinds.pop("labels"), options), *kinds.values()] if "labels" in kinds else kinds.values()
    at_top = _answers_at_tops(bare.values(), pooled=not named_alike)

    def fitting(low: float, high: float) -> list[Column]:
        return [each for each, counts in bare.items() if _fits(counts, low, high, at_top, named_alike=named_alike)]

    def claimed(part: list[Column]) -> list[Column]:
        for column in part:
            bare.pop(column, None)
        return sorted(part, key=lambda column: column.number)

    parts = []
    for part in sorted(worded, key=len, reverse=True):
        shared = guess_format(part, options).format if bare else None
        joining = fitting(*ends(shared or Number()) or (-inf, inf)) if shared or named_alike else []
        parts.append(claimed(part + joining))
    while bare:
        lows, highs = (sorted({end(counts) for counts in bare.values()}) for end in (min, max))
        parts.append(claimed(max((fitting(low, high) for high in highs for low in lows[::-1]), key=len)))
    return [(part, guess_format(part, options)) for part in sorted(parts, key=len, reverse=True)]


def column_formats(parts: Sequence[Part]) -> dict[Column, Guess]:
    """The format of each column of these parts, which are all that are read together."""
    wide = zip(parts, _widened([(len(columns), guess) for columns, guess in parts]), strict=True)
    return {column: _with_own_labels(guess, column) for (columns, _), guess in wide for column in columns}


def _with_gaps(column: Column, guess: Guess) -> dict[int, int]:
    """How often each rating was given, where points that nobody chose make one column look like no ratings."""
    numbers, counts = column.cells.numbers, column.cells.counts
    given = np.isfinite(numbers) & ~np.isin(numbers, MISSING_CODES[1:])
    if guess.format != Number() or (numbers[given] % 1).any() or (abs(numbers[given]) > MOST_POINTS).any():
        return {}
    return dict(zip(numbers[given].astype(int).tolist(), counts[given].tolist(), strict=True))


def _stated(column: Column, guess: Guess, *, named_alike: bool) -> object:
    """What the columns of one scale have in common, where they hold more than bare ratings."""
    scale = guess.format
    if column.codebook and isinstance(scale, Scale) and scale.labels and scale.labels[0] and scale.labels[-1]:
        return ends(scale), _meanings(scale)
    if isinstance(scale, Number):
        return "numbers"
    return "yes or no" if not named_alike and set(map(key, distinct_answers([column]))) <= _YES_OR_NO else "labels"


def _answers_at_tops(columns: Collection[Mapping[int, int]], *, pooled: bool) -> dict[int, int]:
    """The evidence that a scale ends at each top: what two of its columns show or, if most have it, all `pooled`."""
    found: dict[int, list[int]] = {}
    for counts in columns:
        found.setdefault(max(counts), []).append(counts[max(counts)])
    return {
        top: sum(counts) if pooled and len(counts) > max(2, len(columns) / 2) else sorted(counts)[-2:][0]
        for top, counts in found.items()
    }


def _fits(counts: Mapping[int, int], low: float, high: float, at_top: Mapping[int, int], *, named_alike: bool) -> bool:
    """Whether these answers lie on a scale, but for slips, and do not stop short of its ends too abruptly."""
    first, last = min(counts), max(counts)
    if sum(count for point, count in counts.items() if not low <= point <= high) > RARE * sum(counts.values()):
        return False
    if first <= 1 and high - last > 1 and max(at_top[last], counts[last]) >= _ABRUPT:
        return False
    beyond = [counts[last]] * (last < high) + [counts[first]] * (low < first <= 1)
    return named_alike or max(beyond, default=0) < _VERY_ABRUPT


def _with_own_labels(guess: Guess, column: Column) -> Guess:
    """The guess with this column's labels, where they differ, as "1 - Bad" does beside "1 - Foolish"."""
    if not guess.points or not isinstance(scale := guess.format, Scale) or column.codebook:
        return guess
    said = map(Lexicon(None).read, column.cells.distinct)
    own = {guess.points[each.code]: each.words for each in said if each.words and each.code in guess.points}
    if all(key(scale.label(int(point or 0))) == key(label) for point, label in own.items()):
        return guess
    return guess._replace(format=replace(scale, labels=tuple(own.get(point, "") for point in scale.points)))


def _widened(guesses: Sequence[tuple[int, Guess]]) -> list[Guess]:
    """Guesses for so many items each. Where nobody may have chosen an end, the file's other items show it."""
    tops: Counter[int] = Counter()
    for items, guess in guesses:
        tops.update({max(guess.counts): items} if guess.counts else {})
    top = max(tops, key=lambda each: (tops[each], each), default=0)
    top += top % 2 == 0 and top + 1 in tops

    def may_start_lower(counts: Mapping[int, int]) -> bool:
        return min(counts) < 1 or counts.get(1, 0) < WELL_USED

    from_zero = any(may_start_lower(each.counts) for _, each in guesses if top in each.counts)

    def fits(items: int, counts: Mapping[int, int]) -> bool:
        last, total = max(counts, default=top + 1), sum(counts.values())
        trails_off = items > 1 and last == top - 1 and (counts[last] < WELL_USED or 10 * counts[last] < total)
        # Answers from 0 to 5 beside others from 1 to 6 are on a scale of their own.
        trails_off = trails_off and (from_zero or min(counts) > 0 or counts[min(counts)] < WELL_USED)
        return last == top or (2 < last < top and (trails_off or (total < _FEW_ANSWERS and last >= top - 2)))

    low = min((min(1, *each.counts) for items, each in guesses if items > 1 and fits(items, each.counts)), default=1)
    labelled = [each.format for _, each in guesses if isinstance(each.format, Scale) and not each.points]
    labelled.sort(key=lambda scale: -sum(map(bool, scale.labels)))

    def widened(items: int, guess: Guess) -> Guess:
        if fits(items, guess.counts) and top <= MOST_POINTS:
            first = min(low if may_start_lower(guess.counts) else 1, *guess.counts)
            return guess._replace(format=Scale(first, max(top, first + 1)))
        if isinstance(scale := guess.format, Scale) and any(scale.labels) and not guess.points:
            return guess._replace(format=next(each for each in labelled if _meanings(scale) in _meanings(each)))
        return guess

    return [widened(*each) for each in guesses]


def _meanings(scale: Scale) -> str:
    """Its labels as one text, in which "Neutral" and "Neither agree nor disagree" are the same."""
    return "|" + "".join(f"{agreement().get(key(label), key(label))}|" for label in scale.labels).strip("|") + "|"
