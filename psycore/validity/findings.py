"""An analysis's verdicts and methods in words, said once however many samples there are."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from psycore.errors import listed
from psycore.results import Finding, Section, Status
from psycore.validity.analysis import Analysis, Fitted
from psycore.validity.criteria import SEVERITY, Check, Limit, finding, number, row_name, worst
from psycore.validity.measures import is_factor_study, measures
from psycore.validity.per_sample import merged
from psycore.validity.sample_tables import construct_names, how_many

_LONG_NAME = 30
_MOST_NAMED = 6


def summed_up(
    analysis: Analysis, checks: Callable[[Fitted], list[Check]], *, good: str, doubtful: str = "", bad: str
) -> tuple[str, list[Finding]]:
    """A headline and its findings from the same checks of each sample. `doubtful` is for a caution with no failure."""
    applied = {sample.label: checks(sample) for sample in analysis.fitted}
    statuses = {label: worst(found) for label, found in applied.items()}
    if len(applied) == 1:
        findings = [finding(found, label) for label, found in applied.items()]
    else:
        findings = _across(analysis, applied)
    return tally(analysis, statuses, good=good, doubtful=doubtful, bad=bad), findings


def tally(analysis: Analysis, statuses: Mapping[str, Status], *, good: str, doubtful: str = "", bad: str) -> str:
    """The sentence for the worst of the samples' statuses, with the samples that it is true of."""
    gravest = max(statuses.values(), key=SEVERITY.index)
    text = {"fail": bad, "caution": doubtful or bad}.get(gravest, good)
    if len(analysis.samples) == 1:
        return text
    alike = (gravest,) if doubtful else ("fail", "caution") if text == bad else ("pass", "info")
    where = among(analysis, [label for label, status in statuses.items() if status in alike])
    return f"{text} in {where}" if text == good else f"In {where}, {text[0].lower()}{text[1:]}"


def among(analysis: Analysis, labels: Sequence[str]) -> str:
    """These samples in a few words. The total includes those that could not be estimated."""
    total = len(analysis.samples)
    short = len(labels) == 1 or (len(labels) == 2 and max(map(len, labels)) <= _LONG_NAME)
    return listed(labels) if short and len(labels) != total else how_many(len(labels), total)


def with_failures(analysis: Analysis, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The findings that say something, each once, after those on the samples that could not be estimated."""
    return merged((*(sample.finding for sample in analysis.failed), *findings))


def nothing_to_show(
    analysis: Analysis, key: str, title: str, why: str = "", failures: Iterable[Finding] = ()
) -> Section:
    """A section with no result, for the reason given, or because no sample could be estimated."""
    headline = why if analysis.fitted else "No sample could be estimated"
    return Section(key, title, headline, findings=with_failures(analysis, failures))


def sample_sizes(analysis: Analysis) -> str:
    """Each sample's n and how its missing answers were handled."""
    by_handling: dict[str, list[str]] = {}
    own = measures(analysis) if is_factor_study(analysis.instrument) else {}
    for sample in analysis.fitted:
        handling = sample.fit.used.description
        if own and (factors := own[sample.label].factors):
            among_them = f" on {factors.n:,} respondents" * (factors.n != sample.fit.n)
            handling = f"factors by {factors.estimator.upper()}{among_them}; for scores, {handling}"
        by_handling.setdefault(handling, []).append(f"{sample.label}: n = {sample.fit.n:,}")
    return " ".join(
        f"{'; '.join(sizes)} ({'in each: ' * (len(sizes) > 1)}{handling})." for handling, sizes in by_handling.items()
    )


def method(analysis: Analysis) -> str:
    """How the estimates were made."""
    settings, model = analysis.settings, analysis.instrument.model
    kinds = {"interactions": model.moderations, "higher-order constructs": model.higher_order}
    stages = listed(name for name, present in kinds.items() if present)
    how = f"PLS-SEM with the {settings.scheme} scheme" + (f", and two stages for {stages}" if stages else "")
    linked = {end for arrow in model.arrows for end in arrow}
    if not linked.issuperset(model.lifted(model.names)):
        own = "reflective construct is its items' first principal component, and a formative one their plain sum"
        how = f"{how}; with no path, a {own}" if linked else f"There are no paths, so a {own}"
        if is_factor_study(analysis.instrument):
            how = f"Loadings, omega, AVE and correlations are the factor analysis's. For scores, a {own}"
    dropped = analysis.samples[0].responses.provenance.dropped_items
    left_out = f" Items left out: {listed(dropped, most=12)}." if dropped else ""
    return (
        f"{how}; {settings.interval} intervals from {settings.resamples:,} resamples, seed {settings.seed}.{left_out}"
    )


def codings(analysis: Analysis) -> str:
    """What the coefficient of each categorical control or moderator compares, as sentences."""
    sentences: dict[str, None] = {}
    for sample in analysis.fitted:
        for variable, categories in sample.fit.categories.items():
            if len(names := list(categories)) > 1:
                other = names[1] if len(names) == 2 else "each category"
                sentences[f"For {variable}, {other} is compared with {names[0]}."] = None
    return " ".join(sentences)


def _across(analysis: Analysis, applied: Mapping[str, list[Check]]) -> list[Finding]:
    """One finding for each kind of miss, which names where it occurs, and one for the samples with none."""
    misses: dict[tuple[Status, str], dict[Any, dict[str, Check]]] = {}
    findings = []
    for label, checks in applied.items():
        for check in (each for each in checks if each.status in ("fail", "caution")):
            parts = {name: part for name, part in check.parts.items() if part.miss}
            if not parts:
                findings.append(Finding(f"{check.reason}.", check.status, label))
            for name, part in parts.items():
                misses.setdefault((part.status, part.miss), {}).setdefault(name, {})[label] = part
    for (status, miss), places in misses.items():
        findings.append(Finding(f"{miss} {_where(analysis, places)}.", status))
    if sound := [label for label, checks in applied.items() if worst(checks) == "pass"]:
        findings.append(Finding(f"Every criterion here is met in {among(analysis, sound)}.", "pass"))
    return sorted(findings, key=lambda each: -SEVERITY.index(each.status))


def _where(analysis: Analysis, places: Mapping[Any, Mapping[str, Check]]) -> str:
    """The parts that miss, the commonest first. Those that miss in the same samples name them once."""
    alike: dict[tuple[str, ...], list[str]] = {}
    constructs = construct_names(analysis.instrument)
    for name, by_sample in sorted(places.items(), key=lambda entry: -len(entry[1]))[:_MOST_NAMED]:
        criterion, values = next(iter(by_sample.values())).criterion, [check.value for check in by_sample.values()]
        shown, link = (criterion.shown, criterion.link) if isinstance(criterion, Limit) else (number, "with")
        span = " to ".join(dict.fromkeys(map(shown, (min(values), max(values)))))
        called = name if name in analysis.instrument.items else row_name(name, constructs, link=link)
        alike.setdefault(tuple(by_sample), []).append(f"{called} ({span})")
    more = f"; and {len(places) - _MOST_NAMED:,} more" if len(places) > _MOST_NAMED else ""
    return "; ".join(f"in {among(analysis, labels)}: {listed(names)}" for labels, names in alike.items()) + more
