"""What is estimated for each respondent: the answer to each item, and the score on each construct."""

from collections.abc import Collection
from itertools import takewhile
from textwrap import shorten

import numpy as np
import pandas as pd

from psycore.survey.formats import Choice, ends, is_quantity
from psycore.survey.instrument import Instrument
from psycore.survey.quoting import wording_of
from psycore.survey.responses import Responses
from psycore.validity.comparison.groups import with_value_labels
from psycore.validity.twins.pairing import Pairs

_LONGEST_LABEL, _LONGEST_QUOTATION = 60, 120
"""In characters."""
_SHORTEST_STEM = 4
"""In words."""


def item_outcomes(sample: Responses) -> pd.DataFrame:
    """Each item as it was answered. A choice among three or more gives a 0 or 1 for each option, as "item = option"."""
    columns = {}
    for item, answer_format in sample.instrument.formats.items():
        answers = sample.answers[item]
        if isinstance(answer_format, Choice) and not is_quantity(answer_format):
            for point in answer_format.points:
                columns[f"{item} = {answer_format.label(point)}"] = (answers == point).where(answers.notna())
        else:
            columns[item] = answers
    return pd.DataFrame(columns, dtype=float)


def construct_scores(sample: Responses, items: Collection[str] | None = None) -> pd.DataFrame:
    """Each construct's mean of these items, by default those that anyone answered, for whoever answered half of them.

    Reverse-keyed items are turned round, and items on other scales are put on that of the construct's first.
    """
    formats, scores = sample.instrument.formats, {}
    items = sample.answers.columns[sample.answers.notna().any()] if items is None else items
    for construct in sample.instrument.constructs:
        used = [item for item in construct.item_ids if item in items]
        values = sample.scored[used].to_numpy(copy=True)
        if common := ends(formats[construct.item_ids[0]]):
            for column, item in zip(values.T, used, strict=True):
                if own := ends(formats[item]):
                    column[:] = np.interp(column, own, common)
        answered = np.isfinite(values).sum(axis=1)
        enough = (2 * answered >= len(used)) & (answered > 0)
        scores[construct.id] = np.where(enough, np.nansum(values, axis=1) / np.maximum(answered, 1), np.nan)
    return pd.DataFrame(scores, index=sample.answers.index, dtype=float)


def construct_outcomes(instrument: Instrument) -> dict[str, str]:
    """What `outcomes` calls each construct, by id. One that is just the item of its own name is not repeated."""
    return {
        construct.id: f"{construct.id} (construct)" if construct.id in instrument.items else construct.id
        for construct in instrument.constructs
        if construct.item_ids != (construct.id,)
    }


def outcomes(sample: Responses) -> pd.DataFrame:
    """The items, then the constructs."""
    names = construct_outcomes(sample.instrument)
    scores = construct_scores(sample)[list(names)].rename(columns=names)
    return pd.concat([item_outcomes(sample), scores], axis=1).rename_axis(columns="outcome")


def outcome_name(instrument: Instrument, outcome: str) -> str:
    """What a chart calls an outcome: a construct's label, or an item's id and wording."""
    wording = _own_words(instrument, outcome)
    return f"{outcome}: {wording}" if wording else instrument.model.names.get(outcome, outcome)


def outcome_in_words(instrument: Instrument, outcome: str) -> str:
    """What a sentence calls an outcome: a construct's label, or an item's id with its wording, shortened if long."""
    wording = wording_of(instrument, outcome)
    if len(wording) > _LONGEST_QUOTATION:
        wording = shorten(_own_words(instrument, outcome), _LONGEST_QUOTATION, placeholder=" …")
    return f"{outcome} (“{wording}”)" if wording else instrument.model.names.get(outcome, outcome)


def _own_words(instrument: Instrument, outcome: str) -> str:
    """A long wording less the opening that it shares with the rest of its grid, so that a cut label still differs."""
    wording, construct_of = wording_of(instrument, outcome), instrument.construct_of
    if len(wording) <= _LONGEST_LABEL or outcome not in instrument.items:
        return wording
    grid = [
        item.text.split()
        for item in instrument.items.values()
        if construct_of.get(item.id) == construct_of.get(outcome)
    ]
    shared = sum(1 for _ in takewhile(lambda words: len(set(words)) == 1, zip(*grid, strict=False)))
    own = wording.split()[shared:]
    return f"… {' '.join(own)}" if own and shared >= _SHORTEST_STEM else wording


def group_values(pairs: Pairs, variable: str) -> tuple[pd.Series, pd.Series]:
    """On everyone's rows, the person's and the twin's value of a variable as text, spelt as the people spell it.

    A twin with no value of its own takes its person's. An item is the person's alone: the twin's answer is a guess.
    """
    people = with_value_labels(pairs.people, variable)
    theirs = pairs.of_people(_as_text(people.variables[variable]).to_frame())[variable]
    own = pairs.twins.groups if pairs.count else with_value_labels(pairs.twins, variable).variables
    if variable not in own:
        return theirs, theirs
    spelling = {value.casefold(): value for value in theirs.dropna().unique()}
    values = pairs.of_twins(_as_text(own[variable]).to_frame())[variable]
    return theirs, values.str.casefold().map(spelling).astype("str").fillna(values).fillna(theirs)


def _as_text(values: pd.Series) -> pd.Series:
    text = values.astype(object).map(lambda v: f"{v:.15g}" if isinstance(v, float) else str(v), na_action="ignore")
    return text.astype("str")
