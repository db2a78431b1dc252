"""The criteria applied to one sample. Each function returns no check where its criterion does not apply.

Reflective constructs of several items are judged by loadings, reliability, AVE and HTMT; formative ones by their
weights and VIF; a single item by none of these.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, counted, listed
from psycore.results.formatting import told_apart
from psycore.sem.diagnostics import contrary_items
from psycore.sem.pls import PlsFit
from psycore.sem.prediction import Prediction
from psycore.validity import criteria
from psycore.validity.analysis import Fitted, prediction
from psycore.validity.criteria import SIGNIFICANCE, Check, directions, number, p_text, row_name
from psycore.validity.sample_tables import construct_names
from psycore.validity.settings import AnalysisSettings

Rows = TypeVar("Rows", pd.Series, pd.DataFrame)

_CONTRARY = -0.3


def reflective_items(fit: PlsFit) -> pd.Index:
    """The items, and components, of the reflective constructs that have several."""
    return fit.weights.index[fit.model.reflective[fit.model.owner]]


def formative_items(fit: PlsFit) -> pd.Index:
    """The items, and components, of the formative constructs that have several."""
    return fit.weights.index[fit.model.formative[fit.model.owner]]


def reflective_constructs(fit: PlsFit) -> pd.Index:
    """The constructs that reliability, AVE and HTMT apply to."""
    return fit.reliability.index[fit.model.reflective]


def judged_pairs(fit: PlsFit, table: Rows, *, single_items: bool = False) -> Rows:
    """Of a table with a row for each pair of constructs, the pairs of reflective ones that are not nested."""
    among = ~fit.model.formative if single_items else fit.model.reflective
    return table[(np.outer(among, among) & ~fit.design.nested)[np.triu_indices(len(among), 1)]]


def htmt_values(fit: PlsFit) -> pd.Series:
    """HTMT by (first, second), for the pairs that it judges."""
    upper = np.triu_indices(len(fit.htmt), 1)
    return judged_pairs(fit, pd.Series(fit.htmt.to_numpy()[upper], pd.MultiIndex([fit.htmt.index] * 2, upper)))


def fornell_larcker_margins(fit: PlsFit, ave: pd.Series, correlations: pd.DataFrame) -> pd.DataFrame:
    """By reflective construct that has a rival: the `root` of its AVE, and its largest absolute `correlation`."""
    columns = {"root": ave**0.5, "correlation": correlations.abs().where(_rivals(fit)).max(axis=1)}
    return pd.DataFrame(columns, reflective_constructs(fit)).dropna()


def _rivals(fit: PlsFit) -> np.ndarray:
    """Constructs x constructs: whether the two are meant to be told apart."""
    return ~fit.design.nested & ~np.eye(len(fit.model.sizes), dtype=bool)


def loadings(fit: PlsFit, limit: criteria.Limit = criteria.LOADING, values: pd.Series | None = None) -> list[Check]:
    """Whether each reflective item loads enough, by the fit's own loadings or by these `values`."""
    values = (fit.loadings if values is None else values)[reflective_items(fit)]
    applied = limit.check(values)
    if (contrary := values.index[values <= _CONTRARY].intersection(contrary_items(fit))).empty:
        return applied
    hint = f"Check whether {listed(contrary, most=4)} should be reverse-keyed, since that can change the signs of paths"
    return [replace(applied[0], reason=f"{applied[0].reason}. {hint}")]


def reliability(fit: PlsFit, *limits: criteria.Limit) -> list[Check]:
    """Any of the limits on alpha, rho_A, composite reliability and AVE."""
    measure = {"alpha": "alpha", "rho_A": "rho_a", "composite reliability": "rho_c", "AVE": "ave"}
    table = fit.reliability[fit.model.reflective]
    return [
        check for limit in limits for check in limit.check(table[measure[limit.noun]], construct_names(fit.instrument))
    ]


