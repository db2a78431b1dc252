"""One sample's answers, validated once and kept with their scale, keying and origin."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from psycore.errors import PsycoreError, listed
from psycore.survey.formats import Choice, Format, ends
from psycore.survey.instrument import Instrument

Kind = Literal["human", "llm", "simulated"]

_VAGUE = {"yes", "no", "true", "false", "low", "high"}


@dataclass(frozen=True)
class Provenance:
    """Where a sample came from. It travels with the sample into every table and report."""

    kind: Kind = "human"
    """Who answered: "human", "llm", or "simulated" for answers that a formula made."""
    source: str = ""
    """A line for the reader: a file name, a citation, or a provider and model."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON values for a methods section: method, model, prompt, seed, dates, rows left out. Never an API key."""

    @property
    def stands_for(self) -> str:
        """What the sample is, "human" or "llm", or, if simulated, what it imitates. Empty if it imitates neither."""
        return str(self.details.get("imitates", "")) if self.kind == "simulated" else self.kind

    @property
    def excluded(self) -> Mapping[str, int]:
        """How many respondents were left out, by reason."""
        return self.details.get("excluded", {})

    @property
    def read_as_missing(self) -> Mapping[str, int]:
        """How many of a file's cells became missing answers, by their text. Unreadable ones count under ""."""
        return self.details.get("read_as_missing", {})

    @property
    def dropped_items(self) -> tuple[str, ...]:
        """The items that the user left out."""
        return tuple(self.details.get("dropped_items", ()))

    @property
    def reworded(self) -> Mapping[str, str]:
        """For each item whose wording has changed since, the wording that this sample answered."""
        return self.details.get("reworded", {})

    @property
    def group(self) -> tuple[str, str, str] | None:
        """For a group within a sample: that sample's name, the variable, and the group's value."""
        return tuple(self.details["group"]) if "group" in self.details else None

    def label(self, name: str) -> str:
        """How a sample of this origin is shown: its `name`, which says so if it is simulated."""
        return f"{name} (simulated)" if self.kind == "simulated" and "simulated" not in name.casefold() else name


