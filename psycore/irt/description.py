"""What a bank measures and how well, as sections."""

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, counted, listed
from psycore.irt.bank import ItemBank
from psycore.irt.curves import MODEL_NAMES
from psycore.irt.diagnostics import with_caveat
from psycore.irt.fit_section import fit_section
from psycore.results import Bars, Finding, Lines, Section, Table, Threshold
from psycore.survey.quoting import with_wording_column

ADEQUATE_RELIABILITY = 0.7
PRECISE_RELIABILITY = 0.8
THETA_LABEL = "Trait level (0 is average)"

_THETA = np.linspace(-4, 4, 81)
_BIN = 0.25
_MOST_NAMED = 8


def bank_sections(bank: ItemBank) -> list[Section]:
    """Everything about a bank but its single items."""
    maps = [map_section(bank, construct) for construct in bank.instrument.construct_ids]
    return [overview_section(bank), information_section(bank), *maps, fit_section(bank)]


@with_caveat
def overview_section(bank: ItemBank) -> Section:
    """What the bank measures, how reliably, and its parameters."""
    names, reliability = _names(bank), bank.reliability.to_numpy()
    span = " to ".join(dict.fromkeys(f"{value:.2f}" for value in (reliability.min(), reliability.max())))
    findings = [Finding(f"{MODEL_NAMES[bank.model]} model. {bank.source}".strip(), "info", bank.label)]
    if bank.screening:
        findings.append(Finding("This is a screening, not a diagnosis."))
    if safety := [item.id for item in bank.instrument.items.values() if item.critical]:
        text = "A safety item: every test asks it, and shows how to get help to anyone who does not rule it out."
        findings.append(Finding(text, "info", listed(safety, most=_MOST_NAMED)))
    if low := [name for name, value in zip(names, reliability, strict=True) if value < ADEQUATE_RELIABILITY]:
        text = f"Reliability is under {ADEQUATE_RELIABILITY}, too low to score a person. Add items, or sharper ones."
        findings.append(Finding(text, "fail", listed(low)))
    summary = pd.DataFrame({"Construct": names, "Items": np.bincount(bank.traits), "Marginal reliability": reliability})
    if bank.model == "rasch":
        summary["Trait variance"] = np.square(bank.spreads)
    tables = [_parameter_table(bank), Table("Constructs", summary, key="bank_constructs")]
    if record := bank.calibration:
        if bank.standard_errors.notna().any(axis=None):
            errors = bank.standard_errors.add_prefix("SE of ").rename_axis("Item").reset_index()
            tables.append(
                Table(
                    "Standard errors",
                    errors,
                    "From the observed information matrix.",
                    key="item_errors",
                    place="supplement",
                )
            )
        row = {
            "Sample": record.sample,
            "Respondents": record.respondents,
            "Log-likelihood": record.log_likelihood,
            "Model AIC": 2 * bank.parameter_count - 2 * record.log_likelihood,
            "Model BIC": np.log(record.respondents) * bank.parameter_count - 2 * record.log_likelihood,
            "Converged": record.converged,
            "EM cycles": record.cycles,
        }
        note = "Between models of the same answers, the lower AIC or BIC is the better."
        tables.append(Table("Estimation", pd.DataFrame([row]), note, 1, "bank_estimation", "supplement"))
    bars = pd.DataFrame({"category": names, "series": "Reliability", "value": reliability})
    usual = (Threshold(ADEQUATE_RELIABILITY, "Usual minimum"),)
    return Section(
        "bank",
        "Item bank",
        f"{counted(len(bank), 'item')} {'measures' if len(bank) == 1 else 'measure'} "
        f"{names[0] if len(names) == 1 else counted(len(names), 'trait')} with a reliability of {span}",
        "Reliability is the share of the differences between people's scores that is real and not noise, when they "
        "answer every item.",
        (*findings, *bank.findings),
        (Bars("Reliability", bars, "Marginal reliability", "bars", usual, (0, 1)),),
        tuple(tables),
        ("Item bank", "Marginal reliability", "Item slope", "Item threshold"),
    )


