"""The one rule for a factor model's fit, and the fitting of each sample by one method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from psycore.errors import PsycoreError, listed
from psycore.progress import Progress
from psycore.results import Finding, Status, Table
from psycore.results.formatting import told_from
from psycore.sem.cfa import CfaFit
from psycore.sem.covariance.choice import Method, choose_method
from psycore.sem.factor_data import factor_items
from psycore.sem.influence import undue_influence
from psycore.sem.pls import fit_pls
from psycore.storage.cache import cached
from psycore.survey.instrument import Instrument
from psycore.survey.responses import Responses
from psycore.validity.criteria import SIGNIFICANCE
from psycore.validity.data_checks import carrying_rows
from psycore.validity.per_sample import each_sample, merged
from psycore.validity.settings import AnalysisSettings, reference_sample

INDEX_NAMES = {
    "chisq": "Chi-square",
    "df": "df",
    "p": "p",
    "cfi": "CFI",
    "tli": "TLI",
    "rmsea": "RMSEA",
    "rmsea_low": "RMSEA low",
    "rmsea_high": "RMSEA high",
    "srmr": "SRMR",
}
METHOD = "Method"
"""The subject of the finding that says how a section's models were estimated."""
UNTRUSTWORTHY = "Not trustworthy"
FIT_WORDS: dict[Status, str] = {"pass": "Good", "caution": "Moderate", "fail": "Poor", "info": "Not testable"}
# By index: the limit of a good fit, the limit of an acceptable one, and whether higher is better.
_LIMITS = {"cfi": (0.95, 0.90, 1), "tli": (0.95, 0.90, 1), "rmsea": (0.06, 0.08, -1), "srmr": (0.08, 0.10, -1)}
_POOR_RMSEA = 0.10
_RULE = (
    "A good fit has CFI and TLI of 0.95 or more, RMSEA up to 0.06 and SRMR up to 0.08 (Hu and Bentler 1999). A poor "
    "one misses two of 0.90, 0.90, 0.08 and 0.10, or has RMSEA low above 0.10, by more than chance explains. RMSEA low "
    "and high bound its 90% interval."
)


@dataclass(frozen=True, eq=False)
class Judged:
    """A sample's fitted model, with the verdict that every headline, finding and table shows."""

    sample: Responses
    fit: CfaFit
    status: Status
    word: str
    findings: tuple[Finding, ...]

    @property
    def label(self) -> str:
        """The sample's name as it is shown."""
        return self.sample.label


def judge_fit(indices: pd.Series) -> tuple[Status, str]:
    """The verdict on a model's fit, with its reason."""
    if indices["df"] == 0:
        return "info", "The model has no degrees of freedom, so its fit cannot be tested."
    if indices[["chisq", "cfi"]].isna().any():
        return "info", (
            "The fit cannot be tested: there are too few answers for so many items and gaps. The estimates stand, "
            f"and miss the correlations by {indices['srmr']:.3f} on average (SRMR)."
        )
    not_good, not_acceptable = (
        [
            f"{INDEX_NAMES[name]} {told_from(indices[name], limits[level], 3)} is "
            f"{'below' if limits[2] > 0 else 'above'} {limits[level]:.2f}"
            for name, limits in _LIMITS.items()
            if (indices[name] - limits[level]) * limits[2] < 0
        ]
        for level in (0, 1)
    )
    # One index alone does not condemn a model: RMSEA runs high in small ones, so alone it must be surely poor.
    poor = len(not_acceptable) > 1 or indices["rmsea_low"] > _POOR_RMSEA
    if not_good and indices["p_corrected"] >= SIGNIFICANCE:
        return "caution", (
            f"The model's fit is uncertain: {listed(not_acceptable or not_good)}, but in a sample of this size chance "
            "could explain that."
        )
    if poor:
        return "fail", f"The model fits poorly: {listed(not_acceptable)}."
    if not_good:
        return "caution", f"The model fits only moderately: {listed(not_acceptable or not_good)}."
    return "pass", f"The model fits well (CFI {indices['cfi']:.3f}, RMSEA {indices['rmsea']:.3f})."


def shared_method(samples: Sequence[Responses], settings: AnalysisSettings) -> Method:
    """The method that suits the reference sample. The others get it too, so that their estimates compare."""
    reference, options = reference_sample(samples, settings), settings.factors
    leader = samples[0] if reference is None else reference
    answers, instrument = leader.scored[factor_items(leader.instrument)], leader.instrument
    return choose_method([answers], instrument.formats, options.estimator, options.missing)


