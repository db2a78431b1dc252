"""Telling apart columns of labels that were answered on different scales, such as agreement on five and on seven."""

from collections import Counter
from collections.abc import Sequence

from psycore.survey.formats import Scale
from psycore.survey.reading.answers.labels import Ladder, Lexicon, Token
from psycore.survey.reading.cells import Column
from psycore.survey.reading.options import ReadingOptions
from psycore.survey.reading.scales.guess import MOST_LABELS, WELL_USED, gaps_in
from psycore.survey.reading.scales.guessing import guess_format

_TELLING = 4
"""With so many answers on each side of a gap, one column is some evidence that the labels in it were not offered."""


def by_label_set(columns: Sequence[Column], options: ReadingOptions) -> list[list[Column]]:
    """The columns, divided by what their labels grade, and then by which of those labels they offered."""
    lexicon = Lexicon(None)
    said = {column: _answers(column, lexicon) for column in columns}
    families: list[tuple[list[Column], set[Token]]] = []
    undecided = []
    for column in sorted(columns, key=lambda column: -len(said[column])):
        if not _is_one_scale(own := set(said[column])):
            undecided.append(column)
        elif family := next((each for each in families if _is_one_scale(own | each[1])), None):
            family[0].append(column)
            family[1].update(own)
        else:
            families.append(([column], own))
    parts = sorted((family for family, _ in families), key=len, reverse=True) or [[]]
    parts[0] += undecided
    return [each for part in parts for each in _by_gaps(part, said, options)]


def _answers(column: Column, lexicon: Lexicon) -> Counter[Token]:
    cells = zip(column.cells.values[:MOST_LABELS].to_pylist(), column.cells.counts.tolist(), strict=False)
    tokens = ((lexicon.read(column.label(text)), count) for text, count in cells if text)
    return Counter({token: count for token, count in tokens if token.kind == "answer" and count})


def _is_one_scale(tokens: set[Token]) -> bool:
    """Whether some known scale has all these labels. "Neutral" belongs to several."""
    ladder = Ladder([tokens])
    if any(ladder.strengths.values()):
        return ladder.labels == ladder.strengths.keys()
    return bool(ladder.labels and ladder.other_scales)


def _by_gaps(columns: list[Column], said: dict[Column, Counter[Token]], options: ReadingOptions) -> list[list[Column]]:
    """Apart from the rest, the columns that skip points of their common scale too often for chance."""
    if len(columns) < 3 or not isinstance(scale := guess_format(columns, options).format, Scale):
        return [columns]
    points = Lexicon(scale).own
    gaps: dict[tuple[float, float], dict[Column, int]] = {}
    for column in columns:
        given: Counter[float] = Counter()
        for token, count in said[column].items():
            if (point := points.get(token.label, token.code)) is not None:
                given[point] += count
        for gap, answers in gaps_in(given).items():
            gaps.setdefault(gap, {})[column] = answers
    skipping: set[Column] = set()
    for sides in gaps.values():
        telling = [count for count in sides.values() if count >= _TELLING]
        skipping |= sides.keys() if len(telling) > 1 and sum(telling) >= WELL_USED else set()
    if not 0 < len(skipping) < len(columns):
        return [columns]
    parts = ([column for column in columns if (column in skipping) == side] for side in (False, True))
    return [each for part in parts for each in _by_gaps(part, said, options)]
