"""The people whom a model plays: drawn from lists of attributes, or read from a table."""

import random
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from psycore.errors import PsycoreError, listed
from psycore.survey.instrument import Instrument
from psycore.survey.wording import key, known_labels, pattern

if TYPE_CHECKING:
    from psycore.survey.reading.files.sources import Source

MAX_ATTRIBUTES = 100
MAX_ROWS = 100_000
MAYBE_NAMES = "may be names or ids"

_FEWEST_IN_A_CATEGORY = 3
_LEAST_SERIAL_NUMBER = 100_000
_WHO = re.compile(
    "(persona?|who|first|given|alias|pseudonym|character|participant|respondent|interviewee|subject|student|pupil|"
    "child|patient|client|customer|employee|user|member)s?"
)

DEFAULT_ATTRIBUTES = {
    "Age": ("18 to 24", "25 to 34", "35 to 44", "45 to 54", "55 to 64", "65 or older"),
    "Gender": ("woman", "man"),
    "Education": ("secondary school", "vocational training", "bachelor's degree", "postgraduate degree"),
    "Home": ("large city", "suburb", "small town", "countryside"),
    "Outlook": ("enthusiastic", "easy-going", "practical", "cautious", "sceptical", "hard to please"),
    "Manner": ("outgoing", "reserved", "organised", "spontaneous", "anxious", "curious"),
}


class NothingToSendError(PsycoreError):
    """Every column of a table of personas was left out. `left_out` says why each was."""

    def __init__(self, left_out: Mapping[str, str]) -> None:
        why = by_reason(left_out)
        vouch = ", or choose to send those that name nobody" * (MAYBE_NAMES in left_out.values())
        super().__init__(
            f"No column of this table can describe a persona{why and f': {why}'}. Add some, such as age{vouch}. "
            "Descriptions that you wrote yourself can be given as one attribute, with semicolons between them."
        )
        self.left_out = dict(left_out)


@dataclass(frozen=True)
class Personas:
    """Either `attributes`, from each of which one value is drawn with equal chances, or `rows`, taken in turn."""

    attributes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    rows: tuple[Mapping[str, str], ...] = ()

    def __post_init__(self) -> None:
        if bool(self.attributes) == bool(self.rows) or not all(self.attributes.values()):
            raise PsycoreError("Personas need attributes that each have a value, or a table with a row for each.")
        if len(self.rows) > MAX_ROWS or max(map(len, self.rows or [self.attributes])) > MAX_ATTRIBUTES:
            raise PsycoreError(f"Personas may have {MAX_ATTRIBUTES} attributes and {MAX_ROWS:,} rows. Use fewer.")
        values = {name: tuple(map(str, options)) for name, options in self.attributes.items()}
        object.__setattr__(self, "attributes", values)

    @classmethod
    def from_table(cls, table: "Source", instrument: Instrument | None = None, **options: Any) -> "Personas":
        """A persona for each row of a file or a data frame, less the columns that `read_personas` withholds."""
        return read_personas(table, instrument, **options)[0]

    @classmethod
    def from_lines(cls, text: str) -> "Personas":
        """Attributes from lines such as "Age: 20, 40, 60". A line with a semicolon is split at those instead."""
        attributes: dict[str, tuple[str, ...]] = {}
        for line in filter(str.strip, text.splitlines()):
            name, _, listing = (part.strip() for part in line.partition(":"))
            values = tuple(filter(None, map(str.strip, listing.split(";" if ";" in listing else ","))))
            if not (name and values):
                raise PsycoreError(f'The line "{line[:60]}" is no attribute. Write it like "Age: 20, 40, 60".')
            attributes[name] = attributes.get(name, ()) + values
        return cls(attributes)

    @property
    def columns(self) -> list[str]:
        """The names of the attributes."""
        return list(dict.fromkeys(name for row in self.rows or [self.attributes] for name in row))

    def without(self, columns: Collection[str]) -> "Personas":
        """A table's personas less these columns."""
        rows = ({name: value for name, value in row.items() if name not in columns} for row in self.rows)
        return Personas(rows=tuple(filter(None, rows))) if columns else self

    def persona(self, respondent: int, seed: int) -> Mapping[str, str]:
        """The attributes of the respondent with this number."""
        if self.rows:
            return self.rows[respondent % len(self.rows)]
        chance = random.Random(f"persona {seed} {respondent}")
        return {name: values[int(chance.random() * len(values))] for name, values in self.attributes.items()}


