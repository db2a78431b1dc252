"""Maximum likelihood, over every answer given (FIML), with normal-theory (ML) or robust (MLR) inference."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from psycore.sem.covariance.fit_indices import ChiSquare, approximate_fit, discrepancy, srmr
from psycore.sem.covariance.identification import SampleMoments, independence_table
from psycore.sem.covariance.incomplete import Expectation, NormalRows
from psycore.sem.covariance.normal_derivatives import NormalDerivatives, complete_information, triangle
from psycore.sem.covariance.parameters import Directions, Implied, ParameterTable, Positions, sparse_transposed
from psycore.sem.covariance.search import inverse
from psycore.sem.covariance.solution import Solution, fit_series


class _Saturated(NamedTuple):
    """The free means and covariances of one group, in the order of the upper triangle and then the means."""

    scores: np.ndarray
    """Columns whose outer products sum to those of the respondents' scores."""
    information: np.ndarray
    """The observed information."""
    influence: np.ndarray
    """Its inverse times the scores."""


class NormalGroup:
    """One group's answers, taken as continuous."""

    def __init__(self, values: np.ndarray) -> None:
        self.rows = NormalRows(values)
        self.n, self.items = values.shape
        means, covariances, self.least_misfit = self.rows.saturated
        self.moments = SampleMoments(means, covariances, [np.empty(0)] * self.items)

    def misfit(self, implied: Implied, anchored: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log-likelihood, and its gradient by cell."""
        if (found := self.rows.expectation(*implied.item_moments)) is None:
            return np.inf, np.zeros(len(implied.cells))
        return found.misfit, implied.directions().gradient(*self._slopes(found))

    def curvature(self, implied: Implied, anchored: np.ndarray) -> np.ndarray:
        """The information that there would be with no gaps."""
        return self.n * complete_information(np.linalg.inv(implied.item_moments[1]), implied.directions())

    def score_test_parts(
        self, implied: Implied, anchored: np.ndarray, extra: Positions
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Over the model's cells and then `extra`: the gradient, the information's first rows, and its diagonal."""
        directions = implied.directions(implied.cells + extra)
        found, derivatives = self._at(*implied.item_moments, directions)
        return directions.gradient(*self._slopes(found)), *derivatives.expected(len(implied.cells))

    def sandwich(self, implied: Implied) -> tuple[float, np.ndarray, np.ndarray]:
        """The misfit, the observed information, and the sum of the outer products of the respondents' scores."""
        found, derivatives = self._at(*implied.item_moments, implied.directions())
        hessian = derivatives.observed() + implied.second_order(*self._slopes(found))
        return found.misfit, hessian, derivatives.score_products()

    @cached_property
    def saturated_trace(self) -> float:
        """tr(A^-1 B) for the free means and covariances: their number, if the answers are normal."""
        if self.rows.complete < self.n:
            return float(np.sum(self.saturated.scores * self.saturated.influence)) if self.saturated else np.nan
        residuals = self.rows.values - self.moments.means
        distances = ((residuals @ np.linalg.inv(self.moments.covariances)) * residuals).sum(axis=1)
        return float(np.mean(distances**2) + self.items) / 2

    @cached_property
    def saturated(self) -> _Saturated | None:
        """None if the answers do not determine every covariance."""
        if np.isnan(self.least_misfit):
            return None
        (rows, columns), each = np.triu_indices(self.items), np.arange(self.items)
        scale = np.append(1 - (rows == columns) / 2, 0 * each)
        directions = Directions(
            np.eye(self.items), np.append(rows, each), np.append(columns, each), scale, 1.0 * (scale == 0)
        )
        derivatives = self._at(*self.moments[:2], directions)[1]
        try:
            if self.n <= len(directions):
                scores = np.hstack(list(derivatives.scores()))
            else:
                products = derivatives.score_products()
                scores = np.linalg.cholesky(products + np.diag(1e-12 * np.diag(products) + 1e-12))
            information = derivatives.observed()
            return _Saturated(scores, information, cho_solve(cho_factor(information), scores))
        except np.linalg.LinAlgError:
            return None

    def whitened(self, changes: np.ndarray) -> np.ndarray:
        """Columns of changes to the free moments, in units in which the information with no gaps is the identity."""
        (rows, columns), place = triangle(self.items)
        root = np.linalg.inv(np.linalg.cholesky(self.moments.covariances))
        parts = np.array_split(changes.T, changes.size // 1_000_000 + 1)
        spread = np.vstack([(root @ part[:, place] @ root.T)[:, rows, columns] for part in parts])
        spread[:, rows == columns] /= np.sqrt(2)
        return np.sqrt(self.n) * np.vstack([spread.T, root @ changes[len(rows) :]])

    @cached_property
    def whitened_influence(self) -> np.ndarray:
        """The influence of the saturated model's score columns, `whitened`."""
        assert self.saturated
        return self.whitened(self.saturated.influence)

    def _at(
        self, means: np.ndarray, covariances: np.ndarray, directions: Directions
    ) -> tuple[Expectation, NormalDerivatives]:
        found = self.rows.expectation(means, covariances)
        assert found, "estimates imply positive definite covariances"
        return found, NormalDerivatives(self.rows, means, found, directions)

    def _slopes(self, found: Expectation) -> tuple[np.ndarray, np.ndarray]:
        """The misfit's derivatives by the implied covariances and means."""
        precision = found.precision
        return self.n / 2 * (precision - precision @ found.products @ precision), -self.n * precision @ found.offset


class _Inference:
    """One fitted table's test, and the covariances of its estimates."""

    def __init__(self, groups: Sequence[NormalGroup], table: ParameterTable, df: int, robust: bool, fiml: bool) -> None:
        self.groups, self.table, pairs, scaling = groups, table, list(zip(groups, table.implied, strict=True)), 1.0
        if robust or fiml:
            misfits, hessians, products = zip(*(group.sandwich(implied) for group, implied in pairs), strict=True)
        else:
            misfits = tuple(group.misfit(implied, table.anchored)[0] for group, implied in pairs)
            hessians = tuple(group.curvature(implied, table.anchored) for group, implied in pairs)
        self.misfit, (bread, identified) = sum(misfits), inverse(table.pooled_matrix(hessians))
        self.covariances = bread if identified else bread * np.nan
        if robust:
            half = bread @ table.pooled_matrix(products)
            self.covariances = half @ self.covariances
            scaling = (sum(group.saturated_trace for group in groups) - np.trace(half)) / df if df else 1.0
        value = np.maximum(2 * (self.misfit - sum(group.least_misfit for group in groups)), 0)
        self.test = ChiSquare(float(value), df, scaling if scaling > 0 else np.nan)

    def as_if_complete(self) -> ChiSquare:
        """The test that complete data would give: lavaan's FIML-C (V3). Gaps hide misfit from the usual one."""
        if not self.test.df or not all(group.saturated for group in self.groups):
            return self.test
        value, trace, table = 0.0, 0.0, self.table
        crosses, products, information, observed = [], [], [], []
        for group, implied in zip(self.groups, table.implied, strict=True):
            assert group.saturated
            (means, covariances), directions = implied.item_moments, implied.directions()
            value += group.n * discrepancy(group.moments.covariances, covariances, group.moments.means - means)
            jacobian = np.vstack([directions.of_covariances(*np.triu_indices(group.items)), directions.of_means()])
            transposed, white = sparse_transposed(jacobian), group.whitened(jacobian)
            scores = transposed @ group.saturated.scores
            trace += np.vdot(group.whitened_influence, group.whitened_influence)
            crosses.append(scores @ (group.whitened_influence.T @ white))
            products.append(scores @ scores.T)
            information.append(white.T @ white)
            observed.append(transposed @ (transposed @ group.saturated.information).T)
        bread = inverse(table.pooled_matrix(observed))[0]
        cross, meat, complete = (bread @ table.pooled_matrix(each) for each in (crosses, products, information))
        return ChiSquare(value, self.test.df, (trace - 2 * np.trace(cross) + np.vdot(meat, complete.T)) / self.test.df)


def likelihood_solution(
    groups: Sequence[NormalGroup],
    table: ParameterTable,
    parameters: int,
    units: np.ndarray,
    *,
    robust: bool,
    fiml: bool,
) -> Solution:
    """Standard errors and fit, as lavaan's `estimator="ML"` or `"MLR"`, with `missing="fiml"` or without.

    MLR has sandwich standard errors and the Yuan-Bentler statistic in its Mplus form. `units` is what each item was
    divided by, which the log-likelihood depends on.
    """
    items, sizes, with_means = table.items, [group.n for group in groups], fiml or len(groups) > 1
    model = _Inference(groups, table, len(groups) * items * (items + 3) // 2 - parameters, robust, fiml)
    means, variances = (np.array([f(g.rows.values, axis=0) for g in groups]) for f in (np.nanmean, np.nanvar))
    baseline_df = len(groups) * items * (items - 1) // 2
    baseline = _Inference(groups, independence_table(means, variances), baseline_df, robust, False)
    if robust:
        corrected = (model.as_if_complete(), baseline.as_if_complete()) if fiml else (model.test, baseline.test)
        measures = approximate_fit(*corrected, sizes, "_robust") | {"scaling": model.test.scaling}
        measures |= approximate_fit(model.test.scaled, baseline.test.scaled, sizes, "_scaled")
        # lavaan's scaled interval is that of the unscaled statistic, with its mean for degrees of freedom.
        interval = approximate_fit(
            ChiSquare(model.test.value, model.test.df * model.test.scaling), baseline.test, sizes
        )
        measures |= {f"{end}_scaled": interval[end] for end in ("rmsea_low", "rmsea_high")}
    else:
        measures = approximate_fit(model.test, baseline.test, sizes)

    answers = sum((~group.rows.absent).sum(axis=0) for group in groups)
    deviance = 2 * model.misfit + answers @ (np.log(2 * np.pi) + 2 * np.log(units))
    counted = parameters - (0 if with_means else items)
    measures |= {"aic": deviance + 2 * counted, "bic": deviance + np.log(sum(sizes)) * counted}
    residuals, roots = [], []
    for (means, covariances, _), implied in zip((group.moments for group in groups), table.implied, strict=True):
        own_means, own = implied.item_moments
        roots.append(srmr(covariances, own, means - own_means if with_means else None))
        residuals.append((covariances - own) / np.sqrt(np.outer(np.diag(covariances), np.diag(covariances))))
    measures["srmr"] = float(np.average(roots, weights=sizes))
    indices = fit_series(model.test, model.test.scaled, "_robust" * robust, measures)
    return Solution(table, model.covariances, model.test, indices, residuals)


def likelihood_difference(free: Solution, restricted: Solution) -> ChiSquare:
    """The test between nested models; under MLR, that of Satorra and Bentler (2001), as lavaan's `lavTestLRT`.

    Its scaling factor can be negative in small samples. The restricted model's own then stands in.
    """
    df = restricted.test.df - free.test.df
    scaling = (restricted.test.df * restricted.test.scaling - free.test.df * free.test.scaling) / df if df else 1.0
    return ChiSquare(
        restricted.test.value - free.test.value, df, scaling if scaling > 0 else restricted.test.scaling
    ).scaled
