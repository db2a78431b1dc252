"""The column map: what each column of a file is. The app, the command and Python all show and change this one value."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePath
from typing import Any, get_args

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, listed
from psycore.survey.formats import Choice, Format, Number, Scale
from psycore.survey.instrument import Instrument
from psycore.survey.items import Construct, Item, codes_of
from psycore.survey.qsf import QualtricsSurvey
from psycore.survey.reading.answers.decoder import given_key
from psycore.survey.reading.cells import Column
from psycore.survey.reading.columns.variables import NEVER_STORED, reason_to_ignore, variable_values
from psycore.survey.reading.matching import wordings
from psycore.survey.reading.options import Change, ReadingOptions, Role, Wanted, quoted
from psycore.survey.reading.scales.guess import Guess
from psycore.survey.reading.scales.order import distinct_answers, in_order
from psycore.survey.reading.scales.shared import by_scale, column_formats
from psycore.survey.reading.table.layout import find_column

CHOSEN = "your choice"
_MOST_LISTED = 12


@dataclass(frozen=True, eq=False)
class MappedColumn:
    """One column, and what it is read as."""

    column: Column
    role: Role
    name: str
    """The item's id, or the name of the variable."""
    why: str = ""
    """How its role was decided."""
    construct: str = ""
    format: Format | None = None
    """An item's answer format. It is None while the item's labels wait to be put in order."""
    points: Mapping[Any, float | None] = field(default_factory=dict)
    """The point of each label or code, where the column does not go by the reader's own lists."""
    reverse: bool | None = None
    """Whether the item is reverse-keyed. If None, the answers decide."""
    answer: str | float | None = None
    """An attention check's right answer, as `meta` holds it. If None, screening works it out."""

    @classmethod
    def of_item(cls, known: Instrument, item: str, column: Column, why: str) -> "MappedColumn":
        """The column of a questionnaire's item. A .qsf states no reverse keys, so there the answers decide."""
        reverse = known.items[item].reverse or (None if isinstance(known, QualtricsSurvey) else False)
        return cls(column, "item", item, why, known.construct_of.get(item, ""), known.formats[item], {}, reverse)

    @property
    def is_private(self) -> bool:
        """Whether its cells must not be shown: it is the id, personal data or free text."""
        return self.role == "id" or (self.role == "ignored" and reason_to_ignore(self.column) in NEVER_STORED)