def read_personas(
    table: "Source", instrument: Instrument | None = None, *, no_names: Collection[str] = (), **options: Any
) -> tuple[Personas, dict[str, str]]:
    """A persona for each row of a table, and why each column that will not be sent was left out.

    The survey reader keeps only respondent variables, so personal data, ids, free text, a survey tool's own rows and
    columns, and answers to `instrument` never become attributes. `options` are those of `read_variables`.

    Nothing shows whether "anna" or 4857773456 is a category or a person, unless several rows share it. So a column with
    such a value is left out too, unless `no_names` vouches for it.
    """
    from psycore.survey.reading import read_variables

    variables, _, left_out = read_variables(table, instrument, **options)
    doubted = [name for name in variables if name not in no_names and _may_be_names(variables[name])]
    variables, left_out = variables.drop(columns=doubted), left_out | dict.fromkeys(doubted, MAYBE_NAMES)
    rows = (
        {str(name): text for name, value in row.items() if (text := cell_text(value))}
        for row in variables.to_dict("records")
    )
    if not (kept := tuple(row for row in rows if row)):
        raise NothingToSendError(left_out)
    return Personas(rows=kept), left_out


def _may_be_names(column: pd.Series) -> bool:
    """Whether it has an unknown word or a serial number that few rows share, or any under a header for a person."""
    header = key(str(column.name))
    if pattern("demographic").fullmatch(header):
        return False
    sharers = [rows for cell, rows in column.value_counts().items() if rows and _could_identify(cell)]
    of_a_person = _WHO.fullmatch(header) or pattern("person").fullmatch(header)
    return bool(sharers and (of_a_person or min(sharers) < _FEWEST_IN_A_CATEGORY))


def _could_identify(cell: object) -> bool:
    """An amount as large as a serial number is nearly always round."""
    if isinstance(cell, str):
        return key(cell) not in _plain_answers() and bool(re.search(r"[^\W\d]|\d(?:\W?\d){5}", cell))
    return isinstance(cell, int | float) and cell >= _LEAST_SERIAL_NUMBER and cell % 1 == 0 and cell % 100 != 0


@cache
def _plain_answers() -> frozenset[str]:
    listed_here = (key(value) for values in DEFAULT_ATTRIBUTES.values() for value in values)
    return known_labels().union(listed_here, ("yes", "no", "true", "false", "low", "medium", "high"))


def by_reason(left_out: Mapping[str, str]) -> str:
    """The columns that `read_personas` left out, as a phrase for each reason."""
    columns = {reason: [name[:40] for name in left_out if left_out[name] == reason] for reason in left_out.values()}
    return "; ".join(f"{listed(names, most=4)} ({reason})" for reason, names in columns.items())


def personal_columns(personas: Personas) -> list[str]:
    """The columns of a table's personas that hold personal data. Only those that skipped `read_personas` have any."""
    from psycore.survey.reading import read_variables
    from psycore.survey.reading.columns.variables import PERSONAL

    if not personas.rows:
        return []
    variables, _, left_out = read_variables(pd.DataFrame(personas.rows))
    named = [str(name) for name in variables if _WHO.fullmatch(key(str(name))) and _may_be_names(variables[name])]
    return [*(name for name, reason in left_out.items() if reason == PERSONAL), *named]


def cell_text(value: object) -> str:
    """A table's cell on one line, or "" if it is empty."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if pd.isna(value) else " ".join(str(value).split())
