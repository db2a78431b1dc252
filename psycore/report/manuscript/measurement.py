"""The Results on the measurement model, with its two tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from psycore.figures.diagram.arrows import stars
from psycore.report.apa import bounded, count_of, decimal, in_words, series, span
from psycore.report.manuscript.draft import Manuscript
from psycore.results import Status, Table
from psycore.sem.diagnostics import full_collinearity
from psycore.validity import checks, criteria
from psycore.validity.analysis import Fitted
from psycore.validity.criteria import Limit
from psycore.validity.measures import measures
from psycore.validity.verdicts import verdicts

_RELIABILITIES = {"alpha": "α", "rho_a": "ρA", "rho_c": "CR", "ave": "AVE"}
_FIRST = "Construct and item"
_MOST_NAMED = 5


def write_measurement(draft: Manuscript, sample: Fitted) -> None:
    """Reliability, convergent validity and discriminant validity in the main sample."""
    draft.heading("Measurement Model")
    where = f" in {sample.label}" * draft.names_samples
    table = draft.table(measurement_table(draft, sample))
    doubt = verdicts(sample).doubt
    draft.paragraph(
        f"{table} reports the measurement model{where}",
        _by_factors(draft, sample) if draft.is_factor_study else _by_composites(draft, sample),
        f"These results rest on {doubt}, and should be read with caution" * bool(doubt),
    )
    if len(_constructs(sample)) > 1:
        table = draft.table(correlation_table(draft, sample))
        draft.paragraph(
            f"{table} gives the constructs' means and correlations",
            _discriminant(draft, sample),
            _method_bias(draft, sample),
        )


def measurement_table(draft: Manuscript, sample: Fitted) -> Table:
    """A row for each construct with its reliability, and under it a row for each item."""
    fit, instrument = sample.fit, sample.responses.instrument
    reflective, formative = checks.reflective_constructs(fit), checks.formative_items(fit)
    loadings, reliability = (_indexed(draft, key, sample) for key in ("cfa_loadings", "cfa_reliability"))
    blocks = {each.id: each.item_ids for each in instrument.constructs}
    blocks |= {whole.id: whole.components for whole in instrument.higher_order}
    rows: list[dict[str, str]] = []
    for construct, members in blocks.items():
        figures = fit.reliability.loc[construct].rename(_RELIABILITIES) if construct in reflective else pd.Series()
        if draft.is_factor_study and construct in reliability.index:
            own = reliability.loc[construct]
            figures = pd.Series({"α": figures.get("α"), "ω": own["Omega"], "AVE": own["AVE"]})
        rows.append({_FIRST: draft.inputs.name(construct), **{name: _cell(value) for name, value in figures.items()}})
        for member in members:
            wording = instrument.items[member].text if member in instrument.items else draft.inputs.name(member)
            reverse = " (R)" * (member in instrument.items and instrument.items[member].reverse)
            values = {"Loading": fit.loadings.get(member), "CFA": loadings["Loading"].get(member)}
            if draft.is_factor_study:
                values = {"Loading": values["CFA"], "SE": loadings["SE"].get(member)}
            elif member in formative:
                values |= {"Weight": fit.weights[member], "VIF": fit.outer_vif[member]}
            name = f"\u00a0\u00a0{member}{reverse}" + f": {wording}" * bool(wording and wording != member)
            rows.append({_FIRST: name, **{column: _cell(value) for column, value in values.items()}})
            if "Weight" in values:
                rows[-1]["Weight"] += stars(sample.bootstrap.weights.loc[member, "p"])
    order = [_FIRST, "Loading", "SE", "CFA", "Weight", "VIF", "α", "ρA", "ω", "CR", "AVE"]
    data = pd.DataFrame([dict.fromkeys(order, "") | row for row in rows])
    data = data.loc[:, data.ne("").any()]
    notes = {
        "CFA": "CFA = standardised loading in the confirmatory factor analysis",
        "VIF": "VIF = variance inflation factor",
        "α": "α = Cronbach's alpha",
        "ρA": "ρA = the reliability coefficient rho_A",
        "ω": "ω = McDonald's omega",
        "CR": "CR = composite reliability",
        "AVE": "AVE = average variance extracted",
    }
    explained = [text for column, text in notes.items() if column in data]
    explained += ["R = reverse-scored"] * any(item.reverse for item in instrument.items.values())
    note = _whose(draft, sample) + (f" {'; '.join(explained)}." if explained else "")
    note += " Weights: *p < .05. **p < .01. ***p < .001." * ("Weight" in data)
    headings = pd.DataFrame({_FIRST: [None if name.startswith("\u00a0") else "info" for name in data[_FIRST]]})
    return Table("Loadings, Reliability, and Convergent Validity", data, note, key="measurement", statuses=headings)


def correlation_table(draft: Manuscript, sample: Fitted) -> Table:
    """Means and SDs, correlations below the diagonal, HTMT above it, and the root of the AVE on it."""
    fit, constructs = sample.fit, _constructs(sample)
    instrument, scored = sample.responses.instrument, sample.responses.scored
    judged, (correlations, ave) = checks.htmt_values(fit), _shared_variance(draft, sample)
    rows = []
    for place, construct in enumerate(constructs):
        items = [
            item for item, own in instrument.construct_of.items() if construct in (own, *instrument.model.lifted([own]))
        ]
        # A mean over unlike scales would mean nothing.
        alike = len({instrument.formats[item] for item in items}) == 1
        means = scored[items].mean(axis=1) if alike else pd.Series([np.nan])
        cells = [bounded(correlations.loc[construct, other]) for other in constructs[:place]]
        cells += [f"({bounded(ave[construct] ** 0.5)})" if construct in ave else ""]
        cells += [bounded(judged.get((construct, other), np.nan)) for other in constructs[place + 1 :]]
        rows.append(
            [f"{place + 1}. {draft.inputs.name(construct)}", decimal(means.mean()), decimal(means.std()), *cells]
        )
    data = pd.DataFrame(rows, columns=["Construct", "M", "SD", *map(str, range(1, len(constructs) + 1))])
    note = (
        f"{_whose(draft, sample)} M and SD are those of the mean of a construct's items. Correlations between "
        f"{'factors' if draft.is_factor_study else 'construct scores'} are below the diagonal. For reflective "
        "constructs of several items, heterotrait–monotrait ratios are above it, and the square root of the average "
        "variance extracted is in parentheses."
    )
    return Table("Means, Standard Deviations, Correlations, and HTMT", data, note, key="correlations")


def _shared_variance(draft: Manuscript, sample: Fitted) -> tuple[pd.DataFrame, pd.Series]:
    """The constructs' correlations and AVE: in a factor study the factors', and otherwise the scores'."""
    fit, names = sample.fit, sample.fit.correlations.index
    if not draft.is_factor_study:
        return fit.correlations, fit.reliability["ave"][checks.reflective_constructs(fit)]
    table = draft.data("cfa", "cfa_correlations", sample.label)
    pairs = {} if table is None else dict(zip(table["Pair"], table["Correlation"], strict=True))
    cells = [[pairs.get(f"{a} and {b}", pairs.get(f"{b} and {a}", np.nan)) for b in names] for a in names]
    return pd.DataFrame(cells, names, names), _indexed(draft, "cfa_reliability", sample)["AVE"]