@dataclass(frozen=True, eq=False)
class ColumnMap:
    """Every column of a file with its role. `read_responses` takes it in place of a file."""

    file_name: str
    columns: tuple[MappedColumn, ...]
    options: ReadingOptions
    rows: np.ndarray
    """The number that each respondent's row has in the file."""
    left_out: Mapping[str, np.ndarray]
    """The numbers of the other rows, by reason."""
    notes: tuple[str, ...] = ()
    known: Instrument | None = None
    """The questionnaire that was given, if the items were not proposed."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """The full name of each proposed construct that has one."""

    def having(self, role: Role) -> list[MappedColumn]:
        """The columns with this role, in file order."""
        return [each for each in self.columns if each.role == role]

    def changed(self, columns: Wanted, **changes: Any) -> "ColumnMap":
        """The map with another role, construct, scale, reverse key or name for some columns: see `Change`."""
        return self.applied(Change(columns, **changes))

    def applied(self, change: Change) -> "ColumnMap":
        """The map with one correction. A construct, a scale or a key makes an item, and a right answer a check."""
        chosen = self._find(change.columns)
        of_an_item = (change.construct, change.scale, change.reverse) != (None, None, None)
        role = change.role or ("item" if of_an_item else "check" if change.answer not in (None, "") else None)
        if role not in (None, *get_args(Role)):
            raise PsycoreError(f"A column's role cannot be {role}. Use {listed(get_args(Role), last='or')}.")
        if len(chosen) > 1 and (role == "id" or change.name):
            what = change.name or "the id"
            raise PsycoreError(f"Only one column can be {what}, and {len(chosen)} were chosen. Choose one.")
        for each in chosen if role in ("item", "variable", "check") else ():
            if each.role != "item" and reason_to_ignore(each.column) in NEVER_STORED:
                raise PsycoreError(
                    f"Column {quoted(each.column.name)} holds personal data or free text, which psycore never stores. "
                    "Keep another column."
                )
        if change.name and any(each.name == change.name.strip() and each not in chosen for each in self.columns):
            raise PsycoreError(f"Another column is called {change.name} already. Choose another name.")
        stated = {"role": role, **{name: getattr(change, name) for name in ("name", "construct", "reverse", "points")}}
        stated = {name: it.strip() if isinstance(it, str) else it for name, it in stated.items() if it is not None}
        unscaled = [each for each in chosen if change.scale is not None or (role == "item" != each.role)]
        formats = _formats(change.scale, [each.column for each in unscaled], self.options) if unscaled else {}

        def corrected(each: MappedColumn) -> MappedColumn:
            if each not in chosen:
                return replace(each, role="ignored", why="no longer the id") if each.role == role == "id" else each
            if guess := formats.get(each.column):
                each = replace(each, format=guess.format, points=guess.points, why=CHOSEN)
            if change.answer is not None:
                each = replace(each, answer=None if change.answer == "" else _as_given(change.answer, each.column))
            return replace(each, **stated, why=CHOSEN if role not in (None, each.role) else each.why)

        return replace(self, columns=tuple(map(corrected, self.columns)))

    @cached_property
    def wording(self) -> dict[int, str]:
        """The question in each column's header, by the column's number. A bare code has none."""
        found = wordings([each.column.names for each in self.columns])
        return {each.column.number: text for each, text in zip(self.columns, found, strict=True)}

    @cached_property
    def instrument(self) -> Instrument:
        """The questionnaire that the items make. A known one keeps its wording, order and model."""
        known, mapped = self.known, self.having("item")
        if not mapped:
            raise PsycoreError(
                f"No questionnaire items were found in {self.file_name or 'the table'}. Give the survey tool's export "
                "of the answers, or give some of its columns the role of an item."
            )
        before = known.items if known else {}
        places = {name: place for place, name in enumerate(before)}
        mapped.sort(key=lambda each: places.get(each.name, len(places)) if known else 0)
        scales = Counter(each.format for each in mapped if isinstance(each.format, Scale))
        scale = known.scale if known else max(scales, key=scales.__getitem__, default=None)
        members: dict[str, list[Item]] = {"": []}
        for each in mapped:
            # A header of one word that did not become the id, such as "Cheerful", is the wording.
            word = each.column.name if each.name not in before and each.name != each.column.name else ""
            item = before.get(each.name) or Item(each.name, self.wording[each.column.number] or word * word.isalpha())
            if not (known and known.formats.get(each.name) == each.format):
                own = None if each.format == (scale or Number()) else each.format or Number()
                item = replace(item, scale=own, codes=())
            if each.points and each.column.import_id and (each.why == CHOSEN or not known) and not item.key:
                # The order that the user gave an export's codes holds for later exports.
                codes = {code: p for text, p in each.points.items() if isinstance(code := given_key(text), float)}
                item = replace(item, codes=codes_of(codes)) if len(codes) == len(each.points) else item
            keyed = item if item.reverse == bool(each.reverse) else replace(item, reverse=bool(each.reverse))
            members.setdefault(each.construct, []).append(keyed)
        alone, old = tuple(members.pop("")), {each.id: each for each in known.constructs} if known else {}
        constructs = tuple(
            replace(old[name], items=tuple(items))
            if name in old
            else Construct(name, _numbered(items), self.titles.get(name, ""))
            for name, items in members.items()
        )
        if not known:
            name = PurePath(self.file_name).stem or "Questionnaire"
            return Instrument(name, constructs, scale=scale, standalone=alone)
        gone = {item.id for item in known.standalone} - {item.id for item in alone}
        model = known.model.changed(constructs=constructs, gone=gone)
        about = {name: getattr(known, name) for name in ("name", "scale", "context", "source", "verbatim")}
        return Instrument(**about, **{part.name: getattr(model, part.name) for part in fields(model)}, standalone=alone)

    def table(self) -> pd.DataFrame:
        """The map as a frame with a row for each column. It shows no cell of personal data or free text."""
        rows = {
            each.column.number: {
                "header": each.column.name,
                "role": each.role,
                "name": each.name,
                "construct": each.construct * (each.role == "item"),
                "scale": described(each.format) * (each.role == "item"),
                "answers": "" if each.is_private else _held(each.column),
                "why": each.why,
            }
            for each in self.columns
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("column")

    def _find(self, wanted: Wanted) -> list[MappedColumn]:
        found: list[MappedColumn] = []
        for text in [wanted] if isinstance(wanted, str | int) else wanted:
            found += (
                [each for each in self.columns if text in (each.column.number, each.name)][:1]
                or [each for each in self.columns if fnmatchcase(each.column.name, str(text).replace("[", "[[]"))]
                or [each for each in self.columns if each.column is find_column([c.column for c in self.columns], text)]
            )
        return found


def described(answer_format: Format | None) -> str:
    """A format in a few words."""
    if answer_format is None:
        return "labels to put in order"
    if isinstance(answer_format, Choice):
        return f"choice of {answer_format.max}"
    if answer_format.min is None or answer_format.max is None:
        return "number"
    return f"{'slider ' * isinstance(answer_format, Number)}{answer_format.min:g} to {answer_format.max:g}"


def _formats(
    scale: Format | str | Sequence[str] | None, columns: Sequence[Column], options: ReadingOptions
) -> dict[Column, Guess]:
    """The format that a `Change` gives each of these columns. With no scale, their answers suggest one."""
    if scale is None:
        return column_formats(by_scale(columns, options, named_alike=True))
    return dict.fromkeys(columns, Guess(*_format(scale, columns)))


def _format(
    scale: Format | str | Sequence[str], columns: Sequence[Column]
) -> tuple[Format | None, Mapping[Any, float | None]]:
    if isinstance(scale, Scale | Number | Choice):
        return scale, {}
    if not isinstance(scale, str) or "|" in scale:
        return in_order([str(each).strip() for each in (scale.split("|") if isinstance(scale, str) else scale)])
    if scale == "choice":
        labels = distinct_answers(columns)
        return Choice(tuple(labels)), {label: place for place, label in enumerate(labels, 1)}
    if ends := re.fullmatch(r"(slider )?(-?\d+) ?(?:-|–|to) ?(-?\d+)", scale):
        return (Number if ends[1] else Scale)(int(ends[2]), int(ends[3])), {}
    if scale not in ("number", "ask"):
        raise PsycoreError(
            f'A scale cannot be {quoted(scale)}. Give "1-5", "slider 0-100", "number", "choice", or the labels from '
            'lowest to highest, as in "Never|Sometimes|Often".'
        )
    return Number() if scale == "number" else None, {}


def _held(column: Column) -> str:
    """A column's answers, or the range of its numbers if they are many."""
    numbers = column.cells.numbers[np.isfinite(column.cells.numbers)]
    if len(numbers) > _MOST_LISTED and not column.codebook:
        return f"{len(np.unique(numbers)):,} numbers from {numbers.min():.10g} to {numbers.max():.10g}"
    return listed(distinct_answers([column], _MOST_LISTED + 1), most=_MOST_LISTED)


def _as_given(answer: str | float, column: Column) -> str | float:
    """An answer, by its label or its code, as the column's values have it. Text must be among them."""
    wanted, values = given_key(answer), variable_values(column)
    if isinstance(wanted, float) and pd.api.types.is_numeric_dtype(values):
        return wanted
    labels: dict[Any, Any] = {
        given_key(label): label for label in (*column.codebook.values(), *values.dropna().unique())
    }
    if not isinstance(found := {**column.codebook, **labels}.get(wanted), str):
        raise PsycoreError(
            f"{quoted(str(answer))} is not an answer to {quoted(column.name)}. "
            f"Choose {listed(map(quoted, distinct_answers([column])), most=12, last='or')}."
        )
    return found


def _numbered(items: list[Item]) -> tuple[Item, ...]:
    """Items that count from 1 in the order of their numbers, since MTurk sorts PU10 before PU2."""
    numbers = [int(found[0]) if (found := re.search(r"\d{1,4}$", item.id)) else 0 for item in items]
    counted = sorted(numbers) == list(range(1, len(items) + 1))
    return tuple(items[place] for place in np.argsort(numbers)) if counted else tuple(items)
