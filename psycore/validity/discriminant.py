"""The panel on whether the constructs can be told apart."""

import numpy as np
import pandas as pd

from psycore.results import Bars, Heatmap, Section, Table, Threshold
from psycore.validity import checks, criteria
from psycore.validity.analysis import Analysis, Fitted
from psycore.validity.criteria import row_name
from psycore.validity.findings import nothing_to_show, sample_sizes, summed_up, with_failures
from psycore.validity.measurement import not_judged, unproven
from psycore.validity.measures import Measures, measures
from psycore.validity.pictures import across_samples, gravest_first, marks
from psycore.validity.sample_tables import construct_names, sample_table, stacked, tables, wide
from psycore.validity.verdicts import verdicts

MOST_MATRICES = 2
"""With more samples than this, one matrix has a row for each sample and a column for each pair."""
STRAYS = "Some items are closer to another construct than to their own"
_MOST_STRAYS = 10


def discriminant_section(analysis: Analysis) -> Section:
    """HTMT as a matrix, the Fornell-Larcker criterion and the cross-loadings."""
    samples, title = analysis.fitted, "Discriminant validity"
    fit = samples[0].fit if samples else None
    if not fit or checks.fornell_larcker_margins(fit, fit.reliability["ave"], fit.correlations).empty:
        why = "Telling constructs apart takes two of them, one reflective with several items"
        return nothing_to_show(analysis, "discriminant", title, why)
    own = measures(analysis)
    overlapping = any(criteria.worst(each.verdicts.overlap) == "fail" for each in own.values())
    strays = any(criteria.worst(verdicts(sample).cross_loadings) == "fail" for sample in samples)
    headline, findings = summed_up(
        analysis,
        lambda s: own[s.label].verdicts.overlap + verdicts(s).cross_loadings,
        good="The constructs can be told apart",
        doubtful=unproven(analysis, "Some constructs come close to overlapping"),
        bad="Some constructs or their items overlap too much"
        if overlapping and strays
        else STRAYS
        if strays
        else "Some constructs overlap too much",
    )
    ratios: list[Bars | Heatmap]
    if len(samples) <= MOST_MATRICES:
        ratios = [htmt_matrix(sample, analysis.naming(sample)) for sample in samples]
    else:
        ratios = [across_samples("How much two constructs overlap (HTMT)", samples, _judged, "HTMT", most=0)]
    margins = across_samples(
        "How much closer each construct is to its own items than to any other construct (Fornell-Larcker)",
        samples,
        lambda s: _margins(s, own[s.label]),
        "√AVE less its largest correlation",
        thresholds=(Threshold(0, "Minimum 0"),),
        style="bars",
    )
    rows, judged = {s.label: _pairs(s) for s in samples}, {s.label: _named(s, criteria.HTMT) for s in samples}
    pairs = wide(samples, lambda s: rows[s.label]["estimate"], "Pair")
    statuses = wide(samples, lambda s: rows[s.label].index.to_series().map(judged[s.label]), "Pair").iloc[:, 1:]
    return Section(
        "discriminant",
        title,
        headline,
        "If two sets of items get nearly the same answers, they measure one thing under two names. "
        "HTMT should be under 0.85, and 0.90 or more fails.",
        with_failures(analysis, [*findings, not_judged(samples[0], "HTMT or Fornell-Larcker")]),
        gravest_first(*ratios, margins, *([_strays(samples)] if strays else [])),
        tables(
            Table("HTMT", pairs, sample_sizes(analysis), key="htmt", place="supplement", statuses=statuses),
            Table(
                "HTMT matrix",
                stacked(samples, _lower_htmt, "Construct"),
                "HTMT does not apply to formative constructs.",
                key="htmt_matrix",
                statuses=stacked(samples, lambda s: _square(s, verdicts(s).statuses(criteria.HTMT)), "Construct").iloc[
                    :, 2:
                ],
            )
            if len(pairs)
            else Table("", pd.DataFrame()),
            Table(
                "Fornell-Larcker",
                stacked(samples, lambda s: _triangle(s, own[s.label]), "Construct"),
                "Correlations between constructs, with the square root of AVE on the diagonal.",
                key="fornell_larcker",
            ),
            sample_table(
                "htmt_intervals",
                "HTMT with its intervals",
                samples,
                lambda s: rows[s.label].drop(columns=["t", "p"]),
                "Pair",
                statuses=lambda s: {"estimate": judged[s.label], "high": _named(s, criteria.HTMT_INTERVAL)},
            ),
            Table(
                "Cross-loadings",
                stacked(samples, lambda s: s.fit.cross_loadings, "Item"),
                key="cross_loadings",
                place="supplement",
            ),
        ),
        ("HTMT", "Fornell-Larcker", "Cross-loading"),
    )