def _by_composites(draft: Manuscript, sample: Fitted) -> Iterator[str]:
    fit, judged = sample.fit, verdicts(sample)
    if len(constructs := checks.reflective_constructs(fit)):
        reliability, loadings = fit.reliability.loc[constructs], fit.loadings[checks.reflective_items(fit)]
        yield (
            f"For the reflective constructs, Cronbach's α was {span(reliability['alpha'])}, ρA "
            f"{draft.cite('dijkstra2015')} was {span(reliability['rho_a'])}, and composite reliability was "
            f"{span(reliability['rho_c'])}"
        )
        limits = {"alpha": criteria.ALPHA, "rho_a": criteria.RHO_A, "rho_c": criteria.COMPOSITE}
        short = {key: _below(draft, reliability[key], limit) for key, limit in limits.items()}
        low = [f"{_RELIABILITIES[key]} fell short for {names}" for key, names in short.items() if names]
        minimum = f"the recommended minimum of .70 {draft.cite('hair2019')}"
        yield f"Against {minimum}, {'; '.join(low)}" if low else f"All met {minimum}"
        if len(over := reliability.index[reliability["rho_a"] > 1]):
            yield f"For {series(map(draft.inputs.name, over))}, ρA exceeded 1 and cannot be read as a reliability"
        yield f"Loadings were {span(loadings)}"
        if loose := _below(draft, loadings, criteria.STRICT_LOADING):
            yield f"They were below the recommended .708 for {loose}"
        yield from _ave(draft, reliability["ave"], loadings)
    if len(formative := checks.formative_items(fit)):
        unclear = formative[sample.bootstrap.weights.loc[formative, "p"] >= criteria.SIGNIFICANCE]
        yield (
            f"Among the formative items, the highest variance inflation factor was "
            f"{fit.outer_vif[formative].max():.2f}, and {len(formative) - len(unclear)} of {len(formative)} "
            "weights were significant"
        )
        if len(unclear):
            weak = [item for item in unclear if item in judged.items and judged.items[item].status != "pass"]
            yield (
                f"The loadings of the others were {span(fit.loadings[unclear])}"
                + f", so that {series(weak)} contributed little" * bool(weak)
            )


def _by_factors(draft: Manuscript, sample: Fitted) -> Iterator[str]:
    loadings, reliability = (_indexed(draft, key, sample) for key in ("cfa_loadings", "cfa_reliability"))
    if len(loadings):
        yield f"Standardised loadings were {span(loadings['Loading'])}"
        yield f"McDonald's ω was {span(reliability['Omega'])}"
        alphas = sample.fit.reliability.loc[checks.reflective_constructs(sample.fit), "alpha"]
        short = {"ω": _below(draft, reliability["Omega"], criteria.OMEGA), "α": _below(draft, alphas, criteria.ALPHA)}
        if low := [f"{symbol} fell short for {names}" for symbol, names in short.items() if names]:
            yield f"Against the recommended minimum of .70 {draft.cite('hair2019')}, {'; '.join(low)}"
        yield from _ave(draft, reliability["AVE"], loadings["Loading"])


