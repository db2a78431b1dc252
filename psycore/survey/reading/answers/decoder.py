"""Turning the cells of the items' columns into scale points."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from psycore.errors import PsycoreError, counted, listed
from psycore.survey.formats import Choice, Format, Number, Scale
from psycore.survey.reading.answers.anchors import at_the_ends
from psycore.survey.reading.answers.decoded import Decoded, Unreadable
from psycore.survey.reading.answers.labels import Ladder, Lexicon, Token, coded_points, linear_coding
from psycore.survey.reading.cells import Column
from psycore.survey.reading.options import Question, ReadingOptions, option, quoted
from psycore.survey.wording import MISSING_CODES, NUMBER, key, tidy

_MOST_TEXTS = 500
_FEW_ANSWERS = 20


class Decoder:
    """Decodes columns together, since one column seldom shows a whole scale."""

    def __init__(
        self, answer_format: Format, options: ReadingOptions, points: Mapping = {}, shown: tuple[int, int] | None = None
    ) -> None:
        """`points` are these columns' own point for each label or code, and `shown` the codes of the scale's ends."""
        if isinstance(answer_format, Choice):
            answer_format = Scale(1, answer_format.max, answer_format.labels)
        self.format = answer_format
        """The format of the result. It is the scale shown, where that has another length than the questionnaire's."""
        self.coding: tuple[int, float] = (1, 0)
        if shown:
            if isinstance(self.format, Number) or len(self.format.points) != max(shown) - min(shown) + 1:
                self.format = Scale(min(shown), max(shown))
            self.coding = (1, self.format.min - shown[0]) if shown[0] < shown[1] else (-1, self.format.min + shown[0])
        self.scale = self.format if isinstance(self.format, Scale) else None
        self.options, self.shown, self.listed, self.lexicon = options, shown, points, Lexicon(self.scale)
        given = {**points, **options.labels, **dict.fromkeys(options.missing_codes)}
        self.given = {given_key(value): np.nan if point is None else point for value, point in given.items()}
        self.label_points: dict[str, float] = {}
        self.notes: list[str] = []

    def decode(self, columns: Mapping[str, Column], rows: np.ndarray, *, confirmed: bool) -> dict[str, Decoded]:
        """Every item's column, or a question that names the file's `rows`. A `confirmed` format is not doubted."""
        decoded = {item: self.tokenised(column) for item, column in columns.items()}

        def ask_or_drop(select: Callable[[Decoded], Any]) -> None:
            if unreadable := Unreadable(decoded, select, rows, self.format):
                if self.options.unreadable == "ask":
                    raise unreadable.about_text()
                for item, places in unreadable.places.items():
                    decoded[item].drop(places)

        ask_or_drop(lambda each: np.isnan(each.codes) & ~each.labelled if each.tokens else False)
        ladder = Ladder([each.offered for each in decoded.values()])
        if ladder.labels and not self.listed and (scale := self.scale or ladder.implied_scale()):
            self.label_points = ladder.points(scale, self.lexicon.own, confirmed=confirmed)
            if self.coding == (1, 0):
                cells, sure = list(columns.values()), bool(self.shown)
                self.label_points = at_the_ends(self.label_points, ladder, scale, cells, confirmed=sure)
        pooled = coded_points(ladder.tokens, self.label_points)
        for item, each in decoded.items():
            self._place(each, pooled)
            self._check_points(item, each)
        if self.format == Number():
            self._without_scale(list(decoded.values()), confirmed=confirmed)
        bounded = self.scale is None and self.format != Number()
        ask_or_drop(lambda each: bounded | (each.codes % 1 != 0))
        if strays := Unreadable(decoded, lambda each: True, rows, self.format):
            raise strays.about_codes()
        slips: Counter[str] = Counter()
        for each in decoded.values():
            for place in (place for place, token in each.tokens.items() if token.mistyped):
                slips[f"{quoted(each.text(place))} as {each.points[place]:g}"] += each.column.cells.counts[place]
        self.notes += cell_notes("Read in spite of a typing error", slips)
        if any(code != point for code, point in pooled):
            recoded = listed((f"{code:g} → {point:g}" for code, point in sorted(pooled)), most=11)
            self.notes.append(f"The labels were used, since the codes are not the scale's points: {recoded}.")
        elif self.scale is None and self.label_points:
            order = (f"{quoted(text)} = {at:g}" for at, text in sorted(ladder.spellings(self.label_points).items()))
            self.notes.append(f"The questionnaire has no scale, so the labels were numbered: {listed(order, most=11)}.")
        return decoded

    def tokenised(self, column: Column) -> Decoded:
        """A column with its text understood, and with what is missing or what the user has decided settled."""
        cells, decoded = column.cells, Decoded(column)
        if len(texts := (np.isnan(cells.numbers) & ~decoded.settled).nonzero()[0]) > 1:
            texts = texts[np.argsort(-cells.counts[texts], kind="stable")[:_MOST_TEXTS]]
        for place, text in zip(texts.tolist(), cells.values.take(texts).to_pylist() if len(texts) else (), strict=True):
            # Among decimal commas, 1.234 was left as text, since its point may mark thousands.
            decoded.tokens[place] = Token(text, "unknown") if re.fullmatch(NUMBER, text) else self.lexicon.read(text)
        for code, label in column.codebook.items():
            token = self.lexicon.coded(code, label)
            if key(label) in self.given:
                decoded.settle(decoded.codes == code, self.given[key(label)])
            elif code not in self.given and token.kind == "answer":
                decoded.offered.add(token)
            decoded.tokens |= dict.fromkeys(np.flatnonzero(decoded.codes == code).tolist(), token)
        if codes := {place: token.code for place, token in decoded.tokens.items() if token.code is not None}:
            decoded.codes = decoded.codes.copy()
            decoded.codes[list(codes)] = list(codes.values())
        for place, token in decoded.tokens.items():
            if self.given and (given := given_key(token.text)) in self.given:
                decoded.settle(place, self.given[given])
            elif token.kind == "missing" and not decoded.settled[place]:
                decoded.settle(place, np.nan)
        for code in (each for each in self.given if isinstance(each, float)):
            decoded.settle(decoded.codes == code, self.given[code])
        decoded.offered |= {token for place, token in decoded.tokens.items() if not decoded.settled[place]}
        if any(token.label for token in decoded.offered):
            bare = np.where(decoded.settled, decoded.points, np.where(decoded.labelled, np.nan, decoded.codes))
            bare = bare[np.isfinite(bare) & ~np.isin(bare, MISSING_CODES[1:])][:_MOST_TEXTS]
            decoded.offered |= {Token(f"{code:g}", code=code) for code in bare}
        else:
            decoded.offered = set()
        return decoded

    def _place(self, decoded: Decoded, pooled: set[tuple[float, float]]) -> None:
        """A label decides its point. A bare number follows the labelled codes of its column, or else of the file."""
        for place, token in decoded.tokens.items():
            if token.label in self.label_points and not decoded.settled[place]:
                decoded.settle(place, self.label_points[token.label])
        bare, scale = decoded.bare, self.scale
        if not bare.any() or (scale and any(isinstance(given_key(each), float) for each in self.listed)):
            return
        pairs, points = coded_points(decoded.offered, self.label_points), decoded.codes
        if pooled and len(pairs) < 2 and not np.isin(decoded.codes[bare], [code for code, _ in pooled]).any():
            pairs = pooled
        direction, offset = self.coding
        if any(direction * code + offset != point for code, point in pairs):
            if scale and not linear_coding(pairs):
                self._check_direction(decoded, scale)
            direction, offset = linear_coding(pairs) or (0, np.nan)
        if (direction, offset) != (1, 0):
            points = direction * points + offset
            if not scale:
                points = decoded.codes = np.where(np.isin(decoded.codes, MISSING_CODES), decoded.codes, points)
        if scale or self.format != Number():
            fits = bare & ~np.isnan(points) & ~self.format.rejects(points)
            decoded.settle(fits, points[fits])
            # On a slider, 99 is an answer and -99 is missing. -1 is also how "no" is coded against 1.
            for place in (bare & ~fits).nonzero()[0].tolist():
                means_no = decoded.codes[place] == -1 and scale and len(scale.points) == 2
                if decoded.codes[place] in MISSING_CODES and not (means_no and self.format.min not in decoded.points):
                    decoded.settle(place, np.nan)

    def _check_direction(self, decoded: Decoded, scale: Scale) -> None:
        """Ask if the one known label has the code that it would have if the codes ran backwards."""
        (first, last), (direction, offset) = self.shown or (scale.min, scale.max), self.coding
        for token in sorted(decoded.offered, key=lambda token: token.text):
            point = self.label_points.get(token.label)
            if token.code is not None and point == scale.min + scale.max - (direction * token.code + offset):
                raise Question(
                    f"The codes seem to run backwards: {quoted(token.words)} has the code {token.code:g}, "
                    f"but is point {point:g} of the scale.",
                    f"Turn them round with {option('scale_shown', f'{last}-{first}')}, or give each code its point "
                    f"with {option('labels', 'CODE=POINT')}.",
                    choices={f"They run from {last} to {first}": {"scale_shown": (last, first)}},
                )

    def _check_points(self, item: str, decoded: Decoded) -> None:
        """Refuse a point that the user gave and the scale lacks, and ask if two labels of a column share one."""
        if self.given and self.scale and (wrong := self.scale.rejects(decoded.points)).any():
            text, point = decoded.text(int(wrong.argmax())), decoded.points[wrong][0]
            raise PsycoreError(f"{quoted(text)} cannot be read as {point:g} in {item}. Give it a point of the scale.")
        first: dict[float, Token] = {}
        for place, token in decoded.tokens.items():
            placed = token.label in self.label_points and token in decoded.offered and not token.mistyped
            if placed and (other := first.setdefault(point := decoded.points[place], token)).label != token.label:
                raise Question(
                    f"{quoted(other.text)} and {quoted(token.text)} in {item} would both be point {point:g}.",
                    f"Give each its point with {option('labels', 'TEXT=POINT')}.",
                    choices={"They mean the same": {"labels": {token.text: point}}},
                    labels=tuple(each.text for each in decoded.tokens.values() if each.kind == "answer"),
                    columns=(decoded.column.number,),
                )

    def _without_scale(self, columns: list[Decoded], *, confirmed: bool) -> None:
        """Any number is an answer, except a usual missing code that lies outside the column's other values."""
        pooled = np.concatenate([each.codes[:50][~each.settled[:50]] for each in columns])
        usual = pooled[~np.isin(pooled, MISSING_CODES)]
        # Above ratings that stop at 7, 9 is such a code too.
        codes = [*MISSING_CODES, *[9] * bool(9 in usual and 8 not in usual and (usual <= 9).all())]
        for each in columns:
            bare = each.bare
            suspect = bare & (np.floor(each.codes) == each.codes)
            suspect[suspect] = np.isin(each.codes[suspect], codes)
            each.accept(bare & ~suspect)
            if not suspect.any():
                continue
            # A few answers do not show a column's range.
            rest = np.concatenate([each.points, usual if len(each.column.cells) < _FEW_ANSWERS else []])
            rest = rest[np.isfinite(rest)]
            low, high = (rest.min(), rest.max()) if len(rest) else (0, 0)
            for place in sorted(np.flatnonzero(suspect).tolist(), key=lambda place: abs(each.codes[place] - low)):
                code, small = each.codes[place], -11 <= low <= high <= 11
                away, judged = max(low - code, code - high), len(rest) or code < -9
                far = abs(code) > 9 and (small or (abs(code) > 99 and abs(code) > 4 * max(-low, high)))
                ratings = away >= 2 and small and (np.floor(rest) == rest).all()
                apart = away > (high - low) / 2 + 1 or (away > 0 and code <= -99)
                if judged and (far or (code <= -9 and low >= 0)):
                    each.settle(place, np.nan)
                # A doubtful one stays unsettled, and so becomes a question.
                elif confirmed or not judged or not (ratings or (apart and each.column.cells.counts[place] > 1)):
                    each.settle(place, code)
                    low, high = (min(low, code), max(high, code)) if away <= 1 else (low, high)


def cell_notes(lead: str, counts: Counter[str]) -> list[str]:
    """A note that counts the cells of each text, if there are any."""
    cells = (f"{text} ({counted(int(count), 'cell')})" for text, count in counts.most_common())
    return [f"{lead}: {listed(cells)}."] * bool(counts)


def given_key(value: object) -> str | float:
    """The form in which a label or a code that the user gave is looked up."""
    text = tidy(str(value))
    if re.fullmatch(NUMBER, number := text.replace(",", ".")):
        return float(number)
    return key(text) if any(map(str.isalpha, text)) else text
