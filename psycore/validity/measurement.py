"""The panels on how well the items measure their constructs: loadings and reliability."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from psycore.errors import listed
from psycore.results import Bars, Finding, Heatmap, Section, Table, Threshold
from psycore.validity import checks, criteria
from psycore.validity.analysis import Analysis, Fitted
from psycore.validity.findings import nothing_to_show, sample_sizes, summed_up, with_failures
from psycore.validity.measures import LIMITS, Measures, measures
from psycore.validity.pictures import MOST_SIDE_BY_SIDE, across_samples, gravest_first, lines_of, marks, share_axis
from psycore.validity.sample_tables import construct_names, points, sample_table, stacked, tables, wide
from psycore.validity.verdicts import verdicts

MEASURES = {
    "alpha": "Cronbach's alpha",
    "rho_a": "rho_A",
    "rho_c": "Composite reliability",
    "omega": "Omega",
    "ave": "AVE",
}


def loadings_section(analysis: Analysis) -> Section:
    """Whether each item follows its construct, and no other more."""
    samples = analysis.fitted
    if not samples or (samples[0].fit.model.sizes == 1).all():
        return nothing_to_show(analysis, "loadings", "Loadings", "Every construct is a single item, which loads 1")
    reflective, formative = checks.reflective_items(samples[0].fit), checks.formative_items(samples[0].fit)
    own = measures(analysis)
    statuses = {label: {item: v.status for item, v in each.verdicts.items.items()} for label, each in own.items()}

    def marked(sample: Fitted, table: pd.DataFrame) -> pd.DataFrame:
        """The hover gives the reason too, since an item can fail by its cross-loading alone."""
        found, table = own[sample.label].verdicts.items, marks(sample, "item", table, statuses[sample.label])
        why = [found[item].reason if found[item].status != "pass" else "" for item in table.index]
        return table.assign(detail=["\n".join(filter(None, each)) for each in zip(table["detail"], why, strict=True)])

    headline, findings = summed_up(
        analysis,
        lambda s: own[s.label].verdicts.loadings + own[s.label].verdicts.cross_loadings,
        good="Every item belongs to its construct",
        doubtful=unproven(analysis, "Some items follow their construct only loosely"),
        bad="Some items do not fit their construct",
    )
    beside = ["Construct"]
    loadings = wide(samples, lambda s: own[s.label].loadings["estimate"], "Item", beside=beside)
    loadings.insert(0, "Construct", loadings["Item"].map(samples[0].fit.model.instrument.construct_of))
    marked_cells = wide(
        samples, lambda s: s.fit.loadings.index.to_series().map(statuses[s.label]), "Item", beside=beside
    )
    return Section(
        "loadings",
        "Loadings",
        headline,
        "A loading is the correlation of an item with the construct that it is meant to measure. Higher is better.",
        with_failures(analysis, findings),
        gravest_first(
            across_samples(
                "How closely each item follows its construct",
                samples,
                lambda s: marked(s, own[s.label].loadings.loc[reflective]),
                "Loading",
                thresholds=lines_of(own[samples[0].label].least_loading),
                shares=True,
            ),
            across_samples(
                "What each formative item adds to its construct",
                samples,
                lambda s: marked(s, s.bootstrap.weights.loc[formative]),
                "Weight",
                thresholds=(Threshold(0, "Adds nothing"),),
            ),
        ),
        tables(
            Table("Loadings", loadings, sample_sizes(analysis), key="loadings", statuses=marked_cells.iloc[:, 1:]),
            sample_table(
                "formative_items",
                "Formative items",
                samples,
                lambda s: contributions(s).loc[formative],
                "Item",
                statuses=lambda s: {
                    "Weight": verdicts(s).statuses(criteria.FORMATIVE_WEIGHTS),
                    "VIF": verdicts(s).statuses(criteria.FORMATIVE_VIF),
                },
                place="main",
            ),
            sample_table(
                "loading_intervals", "Loadings with their intervals", samples, lambda s: own[s.label].loadings, "Item"
            ),
            sample_table("weights", "Weights and item VIF", samples, contributions, "Item"),
        ),
        ("Loading", "95% interval", *(("Weight", "VIF") if len(formative) else ())),
    )


def reliability_section(analysis: Analysis) -> Section:
    """Whether the items of each reflective construct agree with each other."""
    samples = analysis.fitted
    if not samples or checks.reflective_constructs(samples[0].fit).empty:
        why = "Reliability applies only to reflective constructs of several items, and there is none"
        return nothing_to_show(analysis, "reliability", "Reliability", why)

    own = measures(analysis)
    shown = [name for name in MEASURES if any(name in each.reliability for each in own.values())]

    def intervals(sample: Fitted) -> pd.DataFrame:
        table = own[sample.label].intervals.reset_index(level="measure")
        return table.assign(measure=table["measure"].map(MEASURES)).rename(columns={"measure": "Measure"})

    headline, findings = summed_up(
        analysis,
        lambda s: own[s.label].verdicts.reliability + own[s.label].verdicts.ave,
        good="The items of each construct agree with each other",
        doubtful=unproven(analysis, "The items of some constructs agree too little"),
        bad="The items of some constructs agree too little",
    )
    explained = across_samples(
        "How much of its items each construct explains",
        samples,
        lambda s: _measured(s, own, "ave"),
        "AVE",
        thresholds=lines_of(criteria.AVE),
        shares=True,
    )
    return Section(
        "reliability",
        "Reliability",
        headline,
        "Items that measure the same construct should get similar answers. Higher is better.",
        with_failures(analysis, [*findings, not_judged(samples[0], "reliability or AVE")]),
        gravest_first(_consistency(analysis, own, [name for name in shown if name != "ave"]), explained),
        (
            sample_table(
                "reliability",
                "Reliability and AVE",
                samples,
                lambda s: own[s.label].reliability.reindex(columns=shown).rename(columns=MEASURES),
                "Construct",
                statuses=lambda s: {MEASURES[name]: own[s.label].verdicts.statuses(LIMITS[name]) for name in shown},
                note=sample_sizes(analysis),
                place="main",
            ),
            sample_table("reliability_intervals", "Reliability with its intervals", samples, intervals, "Construct"),
        ),
        tuple(map(MEASURES.__getitem__, shown)),
    )


def construct_scores(analysis: Analysis) -> pd.DataFrame:
    """Each respondent's standardised scores. Respondents are numbered from 1 in their file's order.

    Any ids are there too, to join the scores to other data, so the table is for a download and never for a report.
    """
    table = stacked(analysis.fitted, lambda s: s.fit.scores.set_axis(s.fit.scores.index + 1), "Respondent")
    if any(sample.responses.ids is not None for sample in analysis.fitted):
        ids = (pd.Series(s.responses.ids, dtype="str").reindex(s.fit.scores.index) for s in analysis.fitted)
        table.insert(2, "Id", pd.concat(ids, ignore_index=True), allow_duplicates=True)
    return table


def contributions(sample: Fitted) -> pd.DataFrame:
    """By item: its weight with the bootstrap's columns, its loading and its VIF."""
    table = sample.bootstrap.weights.rename(columns={"estimate": "Weight"})
    return table.assign(Loading=sample.fit.loadings, VIF=sample.fit.outer_vif)