def explained_variance(fit: PlsFit) -> list[Check]:
    """Whether the model explains enough of each outcome."""
    return criteria.R2.check(fit.r2, construct_names(fit.instrument))


def collinear_predictors(fit: PlsFit) -> list[Check]:
    """Whether the predictors of each outcome can be told apart."""
    return criteria.INNER_VIF.check(fit.inner_vif, construct_names(fit.instrument))


def formative(sample: Fitted) -> list[Check]:
    """Whether each formative item has a significant weight, or else a loading of 0.50, and is not collinear."""
    fit, items, criterion = sample.fit, formative_items(sample.fit), criteria.FORMATIVE_WEIGHTS
    significant, parts = directions(sample.bootstrap.weights.loc[items]) != 0, {}
    for item, loading in fit.loadings[items].items():
        shown = criteria.LOADING.shown(loading)
        if significant[item]:
            parts[item] = Check(criterion, "pass", f"{item} has a significant weight ({number(fit.weights[item])})")
        elif criteria.LOADING.status(loading) == "pass":
            parts[item] = Check(criterion, "pass", f"{item} has no significant weight, but loads {shown}")
        else:
            reason, miss = f"{item} has no significant weight, and loads only {shown}", "No significant weight"
            parts[item] = Check(criterion, "fail", reason, miss=f"{miss}, and a loading under 0.50", value=loading)
    met = "Every formative item has a significant weight"
    if not significant.all():
        met = f"Every formative item contributes: {listed(items[~significant])} by a loading of 0.50 or more alone"
    return criterion.of_parts(parts, met) + criteria.FORMATIVE_VIF.check(fit.outer_vif[items])


def fornell_larcker(fit: PlsFit, ave: pd.Series | None = None, correlations: pd.DataFrame | None = None) -> list[Check]:
    """Whether each reflective construct is closer to its own items than to any other. By default, in the fit."""
    ids, criterion = list(fit.correlations.index), criteria.FORNELL_LARCKER
    names = list(map(construct_names(fit.instrument).get, ids))
    ave = fit.reliability["ave"][fit.model.reflective] if ave is None else ave
    roots = (ave**0.5).reindex(ids).fillna(np.inf).to_numpy()
    between = np.abs((fit.correlations if correlations is None else correlations).to_numpy())
    margins = np.minimum.outer(roots, roots) - between
    pairs, parts, narrowest = np.argwhere(np.triu(_rivals(fit)) & np.isfinite(margins)), {}, ""
    for a, b in pairs[margins[tuple(pairs.T)].argsort()].tolist():
        own, other = (a, b) if roots[a] <= roots[b] else (b, a)
        figures = "√AVE {}, correlation {}".format(*told_apart(roots[own], between[a, b]))
        if margins[a, b] > 0:
            check = Check(
                criterion, "pass", f"{names[own]} is closer to its own items than to {names[other]} ({figures})"
            )
        else:
            reason = f"{names[own]} is closer to {names[other]} than to its own items ({figures})"
            check = Check(criterion, "fail", reason, miss="Correlation at or over √AVE", value=between[a, b])
        parts[ids[a], ids[b]] = check
        narrowest = narrowest or f"{names[own]} with {names[other]} ({figures})"
    return criterion.of_parts(parts, f"Each construct is closest to its own items; the narrowest case is {narrowest}")


def htmt(fit: PlsFit) -> list[Check]:
    """Whether HTMT is under 0.85 for each pair of reflective constructs. From there to 0.90 is a caution."""
    return criteria.HTMT.check(htmt_values(fit), construct_names(fit.instrument))


def cross_loading_margins(fit: PlsFit) -> pd.Series:
    """By reflective item: the size of its loading, less that of its largest loading on another construct."""
    owner, sizes = fit.model.owner, np.abs(fit.cross_loadings.to_numpy())
    rivals = _rivals(fit)[owner]
    margins = sizes[np.arange(len(owner)), owner] - np.where(rivals, sizes, 0).max(axis=1)
    return pd.Series(margins, fit.weights.index)[fit.model.reflective[owner] & rivals.any(axis=1)]


