"""Scales with words at their ends and bare numbers between them: "Very unlikely", 2, 3, 4, 5, 6, "Very likely"."""

from collections.abc import Collection, Mapping, Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from psycore.survey.formats import Scale, ends
from psycore.survey.reading.answers.labels import Ladder, Token
from psycore.survey.reading.cells import Cells, Column
from psycore.survey.reading.options import Question, option, quoted
from psycore.survey.wording import key

_MOST_ROWS, _MOST_COLUMNS = 2000, 30
_CLEAR_Z = 3


def at_the_ends(
    points: Mapping[str, float], ladder: Ladder, scale: Scale, columns: Sequence[Column], *, confirmed: bool
) -> dict[str, float]:
    """The labels' usual `points` on a scale, or its ends if that is where they stand among the file's numbers.

    "Rarely" is the second of five points, but the first in "Rarely", 2, 3, 4, "Often".
    """
    anchors = {token for token in ladder.tokens if token.label}
    numbers = {int(token.code or 0) for token in ladder.tokens if not token.label and token.code in scale.points}
    if len(numbers) < 2 or len(ladder.labels) > 3 or ladder.labels - points.keys():
        return dict(points)
    coded = {token: token.code for token in anchors if token.code is not None}
    found, middle = coded or anchor_points(anchors, numbers, columns) or {}, (scale.min + scale.max) / 2
    if len(found) < max(len(anchors), 1 if coded else 2) or not set(found.values()) <= {scale.min, middle, scale.max}:
        return dict(points)
    against = [token for token, at in found.items() if (at - middle) * (points[token.label] - middle) < 0]
    if against and not coded and not confirmed:
        raise Question(
            f"The numbers seem to run backwards: people's other answers put {quoted(against[0].text)} at "
            f"{found[against[0]]:g}, but it belongs at the other end of the scale.",
            f"Turn them round with {option('scale_shown', f'{scale.max}-{scale.min}')}, or confirm them with "
            f"{scale.min}-{scale.max}.",
            choices={f"They run from {a} to {b}": {"scale_shown": (a, b)} for a, b in permutations(ends(scale) or ())},
        )
    # The questionnaire's own labels keep their points.
    own = {key(label) for label in scale.labels}
    return dict(points) if against or ladder.labels <= own else {token.label: at for token, at in found.items()}


def anchor_points(
    anchors: Collection[Token], numbers: Collection[int], columns: Sequence[Column]
) -> dict[Token, float] | None:
    """The points of known labels that stand beyond the `numbers` or in their one gap, or None if they do not."""
    ladder = Ladder([anchors])
    order = min(ladder.other_scales, key=len, default=())
    ranks = ladder.strengths or {label: 2 * place + 1 - len(order) for place, label in enumerate(order)}
    sides = {token: int(np.sign(ranks[token.label])) for token in anchors if token.label in ranks}
    if len(sides) < len(anchors) or len(set(sides.values())) < len(ladder.labels):
        return None
    first, last = min(numbers), max(numbers)
    gaps = [point for point in range(first, last) if point not in numbers]
    from_zero = {-1, 1} <= set(sides.values()) and first == 1 and last > 2
    turn = -1 if _run_backwards(sides, columns) else 1
    # Beside 1 to 5, one word is more likely typed for a number than a sixth point.
    free = {-1: first > 1 or from_zero, 0: len(gaps) == 1, 1: first > 1 or from_zero or last in (4, 6)}
    points = {-1: min(first - 1, 1), 0: sum(gaps), 1: last + 1}
    if not all(free[turn * side] for side in sides.values()):
        return None
    return {token: points[turn * side] for token, side in sides.items()}


def _run_backwards(sides: Mapping[Token, int], columns: Sequence[Column]) -> bool:
    """Whether the high word clearly goes with the low numbers, as where "Strongly agree" is 1.

    An item's words should relate to the other items as its own numbers do, whichever way each item is keyed.
    """
    by_text, cells = {token.text: side for token, side in sides.items()}, [c.cells for c in columns[:_MOST_COLUMNS]]
    numbers = _centred([np.where(abs(each.numbers) < 12, each.numbers, np.nan) for each in cells], cells)
    words = _centred([np.array([by_text.get(text, 0) for text in each.distinct]) for each in cells], cells)
    among, across = numbers @ numbers.T * (1 - np.eye(len(cells))), words @ numbers.T
    return bool((among * across).sum() * np.sqrt(numbers.shape[1]) < -_CLEAR_Z * np.linalg.norm(among))


def _centred(values: Sequence[np.ndarray], cells: Sequence[Cells]) -> np.ndarray:
    """Columns x respondents, from a value for each distinct cell: centred, of length 1, and 0 where it is missing."""
    frame = pd.DataFrame(np.transpose([own[c.codes[:_MOST_ROWS]] for own, c in zip(values, cells, strict=True)]))
    centred = (frame - frame.mean()).fillna(0).to_numpy(float).T
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-12)
