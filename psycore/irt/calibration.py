"""A sample becomes an item bank."""

from dataclasses import replace

import numpy as np

from psycore.errors import PsycoreError, counted, listed
from psycore.irt import diagnostics
from psycore.irt.bank import Basis, Calibration, ItemBank, answers_digest
from psycore.irt.coding import MOST_POINTS, codings, find_ranges, scored_categories, with_inferred_scale
from psycore.irt.curves import MODEL_NAMES, ItemModel, family
from psycore.irt.estimation import MAX_CYCLES, Prior, TraitFit, estimate
from psycore.irt.posterior import MISSING
from psycore.progress import Progress, part, silent
from psycore.results import Finding
from psycore.survey.responses import Responses
from psycore.survey.safety_items import safety_items, with_safety_items

FEWEST_RESPONDENTS = 10
EARLIER_BANK_PEOPLE = 50


def calibrate(
    responses: Responses,
    model: ItemModel | None = None,
    *,
    name: str = "",
    prior: ItemBank | None = None,
    screening: bool | None = None,
    max_cycles: int = MAX_CYCLES,
    progress: Progress = silent,
) -> ItemBank:
    """Estimate an item bank from a sample's answers, with one trait for each construct.

    It fits by marginal maximum likelihood, as R's `mirt(data, 1, itemtype)` does. Items may have different scales.
    Sliders and numbers are cut into ranges, and items in no construct are left out.

    Args:
        responses: The sample, as `read_responses` gives it.
        model: "grm" (graded response), "gpcm" (generalised partial credit), "2pl" or "rasch". By default "2pl" for
            two-point answers, and otherwise "grm".
        name: What to call the bank.
        prior: A bank to recalibrate. Each of its items starts from `EARLIER_BANK_PEOPLE` imaginary respondents who
            follow its old curves, so a few people's sparse answers move it a little and many people's replace it.
        screening: Whether it is a mental-health screening. One with a safety item always is.
        max_cycles: The most cycles of estimation for each construct.
        progress: Called with the share of the work that is done, from 0 to 1.

    Returns:
        The bank, with its parameters in `items`. Its `findings` name whatever was left out or is doubtful.

    Raises:
        PsycoreError: If there are too few respondents, no item's answers vary, or the model does not suit the items.
    """
    if prior is not None:
        if model not in (None, prior.model):
            raise PsycoreError(f"{prior.label} uses the {prior.model} model. Recalibrate it with the same model.")
        old = replace(prior, name=name or prior.name, screening=prior.screening if screening is None else screening)
        return _recalibrated(responses, old, max_cycles, progress)
    alone = [item.id for item in responses.instrument.standalone]
    if safety_items(responses.instrument):
        screening, responses = True, replace(responses, instrument=with_safety_items(responses.instrument))
    responses = with_inferred_scale(responses.measured)
    instrument = responses.instrument
    ranges = find_ranges(responses)
    sizes = np.array([coding.size for coding in codings(instrument, ranges).values()])
    size = max(int(sizes.max()), 2)
    model = checked_model(model, size)
    categories = scored_categories(responses, ranges)
    respondents = _respondents(responses, categories, FEWEST_RESPONDENTS)
    counts = _counts(categories, size)
    varies = (counts > 0).sum(axis=1) > 1
    if not varies.any():
        raise PsycoreError(
            f"In {responses.label} everyone gave the same answer to each item ({listed(instrument.items)}), so there "
            "is nothing to calibrate. Use a sample whose answers vary."
        )
    curves = family(model)(np.zeros(counts.shape), (counts > 0) & varies[:, None])
    # A safety item stays in the bank even when it cannot be calibrated, as one that tells nothing about the trait.
    curves.used[~varies, counts[~varies].argmax(axis=1)] = True
    kept = varies | [item.critical for item in instrument.items.values()]
    owners = np.array(list(instrument.construct_of.values()))
    people, fits = np.zeros(len(counts)), {}
    for number, construct in enumerate(instrument.construct_ids):
        if (own := varies & (owners == construct)).any():
            step = part(progress, number, len(instrument.constructs))
            width = int(sizes[own].max())
            fit = estimate(_columns(categories, own), width, model, max_cycles=max_cycles, progress=step)
            fits[construct] = fit
            curves.parameters[own, :width] = fit.curves.parameters
            people[own] = fit.prior.people if fit.prior else 0
    sample = responses.without({item for item, stays in zip(instrument.items, kept, strict=True) if not stays})
    width = int(sizes[kept].max())
    bank = ItemBank(
        name or usual_name(responses),
        sample.instrument,
        model,
        family(model)(curves.parameters[kept, :width], curves.used[kept, :width]),
        tuple(fits[c].spread if c in fits else 1.0 for c in sample.instrument.construct_ids),
        basis=responses.provenance.kind,
        source=f"Calibrated on {_described(responses, respondents)}.",
        screening=bool(screening),
        calibration=_record(responses, respondents, fits, _columns(categories, kept)),
        sample=sample,
        prior_people=people[kept],
        ranges={item: each for item, each in ranges.items() if item in sample.instrument.items},
    )
    findings = (
        *diagnostics.left_out(instrument, counts, alone),
        *diagnostics.of_ranges(bank),
        *diagnostics.of_sample(bank, respondents),
        *diagnostics.of_items(bank),
        *diagnostics.unconverged(fits),
    )
    return replace(bank, findings=findings)


