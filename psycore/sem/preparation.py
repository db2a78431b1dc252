"""The faults that stop an estimate, each named by its item or construct."""

from typing import get_args

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, counted, listed
from psycore.sem.kernel import Estimates
from psycore.sem.missing import UsedAnswers
from psycore.sem.model import PathModel
from psycore.sem.weighting import MAX_ITERATIONS
from psycore.survey.instrument import Instrument
from psycore.survey.responses import Responses

FEWEST_ROWS = 10
MAX_ITEMS = 1000
LARGEST_ANSWER = 1e100
_PERFECT = 1e-9


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a value that is not one of a `Literal`'s."""
    if value not in get_args(choices):
        raise PsycoreError(f"There is no {name} called {value}. Choose {listed(get_args(choices), last='or')}.")


def check_size(instrument: Instrument) -> None:
    """Refuse a model that would take too long."""
    if len(instrument.items) > MAX_ITEMS:
        raise PsycoreError(f"PLS takes {MAX_ITEMS:,} items at most, not {len(instrument.items):,}. Split the model.")


def check_rows(model: PathModel, responses: Responses, used: UsedAnswers) -> None:
    """The largest regression needs two more rows than it has predictors."""
    demands = model.sizes.copy()
    for target, into in model.equations.items():
        demands[target] = max(demands[target], len(into))
    needed, rows = max(FEWEST_ROWS, int(demands.max()) + 2), len(used.answers)
    if rows >= needed:
        return
    hardest = model.instrument.construct_ids[int(demands.argmax())]
    if len(responses) >= needed and used.missing == "casewise":
        raise PsycoreError(
            f"Too few rows: {counted(rows, 'respondent')} answered every item, and estimating {hardest} takes "
            f"{needed}. {used.most_missing}. Leave it out, or choose another way to handle missing answers."
        )
    screened = sum(responses.provenance.excluded.values())
    advice = f"{screened:,} were left out in screening: bring some back, or add" if screened else "Add"
    raise PsycoreError(
        f"Too few rows: estimating {hardest} takes at least {needed} respondents, and this sample has {rows}. "
        f"{advice} respondents."
    )


def check_answers(responses: Responses, used: UsedAnswers) -> None:
    """Refuse a constant item, a number too large to square, and two items that hardly anyone answered together."""
    answers, values = used.answers, used.answers.to_numpy()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if (huge := np.maximum(-low, high) > LARGEST_ANSWER).any():
        raise PsycoreError(
            f"{listed(answers.columns[huge])} has values as large as {max(-low.min(), high.max()):.0e}, which can only "
            "be a mistake or a code for a missing answer. Correct them, or mark them as missing."
        )
    if (low == high).any():
        constant = answers.columns[low == high]
        everyone = responses.scored.reindex(columns=constant)
        varied = [name for name in constant if name not in responses.answers or everyone[name].nunique() > 1]
        if varied and len(varied) == len(constant):
            raise PsycoreError(
                f"{listed(varied)} is constant only among the {len(answers):,} respondents who answered every item; "
                "others answered it differently. Choose another way to handle missing answers than casewise, such as "
                "auto or mean, which keep those respondents."
            )
        constant = constant.difference(varied, sort=False)
        raise PsycoreError(
            f"Everyone gave the same answer to {listed(constant)}, and a constant item measures nothing. "
            f"Leave out {_them(constant)}, or collect more varied answers."
        )
    if used.missing in ("em", "pairwise") and used.replaced_cells:
        _check_overlap(used)