@with_caveat
def information_section(bank: ItemBank) -> Section:
    """At which trait levels the bank measures precisely."""
    lines, rows = [], []
    for name, (own, curves, spread), norms in zip(_names(bank), bank.by_trait(), bank.norms, strict=True):
        theta = _THETA * spread
        information = curves.information(theta).sum(axis=0)
        lines.append(pd.DataFrame({"series": name, "x": theta, "y": information}))
        at_people = curves.information(norms)
        precise = at_people.sum(axis=0) * spread**2 >= PRECISE_RELIABILITY / (1 - PRECISE_RELIABILITY)
        best = bank.instrument.item_ids[own][int(at_people.mean(axis=1).argmax())]
        rows.append((name, float(precise.mean()), theta[information.argmax()], information.max(), best))
    table = pd.DataFrame(
        rows, columns=["Construct", "Share measured precisely", "Most precise at", "Peak information", "Best item"]
    )
    shares = table["Share measured precisely"]
    findings = [
        Finding(
            f"It is most precise {_place(peak)}, and precise for only {share:.0%} of people. Add items for the others.",
            "caution",
            name,
        )
        for name, share, peak, _, _ in rows
        if share < 0.8
    ]
    data = pd.concat(lines)
    # Rasch traits have their own variances, so one line would not mean the same for each.
    same_unit = len(set(bank.spreads)) == 1
    level = PRECISE_RELIABILITY / (1 - PRECISE_RELIABILITY) / bank.spreads[0] ** 2
    errors = data.assign(y=1 / np.sqrt(np.maximum(data["y"], 1e-6)))
    best, worst = (table.loc[place] for place in (shares.idxmax(), shares.idxmin()))
    headline = f"The items measure {shares.max():.0%} of people precisely"
    if f"{shares.min():.0%}" != f"{shares.max():.0%}":
        headline += f" on {best['Construct']}, and {shares.min():.0%} on {worst['Construct']}"
    return Section(
        "information",
        "Precision",
        headline,
        "The higher the curve, the more the items tell about a person at that level. Precise here means a "
        f"reliability of {PRECISE_RELIABILITY} or more at the person's own level.",
        tuple(findings),
        (
            Lines(
                "Test information",
                data,
                THETA_LABEL,
                "Information",
                "lines",
                (Threshold(level, "Precise"),) * same_unit,
            ),
            Lines(
                "Standard error of a score", errors, THETA_LABEL, "Standard error", limits=(0, 1.2 * max(bank.spreads))
            ),
        ),
        (Table("Precision", table, f"People are those of {bank.norm_sample}.", 2, "bank_precision"),),
        ("Trait level", "Test information"),
    )


@with_caveat
def item_section(bank: ItemBank, item_id: str) -> Section:
    """One item's category curves and information."""
    if item_id not in bank.positions:
        raise PsycoreError(f"{bank.label} has no item {item_id}. Choose from {listed(bank.positions)}.")
    position, item = bank.positions[item_id], bank.instrument.items[item_id]
    own, curves, spread = bank.by_trait()[bank.traits[position]]
    theta, one = _THETA * spread, bank.curves.take(slice(position, position + 1))
    probabilities = one.probabilities(theta)[0]
    answers = {category: _answer(bank, item_id, category) for category in np.flatnonzero(one.used[0]).tolist()}
    lines = [pd.DataFrame({"series": name, "x": theta, "y": probabilities[k]}) for k, name in answers.items()]
    information = pd.DataFrame({"series": item_id, "x": theta, "y": one.information(theta)[0]})
    means = curves.information(bank.norms[bank.traits[position]]).mean(axis=1)
    rank = 1 + int((means > means[position - own.start]).sum())
    findings = [Finding(item.text, "info", item_id)] if item.text else []
    if item.reverse:
        findings.append(Finding("It is reverse-keyed, so a lower answer means more of the trait."))
    if hidden := [name for category, name in answers.items() if category not in probabilities.argmax(axis=0)]:
        findings.append(Finding(f"Never the likeliest answer, at any level shown: {listed(f'“{n}”' for n in hidden)}."))
    table = pd.DataFrame(
        {
            "Parameter": bank.standard_errors.columns,
            "Estimate": bank.items.iloc[position, 1:].to_numpy(dtype=float),
            "SE": bank.standard_errors.iloc[position].to_numpy(),
        }
    )
    peak = float(theta[information["y"].argmax()])
    return Section(
        "item",
        f"Item {item_id}",
        f"{item_id} tells most about people {_place(peak / spread)}, and ranks {rank} of {len(means)} in information"
        if one.slopes[0]
        else f"{item_id} tells nothing about the trait",
        "Each curve is the chance of one answer. Steep, separate curves mean that the answer places a person well.",
        tuple(findings),
        (
            Lines("Category curves", pd.concat(lines), THETA_LABEL, "Chance of the answer", limits=(0, 1)),
            Lines("Item information", information, THETA_LABEL, "Information"),
        ),
        (Table(f"Parameters of {item_id}", table.dropna(subset="Estimate").dropna(axis=1, how="all"), key="item"),),
        ("Item slope", "Item threshold", "Test information"),
    )


