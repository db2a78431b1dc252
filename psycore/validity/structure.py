"""The panels on how the constructs affect each other: the path coefficients and the diagram."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from psycore.errors import counted, listed
from psycore.results import Diagram, Finding, Section, Table, Threshold
from psycore.validity import checks, criteria
from psycore.validity.analysis import Analysis, Fitted
from psycore.validity.criteria import number, row_name
from psycore.validity.data_checks import estimation_checks
from psycore.validity.findings import among, codings, method, nothing_to_show, sample_sizes, with_failures
from psycore.validity.measures import measures
from psycore.validity.pictures import across_samples, lines_of, marks
from psycore.validity.sample_tables import construct_names, sample_table, tables
from psycore.validity.verdicts import verdicts

NO_PATHS = "The model has no paths between its constructs"
NO_EFFECT = (Threshold(0, "No effect"),)


def paths_section(analysis: Analysis) -> Section:
    """Every coefficient of the model, controls and interactions included, and the variance explained."""
    samples = [sample for sample in analysis.fitted if len(sample.fit.paths)]
    if not samples:
        return nothing_to_show(analysis, "paths", "Path coefficients", NO_PATHS)
    found = {sample.label: verdicts(sample).paths for sample in samples}
    statuses = {label: {path: each.status for path, each in paths.items()} for label, paths in found.items()}

    def coefficients(sample: Fitted) -> pd.DataFrame:
        table = sample.bootstrap.paths.rename(columns={"estimate": "Path coefficient"})
        words = [each.word for each in found[sample.label].values()]
        return table.assign(**{"f²": sample.fit.f2, "VIF": sample.fit.inner_vif, "Result": words})

    def explained(sample: Fitted) -> pd.DataFrame:
        table = sample.bootstrap.r2.rename(columns={"estimate": "R²"}).drop(columns=["t", "p"])
        return table.assign(**{"Adjusted R²": sample.fit.adjusted_r2})

    def enough(sample: Fitted) -> dict:
        (check,) = verdicts(sample).trusted(criteria.R2.check(sample.fit.r2))
        return {name: part.status for name, part in check.parts.items()}

    fits = [(sample.label, sample.fit.srmr, sample.fit.srmr_estimated) for sample in samples]
    return Section(
        "paths",
        "Path coefficients",
        _headline(analysis),
        "A path coefficient says how much one construct rises when another does, with the rest held equal. "
        "An interval that crosses zero means that the effect could be chance.",
        with_failures(analysis, [*_summary(analysis, samples), *cautions(samples)]),
        (
            across_samples(
                "How strongly each construct drives the next",
                samples,
                lambda s: marks(s, "path", s.bootstrap.paths, statuses[s.label]),
                "Path coefficient",
                thresholds=NO_EFFECT,
            ),
            across_samples(
                "How much of each outcome the model explains",
                samples,
                lambda s: marks(s, "construct", s.bootstrap.r2, enough(s)),
                "R²",
                thresholds=lines_of(criteria.R2),
                style="bars",
                shares=True,
            ),
        ),
        tables(
            sample_table(
                "path_coefficients",
                "Path coefficients",
                samples,
                coefficients,
                "Path",
                statuses=lambda s: {"Result": statuses[s.label]},
                note=f"{sample_sizes(analysis)} {method(analysis)} {codings(analysis)}".strip(),
                place="main",
            ),
            sample_table(
                "r2",
                "Variance explained",
                samples,
                explained,
                "Construct",
                statuses=lambda s: {"R²": enough(s)},
                place="main",
            ),
            sample_table(
                "indirect_effects", "Indirect effects", samples, lambda s: s.bootstrap.indirect_effects, "Effect"
            ),
            sample_table("total_effects", "Total effects", samples, lambda s: s.bootstrap.total_effects, "Effect"),
            Table(
                "Model fit",
                pd.DataFrame(fits, columns=["Sample", "SRMR", "SRMR of the estimated model"]),
                key="model_fit",
                place="supplement",
            ),
        ),
        ("Path coefficient", "R²", "f²", "95% interval", "SRMR"),
    )


def diagram_section(analysis: Analysis, *, only: str = "") -> Section:
    """One diagram for each sample, the reference's first; or for the sample whose label is `only`."""
    samples = [sample for sample in analysis.reference_first if only in ("", sample.label)]
    if not samples:
        return nothing_to_show(analysis, "diagram", "Path diagram")
    fit, model = samples[0].fit, analysis.instrument.model
    if len(fit.paths):
        outcome = fit.model.nodes[fit.model.causal_order[-1]]
        headline = f"The model explains {fit.r2[outcome]:.0%} of the variation in {model.names[outcome]}"
        headline += analysis.naming(samples[0])
    else:
        measured = counted(len(model.constructs), "construct")
        headline = f"The questionnaire measures {measured} with {counted(len(fit.instrument.items), 'item')}"
    return Section(
        "diagram",
        "Path diagram",
        headline,
        "Boxes are items, and the round shapes are the constructs that they measure. "
        "The number on an arrow is the strength of that link.",
        with_failures(analysis, ()),
        tuple(judged_diagram(analysis, sample) for sample in samples),
        terms=("Loading", "Path coefficient", "R²"),
    )


