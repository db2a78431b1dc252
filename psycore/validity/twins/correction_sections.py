"""Corrected means, group differences and paths, in words."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, counted
from psycore.progress import Progress, silent
from psycore.results import Bars, Finding, Section, Table, Threshold
from psycore.storage.cache import cached
from psycore.survey.instrument import Instrument
from psycore.survey.quoting import with_wording_column
from psycore.survey.responses import Responses
from psycore.validity.comparison.groups import blank_notes, group_value, split_groups
from psycore.validity.criteria import row_name
from psycore.validity.settings import DEFAULTS, AnalysisSettings
from psycore.validity.twins.correction import CorrectedEstimates, corrected_estimates
from psycore.validity.twins.options import FEWEST_PAIRS
from psycore.validity.twins.outcomes import construct_outcomes, outcome_in_words, outcome_name
from psycore.validity.twins.pairing import PairingError, pair_up
from psycore.validity.twins.planning import WORTHWHILE

_MOST_DRAWN = 10
_FEW_RESAMPLES = 20
"""For estimates whose intervals are not shown."""
_CORRECTED, _EVERYONE = "Corrected", "All with a twin"
_COLUMNS = {
    "estimate": "Corrected",
    "low": "95% low",
    "high": "95% high",
    "people_estimate": "People alone",
    "people_low": "People's low",
    "people_high": "People's high",
    "twins_estimate": "Twins alone",
    "everyone": _EVERYONE,
    "n": "People",
    "effective_n": "Effective people",
    "weight": "Weight on twins",
}
Pick = Callable[[CorrectedEstimates], pd.DataFrame]


@dataclass(frozen=True)
class _Estimates:
    used: CorrectedEstimates
    everyone: CorrectedEstimates | None
    """In a trial, the estimates from all the people, of whom `used` has a random few."""


def means_section(
    people: Responses, twins: Responses, settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """Each item's and construct's mean, from the people and their twins together."""
    return _section("means", "Outcome", people, twins, settings, lambda found: found.means)


def differences_section(
    people: Responses, twins: Responses, by: str, settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """Each group of `by` less the reference group."""
    wanted = settings.comparison.against if by == settings.comparison.by else ""
    against = group_value(split_groups(people, by, wanted)[0])

    def pick(found: CorrectedEstimates) -> pd.DataFrame:
        return found.differences(by, against)

    notes = [f"Each difference is a group of {by} less “{against}”.", *blank_notes(people, by)]
    return _section("differences", "Outcome", people, twins, settings, pick, " ".join(notes))


def paths_section(
    people: Responses, twins: Responses, settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """The model's paths, from the people and their twins together."""

    def pick(found: CorrectedEstimates) -> pd.DataFrame:
        return found.estimate_paths(progress=progress)

    note = "The twins' own paths are between the plain means of their items."
    return _section("paths", "Path", people, twins, settings, pick, note)


