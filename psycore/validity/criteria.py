"""The criteria that a model is held to, each with its threshold and source, and how a result is put in words."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from psycore.errors import listed
from psycore.results import Finding, Status

SIGNIFICANCE = 0.05
HAIR = "Hair, Risher, Sarstedt and Ringle (2019)"
PRIMER = "Hair, Hult, Ringle and Sarstedt (2017)"
HENSELER = "Henseler, Ringle and Sarstedt (2015)"
PAPER = "Li, Lin, Sha, Jin and Li, AI Psychometrics"

SEVERITY: list[Status] = ["info", "pass", "caution", "fail"]


@dataclass(frozen=True, slots=True)
class Check:
    """A criterion applied to a sample, or to one of its items, constructs or pairs of constructs."""

    criterion: "Criterion"
    status: Status
    reason: str
    """A sentence without its full stop."""
    lowest: str = ""
    """For a minimum that is met: the lowest value, so that several can share one sentence."""
    parts: Mapping[Any, "Check"] = field(default_factory=dict)
    """A sample's check of each item, construct or pair. Its own status is the worst of theirs."""
    miss: str = ""
    """For a part that misses: how, in words that fit every such part, such as "Loading under 0.50"."""
    value: float = math.nan
    """For a part: the figure that was judged."""


@dataclass(frozen=True)
class Criterion:
    """Something that a reviewer checks: its name, its threshold in words, and who proposed it."""

    name: str
    rule: str
    source: str

    def judged(self, met: bool, reason: str, *, otherwise: Status = "fail") -> list[Check]:
        """Checks come in lists, so that a criterion that does not apply is an empty one."""
        return [Check(self, "pass" if met else otherwise, reason)]

    def of_parts(self, parts: Mapping[Any, Check], met: str) -> list[Check]:
        """The sample's check, from those of its parts. `met` is the reason if none misses."""
        missed = [check.reason for check in parts.values() if check.status != "pass"]
        reason = ". ".join(missed[:2]) + (f". The same goes for {len(missed) - 2:,} more" if len(missed) > 2 else "")
        return [Check(self, worst(parts.values()), reason or met, parts=parts)] if parts else []


@dataclass(frozen=True)
class Limit(Criterion):
    """A criterion that holds every value to one side of a number."""

    limit: float
    noun: str
    ceiling: bool = False
    miss: Status = "fail"
    phrases: tuple[str, str] = ("{noun} is {value} for {name}", "{value} for {name}")
    """How the first value that misses is named, and how the others are."""
    ideal: float | None = None
    """A stricter bound. A value between the two earns a caution."""
    link: str = "→"
    """What joins the names of a pair."""

    def check(self, values: pd.Series, names: Mapping[str, str] | None = None) -> list[Check]:
        """The check of these values, by item, construct or pair. NaN is not judged.

        `names` gives what the reasons call each construct.
        """
        known = [(name, value) for name, value in zip(values.index, values.tolist(), strict=True) if pd.notna(value)]
        if not known:
            return []
        known.sort(key=lambda each: each[1], reverse=self.ceiling)
        called = {name: row_name(name, names, link=self.link) for name, _ in known}
        parts = {name: self._part(called[name], value) for name, value in known}
        first, nearest = next(iter(parts.items()))
        if nearest.status == "pass":
            named = f"{self.shown(nearest.value)} ({called[first]})"
            extreme = "" if len(known) == 1 else "highest " if self.ceiling else "lowest "
            reason = f"The {extreme}{self.noun} is {named}; the threshold is {bound(self._bounds[-1])}"
            return [Check(self, "pass", reason, "" if self.ceiling else f"{self.noun} {named}", parts)]
        missed = [(called[name], part.value) for name, part in parts.items() if part.miss == nearest.miss]
        named = listed((self._phrase(*each, first=not place) for place, each in enumerate(missed)), most=4)
        return [Check(self, nearest.status, f"{named}, {self._side(nearest.value)}", parts=parts)]

    def status(self, value: float) -> Status:
        """The one rule for a value."""
        crossed = self._crossed(value)
        return "pass" if crossed is None else self.miss if crossed == self.limit else "caution"

    def shown(self, value: float) -> str:
        """With as many decimals as it takes to show which side of each bound it is on."""
        for decimals in range(2, 7):
            if all((round(value, decimals) - each) * (value - each) > 0 for each in self._bounds):
                return number(value, decimals=decimals)
        return number(value)

    @cached_property
    def _bounds(self) -> tuple[float, ...]:
        return (self.limit,) if self.ideal is None else (self.limit, self.ideal)

    @cached_property
    def _noun(self) -> str:
        return f"The {self.noun}" if self.noun.startswith("rho") else self.noun[0].upper() + self.noun[1:]

    def _crossed(self, value: float) -> float | None:
        return next((each for each in self._bounds if (value >= each if self.ceiling else value < each)), None)

    def _side(self, value: float) -> str:
        crossed = self._crossed(value)
        return "" if crossed is None else f"{'at or over' if self.ceiling else 'under'} {bound(crossed)}"

    def _phrase(self, name: str, value: float, *, first: bool = True) -> str:
        words = {"noun": self._noun, "name": name, "value": self.shown(value)}
        return self.phrases[not first].format(**words)

    def _part(self, name: str, value: float) -> Check:
        side = self._side(value)
        reason = self._phrase(name, value) + (f", {side}" if side else "")
        return Check(
            self, self.status(value), reason, miss=side and f"{self._noun.removeprefix('The ')} {side}", value=value
        )


