"""The Results on whether the models reproduce the people's effects and answers, and on what they are worth."""

from collections.abc import Iterator

import pandas as pd

from psycore.report.apa import bounded, count_of, decimal, interval, p_cell, series, span
from psycore.report.manuscript.draft import MOST_ROWS, MOST_TOLD, Manuscript
from psycore.results import Bars, Table
from psycore.survey.quoting import quoted_item

_SHARE = "Share of the effects"
_AGREEMENT = {
    "Correlation": "r",
    "Regression's correlation": "Regression r",
    "Accuracy": "Accuracy",
    "Shuffled accuracy": "Shuffled",
    "Spread": "Spread",
}
_AGREEMENT_NOTE = (
    "r = correlation between participants and their twins; Regression r = that of a cross-validated regression on what "
    "the model saw; Accuracy = 1 less the mean gap as a share of the scale's range; Shuffled = accuracy with twins "
    "assigned at random; Spread = the twins' SD over the participants'."
)


def write_twins(draft: Manuscript) -> None:
    """Effects first, and then each person beside their twin."""
    if "effects" in draft.sections or "subgroup_gaps" in draft.sections:
        draft.heading("Effects in People and in Models")
        for key in ("effects", "subgroup_gaps"):
            draft.paragraph(_effects(draft, key) if key in draft.sections else ())
    for key in draft.sections:
        draft.paragraph(_variation(draft, key) if key.startswith("factor_variation") else ())
    constructs = draft.data("twin_agreement", "twin_constructs")
    rows = draft.data("twin_agreement", "twin_items") if constructs is None else constructs
    if rows is not None:
        draft.heading("Language-Model Twins")
        kind = rows.columns[0].lower()
        draft.paragraph(
            f"Across {kind}s{' and models' * (rows['Sample'].nunique() > 1)}, the correlation between participants "
            f"and their twins was {span(rows['Correlation'])} ({draft.table(_agreement(draft, rows))})",
            _worth(draft),
        )


def _agreement(draft: Manuscript, rows: pd.DataFrame) -> Table:
    """A row for each construct and model or, if that would pass a page, for each model."""
    first, note = rows.columns[0], _AGREEMENT_NOTE
    if len(rows) > MOST_ROWS:
        by_model = rows.groupby("Sample", sort=False)
        data = by_model[list(_AGREEMENT)].mean().map(bounded).rename(columns=_AGREEMENT).reset_index()
        ends = zip(by_model["Correlation"].min(), by_model["Correlation"].max(), strict=True)
        data.insert(1, "Pairs", by_model["Pairs"].max().to_numpy())
        data.insert(3, "Range of r", [f"{bounded(low)} to {bounded(high)}" for low, high in ends])
        note = f"Means over {count_of(rows[first].nunique(), first.lower())}; Pairs is the most for any. {note}"
    else:
        data = rows[[first, "Sample", "Pairs"]].assign(
            **{first: rows[first].map(draft.inputs.name)},
            **{new: rows[old].map(bounded) for old, new in _AGREEMENT.items()},
        )
        data.insert(4, "95% CI", [interval(*ends) for ends in zip(rows["95% low"], rows["95% high"], strict=True)])
        if rows["Sample"].nunique() == 1:
            data, note = data.drop(columns="Sample"), f"{rows['Sample'].iloc[0]}. {note}"
    return Table("Agreement of Participants and Their Twins", data, note, key="twins")


def _worth(draft: Manuscript) -> Iterator[str]:
    if (section := draft.sections.get("twin_worth")) and section.charts and isinstance(section.charts[0], Bars):
        chart, outcome = section.charts[0], draft.inputs.settings.twins.outcome
        best, several = chart.data.iloc[0], chart.data["series"].nunique() > 1
        table = next(each for each in section.tables if each.key == "twin_worth")
        design = table.note.rstrip(".")
        on = draft.inputs.name(outcome) if outcome in set(table.data["Outcome"]) else ""
        yield (
            "The twins would add no precision to a new study's means"
            if best["value"] < 0.05
            else (
                f"{design}, the twins{f' of the best model, {best.series},' * several} would add as much precision on "
                f"{on or 'the median outcome'} as {best['value']:,.1f} more people"
            )
        )
    if (paths := draft.data("corrected_paths", "corrected_paths")) is not None and len(paths):
        low, high = (f"{value:,.0f}" for value in paths["Effective people"].agg(["min", "max"]))
        yield (
            f"For the path coefficients, {paths['People'].max():,} people and the twins were as precise as "
            f"{low if low == high else f'between {low} and {high}'} people"
        )


