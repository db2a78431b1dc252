"""Person by person, in words."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import pandas as pd

from psycore.errors import PsycoreError, counted, listed
from psycore.progress import Progress, silent
from psycore.results import Bars, Chart, Section, Status, Table, Threshold
from psycore.survey.instrument import Instrument
from psycore.survey.quoting import with_wording_column
from psycore.survey.responses import Responses
from psycore.validity.comparison.remarks import Remark, by_sample, dots, findings_of, long_table, remarks_table
from psycore.validity.per_sample import each_sample
from psycore.validity.settings import DEFAULTS, AnalysisSettings
from psycore.validity.twins.agreement import TwinAgreement, compare_twins
from psycore.validity.twins.baseline import FOLDS, records_seen
from psycore.validity.twins.outcomes import outcome_name
from psycore.validity.twins.pairing import PairingError

Result = TypeVar("Result")

_CLOSE, _MODERATE = 0.5, 0.3
"""Cohen's large and medium correlations."""
_NARROW = 0.8
_MOST_DRAWN = 12
_REGRESSION, _SHUFFLED = "A plain regression", "Shuffled twins"
_COLUMNS = {
    "pairs": "Pairs",
    "correlation": "Correlation",
    "low": "95% low",
    "high": "95% high",
    "regression_correlation": "Regression's correlation",
    "accuracy": "Accuracy",
    "shuffled_accuracy": "Shuffled accuracy",
    "regression_accuracy": "Regression's accuracy",
    "spread": "Spread",
    "bias": "Mean gap",
}


def each_model(
    models: Sequence[Responses], work: Callable[[Responses], Result], progress: Progress = silent
) -> tuple[dict[str, Result], list[Remark]]:
    """The results by label, and a remark on each sample that has none. No remark holds a person's id."""

    def attempt(model: Responses, _: Progress) -> Result:
        try:
            return work(model)
        except PairingError as error:
            raise PsycoreError(error.without_ids) from None

    outcomes, failures = each_sample(models, attempt, progress=progress)
    remarks = [Remark(each.subject, "caution", each.text, "Could not be set beside the people.") for each in failures]
    return {outcome.label: outcome.result for outcome in outcomes}, remarks


def agreements(
    people: Responses, twins: Sequence[Responses], settings: AnalysisSettings, progress: Progress = silent
) -> tuple[dict[str, TwinAgreement], list[Remark]]:
    """`compare_twins` for each sample of twins, with the study's choices."""
    seen = [name for name in settings.twins.seen if name in people.groups or name in people.answers]
    return each_model(twins, lambda model: compare_twins(people, model, seen=seen, seed=settings.seed), progress)