def htmt_matrix(sample: Fitted, where: str = "") -> Heatmap:
    """One sample's HTMT as a lower triangle, coloured by verdict."""
    names, judged = construct_names(sample.fit.instrument), _judged(sample)
    squares = [_square(sample, judged[column].to_dict()) for column in ("estimate", "status", "detail", "about")]
    values, statuses, details, about = (square.rename(index=names, columns=names) for square in squares)
    title = f"How much two constructs overlap{where} (HTMT)"
    return Heatmap(title, values.astype(float), "HTMT", (0, 1), statuses, details, about)


def _strays(samples: list[Fitted]) -> Bars | Heatmap:
    """The items that come closest to another construct, in any sample."""
    margins = {sample.label: checks.cross_loading_margins(sample.fit) for sample in samples}
    closest = pd.DataFrame(margins).min(axis=1).nsmallest(_MOST_STRAYS).index
    return across_samples(
        "The items that come closest to another construct (cross-loadings)",
        samples,
        lambda s: marks(s, "item", margins[s.label][closest], verdicts(s).statuses(criteria.CROSS_LOADINGS)),
        "Own loading less the largest other",
        thresholds=(Threshold(0, "Minimum 0"),),
        style="bars",
    )


def _shown(sample: Fitted) -> pd.DataFrame:
    """SmartPLS reports HTMT for single items too, so those pairs are shown, though they are not judged."""
    return checks.judged_pairs(sample.fit, sample.bootstrap.htmt, single_items=True)


def _pairs(sample: Fitted) -> pd.DataFrame:
    table = _shown(sample)
    return table.set_axis([row_name(pair, link="with") for pair in table.index])


def _named(sample: Fitted, limit: criteria.Limit) -> dict[str, str]:
    return {row_name(pair, link="with"): status for pair, status in verdicts(sample).statuses(limit).items()}


def _judged(sample: Fitted) -> pd.DataFrame:
    return marks(sample, "pair", _shown(sample), verdicts(sample).statuses(criteria.HTMT, criteria.HTMT_INTERVAL))


def _lower_htmt(sample: Fitted) -> pd.DataFrame:
    return _square(sample, _shown(sample)["estimate"].to_dict()).astype(float)


def _square(sample: Fitted, cells: dict) -> pd.DataFrame:
    """Values by pair, as a triangle without its empty first row and last column."""
    names = list(sample.fit.reliability.index[~sample.fit.model.formative])
    rows = [[cells.get((first, second)) for first in names[:-1]] for second in names[1:]]
    return pd.DataFrame(rows, names[1:], names[:-1], dtype=object)


def _triangle(sample: Fitted, own: Measures) -> pd.DataFrame:
    roots = own.reliability["ave"].reindex(own.correlations.index, fill_value=1.0) ** 0.5
    table = own.correlations.mask(np.eye(len(roots), dtype=bool), roots, axis=0)
    return table.mask(np.triu(np.ones(table.shape, dtype=bool), 1) | np.diag(sample.fit.model.formative))


def _margins(sample: Fitted, own: Measures) -> pd.DataFrame:
    table = checks.fornell_larcker_margins(sample.fit, own.reliability["ave"], own.correlations)
    margins = table["root"] - table["correlation"]
    return marks(sample, "construct", margins, {name: "pass" if gap > 0 else "fail" for name, gap in margins.items()})
