"""Each respondent's posterior over one trait, on a grid. N counts respondents; see `curves` for J, K and Q."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array

from psycore.irt.curves import Curves

MISSING = -1
FEWEST_NODES = 61
MOST_NODES = 401
REACH = 6.0

# A block's posterior stays in the processor's cache, and memory does not grow with the sample.
_BLOCK = 512
_NEGLIGIBLE = 1e-7
_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Equally spaced values of theta with the logarithms of their normal prior weights."""

    theta: np.ndarray
    log_prior: np.ndarray

    @classmethod
    def normal(cls, nodes: int = FEWEST_NODES, *, spread: float = 1.0) -> "Quadrature":
        """A grid for a normal trait with a mean of 0 and an SD of `spread`."""
        standard = np.linspace(-REACH, REACH, nodes)
        log_density = -0.5 * standard**2
        return cls(standard * spread, log_density - np.log(np.exp(log_density).sum()))

    @property
    def prior(self) -> np.ndarray:
        """Each node's weight. They add up to 1."""
        return np.exp(self.log_prior)


class Block:
    """Some patterns of answers (n, J), how many `people` (n,) gave each, and their indicators of item and category."""

    def __init__(self, patterns: np.ndarray, people: np.ndarray, size: int) -> None:
        self.patterns, self.people = patterns, people
        given, width = patterns != MISSING, patterns.shape[1] * size
        columns = (patterns + np.arange(0, width, size, dtype=np.int32))[given]
        starts = np.concatenate([[0], np.count_nonzero(given, axis=1).cumsum()]).astype(np.int32)
        self.indicators = csr_array((np.ones(len(columns)), columns, starts), shape=(len(patterns), width))

    @cached_property
    def transposed(self) -> csc_array:
        """(J * K, n): the indicators by answer."""
        return self.indicators.T

    def posterior(
        self, table: np.ndarray, log_prior: np.ndarray, total: np.ndarray | float
    ) -> tuple[np.ndarray, float]:
        """Each pattern's weights (n, Q), which add up to its `total`, and the log-likelihood of the block's people."""
        weights = self.indicators @ table
        weights += log_prior
        peak = weights.max(axis=1)
        weights -= peak[:, None]
        # Below this the exponential gives subnormal numbers, which are slow and change nothing.
        np.exp(np.maximum(weights, -100, out=weights), out=weights)
        sums = weights.sum(axis=1)
        weights *= (total / sums)[:, None]
        return weights, float(self.people @ (peak + np.log(sums)))


