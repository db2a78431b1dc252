"""How many people a model is worth, and what that would save, in words."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from psycore.errors import counted
from psycore.progress import Progress, silent
from psycore.results import Bars, Lines, Section, Table, Threshold
from psycore.survey.collection import collection_record
from psycore.survey.instrument import Instrument
from psycore.survey.quoting import with_wording_column
from psycore.survey.responses import Responses
from psycore.validity.comparison.remarks import Remark, findings_of, remarks_table
from psycore.validity.settings import DEFAULTS, AnalysisSettings
from psycore.validity.twins.agreement import TwinAgreement
from psycore.validity.twins.agreement_section import agreements
from psycore.validity.twins.options import TwinOptions
from psycore.validity.twins.outcomes import outcome_in_words, outcome_name
from psycore.validity.twins.planning import WORTHWHILE, Plan, cheapest_plan, effective_people, explained

USUAL_TWIN_PRICE = 0.05
_PEOPLE, _FURTHER = 100, 900
_MOST_CURVES = 6


def twin_price(twins: Responses, options: TwinOptions) -> float:
    """US dollars for one twin: as chosen, else what this sample cost, else `USUAL_TWIN_PRICE`."""
    if options.twin_price is not None:
        return options.twin_price
    record = collection_record(twins)
    return (
        record.cost / record.respondents
        if record and record.cost is not None and record.respondents
        else USUAL_TWIN_PRICE
    )


def worth_section(
    people: Responses, twins: Sequence[Responses], settings: AnalysisSettings = DEFAULTS, *, progress: Progress = silent
) -> Section:
    """The planner: what twins like these would add to a new study's means, set against their price."""
    key, title, options = "twin_worth", "What the twins are worth", settings.twins
    found, failures = agreements(people, twins, settings, progress)
    shares = {label: each for label, agreement in found.items() if len(each := _shares(agreement))}
    if not shares:
        return Section(key, title, "The twins' worth could not be estimated", findings=findings_of(failures))
    outcome = options.outcome if all(options.outcome in each for each in shares.values()) else ""
    aim = people.instrument.model.names.get(outcome, outcome) or "a typical question"
    typical = {label: float(each[outcome] if outcome else each.median()) for label, each in shares.items()}
    typical = dict(sorted(typical.items(), key=lambda entry: -entry[1]))
    prices = {label: twin_price(found[label].pairs.twins, options) for label in typical}
    plans = {
        label: cheapest_plan(
            share * _worthwhile(share), options.wanted, person_price=options.person_price, twin_price=prices[label]
        )
        for label, share in typical.items()
    }
    in_words = partial(outcome_in_words, people.instrument)
    remarks = [
        _remark(label, share, shares[label].rename(in_words), plans[label], in_words(outcome) or aim, options)
        for label, share in typical.items()
    ]
    added = _added(next(iter(typical.values())))
    who = "the best twins" if len(typical) > 1 else "the twins"
    return Section(
        key,
        title,
        f"On {aim}, {_FURTHER} further twins add as much to {_PEOPLE} people as {added:,.0f} more people would"
        if _worthwhile(next(iter(typical.values())))
        else f"On {aim}, {who} are worth next to nothing: ask people",
        "Twins can replace people only as far as they predict the person. This plans the means of a new study, in "
        "which everyone has a twin and a random part is asked too.",
        findings_of(remarks + failures),
        (_bars(typical, shares, aim, people.instrument), _curves(typical, shares, aim)),
        (
            _plans_table(plans, prices, options),
            _outcomes_table(shares, people.instrument),
            remarks_table(key, remarks + failures),
        ),
        ("Effective people", "Prediction-powered inference"),
    )


def _shares(found: TwinAgreement) -> pd.Series:
    """By item and construct, the variance that the twins explain. It is 0 for twins that follow nobody."""
    table = pd.concat([found.items, found.constructs.drop(found.items.index, errors="ignore")]).dropna(subset="spread")
    shares = pd.Series(explained(table["correlation"], table["pairs"]), table.index)
    # Among many questions, chance alone makes some correlate.
    return shares if found.overall.loc["correlation", "low"] > 0 else 0 * shares


def _added(share: float) -> float:
    return float(effective_people(share, _PEOPLE, _FURTHER)) - _PEOPLE


def _worthwhile(share: float) -> bool:
    return _added(share) >= WORTHWHILE * _PEOPLE