def judge_each(
    samples: Sequence[Responses], settings: AnalysisSettings, fitter: Callable[..., CfaFit], progress: Progress
) -> tuple[list[Judged], tuple[Finding, ...]]:
    """The samples that `fitter` can fit, and the findings on all of them, ending with the method."""
    method, options = shared_method(samples, settings), settings.factors

    def work(sample: Responses, _: Progress) -> Judged:
        try:
            return _judged(sample, fitter, method.estimator, options.missing)
        except PsycoreError:
            if options.estimator != "auto" or not method.ordinal:
                raise
        return _judged(sample, fitter, "mlr", options.missing)

    outcomes, failures = each_sample(samples, work, progress=progress)
    judged = [outcome.result for outcome in outcomes]
    findings = [*failures, *(finding for each in judged for finding in each.findings)]
    for each in judged:
        reason = method.reason if each.fit.estimator == method.estimator else "WLSMV has no solution for these answers"
        findings.append(Finding(replace(each.fit.method, reason=reason).sentence, subject=each.label))
    notes = merged(findings[len(findings) - len(judged) :])
    notes = tuple(
        Finding(f"{note.subject}: {note.text}" if len(notes) > 1 else note.text, subject=METHOD) for note in notes
    )
    return judged, (*merged(findings[: len(findings) - len(judged)]), *notes)


def loading_intervals(each: Judged) -> pd.DataFrame:
    """By item: its standardised loading as `estimate`, with `se` and the 95% interval from `low` to `high`."""
    estimate, se = each.fit.loadings, each.fit.loading_se
    return pd.DataFrame({"estimate": estimate, "se": se, "low": estimate - 1.96 * se, "high": estimate + 1.96 * se})


def fit_table(key: str, title: str, judged: Sequence[Judged]) -> Table:
    """Each sample's indices and verdict."""
    rows = [
        {"Sample": each.label, "Fit": each.word, "N": each.fit.n, "Estimator": each.fit.estimator.upper()}
        | each.fit.indices[list(INDEX_NAMES)].rename(INDEX_NAMES).to_dict()
        for each in judged
    ]
    robust = [each for each in judged if each.fit.estimator != "ml"]
    scaled = [each.label for each in robust if pd.isna(each.fit.indices["cfi_robust"])]
    note = "The chi-square is scaled, and CFI, TLI and RMSEA are robust" if robust else ""
    note += f", but for {listed(scaled)} only scaled, which tends to flatter a model" * bool(scaled) + ". " * bool(
        robust
    )
    statuses = pd.DataFrame({"Fit": [each.status for each in judged]})
    return Table(title, pd.DataFrame(rows).astype({"df": int}), note + _RULE, key=key, statuses=statuses)


def deletion_findings(sample: Responses, used: int) -> list[Finding]:
    """Say so where missing answers cost respondents."""
    if used == len(sample):
        return []
    text = f"Missing answers leave {used:,} of the {len(sample):,} respondents."
    return [Finding(text, "caution" if used < 0.9 * len(sample) else "info", sample.label)]


@cached
def influence_findings(sample: Responses) -> tuple[Finding, ...]:
    """A failure if a few extreme or unvarying rows carry the correlations, by the rule that PLS uses."""
    own = sample.instrument
    plain = Instrument(own.name, own.constructs, scale=own.scale)
    try:
        influence = undue_influence(fit_pls(replace(sample, instrument=plain)))
    except PsycoreError:
        return ()
    if not influence:
        return ()
    text = f"The results rest on {carrying_rows(influence)}. Correct or exclude those rows, or collect more answers."
    return (Finding(text, "fail", sample.label),)


@cached
def _judged(sample: Responses, fitter: Callable[..., CfaFit], estimator: str, missing: str) -> Judged:
    fit = fitter(sample, estimator=estimator, missing=missing)
    status, text = judge_fit(fit.indices)
    faults = [*influence_findings(sample), *(Finding(problem, "fail", sample.label) for problem in fit.problems)]
    verdict = [Finding(text, status, sample.label)] if not faults or status == "fail" else []
    findings = (*verdict, *faults, *deletion_findings(sample, fit.n))
    if not verdict:
        return Judged(sample, fit, "fail", UNTRUSTWORTHY, findings)
    return Judged(sample, fit, status, "Uncertain" if "uncertain" in text else FIT_WORDS[status], findings)
