"""The scale of columns whose points have labels, in their cells or as value labels."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from psycore.errors import PsycoreError
from psycore.survey.formats import Scale
from psycore.survey.reading.answers.anchors import anchor_points
from psycore.survey.reading.answers.decoder import Decoder, given_key
from psycore.survey.reading.answers.labels import Ladder, Lexicon, Token
from psycore.survey.reading.cells import Column
from psycore.survey.reading.scales.guess import MOST_POINTS, RARE, WELL_USED, Guess, gaps_in
from psycore.survey.reading.scales.numbers import measured
from psycore.survey.wording import key


def by_labels(ladder: Ladder, worded: Counter[Token], decoder: Decoder) -> Guess:
    """The scale that known labels make, with those that the user gave a point. No two of them end on one point."""
    own = {token: at for token in worded if np.isfinite(at := decoder.given.get(given_key(token.words), np.nan))}
    rare = {token for token, count in worded.items() if count < RARE * worded.total()}
    ignored = rare if decoder.options.unreadable == "missing" else ()
    if any(not token.label and token.code is None and token not in own and token not in ignored for token in worded):
        return Guess(None)
    added = {point: token.words for token, point in own.items() if token not in rare or len(own) == len(worded)}
    if (scale := ladder.implied_scale()) is None and len(added) < 2:
        return Guess(None)
    low, high = (scale.min, scale.max) if scale else (int(min(added)), int(max(added)))
    if scale and len(scale.points) % 2 == 0 and (low + high + 1) / 2 in own.values():
        high, added = high + 1, {point: token.words for token, point in own.items()}
    try:
        points = ladder.points(Scale(low, high), {}, confirmed=True)
    except PsycoreError:
        return Guess(None)
    spellings = ladder.spellings(points)
    if added.keys() & spellings.keys() or any(not low <= point <= high for point in own.values()):
        return Guess(None)
    scale = Scale(low, high, tuple((spellings | added).get(point, "") for point in range(low, high + 1)))
    if own or not all(token.label in points for token in ladder.tokens):
        return Guess(scale)
    return _without_unoffered(scale, {token: points[token.label] for token in worded if token.label in points}, worded)


def _without_unoffered(scale: Scale, points: Mapping[Token, float], counts: Counter[Token]) -> Guess:
    """A known scale less the points that this survey left out, as many leave out "Rarely" or the midpoint.

    Codes that count by one show that, and without codes a gap between labels that are well used.
    """
    given: Counter[float] = Counter()
    for token, point in points.items():
        given[point] += counts[token]
    used, codes = sorted(given), sorted({token.code for token in points if token.code is not None})
    gaps = gaps_in(given)
    if codes:
        listed_in_full = codes[0] <= 1 and len(used) > 2 and all(token.in_codebook for token in points)
        counting = len(codes) == len(used) == codes[-1] - codes[0] + 1
        kept = used if counting and (gaps or listed_in_full) else list(scale.points)
    else:
        clear = [sides for sides, answers in gaps.items() if answers >= WELL_USED]
        kept = [point for point in scale.points if not any(below < point < above for below, above in clear)]
    if len(kept) == len(scale.points):
        return Guess(scale)
    shorter = Scale(scale.min, scale.min + len(kept) - 1, tuple(scale.labels[int(at) - scale.min] for at in kept))
    moved = dict(zip(kept, shorter.points, strict=True))
    return Guess(shorter, {token.words if token.in_codebook else token.text: moved[at] for token, at in points.items()})


def by_anchors(
    worded: Counter[Token], numbers: Counter[float], columns: Sequence[Column], decoder: Decoder
) -> Guess | None:
    """The scale of bare numbers with words in place of its ends, and perhaps of its middle, if they are such."""
    bare = {int(number) for number in numbers if number in range(MOST_POINTS + 1)}
    if any(token.label for token in worded):
        # A stray text beside known words is no end of the scale, and reading asks about it.
        worded = Counter({each: n for each, n in worded.items() if each.label or n >= RARE * numbers.total()})
    meanings = {token.label or given_key(token.words) for token in worded}
    if len(bare) < 2 or not 0 < len(meanings) <= 3 or any(token.code is not None for token in worded):
        return None
    given = {token: decoder.given[said] for token in worded if (said := given_key(token.words)) in decoder.given}
    if min(bare) < 2 and worded.total() < RARE * numbers.total() and not given:
        return None
    points = given if len(given) == len(worded) else anchor_points(worded, bare, columns)
    if not points:
        # Words for the ends leave no 1 among the numbers.
        return Guess(None) if min(bare) == 2 and worded.total() >= RARE * numbers.total() else None
    if not bare.isdisjoint(points.values()) or any(point % 1 for point in points.values()):
        return None
    labels = {int(point): token.words for token, point in points.items() if not token.mistyped}
    low, high = min(1, *bare, *labels), max(*bare, *labels)
    scale = Scale(low, high, tuple(labels.get(point, "") for point in range(low, high + 1)))
    return Guess(scale, {token.text: point for token, point in points.items()})


def by_codes(labelled: Sequence[Token], bare: Sequence[float], columns: Sequence[Column]) -> Guess:
    """Labels that are not all known go by their codes, as in "1 - Did not apply to me at all"."""
    labels = {token.code: token.words for token in labelled if token.code is not None}
    codes = sorted({*labels, *bare})
    if len(codes) < 2 or any(code % 1 for code in codes) or (bare and codes[-1] - codes[0] >= MOST_POINTS):
        return measured(columns)
    if bare or (len(codes) < 4 and codes[-1] - codes[0] < MOST_POINTS):
        first = min(codes[0], 1) if codes[-1] <= MOST_POINTS else codes[0]
        codes = list(range(int(first), int(codes[-1]) + 1))
    low = int(codes[0]) if codes[-1] - codes[0] < len(codes) else 1
    scale = Scale(low, low + len(codes) - 1, tuple(labels.get(code, "") for code in codes))
    return Guess(scale, dict(zip(codes, scale.points, strict=True)))


def beside_a_whole_scale(worded: Counter[Token]) -> Counter[Token] | None:
    """The known labels, if they make a whole scale and the others lie past one end, as "6 = Haven't used it" does."""
    known = Counter({token: count for token, count in worded.items() if token.label})
    ladder, codes = Ladder([known]), [token.code or 0 for token in known]
    if not (scale := ladder.implied_scale()) or not len(set(codes)) == len(scale.points) > 3:
        return None
    others = [token.code or 0 for token in worded if not token.label]
    return known if min(others) > max(codes) or max(others) < min(codes) else None


def in_place(scale: Scale, labelled: Collection[Token]) -> bool:
    """Whether a scale starts where scales do, and has each label at its code, counted from either end."""
    points = Lexicon(scale).own
    pairs = [(token.code or 0, points.get(key(token.words))) for token in labelled]
    return scale.min <= 1 and (
        all(code == point for code, point in pairs) or all(scale.min + scale.max - code == at for code, at in pairs)
    )