def _remark(label: str, share: float, shares: pd.Series, plan: Plan, aim: str, options: TwinOptions) -> Remark:
    best = ""
    if _added(shares.max()) > _added(share) + 5:
        most = _PEOPLE + _added(shares.max())
        best = f" They are worth most on {shares.idxmax()}, where {_PEOPLE} people count as {most:,.0f}."
    if not _worthwhile(share):
        text = f"They explain {share:.0%} of the variance on {aim}, which is too little to replace people.{best}"
        return Remark(label, "caution", text, f"Worth next to nothing on {aim}.")
    goal = f"For the precision of {options.wanted:,} people"
    if not plan.twins:
        gist = "At these prices, people alone are cheaper."
        return Remark(label, "caution", f"{goal}, ask that many for ${plan.price:,.0f}. {gist}{best}", gist)
    text = (
        f"{goal}, ask {plan.people:,} people and {plan.twins:,} twins, which saves "
        f"{counted(options.wanted - plan.people, 'person', 'people')}. That costs ${plan.price:,.0f} in place of "
        f"${plan.price_of_people_alone:,.0f}, a saving of {plan.saving:.1%}.{best}"
    )
    return Remark(label, "info", text, "A mix of people and twins is cheaper than people alone.")


def _bars(typical: dict[str, float], shares: dict[str, pd.Series], aim: str, instrument: Instrument) -> Bars:
    """Each model on the aim or, for a single one, the aim beside the outcomes where it does best."""
    rows = [(label, label, share) for label, share in typical.items()]
    if len(rows) == 1:
        label, own = next(iter(shares.items()))
        rows = [(outcome_name(instrument, aim) if aim in own else aim[0].upper() + aim[1:], label, typical[label])]
        best = [(outcome_name(instrument, str(name)), label, share) for name, share in own.nlargest(4).items() if share]
        rows += [row for row in best if row[0] != rows[0][0]]
    data = pd.DataFrame(rows, columns=["category", "series", "value"])
    title = f"How many people {_FURTHER} further twins are worth, beside {_PEOPLE} real ones"
    added = data["value"].map(_added)
    return Bars(title, data.assign(value=added), "Extra people", "bars", limits=(0, max(1.1 * added.max(), 20)))


def _curves(typical: dict[str, float], shares: dict[str, pd.Series], aim: str) -> Lines:
    curves = dict(list(typical.items())[:_MOST_CURVES])
    label, own = next(iter(shares.items()))
    extra = {f"On {own.idxmax()}, their best": own.max()} if len(shares) == 1 and own.max() > typical[label] else {}
    further = np.linspace(0, 2000, 41)
    data = pd.concat(
        pd.DataFrame({"series": name, "x": further, "y": effective_people(share, _PEOPLE, further)})
        for name, share in (curves | extra).items()
    )
    return Lines(
        f"What {_PEOPLE} people count as on {aim}, as twins are added",
        data,
        "Further twins",
        "Effective people",
        thresholds=(Threshold(_PEOPLE, "People alone"),),
        limits=(0.8 * _PEOPLE, max(1.05 * data["y"].max(), 1.3 * _PEOPLE)),
        baselines=tuple(extra),
    )


def _plans_table(plans: dict[str, Plan], prices: dict[str, float], options: TwinOptions) -> Table:
    data = pd.DataFrame(
        {
            "Sample": label,
            "Price of a twin": prices[label],
            "People": plan.people,
            "Twins": plan.twins,
            "Price": plan.price,
            "Price of people alone": plan.price_of_people_alone,
            "Saving, percent": 100 * plan.saving,
        }
        for label, plan in plans.items()
    )
    note = (
        f"In US dollars, at {options.person_price:g} a person. The twins include those of the people. A twin's price "
        "should include whatever it costs to learn what the model sees."
    )
    return Table(f"The cheapest way to the precision of {options.wanted:,} people", data, note, 2, "twin_plans")


def _outcomes_table(shares: dict[str, pd.Series], instrument: Instrument) -> Table:
    data = pd.concat(shares, names=["Sample", "Outcome"]).rename("Variance explained").reset_index()
    data["Effective people"] = effective_people(data["Variance explained"], _PEOPLE, _FURTHER).round().astype(int)
    data = with_wording_column(data, data["Outcome"], instrument)
    note = f"For {_PEOPLE} people, their twins, and {_FURTHER} further twins."
    return Table("Worth on each question and construct", data, note, 2, "twin_worth", "supplement")
