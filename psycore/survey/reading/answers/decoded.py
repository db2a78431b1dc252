"""A column's distinct values on their way to points, and the questions about those that get none."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from psycore.errors import counted, listed
from psycore.survey.formats import Number, Scale
from psycore.survey.reading.answers.labels import Token
from psycore.survey.reading.cells import Column
from psycore.survey.reading.options import Blank, Question, option, point_choices, quoted

_MOST_BLANKS = 30
_IMPUTED = re.compile(r"-?\d+[.,]\d{2,}")


class Decoded:
    """One column while it is decoded. Each array has an entry for each of its distinct values."""

    def __init__(self, column: Column) -> None:
        self.column, self.codes = column, column.cells.numbers
        self.settled = np.zeros(len(self.codes), dtype=bool)
        """Whether a value has its point, which is NaN for a missing one."""
        self.settled[column.cells.empty_code] = column.cells.empty_code >= 0
        self.unreadable = np.zeros(len(self.codes), dtype=bool)
        """Whether a value is missing only because it could not be read."""
        self.tokens: dict[int, Token] = {}
        self.offered: set[Token] = set()
        """The labels in the column and in its codebook, with the numbers between them."""

    @cached_property
    def points(self) -> np.ndarray:
        """Each value's point, or NaN while it has none."""
        return np.full(len(self.codes), np.nan)

    def settle(self, places: Any, points: float | np.ndarray) -> None:
        """Give these values their points."""
        self.points[places], self.settled[places] = points, True

    def drop(self, places: np.ndarray) -> None:
        """These values cannot be read, and count as missing."""
        self.settle(places, np.nan)
        self.unreadable[places] = True

    def accept(self, which: np.ndarray) -> None:
        """These values are their own points."""
        self.points = self.codes if which.all() else np.where(which, self.codes, self.points)
        self.settled |= which

    @property
    def bare(self) -> np.ndarray:
        """Whether each value is a number that has no point yet."""
        return ~self.settled & ~np.isnan(self.codes)

    @property
    def labelled(self) -> np.ndarray:
        """Whether each value has a known label."""
        labelled = np.zeros(len(self.codes), dtype=bool)
        labelled[[place for place, token in self.tokens.items() if token.label]] = True
        return labelled

    def text(self, place: int) -> str:
        """What a value says."""
        return self.tokens[place].text if place in self.tokens else str(self.column.cells.values[place])

    def missing(self) -> Counter[str]:
        """How many filled cells were read as missing, by their text. An unreadable text may be personal, so is ""."""
        cells, found = self.column.cells, Counter[str]()
        for place in set(np.flatnonzero(np.isnan(self.points)).tolist()) - {cells.empty_code}:
            token = self.tokens.get(place, Token(f"{self.codes[place]:g}"))
            found["" if self.unreadable[place] else token.words or token.text] += int(cells.counts[place])
        return found


