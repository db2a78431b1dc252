"""Marginal maximum likelihood for one trait, by EM (Bock and Aitkin, 1981), on arrays.

A cycle is an E-step, one Newton step for all items at once, and a rescaling of the trait to mean 0 and variance 1
(parameter expansion: Liu, Rubin and Wu, 1998). Anderson mixing of the last cycles removes the slow tail.
"""

from dataclasses import dataclass

import numpy as np

from psycore.irt.curves import Curves, ItemModel, family
from psycore.irt.posterior import MISSING, Answers, Quadrature
from psycore.progress import Progress, silent

MAX_SLOPE = 10.0
MAX_CYCLES = 500
TOLERANCE = 1e-5
FEW_ANSWERS = 100

_MEMORY = 6
_LONGEST_STEP = 2.0


@dataclass(frozen=True, eq=False)
class Prior:
    """Imaginary respondents, `people` (J,) for each item, who answer as `curves` say on a standard normal trait."""

    curves: Curves
    people: np.ndarray
    anchors: bool = False
    """Whether these curves also fix the origin and unit of theta, as an earlier bank does."""

    def counts(self, grid: Quadrature) -> np.ndarray:
        """(items, categories, nodes): the imaginary respondents' expected answers on a grid."""
        return self.people[:, None, None] * self.curves.probabilities(grid.theta) * grid.prior


@dataclass(frozen=True, eq=False)
class TraitFit:
    """The fitted items. Under the Rasch model every slope is 1 and the trait's SD is `spread`; otherwise that is 1."""

    curves: Curves
    spread: float
    log_likelihood: float
    cycles: int
    converged: bool
    nodes: int
    prior: Prior | None


def estimate(
    categories: np.ndarray,
    size: int,
    model: ItemModel = "grm",
    *,
    prior: Prior | None = None,
    max_cycles: int = MAX_CYCLES,
    progress: Progress = silent,
) -> TraitFit:
    """Fit categories (N, J), from 0 to `size` - 1 with -1 for missing. Each item needs two used categories.

    Without a `prior`, an item with fewer than `FEW_ANSWERS` answers gets a weak one, as do the items of a trait that
    has under three. All others are fitted by the likelihood alone, as by R's `mirt(data, 1, itemtype)`.
    """
    given = np.count_nonzero(categories != MISSING, axis=1)
    means = (categories.sum(axis=1) + categories.shape[1] - given) / np.maximum(given, 1)
    answers = Answers(categories[np.argsort(means)], size)
    if prior is None:
        curves, prior = _start(answers, model)
    else:
        curves = prior.curves
    nodes, cycles = answers.nodes_for(curves), 0
    while True:
        cycle = _Cycle(answers, Quadrature.normal(nodes), prior, same_slope=model == "rasch")
        curves, likelihood, spent, converged = _iterate(cycle, curves, max_cycles - cycles, progress)
        cycles += spent
        needed = answers.nodes_for(curves)
        if needed <= 1.15 * nodes or cycles >= max_cycles:
            break
        nodes = needed
    if curves.slopes.sum() < 0 and not (prior and prior.anchors):
        curves = curves.rescaled(0.0, -1.0)
    spread = 1.0
    if model == "rasch":
        spread = float(curves.slopes[0])
        curves = curves.having(np.column_stack([np.ones(len(curves.used)), curves.parameters[:, 1:]]))
    return TraitFit(curves, spread, likelihood, cycles, converged, nodes, prior)


def maximise(curves: Curves, theta: np.ndarray, counts: np.ndarray, *, same_slope: bool = False) -> Curves:
    """One Newton step on sum(counts * log P) for every item, shortened where it is long or disorders thresholds."""
    gradient, curvature = curves.derivatives(theta, counts)
    free = curves.free.copy()
    free[:, 0] &= not same_slope
    identity = np.eye(free.shape[1])
    curvature = np.where(free[:, :, None] & free[:, None, :], curvature + 1e-9 * identity, identity)
    step = np.linalg.solve(curvature, (gradient * free)[:, :, None])[:, :, 0]
    length = np.abs(step / np.maximum(np.abs(curves.steps()), 1)).max(axis=1, keepdims=True)
    step *= _LONGEST_STEP / np.maximum(length, _LONGEST_STEP)
    # A step whose predicted gain is large for the item's answers may overshoot, so its real gain is checked.
    bold = ((gradient * step).sum(axis=1) > 0.05 * counts.sum(axis=(1, 2))).any()
    before = (counts * curves.log_probabilities(theta)).sum(axis=(1, 2)) if bold else None
    for _ in range(30):
        moved = curves.having(curves.parameters + step)
        good = moved.ordered()
        if before is not None:
            good &= (counts * moved.log_probabilities(theta)).sum(axis=(1, 2)) >= before - 1e-6
        if good.all():
            return moved
        step[~good] /= 2
    return curves.having(curves.parameters + step * good[:, None])


