"""Category response curves and their derivatives, on arrays.

J counts items, K the categories of the scale, and Q the values of theta. Category 0 is the lowest reverse-scored
point. A category that an item does not use keeps its place and has probability 0.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

ItemModel = Literal["grm", "gpcm", "2pl", "rasch"]

MODEL_NAMES: dict[ItemModel, str] = {
    "grm": "Graded response",
    "gpcm": "Generalised partial credit",
    "2pl": "Two-parameter logistic",
    "rasch": "Rasch",
}

_LARGEST_LOGIT = 150.0
_CERTAIN = 1e9


@dataclass(frozen=True, eq=False)
class Curves(ABC):
    """The parameters of J items, in slope-intercept form."""

    parameters: np.ndarray
    """(J, K): the slope, then the intercepts of categories 1 to K-1. An intercept that is not `free` is 0."""
    used: np.ndarray
    """(J, K): which categories each item has."""

    @property
    def slopes(self) -> np.ndarray:
        """Each item's discrimination, a."""
        return self.parameters[:, 0]

    @cached_property
    def free(self) -> np.ndarray:
        """(J, K): which parameters exist. A used category has an intercept unless it is the item's lowest."""
        free = self.used & (self.used.cumsum(axis=1) > 1)
        free[:, 0] = free.any(axis=1)
        return free

    @cached_property
    def below(self) -> np.ndarray:
        """(J, K): the next lower used category, or 0."""
        marks = np.where(self.used, np.arange(self.used.shape[1]), 0)
        return np.maximum.accumulate(np.column_stack([0 * marks[:, 0], marks[:, :-1]]), axis=1)

    @cached_property
    def above(self) -> np.ndarray:
        """(J, K): the next higher used category, or K."""
        size = self.used.shape[1]
        marks = np.where(self.used, np.arange(size), size)
        return np.minimum.accumulate(np.column_stack([np.full(len(marks), size), marks[:, :0:-1]]), axis=1)[:, ::-1]

    @cached_property
    def nearest(self) -> np.ndarray:
        """(J, K): the used category that stands for each category; of two equally near, the lower."""
        steps = np.arange(self.used.shape[1])
        return np.where(self.used[:, None, :], np.abs(steps[:, None] - steps), len(steps)).argmin(axis=2)

    @property
    def thresholds(self) -> np.ndarray:
        """(J, K-1): b_k, the threshold into category k from the used one below it; NaN where there is none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = self.locations() @ self.parameters[:, :, None] / self.slopes[:, None, None]
        return np.where(self.free[:, 1:] & (self.slopes != 0)[:, None], values[:, 1:, 0], np.nan)

    def having(self, parameters: np.ndarray) -> Self:
        """The same items with other parameters."""
        other = replace(self, parameters=parameters)
        vars(other).update(free=self.free, below=self.below, above=self.above)
        return other

    def take(self, items: np.ndarray | slice) -> Self:
        """The curves of the items at these positions."""
        return replace(self, parameters=self.parameters[items], used=self.used[items])

    def rescaled(self, mean: float, spread: float) -> Self:
        """The same curves over (theta - mean) / spread."""
        parameters = self.parameters + self.free * self.slopes[:, None] * mean * self.steps()
        parameters[:, 0] = self.slopes * spread
        return self.having(parameters)

    def information(self, theta: np.ndarray) -> np.ndarray:
        """(J, Q): Fisher information, the variance of d log P / d theta."""
        return self.slopes[:, None] ** 2 * (self.probabilities(theta) * self.residuals(theta) ** 2).sum(axis=1)

    def log_probabilities(self, theta: np.ndarray) -> np.ndarray:
        """(J, K, Q), finite even for an unused category."""
        return np.log(np.maximum(self.probabilities(theta), 1e-300))

    @property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self.used))[:, None]

    def _intercepts(self, absent: float) -> np.ndarray:
        intercepts = np.where(self.free, self.parameters, absent)
        intercepts[:, 0] = absent
        return intercepts

    @classmethod
    def from_thresholds(cls, slopes: np.ndarray, thresholds: np.ndarray, used: np.ndarray) -> Self:
        """The inverse of `thresholds`."""
        curves = cls(np.zeros(used.shape), used)
        steps = curves.free[:, 1:]
        locations = np.where(steps[:, :, None], curves.locations()[:, 1:, 1:], np.eye(steps.shape[1]))
        products = np.where(steps, thresholds * slopes[:, None], 0.0)
        return curves.having(np.column_stack([slopes, np.linalg.solve(locations, products[:, :, None])[:, :, 0]]))

    @abstractmethod
    def probabilities(self, theta: np.ndarray) -> np.ndarray:
        """(J, K, Q): the probability of each category."""

    @abstractmethod
    def residuals(self, theta: np.ndarray) -> np.ndarray:
        """(J, K, Q): d log P / d theta, over the slope."""

    @abstractmethod
    def scores(self, theta: np.ndarray) -> np.ndarray:
        """(J, K, K, Q): for each category, d log P by each parameter."""

    @abstractmethod
    def derivatives(self, theta: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (J, K) and negative Hessian (J, K, K) of sum(counts * log P), for counts (J, K, Q)."""

    @abstractmethod
    def locations(self) -> np.ndarray:
        """(J, K, K): the linear map from an item's parameters to a * b_k."""

    @abstractmethod
    def steps(self) -> np.ndarray:
        """(J, K): how many times a * theta enters the logit that each intercept belongs to."""

    @abstractmethod
    def ordered(self) -> np.ndarray:
        """(J,): whether every used category has a positive probability."""


