"""Experiments and subgroups, in words: whose effects a model has, and what its answers depend on."""

from collections.abc import Sequence

import pandas as pd

from psycore.errors import PsycoreError, listed
from psycore.progress import Progress, silent
from psycore.results import Bars, Chart, Heatmap, Section, Status, Table, Threshold
from psycore.survey.quoting import with_wording_column
from psycore.survey.responses import Responses
from psycore.validity.comparison.groups import blank_notes
from psycore.validity.comparison.remarks import Remark, by_sample, dots, findings_of, remarks_table
from psycore.validity.settings import DEFAULTS, AnalysisSettings
from psycore.validity.twins.agreement_section import each_model
from psycore.validity.twins.effects import Effects, Pattern, compare_effects
from psycore.validity.twins.outcomes import construct_outcomes, outcome_in_words, outcome_name
from psycore.validity.twins.variation import COMBINATIONS, RESPONDENTS, Cell, variation_by_factor

_MOST_DRAWN = 10
_NOTABLE_SHARE = 0.01
_STATUSES: dict[Pattern, Status] = {"reproduces": "pass", "no effect": "info", "reverses": "fail"}
_CLAIMS: dict[Pattern, str] = {
    "reproduces": "reproduce{s} the people's {what}",
    "exaggerates": "exaggerate{s} the people's {what}",
    "flattens": "flatten{s} the people's {what}",
    "reverses": "reverse{s} the people's {what}",
    "invents": "show{s} {what} that the people do not",
    "unclear": "may or may not reproduce the people's {what}",
    "no effect": "show{s} no {what} clearly beyond the people's",
}
_COLUMNS = {
    "people": "People's effect",
    "people_low": "People's low",
    "people_high": "People's high",
    "model": "Model's effect",
    "model_low": "Model's low",
    "model_high": "Model's high",
    "gap": "Gap",
    "gap_low": "Gap's low",
    "gap_high": "Gap's high",
    "gap_p": "Corrected p",
    "pattern": "Pattern",
}


def effects_section(
    people: Responses,
    models: Sequence[Responses],
    variable: str,
    settings: AnalysisSettings = DEFAULTS,
    *,
    subgroups: bool = False,
    progress: Progress = silent,
) -> Section:
    """The people's effect of `variable` beside each model's. With `subgroups`, it speaks of gaps between groups."""
    key, title = ("subgroup_gaps", f"Gaps by {variable}") if subgroups else ("effects", f"The effect of {variable}")
    what = f"gaps by {variable}" if subgroups else f"effects of {variable}"
    against = settings.comparison.against if variable == settings.comparison.by else ""
    found, failures = each_model(
        models, lambda m: compare_effects(people, m, variable, against, settings.seed), progress
    )
    if not found:
        return Section(key, title, f"The {what} could not be compared", findings=findings_of(failures))
    fullest = max(found.values(), key=lambda each: len(each.table))
    remarks = [
        _people_remark(people, fullest, variable),
        *(_model_remark(label, each, people, what) for label, each in found.items()),
        *failures,
        *(Remark(people.label, "caution", text) for text in blank_notes(people, variable)),
    ]
    data = pd.concat({label: each.table[list(_COLUMNS)] for label, each in found.items()}, names=["Sample"])
    data = data.rename(columns=_COLUMNS).rename_axis(["Sample", "Group", "Outcome"]).reset_index()
    data = with_wording_column(data, data["Outcome"], people.instrument)
    statuses = data["Pattern"].map(lambda pattern: _STATUSES.get(pattern, "caution")).to_frame()
    ratios = pd.DataFrame(
        [(label, *each.ratio, each.pattern) for label, each in found.items()],
        columns=["Sample", "Share of the effects", "95% low", "95% high", "Pattern"],
    )
    overall = pd.DataFrame({"Pattern": [_STATUSES.get(each.pattern, "caution") for each in found.values()]})
    note = (
        f"Each group less “{fullest.against}”, in the people's standard deviations, with 95% intervals. A row's "
        "pattern follows its own intervals, so among many rows a few will show one by chance."
    )
    return Section(
        key,
        title,
        _headline(found, what),
        "A model that widens the gaps between groups is stereotyping them, and one that narrows them is ignoring them."
        if subgroups
        else f"A model can stand in for people only if {variable} moves it as it moves them. The gap is the model's "
        "effect less the people's.",
        findings_of(remarks),
        _charts(found, fullest, people, ratios.dropna()),
        (
            Table(
                "How much of the people's effects each model has",
                ratios.dropna(axis=1, how="all"),
                "",
                2,
                f"{key}_overall",
                statuses=overall,
            ),
            Table("The people's effect beside each model's", data, note, 2, key, "supplement", statuses),
            remarks_table(key, remarks),
        ),
        ("Share of the effects", "Corrected p"),
    )


