"""The figures by which a sample's measures are judged: those of PLS or, with no paths, those of the factor analysis.

The scorecard and the panels read these, on screen and in every report, so none can disagree with another.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from psycore.errors import PsycoreError, listed
from psycore.progress import silent
from psycore.results import Finding
from psycore.sem.factor_data import has_factors
from psycore.storage.cache import RESULTS
from psycore.survey.instrument import Instrument
from psycore.validity import checks, criteria
from psycore.validity.analysis import Analysis, Fitted
from psycore.validity.criteria import Limit
from psycore.validity.sample_tables import construct_names
from psycore.validity.verdicts import Verdicts, verdicts

if TYPE_CHECKING:
    from psycore.sem.cfa import CfaFit
    from psycore.validity.factors.model_fit import Judged

LIMITS = {
    "alpha": criteria.ALPHA,
    "rho_a": criteria.RHO_A,
    "rho_c": criteria.COMPOSITE,
    "omega": criteria.OMEGA,
    "ave": criteria.AVE,
}
"""By the columns that `Measures.reliability` can have."""


@dataclass(frozen=True, eq=False)
class Measures:
    """One sample's figures, with the verdicts on them."""

    verdicts: Verdicts
    loadings: pd.DataFrame
    """By item or component: the estimate, with its interval."""
    least_loading: Limit
    reliability: pd.DataFrame
    """By reflective construct: alpha, then omega or else rho_a and rho_c, and ave."""
    intervals: pd.DataFrame
    """By (construct, measure): the bootstrap's rows for those of `reliability` that have one."""
    correlations: pd.DataFrame
    """Between the constructs. NaN for one that is no factor, or is part of a higher-order one."""
    factors: "CfaFit | None" = None
    """The factor analysis, if the figures are its own."""


def is_factor_study(instrument: Instrument) -> bool:
    """With no paths, PLS has only principal components, whose loadings and AVE flatter a scale."""
    return has_factors(instrument) and not instrument.model.arrows


def measures(analysis: Analysis) -> dict[str, Measures]:
    """By the label of each fitted sample. One whose factor model cannot be fitted keeps the figures of its scores."""
    factors = _factor_fits(analysis) if is_factor_study(analysis.instrument) else {}
    return {s.label: _of_factors(s, factors[s.label]) if s.label in factors else _of_scores(s) for s in analysis.fitted}


def basis_notes(analysis: Analysis) -> list[Finding]:
    """What a model with no paths is judged by."""
    if not (is_factor_study(analysis.instrument) and analysis.fitted):
        return []
    unfitted = [label for label, each in measures(analysis).items() if not each.factors]
    text = (
        "The model has no paths, so the measures are judged by the factor analysis. "
        "Once a path is drawn they are judged by PLS, whose loadings and AVE run higher."
    )
    fallback = (
        f"The factor model cannot be fitted to {listed(unfitted)}. Its measures are judged by each construct's first "
        "principal component instead, which flatters loadings and AVE."
    )
    return [Finding(text)] * (len(unfitted) < len(analysis.fitted)) + [Finding(fallback, "caution")] * bool(unfitted)


def _factor_fits(analysis: Analysis) -> "dict[str, Judged]":
    from psycore.sem.cfa import fit_cfa
    from psycore.validity.factors.model_fit import judge_each

    samples = tuple(each.responses for each in analysis.samples)

    def fits() -> "dict[str, Judged]":
        try:
            return {each.label: each for each in judge_each(samples, analysis.settings, fit_cfa, silent)[0]}
        except PsycoreError:
            return {}

    return RESULTS.recall((_factor_fits, samples, analysis.settings), fits)


def _of_scores(sample: Fitted) -> Measures:
    fit, bootstrap, constructs = sample.fit, sample.bootstrap, checks.reflective_constructs(sample.fit)
    reliability, intervals = fit.reliability.loc[constructs], bootstrap.reliability.loc[constructs]
    return Measures(
        verdicts(sample), bootstrap.loadings, criteria.STRICT_LOADING, reliability, intervals, fit.correlations
    )


def _of_factors(sample: Fitted, factors: "Judged") -> Measures:
    from psycore.validity.factors.model_fit import UNTRUSTWORTHY, loading_intervals

    scores, fit, names = _of_scores(sample), factors.fit, construct_names(sample.responses.instrument)
    estimates = pd.concat([loading_intervals(factors), fit.higher_order.droplevel(0)])
    loadings, reflective = (
        scores.loadings[["estimate", "se", "low", "high"]].copy(),
        checks.reflective_items(sample.fit),
    )
    loadings.loc[reflective] = estimates[~estimates.index.duplicated()].reindex(reflective, columns=loadings.columns)
    reliability = scores.reliability[["alpha"]].join(fit.reliability)
    # The parts of a higher-order factor are meant to overlap.
    parts = list(sample.responses.instrument.model.parent_of)
    correlations = fit.correlations.drop(index=parts, columns=parts, errors="ignore").reindex_like(scores.correlations)

    found, trusted = scores.verdicts, scores.verdicts.trusted
    convergent = checks.loadings(sample.fit, criteria.FACTOR_LOADING, loadings["estimate"]) + checks.formative(sample)
    if factors.word == UNTRUSTWORTHY:
        convergent += criteria.PROPER_SOLUTION.judged(False, "The factor model has no trustworthy solution")
    ratios = [check for check in found.overlap if check.criterion != criteria.FORNELL_LARCKER]
    found = replace(
        found,
        loadings=trusted(convergent),
        reliability=trusted([c for name in ("alpha", "omega") for c in LIMITS[name].check(reliability[name], names)]),
        ave=trusted(criteria.AVE.check(reliability["ave"], names)),
        overlap=ratios + trusted(checks.fornell_larcker(sample.fit, reliability["ave"], correlations)),
    )
    intervals = scores.intervals[scores.intervals.index.get_level_values("measure") == "alpha"]
    return Measures(found, loadings, criteria.FACTOR_LOADING, reliability, intervals, correlations, fit)
