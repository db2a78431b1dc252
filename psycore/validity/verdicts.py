"""The verdict on each item, construct, pair of constructs, path and hypothesis of one sample.

Every headline, chart, table and mark on the diagram reads these, so none can disagree with another.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psycore.results import Status
from psycore.results.sections import STATUS_WORDS
from psycore.sem.influence import undue_influence
from psycore.sem.mediation import hypothesis_effects, route_effect
from psycore.storage.cache import RESULTS
from psycore.survey.model import Sign
from psycore.validity import checks, criteria
from psycore.validity.analysis import Fitted
from psycore.validity.criteria import SEVERITY, Check, Criterion, direction, estimate_text, reasons, worst
from psycore.validity.data_checks import MOST_DEGENERATE, carrying_rows, data_checks
from psycore.validity.sample_tables import construct_names

_SIDES = {1: "positive", -1: "negative"}


@dataclass(frozen=True)
class Verdict:
    """A status, its name in a word or two, and the sentences that give the reason."""

    status: Status
    word: str
    reason: str

    @classmethod
    def of(cls, applied: list[Check]) -> "Verdict":
        """The worst of these checks, with the reason for each miss."""
        return cls(worst(applied), STATUS_WORDS[worst(applied)], reasons(applied))


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What no criterion applies to has no verdict: a construct of one item, for instance."""

    sample: Fitted
    data: list[Check]
    loadings: list[Check]
    cross_loadings: list[Check]
    reliability: list[Check]
    ave: list[Check]
    overlap: list[Check]
    doubt: str
    """The few rows on which the results rest, if they do. Then nothing passes."""

    @cached_property
    def items(self) -> dict[str, Verdict]:
        """By item id, or by component of a higher-order construct."""
        return _by_part(self.loadings + self.cross_loadings)

    @cached_property
    def constructs(self) -> dict[str, Verdict]:
        """By construct id: on its reliability and AVE."""
        return _by_part(self.reliability + self.ave)

    @cached_property
    def pairs(self) -> dict[tuple[str, str], Verdict]:
        """By two construct ids, in the model's order: on whether they can be told apart."""
        return _by_part(self.overlap)

    @cached_property
    def paths(self) -> dict[tuple[str, str], Verdict]:
        """By (source, target): on the hypothesis about the path if there is one, and else on its significance."""
        stated = {row.route: self.hypotheses[row.Index] for row in self.hypothesis_effects.itertuples()}
        found = {row.Index: self.effect(row) for row in self.sample.bootstrap.paths.itertuples()}
        return {p: stated.get(p) or (replace(v, status="info") if p in self.controls else v) for p, v in found.items()}

    @cached_property
    def controls(self) -> set[tuple[str, str]]:
        """The paths that are only controls: no hypothesis starts with them. Their status is "info"."""
        fit, model = self.sample.fit, self.sample.fit.instrument.model
        arrows = set(map(model.lifted, model.controls)) - {model.route(each)[:2] for each in model.hypotheses}
        return {(column, target) for source, target in arrows for column in fit.design.columns_of(source)}

    @cached_property
    def hypothesis_effects(self) -> pd.DataFrame:
        """The numbers behind `hypotheses`: see `sem.mediation.hypothesis_effects`."""
        return hypothesis_effects(self.sample.fit, self.sample.bootstrap, self.sample.responses.instrument)

    @cached_property
    def hypotheses(self) -> dict[str, Verdict]:
        """By hypothesis id. It is supported if its interval excludes zero, on the expected side."""
        return {row.Index: self.effect(row, row.sign) for row in self.hypothesis_effects.itertuples()}

    def route(self, route: tuple[str, ...]) -> Verdict | None:
        """The verdict on the effect along one path or several, if the sample's model has them."""
        if route in self.paths:
            return self.paths[route]  # type: ignore[index]
        row = route_effect(self.sample.fit, self.sample.bootstrap, route)
        signs = dict(zip(self.hypothesis_effects["route"], self.hypothesis_effects["sign"], strict=True))
        return None if row is None else self.effect(row, signs.get(route))

    def effect(self, row: Any, expected: Sign | None = None) -> Verdict:
        """The verdict on a row of a bootstrap table: against the expected sign, or else on its significance."""
        if np.isnan(row.estimate):
            return Verdict("info", "Not tested", "The sample cannot supply a variable that it needs.")
        side, figures, bootstrap = direction(row), estimate_text(row), self.sample.bootstrap
        if bootstrap.degenerate > MOST_DEGENERATE * bootstrap.resamples or np.isnan(row.p):
            failed = f"{bootstrap.degenerate:,} of {bootstrap.resamples:,} resamples could not be estimated"
            return Verdict("caution", "Undecided", f"The effect is {figures}, but {failed}.")
        if side and self.doubt:
            return Verdict("caution", "Undecided", f"The effect is {figures}, but the results rest on {self.doubt}.")
        if not side:
            word = "Not significant" if expected is None else "Not supported"
            return Verdict("caution", word, f"The effect could be chance: {figures}.")
        if expected and side != int(f"{expected}1"):
            reason = f"The effect is {_SIDES[side]}, against the hypothesis: {figures}."
            return Verdict("caution", "Not supported", reason)
        word = "Significant" if expected is None else "Supported"
        return Verdict("pass", word, f"The effect is {_SIDES[side]}: {figures}.")

    def statuses(self, *wanted: Criterion) -> dict[Any, Status]:
        """The worst status of each item, construct or pair under these criteria alone."""
        applied = self.loadings + self.cross_loadings + self.reliability + self.ave + self.overlap
        parts = [
            (name, part.status) for check in applied if check.criterion in wanted for name, part in check.parts.items()
        ]
        return dict(sorted(parts, key=lambda part: SEVERITY.index(part[1])))

    def trusted(self, applied: list[Check]) -> list[Check]:
        """Further checks of this sample, none of which passes if the results rest on a few rows."""
        return _doubted(applied, self.doubt)