def bound(limit: float) -> str:
    """A threshold as it is usually written: 0.70, 0.708 or 5."""
    return f"{limit:g}".ljust(4 if 0 < limit < 1 else 0, "0")


def number(value: float, *, decimals: int = 2) -> str:
    """A figure for a sentence."""
    return f"{value:z.{decimals}f}"


def p_text(p: float) -> str:
    """A p value for a sentence, with the decimals that show which side of 0.05 it is on."""
    decimals = 4 if round(p, 3) == SIGNIFICANCE else 3
    return "p unknown" if pd.isna(p) else "p < 0.001" if p < 0.001 else f"p = {p:.{decimals}f}"


def direction(row: Any) -> int:
    """The one rule for significance, for a row of a bootstrap table: the side of zero that its interval is on, or 0.

    The row's p value is under 0.05 exactly when this is not 0.
    """
    return int(row.low > 0) - int(row.high < 0)


def directions(table: pd.DataFrame) -> pd.Series:
    """`direction`, for each row of a bootstrap table."""
    return pd.Series((table["low"].to_numpy() > 0).astype(int) - (table["high"].to_numpy() < 0), table.index)


def estimate_text(row: Any) -> str:
    """A row of a bootstrap table for a sentence, with the decimals that show which side of zero its ends are on."""
    if pd.isna(row.low):
        return number(row.estimate)
    decimals = next((d for d in range(2, 6) if round(row.low, d) and round(row.high, d)), 2)
    estimate, low, high = (number(value, decimals=decimals) for value in (row.estimate, row.low, row.high))
    return f"{estimate} (95% interval {low} to {high}, {p_text(row.p)})"


def row_name(key: object, names: Mapping[str, str] | None = None, *, link: str = "→") -> str:
    """An item or construct by its id or its entry in `names`; a path with its arrow."""
    parts = key if isinstance(key, tuple) else (str(key),)
    if names:
        parts = tuple(names.get(part) or " × ".join(names.get(s, s) for s in part.split(" × ")) for part in parts)
    return f" {link} ".join(parts)


def worst(checks: Iterable[Check]) -> Status:
    """The gravest status among these checks."""
    return max((check.status for check in checks), key=SEVERITY.index, default="info")


def reasons(checks: list[Check]) -> str:
    """What went wrong or, if nothing did, what went right."""
    missed = [check for check in checks if check.status in ("fail", "caution")]
    missed.sort(key=lambda check: check.status != "fail")
    lowest = dict.fromkeys(check.lowest for check in checks if check.lowest)
    if missed or len(lowest) < 2:
        return " ".join(dict.fromkeys(f"{check.reason}." for check in missed or checks))
    others = (f"{check.reason}." for check in checks if not check.lowest)
    return " ".join([f"Every minimum is met, with lowest {listed(lowest)}.", *others])


def finding(checks: list[Check], subject: str) -> Finding:
    """These checks as one finding."""
    return Finding(reasons(checks), worst(checks), subject)


_LOADS = ("{name} loads {value}", "{name} {value}")
_AT_LEAST = "0.70 or more"
_CUSTOM = "Rule of thumb"