def usual_name(responses: Responses) -> str:
    """A bank's name unless it is given another: the questionnaire's and the sample's."""
    return ": ".join(dict.fromkeys([responses.instrument.name, responses.name]))


def checked_model(model: str | None, size: int) -> ItemModel:
    """The model to use for answers with `size` points."""
    if size > MOST_POINTS:
        raise PsycoreError(
            f"The scale has {size} points, and item response models here take at most {MOST_POINTS}. "
            "Group the answers into fewer points, or use factor analysis."
        )
    wanted = ("2pl" if size == 2 else "grm") if model is None else str(model).lower()
    if wanted == "2pl" and size > 2:
        raise PsycoreError(f"The 2PL model is for two-point answers, and an item here has {size}. Use grm or gpcm.")
    for known in MODEL_NAMES:
        if known == wanted:
            return known
    raise PsycoreError(f"There is no model called {model}. Choose {listed(MODEL_NAMES, last='or')}.")


def _recalibrated(responses: Responses, old: ItemBank, max_cycles: int, progress: Progress) -> ItemBank:
    categories = old.categories(responses)
    respondents = _respondents(responses, categories, 1)
    parameters, fits = old.curves.parameters.copy(), {}
    people = np.full(len(old), float(EARLIER_BANK_PEOPLE))
    for number, (own, curves, spread) in enumerate(old.by_trait()):
        if (varies := curves.free[:, 0]).any():
            fit = fits[old.instrument.construct_ids[number]] = estimate(
                _columns(categories[:, own], varies),
                old.curves.used.shape[1],
                old.model,
                prior=Prior(curves.take(varies).rescaled(0.0, spread), people[own][varies], anchors=True),
                max_cycles=max_cycles,
                progress=part(progress, number, len(old.spreads)),
            )
            parameters[own][varies] = fit.curves.parameters
    answers = responses.answers.reindex(columns=old.instrument.item_ids)
    outweighs = np.median((categories != MISSING).sum(axis=0)) >= 2 * EARLIER_BANK_PEOPLE
    bank = replace(
        old,
        curves=old.curves.having(parameters),
        basis=_mixed_basis(old.basis, responses.provenance.kind, outweighs=bool(outweighs)),
        source=f"{old.source} Then recalibrated on {_described(responses, respondents)}.".strip(),
        prior_people=people,
    )
    findings = [*diagnostics.of_items(bank), *diagnostics.unconverged(fits)]
    if outweighs:
        sample = replace(responses, instrument=old.instrument, answers=answers)
        record = _record(responses, respondents, fits, categories)
        return replace(bank, findings=tuple(findings), calibration=record, sample=sample, stored={}, example="")
    findings.append(
        Finding(
            f"Most items have under {2 * EARLIER_BANK_PEOPLE} new answers, so the parameters still lean on the earlier "
            "bank, whose norms stay in use.",
            "caution",
        )
    )
    return replace(
        bank, findings=tuple(findings), sample=None, stored={"norms": old.sample_norms, "copula": old.copula}
    )


def _mixed_basis(old: Basis, new: Basis, *, outweighs: bool) -> Basis:
    """A bank counts as calibrated on people only when they carry most of its weight."""
    return new if new != "human" or outweighs else old


def _respondents(responses: Responses, categories: np.ndarray, fewest: int) -> int:
    count = int((categories != MISSING).any(axis=1).sum())
    if count < fewest:
        raise PsycoreError(
            f"{responses.label} has {counted(count, 'respondent')} with answers, too few to calibrate items. "
            f"Collect at least {fewest}, and a few hundred for parameters that you can rely on."
        )
    return count


def _counts(categories: np.ndarray, size: int) -> np.ndarray:
    return np.column_stack([(categories == category).sum(axis=0) for category in range(size)])


def _columns(categories: np.ndarray, items: np.ndarray) -> np.ndarray:
    return categories if items.all() else categories.compress(items, axis=1)


def _described(responses: Responses, respondents: int) -> str:
    origin = responses.provenance.source.rstrip(".")
    return f"{responses.label}, {counted(respondents, 'respondent')}" + (f" ({origin})" if origin else "")


def _record(responses: Responses, respondents: int, fits: dict[str, TraitFit], categories: np.ndarray) -> Calibration:
    return Calibration(
        responses.label,
        respondents,
        float(sum(fit.log_likelihood for fit in fits.values())),
        all(fit.converged for fit in fits.values()),
        max((fit.cycles for fit in fits.values()), default=0),
        answers_digest(categories),
    )
