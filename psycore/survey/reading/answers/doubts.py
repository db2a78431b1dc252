"""Answers that are valid one by one, but together suggest another scale or another key."""

from collections.abc import Mapping

import numpy as np

from psycore.errors import listed
from psycore.survey.formats import Scale, ends
from psycore.survey.reading.answers.decoded import Decoded
from psycore.survey.reading.answers.labels import spelled
from psycore.survey.reading.options import Question, option
from psycore.survey.responses import Responses

_MOST_ROWS = 5000
_MOST_ITEMS = 200
_LEAST_CORRELATION = 0.2
_LEAST_LINE = 6
_LEAST_Z = 3.3


def check_scale_used(scale: Scale, construct_of: Mapping[Decoded, str]) -> None:
    """Ask if the items of a scale, or those of one construct, seem to have been answered on a shorter one."""
    if not construct_of or not 5 <= len(scale.points) <= 11:
        return
    counts = {name: np.zeros(len(scale.points)) for name in construct_of.values()}
    for each, name in construct_of.items():
        known = ~np.isnan(each.points)
        np.add.at(counts[name], each.points[known].astype(int) - scale.min, each.column.cells.counts[known])
    confirm = {f"It had {len(scale.points)} points, and nobody chose the others": {"scale_shown": ends(scale)}}
    total, numbered = np.sum(list(counts.values()), axis=0), not any(each.offered for each in construct_of)
    if numbered and (top := _ceiling(total, scale, alone=True)):
        # A scale from 0 is often stored from 1.
        low = 1 if scale.min == 0 and not total[0] else scale.min
        raise Question(
            f"No answer is above {top}, but the questionnaire's scale runs from {scale.min} to {scale.max}, so these "
            f"may be answers on a {spelled(top - low + 1)}-point scale. Which scale were respondents shown?",
            f"Say so with {option('scale_shown', f'{low}-{top}')}, or {scale.min}-{scale.max} if nobody went higher.",
            choices={f"It ran from {low} to {top}": {"scale_shown": (low, top)}, **confirm},
        )
    for name, used in [("the items", total), *counts.items()]:
        if has_gaps(used, least=1 if used is total else 2) or _ceiling(used, scale, alone=False):
            chosen = [point for point, count in zip(scale.points, used, strict=True) if count]
            shorter = {"labels": {str(code): place for place, code in enumerate(chosen, 1)}} if numbered else {}
            other = {f"It had {len(chosen)} points": {**shorter, "scale_shown": (1, len(chosen))}}
            raise Question(
                f"The answers to {name} are {listed(chosen, most=11)}. Nobody chose "
                f"{listed((point for point in scale.points if point not in chosen), last='or')}, so the scale may have "
                f"been shorter than {scale.min} to {scale.max}, or recoded. Which scale were respondents shown?",
                f"Confirm it with {option('scale_shown', f'{scale.min}-{scale.max}')}. If it was another, give that, "
                f"and map any codes with {option('labels', 'CODE=POINT')}. If only some items differ, "
                "give them their own scale with --scale COLUMNS=LOW-HIGH (changes= in Python).",
                choices={**other, **confirm} if used is total else confirm,
            )


def has_gaps(counts: np.ndarray, *, least: int) -> bool:
    """Whether points are unused between well-used ones, as five labels leave two gaps in a seven-point scale."""
    used = np.flatnonzero(counts)
    beside = np.minimum(counts[used[:-1]], counts[used[1:]])[np.diff(used) > 1]
    return bool(len(used) > 3 and counts.sum() >= 100 and (beside >= 15 / least).sum() >= least)


def _ceiling(counts: np.ndarray, scale: Scale, *, alone: bool) -> int | None:
    """The highest point used, if the answers stop there too abruptly for chance. One construct needs more evidence."""
    if not counts.any():
        return None
    last = int(np.flatnonzero(counts)[-1])
    unused, share = len(counts) - 1 - last, counts[last] / counts.sum()
    if not alone:
        suspect = unused > 1 and counts[last] >= 15 and share >= 0.1 and np.count_nonzero(counts) >= 4
    elif unused == 1:
        suspect = counts[last] >= 30 and share >= 0.1 and (scale.min != 0 or counts[0] > 0)
    else:
        suspect = counts.sum() >= 100 or counts[last] >= 8
    return scale.min + last if unused and last >= 2 and suspect else None


