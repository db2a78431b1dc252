"""Does the factor model fit each sample?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psycore.errors import listed
from psycore.progress import Progress, silent
from psycore.results import Bars, Finding, Section, Table, Threshold
from psycore.sem.cfa import fit_cfa
from psycore.survey.responses import Responses
from psycore.validity import criteria
from psycore.validity.factors.model_fit import UNTRUSTWORTHY, Judged, fit_table, judge_each, loading_intervals
from psycore.validity.factors.modifications import freed_findings, freed_table
from psycore.validity.per_sample import merged
from psycore.validity.sample_tables import construct_names, how_many, points, sample_table, tables
from psycore.validity.settings import DEFAULTS, AnalysisSettings

_TITLE = "Confirmatory factor analysis"
_MEANING = (
    "Confirmatory factor analysis asks whether the answers hang together as the questionnaire says: each question "
    "reflecting its own construct and no other."
)
_LEAST = {"Loading": 0.5, "Omega": 0.7, "AVE": 0.5}


def cfa_section(
    samples: Sequence[Responses], settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """The confirmatory factor analysis of each sample."""
    judged, findings = judge_each(samples, settings, fit_cfa, progress)
    if not judged:
        return Section("cfa", _TITLE, "The factor model could not be fitted", _MEANING, findings)
    instrument = samples[0].instrument
    findings += merged(map(_shortfalls, judged)) + freed_findings(instrument, settings.factors)
    if formative := [construct.name for construct in instrument.constructs if construct.mode == "formative"]:
        findings += (Finding(f"Formative constructs are not common factors, and are left out: {listed(formative)}."),)
    chart = Bars(
        "How strongly each question reflects its construct",
        points(judged, _dots),
        "Standardised loading",
        thresholds=(Threshold(_LEAST["Loading"], "Minimum 0.50"),),
    )
    shown = tables(
        fit_table("cfa_fit", "Fit of the factor model", judged),
        sample_table(
            "cfa_loadings",
            "Standardised factor loadings",
            judged,
            _loadings,
            "Item",
            statuses=lambda each: _marks(each, _loadings(each)),
            place="main",
        ),
        sample_table(
            "cfa_reliability",
            "Reliability of the factors",
            judged,
            _reliability,
            "Construct",
            statuses=lambda each: _marks(each, _reliability(each)),
            note="Omega is the reliability of the sum of the answers. AVE is the mean squared loading.",
            place="main",
        ),
        sample_table(
            "cfa_second_order",
            "Second-order loadings",
            judged,
            lambda each: each.fit.higher_order,
            "Loading",
            place="main",
        ),
        freed_table(judged, settings.factors),
        sample_table(
            "cfa_correlations",
            "Factor correlations",
            judged,
            lambda each: _pairs(each.fit.correlations).to_frame("Correlation"),
            "Pair",
        ),
        _largest_residuals(judged),
    )
    terms = ("CFI", "TLI", "RMSEA", "Omega", "Heywood case", "WLSMV", "MLR")
    return Section("cfa", _TITLE, _headline(judged, len(samples)), _MEANING, findings, (chart,), shown, terms)


def _headline(judged: Sequence[Judged], samples: int) -> str:
    words = [each.word for each in judged]
    if set(words) == {"Not testable"}:
        return "The fit of the factor model cannot be tested"
    if samples == 1:
        return {
            "Good": "The factor model fits {}",
            "Moderate": "The factor model fits {}, though only moderately",
            "Uncertain": "There is too little data to say how well the factor model fits {}",
            "Poor": "The factor model does not fit {}",
            UNTRUSTWORTHY: "The factor model has no trustworthy solution for {}",
        }[words[0]].format(judged[0].label)
    good, moderate = words.count("Good"), words.count("Moderate")
    if not good + moderate and "Uncertain" in words:
        return "There is too little data to say how well the factor model fits"
    how = f", {moderate} of them only moderately" if good else ", though only moderately"
    return f"The factor model fits {how_many(good + moderate, samples)}{how if moderate else ''}"


def _loadings(each: Judged) -> pd.DataFrame:
    constructs = each.fit.loadings.index.map(each.sample.instrument.construct_of)
    return pd.DataFrame({"Construct": constructs, "Loading": each.fit.loadings, "SE": each.fit.loading_se})


def _reliability(each: Judged) -> pd.DataFrame:
    return each.fit.reliability.set_axis(["Omega", "AVE"], axis=1).dropna()


def _marks(each: Judged, table: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Each loading's, omega's and AVE's status. None passes in a solution that cannot be trusted."""
    trusted = each.word != UNTRUSTWORTHY
    return {
        name: {row: "pass" if value >= least and trusted else "caution" for row, value in table[name].items()}
        for name, least in _LEAST.items()
        if name in table
    }


def _dots(each: Judged) -> pd.DataFrame:
    shown = loading_intervals(each).assign(status=pd.Series(_marks(each, _loadings(each))["Loading"]))
    alone = each.fit.structure.errorless
    return shown.drop(alone) if len(alone) < len(shown) else shown


def _shortfalls(each: Judged) -> Finding:
    named = _reliability(each).rename(index=construct_names(each.sample.instrument))
    columns = {"Loading": each.fit.loadings, **dict(named.items())}
    sentences = [
        f"{'The loading' if name == 'Loading' else name} is below {criteria.number(least)} for {listed(weak)}."
        for name, least in _LEAST.items()
        if len(weak := columns[name].index[columns[name] < least])
    ]
    return Finding(" ".join(sentences), "caution", each.label)


def _pairs(matrix: pd.DataFrame) -> pd.Series:
    """The upper triangle."""
    rows, columns = np.triu_indices(len(matrix), 1)
    names = matrix.index.to_numpy(dtype=object)
    return pd.Series(matrix.to_numpy()[rows, columns], names[rows] + " and " + names[columns], dtype=float)


def _largest_residuals(judged: Sequence[Judged]) -> Table:
    return sample_table(
        "cfa_residuals",
        "Largest residual correlations",
        judged,
        lambda each: _pairs(each.fit.residuals).sort_values(key=abs, ascending=False).head(5).to_frame("Residual"),
        "Pair",
        note="Pairs of items that correlate more, or less, than the model explains. Beyond 0.10 is worth a look.",
    )