def _ave(draft: Manuscript, values: pd.Series, loadings: pd.Series) -> Iterator[str]:
    yield f"The average variance extracted (AVE) was {span(values)}"
    source = draft.cite("fornell1981")
    weak = _below(draft, loadings, criteria.LOADING)
    if low := _below(draft, values, criteria.AVE):
        yield f"It was below the minimum of .50 {source} for {low}, whose convergent validity was thus not established"
        yield f"Loadings were below .50 for {weak}" * bool(weak and draft.is_factor_study)
    elif weak:
        yield (
            f"It reached .50 throughout {source}, but {weak} loaded below .50, so convergent validity was not "
            "established for every item"
        )
    else:
        yield f"As it reached .50 throughout {source}, convergent validity was supported"


def _discriminant(draft: Manuscript, sample: Fitted) -> Iterator[str]:
    assert draft.analysis
    judged, values = measures(draft.analysis)[sample.label].verdicts, checks.htmt_values(sample.fit).dropna()

    def pairs(limit: criteria.Criterion, *statuses: Status) -> list[str]:
        missed = [pair for pair, status in judged.statuses(limit).items() if status in statuses]
        return [" and ".join(map(draft.inputs.name, pair)) for pair in missed]

    def named(found: list[str], link: str) -> str:
        return f", {link} for ".join(found) if len(found) <= 3 else count_of(len(found), "pair")

    strays = [item for item, status in judged.statuses(criteria.CROSS_LOADINGS).items() if status == "fail"]
    missed = pairs(criteria.FORNELL_LARCKER, "fail")
    if len(values):
        top = " and ".join(map(draft.inputs.name, values.idxmax()))
        source = draft.cite("henseler2015", after="HTMT")
        yield f"The highest heterotrait–monotrait ratio {source} was {bounded(values.max(), decimals=3)}, between {top}"
        if failed := pairs(criteria.HTMT, "fail"):
            over = named(failed, "and")
            yield f"It reached the limit of .90 for {over}, so discriminant validity was not established"
        elif values.max() >= 0.85:
            yield "All ratios were under the limit of .90, though not all under the stricter .85"
        else:
            yield "All ratios were under .85" + ", which supports discriminant validity" * (not strays and not missed)
    if judged.statuses(criteria.FORNELL_LARCKER):
        rule = f"The Fornell–Larcker criterion {draft.cite('fornell1981')}"
        yield f"{rule} was not met for {named(missed, 'or')}" if missed else f"{rule} was met"
    if strays:
        yield (
            f"The correlation with another construct's score was higher than with the item's own for "
            f"{series(strays, most=_MOST_NAMED)}, "
            "so discriminant validity was not established for every item"
        )


def _method_bias(draft: Manuscript, sample: Fitted) -> Iterator[str]:
    """Only where paths are estimated, since it is they that a common method would inflate."""
    if len(sample.fit.paths) and len(factors := full_collinearity(sample.fit).dropna()) > 1:
        over = [draft.inputs.name(str(name)) for name in factors.index[factors >= criteria.FULL_VIF.limit]]
        outcome = f"over the limit of 3.3 for {series(over, most=_MOST_NAMED)}, so such bias cannot be ruled out"
        yield (
            f"In the full-collinearity test of common method bias {draft.cite('kock2015')}, variance inflation factors "
            f"were at most {decimal(factors.max())}, and {outcome if over else 'thus under the limit of 3.3'}"
        )


def _below(draft: Manuscript, values: pd.Series, limit: Limit) -> str:
    """Those that miss a minimum, lowest first, each with its value. Empty if none does."""
    low = values[values < (limit.ideal or limit.limit)].sort_values()
    each = [f"{draft.inputs.name(str(key))} ({_cell(value)})" for key, value in low.items()]
    if len(each) > _MOST_NAMED:
        each[_MOST_NAMED - 1 :] = [f"{in_words(len(each) - _MOST_NAMED + 1)} others"]
    return series(each) if each else ""


def _constructs(sample: Fitted) -> list[str]:
    model = sample.responses.instrument.model
    return [name for name in model.names if name not in model.parent_of and name in sample.fit.correlations]


def _indexed(draft: Manuscript, key: str, sample: Fitted) -> pd.DataFrame:
    data = draft.data("cfa", key, sample.label)
    if data is None:
        return pd.DataFrame(columns=["Loading", "SE", "AVE"])
    return data.drop_duplicates(index := "Item" if "Item" in data else "Construct").set_index(index)


def _whose(draft: Manuscript, sample: Fitted) -> str:
    return f"{sample.label}. " * draft.names_samples + f"N = {sample.fit.n:,}."


def _cell(value: float | None) -> str:
    return "" if value is None else bounded(value, decimals=3)
