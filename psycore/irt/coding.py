"""From answers to the ordered categories of an item response model, and back.

A rating scale has a category for each point. A slider or a number is cut into ranges that hold about equally many
people. Categories count from 0 on reverse-scored answers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from psycore.errors import PsycoreError
from psycore.irt.posterior import MISSING
from psycore.survey.formats import Format, Number, Scale
from psycore.survey.instrument import Instrument
from psycore.survey.responses import Responses

MOST_POINTS = 21
"""A longer rating scale is cut into ranges, as a slider is."""
RANGES = 7
_FEW_VALUES = 11


@dataclass(frozen=True)
class Ranges:
    """How the answers to a slider or a number are grouped."""

    cuts: tuple[float, ...]
    """The lowest answer of each range but the first, rising."""
    typical: tuple[float, ...]
    """The median answer in each range."""

    @classmethod
    def of(cls, answers: np.ndarray, lowest: float = 0.0) -> "Ranges":
        """`RANGES` ranges of about equal size, or one for each value where there are few. Ties are never split."""
        given = np.sort(answers[~np.isnan(answers)])
        if not len(given):
            return cls((), (float(lowest),))
        values, starts = np.unique(given, return_index=True)
        chosen = np.arange(1, len(values))
        if len(values) > _FEW_VALUES:
            targets = len(given) * np.arange(1, RANGES) / RANGES
            chosen = np.unique(1 + np.abs(starts[1:, None] - targets).argmin(axis=0))
        parts = np.split(given, starts[chosen])
        return cls(tuple(values[chosen].tolist()), tuple(float(part[(len(part) - 1) // 2]) for part in parts))

    @property
    def labels(self) -> list[str]:
        """Each range in words."""
        if self.cuts == self.typical[1:]:
            return [f"{value:g}" for value in self.typical]
        between = (f"{low:g} to under {high:g}" for low, high in zip(self.cuts, self.cuts[1:], strict=False))
        return [f"Under {self.cuts[0]:g}", *between, f"{self.cuts[-1]:g} or more"]


@dataclass(frozen=True)
class Coding:
    """One item's answers and their categories."""

    format: Format
    reverse: bool
    ranges: Ranges | None = None

    @property
    def options(self) -> dict[float, str]:
        """One answer for each category, rising, with its label."""
        if self.ranges:
            points = (int(value) if float(value).is_integer() else value for value in self.ranges.typical)
            return dict(zip(points, self.ranges.labels, strict=True))
        assert not isinstance(self.format, Number)
        return {point: self.format.label(point) for point in self.format.points}

    @property
    def size(self) -> int:
        """The number of categories."""
        return len(self.ranges.typical) if self.ranges else int(self.format.max - self.format.min) + 1  # type: ignore[operator]

    def categories(self, answers: np.ndarray) -> np.ndarray:
        """The category of each answer, with `MISSING` for NaN."""
        places = np.searchsorted(self.ranges.cuts, answers, "right") if self.ranges else answers - self.format.min
        return np.where(np.isnan(answers), MISSING, self.size - 1 - places if self.reverse else places)

    def category(self, answer: object) -> int:
        """The category of one answer, which must be possible in the item's format."""
        value = np.array(float(answer) if isinstance(answer, Real | np.bool_) else np.nan)
        if np.isnan(value) or self.format.rejects(value):
            raise PsycoreError(f"{answer!r} is not {self.format.expected}. Give an answer that is.")
        return int(self.categories(value))

    def point(self, category: int) -> float:
        """The answer that stands for a category."""
        return list(self.options)[self.size - 1 - category if self.reverse else category]


def needs_ranges(answer_format: Format) -> bool:
    """Whether answers in this format are too many to have a category each."""
    return isinstance(answer_format, Number) or len(answer_format.points) > MOST_POINTS


def codings(instrument: Instrument, ranges: Mapping[str, Ranges]) -> dict[str, Coding]:
    """Each item's coding, by id."""
    formats = instrument.formats
    return {item.id: Coding(formats[item.id], item.reverse, ranges.get(item.id)) for item in instrument.items.values()}


def find_ranges(responses: Responses) -> dict[str, Ranges]:
    """The ranges of each item that needs them, from a sample's answers."""
    return {
        item: Ranges.of(responses.answers[item].to_numpy(), answer_format.min or 0.0)
        for item, answer_format in responses.instrument.formats.items()
        if needs_ranges(answer_format)
    }


def scored_categories(responses: Responses, ranges: Mapping[str, Ranges]) -> np.ndarray:
    """(people, items): the category of every answer, with `MISSING` for none."""
    coded = codings(responses.instrument, ranges)
    values = np.fmax(responses.scored.to_numpy() - [coding.format.min or 0 for coding in coded.values()], MISSING)
    for column, (item, coding) in enumerate(coded.items()):
        if coding.ranges:
            values[:, column] = coding.categories(responses.answers[item].to_numpy())
    return np.ascontiguousarray(values.astype(np.int16))


def with_inferred_scale(responses: Responses) -> Responses:
    """Items that were given no format share a rating scale, if their answers are a few whole numbers."""
    instrument = responses.instrument
    plain = [item.id for item in instrument.items.values() if not (item.scale or item.key or instrument.scale)]
    if not plain:
        return responses
    values = responses.answers[plain].to_numpy()
    given = values[~np.isnan(values)]
    if not len(given) or (given != given.round()).any() or not 0 < np.ptp(given) < MOST_POINTS:
        return responses
    scale = Scale(int(given.min()), int(given.max()))
    return replace(responses, instrument=with_scales(instrument, dict.fromkeys(plain, scale)))


def with_scales(instrument: Instrument, scales: Mapping[str, Scale]) -> Instrument:
    """The questionnaire with these items on these scales. One that they all share becomes its default."""
    shared = scales.keys() == instrument.items.keys() and len(set(scales.values())) == 1
    if shared and not any(item.scale for item in instrument.items.values()):
        return replace(instrument, scale=next(iter(scales.values())))
    constructs = tuple(
        replace(construct, items=tuple(replace(i, scale=scales.get(i.id, i.scale)) for i in construct.items))
        for construct in instrument.constructs
    )
    return replace(instrument, constructs=constructs)