def agreement_section(
    people: Responses, twins: Sequence[Responses], settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """Does each twin answer like its own person, and better than two baselines do?"""
    key, title = "twin_agreement", "Person by person"
    found, failures = agreements(people, twins, settings, progress)
    if not found:
        return Section(key, title, "The twins could not be paired with people", findings=findings_of(failures))
    found = dict(sorted(found.items(), key=lambda entry: -entry[1].overall["estimate"].fillna(-1)["correlation"]))
    remarks = [remark for label, each in found.items() for remark in _remarks(label, each)] + failures
    if not settings.twins.seen:
        text = "What the model saw is not on record. If it saw more than the regression did, that is too easy to beat."
        remarks += [Remark(label, "info", text) for label, each in found.items() if not records_seen(each.pairs.twins)]
    items = {label: each.items.dropna(subset="accuracy") for label, each in found.items()}
    constructs = {label: each.constructs.dropna(subset="accuracy") for label, each in found.items()}
    seen = {listed(each.seen, most=8) or "nothing" for each in found.values()}
    note = (
        "Accuracy is 1 less the mean gap as a share of the scale's range, and spread the twins' SD over the people's. "
        f"The regression is a ridge, cross-validated in {FOLDS} folds, on "
        f"{seen.pop() if len(seen) == 1 else 'what each model saw'}."
    )
    by_construct = Table(
        "Agreement on each construct", long_table(constructs, "Construct", _COLUMNS), note, 2, "twin_constructs"
    )
    by_item = long_table(items, "Item", _COLUMNS | {"exact": "Exactly right"})
    by_item = with_wording_column(by_item, by_item["Item"], people.instrument)
    return Section(
        key,
        title,
        _headline(found),
        "A twin is a model that answers as one particular person. A correlation of 1 would mean that it tells people "
        "apart perfectly, and 0 that anyone else's twin would do as well.",
        findings_of(remarks),
        (*_correlation_charts(found, people.instrument), _accuracy_chart(found)),
        (
            *[by_construct] * bool(len(by_construct.data)),
            Table("Agreement on each question", by_item, note, 2, "twin_items", "supplement"),
            remarks_table(key, remarks),
        ),
        ("Twin", "Shuffled twins", "Spread"),
    )


def _strength(found: TwinAgreement) -> str:
    """The one verdict on how well twins follow their people. Empty if they do not clearly do so."""
    correlation, low, _ = found.overall.loc["correlation"]
    if not low > 0:
        return ""
    return "closely" if correlation >= _CLOSE else "moderately" if correlation >= _MODERATE else "only weakly"


def _headline(found: dict[str, TwinAgreement]) -> str:
    label, best = next(iter(found.items()))
    correlation, who = best.overall.loc["correlation", "estimate"], "The best twins" if len(found) > 1 else "The twins"
    if pd.isna(correlation):
        return f"{label} picks the person's own option {best.items['accuracy'].mean():.0%} of the time"
    if not (strength := _strength(best)):
        return f"{who} follow their own person no better than anyone else's twin would"
    return f"{who} follow their own person {strength}: a correlation of {correlation:.2f}"


def _remarks(label: str, found: TwinAgreement) -> list[Remark]:
    (correlation, low, high), (lead, least, most) = found.overall.to_numpy()
    means, strength = found.items.mean(), _strength(found)
    uneven = found.items.dropna(subset="accuracy")["pairs"].nunique() > 1
    pairs = counted(int(found.items["pairs"].max()), "pair") + " or fewer" * uneven
    text = (
        f"On {pairs}, accuracy is {means['accuracy']:.0%}, against "
        f"{means['shuffled_accuracy']:.0%} for shuffled twins and {means['regression_accuracy']:.0%} for a regression "
        f"on {listed(found.seen, most=4) or 'nothing, which is the average answer'}."
    )
    status: Status = "info"
    gist = "Judged on accuracy alone."
    if pd.notna(correlation):
        status = "fail" if not strength else "pass" if correlation >= _CLOSE and least > 0 else "caution"
        rival = "above" if least > 0 else "below" if most < 0 else "not clearly different from"
        gist = f"They follow their own person {strength or 'no better than shuffled twins do'}."
        text = (
            f"The mean correlation is {correlation:z.2f} ({low:z.2f} to {high:z.2f}), {rival} the regression's "
            f"{correlation - lead:z.2f}. {text}"
        )
    remarks = [Remark(label, status, text, gist)]
    if (spread := found.items["spread"].median()) < _NARROW:
        text = f"The twins are too alike: on a typical question their spread is {spread:.0%} of the people's."
        remarks.append(Remark(label, "caution", text, "The twins are more alike than the people."))
    if found.notes:
        remarks.append(Remark(label, "info", " ".join(found.notes), "Some ids or questions could not be used."))
    return remarks


def _correlation_charts(found: dict[str, TwinAgreement], instrument: Instrument) -> list[Chart]:
    """The constructs and the items that stand alone or, where those are too many, the best and the worst."""
    alone = [item.id for item in instrument.standalone]
    tables = {
        label: pd.concat([each.constructs, each.items.loc[alone].drop(each.constructs.index, errors="ignore")])
        for label, each in found.items()
    }
    order = pd.concat(tables.values())["correlation"].groupby(level=0).max().dropna().sort_values(ascending=False).index
    which = ""
    if len(order) > 2 * _MOST_DRAWN:
        order, which = order[:_MOST_DRAWN].append(order[-_MOST_DRAWN:]), ", at its best and its worst"
    if order.empty:
        return []
    tables = {
        label: t.loc[order].rename(index=lambda name: outcome_name(instrument, name)) for label, t in tables.items()
    }
    data = dots(tables, "correlation", "low", "high")
    title, axis = f"How closely twins follow their own person{which}", "Correlation, with its 95% interval"
    lines = (Threshold(0, _SHUFFLED),)
    if len(found) > 1:
        means = dots(
            {label: each.overall.loc[["correlation"]] for label, each in found.items()}, "estimate", "low", "high"
        )
        overall = "How closely each model's twins follow their own person, over all questions"
        return [
            Bars(overall, means.assign(category=means["series"]), axis, thresholds=lines),
            by_sample(title, data, axis, thresholds=lines),
        ]
    data = pd.concat([data, dots({_REGRESSION: next(iter(tables.values()))}, "regression_correlation")])
    return [Bars(title, data, axis, thresholds=lines, baselines=(_REGRESSION,))]


def _accuracy_chart(found: dict[str, TwinAgreement]) -> Bars:
    rows = []
    for label, each in found.items():
        means = 100 * each.items.mean()
        rows += [
            (label, label, means["accuracy"]),
            (label, _SHUFFLED, means["shuffled_accuracy"]),
            (label, _REGRESSION, means["regression_accuracy"]),
        ]
    data = pd.DataFrame(rows, columns=["category", "series", "value"])
    return Bars(
        "Accuracy, beside two baselines", data, "Percent, over all questions", baselines=(_SHUFFLED, _REGRESSION)
    )
