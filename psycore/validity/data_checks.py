"""What weakens every estimate of a sample: few respondents, missing answers, unusual rows or failed resamples."""

import numpy as np

from psycore.errors import counted, listed
from psycore.sem.diagnostics import contrary_items, fragile_columns
from psycore.sem.influence import Influence
from psycore.sem.missing import MEAN_REPLACEMENT_LIMIT
from psycore.survey.seeding import seeded_cells
from psycore.validity import criteria
from psycore.validity.analysis import Fitted
from psycore.validity.criteria import Check, number
from psycore.validity.sample_tables import construct_names

FEW_RESPONDENTS = 50
MOST_DEGENERATE = 0.05
_MOST_LOST = 0.2
_MOST_TURNED = 0.025


def data_checks(sample: Fitted, influence: Influence | None) -> list[Check]:
    """The checks on the data as a whole. `influence` is the sample's `undue_influence`."""
    return [*_influence(sample, influence), *_few(sample), *_missing(sample), *estimation_checks(sample)]


def estimation_checks(sample: Fitted) -> list[Check]:
    """What went wrong in estimating the paths. Usually nothing."""
    known = sample.responses.variables if sample.left_out else {}
    absent = [name for name in sample.left_out if name not in known]
    reasons = [f"The model leaves out {listed(absent)}, which the sample does not record."] * bool(absent)
    reasons += [f"{name} is left out of the model. {why}" for name, why in sample.left_out.items() if name in known]
    left_out = " ".join(reasons)
    variables = criteria.VARIABLES.judged(False, left_out.rstrip("."), otherwise="caution") if left_out else []
    return [*variables, *_degenerate(sample), *_unstable(sample)]


def carrying_rows(influence: Influence) -> str:
    """The rows on which the results rest, to end a sentence: "4 extreme respondents"."""
    if influence.kind == "extreme":
        return counted(influence.rows, "extreme respondent")
    how = "identical answers" if influence.kind == "identical" else "one answer to nearly every item"
    return f"{counted(influence.rows, 'respondent')} who gave {how}"


def _influence(sample: Fitted, influence: Influence | None) -> list[Check]:
    if influence is None:
        return criteria.BROAD_SUPPORT.judged(True, "The results do not hinge on extreme or unvarying respondents")
    reason = f"The results rest on {carrying_rows(influence)}, of {sample.fit.n:,}"
    if not np.isnan(influence.correlation):
        how = "between ranks" if influence.kind == "extreme" else "without them"
        reason += (
            f": for {listed(influence.constructs, most=4)}, the items' mean correlation falls as far as from "
            f"{number(influence.correlation)} to {number(influence.without)} {how}"
        )
    return criteria.BROAD_SUPPORT.judged(False, f"{reason}. Correct or exclude those rows, or collect more answers")


def _few(sample: Fitted) -> list[Check]:
    reason = f"{sample.fit.n:,} respondents were used"
    if sample.fit.n >= FEW_RESPONDENTS:
        return criteria.RESPONDENTS.judged(True, reason)
    reason = f"Only {reason}, so another sample could easily give other results"
    return criteria.RESPONDENTS.judged(False, reason, otherwise="caution")


def _missing(sample: Fitted) -> list[Check]:
    used, total = sample.fit.used, len(sample.responses)
    if (seeded := int(seeded_cells(sample.responses).sum())) and used.completion:
        own = sample.responses.answers.isna().mean()
        reason = f"{seeded:,} seeded answers are not the model's, and count as missing"
        reason += f". Besides, {own.idxmax()} is missing in {own.max():.1%} of the respondents" if own.any() else ""
        return criteria.MISSING.judged(own.max() < MEAN_REPLACEMENT_LIMIT, reason, otherwise="caution")
    lost = used.missing == "casewise" and used.dropped_rows > _MOST_LOST * total
    many = used.missing_shares.max() >= MEAN_REPLACEMENT_LIMIT
    reason = f"{used.most_missing} ({used.description})" if used.missing_shares.any() else "No answer is missing"
    if lost:
        advice = f". {used.most_missing}; leave it out to keep more of them" if used.missing_shares.any() else ""
        reason = f"{used.dropped_rows:,} of {total:,} respondents are left out for missing answers, and the rest may "
        reason += f"be unlike them{advice}"
    elif many and used.missing == "mean":
        reason = f"{used.most_missing}. Replacing so many answers by the mean weakens loadings and paths"
    return criteria.MISSING.judged(not (lost or many), reason, otherwise="caution")


def _degenerate(sample: Fitted) -> list[Check]:
    count, total = sample.bootstrap.degenerate, sample.bootstrap.resamples
    if not count:
        return []
    reason = f"{count:,} of {counted(total, 'resample')} could not be estimated"
    if count <= MOST_DEGENERATE * total:
        return criteria.RESAMPLES.judged(True, f"{reason}; the intervals rest on the others")
    reason += ", so the intervals and p values are not reliable"
    if len(fragile := fragile_columns(sample.fit)):
        named = listed((f"{name} (all but {rest} gave one answer)" for name, rest in fragile.items()), most=4)
        reason += f". Nearly constant: {named}. Leave {'it' if len(fragile) == 1 else 'them'} out"
    return criteria.RESAMPLES.judged(False, reason, otherwise="caution")


def _unstable(sample: Fitted) -> list[Check]:
    """Where a construct's items cancel out in their sum, resamples disagree on which of its ends is the high one."""
    fit, draws = sample.fit, sample.bootstrap.draws["loadings"]
    contrary = fit.weights.index.isin(contrary_items(fit))
    if not (contrary.any() and len(fit.paths)):
        return []
    turned = ((fit.model.membership * fit.weights.to_numpy()) @ draws < 0).sum(axis=1)
    items = fit.weights.index[contrary & (turned > _MOST_TURNED * draws.shape[1])[fit.model.owner]]
    if items.empty:
        return []
    names = construct_names(fit.instrument)
    constructs = listed(dict.fromkeys(names[fit.model.instrument.construct_of[item]] for item in items))
    reason = (
        f"The items of {constructs} pull in opposite directions, so the signs of paths change between resamples, "
        f"and real effects can look like chance. Reverse or leave out {listed(items, most=4)}"
    )
    return criteria.STABLE_SIGNS.judged(False, reason, otherwise="caution")
