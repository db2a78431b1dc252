"""Twins: personas made from the people of a sample, so that a model predicts what each of them answered."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from psycore.collect.answer_forms import AnswerForm
from psycore.collect.personas import MAX_ROWS, cell_text
from psycore.errors import PsycoreError, listed
from psycore.survey.demographics import variable_titles
from psycore.survey.responses import Responses

_FEWEST_TO_TELL_A_COPY = 10


@dataclass(frozen=True)
class Person:
    """One person. Only `facts` is sent."""

    row: int
    """Their place in the index of the people's answers."""
    id: str | None
    facts: Mapping[str, str]

    @property
    def digest(self) -> str:
        """What makes a twin the same twin: who it is, and what the model is told."""
        who = self.row if self.id is None else self.id
        return hashlib.sha256(json.dumps([who, list(self.facts.items())]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Twins:
    """Whom a model plays, what it is shown of them, and what it predicts. Make it with `Twins.of`."""

    persons: Sequence[Person]
    variables: Sequence[str]
    answers: Sequence[str]
    predicted: Sequence[str]
    people: int | None = None
    """The people's `sample_id`."""
    people_name: str = ""
    id_name: str | None = None
    numbering: Mapping[str, int] = field(default_factory=dict)
    """The respondent number of everyone whom the run has known, so that adding or excluding people repeats no call."""
    titles: Sequence[str] = ()
    """What the model is told each of `variables` is, since a code such as Q4 would tell it nothing."""

    def __post_init__(self) -> None:
        numbering = dict(self.numbering)
        for person in self.persons:
            numbering.setdefault(person.digest, len(numbering))
        object.__setattr__(self, "numbering", numbering)

    @classmethod
    def of(
        cls,
        people: Responses,
        *,
        variables: Sequence[str] = (),
        answers: Sequence[str] = (),
        predict: Sequence[str] = (),
    ) -> "Twins":
        """Twins of these people. The model sees only the respondent `variables` and the `answers` that are named.

        It predicts the items in `predict`, or else all that it does not see. `answers` and `predict` take the ids of
        items or of constructs. Ids and the predicted answers are never sent.
        """
        instrument, variables = people.instrument, list(dict.fromkeys(variables))
        shown = _item_ids(people, answers)
        predicted = _item_ids(people, predict) or [item for item in instrument.items if item not in shown]
        _check(people, variables, shown, predicted)
        titles = list(map(variable_titles(people).__getitem__, variables))
        columns = {
            title: people.groups[name].astype(object).map(cell_text)
            for name, title in zip(variables, titles, strict=True)
        }
        for item in shown:
            form = AnswerForm.of(instrument, item)
            name = f'Their answer to "{" ".join(form.item.text.split())}"'
            while name in columns:
                name += " (asked again)"
            columns[name] = people.answers[item].map(form.in_words, na_action="ignore").map(cell_text)
        ids = [None] * len(people) if people.ids is None else [cell_text(each) or None for each in people.ids]
        rows = zip(people.answers.index, ids, pd.DataFrame(columns).to_dict("records"), strict=True)
        persons = [Person(int(row), who, {k: v for k, v in facts.items() if v}) for row, who, facts in rows]
        if not (persons := [person for person in persons if person.facts]):
            raise PsycoreError(f"Nobody in {people.label} has a value on what the model may see. Show it more.")
        if len({person.digest for person in persons}) < len(persons):
            raise PsycoreError(f"Some ids occur twice in {people.label}. Exclude the repeats, so that twins can pair.")
        id_name = None if people.ids is None else str(people.ids.name or "id")
        return cls(tuple(persons), variables, shown, predicted, people.sample_id, people.label, id_name, titles=titles)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Twins":
        """The twins that `dataclasses.asdict` wrote."""
        return cls(**{**stored, "persons": tuple(Person(**person) for person in stored["persons"])})

    @cached_property
    def by_number(self) -> dict[int, Person]:
        """Each person by respondent number, in the people's order."""
        return {self.numbering[person.digest]: person for person in self.persons}

    def check_blind_to(self, variable: str) -> None:
        """Refuse twins for an experiment if they see the `variable` that holds their person's own condition."""
        if variable in self.variables:
            raise PsycoreError(
                "A twin that sees its person's condition would be told one condition, and read the text of another. "
                f"Take {variable} out of what the model sees, or remove the conditions."
            )

    def with_people_of(self, later: "Twins") -> "Twins":
        """These twins, for the people as they now are. Whoever is still there, unchanged, keeps their number."""
        return replace(
            self, persons=later.persons, people_name=later.people_name, id_name=later.id_name, titles=later.titles
        )


def _item_ids(people: Responses, names: Sequence[str]) -> list[str]:
    instrument = people.instrument
    if unknown := [name for name in names if name not in instrument.items and name not in instrument.construct_ids]:
        raise PsycoreError(f"{listed(unknown)} is no item or construct. Choose from {listed(instrument.items)}.")
    constructs = set(names) - set(instrument.items)
    return [item for item in instrument.items if item in names or instrument.construct_of.get(item) in constructs]


def _check(people: Responses, variables: Sequence[str], shown: Sequence[str], predicted: Sequence[str]) -> None:
    if people.ids is not None and people.ids.name in variables:
        raise PsycoreError(f"{people.ids.name} is the people's id, which never goes to a model. Leave it out.")
    if unknown := [name for name in variables if name not in people.groups]:
        known = f"Choose from {listed(people.groups)}." if len(people.groups.columns) else "Show answers instead."
        raise PsycoreError(f"{people.label} has no variable {listed(unknown)}. {known}")
    if not (variables or shown):
        raise PsycoreError("A twin must know something of its person. Choose a variable or an answer for it to see.")
    if not predicted:
        raise PsycoreError("The model would see every answer, and have none to predict. Hold some items out.")
    if both := [item for item in predicted if item in shown]:
        raise PsycoreError(f"The model cannot both see and predict {listed(both)}. Choose one or the other.")
    if blank := [item for item in shown if not people.instrument.items[item].text.strip()]:
        raise PsycoreError(f"An answer means nothing without its question, and {listed(blank)} has no wording. Add it.")
    if len(people) > MAX_ROWS:
        raise PsycoreError(f"Twins can be made of {MAX_ROWS:,} people at most. Use a part of the sample.")
    secrets = {f"the answers to {item}": people.answers[item] for item in predicted}
    secrets |= {} if people.ids is None else {"the ids": people.ids}
    for name in variables if len(people) >= _FEWEST_TO_TELL_A_COPY else ():
        column = people.groups[name]
        pattern = column.factorize()[0]
        for secret, values in secrets.items():
            # Two columns in which every value differs have the same pattern by chance, so there the values decide.
            same = (pattern == values.factorize()[0]).all() and values.nunique() > 1
            if same and (not values.is_unique or list(map(cell_text, values)) == list(map(cell_text, column))):
                raise PsycoreError(f"{name} repeats {secret}, which the model must not see. Leave it out.")