class Answers:
    """Categories (N, J), with `MISSING` for no answer, as P patterns that are each computed once.

    `people` (P,) counts those who gave each pattern, and `pattern_of` (N,) says which each person gave.
    """

    def __init__(self, categories: np.ndarray, size: int) -> None:
        self.size = size
        self.patterns, self.pattern_of = _patterns(categories, size)
        self.people = np.bincount(self.pattern_of).astype(float)
        self._spans = [slice(at, at + _BLOCK) for at in range(0, len(self.patterns), _BLOCK)]
        self.blocks = [Block(self.patterns[span], self.people[span], size) for span in self._spans]
        self.longest = max((int(np.diff(block.indicators.indptr).max()) for block in self.blocks), default=0)
        self._windows: dict[tuple[int, int], tuple[int, int]] = {}

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(J, K, ...): the sum of their patterns' `values` (P, ...) over the people who gave each answer."""
        values = (values.T * self.people).T
        sums = sum(block.transposed @ values[span] for block, span in zip(self.blocks, self._spans, strict=True))
        return np.reshape(sums, (-1, self.size, *values.shape[1:]))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(P, ...): the sum of `values` (J, K, ...) over each pattern's answers."""
        return np.concatenate([block.indicators @ values.reshape(-1, *values.shape[2:]) for block in self.blocks])

    def posteriors(self, log_probabilities: np.ndarray, grid: Quadrature) -> Iterator[tuple[Block, np.ndarray]]:
        """Each block, with its patterns' posterior weights (n, Q)."""
        table = log_probabilities.reshape(-1, len(grid.theta))
        return ((block, block.posterior(table, grid.log_prior, 1.0)[0]) for block in self.blocks)

    def expect(self, log_probabilities: np.ndarray, grid: Quadrature) -> tuple[np.ndarray, np.ndarray, float]:
        """The E-step: expected counts (J, K, Q), the sample's distribution (Q,), and the log-likelihood.

        A block is computed only on the nodes where it last had weight, which are few when people are sorted by score
        and the test is long. A posterior here is log-concave, so one that is negligible at both ends of that window
        is negligible outside it; if any is not, the block is computed on every node.
        """
        nodes = len(grid.theta)
        table = log_probabilities.reshape(-1, nodes)
        counts, people, likelihood = np.zeros(table.shape), np.zeros(nodes), 0.0
        for number, block in enumerate(self.blocks):
            for start, end in (self._windows.get((number, nodes), (0, nodes)), (0, nodes)):
                weights, part = block.posterior(table[:, start:end], grid.log_prior[start:end], block.people)
                mass = weights.sum(axis=0)
                if (start == 0 or mass[0] < _NEGLIGIBLE) and (end == nodes or mass[-1] < _NEGLIGIBLE):
                    break
            first, last = np.flatnonzero(mass >= _NEGLIGIBLE)[[0, -1]]
            self._windows[number, nodes] = (max(start + first - 2, 0), min(start + last + 3, nodes))
            counts[:, start + first : start + last + 1] += block.transposed @ weights[:, first : last + 1]
            people[start:end] += mass
            likelihood += part
        return counts.reshape(log_probabilities.shape), people / len(self.pattern_of), likelihood

    def nodes_for(self, curves: Curves, *, spread: float = 1.0, spacing: float = 1.4) -> int:
        """Enough nodes to lie `spacing` standard errors apart for the best-measured person.

        The rule's relative error for such a person is about 2 * exp(-2 * (pi / spacing)^2), or 1e-4 by default.
        """
        information = curves.information(np.linspace(-3, 3, 13) * spread) * spread**2
        precision = 1 + information.mean(axis=0).max() * self.longest
        step = min(spacing / np.sqrt(precision), 1.2 * spacing / max(np.abs(curves.slopes).max() * spread, 1))
        return int(np.clip(2 * np.ceil(REACH / step) + 1, FEWEST_NODES, MOST_NODES))

    def fine_grid(self, curves: Curves, spread: float) -> Quadrature:
        """A grid on which each single person's posterior is exact to many digits."""
        return Quadrature.normal(self.nodes_for(curves, spread=spread, spacing=0.9), spread=spread)


def _patterns(categories: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in the order in which they first occur, and each row's place among them.

    Rows are told apart by as many items at a time as fit in an integer. Once nearly all differ, as they soon do on a
    long scale, each stays a pattern of its own.
    """
    people, items = categories.shape
    everyone, places, base = np.arange(people), np.zeros(people, dtype=np.int64), size + 1
    width = int((62 - people.bit_length()) / np.log2(base))
    for start in range(0, items, width):
        digits = categories[:, start : start + width]
        places, distinct = pd.factorize(places * base**width + digits @ base ** np.arange(digits.shape[1]))
        if len(distinct) >= _NEARLY_ALL * people:
            return categories, everyone
    examples = np.empty(places.max(initial=-1) + 1, dtype=int)
    examples[places] = everyone
    return categories[examples], places


def eap(curves: Curves, categories: np.ndarray, *, spread: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Each person's posterior mean and standard deviation under a N(0, spread^2) prior (Bock and Mislevy, 1982)."""
    answers = Answers(categories, curves.used.shape[1])
    grid = answers.fine_grid(curves, spread)
    powers = np.column_stack([grid.theta, grid.theta**2])
    parts = [weights @ powers for _, weights in answers.posteriors(curves.log_probabilities(grid.theta), grid)]
    mean, square = np.concatenate([np.empty((0, 2)), *parts])[answers.pattern_of].T
    return mean, np.sqrt(np.maximum(square - mean**2, 0))
