"""Item calibration, against girth and PyPI mirt at 61 nodes, none of them computing standard errors."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import expit, logsumexp

from benchmarks.measure import Row, isolated, timed
from psycore.irt.bank_file import bank_json
from psycore.irt.calibration import calibrate
from tests.irt.samples import graded, sample

Parameters = tuple[np.ndarray, np.ndarray]


def with_girth(categories: np.ndarray) -> Parameters:
    import girth

    fit = girth.grm_mml(categories.T + 1, {"quadrature_n": 61})
    return fit["Discrimination"], fit["Difficulty"]


def with_mirt(categories: np.ndarray) -> Parameters:
    import mirt

    size = int(categories.max()) + 1
    fit = mirt.fit_mirt(categories, model="GRM", n_categories=size, n_quadpts=61, compute_standard_errors=False)
    return fit.model.parameters["discrimination"], fit.model.parameters["thresholds"]


PEERS: dict[str, Callable[[np.ndarray], Parameters]] = {"girth": with_girth, "mirt": with_mirt}


def log_likelihood(categories: np.ndarray, slopes: np.ndarray, thresholds: np.ndarray) -> float:
    """What all three programs maximise, on one fine grid and with none of their code."""
    theta = np.linspace(-7, 7, 281)
    total = np.tile(-(theta**2) / 2 - logsumexp(-(theta**2) / 2), (len(categories), 1))
    for answers, slope, steps in zip(categories.T, slopes, thresholds, strict=True):
        reach = expit(slope * (theta - np.array([-np.inf, *steps[~np.isnan(steps)], np.inf])[:, None]))
        total += np.log(np.maximum(-np.diff(reach, axis=0), 1e-300))[np.unique(answers, return_inverse=True)[1]]
    return float(logsumexp(total, axis=1).sum())


def accuracy(values: np.ndarray, found: Parameters, true: Parameters) -> str:
    a, b = (np.sqrt(np.nanmean((estimate - value) ** 2)) for estimate, value in zip(found, true, strict=True))
    return f"log-likelihood {log_likelihood(values, *found):,.1f}, RMSE a {a:.3f}, b {b:.3f}"


def against_peers(people: int, items: int, size: int, target: float) -> Iterator[Row]:
    values, slopes, thresholds = graded(people, items, size, seed=1)

    def ours() -> Parameters:
        curves = calibrate(sample(values, size)).curves
        return curves.slopes, curves.thresholds

    job, seconds = f"Graded, {people:,} x {items} x {size}", timed(ours, repeats=5)
    own = accuracy(values, ours(), (slopes, thresholds))
    for name, peer in PEERS.items():
        peer(graded(200, 5, 3)[0].astype(int))
        start = time.perf_counter()
        found = peer(values.astype(int))
        taken = time.perf_counter() - start
        note = f"psycore {own}; {name} {accuracy(values, found, (slopes, thresholds))}"
        yield Row(job, seconds, name, taken, target, note=note)
    whole = timed(lambda: bank_json(calibrate(sample(values, size))), repeats=1)
    yield Row(f"{job}, saved with errors, fit, norms and copula", whole)


def alone(people: int, items: int, size: int, each: int | None) -> tuple[float, float]:
    responses = sample(graded(people, items, size, each=each)[0], size)
    return timed(partial(calibrate, responses)), timed(lambda: bank_json(calibrate(responses)), repeats=1)


def run() -> Iterator[Row]:
    yield from against_peers(1000, 60, 7, 25)
    yield from against_peers(10_000, 100, 5, 10)
    shapes = {
        "Sparse 2PL, 1,940 x 1,485, 32 answers each": (1940, 1485, 2, 32),
        "Graded, 100,000 x 30 x 5": (100_000, 30, 5, None),
        "Graded, 100,000 x 5 x 5": (100_000, 5, 5, None),
    }
    for job, shape in shapes.items():
        (fit, whole), peak = isolated(alone, *shape)
        yield Row(job, fit, peak_mb=peak, note=f"{whole:.2f} s saved with errors, fit, norms and copula")