def cross_loadings(fit: PlsFit) -> list[Check]:
    """Whether each reflective item correlates most with its own construct."""
    model, criterion, parts = fit.model, criteria.CROSS_LOADINGS, {}
    sizes, rivals = np.abs(fit.cross_loadings.to_numpy()), _rivals(fit)[model.owner]
    elsewhere, names = np.where(rivals, sizes, -1), construct_names(fit.instrument)
    for place in np.flatnonzero(model.reflective[model.owner] & rivals.any(axis=1)):
        item, own, other = fit.weights.index[place], model.owner[place], elsewhere[place].argmax()
        if sizes[place, own] >= sizes[place, other]:
            parts[item] = Check(criterion, "pass", f"{item} loads highest on its own construct")
            continue
        there, here = told_apart(sizes[place, other], sizes[place, own])
        reason = f"{item} is closer to {names[model.nodes[other]]} ({there}) than to {names[model.nodes[own]]} ({here})"
        miss = "Loading highest on another construct"
        parts[item] = Check(criterion, "fail", reason, miss=miss, value=sizes[place, other])
    return criterion.of_parts(parts, "Each item loads highest on its own construct")


def signs(sample: Fitted) -> pd.Series:
    """By path: 1 or -1 if it is significant, and else 0."""
    return directions(sample.bootstrap.paths)


def same_signs(sample: Fitted, reference: Fitted) -> list[Check]:
    """Whether each path that both samples have is positive, negative or not significant in both."""
    words = {1: "positive", -1: "negative", 0: "not significant"}
    own, theirs = (signs(each).to_dict() for each in (sample, reference))
    if not (shared := [path for path in own if path in theirs]):
        return []
    names = construct_names(sample.fit.instrument)
    unlike = [
        f"{row_name(path, names)} is {words[own[path]]} here but {words[theirs[path]]} there"
        for path in shared
        if own[path] != theirs[path]
    ]
    same = f"Every path has the sign and significance that it has in {reference.label}"
    reason = f"Against {reference.label}, {listed(unlike, most=3)}" if unlike else same
    return criteria.SAME_SIGNS.judged(not unlike, reason)


def out_of_sample(sample: Fitted, settings: AnalysisSettings) -> list[Check]:
    """Whether the model predicts new respondents better than the mean does."""
    if sample.fit.paths.empty:
        return []
    try:
        result = prediction(sample, settings)
    except PsycoreError as error:
        return criteria.Q2.judged(False, str(error).rstrip("."), otherwise="caution")
    test = result.overall.loc["mean"]
    saved, beats = -test["difference"] / test["benchmark_loss"], test["difference"] < 0 and test["p"] < SIGNIFICANCE
    change = f"{abs(saved):.0%} {'less' if saved > 0 else 'more'} squared error than guessing the mean"
    reason = f"On held-out respondents the model makes {change} ({p_text(test['p'])})"
    checks = criteria.BEATS_MEAN.judged(
        beats, reason + ("" if beats or saved <= 0 else ", which could be chance"), otherwise="caution"
    )
    return checks + criteria.Q2.check(result.items["q2"])


def against_regression(result: Prediction) -> list[Check]:
    """Whether the model predicts at least half of the items as well as a regression on all the others does."""
    items = result.items.dropna(subset="rmse_lm")
    if items.empty:
        return []
    wins = int((items["rmse_pls"] <= items["rmse_lm"] * (1 + 1e-9)).sum())
    power = "high" if wins == len(items) else "medium" if 2 * wins >= len(items) else "low" if wins else "no"
    reason = f"It is no worse than a regression on {wins} of {counted(len(items), 'item')}: {power} predictive power"
    return criteria.BEATS_REGRESSION.judged(2 * wins >= len(items), reason, otherwise="caution")
