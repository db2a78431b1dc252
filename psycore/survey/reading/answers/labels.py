"""What a cell says, and which point of the scale each label is."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rapidfuzz import process
from rapidfuzz.distance import OSA

from psycore.errors import listed
from psycore.survey.formats import Scale
from psycore.survey.reading.options import Question, option, quoted
from psycore.survey.wording import NUMBER, STRENGTHS, agreement, key, known_labels, means_missing, other_scales, tidy

_CODE = r"(?P<code>[-+]?\d{1,4})"
_CODED = (
    re.compile(rf"[(\[]?{_CODE}(?P<mark>[\s.:=)\]\-–—、(]*)(?P<label>[^\W\d]\D*)"),
    re.compile(rf"(?P<label>[^\W\d]\D*?)(?P<mark>\s*[(\[=:\n]\s*|\s*[-–—]\s+|\s*){_CODE}[)\]]?"),
)
# The two ways of telling a spreadsheet that a cell is text.
_AS_TEXT = re.compile(r"^'|^=\"(.*)\"$")
_BRACKETED = re.compile(rf"[(\[]\s*({NUMBER})\s*[)\]]")
_LETTERED = re.compile(r"^[A-Ka-k][.)、]\s*(?=\w\w)")
_SEPARATORS = re.compile(r"[,;|/┋\n]|\s(?:or|and|&)\s|(?<=[一-鿿])\s*(?=[A-Za-z])|(?<=[a-z])\s*(?=[一-鿿])")
# Strengths that are one step of a scale, unless a question offers both.
_SYNONYMS = {
    STRENGTHS.index(rare): STRENGTHS.index(usual)
    for rare, usual in (("slightly", "somewhat"), ("mostly", "plain"), ("completely", "strongly"))
}
_PLAIN, _STRONG = STRENGTHS.index("mostly"), STRENGTHS.index("strongly")


@dataclass(frozen=True)
class Token:
    """A cell's text, understood. An answer has a code, the key of a known label, or both."""

    text: str
    kind: Literal["answer", "missing", "several", "unknown"] = "answer"
    code: float | None = None
    label: str = ""
    mistyped: bool = False
    words: str = ""
    """The label as the file spells it, known or not, without its code."""
    in_codebook: bool = False
    """Whether its code is only how a program stores it, and was not shown to respondents."""


class Lexicon:
    """Reads cells with the built-in labels and those of one scale."""

    def __init__(self, scale: Scale | None) -> None:
        self.own: dict[str, int] = {}
        """The point of each of the scale's own labels."""
        for point, label in zip(scale.points, scale.labels, strict=False) if scale else ():
            coded = next(filter(None, (form.fullmatch(tidy(label)) for form in _CODED)), None)
            bare = coded["label"] if coded and int(coded["code"]) == point else label
            self.own |= {key(text): point for text in (label, bare) if not key(text).isdigit() and key(text)}
        self._known = known_labels() | self.own.keys()
        self._seen: dict[str, Token] = {}

    def read(self, text: str) -> Token:
        if text not in self._seen:
            token = self._read(_AS_TEXT.sub(r"\1", tidy(text)))
            self._seen[text] = replace(token, text=text, words=token.words or tidy(text) * (token.code is None))
        return self._seen[text]

    def coded(self, code: float, label: str) -> Token:
        """A value label. One with no letter or digit, such as ".", only fills the place of a point."""
        read = self.read(label) if key(label) else Token(label)
        kind: Literal["answer", "missing"] = "missing" if read.kind == "missing" else "answer"
        return replace(read, text=f"{code:g} = {label}", kind=kind, code=code, in_codebook=True)

    def _read(self, text: str) -> Token:
        if number := re.fullmatch(f"({NUMBER})", text) or _BRACKETED.fullmatch(text):
            return Token(text, code=float(number[1]))
        if (plain := self._label(text)).kind != "unknown" and not plain.mistyped:
            return plain
        for form in _CODED:
            if coded := form.fullmatch(text):
                inner = self._label(coded["label"])
                # An unknown word beside a number is its label in "7 - Very much", but not in "about 4".
                if inner.kind != "unknown" or (coded["mark"].strip(" ") or (form is _CODED[0] and coded["mark"])):
                    inner = Token(text) if inner.mistyped else inner
                    inner = replace(inner, code=float(coded["code"]), words=coded["label"].strip(" )]"))
                    return inner if inner.kind == "missing" else replace(inner, kind="answer")
        if plain.mistyped:
            return plain
        if len(parts := [part for part in _SEPARATORS.split(text) if part.strip()]) > 1:
            tokens = [self._read(part.strip()) for part in parts]
            if all(token.kind == "answer" for token in tokens):
                same = len({(token.code, agreement().get(token.label, token.label)) for token in tokens}) == 1
                return tokens[0] if same else Token(text, "several")
        return Token(text, "unknown")

    def _label(self, text: str) -> Token:
        label = key(text)
        if label not in self._known and not means_missing(text):
            label = key(_LETTERED.sub("", text))
        if label in self._known:
            return Token(text, label=label)
        if means_missing(text):
            return Token(text, "missing")
        if label.isascii() and label.isalpha() and len(label) >= 5:
            slips = 1 + (len(label) >= 12)
            near = process.extract(label, self._known, scorer=OSA.distance, score_cutoff=slips + 1, limit=None)
            best, distance, _ = near[0] if near else ("", slips + 1, 0)
            rivals = {agreement().get(other, other) for other, away, _ in near if away <= distance + 1}
            # Two more letters can be "un" or "in", which turn the meaning round.
            if distance <= slips and len(rivals) == 1 and abs(len(best) - len(label)) <= 1:
                return Token(text, label=best, mistyped=True)
        return Token(text, "unknown")


