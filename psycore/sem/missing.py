"""Which rows an estimate uses, and what becomes of their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, counted, listed
from psycore.sem.bundles import Bundles
from psycore.sem.incomplete import Completion, IncompleteMoments, maximum_likelihood, pairwise
from psycore.sem.moments import Moments, Resampler
from psycore.survey.responses import Responses

Handling = Literal["em", "pairwise", "mean", "casewise"]
Missing = Literal["auto", Handling]

MEAN_REPLACEMENT_LIMIT = 0.05
ROWS_FOR_EACH_ITEM = 4
"""With fewer, the EM algorithm's regressions overfit."""
_MOST_EM_CELLS = 5_000_000
_NAMES = {"em": "maximum likelihood", "pairwise": "pairwise correlations", "mean": "mean replacement"}


@dataclass(frozen=True, eq=False)
class UsedAnswers:
    """The reverse-scored answers that an estimate uses, and then any respondent variables. A gap is still NaN."""

    answers: pd.DataFrame
    missing: Handling
    dropped_rows: int
    replaced_cells: int
    missing_shares: pd.Series
    """By item: the share that it misses, of the respondents who answered anything."""

    @property
    def most_missing(self) -> str:
        """The item with the most gaps, as a sentence without its full stop."""
        return f"{self.missing_shares.idxmax()} is missing most, in {self.missing_shares.max():.1%} of the respondents"

    @property
    def description(self) -> str:
        """How missing answers were handled, in a few words."""
        dropped = f"{counted(self.dropped_rows, 'respondent')} left out"
        if self.missing == "casewise":
            return f"casewise deletion, {dropped}"
        replaced = f"{_NAMES[self.missing]}, {counted(self.replaced_cells, 'missing answer')}"
        blank = f", {dropped} for answering nothing" if self.dropped_rows else ""
        return (replaced if self.replaced_cells else "no missing answers") + blank

    @cached_property
    def completion(self) -> Completion | None:
        """The moments from every answer given, unless there is no gap or the mean replaces each."""
        if self.missing not in ("em", "pairwise") or not self.replaced_cells:
            return None
        return (maximum_likelihood if self.missing == "em" else pairwise)(self.answers.to_numpy())

    @property
    def rows(self) -> np.ndarray:
        """What scores are made from: the answers, with a gap's expected value, or NaN where the mean replaces it."""
        return self.completion.rows if self.completion else self.answers.to_numpy()

    def moments(self, wanted: np.ndarray | None = None, bundles: Bundles | None = None) -> Resampler:
        """The answers, prepared for resampling. `wanted` (columns, columns) limits the work to some pairs."""
        if self.completion:
            return IncompleteMoments(self.answers.to_numpy(), self.completion, wanted, bundles)
        return Moments(self.answers.to_numpy(), wanted, bundles)


def used_answers(
    responses: Responses, missing: Missing = "auto", variables: Sequence[pd.DataFrame] = ()
) -> UsedAnswers:
    """With "auto", the mean replaces while every item misses under 5%, as Hair et al. (2017) allow.

    Past that, the correlations come from every answer given: by maximum likelihood or, where the items are too many
    for it, pairwise. A respondent who answered nothing is never used.
    """
    answers = pd.concat([responses.scored, *variables], axis=1) if variables else responses.scored
    gaps = np.isnan(answers.to_numpy())
    by_item, by_row, items = gaps.sum(axis=0), gaps.sum(axis=1), gaps.shape[1]
    if len(answers) and (by_item == len(answers)).any():
        unanswered = answers.columns[by_item == len(answers)]
        them = "that item" if len(unanswered) == 1 else "those items"
        raise PsycoreError(f"Nobody answered {listed(unanswered)}. Leave out {them}, or add the answers.")
    kept = by_row < items
    shares = (by_item - (~kept).sum()) / max(kept.sum(), 1)
    if missing == "auto":
        ample = kept.sum() >= ROWS_FOR_EACH_ITEM * items and (by_row[kept] ** 2).sum() < _MOST_EM_CELLS
        missing = "mean" if (shares < MEAN_REPLACEMENT_LIMIT).all() else "em" if ample else "pairwise"
    if missing == "casewise":
        kept = by_row == 0
    rows = answers if kept.all() else answers[kept]
    return UsedAnswers(rows, missing, int((~kept).sum()), int(by_row[kept].sum()), pd.Series(shares, answers.columns))