def _check_overlap(used: UsedAnswers) -> None:
    given, names = used.answers.notna().to_numpy(dtype=np.float32), used.answers.columns
    together, needed = given.T @ given, min(FEWEST_ROWS, len(given) // 2)
    if together.min() < needed:
        sparsest, pair = together.diagonal().argmin(), np.unravel_index(together.argmin(), together.shape)
        first, second = (sparsest, sparsest) if together[sparsest, sparsest] < needed else pair
        what = names[first] if first == second else f"both {names[first]} and {names[second]}"
        raise PsycoreError(
            f"Too few rows: {counted(int(together[first, second]), 'respondent')} answered {what}, and a correlation "
            f"takes {needed}. {used.most_missing}. Leave it out, or analyse each group by itself."
        )
    if used.missing == "em" and len(given) < 2 * len(names):
        raise PsycoreError(
            f"Maximum likelihood takes twice as many respondents as items, and there are {len(given):,} for "
            f"{len(names):,}. Choose pairwise correlations for the missing answers."
        )


def check_items(model: PathModel, correlations: np.ndarray) -> None:
    """Refuse duplicated and collinear items, from their correlations (p, p)."""
    ids = np.array(model.instrument.item_ids)
    if len(constant := ids[np.isnan(correlations.diagonal())]):
        raise PsycoreError(
            f"The answers to {listed(constant)} differ by too little to compute with. Leave out {_them(constant)}."
        )
    if len(twins := np.argwhere(np.triu(np.abs(correlations) > 1 - _PERFECT, 1))):
        if len(np.unique(twins)) > max(len(ids) / 2, 4):
            raise PsycoreError(
                f"Each respondent repeats one answer across {listed(ids[np.unique(twins)], most=4)}, so these items "
                "are duplicates that measure nothing apart. Collect more varied answers."
            )
        first, second = ids[twins[0]]
        others = f" So are {counted(len(twins) - 1, 'other pair')}." if len(twins) > 1 else ""
        raise PsycoreError(
            f"{first} and {second} are duplicates: the answer to one fixes the answer to the other.{others} "
            "Leave out one item of each pair."
        )
    for construct, block in zip(model.instrument.construct_ids, model.blocks, strict=True):
        if len(tied := _dependent(correlations[block, block], ids[block])):
            raise PsycoreError(
                f"In {construct}, {listed(tied)} are collinear: one can be computed from the others. Leave out one."
            )


def check_estimates(model: PathModel, estimates: Estimates) -> None:
    """Name what kept a single estimate from being valid."""
    if estimates.valid[0]:
        return
    names = np.array(model.instrument.construct_ids)
    change = np.array([estimates.change[block].sum() for block in model.blocks])
    if np.isfinite(change).all() and estimates.iterations >= MAX_ITERATIONS:
        raise PsycoreError(
            f"The weights of {names[change.argmax()]} did not converge in {MAX_ITERATIONS:,} iterations, which happens "
            "when a construct is barely related to its neighbours. Check its items and paths, or try another scheme."
        )
    if np.isfinite(estimates.correlations).all():
        check_predictors(model, estimates.correlations[:, :, 0])
    raise PsycoreError(
        f"The model has no solution for {listed(names[~np.isfinite(change)] if np.isnan(change).any() else names)}: "
        "predictors are collinear, or a construct is unrelated to its neighbours. Check their items and paths."
    )


def check_predictors(model: PathModel, correlations: np.ndarray) -> None:
    """Refuse collinear predictors, from the covariances of the nodes."""
    names = np.array(model.nodes)
    for target, into in model.equations.items():
        sources = model.sources[into]
        if len(tied := _dependent(correlations[sources[:, None], sources], names[sources])):
            raise PsycoreError(
                f"{listed(tied)} are collinear, so their effects on {names[target]} cannot be told apart. "
                "Remove one of these paths."
            )


def _dependent(correlations: np.ndarray, names: np.ndarray) -> np.ndarray:
    """The variables in an exact linear dependence, if there is one."""
    values, vectors = np.linalg.eigh(correlations)
    least = np.abs(values).argmin()
    return names[np.abs(vectors[:, least]) > 1e-6] if abs(values[least]) < _PERFECT else names[:0]


def _them(names: np.ndarray | pd.Index) -> str:
    return "that item" if len(names) == 1 else "those items"
