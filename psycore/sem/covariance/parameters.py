"""The parameter table, the moments that it implies, and their derivatives.

Items and factors form one vector v = A v + e, where e has covariances S and means M (the reticular action model).
With T = (I - A)^-1, the covariances of v are C = T S T' and its means are T M.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

ARROW, COVARIANCE, MEAN, THRESHOLD = range(4)


@dataclass(frozen=True, eq=False)
class Positions:
    """Where parameters sit. An arrow runs from `column` to `row`. A threshold's `column` counts within its item."""

    kind: np.ndarray
    row: np.ndarray
    column: np.ndarray

    @classmethod
    def of(cls, cells: Iterable[Sequence[int | np.integer]]) -> "Positions":
        """From (kind, row, column) triples."""
        return cls(*np.array(list(cells), dtype=int).reshape(-1, 3).T)

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, chosen: np.ndarray) -> "Positions":
        return Positions(self.kind[chosen], self.row[chosen], self.column[chosen])

    def __add__(self, other: "Positions") -> "Positions":
        return Positions(*(np.append(getattr(self, name), getattr(other, name)) for name in ("kind", "row", "column")))

    @cached_property
    def is_variance(self) -> np.ndarray:
        """True for each variance of an error, a disturbance or a factor."""
        return (self.kind == COVARIANCE) & (self.row == self.column)

    @cached_property
    def vectors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The columns of T and of C that the derivatives use, and each cell's two places among those."""
        arrow = self.kind == ARROW
        other = np.where(self.kind == COVARIANCE, self.column, self.row)
        of_total, of_covariances = np.union1d(self.row, other), np.unique(self.column[arrow])
        second = np.where(
            arrow, len(of_total) + np.searchsorted(of_covariances, self.column), np.searchsorted(of_total, other)
        )
        return of_total, of_covariances, np.searchsorted(of_total, self.row), second


