"""Standard errors of item parameters, from the observed information of the marginal likelihood."""

import numpy as np

from psycore.irt.curves import Curves
from psycore.irt.posterior import MISSING, Answers, Quadrature

MOST_JOINT_PARAMETERS = 1500

_NEGLIGIBLE = 1e-9


def standard_errors(
    curves: Curves, categories: np.ndarray, *, imagined: np.ndarray | None = None, same_slope: bool = False
) -> np.ndarray:
    """(J, K): the SE of a, then of each b_k by the delta method, for curves over a standard normal trait.

    The information is the complete data's less the posterior variance of its score (Louis, 1982), which equals
    mirt's `SE.type = "Oakes"`. `imagined` (J,) counts the respondents of a prior. With `same_slope`, the slope is the
    trait's SD and b is on that scale. Past `MOST_JOINT_PARAMETERS`, each item's block is inverted alone, and the
    sampling variance of the trait's mean and SD, which all items share, is added.
    """
    answers = Answers(categories, curves.used.shape[1])
    grid = Quadrature.normal(answers.nodes_for(curves))
    counts = answers.expect(curves.log_probabilities(grid.theta), grid)[0]
    pseudo = 0.0 if imagined is None else imagined[:, None, None] * curves.probabilities(grid.theta) * grid.prior
    complete = curves.derivatives(grid.theta, counts + pseudo)[1]
    if curves.free.sum() > MOST_JOINT_PARAMETERS:
        free = curves.free.copy()
        free[:, 0] &= not same_slope
        blocks = complete - _variance_by_item(curves, answers, grid, counts)
        covariance = np.linalg.pinv(blocks * free[:, :, None] * free[:, None, :], hermitian=True)
        covariance += _shared_variance(curves, free) / (categories != MISSING).any(axis=1).sum()
    else:
        covariance = _joint_covariance(curves, complete, _variance(curves, answers, grid), same_slope)
    jacobian = curves.locations()
    with np.errstate(divide="ignore", invalid="ignore"):
        if not same_slope:
            jacobian[:, 1:, 0] -= np.nan_to_num(curves.thresholds)
            jacobian /= curves.slopes[:, None, None]
        jacobian[:, 0] = np.eye(answers.size)[0] * (np.nan if same_slope else 1)
        errors = np.sqrt(np.einsum("jkp,jpr,jkr->jk", jacobian, covariance, jacobian))
    return np.where(curves.free & np.isfinite(errors), errors, np.nan)


def _shared_variance(curves: Curves, free: np.ndarray) -> np.ndarray:
    """(J, K, K): what a variance of 1 in the trait's mean, and of 1/2 in its SD, does to the parameters."""
    shifted, stretched = ((curves.rescaled(*move).parameters - curves.parameters) * free for move in ((1, 1), (0, 2)))
    return shifted[:, :, None] * shifted[:, None, :] + stretched[:, :, None] * stretched[:, None, :] / 2


def _joint_covariance(curves: Curves, complete: np.ndarray, variance: np.ndarray, same_slope: bool) -> np.ndarray:
    """(J, K, K): each item's block of the inverse of the whole information matrix."""
    items, size = curves.used.shape
    own = np.arange(items)
    information = -variance.reshape(items, size, items, size)
    information[own, :, own, :] += complete
    free = curves.free.copy()
    if same_slope:
        information[0, 0] = information[:, 0].sum(axis=0)
        information[:, :, 0, 0] = information[:, :, :, 0].sum(axis=2)
        free[1:, 0] = False
    kept = np.ix_(free.ravel(), free.ravel())
    covariance = np.zeros_like(variance)
    try:
        covariance[kept] = np.linalg.inv(information.reshape(variance.shape)[kept])
    except np.linalg.LinAlgError:
        covariance[kept] = np.nan
    return covariance.reshape(items, size, items, size)[own, :, own, :]


def _variance(curves: Curves, answers: Answers, grid: Quadrature) -> np.ndarray:
    """(J * K, J * K): the posterior covariance of the complete-data score, summed over people."""
    items, size = curves.used.shape
    # The last row, of zeros, stands for a missing answer.
    scores = np.pad(curves.scores(grid.theta).reshape(items * size, size, -1), ((0, 1), (0, 0), (0, 0)))
    by_node = np.ascontiguousarray(scores.transpose(2, 0, 1))
    variance = np.zeros((items * size, items * size))
    for block, weights in answers.posteriors(curves.log_probabilities(grid.theta), grid):
        rows = np.where(block.patterns == MISSING, -1, block.patterns + np.arange(items) * size)
        mean = np.zeros((len(weights), items * size))
        for node, table in enumerate(by_node):
            near = np.flatnonzero(weights[:, node] > _NEGLIGIBLE)
            root = np.sqrt(weights[near, node] * block.people[near])[:, None]
            weighted = table.take(rows[near], axis=0).reshape(len(near), items * size) * root
            variance += weighted.T @ weighted
            mean[near] += weighted * root
        mean /= np.sqrt(block.people)[:, None]
        variance -= mean.T @ mean
    return variance


def _variance_by_item(curves: Curves, answers: Answers, grid: Quadrature, counts: np.ndarray) -> np.ndarray:
    """(J, K, K): the diagonal blocks of `_variance`."""
    size = answers.size
    scores = curves.scores(grid.theta)
    variance = ((scores * counts[:, :, None]) @ scores.transpose(0, 1, 3, 2)).reshape(-1, size, size)
    by_answer = scores.reshape(-1, size, len(grid.theta))
    for block, weights in answers.posteriors(curves.log_probabilities(grid.theta), grid):
        columns, weights = block.indicators.tocsc(), weights * np.sqrt(block.people)[:, None]
        for answer in np.flatnonzero(np.diff(columns.indptr)):
            mean = by_answer[answer] @ weights[columns.indices[columns.indptr[answer] : columns.indptr[answer + 1]]].T
            variance[answer] -= mean @ mean.T
    return variance.reshape(-1, size, size, size).sum(axis=1)