class Unreadable:
    """The values that have no point yet and that `select` marks. It is false if there are none."""

    def __init__(
        self, columns: Mapping[str, Decoded], select: Callable[[Decoded], Any], rows: np.ndarray, wanted: Scale | Number
    ) -> None:
        self.columns, self.rows, self.format = columns, rows, wanted
        waiting = {item: ~each.settled & select(each) for item, each in columns.items() if not each.settled.all()}
        self.places = {item: np.flatnonzero(which) for item, which in waiting.items() if which.any()}
        self.count = sum(int(columns[item].column.cells.counts[found].sum()) for item, found in self.places.items())

    def __bool__(self) -> bool:
        return bool(self.places)

    def about_text(self) -> Question:
        """For words, fractions and cells with several answers."""
        values = [(self.columns[item], p) for item, found in self.places.items() for p in found[: _MOST_BLANKS + 1]]
        texts = list(dict.fromkeys(each.text(place) for each, place in values))
        several = all(place in each.tokens and each.tokens[place].kind == "several" for each, place in values)
        fault = "more than one answer" if several else re.sub("^a (finite )?", "no ", self.format.expected)
        # Imputed answers all differ, and lie on every scale of the file, so one answer covers them all.
        imputed = isinstance(self.format, Scale) and 2 * sum(bool(_IMPUTED.fullmatch(t)) for t in texts) > len(texts)
        fault, few = fault + ", as imputed answers do" * imputed, len(texts) <= _MOST_BLANKS and not imputed
        return Question(
            f"{counted(self.count, 'cell')} {'holds' if self.count == 1 else 'hold'} {fault}: {self._where(5)}.",
            f"Treat them as missing with {option('unreadable', 'missing')}, or give each its point with "
            f"{option('labels', 'TEXT=POINT')}.",
            choices={"Treat them as missing": {"labels": dict.fromkeys(texts)} if few else {"unreadable": "missing"}},
            blanks=self._blanks(texts) if few else (),
        )

    def about_codes(self) -> Question:
        """For whole numbers, which may mean missing, or show that the file is coded in another way."""
        strays = sorted({int(code) for item, found in self.places.items() for code in self.columns[item].codes[found]})
        named, one = listed(strays, most=12), len(strays) == 1
        choices: dict[str, Any] = {f"{named} mean{'s' * one} missing": {"labels": dict.fromkeys(map(str, strays))}}
        as_missing = option("missing_codes", str(strays[0]))
        if isinstance(scale := self.format, Number):
            as_answer = option("labels", f"{strays[0]}={strays[0]}")
            return Question(
                f"The value {named} lies apart from the other answers, and often means missing: {self._where(2)}.",
                f"If it does, use {as_missing}. If it is an answer, use {as_answer}.",
                choices={**choices, "They are real answers": {"labels": {str(code): code for code in strays}}},
            )
        used = np.concatenate([each.codes[~np.isnan(each.points) | ~each.settled] for each in self.columns.values()])
        # Beside -2, -1 is a point and no code for missing.
        codes = sorted({int(code) for code in np.unique(used[np.isfinite(used)])} | ({-1} if -2 in strays else set()))
        how = f"Export the answers as choice text, or map each code to its point with {option('labels', 'CODE=POINT')}."
        if 1 <= codes[-1] - codes[0] < len(codes) <= 101:
            low = min(codes[0], max(codes[-1] - len(scale.points) + 1, min(scale.min, 1) * (codes[0] > 0)))
            high = max(codes[-1], low + len(scale.points) - 1) if codes[-1] >= scale.max - 1 else codes[-1]
            choices[f"The answers were coded from {low} to {high}"] = {"scale_shown": (low, high)}
            how += f" If they were coded from {low} to {high}, use {option('scale_shown', f'{low}-{high}')}."
        elif len(codes) == len(scale.points):
            in_order = dict(zip(map(str, codes), scale.points, strict=True))
            choices[f"The codes are the {len(codes)} points, from lowest to highest"] = {"labels": in_order}
        return Question(
            f"The answers have the codes {listed(codes, most=15)}, but the scale runs from {scale.min} to {scale.max}, "
            f"so the meaning of {named} is unknown: {self._where(2)}.",
            f"{how} A code that means missing takes {as_missing}.",
            choices=choices,
            blanks=self._blanks(map(str, codes)) if len(codes) <= _MOST_BLANKS else (),
        )

    def _blanks(self, texts: Iterable[str]) -> list[Blank]:
        if isinstance(self.format, Number):
            return []
        choices = point_choices(self.format)
        # LimeSurvey's own answer codes, A1 or AO01, are usually in order.
        guesses = {code: name for name, at in choices.items() if at is not None for code in (f"A{at}", f"AO{at:02}")}
        return [Blank("labels", text, f"{quoted(text)} means", choices, guesses.get(text)) for text in texts]

    def _where(self, most: int) -> str:
        """The first cell of each of the first few values."""
        firsts: dict[str, tuple[int, str]] = {}
        for item, found in list(self.places.items())[:50]:
            for place in found[: most + 1]:
                first = int((self.columns[item].column.cells.codes == place).argmax()), item
                text = self.columns[item].text(place)
                firsts[text] = min(firsts.get(text, first), first)
        shown = [
            f"{quoted(text)} (respondent {row + 1:,}, {item}, row {self.rows[row]:,})"
            for text, (row, item) in sorted(firsts.items(), key=lambda cell: cell[1])[:most]
        ]
        return "; ".join(shown + ["and others"] * (len(firsts) > most))
