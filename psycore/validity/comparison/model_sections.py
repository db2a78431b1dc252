"""The comparison of fitted models in words: their paths and their loadings."""

from collections.abc import Mapping, Sequence

import pandas as pd

from psycore.errors import listed
from psycore.progress import Progress, silent
from psycore.results import Bars, Chart, Section, Status, Table, Threshold
from psycore.survey.responses import Responses
from psycore.validity.comparison.inference import LEVEL
from psycore.validity.comparison.lineup import Lineup
from psycore.validity.comparison.pair import Comparison, compare_samples
from psycore.validity.comparison.remarks import Remark, by_sample, dots, findings_of, long_table, remarks_table
from psycore.validity.comparison.verdict import Answer, PairVerdict, judge, margin_text, row_names
from psycore.validity.sample_tables import construct_names
from psycore.validity.settings import DEFAULTS, AnalysisSettings

_DIFFERENCES = {
    "first": "Reference",
    "second": "Estimate",
    "difference": "Difference",
    "low": "90% low",
    "high": "90% high",
    "margin_needed": "Agrees within",
    "p_permutation_holm": "Permutation p",
    "p_bootstrap_holm": "Bootstrap p",
    "outcome": "Answer",
}
_UNCORRECTED = {
    "difference": "Difference",
    "se": "SE",
    "p_permutation": "Permutation p",
    "p_bootstrap": "Bootstrap p",
    "p_equivalent": "Equivalence p",
}
_GISTS: dict[Answer, str] = {
    "different": "Different. At least one path clearly differs.",
    "equivalent": "Equivalent. Every path is within the margin.",
    "too little data": "Too little data. No path clearly differs, but a gap beyond the margin cannot be ruled out.",
    "not comparable": "Not comparable. No path clearly differs, but the constructs are measured differently.",
}
_EQUAL, _SIMILAR = 0.95, 0.85