class Graded(Curves):
    """Samejima's (1969) graded response model: P(Y >= k) = logistic(a * (theta - b_k)). With two categories, the 2PL.

    P(Y = k) is written as the product P(Y >= k) * P(Y <= k) * gap, which loses no digits in the tails.
    """

    def probabilities(self, theta: np.ndarray) -> np.ndarray:
        reach, miss = self._boundaries(theta)
        return reach[:, :-1] * miss[self._rows, self.above] * self._gaps[:, :, None]

    def residuals(self, theta: np.ndarray) -> np.ndarray:
        reach, miss = self._boundaries(theta)
        return miss[:, :-1] - reach[self._rows, self.above]

    def scores(self, theta: np.ndarray) -> np.ndarray:
        reach, miss = self._boundaries(theta)
        items, size = self.used.shape
        own, pull = np.arange(size), self._pull()[:, :, None]
        scores = np.zeros((items, size, size + 1, len(theta)))
        scores[:, own, own] = miss[:, :-1] + pull
        scores[self._rows, own, self.above] = -reach[self._rows, self.above] - pull
        scores[:, :, 0] = theta * self.residuals(theta)
        return scores[:, :, :size]

    def derivatives(self, theta: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach, miss = self._boundaries(theta, slice(1, -1))
        rows, (items, size) = self._rows, self.used.shape
        own, steps = np.arange(1, size), self.free[:, 1:, None]
        powers = np.vander(theta, 3, increasing=True)
        expected = (counts[:, 1:] + counts[rows, self.below[:, 1:]]) * reach
        first = (counts[:, 1:] - expected) @ powers * steps
        second = (expected * miss) @ powers * steps
        pull = self._pull()
        push = counts.sum(axis=2) * pull
        stiffness = push * (1 + pull)
        gradient = np.column_stack(
            [first[:, :, 1].sum(axis=1), first[:, :, 0] + (push - push[rows, self.below])[:, 1:]]
        )
        curvature = np.zeros((items, size + 1, size + 1))
        curvature[:, own, own] = second[:, :, 0] + (stiffness + stiffness[rows, self.below])[:, 1:]
        curvature[rows, own, self.above[:, 1:]] = curvature[rows, self.above[:, 1:], own] = -stiffness[:, 1:]
        curvature[:, 0, own] = curvature[:, own, 0] = second[:, :, 1]
        curvature[:, 0, 0] = second[:, :, 2].sum(axis=1)
        return gradient, curvature[:, :size, :size]

    def locations(self) -> np.ndarray:
        return -np.eye(self.used.shape[1]) * self.free[:, :, None]

    def steps(self) -> np.ndarray:
        return np.ones(self.used.shape)

    def ordered(self) -> np.ndarray:
        return ((self._gaps > 0) == self.used).all(axis=1)

    @cached_property
    def _bounds(self) -> np.ndarray:
        return np.column_stack([self._intercepts(_CERTAIN), np.full(len(self.used), -_CERTAIN)])

    def _boundaries(self, theta: np.ndarray, steps: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """(J, K + 1, Q) each: P(Y >= k) and its complement, or only those at these `steps` of k."""
        # The odds are a product of two small tables, which saves an exponential for each category.
        by_theta = np.exp(np.clip(-self.slopes[:, None] * theta, -_LARGEST_LOGIT, _LARGEST_LOGIT))
        by_category = np.exp(np.clip(-self._bounds[:, steps], -2 * _LARGEST_LOGIT, 2 * _LARGEST_LOGIT))
        odds = by_category[:, :, None] * by_theta[:, None, :]
        reach = 1 / (1 + odds)
        odds *= reach
        return reach, odds

    @cached_property
    def _gaps(self) -> np.ndarray:
        return -np.expm1(np.minimum(self._bounds[self._rows, self.above] - self._bounds[:, :-1], 0)) * self.used

    def _pull(self) -> np.ndarray:
        """(J, K): d log gap by the category's own intercept."""
        return 1 / np.where(self.used, self._gaps, 1) - 1


class PartialCredit(Curves):
    """Muraki's (1992) generalised partial credit model: log(P(k) / P(k-1)) = a * (theta - b_k).

    Across an unused category the answers keep their scores: log(P(k) / P(j)) = a * (k - j) * (theta - b_k).
    """

    def probabilities(self, theta: np.ndarray) -> np.ndarray:
        intercepts = np.where(self.used, self._intercepts(0.0), -np.inf)
        logits = (self.slopes[:, None] * self.steps())[:, :, None] * theta + intercepts[:, :, None]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def residuals(self, theta: np.ndarray) -> np.ndarray:
        return self._centred(self.probabilities(theta))

    def scores(self, theta: np.ndarray) -> np.ndarray:
        probabilities = self.probabilities(theta)
        scores = np.eye(self.used.shape[1])[:, :, None] - probabilities[:, None]
        scores[:, :, 0] = theta * self._centred(probabilities)
        return scores

    def derivatives(self, theta: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self.probabilities(theta)
        centred, own = self._centred(probabilities), np.arange(self.used.shape[1])
        expected = probabilities * counts.sum(axis=1, keepdims=True)
        gradient = (counts - expected).sum(axis=2)
        gradient[:, 0] = (counts * centred).sum(axis=1) @ theta
        curvature = -expected @ probabilities.transpose(0, 2, 1)
        curvature[:, own, own] += expected.sum(axis=2)
        curvature[:, 0, :] = curvature[:, :, 0] = (expected * centred) @ theta
        curvature[:, 0, 0] = (expected * centred**2).sum(axis=1) @ theta**2
        return gradient, curvature

    def locations(self) -> np.ndarray:
        own = np.arange(self.used.shape[1])
        identity = np.eye(len(own))
        previous = identity[self.below] * (self.free & (own > 0))[:, None, :]
        return (previous - identity) * (self.free / np.maximum(own - self.below, 1))[:, :, None]

    def steps(self) -> np.ndarray:
        return np.arange(self.used.shape[1]) - self.used.argmax(axis=1)[:, None]

    def ordered(self) -> np.ndarray:
        return np.ones(len(self.used), dtype=bool)

    def _centred(self, probabilities: np.ndarray) -> np.ndarray:
        own = np.arange(self.used.shape[1], dtype=float)
        return own[:, None] - (own @ probabilities)[:, None, :]


def family(model: ItemModel) -> type[Graded] | type[PartialCredit]:
    """The curves of a model. On more than two categories, Rasch is Masters' (1982) partial credit model."""
    return Graded if model in ("grm", "2pl") else PartialCredit
