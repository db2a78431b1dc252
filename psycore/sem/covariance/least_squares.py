"""Diagonally weighted least squares on polychoric correlations, with robust inference (WLSMV)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from psycore.sem.covariance.fit_indices import ChiSquare, approximate_fit, discrepancy, scaled_and_shifted, srmr
from psycore.sem.covariance.ordinal_moments import OrdinalMoments
from psycore.sem.covariance.parameters import (
    THRESHOLD,
    Directions,
    Implied,
    ParameterTable,
    Positions,
    sparse_transposed,
)
from psycore.sem.covariance.search import inverse
from psycore.sem.covariance.solution import Solution, fit_series
from psycore.sem.moments import slices

_CHUNK_CELLS = 500
_CACHED_CELLS = 32_768


class OrdinalGroup:
    """One group's answers, of which some or all are ordinal.

    An ordinal item's statistics do not depend on the scale of its latent response. Where nothing else sets that scale,
    a further residual, its variance less 1, does. That residual is zero at the optimum, so the estimates are those of
    lavaan's delta parameterisation.
    """

    def __init__(self, values: np.ndarray, ordinal: np.ndarray) -> None:
        self.sample = sample = OrdinalMoments(values, ordinal)
        self.n, self.moments, self.ordinal = sample.n, sample.moments, ordinal
        self.weights = 1 / np.maximum(np.diag(sample.covariances), 1e-12 / self.n)
        self._cut_items = np.repeat(np.arange(len(ordinal)), [len(cuts) for cuts in self.moments.thresholds])
        self.pairs = slice(len(sample.statistics) - len(sample.first), None)

    def fitted(self, implied: Implied) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The implied statistics, the implied counterpart of the sample's covariances, and each item's divisor."""
        (means, covariances), sample, plain = implied.item_moments, self.sample, ~self.ordinal
        divisors = np.sqrt(np.where(plain, 1, np.diag(covariances)))
        scaled = covariances / np.outer(divisors, divisors)
        cuts = (implied.thresholds - means[self._cut_items]) / divisors[self._cut_items]
        statistics = [cuts, means[plain], np.diag(covariances)[plain], scaled[sample.first, sample.second]]
        return np.concatenate(statistics), scaled, divisors

    def misfit(
        self, implied: Implied, anchored: np.ndarray, cells: Positions | None = None
    ) -> tuple[float, np.ndarray]:
        """Half the weighted sum of squared residuals, and its gradient by the model's cells, or by `cells`."""
        cells, variances = implied.cells if cells is None else cells, np.diag(implied.item_moments[1])
        if variances[self.ordinal].min() <= 0:
            return np.inf, np.zeros(len(cells))
        statistics, scaled, divisors = self.fitted(implied)
        residuals, drift = statistics - self.sample.statistics, (variances - 1) * anchored
        # lavaan multiplies each group's sum by N - 1, where the weights hold N.
        slopes, cuts, items = residuals * self.weights * (1 - 1 / self.n), len(self._cut_items), len(variances)
        by_cut, by_pair = slopes[:cuts] / divisors[self._cut_items], np.zeros((items, items))
        by_pair[self.sample.first, self.sample.second] = slopes[self.pairs]
        by_pair += by_pair.T
        by_divisor = (by_pair * scaled).sum(axis=1) + np.bincount(self._cut_items, (slopes * statistics)[:cuts], items)
        by_mean, by_variance = (
            -np.bincount(self._cut_items, by_cut, items),
            self.n * drift - by_divisor / (2 * divisors**2),
        )
        by_mean[~self.ordinal], by_variance[~self.ordinal] = slopes[cuts : self.pairs.start].reshape(2, -1)
        by_covariance = by_pair / (2 * np.outer(divisors, divisors)) + np.diag(by_variance)
        gradient = implied.directions(cells).gradient(by_covariance, by_mean)
        gradient[cells.kind == THRESHOLD] = by_cut[self._cut_of(cells)[cells.kind == THRESHOLD]]
        return (residuals @ slopes + self.n * drift @ drift) / 2, gradient

    def jacobians(self, implied: Implied, anchored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives by cell of the implied statistics, and of the weighted anchoring residuals."""
        return self._jacobians(implied, anchored, implied.directions(), self._cut_of(implied.cells))

    def curvature(self, implied: Implied, anchored: np.ndarray) -> np.ndarray:
        """The Gauss-Newton approximation to the Hessian."""
        weighted = self.weighted(*self.jacobians(implied, anchored))
        return weighted.T @ weighted

    def weighted(self, jacobian: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """The two `jacobians` in one, whose cross-product is the information."""
        return np.vstack([jacobian * np.sqrt(self.weights)[:, None], anchors])

    def score_test_parts(
        self, implied: Implied, anchored: np.ndarray, extra: Positions
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Over the model's cells and then `extra`: the gradient, the information's first rows, and its diagonal."""
        cells, own = implied.cells + extra, sparse_transposed(self.weighted(*self.jacobians(implied, anchored)))
        directions, cuts, rows, diagonal = implied.directions(cells), self._cut_of(cells), [], []
        for start in range(0, len(cells), _CHUNK_CELLS):
            part = slice(start, start + _CHUNK_CELLS)
            weighted = self.weighted(*self._jacobians(implied, anchored, directions[part], cuts[part]))
            rows.append(own @ weighted)
            diagonal.append((weighted**2).sum(axis=0))
        return self.misfit(implied, anchored, cells)[1], np.hstack(rows), np.concatenate(diagonal)

    def score_scalings(self, table: ParameterTable, extra: Positions) -> np.ndarray:
        """For a model of this group alone: the mean of each extra cell's modification index if the model is true."""
        implied, anchored = table.implied[0], table.anchored[0]
        own = table.by_parameter(0, self.weighted(*self.jacobians(implied, anchored)))
        added = self.weighted(*self._jacobians(implied, anchored, implied.directions(extra), self._cut_of(extra)))
        added -= own @ (inverse(own.T @ own)[0] @ (own.T @ added))
        weights = added[: len(self.weights)] * np.sqrt(self.weights)[:, None]
        return (weights * (self.sample.covariances @ weights)).sum(axis=0) / (added**2).sum(axis=0)

    def _cut_of(self, cells: Positions) -> np.ndarray:
        """Each threshold cell's place among the statistics, and -1 for any other cell."""
        return np.where(cells.kind == THRESHOLD, np.searchsorted(self._cut_items, cells.row) + cells.column, -1)

    def _jacobians(
        self, implied: Implied, anchored: np.ndarray, directions: Directions, cut_of: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        (statistics, _, divisors), items, plain = self.fitted(implied), self._cut_items, ~self.ordinal
        first, second, each = self.sample.first, self.sample.second, np.arange(len(plain))
        of_means, of_variances = directions.of_means(), directions.of_covariances(each, each)
        of_log_divisors = of_variances * (self.ordinal / (2 * divisors**2))[:, None]
        of_cuts = ((np.arange(len(items))[:, None] == cut_of) - of_means[items]) / divisors[items, None]
        of_cuts -= statistics[: len(items), None] * of_log_divisors[items]
        of_pairs = directions.of_covariances(first, second) / (divisors[first] * divisors[second])[:, None]
        of_pairs -= statistics[self.pairs, None] * (of_log_divisors[first] + of_log_divisors[second])
        jacobian = np.vstack([of_cuts, of_means[plain], of_variances[plain], of_pairs])
        return jacobian, np.sqrt(self.n) * of_variances[anchored]


class _Sandwich(NamedTuple):
    """With D the derivatives of the statistics, W their weights and V their covariances."""

    jacobians: list[tuple[np.ndarray, np.ndarray]]
    information: np.ndarray
    """D' W D."""
    meat: np.ndarray
    """D' W V W D."""
    spread: list[np.ndarray]
    """Each group's V W D."""


def _sandwich(groups: Sequence[OrdinalGroup], table: ParameterTable) -> _Sandwich:
    jacobians = [
        group.jacobians(own, anchored)
        for group, own, anchored in zip(groups, table.implied, table.anchored, strict=True)
    ]
    information, meat, spread = [], [], []
    for group, (jacobian, anchors) in zip(groups, jacobians, strict=True):
        weighted = sparse_transposed(jacobian * group.weights[:, None])
        spread.append((weighted @ group.sample.covariances).T)
        information.append(weighted @ jacobian + anchors.T @ anchors)
        meat.append(weighted @ spread[-1])
    return _Sandwich(jacobians, table.pooled_matrix(information), table.pooled_matrix(meat), spread)


def least_squares_solution(groups: Sequence[OrdinalGroup], table: ParameterTable, parameters: int) -> Solution:
    """Standard errors and fit, as lavaan's `estimator="WLSMV"`. The test statistic is scaled and shifted.

    CFI, TLI and RMSEA are the robust ones where those exist, and otherwise come from the scaled statistic.
    """
    sizes, parts = [group.n for group in groups], _sandwich(groups, table)
    bread, identified = inverse(parts.information)
    half = bread @ parts.meat
    df = sum(len(group.weights) for group in groups) + int(table.anchored.sum()) - parameters
    # The statistic and the two traces of U Gamma, for the model and for unrelated items.
    model, baseline, residuals, roots = np.zeros(3), np.zeros(3), [], []
    for group, implied in zip(groups, table.implied, strict=True):
        (statistics, scaled, _), sample, pairs = group.fitted(implied), group.sample, group.pairs
        covariances, weights, shrink = sample.covariances, group.weights, 1 - 1 / group.n
        for sums, own, misses in (
            (model, slice(None), sample.statistics - statistics),
            (baseline, pairs, sample.statistics),
        ):
            sums[0] += shrink * weights[own] @ misses[own] ** 2
            sums[1] += weights[own] @ np.diag(covariances)[own]
            sums[2] += weights[own] @ np.einsum(
                "ij,ij,j->i", covariances[own, own], covariances[own, own], weights[own]
            )
        observed = group.moments.covariances
        roots.append(srmr(observed, scaled))
        residuals.append((observed - scaled) / np.sqrt(np.outer(np.diag(observed), np.diag(observed))))
    rooted = (v * np.sqrt(group.weights)[:, None] for group, v in zip(groups, parts.spread, strict=True))
    twice = table.pooled_matrix(v.T @ v for v in rooted)
    model[1:] += -np.trace(half), np.vdot(half, half.T) - 2 * np.vdot(bread, twice)
    test = scaled_and_shifted(model[0], df, *model[1:])
    unrelated = scaled_and_shifted(baseline[0], sum(len(group.sample.first) for group in groups), *baseline[1:])

    measures = approximate_fit(test, unrelated, [n - 1 for n in sizes], "_scaled") | {
        "srmr": float(np.average(roots, weights=sizes))
    }
    corrected = (ChiSquare(np.nan, df),) * 2
    if len(groups) == 1 and groups[0].ordinal.all():
        corrected = _as_if_continuous(groups[0], table, parts, bread, df)
    measures |= approximate_fit(*corrected, sizes, "_robust")
    suffix = "_scaled" if np.isnan(measures["cfi_robust"]) else "_robust"
    covariances = half @ bread * (sum(sizes) / (sum(sizes) - len(sizes)) if identified else np.nan)
    unscaled = ChiSquare(model[0], df)
    return Solution(table, covariances, unscaled, fit_series(unscaled, test, suffix, measures), residuals)


def _as_if_continuous(
    group: OrdinalGroup, table: ParameterTable, parts: _Sandwich, bread: np.ndarray, df: int
) -> tuple[ChiSquare, ChiSquare]:
    """The likelihood-ratio statistics of the polychoric correlations, for the model and for unrelated items.

    These give lavaan's robust indices, to which the usual limits of fit apply. The scaled ones flatter a model.
    """
    observed, implied, pairs = group.moments.covariances, group.fitted(table.implied[0])[1], group.pairs
    value, unrelated = (group.n * discrepancy(observed, each) for each in (implied, np.eye(len(implied))))
    covariances, (first, second) = group.sample.covariances[pairs, pairs], (group.sample.first, group.sample.second)
    baseline = ChiSquare(unrelated, len(first), group.n * np.trace(covariances) / len(first))
    if np.isnan(value) or not df:
        return ChiSquare(value, df), baseline
    jacobian = table.by_parameter(0, parts.jacobians[0][0][pairs])
    # No correlation depends on a threshold, and most parameters are thresholds.
    moving = jacobian.any(axis=0)
    jacobian, bread = jacobian[:, moving], bread[np.ix_(moving, moving)]
    plain, weighted = sparse_transposed(jacobian), sparse_transposed(jacobian * group.weights[pairs, None])
    trace, turned = 0.0, np.empty_like(jacobian)
    for some, normal in _normal_weights(np.linalg.inv(implied), first, second):
        trace += np.einsum("ij,ji->", normal, covariances[some])
        turned[some] = (plain @ normal).T
    spread = weighted @ covariances
    trace += np.vdot(bread @ (weighted @ spread.T), (plain @ turned) @ bread) - 2 * np.vdot(bread, spread @ turned)
    return ChiSquare(value, df, group.n * trace / df), baseline


def _normal_weights(precision: np.ndarray, first: np.ndarray, second: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """The normal-theory weights of these pairs' covariances: as many columns at a time as fit the processor's cache."""
    for some in slices(len(first), max(_CACHED_CELLS // len(first), 8)):
        a, b = precision.take(first[some], axis=1), precision.take(second[some], axis=1)
        yield some, a.take(first, 0) * b.take(second, 0) + a.take(second, 0) * b.take(first, 0)


def least_squares_difference(groups: Sequence[OrdinalGroup], free: Solution, restricted: Solution) -> ChiSquare:
    """The scaled and shifted test between nested models of Satorra (2000), as lavaan's `lavTestLRT`."""
    wide, narrow, parts = free.table, restricted.table, _sandwich(groups, free.table)
    # The directions in which the restricted model can move, among the parameters of the free one.
    crossed = np.zeros((wide.count, narrow.count))
    for number, (group, (jacobian, _)) in enumerate(zip(groups, parts.jacobians, strict=True)):
        own = jacobian.T @ group.jacobians(narrow.implied[number], narrow.anchored[number])[0]
        crossed += wide.by_parameter(number, narrow.by_parameter(number, own).T).T
    allowed = inverse(wide.pooled_matrix(d.T @ d + a.T @ a / len(d) for d, a in parts.jacobians))[0] @ crossed
    values, vectors = np.linalg.eigh(allowed.T @ parts.information @ allowed)
    kept = np.flatnonzero(values > 1e-12 * values[-1])[int(narrow.anchored.sum()) - narrow.count :]
    basis = allowed @ vectors[:, kept] / np.sqrt(values[kept])
    product = (inverse(parts.information)[0] - basis @ basis.T) @ parts.meat
    value, df = restricted.test.value - free.test.value, restricted.test.df - free.test.df
    return scaled_and_shifted(value, df, np.trace(product), np.vdot(product, product.T))