class Ladder:
    """The known labels that some columns use, and the strengths of agreement among them, from the weakest out."""

    def __init__(self, columns: Sequence[Collection[Token]]) -> None:
        self.tokens = [token for tokens in columns for token in tokens if token.kind == "answer"]
        self.labels = {token.label for token in self.tokens} - {""}
        used = [{agreement().get(token.label) for token in tokens} for tokens in columns]
        merged = {
            sign * rare: sign * usual
            for rare, usual in _SYNONYMS.items()
            if not any({sign * rare, sign * usual} <= each for each in used for sign in (-1, 1))
            for sign in (-1, 1)
        }
        stated = {label: agreement()[label] for label in self.labels & agreement().keys()}
        self.strengths = {label: merged.get(strength, strength) for label, strength in stated.items()}
        below, above = ({abs(each) for each in self.strengths.values() if each * sign > 0} for sign in (-1, 1))
        if below <= above or above <= below or len(below) != len(above):
            below = above = below | above
        self.below, self.above = sorted(below), sorted(above)
        self.length = 2 * len(above) + (0 in self.strengths.values())
        self.other_scales = [each for each in other_scales() if self.labels - stated.keys() <= set(each)]

    def implied_scale(self) -> Scale | None:
        """The scale that the labels make by themselves."""
        if not self.labels:
            return None
        numbered = [token for token in self.tokens if token.code in range(-100, 101)]
        codes, other = {int(token.code or 0) for token in numbered}, min(self.other_scales, key=len, default=())
        length = self.length if self.above else len(other)
        low = int(length > 2) if self.above else other_scales().get(other, 1)
        if not all(token.label for token in numbered):
            # Labels with no number stand beyond the numbers, as in "Strongly disagree", 2, 3, 4, "Strongly agree".
            lone = [0, *(self.strengths.get(token.label, 0) for token in self.tokens if token.code is None)]
            first, last = min(codes) - (min(lone) <= -_STRONG), max(codes) + (max(lone) >= _STRONG)
            if last - first + 1 >= max(length, 2):
                return Scale(first, last)
        published = low == 0 and length > 2 and all(token.in_codebook for token in numbered)
        if codes and max(codes) - min(codes) + 1 == length and not published:
            low = min(codes)
        return Scale(low, low + length - 1) if length > 1 else None

    def points(self, scale: Scale, own: Mapping[str, int], *, confirmed: bool) -> dict[str, float]:
        """The point of each label, on a scale that has its `own` labels. One that has no place is left out."""
        points: dict[str, float] = {label: own[label] for label in self.labels & own.keys()}
        if self.labels <= own.keys() and (confirmed or len(set(points.values())) == len(scale.points)):
            return points
        for labels in self.other_scales:
            places = dict(zip(labels, scale.points, strict=False))
            if len(labels) == len(scale.points) and all(places.get(label, at) == at for label, at in own.items()):
                points |= {label: places[label] for label in self.labels & places.keys()}
                break
        all_own = self.strengths.keys() <= own.keys()
        if not self.strengths or (all_own and any(not (each in agreement() or each[0].isdigit()) for each in own)):
            return points
        (half, odd), middle = divmod(len(scale.points), 2), (scale.min + scale.max) / 2
        if len(self.above) > half or (self.length % 2 and not odd):
            raise self._other_scale(scale, could_fit=False)
        turn = -1 if sum(agreement().get(label, 0) * (point - middle) for label, point in own.items()) < 0 else 1
        placed = {
            label: middle + (turn if strength > 0 else -turn) * (step - (0 if odd else 0.5))
            for label, strength in self.strengths.items()
            if (step := self._step(strength, half)) is not None
        }
        whole = len(self.above) == half
        if all_own or not whole:
            placed |= {label: own[label] for label in self.strengths.keys() & own.keys()}
        if not (whole or confirmed or not self.above or self._borne_out(placed, scale)):
            raise self._other_scale(scale, could_fit=True)
        return points | placed

    def spellings(self, points: Mapping[str, float]) -> dict[float, str]:
        """The file's label for each of these points."""
        known = (token for token in self.tokens if token.label in points and not token.mistyped)
        return {points[token.label]: token.words for token in sorted(known, key=lambda token: token.text)}

    def _step(self, strength: int, half: int) -> int | None:
        """How far a strength is from the middle. If the file has too few labels to show it, where it usually is."""
        if not strength or len(self.above) == half:
            return strength and (self.above if strength > 0 else self.below).index(abs(strength)) + 1
        step = half if abs(strength) >= _STRONG else half - 1 if abs(strength) >= _PLAIN else 1
        return step if half <= 3 or step == half else None

    def _borne_out(self, placed: Mapping[str, float], scale: Scale) -> bool:
        """Whether the numbers with the labels, or between them, show that the scale had all its points."""
        if pairs := coded_points(self.tokens, placed):
            return all(code == point for code, point in pairs) or linear_coding(pairs) is not None
        bare = {token.code for token in self.tokens if not token.label} - {None, *placed.values()}
        return scale.max - 1 in bare or len(bare) + len(set(placed.values())) >= len(scale.points) - 1 > len(placed)

    def _other_scale(self, scale: Scale, *, could_fit: bool) -> Question:
        texts = {self.strengths[token.label]: token.text for token in self.tokens if token.label in self.strengths}
        shown, points = self.implied_scale() or scale, len(scale.points)
        choices = {f"It had {len(shown.points)} points": {"scale_shown": (shown.min, shown.max)}}
        if could_fit:
            choices[f"It had {points} points, and nobody chose the others"] = {"scale_shown": (scale.min, scale.max)}
        named = listed((quoted(texts[strength]) for strength in sorted(texts)), most=11)
        return Question(
            f"{spelled(len(texts)).capitalize()} {'label was' if len(texts) == 1 else 'labels were'} found ({named}), "
            f"but the questionnaire has a {spelled(points)}-point scale ({scale.min} to {scale.max}), so their points "
            "are not certain. Which scale were respondents shown?",
            f"Say so with {option('scale_shown', f'{shown.min}-{shown.max}')}"
            + (f", or {scale.min}-{scale.max} if nobody chose the other labels." if could_fit else "."),
            choices,
        )


def coded_points(tokens: Iterable[Token], points: Mapping[str, float]) -> set[tuple[float, float]]:
    """The code and the point of each label that has both."""
    return {(token.code, points[token.label]) for token in tokens if token.code is not None and token.label in points}


def linear_coding(pairs: set[tuple[float, float]]) -> tuple[int, float] | None:
    """The direction and offset with which every code gives its point, if there are two pairs to show it."""
    for direction in (1, -1):
        if len(offsets := {point - direction * code for code, point in pairs}) == 1 < len(pairs):
            return direction, offsets.pop()
    return None


def spelled(number: int) -> str:
    """A number up to eleven in words, and any other in digits."""
    names = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven")
    return names[number - 1] if 0 < number <= len(names) else str(number)