def contrary_items(responses: Responses) -> dict[str, float]:
    """The items of reflective constructs that run against the rest, as keyed, with their correlations with the rest.

    The first principal component divides a construct's items into two sides, which works even when half are
    reversed. The smaller side's items count if they correlate below -0.2 with the rest, with Fisher's z beyond 3.3.
    None does in a sample whose items are unrelated within every construct, where a few would by chance.
    """
    instrument = responses.instrument
    answers = responses.answers.to_numpy()[:: len(responses) // _MOST_ROWS + 1]
    if len(instrument.items) >= _LEAST_LINE and any(item.reverse for item in instrument.items.values()):
        # Whoever gives one answer throughout contradicts every reverse key, and says nothing about it.
        answers = answers[np.fmin.reduce(answers, axis=1) < np.fmax.reduce(answers, axis=1)]
    places = {item: place for place, item in enumerate(instrument.items)}
    contrary: dict[str, float] = {}
    chi_square = pairs = 0.0
    for construct in instrument.constructs:
        if construct.mode == "formative" or not 2 <= len(construct.items) <= _MOST_ITEMS:
            continue
        keys = np.array([-1 if item.reverse else 1 for item in construct.items])
        values = answers[:, [places[item] for item in construct.item_ids]] * keys
        known = ~np.isnan(values)
        counts = known.sum(axis=0)
        centred = np.where(known, values - np.nansum(values, axis=0) / counts.clip(1), 0)
        unit = centred / np.linalg.norm(centred, axis=0).clip(1e-12)
        correlations = unit.T @ unit
        above = np.triu_indices(len(keys), 1)
        chi_square += float((np.arctanh(correlations[above].clip(-0.999, 0.999)) ** 2).sum() * max(counts.max() - 3, 0))
        pairs += len(above[0])
        component = np.linalg.eigh(correlations)[1][:, -1]
        signs = np.sign(component.round(9))
        signs *= np.sign(signs.sum()) or signs[np.abs(signs).argmax()]
        # Each item's correlation with the sum of the others, turned to agree.
        own, shared = np.diag(correlations), correlations @ signs
        rest = np.sqrt((signs @ shared - 2 * signs * shared + own).clip(1e-12))
        fit = ((shared - signs * own) / rest).clip(-0.999, 0.999)
        against = (signs < 0) & (fit < -_LEAST_CORRELATION)
        # In a long construct, the sides that noise happens to make would pass a fixed test.
        clear = np.arctanh(-fit) * np.sqrt((counts - 3).clip(0)) > max(_LEAST_Z, 1.5 * np.log(len(signs)))
        if (against & clear).any():
            contrary |= {item: float(fit[place]) for place, item in enumerate(construct.item_ids) if against[place]}
    return contrary if contrary and _beyond_chance(chi_square, pairs) else {}


def _beyond_chance(chi_square: float, pairs: float) -> bool:
    """Steiger's (1980) test that all the correlations are zero, by the Wilson-Hilferty approximation."""
    return bool(((chi_square / pairs) ** (1 / 3) - 1 + 2 / (9 * pairs)) / np.sqrt(2 / (9 * pairs)) > _LEAST_Z)


def about_keys(responses: Responses, contrary: Mapping[str, float]) -> Question:
    """The question about items that seem to be keyed the wrong way, since a construct's reliability would be wrong."""
    instrument, one = responses.instrument, len(contrary) == 1
    items = listed((f"{item} (r = {r:.2f})" for item, r in contrary.items()), most=8)
    constructs = listed(dict.fromkeys(instrument.construct(instrument.construct_of[item]).name for item in contrary))
    keyed = [instrument.items[item].reverse for item in contrary]
    cause = "the file may hold scores that were already reversed" if all(keyed) else "a reverse key may be missing"
    reverse: dict[str, object] = {"reverse": list(contrary)}
    how = option("reverse", ",".join(contrary))
    if not all(ends(instrument.formats[item]) for item in contrary):
        values = responses.answers.to_numpy()
        low, high = np.nanmin(values), np.nanmax(values)
        ratings = high - low <= 100 and not (values % 1 > 0).any()
        reverse = {**reverse, "scale_shown": (int(low), int(high))} if ratings else {}
        how += f" and the scale's ends with {option('scale_shown', 'LOW-HIGH')}"
    choices = {f"Reverse {listed(contrary)}": reverse} if reverse else {}
    return Question(
        f"{items} {'runs' if one else 'run'} against the other items of {constructs}, so {cause}. "
        "Left as it is, this makes the reliability far too low.",
        f"Turn {'it' if one else 'them'} round with {how}, or confirm the keys with {option('trust_keys')}.",
        choices={**choices, "The keys are right as they are": {"trust_keys": True}},
    )