def paths_section(
    samples: Sequence[Responses], settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """Is each path equivalent to the reference's, different, or too uncertain to say?"""
    key, title = "path_differences", "Differences in paths"
    lineup = Lineup.of(samples, settings)
    if not lineup.reference.instrument.model.arrows:
        return Section(key, title, "The model has no paths to compare", "Add paths, or compare the loadings.")
    pairs, notes = compared_pairs(lineup, settings, progress)
    if not (pairs := {label: pair for label, pair in pairs.items() if len(pair.paths)}):
        return none_comparable(key, title, notes)
    verdicts = {label: judge(pair) for label, pair in pairs.items()}
    remarks = [Remark(label, each.status, each.text, _GISTS[each.answer]) for label, each in verdicts.items()] + notes
    tables = {label: pair.paths.assign(invariant=_invariant_ends(pair)) for label, pair in pairs.items()}
    r2 = {label: pair.r2 for label, pair in pairs.items()}
    reference, title_of_chart = lineup.reference.label, f"Each path less that of {lineup.reference.label}"
    return Section(
        key,
        title,
        _paths_headline(verdicts, lineup),
        "A path is the strength of one construct's link to another. It counts as equivalent only when its whole "
        "interval lies within the margin: finding no difference is not the same as finding a match.",
        findings_of(remarks),
        (
            _difference_chart(title_of_chart, with_names(tables, lineup), lineup, settings.margin),
            *_margins_chart(verdicts, reference, settings.margin),
        ),
        (
            _tests_table("paths", tables, "Path", lineup, settings, extra={"invariant": "Invariant"}),
            remarks_table(key, remarks),
            _uncorrected_table("paths", tables, "Path"),
            _tests_table("R²", r2, "Construct", lineup, settings, main=False),
        ),
        ("Equivalence margin", "Agrees within", "Permutation p", "Bootstrap p", "Invariant"),
    )


def loadings_section(
    samples: Sequence[Responses], settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """Tucker's congruence, and the tests of each loading and formative weight."""
    key, title = "loading_differences", "Differences in loadings"
    lineup = Lineup.of(samples, settings)
    instrument, reference = lineup.reference.instrument, lineup.reference.label
    if len(instrument.construct_of) == len(instrument.constructs) and not instrument.higher_order:
        return Section(key, title, "No construct has several items, so there are no loadings to compare")
    pairs, notes = compared_pairs(lineup, settings, progress)
    if not pairs:
        return none_comparable(key, title, notes)
    tables = {label: pair.loadings[pair.loadings["se"] > 0] for label, pair in pairs.items()}
    remarks = [_loading_remark(label, tables[label], pair, lineup) for label, pair in pairs.items()]
    if different := [label for label, table in tables.items() if (table["outcome"] == "different").any()]:
        headline = f"Some loadings of {lineup.share(different)} differ from those of {reference}"
    elif equivalent := [remark.subject for remark in remarks if remark.status == "pass"]:
        headline = lineup.equivalent("loadings", equivalent)
    else:
        headline = f"The data cannot say whether the loadings match {reference}"
    formative = [item for c in instrument.constructs if c.mode == "formative" for item in c.item_ids]
    weights = {label: pair.weights.loc[formative] for label, pair in pairs.items() if formative}
    columns = {"congruence": "Congruence", "low": "95% low", "high": "95% high", "all_items": "With cross-loadings"}
    return Section(
        key,
        title,
        headline,
        "A loading is how closely a question follows its construct. Where loadings differ, a sample is reading "
        "the question differently.",
        findings_of(remarks + notes),
        (_difference_chart(f"Each loading less that of {reference}", tables, lineup, settings.margin),),
        (
            Table(
                "Tucker's congruence",
                long_table({label: pair.congruence for label, pair in pairs.items()}, "Construct", columns),
                f"From {_EQUAL} the patterns count as equal, and from {_SIMILAR} as similar "
                "(Lorenzo-Seva and ten Berge 2006).",
                key="congruence",
            ),
            remarks_table(key, remarks + notes),
            _tests_table("loadings", tables, "Item", lineup, settings, main=False),
            _uncorrected_table("loadings", tables, "Item"),
            *([_tests_table("formative weights", weights, "Item", lineup, settings, main=False)] if formative else []),
        ),
        ("Congruence", "Equivalence margin", "Agrees within"),
    )


def compared_pairs(
    lineup: Lineup, settings: AnalysisSettings, progress: Progress
) -> tuple[dict[str, Comparison], list[Remark]]:
    """Each sample's model beside the reference's, and remarks on failures and on what had to be left out."""
    pairs, notes = lineup.each(lambda a, b, report: compare_samples(a, b, settings, progress=report), progress)
    for label, pair in pairs.items():
        if pair.left_out:
            verb = "does" if len(pair.left_out) == 1 else "do"
            text = f"Compared without {listed(pair.left_out)}, which {verb} not vary alike in the two samples."
            notes.append(Remark(label, "info", text))
    return pairs, notes


def none_comparable(key: str, title: str, failures: Sequence[Remark]) -> Section:
    """The section for when no sample's model could be set beside the reference's."""
    meaning = "The answers to single questions can still be compared."
    tables = (remarks_table(key, failures),) if failures else ()
    return Section(key, title, "The samples' models could not be compared", meaning, findings_of(failures), (), tables)


def with_names(tables: Mapping[str, pd.DataFrame], lineup: Lineup) -> dict[str, pd.DataFrame]:
    """The tables with constructs called by their labels, for a chart."""
    names = construct_names(lineup.reference.instrument)
    return {label: table.rename(index=names) for label, table in tables.items()}


def _paths_headline(verdicts: Mapping[str, PairVerdict], lineup: Lineup) -> str:
    def who(answer: Answer) -> list[str]:
        return [label for label, verdict in verdicts.items() if verdict.answer == answer]

    reference = lineup.reference.label
    if who("different"):
        return f"The paths of {lineup.share(who('different'))} differ from those of {reference}"
    if who("equivalent"):
        return lineup.equivalent("paths", who("equivalent"))
    if who("not comparable"):
        return f"The paths of {lineup.share(who('not comparable'))} cannot be compared with {reference}"
    needed = margin_text(max(verdict.margin_needed for verdict in verdicts.values()))
    sides = lineup.sides(list(verdicts))
    return f"No path clearly differs between {sides}, but gaps of up to {needed.lstrip('±')} are possible"


def _invariant_ends(pair: Comparison) -> list[bool]:
    failed = set(pair.not_invariant)
    return [failed.isdisjoint([*source.split(" × "), target]) for source, target in pair.paths.index]


def _tests_table(
    what: str,
    tables: Mapping[str, pd.DataFrame],
    row: str,
    lineup: Lineup,
    settings: AnalysisSettings,
    *,
    extra: Mapping[str, str] = {},
    main: bool = True,
) -> Table:
    data = long_table(tables, row, {**_DIFFERENCES, **extra})
    by_answer: dict[str, Status] = {"equivalent": "pass", "too little data": "caution"}
    statuses = [
        by_answer.get(answer) or lineup.difference_status(label, in_measurement=row == "Item")
        for label, answer in zip(data["Sample"], data["Answer"], strict=True)
    ]
    return Table(
        f"Multigroup tests of {what}",
        data,
        f"Reference is {lineup.reference.label}. The answer is equivalent if the 90% interval is within "
        f"±{settings.margin:g}, and otherwise different if both p values are below {LEVEL}. They have Holm's "
        "correction over each sample's rows, so an interval can miss zero where the answer is too little data.",
        key="multigroup_" + what.replace("R²", "r2").replace(" ", "_"),
        place="main" if main else "supplement",
        statuses=pd.DataFrame({"Answer": statuses}),
    )


def _uncorrected_table(what: str, tables: Mapping[str, pd.DataFrame], row: str) -> Table:
    data = long_table(tables, row, _UNCORRECTED)
    return Table(f"Uncorrected tests of {what}", data, key=f"uncorrected_{what}", place="supplement")


def _difference_chart(title: str, tables: Mapping[str, pd.DataFrame], lineup: Lineup, margin: float) -> Chart:
    margins = (Threshold(-margin, f"−{margin:g}"), Threshold(margin, f"+{margin:g}"))
    marked = {
        label: table.assign(status=table["outcome"].map({"different": lineup.difference_status(label)}))
        for label, table in tables.items()
    }
    data = dots(marked, "difference", "low", "high")
    return by_sample(title, data, "Difference, with its 90% interval", thresholds=margins)


def _margins_chart(verdicts: Mapping[str, PairVerdict], reference: str, margin: float) -> list[Bars]:
    rows = sorted((verdict.margin_needed, label, label) for label, verdict in verdicts.items())
    data = pd.DataFrame(rows, columns=["value", "category", "series"])
    title, line = f"The smallest margin within which all paths agree with {reference}", Threshold(margin, "Your margin")
    return [Bars(title, data, "Margin", "bars", (line,))] if len(rows) > 1 else []


def _loading_remark(label: str, table: pd.DataFrame, pair: Comparison, lineup: Lineup) -> Remark:
    status: Status = "caution"
    if different := row_names(table[table["outcome"] == "different"]):
        status, gist = lineup.difference_status(label, in_measurement=True), "At least one loading clearly differs."
        text = f"The loading differs for {listed(different)}."
    elif pair.not_invariant:
        gist = "No loading clearly differs, but some constructs are composed differently."
        text = f"No loading clearly differs, but invariance fails for {pair.named(pair.not_invariant)}."
    elif (table["outcome"] != "equivalent").any():
        gist = "No loading clearly differs, but there is too little data to call them equivalent."
        text = f"No loading clearly differs, but they agree only within {margin_text(table['margin_needed'].max())}."
    else:
        status, text, gist = "pass", "Every loading is equivalent.", "Every loading is equivalent."
    congruence = pair.congruence["congruence"]
    weakest = pair.named([congruence.idxmin()])
    return Remark(label, status, f"{text} Congruence is lowest for {weakest}, at {congruence.min():.3f}.", gist)