@with_caveat
def map_section(bank: ItemBank, construct_id: str) -> Section:
    """The person-item map: people and item thresholds piled on one axis."""
    construct = bank.instrument.construct(construct_id)
    trait = bank.instrument.constructs.index(construct)
    people, reach = bank.norms[trait], 4 * bank.spreads[trait]
    steps = bank.items.loc[list(construct.item_ids)].iloc[:, 2:].stack().dropna().sort_values()
    every = max(1, int(np.ceil(len(steps) / 100)))
    shown = steps[steps.abs() <= reach].iloc[::every]
    width = _BIN * bank.spreads[trait]
    quantiles = np.quantile(people, (np.arange(100) + 0.5) / 100, method="inverted_cdf")
    dots = pd.concat(
        [
            _pile(quantiles, width, 1).assign(series="People (each dot is 1%)", label=""),
            _pile(shown.to_numpy(), width, -1).assign(
                series="Item thresholds" + (f" (one in {every})" if every > 1 else ""),
                label=[f"{item} {step}" for item, step in shown.index],
            ),
        ]
    )
    near = np.abs(people[:, None] - shown.to_numpy()).min(axis=1, initial=np.inf) <= 0.5 * bank.spreads[trait]
    findings = []
    for side, share in (("low", (~near & (people < 0)).mean()), ("high", (~near & (people >= 0)).mean())):
        if share >= 0.05:
            text = f"{share:.0%} of people, on the {side} side, have no item near their level. Add items for them."
            findings.append(Finding(text, "caution"))
    if beyond := sorted({item for item, _ in steps[steps.abs() > reach].index}):
        findings.append(
            Finding("A threshold lies beyond the edge of the map.", "info", listed(beyond, most=_MOST_NAMED))
        )
    places = steps.groupby(level=0).agg(["mean", "min", "max"]).sort_values("mean").reset_index()
    places.columns = ["Item", "Mean threshold", "Lowest", "Highest"]
    return Section(
        f"map-{construct_id}",
        f"Person-item map: {construct.name}",
        f"{near.mean():.0%} of people have an item at their level of {construct.name}",
        f"People ({bank.norm_sample}) are piled above the line, and the levels at which an item's answer changes "
        "below it. A bank measures best where the two face each other.",
        tuple(findings),
        (Lines("Person-item map", dots, THETA_LABEL, "Thresholds below, people above", "points"),),
        (
            Table(
                "Items from easiest to hardest",
                with_wording_column(places, places["Item"], bank.instrument),
                "",
                2,
                f"item_order-{construct_id}",
                "supplement",
            ),
        ),
        ("Trait level", "Item threshold"),
    )


def _pile(values: np.ndarray, width: float, direction: int) -> pd.DataFrame:
    bins = pd.Series(np.round(values / width) * width)
    return pd.DataFrame({"x": bins, "y": direction * (bins.groupby(bins).cumcount() + 1)})


def _parameter_table(bank: ItemBank) -> Table:
    table = bank.items.rename(columns={"construct": "Construct"}).rename_axis("Item").reset_index()
    if any(reverse := [item.reverse for item in bank.instrument.items.values()]):
        table["Reverse-keyed"] = reverse
    if len(set(bank.sizes)) > 1 and not bank.ranges:
        table["Min"], table["Max"] = zip(*((f.min, f.max) for f in bank.instrument.formats.values()), strict=True)
    note = (
        "a is the slope: how sharply the item tells people apart. b1, b2 and so on are the trait levels at which the "
        "answer moves up a step, after reverse-scoring. An empty b belongs to an answer that nobody gave, "
        "or that the item lacks."
    )
    table = with_wording_column(table, table["Item"], bank.instrument)
    return Table("Item parameters", table, note, 2, "item_parameters")


def _names(bank: ItemBank) -> list[str]:
    return [construct.name for construct in bank.instrument.constructs]


def _answer(bank: ItemBank, item_id: str, category: int) -> str:
    point = bank.point(item_id, category)
    return " ".join(dict.fromkeys([str(point), bank.options(item_id)[point]][item_id in bank.ranges :]))


def _place(theta: float) -> str:
    side = "above" if theta > 0 else "below"
    return "near the average" if abs(theta) < 0.5 else f"{'well ' if abs(theta) > 1.5 else ''}{side} average"
