"""When a plan is an earlier run again, and how that run goes on under the questionnaire as it now is."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from psycore.collect.answer_forms import AnswerForm
from psycore.collect.plan import RunPlan
from psycore.survey.instrument import Instrument


def differences(earlier: RunPlan, plan: RunPlan) -> list[str]:
    """The parts of `RunPlan.sent` that keep a plan from being the earlier one. With none, it is the same run."""
    if earlier.id == plan.id:
        return []
    excused = ["seeding"] if plan.keeps_seeds else []
    return [name for name, value in plan.sent.items() if name not in excused and value != earlier.sent[name]]


def continued(earlier: RunPlan, plan: RunPlan) -> RunPlan:
    """The earlier plan, with what a later one may change: the address and price, names, and whom to ask."""
    twins, probe = earlier.twins, earlier.probe
    if twins and plan.twins:
        twins = twins.with_people_of(plan.twins)
    if probe and plan.probe:
        ids = matched_items(plan.instrument, earlier.instrument)
        answers = {
            who: {ids[item]: answer for item, answer in given.items() if item in ids}
            for who, given in plan.probe.answers.items()
        }
        orders = {who: [ids[item] for item in order] for who, order in plan.probe.orders.items()}
        probe = replace(probe, answers=answers | dict(probe.answers), orders=orders | dict(probe.orders))
    condition = plan.condition or earlier.condition
    # The same text may be a stimulus in one plan and a part of the context in the other.
    if condition and condition.stimulus != earlier.script.stimulus:
        condition = earlier.condition
    cell = plan.cell or earlier.cell
    return replace(earlier, endpoint=plan.endpoint, twins=twins, probe=probe, condition=condition, cell=cell)


def matched_items(asked: Instrument, now: Instrument, renamed: Mapping[str, str] = {}) -> dict[str, str]:
    """For each item of `asked`, its id in `now`. An item is known by its wording and the answers that it takes.

    `renamed` has the new ids that are known, by old id.
    """

    def known_by(instrument: Instrument, item: str) -> tuple[str, str]:
        form = AnswerForm.of(instrument, item)
        return " ".join(form.item.text.split()), form.wanted

    ids = {item: renamed.get(item, item) for item in asked.items}
    ids = {old: new for old, new in ids.items() if new in now.items and known_by(asked, old) == known_by(now, new)}
    free = defaultdict(list)
    for item in now.items:
        if item not in ids.values():
            free[known_by(now, item)].append(item)
    for item in asked.items:
        if item not in ids and (same := free[known_by(asked, item)]):
            ids[item] = same.pop(0)
    return ids


def changed_items(plan: RunPlan, now: Instrument, renamed: Mapping[str, str] = {}) -> dict[str, str]:
    """The items that a plan asks in other words, or with other options: each one's id in the plan, by that in `now`."""
    ids, changed = matched_items(plan.instrument, now, renamed), {}
    for item, form in plan.script.forms.items():
        if item in ids and AnswerForm.of(now, ids[item]).legend != form.legend:
            changed[ids[item]] = item
        elif item not in ids and (own := renamed.get(item, item)) in now.items and own not in ids.values():
            changed[own] = item
    return changed