def verdicts(sample: Fitted) -> Verdicts:
    """Apply every criterion of validity to one sample.

    Args:
        sample: One of the `fitted` samples that `analyse` returned.

    Returns:
        The verdicts on its `items`, `constructs`, `pairs` of constructs, `paths` and `hypotheses`.
    """
    names = construct_names(sample.fit.instrument)

    def applied() -> dict[str, Any]:
        fit, influence = sample.fit, undue_influence(sample.fit)
        doubt = carrying_rows(influence) if influence else ""
        upper_ends = checks.judged_pairs(fit, sample.bootstrap.htmt["high"])
        measurement = {
            "loadings": checks.loadings(fit, criteria.STRICT_LOADING) + checks.formative(sample),
            "cross_loadings": checks.cross_loadings(fit),
            "reliability": checks.reliability(fit, criteria.ALPHA, criteria.RHO_A, criteria.COMPOSITE),
            "ave": checks.reliability(fit, criteria.AVE),
            "overlap": checks.htmt(fit) + criteria.HTMT_INTERVAL.check(upper_ends, names) + checks.fornell_larcker(fit),
        }
        trusted = {name: _doubted(found, doubt) for name, found in measurement.items()}
        return {"data": data_checks(sample, influence), **trusted, "doubt": doubt}

    key = ("verdicts", sample.key, tuple(sample.left_out.items()), tuple(names.values()))
    return Verdicts(sample, **RESULTS.recall(key, applied))


def _doubted(applied: list[Check], doubt: str) -> list[Check]:
    def doubted(check: Check) -> Check:
        check = replace(check, parts={name: doubted(each) for name, each in check.parts.items()})
        reason = f"The criterion is met, but the results rest on {doubt}"
        return replace(check, status="caution", reason=reason, lowest="", miss="") if check.status == "pass" else check

    return list(map(doubted, applied)) if doubt else applied


def _by_part(applied: list[Check]) -> dict[Any, Verdict]:
    parts: dict[Hashable, list[Check]] = {}
    for check in applied:
        for name, each in check.parts.items():
            parts.setdefault(name, []).append(each)
    return {name: Verdict.of(found) for name, found in parts.items()}
