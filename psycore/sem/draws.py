"""The statistics that a bootstrap keeps of each resample, and their labels."""

import numpy as np
import pandas as pd

from psycore.sem import quality
from psycore.sem.bootstrap import Statistics
from psycore.sem.kernel import Estimates, InnerEstimates, structure
from psycore.sem.model import PathModel
from psycore.sem.moments import slices

_CORRECTED_AT_ONCE = 250


def statistics(model: PathModel, estimates: Estimates, pairs: np.ndarray) -> Statistics:
    """Everything that is bootstrapped, each as (rows, B), under the names of `Bootstrap.draws`. HTMT is of `pairs`."""
    items = estimates.indicators
    htmt = quality.htmt_of_pairs(model, items, pairs)
    return _statistics(model, estimates.weights, estimates, quality.alphas(model, items), htmt)


def _statistics(
    model: PathModel, weights: np.ndarray, found: Estimates | InnerEstimates, alpha: np.ndarray, htmt: np.ndarray
) -> Statistics:
    effects = quality.effects(model, found.paths)
    total = effects[model.route_counts > 0]
    effects[model.sources, model.targets] -= found.paths
    return {
        "paths": found.paths,
        "indirect_effects": effects[model.mediated],
        "total_effects": total,
        "weights": weights,
        "loadings": found.loadings,
        "reliability": quality.reliability(model, alpha, weights, found.loadings).reshape(-1, weights.shape[-1]),
        "htmt": htmt,
        "r2": found.r2,
        "correlations": found.correlations[model.related_pairs],
    }


def corrected_draws(model: PathModel, ordinary: Statistics) -> Statistics:
    """The draws of consistent PLS, which keeps the ordinary weights and corrects what follows from them."""
    chunks = []
    for some in slices(ordinary["weights"].shape[1], _CORRECTED_AT_ONCE):
        own = {name: values[:, some] for name, values in ordinary.items()}
        scores = np.zeros((len(model.nodes), len(model.nodes), some.stop - some.start))
        scores[model.related_pairs] = scores[model.related_pairs[::-1]] = own["correlations"]
        found = structure(model, own["weights"], own["loadings"], scores, consistent=True)
        alpha = own["reliability"][:: len(quality.RELIABILITIES)]
        chunk = _statistics(model, own["weights"], found, alpha, own["htmt"])
        chunks.append({name: rows[:, found.finite] for name, rows in chunk.items()})
    return {name: np.hstack([chunk[name] for chunk in chunks]) for name in ordinary} if chunks else ordinary


def row_labels(model: PathModel) -> dict[str, pd.Index]:
    """The index of each of a bootstrap's tables."""
    constructs, nodes = pd.Index(model.instrument.construct_ids, name="construct"), pd.Index(model.nodes)

    def pairs(codes: tuple[np.ndarray, ...], names: tuple[str, str] = ("source", "target")) -> pd.Index:
        return pd.MultiIndex([nodes, nodes], codes, names=names, verify_integrity=False)

    # What `MultiIndex.from_product` gives, which takes as long as a small fit.
    (names, of_names), (measures, of_measures) = (
        np.unique(each, return_inverse=True) for each in (model.instrument.construct_ids, quality.RELIABILITIES)
    )
    codes = [np.repeat(of_names, len(measures)), np.tile(of_measures, len(names))]
    items = pd.Index(model.instrument.item_ids, name="item")
    return {
        "paths": pairs((model.sources, model.targets)),
        "indirect_effects": pairs(model.mediated.nonzero()),
        "total_effects": pairs(model.route_counts.nonzero()),
        "weights": items,
        "loadings": items,
        "reliability": pd.MultiIndex([names, measures], codes, names=["construct", "measure"], verify_integrity=False),
        "htmt": pairs(np.triu_indices(len(constructs), 1), ("first", "second")),
        "r2": constructs[list(model.equations)],
    }