@dataclass(frozen=True, eq=False)
class Directions:
    """How each parameter moves the implied moments.

    With a and b the columns `first` and `second` of `basis`, it moves the covariances along `scale` (a b' + b a') and
    the means along `shift` a. Many parameters share few columns, so their sums are read off one small product.
    """

    basis: np.ndarray
    first: np.ndarray
    second: np.ndarray
    scale: np.ndarray
    shift: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: slice) -> "Directions":
        return Directions(self.basis, self.first[chosen], self.second[chosen], self.scale[chosen], self.shift[chosen])

    def gradient(self, by_covariance: np.ndarray, by_mean: np.ndarray) -> np.ndarray:
        """The chain rule, from a function's symmetric derivatives by the implied covariances and means."""
        inner = self.basis.T @ by_covariance @ self.basis
        return 2 * self.scale * inner[self.first, self.second] + self.shift * (by_mean @ self.basis)[self.first]

    def of_covariances(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The derivatives of these cells of the covariance matrix: cells x parameters."""
        a, b = self.basis[:, self.first] * self.scale, self.basis[:, self.second]
        return a[rows] * b[columns] + b[rows] * a[columns]

    def of_means(self) -> np.ndarray:
        """The derivatives of the means: variables x parameters."""
        return self.basis[:, self.first] * self.shift


class Implied:
    """One group's parameters as matrices, with the moments of every item and factor. The items come first."""

    def __init__(self, cells: Positions, values: np.ndarray, items: int, size: int) -> None:
        self.cells, self.values, self.items = cells, values, items
        matrices = np.zeros((3, size, size))
        held = cells.kind != THRESHOLD
        matrices[cells.kind[held], cells.row[held], cells.column[held]] = values[held]
        self.arrows, half, self.thresholds = matrices[ARROW], matrices[COVARIANCE], values[~held]
        self.unexplained = half + half.T - np.diag(np.diag(half))
        # No arrow leaves an item, so only the factors' block needs inverting.
        self.total = np.eye(size)
        self.total[items:, items:] = np.linalg.inv(self.total[items:, items:] - self.arrows[items:, items:])
        self.total[:items, items:] = self.arrows[:items, items:] @ self.total[items:, items:]
        self.covariances = self.total @ self.unexplained @ self.total.T
        self.means = self.total @ np.diag(matrices[MEAN])

    @property
    def item_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The items' means and covariances."""
        return self.means[: self.items], self.covariances[: self.items, : self.items]

    def directions(self, cells: Positions | None = None, *, with_factors: bool = False) -> Directions:
        """Those of the model's own cells or, for a score test, of others. A threshold moves no mean or covariance."""
        cells = self.cells if cells is None else cells
        of_total, of_covariances, first, second = cells.vectors
        rows, arrow = slice(None if with_factors else self.items), cells.kind == ARROW
        basis = np.hstack([self.total[rows, of_total], self.covariances[rows, of_covariances]])
        scale = (cells.kind <= COVARIANCE) - 0.5 * cells.is_variance
        shift = np.where(arrow, self.means[cells.column * arrow], cells.kind == MEAN)
        return Directions(basis, first, second, scale, shift)

    def second_order(self, by_covariance: np.ndarray, by_mean: np.ndarray) -> np.ndarray:
        """The part of a function's Hessian that comes from the curvature of the implied moments themselves."""
        cells, total, covariances = self.cells, self.total, self.covariances
        weighted = total[: self.items].T @ by_covariance
        tt, tc = weighted @ total[: self.items], weighted @ covariances[: self.items]
        tm = by_mean @ total[: self.items]
        arrow, spread, mean = (np.flatnonzero(cells.kind == kind) for kind in (ARROW, COVARIANCE, MEAN))
        i, j = cells.row[arrow, None], cells.column[arrow, None]
        hessian = np.zeros((len(cells), len(cells)))
        chained = total[j, i.T] * (2 * tc[i, j.T] + tm[i] * self.means[j.T])
        hessian[np.ix_(arrow, arrow)] = tt[i, i.T] * covariances[j, j.T] + chained
        a, b = cells.row[spread], cells.column[spread]
        hessian[np.ix_(arrow, spread)] = (2 - (a == b)) * (tt[i, a] * total[j, b] + tt[i, b] * total[j, a])
        hessian[np.ix_(arrow, mean)] = tm[i] * total[j, cells.row[mean]]
        return hessian + hessian.T


@dataclass(frozen=True, eq=False)
class ParameterTable:
    """The same cells in every group. Cells that share a number are one parameter, and so are equal across groups."""

    cells: Positions
    values: np.ndarray
    """Groups x cells: fixed values, and the others' starting values or estimates."""
    numbers: np.ndarray
    """Groups x cells: each free parameter's number from 0, or -1 for a fixed one."""
    items: int
    size: int
    """Items and factors together."""
    anchored: np.ndarray
    """Groups x items: true where an ordinal item's scale is set by giving its latent response a variance of 1."""

    @property
    def count(self) -> int:
        """The free parameters."""
        return int(self.numbers.max()) + 1

    @cached_property
    def implied(self) -> list[Implied]:
        """Each group's matrices."""
        return [Implied(self.cells, row, self.items, self.size) for row in self.values]

    def pooled_vector(self, vectors: Iterable[np.ndarray]) -> np.ndarray:
        """Each group's values by cell, summed by free parameter."""
        free = self.numbers >= 0
        return np.bincount(self.numbers[free], np.array(list(vectors))[free])

    def pooled_matrix(self, matrices: Iterable[np.ndarray]) -> np.ndarray:
        """Each group's cells x cells matrix, summed by free parameter."""
        total = np.zeros((self.count, self.count))
        for numbers, matrix in zip(self.numbers, matrices, strict=True):
            free = np.flatnonzero(numbers >= 0)
            places = (numbers[free, None] * len(total) + numbers[free]).ravel()
            total.ravel()[places] += matrix[free][:, free].ravel()
        return total

    def by_parameter(self, group: int, columns: np.ndarray) -> np.ndarray:
        """A group's matrix with a column for each cell, as one with a column for each free parameter."""
        free = self.numbers[group] >= 0
        spread = np.zeros((len(columns), self.count))
        spread[:, self.numbers[group, free]] = columns[:, free]
        return spread


def sparse_transposed(jacobian: np.ndarray) -> csr_array:
    """Parameters x statistics. Each statistic depends on a handful of parameters, so products with this are cheap."""
    parameters, statistics = np.nonzero((jacobian != 0).T)
    starts = np.searchsorted(parameters, np.arange(jacobian.shape[1] + 1))
    return csr_array((jacobian[statistics, parameters], statistics, starts), shape=jacobian.shape[::-1])


def renumbered(numbers: np.ndarray) -> np.ndarray:
    """The same parameters under numbers with no gaps. -1 stays."""
    return np.where(numbers < 0, -1, np.searchsorted(np.unique(numbers[numbers >= 0]), numbers))
