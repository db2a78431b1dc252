"""Information matrices and each respondent's scores under the normal likelihood, with or without gaps.

A respondent with residuals r and precision P (zero in the rows of their gaps) has the scores u' dS u / 2 -
tr(P dS) / 2 + u' dm, where u = P r. Every second derivative is a sum, over the patterns of gaps, of products of one
cell of P and one of a matrix Q, both in the basis of the parameters' `Directions`. Q has a last row for the means.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from psycore.sem.covariance.incomplete import Expectation, NormalRows
from psycore.sem.covariance.parameters import Directions

_CHUNK_CELLS = 4_000_000
_CHUNK_ROWS = 1024
_MANY_PATTERNS = 100

_Products = Callable[[int, int], np.ndarray]
"""Given a and b: the sum over patterns of the outer product of row a of P and row b of Q."""


def complete_information(precision: np.ndarray, directions: Directions) -> np.ndarray:
    """The expected information of one respondent with no gaps."""
    inner, d = directions.basis.T @ precision @ directions.basis, directions
    a, b = inner[d.first], inner[d.second] * d.scale[:, None]
    aa = a[:, d.first]
    return (aa * b[:, d.second] + a[:, d.second] * b[:, d.first]) * d.scale + aa * np.outer(d.shift, d.shift)


class NormalDerivatives:
    """The derivatives of one group's log-likelihood along `directions`, at the moments that gave `found`."""

    def __init__(self, rows: NormalRows, means: np.ndarray, found: Expectation, directions: Directions) -> None:
        self.rows, self.directions, self._precision = rows, directions, found.precision
        self._weighted = directions.basis.T @ found.precision
        residuals = np.vstack([rows.values[: rows.complete] - means, found.filled])
        self._pulls = np.vstack([self._weighted @ residuals.T, np.ones(rows.n)])

    def observed(self) -> np.ndarray:
        """Minus the Hessian, if the implied moments were linear in the parameters."""
        d, width = self.directions, len(self._weighted)
        if len(self.rows.starts) >= _MANY_PATTERNS and 2 * len(d) > width**2:
            return _contract(_tabulated(self._observed_stacks(), width), d, d)
        return np.asarray(sum(_contract(_on_demand(*stacks), d, d) for stacks in self._observed_stacks()))

    def expected(self, first: int) -> tuple[np.ndarray, np.ndarray]:
        """The `first` rows of the expected information, given the patterns of gaps, and its whole diagonal."""
        d, rows, diagonal = self.directions, np.zeros((first, len(self.directions))), np.zeros(len(self.directions))
        for patterns, precisions in self._precisions():
            counts = self.rows.counts[patterns]
            weights = np.pad(precisions / 2, ((0, 0), (0, 1), (0, 1)))
            weights[:, -1, -1] = 1
            rows += _contract(_on_demand(precisions, weights * counts[:, None, None]), d[:first], d)
            aa, ab, bb = (precisions[:, i, j] for i, j in ((d.first,) * 2, (d.first, d.second), (d.second,) * 2))
            diagonal += counts @ (d.scale**2 * (aa * bb + ab**2) + d.shift**2 * aa)
        return rows, diagonal

    def scores(self) -> Iterator[np.ndarray]:
        """Parameters x respondents, some respondents at a time."""
        d = self.directions
        for patterns, precisions in self._precisions():
            traces = precisions[:, d.first, d.second].T * d.scale[:, None]
            pattern, start = (
                np.repeat(np.arange(len(patterns)), self.rows.counts[patterns]),
                self.rows.starts[patterns[0]],
            )
            for done in range(0, len(pattern), _CHUNK_ROWS):
                own = pattern[done : done + _CHUNK_ROWS]
                pulls = self._pulls[:, start + done : start + done + len(own)]
                scores = pulls[d.second] * d.scale[:, None]
                scores += d.shift[:, None]
                scores *= pulls[d.first]
                scores -= traces[:, own[:1] if own[0] == own[-1] else own]
                yield scores

    def score_products(self) -> np.ndarray:
        """The sum of the outer products of the respondents' scores."""
        return np.asarray(sum(part @ part.T for part in self.scores()))

    def _observed_stacks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """P and Q of the observed information, for some patterns at a time."""
        for patterns, precisions in self._precisions():
            spans = zip(self.rows.starts[patterns], self.rows.counts[patterns], strict=True)
            weights = np.array([(own := self._pulls[:, start : start + n]) @ own.T for start, n in spans])
            weights[:, :-1, :-1] -= precisions * self.rows.counts[patterns, None, None] / 2
            yield precisions, weights

    def _precisions(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers of some patterns, and their precision matrices in the basis."""
        whole, absent = self._weighted @ self.directions.basis, self.rows.absent[self.rows.starts]
        for patterns in np.array_split(np.arange(len(absent)), -(-len(absent) // max(1, _CHUNK_CELLS // whole.size))):
            precisions, sizes = np.tile(whole, (len(patterns), 1, 1)), absent[patterns].sum(axis=1)
            for size in np.unique(sizes[sizes > 0]):
                gaps = np.nonzero(absent[patterns[sizes == size]])[1].reshape(-1, size)
                lost = self._weighted.T[gaps]
                conditional = np.linalg.inv(self._precision[gaps[:, :, None], gaps[:, None, :]])
                precisions[sizes == size] -= lost.transpose(0, 2, 1) @ (conditional @ lost)
            yield patterns, precisions


def _on_demand(precisions: np.ndarray, weights: np.ndarray) -> _Products:
    """For a model, whose parameters ask for few pairs of rows."""
    p, q = (np.ascontiguousarray(stack.transpose(1, 0, 2)) for stack in (precisions, weights))
    return lambda a, b: p[a].T @ q[b]


def _tabulated(stacks: Iterable[tuple[np.ndarray, np.ndarray]], width: int) -> _Products:
    """For the free moments, which ask for every pair of rows. P and Q are symmetric, so a quarter is computed."""
    (of_p, in_p), (of_q, in_q) = triangle(width), triangle(width + 1)
    table = np.zeros((len(of_p[0]), len(of_q[0])))
    for precisions, weights in stacks:
        table += precisions[:, *of_p].T @ weights[:, *of_q]
    return lambda a, b: table.take(in_p[a, :, None] * table.shape[1] + in_q[b])


def triangle(size: int) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """The rows and columns of a symmetric matrix's upper triangle, and each cell's place among those."""
    (rows, columns), place = np.triu_indices(size), np.zeros((size, size), dtype=int)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    return (rows, columns), place


def _contract(products: _Products, left: Directions, right: Directions) -> np.ndarray:
    """The sums over patterns of products of P and Q, for each pair of parameters."""
    width = right.basis.shape[1] + 1
    forward, backward = right.first * width + right.second, right.second * width + right.first
    of_mean = right.first * width + width - 1
    rows = np.zeros((len(left), len(right)))
    for row, a, b, scale, shift in zip(rows, left.first, left.second, left.scale, left.shift, strict=True):
        product = scale * (products(a, b) + products(b, a)) if scale else np.zeros((width - 1, width))
        if shift:
            product += shift * products(a, -1)
        row[:] = right.scale * (product.take(forward) + product.take(backward)) + right.shift * product.take(of_mean)
    return rows