def _outcome(draft: Manuscript, key: str, *, quoted: bool = True) -> str:
    """A construct by its name, or an item with its whole wording."""
    instrument = draft.inputs.instrument
    if key in instrument.model.names or key not in instrument.items:
        return draft.inputs.name(key)
    return quoted_item(instrument, key) if quoted else instrument.items[key].text or key


def _percent(share: float) -> str:
    return f"{decimal(100 * share, decimals=0)}%"


def _effects(draft: Manuscript, key: str) -> Iterator[str]:
    settings, section = draft.inputs.settings, draft.sections[key]
    overall = next((table.data for table in section.tables if table.key.endswith("_overall")), None)
    variable = draft.inputs.name(settings.twins.condition if key == "effects" else settings.comparison.by)
    if (effects := draft.data(key, key)) is not None and effects["People's effect"].notna().any():
        row = effects.loc[effects["People's effect"].abs().idxmax()]
        ends = (decimal(row[name]) for name in ("People's effect", "People's low", "People's high"))
        outcome = _outcome(draft, row["Outcome"])
        yield (
            f"Among the participants, the largest difference by {variable} was on {outcome} "
            f"in the group “{row['Group']}”, "
        ) + "{} SD, 95% CI [{}, {}]".format(*ends)
        rows = effects[
            ~effects["Outcome"].isin(
                draft.inputs.instrument.construct_of.keys() - draft.inputs.instrument.model.names.keys()
            )
        ]
        if 0 < len(rows) <= MOST_ROWS:
            note = next(table.note for table in section.tables if table.key == key).partition(", with 95%")[0]
            which = (
                "each difference" if len(rows) == len(effects) else "the differences, with items pooled by construct"
            )
            yield f"{draft.table(_effects_table(draft, rows, variable, note, key))} gives {which}"
    if overall is None or _SHARE not in overall or overall[_SHARE].isna().all():
        yield section.headline
        return
    shares = [
        f"{_percent(row[_SHARE])} in {row['Sample']}, 95% CI [{_percent(row['95% low'])}, {_percent(row['95% high'])}]"
        for _, row in overall.dropna(subset=_SHARE).sort_values(_SHARE).iterrows()
    ]
    told = f"lowest at {shares[0]}, and highest at {shares[-1]}" if len(shares) > MOST_TOLD else "; ".join(shares)
    yield f"Over all outcomes, the share of the participants' differences that a model reproduced was {told}"


def _effects_table(draft: Manuscript, rows: pd.DataFrame, variable: str, note: str, key: str) -> Table:
    def estimates(value: str, whose: str) -> list[str]:
        figures = rows[[value, f"{whose} low", f"{whose} high"]].map(decimal)
        return ["{} [{}, {}]".format(*row) if row[0] else "" for row in figures.itertuples(index=False)]

    named = {name: rows[name].to_list() for name in ("Group", "Sample") if rows[name].nunique() > 1}
    data = pd.DataFrame(
        {
            "Outcome": [_outcome(draft, key, quoted=False) for key in rows["Outcome"]],
            **named,
            "Participants": estimates("People's effect", "People's"),
            "Model": estimates("Model's effect", "Model's"),
            "Gap": estimates("Gap", "Gap's"),
            "p": list(map(p_cell, rows["Corrected p"])),
        }
    )
    alone = "".join(f"{name}: {rows[name].iloc[0]}. " for name in ("Sample", "Group") if name not in named)
    note = f"{alone}{note}, with 95% confidence intervals. p is that of the gap, after Holm's correction."
    return Table(f"Differences by {variable} in Participants and in Models", data, note, key=f"{key}_compared")


def _variation(draft: Manuscript, key: str) -> Iterator[str]:
    table = next((each for each in draft.sections[key].tables if each.key == "factor_variation"), None)
    if table is None:
        yield draft.sections[key].headline
        return
    shares = table.data.drop(columns=["Outcome", "Respondents", "Combinations of factors"], errors="ignore").median()
    each = series(f"{share:.1f}% for {str(name).lower()}" for name, share in shares.items())
    yield f"In the models' answers to the median outcome, the share of variance explained (ω²) was {each}"