LOADING = Limit("Loadings", "0.50 or more", "Hulland (1999)", 0.5, "loading", phrases=_LOADS)
STRICT_LOADING = Limit(
    "Loadings",
    "0.708 or more; under 0.50 fails",
    f"{HAIR}; Hulland (1999)",
    0.5,
    "loading",
    phrases=_LOADS,
    ideal=0.708,
)
FACTOR_LOADING = replace(LOADING, name="Factor loadings")
PROPER_SOLUTION = Criterion("Proper solution", "The factor model's estimates can be trusted", _CUSTOM)
OMEGA = Limit("Omega", _AT_LEAST, HAIR, 0.7, "omega")
ALPHA = Limit("Cronbach's alpha", _AT_LEAST, HAIR, 0.7, "alpha")
RHO_A = Limit("rho_A", _AT_LEAST, HAIR, 0.7, "rho_A")
COMPOSITE = Limit("Composite reliability", _AT_LEAST, HAIR, 0.7, "composite reliability")
REDUNDANCY = Limit(
    "Redundant items", "Composite reliability under 0.95", HAIR, 0.95, "composite reliability", True, "caution"
)
AVE = Limit("AVE", "0.50 or more", "Fornell and Larcker (1981)", 0.5, "AVE")
FORMATIVE_VIF = Limit("Collinearity of formative items", "VIF under 5", PRIMER, 5, "formative item VIF", ceiling=True)
FORMATIVE_WEIGHTS = Criterion("Formative weights", "Significant, or else a loading of 0.50 or more", PRIMER)
FORNELL_LARCKER = Criterion(
    "Fornell-Larcker", "The square root of AVE exceeds every correlation", "Fornell and Larcker (1981)"
)
HTMT = Limit("HTMT", "Under 0.85; 0.90 or more fails", HENSELER, 0.9, "HTMT", ceiling=True, ideal=0.85, link="with")
HTMT_INTERVAL = Limit(
    "HTMT interval", "Ends under 1, at 95%", HENSELER, 1, "upper bound on HTMT", True, "caution", link="with"
)
CROSS_LOADINGS = Criterion("Cross-loadings", "Each item loads highest on its own construct", "Chin (1998)")
INNER_VIF = Limit("Collinearity of predictors", "VIF under 5", PRIMER, 5, "predictor VIF", True, "caution")
R2 = Limit("R²", "0.10 or more", "Falk and Miller (1992)", 0.1, "R²")
Q2 = Limit(
    "Q² on held-out respondents",
    "0 or more for every item",
    "Shmueli et al. (2019)",
    0,
    "out-of-sample Q²",
    miss="caution",
)
BEATS_MEAN = Criterion("CVPAT against the mean", "Significantly lower loss", "Sharma et al. (2023)")
BEATS_REGRESSION = Criterion(
    "PLSpredict against regression", "Lower RMSE for at least half of the items", "Shmueli et al. (2019)"
)
SRMR = Limit("SRMR", "Under 0.08", "Hu and Bentler (1999)", 0.08, "SRMR", True, "caution")
SAME_SIGNS = Criterion("Same pattern of paths", "The reference's signs and significance", PAPER)
EQUIVALENT = Criterion("Equivalence", "Within the margin of the reference", "Lakens (2017)")
HIGHER = Criterion("Stronger model scores higher", "On every alpha, composite reliability, AVE and R²", PAPER)
CLEARLY_HIGHER = Criterion("Stronger model scores clearly higher", "Mean AVE and R² significantly higher", "Bootstrap")
ITEM_TOTAL = Limit("Item-total correlation", "0.30 or more", _CUSTOM, 0.3, "item-total correlation", miss="caution")
ALPHA_IF_DROPPED = Criterion("Alpha if dropped", "Dropping an item adds under 0.01", _CUSTOM)
FULL_VIF = Limit("Full-collinearity VIF", "Under 3.3", "Kock (2015)", 3.3, "full-collinearity VIF", True, "caution")
HARMAN = Criterion("Harman's test", "One factor explains under half", "Podsakoff and Organ (1986)")
SAMPLE_SIZE = Criterion("Sample size", "Enough for the weakest significant path", "Kock and Hadaya (2018)")
MISSING = Criterion("Missing answers", "Under 5% for every item", PRIMER)
RESPONDENTS = Criterion("Respondents", "50 or more", _CUSTOM)
BROAD_SUPPORT = Criterion("Unusual respondents", "The correlations hold without extreme or unvarying rows", _CUSTOM)
RESAMPLES = Criterion("Bootstrap resamples", "95% or more can be estimated", _CUSTOM)
STABLE_SIGNS = Criterion("Stable signs", "No construct turns round between resamples", _CUSTOM)
VARIABLES = Criterion("Controls and moderators", "The sample has each, and it varies", _CUSTOM)