def variation_section(cells: Sequence[Cell], *, key: str = "factor_variation") -> Section:
    """How much of the variation in the answers is due to each factor of one experiment."""
    title = "What the answers depend on"
    try:
        shares = variation_by_factor(cells)
    except PsycoreError as error:
        return Section(key, title, "The variation could not be split", str(error))
    if shares.empty:
        return Section(key, title, "The answers do not vary, so no factor explains anything")
    instrument = cells[0][1].instrument
    is_construct = shares.index.isin(construct_outcomes(instrument).values())
    means = shares[~is_construct].mean()
    factors = means.drop([RESPONDENTS, COMBINATIONS]).sort_values(ascending=False)
    remarks = [
        Remark(
            str(name).capitalize(),
            "info",
            f"Explains {share:.0%} of the variation in a typical answer, and at most {shares[name].max():.0%}, in "
            f"{outcome_in_words(instrument, str(shares[name].idxmax()))}."
            if shares[name].max() >= _NOTABLE_SHARE
            else "Explains under 1% of the variation in every answer.",
        )
        for name, share in factors.items()
    ]
    headline = f"Of the factors, the {factors.index[0]} explains most: {factors.iloc[0]:.0%} of the variation"
    if factors.iloc[0] < _NOTABLE_SHARE:
        headline = f"A typical answer hardly depends on the {listed(factors.index, last='or')}"
    order = [*factors.index, COMBINATIONS, RESPONDENTS]
    bars = pd.DataFrame(
        {"category": [name.capitalize() for name in order], "series": "Share", "value": 100 * means[order].to_numpy()}
    )
    matrix = (shares[is_construct] if is_construct.any() else shares).head(2 * _MOST_DRAWN)[order[:-1]]
    matrix = matrix.rename(index=lambda name: outcome_name(instrument, name), columns=str.capitalize)
    table = (100 * shares[order]).rename(columns=str.capitalize).rename_axis("Outcome").reset_index()
    return Section(
        key,
        title,
        headline,
        "A condition is meant to move the answers. A prompt, a temperature or a method that moves them as much is a "
        "choice on which the results hang.",
        findings_of(remarks),
        (
            Bars("Share of the variation in a typical answer", bars, "Percent", "bars", limits=(0, 100)),
            Heatmap("Share of the variation in each outcome", matrix, "Share", (0, max(matrix.max().max(), 0.1))),
        ),
        (
            Table(
                "Percent of the variation due to each factor",
                table,
                f"Omega squared, over {len(cells)} cells.",
                1,
                key,
                "supplement",
            ),
        ),
        ("Omega squared",),
    )


def _claim(pattern: Pattern, what: str, *, several: bool = False) -> str:
    return _CLAIMS[pattern].format(s="" if several else "s", what=what)


def _headline(found: dict[str, Effects], what: str) -> str:
    patterns = pd.Series([each.pattern for each in found.values()]).value_counts()
    pattern, count = patterns.index[0], patterns.iloc[0]
    if len(found) > 1 and (pattern, count) == ("no effect", len(found)):
        return f"No model shows {what} clearly beyond the people's"
    if len(found) > 1:
        who = "Every model" if count == len(found) else f"{count} of {len(found)} models"
        return f"{who} {_claim(pattern, what, several=1 < count < len(found))}"
    ratio = next(iter(found.values())).ratio[0]
    size = f", to {ratio:.0%} of their size" if pattern in ("flattens", "exaggerates") and ratio > 0 else ""
    return f"The model {_claim(pattern, what)}{size}"