class _Cycle:
    def __init__(self, answers: Answers, grid: Quadrature, prior: Prior | None, *, same_slope: bool) -> None:
        self.answers, self.grid, self.same_slope = answers, grid, same_slope
        self.imagined = prior.counts(grid) if prior else None
        self.expands = not (prior and prior.anchors)

    def __call__(self, curves: Curves) -> tuple[Curves, float]:
        """The next curves, and the log-likelihood of these."""
        theta = self.grid.theta
        counts, people, likelihood = self.answers.expect(curves.log_probabilities(theta), self.grid)
        if self.imagined is not None:
            counts += self.imagined
        curves = maximise(curves, theta, counts, same_slope=self.same_slope)
        if self.expands:
            mean = float(people @ theta)
            curves = curves.rescaled(mean, float(np.sqrt(people @ (theta - mean) ** 2)))
        excess = np.maximum(np.abs(curves.slopes) / MAX_SLOPE, 1)
        return curves.having(curves.parameters / excess[:, None]), likelihood


def _iterate(cycle: _Cycle, curves: Curves, most: int, progress: Progress) -> tuple[Curves, float, int, bool]:
    """The fixed point of `cycle` by Anderson mixing, with its log-likelihood, the cycles spent and whether it held."""
    results: list[np.ndarray] = []
    changes: list[np.ndarray] = []
    plain, likelihood, done = curves, -np.inf, 0.0
    for spent in range(1, most + 1):
        moved, reached = cycle(curves)
        change = (moved.parameters - curves.parameters).ravel()
        largest = float(np.abs(change).max())
        if largest < TOLERANCE:
            return moved, reached, spent, True
        done = max(done, spent / most, np.log(min(largest, 1)) / np.log(TOLERANCE))
        progress(done)
        # Mixing can head for a saddle point, which only the likelihood shows. A prior may lower it a little.
        slack = 1e-6 if cycle.imagined is None else 0.05
        if curves is not plain and reached < likelihood - slack:
            curves, results, changes = plain, [], []
            continue
        curves = plain = moved
        likelihood = reached
        results = [*results[-_MEMORY:], moved.parameters.ravel()]
        changes = [*changes[-_MEMORY:], change]
        if len(changes) > 2:
            weights = np.linalg.lstsq(np.diff(changes, axis=0).T, change, rcond=1e-10)[0]
            mixed = moved.having(moved.parameters - (weights @ np.diff(results, axis=0)).reshape(moved.used.shape))
            if mixed.ordered().all() and np.abs(mixed.parameters - moved.parameters).max() < _LONGEST_STEP:
                curves = mixed
    return plain, cycle(plain)[1], most, False


def _start(answers: Answers, model: ItemModel) -> tuple[Curves, Prior | None]:
    """Curves from each item's shares and its correlation with the other items, and any weak prior that they need."""
    items, own = answers.patterns.shape[1], np.arange(answers.size)
    counts = answers.totals(np.ones(len(answers.patterns)))
    given = counts.sum(axis=1)
    shares = counts / given[:, None]
    centred = own - (shares @ own)[:, None]
    standard = centred / np.sqrt((shares * centred**2).sum(axis=1, keepdims=True))
    total, length = answers.sums(np.stack([standard, np.ones_like(standard)], axis=2)).T
    length = np.maximum(length, 1)
    moments = answers.totals(np.column_stack([total / length, 1 / length]))
    with_rest = (standard * moments[:, :, 0] - standard**2 * moments[:, :, 1]).sum(axis=1) / given
    with_rest /= max(1 - np.average(1 / length, weights=answers.people), 0.1)
    loadings = np.clip(1.08 * with_rest / np.sqrt(max(with_rest.mean(), 0.04)), -0.9, 0.9)
    loadings = np.where(np.abs(loadings) < 0.15, 0.15, loadings)
    typical = np.full(items, np.clip(np.median(np.abs(loadings)), 0.45, 0.85))
    weak = (given < FEW_ANSWERS) | (items < 3)
    curves = _with_loadings(model, shares, typical if model == "rasch" else np.where(weak, typical, loadings))
    if not weak.any() or (model == "rasch" and items > 1):
        return curves, None
    # A right-or-wrong answer says less about a slope, so it takes more of them to make a prior as firm.
    people = np.where(counts[:, 2:].any(axis=1), 8.0, 20.0)
    return curves, Prior(_with_loadings(model, shares, typical), weak * people)


def _with_loadings(model: ItemModel, shares: np.ndarray, loadings: np.ndarray) -> Curves:
    """Curves with about these category shares and factor loadings."""
    curves = family(model)(np.zeros(shares.shape), shares > 0)
    stretch = 1 / np.sqrt(1 - loadings**2)
    slopes = 1.7 * loadings * stretch
    reach = np.clip(1 - shares.cumsum(axis=1)[:, :-1], 1e-9, 1 - 1e-9)
    intercepts = np.log(reach / (1 - reach)) * stretch[:, None]
    if model in ("gpcm", "rasch"):
        slopes = slopes / np.sqrt(curves.used.sum(axis=1).max() - 1)
        intercepts = np.cumsum(intercepts * curves.free[:, 1:], axis=1) / np.sqrt(shares.shape[1] - 1)
    return curves.having(np.column_stack([slopes, intercepts]) * curves.free)