def judged_diagram(analysis: Analysis, sample: Fitted) -> Diagram:
    """`estimated_diagram`, with the loadings by which the scorecard judges the sample."""
    return estimated_diagram(sample, measures(analysis)[sample.label].loadings["estimate"])


def estimated_diagram(sample: Fitted, loadings: pd.Series | None = None) -> Diagram:
    """The model with this sample's estimates. A variable of several columns is one node for each."""
    fit, design = sample.fit, sample.fit.design
    diagram = fit.instrument.diagram(f"{sample.label}, n = {fit.n:,}")
    outer = np.where(
        fit.model.formative[fit.model.owner], fit.weights, fit.loadings if loadings is None else loadings
    ).tolist()
    names = [*fit.instrument.items, *fit.instrument.model.parent_of]
    return replace(
        diagram,
        items={column: items for name, items in diagram.items.items() for column in design.columns_of(name)},
        paths=tuple((column, target) for source, target in diagram.paths for column in design.columns_of(source)),
        variables=frozenset(fit.model.variables),
        controls=frozenset((c, target) for source, target in diagram.controls for c in design.columns_of(source)),
        moderations=fit.model.terms,
        hypotheses={(c, *r[1:]): name for r, name in diagram.hypotheses.items() for c in design.columns_of(r[0])},
        outer=dict(zip(names, outer, strict=True)),
        coefficients=fit.paths.to_dict(),
        p_values=sample.bootstrap.paths["p"].dropna().to_dict(),
        r2=fit.r2.to_dict(),
    )


def cautions(samples: list[Fitted]) -> list[Finding]:
    """What a reader of these samples' paths should know."""
    return [
        Finding(f"{check.reason}.", check.status, sample.label)
        for sample in samples
        for check in (
            *(check for check in verdicts(sample).data if check.criterion is criteria.BROAD_SUPPORT),
            *checks.collinear_predictors(sample.fit),
            *estimation_checks(sample),
        )
        if check.status != "pass"
    ]


def _main_paths(sample: Fitted) -> pd.DataFrame:
    """The paths that are no control, unless there is no other, each with the `word` of its significance."""
    found, table = verdicts(sample), sample.bootstrap.paths
    main = table[~table.index.isin(found.controls)] if found.controls else table
    main = main if len(main) else table
    return main.assign(word=[found.effect(row).word for row in main.itertuples()])


def _significant(sample: Fitted) -> pd.Series:
    """The significant paths, strongest first."""
    table = _main_paths(sample)
    return table["estimate"][table["word"] == "Significant"].sort_values(key=abs, ascending=False)


def _headline(analysis: Analysis) -> str:
    samples = [sample for sample in analysis.fitted if len(sample.fit.paths)]
    strongest = {sample.label: paths.index[0] for sample in samples if len(paths := _significant(sample))}
    if not strongest:
        if any((_main_paths(sample)["word"] == "Undecided").any() for sample in samples):
            return "The paths cannot be judged from these answers"
        controlled = any(len(_main_paths(sample)) < len(sample.fit.paths) for sample in samples)
        return f"{'Controls apart, no' if controlled else 'No'} path is clearly different from zero"
    ((commonest, _),) = Counter(strongest.values()).most_common(1)
    link = f"{row_name(commonest, construct_names(analysis.instrument))} is the strongest link"
    if len(analysis.samples) == 1:
        return link
    where, reference = [label for label, path in strongest.items() if path == commonest], analysis.reference
    but = f", but not in {reference.label}" if isinstance(reference, Fitted) and reference.label not in where else ""
    return f"{link} in {among(analysis, where)}{but}"


def _summary(analysis: Analysis, samples: list[Fitted]) -> list[Finding]:
    """The lone sample's paths; or for several, the paths that hold everywhere, and where each other could be chance."""
    words = {sample.label: _main_paths(sample)["word"] for sample in samples}
    named = partial(row_name, names=construct_names(analysis.instrument))
    chance: dict[tuple[str, str], list[str]] = {}
    for label, own in words.items():
        for path in own.index[own == "Not significant"]:
            chance.setdefault(path, []).append(label)
    if len(samples) > 1:
        first = words[samples[0].label].index
        held = [named(p) for p in first if all(own.get(p) == "Significant" for own in words.values())]
        each = [f"{named(path)} in {among(analysis, labels)}" for path, labels in chance.items()]
        more = f"; and {len(each) - 4:,} more" if len(each) > 4 else ""
        return [
            Finding(f"Significant in {among(analysis, list(words))}: {listed(held)}." if held else "", "pass"),
            Finding(f"Could be chance: {'; '.join(each[:4])}{more}." if each else "", "caution"),
        ]
    (sample,) = samples
    strong, count = _significant(sample), len(words[sample.label])
    text = f"{len(strong)} of {counted(count, 'path')} {'is' if len(strong) == 1 else 'are'} significant"
    text += ", controls apart" if count < len(sample.fit.paths) else ""
    text += f"; the strongest is {named(strong.index[0])} ({number(strong.iloc[0])})" if len(strong) else ""
    text += f". {listed(map(named, chance))} could be chance." if chance else "."
    if (words[sample.label] == "Undecided").any():
        text = ""
    shares = listed(f"{share:.0%} of {named(name)}" for name, share in sample.fit.r2.items())
    return [Finding(f"{text} The model explains {shares}.".strip(), "info", sample.label)]
