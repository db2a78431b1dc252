"""The format of columns that hold bare numbers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from psycore.survey.formats import Number, Scale
from psycore.survey.reading.answers.doubts import has_gaps
from psycore.survey.reading.cells import Column
from psycore.survey.reading.scales.guess import MOST_POINTS, RARE, Guess
from psycore.survey.wording import MISSING_CODES

_ENOUGH = 100


def by_numbers(numbers: Counter[float], columns: Sequence[Column]) -> Guess:
    """Ratings are a few whole numbers. A rare value apart from them is left off the scale, for the reader to ask."""
    total, typed = numbers.total(), not columns[0].import_id
    counts = {int(n): count for n, count in numbers.items() if n % 1 == 0 and n not in MISSING_CODES[1:]}
    points = sorted(counts)
    negative = [point for point in points if point < 0]
    # Below answers that start at 1, a few negative codes mean missing.
    if 0 not in counts and points[-1:] > [0] and (negative == [-1] or 10 * sum(counts[n] for n in negative) < total):
        points = points[len(negative) :]
    # 8 and 9 are the old codes for "don't know" and "no answer", which many people may have given.
    below = [point for point in points if point < 8]
    gap = points[len(below)] - below[-1] if typed and len(below) > 1 and points[-1] in (8, 9) else 0
    few = 4 * sum(counts[point] for point in points[len(below) :]) < total
    if (gap > 1 and len(below) > 2 and few) or (gap > 3 and below[0] <= 1 and total >= _ENOUGH):
        points = below
    while typed and len(points) > 2 and points[-1] - points[-2] > 1 and 50 * counts[points[-1]] < max(total, 250):
        points.pop()
    fractions = sum(count for number, count in numbers.items() if number % 1 > 0)
    if not points or len(points) > MOST_POINTS or 10 * fractions > total:
        return measured(columns)
    used = np.array([counts.get(point, 0) for point in range(points[0], min(points[-1], points[0] + 200) + 1)])
    if len(used) > MOST_POINTS or has_gaps(used, least=1) or (total >= _ENOUGH and np.diff(points).max(initial=0) > 2):
        return measured(columns)._replace(coded=total >= _ENOUGH and points[-1] < 100)
    # Few scales run from 0 to 5 or 7, and many people type 0 for a skipped question.
    rare_zero = points[0] == 0 and counts[0] < RARE / 2 * total > 1 and 8 * counts[0] < counts.get(1, 0)
    if typed and rare_zero and points[-1] in (5, 7):
        points.pop(0)
    low = points[0] if points[-1] > MOST_POINTS else min(points[0], int(points[-1] > 1))
    return Guess(Scale(low, max(points[-1], low + 1)), counts={point: counts[point] for point in points})


def measured(columns: Sequence[Column]) -> Guess:
    """Qualtrics's whole numbers up to 100 are a slider's."""
    if columns[0].import_id:
        numbers = np.concatenate([column.cells.numbers for column in columns])
        numbers = numbers[np.isfinite(numbers) & (numbers != -99)]
        if len(numbers) and numbers.min() >= 0 and 50 < numbers.max() <= 100 and not (numbers % 1).any():
            return Guess(Number(0, 100))
    return Guess(Number())
