"""The answer format that some columns suggest by themselves."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from psycore.survey.formats import Number, Scale
from psycore.survey.reading.answers.decoder import Decoder
from psycore.survey.reading.answers.labels import Ladder, Token
from psycore.survey.reading.cells import Column
from psycore.survey.reading.options import ReadingOptions
from psycore.survey.reading.scales.guess import MOST_LABELS, Guess
from psycore.survey.reading.scales.labelled import beside_a_whole_scale, by_anchors, by_codes, by_labels, in_place
from psycore.survey.reading.scales.numbers import by_numbers, measured
from psycore.survey.wording import MISSING_CODES


def guess_format(columns: Sequence[Column], options: ReadingOptions) -> Guess:
    """The format that these columns share, from their labels, or else from their numbers."""
    if any(len(column.cells.values) > MOST_LABELS for column in columns):
        return measured(columns)
    decoder, worded, numbers = Decoder(Number(), options), Counter[Token](), Counter[float]()
    decoded = [decoder.tokenised(column) for column in columns]
    for each in decoded:
        offered = (decoder.lexicon.coded(*pair) for pair in each.column.codebook.items())
        worded.update({token: 0 for token in offered if token.words and token.kind == "answer"})
        points = np.where(each.settled, each.points, each.codes).tolist()
        for place, count in enumerate(each.column.cells.counts.tolist()):
            token = each.tokens.get(place, Token(""))
            if token.kind in ("answer", "unknown") and not (each.settled[place] and np.isnan(points[place])):
                if token.words:
                    worded[token] += count
                else:
                    numbers[points[place]] += count
    if anchored := by_anchors(worded, +numbers, columns, decoder):
        return anchored
    if not worded or (all(token.kind == "unknown" for token in worded) and worded.total() < numbers.total()):
        return by_numbers(+numbers, columns)
    coded = all(token.code is not None for token in worded)
    bare = [code for code in +numbers if code not in MISSING_CODES]
    if not coded or all(token.label for token in worded):
        guess = by_labels(Ladder([each.offered for each in decoded]), worded, decoder)
        # Among bare numbers, "7 = Very important" is no fourth point of five.
        if not coded or (isinstance(guess.format, Scale) and (not bare or in_place(guess.format, worded))):
            return guess
    elif known := beside_a_whole_scale(worded):
        return by_labels(Ladder([known]), known, decoder)
    return by_codes(list(worded), bare, columns)
