"""No sample earns a pass by its unusual rows, and no sentence contradicts the numbers beside it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from psycore.errors import PsycoreError
from psycore.results import Bars
from psycore.sem.influence import undue_influence
from psycore.sem.pls import fit_pls
from psycore.survey.formats import Scale
from psycore.survey.instrument import Instrument
from psycore.survey.items import Construct, Item
from psycore.survey.model import Hypothesis
from psycore.survey.responses import Responses
from psycore.validity.analysis import analyse
from psycore.validity.checks import fornell_larcker
from psycore.validity.panels import validity_sections
from psycore.validity.reviewer.topics import reviewer_sections
from psycore.validity.settings import AnalysisSettings
from psycore.validity.verdicts import verdicts
from tests.pls.cases import DATA, case, chain, changed, example, gappy, modelled, simulated, spoilt

QUICK = AnalysisSettings(resamples=200, permutations=100, repetitions=1)
GOOD = "Every item belongs|of each construct agree|can be told apart|passes|strongest link|conclusions hold|travels"

pytestmark = pytest.mark.filterwarnings("error")


def fault(name):
    constructs = tuple(Construct(c, tuple(Item(f"{c}{k}") for k in (1, 2, 3))) for c in "AB")
    return Responses(
        Instrument("t", constructs, (("A", "B"),), Scale(1, 5)), pd.read_csv(DATA / "faults" / f"{name}.csv")
    )


@pytest.mark.parametrize("kind", ["extreme", "mostly constant", "straight lines", "few at the ends"])
def test_unusual_rows_earn_no_pass(kind):
    sample = spoilt(kind)
    assert fit_pls(sample).reliability["ave"].min() > 0.5
    sections = validity_sections(sample, QUICK) + reviewer_sections(sample, QUICK, topics=["mediation", "items"])
    assert sections[0].headline.startswith("The results rest on")
    assert not [section.headline for section in sections if re.search(GOOD, section.headline)]
    assert all("pass" not in set(c.data["status"]) for s in sections for c in s.charts if isinstance(c, Bars))
    assert "pass" not in {finding.status for section in sections for finding in section.findings}
    assert all("pass" not in t.statuses.to_numpy() for s in sections for t in s.tables if t.statuses is not None)


def test_real_samples_and_a_floor_are_not_taken_for_unusual_rows():
    floor = simulated(chain(2, 5), 400)
    floor = replace(floor, answers=(floor.answers - 3).clip(lower=1))
    assert (floor.answers == 1).mean(axis=None) > 0.6
    for sample in (case("ecsi"), case("reputation"), *example("personality"), *example("hiring"), floor):
        assert undue_influence(fit_pls(sample)) is None, sample.label


def test_the_item_that_breaks_the_resamples_is_named_and_no_path_is_judged():
    (sample,) = analyse(fault("nearly_constant_item"), QUICK).fitted
    (reason,) = [check.reason for check in verdicts(sample).data if "could not be estimated" in check.reason]
    assert "Nearly constant: A3" in reason and verdicts(sample).paths["A", "B"].word == "Undecided"


def test_an_item_that_only_deletion_makes_constant_is_told_apart():
    with pytest.raises(PsycoreError, match=r"A1 is constant only among the 48 respondents .* such as auto or mean"):
        fit_pls(fault("constant_after_deletion"), missing="casewise")


def test_numbers_too_large_to_square_are_refused():
    sample = modelled(simulated(chain(2, 2), 50), scale=None)
    with pytest.raises(PsycoreError, match="C0_0 has values as large as"):
        fit_pls(changed(sample, C0_0=sample.answers["C0_0"] * 1e160))


def test_a_moderator_that_cannot_be_used_removes_no_other_and_a_rare_one_passes_nothing():
    sample, rng = simulated(chain(3, 3), 120), np.random.default_rng(0)
    groups = {"town": [f"town {k}" for k in range(120)], "age": rng.integers(18, 70, 120), "rare": np.arange(120) < 2}
    sample = replace(sample, groups=pd.DataFrame(groups))
    (section,) = reviewer_sections(
        modelled(sample, moderations=(("C0", "town", "C2"), ("C0", "age", "C2"))), QUICK, topics=["moderation"]
    )
    assert section.headline.endswith("on age") and "town is left out" in section.findings[-1].text
    (section,) = reviewer_sections(modelled(sample, moderations=(("C0", "rare", "C2"),)), QUICK, topics=["moderation"])
    assert section.headline.startswith("These answers cannot show") and "rare (all but 2" in section.findings[-1].text


def test_a_seeded_answer_is_not_the_models(tam):
    """This model says 1 to everything, so only its seeds vary."""
    rng, answers = np.random.default_rng(0), np.ones((130, 13))
    answers[np.arange(130), np.arange(130) % 13] = rng.integers(1, 8, 130)
    sample = Responses(
        tam, pd.DataFrame(answers, columns=tam.item_ids), meta=pd.DataFrame({"seed_item": tam.item_ids * 10})
    )
    assert "same answer" in analyse(sample, QUICK).failed[0].message and analyse(sample, QUICK, seeds=True).fitted
    (sound,) = analyse(replace(simulated(tam, 130), meta=sample.meta), QUICK).fitted
    assert sound.fit.used.replaced_cells == 130 and {check.status for check in verdicts(sound).data} == {"pass"}


def generated(seed):
    """A small study whose figures lie near the thresholds."""
    rng = np.random.default_rng(seed)
    instrument = replace(chain(3, 3), scale=None, controls=(("age", "C2"),), moderations=(("C0", "age", "C2"),))
    routes = [("C0", "C1"), ("C1", "C2"), ("C0", "C1", "C2"), ("C0 × age", "C2")]
    stated = tuple(Hypothesis(f"H{k}", route, rng.choice(["+", "-", ""])) for k, route in enumerate(routes, 1))
    n, overlap, loadings = (
        rng.integers(40, 160),
        rng.choice([0.2, 0.3, 0.85]),
        rng.uniform(rng.uniform(0.3, 0.85), 0.9, 9),
    )
    factors = overlap**0.5 * rng.standard_normal((n, 1)) + (1 - overlap) ** 0.5 * rng.standard_normal((n, 3))
    values = np.repeat(factors, 3, axis=1) * loadings + (1 - loadings**2) ** 0.5 * rng.standard_normal((n, 9))
    answers, ages = (
        pd.DataFrame(values, columns=instrument.item_ids),
        pd.DataFrame({"age": factors[:, 0] + 2 * rng.standard_normal(n)}),
    )
    return gappy(Responses(replace(instrument, hypotheses=stated), answers, groups=ages), rng.choice([0, 0, 0.1]))


def contradictions(seed):
    """What the sections of a generated study say against their own tables, judged here from the numbers alone."""
    sample, settings = generated(seed), replace(QUICK, interval=["percentile", "bias-corrected"][seed % 2])
    topics = ["checklist", "mediation", "moderation", "controls"]
    sections = {
        s.key: s for s in validity_sections(sample, settings) + reviewer_sections(sample, settings, topics=topics)
    }
    tables = {table.key: table.data for section in sections.values() for table in section.tables}
    said = {key: " ".join([s.headline, *(f.text for f in s.findings)]) for key, s in sections.items()}

    def side(table):
        return (table["95% low"] > 0) * 1 - (table["95% high"] < 0)

    for key, table in tables.items():
        if {"p", "95% low"} <= set(table) and not ((table["p"] < 0.05) == (side(table) != 0))[table["p"].notna()].all():
            yield f"p and the interval disagree in {key}"
    for key, text in said.items():
        for low, high, sign, p in re.findall(r"interval (\S+) to (\S+), p ([<=]) ([\d.]+\d)", text):
            if (float(low) > 0 or float(high) < 0) != (sign == "<" or float(p) < 0.05):
                yield f"{key} quotes a p against its interval"
    tests = tables["hypotheses"]
    expected = tests["Expected"].map({"Positive": 1, "Negative": -1}).fillna(side(tests))
    supported = (side(tests) != 0) & (side(tests) == expected)
    if "Undecided" in set(tests["Result"]):
        return
    if not supported.equals(tests["Result"] == "Supported"):
        yield "a hypothesis is judged against its interval"
    if not sections["hypotheses"].headline.startswith({0: "None", 4: "All"}.get(supported.sum(), str(supported.sum()))):
        yield "the headline miscounts the hypotheses"
    if ("does not clearly" in sections["moderation"].headline) != (side(tables["interactions"]).item() == 0):
        yield "the moderation's headline"
    if ("travels along" in sections["mediation"].headline) != side(tables["mediation"]).any():
        yield "the mediation's headline"
    after = side(tables["controls_paths"]).set_axis(tables["controls_paths"]["Path"])
    if any(
        sign and f"{path} is no longer" in said["controls"] and f"× {path}" not in said["controls"]
        for path, sign in after.items()
    ):
        yield "a significant path is called no longer so"
    cross, loadings = tables["cross_loadings"].set_index("Item").iloc[:, 1:].abs(), tables["loadings"]["Sample"]
    astray = (cross.idxmax(axis=1) != cross.index.str[:2]).any()
    roots = tables["fornell_larcker"].iloc[:, 2:].to_numpy()
    blurred = (np.abs(np.tril(np.nan_to_num(roots), -1)) >= np.minimum.outer(roots.diagonal(), roots.diagonal())).any()
    htmt, upper = tables["htmt"]["Sample"].max(), tables["htmt_intervals"]["95% high"].max()
    reliability = tables["reliability"]
    weak = reliability.iloc[:, 2:5].min(axis=None) < 0.7
    truth = {
        "loadings": "fail" if astray or loadings.min() < 0.5 else "caution" if loadings.min() < 0.708 else "pass",
        "reliability": "fail" if weak or reliability["AVE"].min() < 0.5 else "pass",
        "discriminant": "fail"
        if astray or blurred or htmt >= 0.9
        else "caution"
        if htmt >= 0.85 or upper >= 1
        else "pass",
    }
    for key, status in truth.items():
        section, chart = sections[key], sections[key].charts[0]
        marks = set(chart.data["status"] if isinstance(chart, Bars) else chart.statuses.to_numpy().ravel())
        if section.findings[0].status != status or bool(re.search(GOOD, section.headline)) != (status == "pass"):
            yield f"{key} should be {status}"
        if (status == "pass" and marks & {"fail", "caution"}) or (
            status != "pass" and not astray and status not in marks
        ):
            yield f"the chart of {key} does not show {status}"
    words = {"pass": "Passed", "caution": "Caution", "fail": "Failed"}
    grid, checklist = tables["verdicts"].iloc[0], tables["checklist"].set_index("Criterion")["Sample"]
    if grid["Discriminant validity"] != words[truth["discriminant"]] or (grid["Reliability"] == "Failed") != weak:
        yield "the scorecard and a panel disagree"
    if checklist["HTMT"] != ("Failed" if htmt >= 0.9 else "Caution" if htmt >= 0.85 else "Passed"):
        yield "the checklist has another limit for HTMT"
    if len({"Failed" in set(grid), "Failed" in set(checklist), " fails " in sections["scorecard"].headline}) > 1:
        yield "the scorecard, its headline and the checklist disagree"


@pytest.mark.parametrize("seed", range(16))
def test_no_sentence_contradicts_its_numbers(seed):
    assert list(contradictions(seed)) == []


@pytest.mark.parametrize(
    ("correlation", "figures"),
    [
        (0.68, "√AVE 0.51, correlation 0.68"),
        (0.512, "√AVE 0.509, correlation 0.512"),
        (0.5094, "√AVE 0.5091, correlation 0.5094"),
    ],
)
def test_a_narrow_miss_shows_the_decimals_that_make_it_one(correlation, figures):
    ave = pd.Series({"A": 0.5091**2, "B": 0.8})
    between = pd.DataFrame([[1, correlation], [correlation, 1]], ["A", "B"], ["A", "B"])
    (check,) = fornell_larcker(fit_pls(fault("nearly_constant_item")), ave, between)
    assert check.reason == f"A is closer to B than to its own items ({figures})"