def _people_remark(people: Responses, found: Effects, variable: str) -> Remark:
    if found.clear.empty:
        return Remark(people.label, "info", f"No answer clearly differs by {variable}.")
    (group, outcome), row = found.clear.index[0], found.clear.iloc[0]
    count, total = (table.index.get_level_values("outcome").nunique() for table in (found.clear, found.table))
    text = (
        f"{count} of {total} outcomes clearly {'differs' if count == 1 else 'differ'} by {variable}. The largest of "
        f"these gaps is on {outcome_in_words(people.instrument, outcome)}, where “{group}” is "
        f"{abs(row['people']):.2f} SD {'above' if row['people'] > 0 else 'below'} “{found.against}”."
    )
    return Remark(people.label, "info", text)


def _model_remark(label: str, found: Effects, people: Responses, what: str) -> Remark:
    claim, (ratio, low, high) = _claim(found.pattern, what), found.ratio
    gist = f"{claim[0].upper()}{claim[1:]}."
    text = (
        gist
        if pd.isna(ratio)
        else f"{gist} Where the people have one, it has {ratio:z.0%} of it ({low:z.0%} to {high:z.0%})."
    )
    if len(rows := found.invented if found.pattern == "invents" else found.clear):
        row, outcome = rows.iloc[0], rows.index[0][1]
        text += (
            f" On {outcome_in_words(people.instrument, outcome)} it has {row['model']:z.2f} SD "
            f"for the people's {row['people']:z.2f}, a gap of {row['gap']:z.2f} ({row['gap_low']:z.2f} to "
            f"{row['gap_high']:z.2f})."
        )
    return Remark(label, _STATUSES.get(found.pattern, "caution"), text, gist)


def _charts(found: dict[str, Effects], fullest: Effects, people: Responses, ratios: pd.DataFrame) -> tuple[Chart, ...]:
    def size(each: Effects) -> pd.Series:
        return each.table["people" if len(fullest.clear) else "model"].abs()

    rows = pd.concat(map(size, found.values()), axis=1).max(axis=1).nlargest(_MOST_DRAWN).index
    several = fullest.table.index.get_level_values("group").nunique() > 1
    names = [f"{group} · " * several + outcome_name(people.instrument, outcome) for group, outcome in rows]

    def drawn(each: Effects, whose: str) -> pd.DataFrame:
        columns = [whose, f"{whose}_low", f"{whose}_high"]
        return each.table[columns].reindex(rows).set_axis(names).set_axis(["value", "low", "high"], axis=1)

    zero, axis = (Threshold(0, "None"),), "Standard deviations, with the 95% interval"
    effects = {people.label: drawn(fullest, "people")} | {label: drawn(each, "model") for label, each in found.items()}
    gaps = {label: drawn(each, "gap") for label, each in found.items()}
    group = "each group" if several else f"“{rows[0][0]}”"
    charts: list[Chart] = [
        by_sample(
            f"The largest effects: {group} less “{fullest.against}”",
            dots(effects, "value", "low", "high"),
            axis,
            thresholds=zero,
        ),
        by_sample(
            "The gap: the model's effect less the people's", dots(gaps, "value", "low", "high"), axis, thresholds=zero
        ),
    ]
    if len(ratios) > 1:
        data = ratios.iloc[:, :4].set_axis(["category", "value", "low", "high"], axis=1)
        lines = (*zero, Threshold(1, "As in people"))
        title = "How much of the people's effects each model has"
        charts.insert(
            0, Bars(title, data.assign(series=data["category"]), "Share, with its 95% interval", thresholds=lines)
        )
    return tuple(charts)
