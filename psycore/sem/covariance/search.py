"""Finding the parameters that fit best."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from psycore.errors import PsycoreError
from psycore.sem.covariance.parameters import Implied, ParameterTable, renumbered

_STEPS = (4, 8, 16, 16, *[30] * 12)
"""The steps between one computation of the information and the next."""
_SETTLED, _NEARLY_SETTLED = 1e-10, 1e-4
"""What a further step would take off the chi-square."""
_RUNAWAY, _LOWEST_VARIANCE = 1000, -10
_HOPELESS, _ROUNDS_OF_GRACE = 1e12, 4
"""A misfit that no real sample is large enough to give, and the rounds of `_STEPS` in which to get below it.

Empty cells can leave a polychoric correlation with no sampling variance, so that its weight is all but infinite. A
model may meet a few such correlations exactly, but a search that stays up here has more of them than it can meet.
"""
_NO_OPTIMUM = "The factor model does not converge: its items do not group as the model says."


class NotConvergedError(PsycoreError):
    """The search found no optimum."""


class Objective(Protocol):
    """One group's data, as an estimator sees them."""

    def misfit(self, implied: Implied, anchored: np.ndarray) -> tuple[float, np.ndarray]:
        """Half the chi-square, up to a constant, and its gradient by cell. Infinite for impossible parameters."""

    def curvature(self, implied: Implied, anchored: np.ndarray) -> np.ndarray:
        """A cheap positive semidefinite stand-in for the Hessian of `misfit`."""


def minimise(groups: Sequence[Objective], start: ParameterTable) -> ParameterTable:
    """The table at its estimates.

    Variances may go below zero, as in lavaan, so that a Heywood case shows. Where the fit improves without end as one
    falls, that one is held at zero, and is no longer free in the table that comes back.
    """
    while True:
        table, converged = _descend(groups, start)
        if converged:
            return table
        variances = np.where(table.cells.is_variance & (table.numbers >= 0), table.values, np.inf)
        if not variances.min() < 0:
            raise NotConvergedError(_NO_OPTIMUM)
        held = variances == variances.min()
        start = replace(
            start, values=np.where(held, 0, start.values), numbers=renumbered(np.where(held, -1, start.numbers))
        )


def _descend(groups: Sequence[Objective], table: ParameterTable) -> tuple[ParameterTable, bool]:
    """Limited-memory BFGS on top of the information matrix. Fisher scoring alone crawls when a model fits poorly."""

    def evaluate(at: ParameterTable) -> tuple[float, np.ndarray]:
        parts = [
            group.misfit(own, anchored) for group, own, anchored in zip(groups, at.implied, at.anchored, strict=True)
        ]
        return sum(value for value, _ in parts), at.pooled_vector(gradient for _, gradient in parts)

    value, gradient = evaluate(table)
    if not np.isfinite(value):
        return table, False
    for round_, steps in enumerate(_STEPS):
        if round_ >= _ROUNDS_OF_GRACE and value > _HOPELESS:
            raise NotConvergedError(_NO_OPTIMUM)
        curvature = table.pooled_matrix(
            group.curvature(own, anchored)
            for group, own, anchored in zip(groups, table.implied, table.anchored, strict=True)
        )
        try:
            root = cho_factor(curvature + np.diag(1e-10 * np.diag(curvature) + 1e-9))
        except (np.linalg.LinAlgError, ValueError):
            return table, False
        history: list[tuple[np.ndarray, np.ndarray]] = []
        for _ in range(steps):
            if (gain := gradient @ cho_solve(root, gradient, check_finite=False)) < _SETTLED:
                return table, True
            step = _quasi_newton_step(root, history, gradient)
            step /= max(1, np.abs(step).max() / max(1, np.abs(table.values).max()))
            for _ in range(25):
                moved = replace(table, values=table.values + np.append(step, 0)[table.numbers])
                new_value, new_gradient = evaluate(moved)
                if new_value <= value + 1e-4 * (gradient @ step) + 1e-14 * abs(value):
                    break
                step /= 2.5
            else:
                if history:
                    break
                return table, bool(gain < _NEARLY_SETTLED)
            if (change := new_gradient - gradient) @ step > 0:
                history.append((step, change))
            table, value, gradient = moved, new_value, new_gradient
            if (
                np.abs(table.values).max() > _RUNAWAY
                or table.values[:, table.cells.is_variance].min() < _LOWEST_VARIANCE
            ):
                return table, False
    return table, bool(gain < 100 * _SETTLED)


def _quasi_newton_step(
    root: tuple[np.ndarray, bool], history: Sequence[tuple[np.ndarray, np.ndarray]], gradient: np.ndarray
) -> np.ndarray:
    """The two-loop recursion, over past (step, change of gradient) and a Cholesky factor of the curvature."""
    direction, weights = -gradient, []
    for step, change in reversed(history):
        weights.append(step @ direction / (step @ change))
        direction = direction - weights[-1] * change
    direction = cho_solve(root, direction, check_finite=False)
    for (step, change), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - change @ direction / (step @ change)) * step
    return direction


def inverse(information: np.ndarray) -> tuple[np.ndarray, bool]:
    """The inverse, and whether the model is identified. If it is not, a generalised inverse."""
    scale = np.sqrt(np.maximum(np.abs(np.diag(information)), 1e-300))
    scale = np.outer(scale, scale)
    unit, identity = information / scale, np.eye(len(scale))
    try:
        np.linalg.cholesky(unit - 1e-9 * identity)
    except np.linalg.LinAlgError:
        return np.linalg.pinv(unit, 1e-7, hermitian=True) / scale, False
    upper = np.triu(lapack.dpotri(cho_factor(unit)[0])[0]) if len(unit) else unit
    return (upper + np.triu(upper, 1).T) / scale, True