def reliabilities(sample: Fitted) -> pd.DataFrame:
    """By reflective construct: the fit's own reliabilities and AVE, under readable names."""
    return sample.fit.reliability[sample.fit.model.reflective].rename(columns=MEASURES)


def not_judged(sample: Fitted, by: str) -> Finding:
    """A note on the constructs that these criteria do not apply to. It is empty if there is none."""
    model, names = sample.fit.model, sample.fit.reliability.index
    called = construct_names(sample.fit.instrument)
    kinds = {"formative": names[model.formative], "single-item": names[model.sizes == 1]}
    parts = [
        f"{kind} constructs ({', '.join(map(called.__getitem__, ids))})" for kind, ids in kinds.items() if len(ids)
    ]
    return Finding(f"Not judged by {by}: {' and '.join(parts)}." if parts else "")


def unproven(analysis: Analysis, otherwise: str) -> str:
    """The headline for a caution, which may be due to the rows that the results rest on and not to the figures."""
    doubted = [bool(verdicts(sample).doubt) for sample in analysis.fitted]
    if not any(doubted):
        return otherwise
    return "These figures rest on unusual respondents" if all(doubted) else "These figures call for caution"


def _measured(sample: Fitted, by_label: Mapping[str, Measures], measure: str) -> pd.DataFrame:
    own = by_label[sample.label]
    resampled = measure in own.intervals.index.get_level_values("measure")
    table = own.intervals.xs(measure, level="measure") if resampled else own.reliability[measure].dropna()
    return marks(sample, "construct", table, own.verdicts.statuses(LIMITS[measure]))


def _consistency(analysis: Analysis, own: Mapping[str, Measures], shown: list[str]) -> Bars | Heatmap:
    samples, title = analysis.fitted, "How well the items agree"
    if len(samples) > MOST_SIDE_BY_SIDE:

        def lowest(sample: Fitted) -> pd.DataFrame:
            found, limits = own[sample.label], [LIMITS[name] for name in shown]
            values = found.reliability.filter(shown).min(axis=1)
            return marks(sample, "construct", values, found.verdicts.statuses(*limits))

        kinds = listed(LIMITS[name].noun for name in shown)
        return across_samples(f"{title}: the lowest of {kinds}", samples, lowest, "Reliability")
    names, panels = construct_names(analysis.instrument), []
    for name in shown:
        having = [sample for sample in samples if name in own[sample.label].reliability]
        panels.append(
            points(having, partial(_measured, by_label=own, measure=name), names).assign(panel=MEASURES[name])
        )
    data = pd.concat(panels, ignore_index=True)
    return Bars(title, data, "Reliability", thresholds=lines_of(criteria.ALPHA), limits=share_axis(data))