@dataclass(frozen=True, eq=False)
class Responses:
    """A sample: the answers of people or of a model to one questionnaire. Every analysis takes these.

    Get one from `read_responses`, `collect_responses` or `load_example`. Making one raises `PsycoreError` for an answer
    that its item's format does not allow. Two are equal when all their contents are, so one can key a cache. Never
    change its frames.
    """

    instrument: Instrument
    """The questionnaire that was answered, with the model to estimate."""
    answers: pd.DataFrame
    """Respondents x item ids as floats, in file order; as answered (not reverse-scored); NaN is missing.
    The index numbers the respondents from 0, and a subset keeps those numbers."""
    name: str = "Sample"
    """What the sample is called. To show it, use `label`."""
    provenance: Provenance = field(default_factory=Provenance)
    """Where it came from."""
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The respondent variables, such as age, gender or condition, on the index of `answers`. A quantity is a column
    of numbers, and anything else is text or a categorical of its value labels."""
    meta: pd.DataFrame = field(default_factory=pd.DataFrame)
    """How each respondent answered, on the same index: `seconds` taken, attention checks as `check:<name>`,
    and for a model its `seed_item` and item `order`."""
    notes: tuple[str, ...] = ()
    """What the reader should know of how the answers were read."""
    ids: pd.Series | None = None
    """Each respondent's id as text, on the same index, if the user named an id column; the series has that column's
    name. Ids pair people with their twins and scores. They never go to a model or into a report."""
    sample_id: int | None = None
    """Its id in the study that stores it, which a rename leaves alone."""

    def __post_init__(self) -> None:
        if absent := [item for item in self.instrument.items if item not in self.answers.columns]:
            raise PsycoreError(
                f"{self.label} has no answers to {listed(absent)}. Add them, or remove them from the questionnaire."
            )
        try:
            values = self.answers[self.instrument.item_ids].to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            raise PsycoreError(f"{self.label} has answers that are not numbers. Use read_responses.") from None
        answers = pd.DataFrame(values, index=self.answers.index, columns=self.instrument.item_ids, copy=False)
        object.__setattr__(self, "answers", answers)
        for side in ("groups", "meta"):
            object.__setattr__(self, side, getattr(self, side).reindex(answers.index))
        if self.ids is not None:
            object.__setattr__(self, "ids", self.ids.reindex(answers.index))
        self._check_formats(values)

    def __len__(self) -> int:
        return len(self.answers)

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Responses) and self.fingerprint == other.fingerprint

    @property
    def label(self) -> str:
        """The name to show, everywhere. A simulated sample always says so."""
        return self.provenance.label(self.name)

    @property
    def full_name(self) -> str:
        """For a group, a name that tells it from the groups of other samples, such as "wave1: sex = men"."""
        group = self.provenance.group
        return "{}: {} = {}".format(*group) if group else self.name

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The answers with reverse-keyed items turned round, so that higher always means more of the construct."""
        items, formats = self.instrument.items.values(), self.instrument.formats
        reverse = np.array([item.reverse for item in items])
        if not reverse.any():
            return self.answers
        values = self.answers.to_numpy(copy=True)
        sums = np.array([sum(ends(formats[item.id]) or ()) for item in items if item.reverse])
        values[:, reverse] = sums - values[:, reverse]
        return pd.DataFrame(values, index=self.answers.index, columns=self.answers.columns, copy=False)

    @cached_property
    def variables(self) -> pd.DataFrame:
        """What can be a control, a moderator or a grouping: `groups`, then the items that stand alone."""
        alone = {}
        for item in self.instrument.standalone:
            answers, answer_format = self.scored[item.id], self.instrument.formats[item.id]
            if isinstance(answer_format, Choice):
                codes = self.answers[item.id].fillna(0).to_numpy(dtype=int) - 1
                answers = pd.Series(pd.Categorical.from_codes(codes, list(answer_format.labels)), answers.index)
            alone[item.id] = answers
        added = pd.DataFrame(alone, index=self.answers.index).drop(columns=self.groups.columns, errors="ignore")
        return pd.concat([self.groups, added], axis=1) if alone else self.groups

    @cached_property
    def measured(self) -> "Responses":
        """The sample as a model sees it: only the constructs' items, and the others among the respondent variables."""
        if not self.instrument.standalone:
            return self
        if not self.instrument.constructs:
            raise PsycoreError("The questionnaire has no construct yet. Put the items that belong together in one.")
        return replace(self, instrument=replace(self.instrument, standalone=()), groups=self.variables)

    @cached_property
    def data_fingerprint(self) -> str:
        """A digest of the answers and what is known of each respondent. Names, notes and the model are not in it."""
        digest = hashlib.sha256(np.ascontiguousarray(self.answers.to_numpy()).data)
        digest.update(pd.util.hash_pandas_object(self.answers.index).to_numpy().tobytes())
        for side in (self.groups, self.meta, *([] if self.ids is None else [self.ids.to_frame()])):
            digest.update(repr(list(side.columns)).encode())
            if not side.empty:
                digest.update(pd.util.hash_pandas_object(side, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything in the sample."""
        digest = hashlib.sha256(repr((self.instrument, self.name, self.notes, self.data_fingerprint)).encode())
        digest.update(json.dumps(vars(self.provenance), sort_keys=True, default=str).encode())
        return digest.hexdigest()

    def take(self, rows: ArrayLike, *, name: str = "") -> "Responses":
        """The respondents at the positions in `rows`, or where that mask is true, under any new `name`."""
        return replace(self, answers=self.answers.iloc[np.asarray(rows)], name=name or self.name)

    def without(self, item_ids: Collection[str]) -> "Responses":
        """The sample less the items in `item_ids`."""
        return replace(self, instrument=self.instrument.without(item_ids)) if item_ids else self

    def excluding(self, reasons: Mapping[int, str]) -> "Responses":
        """The sample less some respondents. `reasons` says why, by index number, and the provenance counts them."""
        if not reasons:
            return self
        counts = Counter(self.provenance.excluded) + Counter(reasons.values())
        return self.take(~self.answers.index.isin(list(reasons))).recording(excluded=dict(counts))

    def recording(self, **details: Any) -> "Responses":
        """The sample with these `details` added to `provenance.details`."""
        return replace(self, provenance=replace(self.provenance, details={**self.provenance.details, **details}))

    def split(self, column: str) -> list["Responses"]:
        """One sample for each value of the respondent variable `column`. Respondents with no value are in none.

        A group of people is named by its value ("Men"), with the column where that says too little ("arm = 2").
        Any other keeps its sample's name too. `provenance.details["group"]` holds the sample, column and value.
        """
        if column not in self.variables:
            raise PsycoreError(f"{self.label} has no grouping column {column}. Keep it when you read the file.")
        groups = self.variables.groupby(column, observed=True).indices
        values = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in groups]
        telling = all(re.search(r"[^\W\d_]{2}", value) and value.casefold() not in _VAGUE for value in values)
        start = f"{self.name}: " * (self.provenance.kind != "human") + f"{column} = " * (not telling)
        names = [value.capitalize() for value in values] if telling and "".join(values).islower() else values
        return [
            self.take(rows, name=start + name).recording(group=[self.full_name, column, value])
            for name, value, rows in zip(names, values, groups.values(), strict=True)
        ]

    def _check_formats(self, values: np.ndarray) -> None:
        by_format = self.instrument.items_by_format
        for answer_format, item_ids in by_format.items():
            own = values if len(by_format) == 1 else values[:, self.answers.columns.get_indexer(item_ids)]
            if _any_rejected(own, answer_format):
                row, column = np.argwhere(answer_format.rejects(own))[0]
                raise PsycoreError(
                    f"In {self.label}, respondent {row + 1} answers {own[row, column]:g} to {item_ids[column]}, which "
                    f"is not {answer_format.expected}. Correct the scale, or mark the value as missing."
                )


def _any_rejected(values: np.ndarray, answer_format: Format) -> bool:
    # Blocks that fit the processor's cache are several times faster than one pass over a large sample.
    blocks = np.array_split(values.ravel(order="K"), values.size // 50_000 + 1)
    return any(answer_format.rejects(block).any() for block in blocks)