@cached
def _estimates(people: Responses, twins: Responses, settings: AnalysisSettings) -> _Estimates:
    """Where every twin has a person there is nothing to add, so the method is tried out on a few of the people."""
    pairs = pair_up(people, twins)
    if pairs.further >= FEWEST_PAIRS or pairs.count < 4 * FEWEST_PAIRS:
        return _Estimates(corrected_estimates(people, twins, settings), None)
    paired = np.flatnonzero((pairs.twin_rows[: len(people)] >= 0) & pairs.asked)
    count = min(settings.twins.trial_people, len(paired) // 2)
    kept = np.isin(np.arange(len(people)), np.random.default_rng(settings.seed).choice(paired, count, replace=False))
    # The rest keep the answers that the model saw, as the members of a panel would.
    few = replace(people, answers=people.answers.mask(np.outer(~kept, pairs.twins.answers.notna().any())))
    return _Estimates(
        corrected_estimates(few, twins, settings),
        CorrectedEstimates(pair_up(people.take(paired), twins), replace(settings, resamples=_FEW_RESAMPLES)),
    )


def _touches(twins: Responses, path: tuple[str, str]) -> bool:
    """Whether the twins may bear on a path. Between two constructs that they left out, any gain is the people's own."""
    answered = twins.answers.notna().any()
    left_out = {each.id for each in twins.instrument.constructs if not answered[list(each.item_ids)].any()}
    return not set(path) <= left_out


def _section(
    what: str, row: str, people: Responses, twins: Responses, settings: AnalysisSettings, pick: Pick, note: str = ""
) -> Section:
    key, title = f"corrected_{what}", f"Corrected {what}"
    try:
        found = _estimates(people, twins, settings)
        table = pick(found.used).dropna(subset="estimate")
        if what != "paths":
            table = table[table.index.get_level_values("outcome").isin(found.used.predicted)]
        else:
            table = table[[_touches(twins, path) for path in table.index]]
        if table.empty and what == "paths":
            raise PsycoreError("The twins predict no construct that is on a path. Have them predict one.")
        if table.empty:
            raise PsycoreError(f"No group has {FEWEST_PAIRS} people who answered. Add people, or choose larger groups.")
        if found.everyone:
            table["everyone"] = pick(found.everyone)["people_estimate"]
    except PsycoreError as error:
        finding = Finding(error.without_ids if isinstance(error, PairingError) else str(error), "caution", twins.label)
        return Section(key, title, f"The {what} could not be corrected", findings=(finding,))
    names = [_name(people, each, what) for each in table.index]
    shown = table[[name for name in _COLUMNS if name in table]].rename(columns=_COLUMNS).reset_index(drop=True)
    shown.insert(0, row, [row_name(each, link="→" if what == "paths" else "·") for each in table.index])
    shown["Effective people"] = shown["Effective people"].round().astype(int)
    if what != "paths":
        shown = with_wording_column(shown, table.index.get_level_values("outcome"), people.instrument)
    gains, count = table["effective_n"] / table["n"], int(table["n"].median())
    worth = round(count * gains.median())
    if gains.median() < 1 + WORTHWHILE:
        claim = f"the twins add next to nothing to {count:,} people's {what}, in most cases"
    else:
        claim = f"{count:,} people and the twins give a typical {what[:-1]} as precise as {worth:,} people would"
    return Section(
        key,
        title,
        f"In a trial, {claim}" if found.everyone else claim[0].upper() + claim[1:],
        "The people's own estimate is moved by what the further twins add, as far as the twins have earned trust. The "
        "intervals stay valid however wrong the twins are, if the people are a random part of those with a twin.",
        _findings(found, table, what, note),
        (_chart(table.set_axis(names), people, twins, what, _drawn(table, people)),),
        (
            Table(
                title, shown, f"With {twins.label}. {note}".strip(), 2, key, "main" if what == "paths" else "supplement"
            ),
        ),
        ("Prediction-powered inference", "Effective people", "Weight on twins"),
    )


def _findings(found: _Estimates, table: pd.DataFrame, what: str, note: str) -> tuple[Finding, ...]:
    pairs, findings = found.used.pairs, []
    if found.everyone:
        held = table["everyone"].between(table["low"], table["high"]).sum()
        text = (
            f"Every twin's person answered, so {pairs.asked.sum():,} people were drawn at random and the rest stand in "
            f"as {counted(pairs.further, 'further twin')}. The corrected interval holds the value from all "
            f"{len(found.everyone.pairs.people):,} people with a twin for {held} of {len(table)} {what}."
        )
        findings.append(Finding(text, "info", "A trial"))
    best = int((table["effective_n"] / table["n"]).to_numpy().argmax())
    effective, count = table["effective_n"].iloc[best], table["n"].iloc[best]
    if effective >= count * (1 + WORTHWHILE):
        name = _name(pairs.people, table.index[best], what, outcome_in_words)
        text = f"The twins help most with {name}, where {count:,} people count as {effective:,.0f}."
        findings.append(Finding(text, "info", pairs.twins.label))
    else:
        findings.append(Finding(f"The twins are worth next to nothing for these {what}.", "caution", pairs.twins.label))
    if "twins_estimate" in table:
        outside = (table["twins_estimate"] < table["low"]) | (table["twins_estimate"] > table["high"])
        if outside.mean() > 0.2:
            text = f"Taken for people, the twins would miss the interval for {outside.sum()} of {len(table)} {what}."
            findings.append(Finding(text, "caution", pairs.twins.label))
    findings += [Finding(text, "caution", pairs.twins.label) for text in found.used.notes]
    return (*findings, *[Finding(note)] * (what == "differences"))


def _name(people: Responses, row: object, what: str, named: Callable[[Instrument, str], str] = outcome_name) -> str:
    instrument = people.instrument
    if what == "paths":
        return row_name(row, instrument.model.names)
    return f"{row[0]} · {named(instrument, row[1])}" if isinstance(row, tuple) else named(instrument, str(row))


def _drawn(table: pd.DataFrame, people: Responses) -> np.ndarray:
    """The places of the rows to draw: every path, the constructs' means, or the largest differences."""
    if table.index.names[0] == "group":
        return np.argsort(-(table["estimate"] / table["se"]).abs().fillna(0).to_numpy())[:_MOST_DRAWN]
    constructs = table.index.isin(construct_outcomes(people.instrument).values()) if table.index.nlevels == 1 else []
    return (np.flatnonzero(constructs) if any(constructs) else np.arange(len(table)))[: 2 * _MOST_DRAWN]


def _chart(table: pd.DataFrame, people: Responses, twins: Responses, what: str, drawn: np.ndarray) -> Bars:
    rows, parts = table.iloc[drawn], []
    series = {_CORRECTED: "", people.label: "people_", twins.label: "twins_"}
    for name, prefix in series.items():
        if f"{prefix}estimate" in rows:
            own = rows.reindex(columns=[prefix + column for column in ("estimate", "low", "high")])
            parts.append(own.set_axis(["value", "low", "high"], axis=1).assign(category=rows.index, series=name))
    if "everyone" in rows:
        parts.append(pd.DataFrame({"category": rows.index, "series": _EVERYONE, "value": rows["everyone"]}))
    return Bars(
        f"The {what}, corrected and from each source alone"
        + f" ({len(rows)} of {len(table)} shown)" * (len(rows) < len(table)),
        pd.concat(parts, ignore_index=True),
        f"{what.capitalize().removesuffix('s')}, with its 95% interval",
        thresholds=() if what == "means" else (Threshold(0, "None"),),
        baselines=(_EVERYONE,),
    )
