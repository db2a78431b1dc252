import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import psycore
from psycore import PsycoreError
from psycore.survey.formats import Choice, Number
from psycore.survey.items import Construct, Item
from psycore.validity.settings import AnalysisSettings
from psycore.validity.twins.agreement import compare_twins
from psycore.validity.twins.agreement_section import agreement_section
from psycore.validity.twins.baseline import cross_validated
from psycore.validity.twins.correction import corrected_estimates
from psycore.validity.twins.correction_sections import means_section
from psycore.validity.twins.outcomes import outcome_in_words, outcome_name
from psycore.validity.twins.planning import cheapest_plan, effective_people
from psycore.validity.twins.worth_section import worth_section
from tests.comparison.populations import INSTRUMENT, twinned

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
hiring = cache(lambda: psycore.load_example("hiring"))


def test_the_flagship_example_is_real_paired_and_on_mixed_scales():
    people, twins = hiring()
    assert (people.provenance.kind, twins.provenance.kind) == ("human", "llm")
    assert len(people) == 999 and people.ids.equals(twins.ids) and list(people.groups) == ["condition"]
    assert len(people.instrument.items_by_format) > 2 and "own words" in people.instrument.source


def test_agreement_equals_plain_arithmetic_whatever_the_order_of_rows():
    people, twins = (sample.take(range(150)) for sample in hiring())
    found = compare_twins(people, twins.take(np.random.default_rng(1).permutation(150)))
    person, twin, row = people.answers["Q6"].to_numpy(), twins.answers["Q6"].to_numpy(), found.items.loc["Q6"]
    test, gaps = stats.pearsonr(person, twin), np.abs(person[:, None] - twin)
    assert tuple(row[["correlation", "low", "high"]]) == approx((test.statistic, *test.confidence_interval()))
    assert row["accuracy"] == approx(1 - gaps.diagonal().mean() / 4)
    assert row["shuffled_accuracy"] == approx(1 - gaps[~np.eye(150, dtype=bool)].mean() / 4)
    assert row["spread"] == approx(twin.std() / person.std())
    fair = [sample.answers.filter(like="item4").mean(axis=1) for sample in (people, twins)]
    assert found.constructs.loc["FAIR", "correlation"] == approx(fair[0].corr(fair[1]))
    assert found.overall.loc["correlation", "estimate"] == approx(found.items["correlation"].mean())


def test_the_regression_baseline_is_as_good_as_scikit_learns_and_finds_nothing_in_noise():
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import cross_val_predict

    rng = np.random.default_rng(1)
    known = rng.standard_normal((200, 30))
    targets = np.column_stack([known[:, :5].sum(axis=1), np.zeros(200)]) + 2 * rng.standard_normal((200, 2))
    errors = (np.add(*cross_validated(known, targets)) - targets).std(axis=0)
    theirs = cross_val_predict(RidgeCV(np.logspace(-1, 6, 15)), known, targets[:, 0], cv=10)
    assert errors[0] == approx((theirs - targets[:, 0]).std(), rel=0.03) and errors[1] >= 0.99 * targets[:, 1].std()


def test_what_the_model_saw_is_not_judged_and_feeds_the_regression():
    people, twins = twinned(300, 1, fidelity=0.2)
    found = compare_twins(people, twins, seen=["A1", "A2"])
    assert found.items.loc[["A1", "A2"], "correlation"].isna().all()
    assert found.items.loc["A3", "regression_correlation"] > 0.5 > found.items.loc["A3", "correlation"]
    with pytest.raises(PsycoreError, match="no variable or item called Z"):
        compare_twins(people, twins, seen=["Z"])


def test_corrected_means_equal_ppi_pythons_and_are_never_wider_than_the_peoples():
    reference = json.loads((Path(__file__).parent / "reference/ppi.json").read_text())
    people, twins = hiring()
    means = corrected_estimates(people.take(range(reference["people"])), twins).means
    theirs = pd.DataFrame(reference["means"], index=reference["columns"]).T
    own = means.loc[theirs.index]
    # Where its interval is wider than the people's own, psycore gives theirs.
    narrower = theirs["high"] - theirs["low"] <= own["people_high"] - own["people_low"] + 1e-9
    assert narrower.sum() >= 38
    assert own.loc[narrower, theirs.columns].to_numpy() == approx(theirs[narrower].to_numpy(), abs=1e-8)
    assert (means["se"] <= means["people_se"]).all() and means.loc["Q6", "effective_n"] > 150


def test_biased_twins_leave_means_and_differences_covered():
    people, twins = twinned(4000, 1, fidelity=0.8, bias=1.0)
    truth, rng, held = corrected_estimates(people, twins), np.random.default_rng(1), []
    true_gaps = truth.differences("condition", "a")["estimate"]
    for _ in range(50):
        rows = rng.choice(4000, 800)
        ids = pd.Series(np.arange(800).astype(str))
        drawn = [
            replace(
                s,
                answers=s.answers.iloc[rows].set_axis(ids.index),
                groups=s.groups.iloc[rows].set_axis(ids.index),
                ids=ids,
            )
            for s in (people, twins)
        ]
        found = corrected_estimates(drawn[0].take(range(120)), drawn[1])
        gaps = found.differences("condition", "a")
        held.append(
            [
                truth.means["estimate"].between(found.means["low"], found.means["high"]).mean(),
                true_gaps.between(gaps["low"], gaps["high"]).mean(),
                found.means["effective_n"].mean(),
            ]
        )
    means, differences, effective = np.mean(held, axis=0)
    assert 0.91 < means < 0.98 and 0.91 < differences < 0.98 and effective > 200
    assert (truth.means["twins_estimate"] - truth.means["estimate"]).min() > 0.5


def test_good_twins_sharpen_the_paths_of_the_whole_model_and_useless_ones_change_little():
    settings, gains = AnalysisSettings(resamples=300), {}
    model = replace(INSTRUMENT, controls=(("condition", "C"),), moderations=(("A", "B", "C"),))
    for fidelity in (1.0, 0.0):
        people, twins = (replace(each, instrument=model) for each in twinned(1500, 2, fidelity=fidelity))
        paths = corrected_estimates(people.take(range(150)), twins, settings).paths
        truth = psycore.fit_pls(people).paths
        assert paths.index.equals(truth.index) and len(paths) == 4
        assert ((paths["estimate"] - truth).abs() < 3 * paths["se"]).all()
        gains[fidelity] = paths["effective_n"] / 150
    assert gains[1.0].min() > 1.5 and 1 <= gains[0.0].min() <= gains[0.0].max() < 1.1


def test_people_without_a_twin_still_count_and_further_twins_unlike_theirs_are_noticed():
    people, twins = twinned(600, 3, fidelity=0.8)
    found = corrected_estimates(people.take(range(200)), twins.take(range(100, 600)))
    assert found.means["people_estimate"]["A1"] == approx(people.answers["A1"][:200].mean())
    assert not found.unlike and "100 people have no twin." in found.pairs.notes
    keen = corrected_estimates(people.take(people.answers["A1"] > 4), twins)
    assert "do not look like a random part" in " ".join(keen.notes)


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (None, "has no ids"),
        (lambda ids: "x" + ids, "No id of Twins"),
        (lambda ids: ids.replace("secret7", "secret3"), "1 repeated id, first in rows 4 and 8"),
        (lambda ids: ids.where(ids.index < 4, "x" + ids), "only 4 pairs"),
    ],
)
def test_ids_that_cannot_pair_get_a_message_and_reach_no_report(ids, message):
    people, twins = (replace(each, ids="secret" + each.ids) for each in twinned(40, 1))
    twins = replace(twins, ids=ids and ids(twins.ids))
    for analysis in (compare_twins, corrected_estimates):
        with pytest.raises(PsycoreError, match=message):
            analysis(people, twins)
    for section in (agreement_section(people, [twins]), means_section(people, twins)):
        assert message in section.findings[0].text and "secret" not in section.findings[0].text


def test_an_id_written_with_a_decimal_point_pairs():
    people, twins = twinned(40, 1)
    assert compare_twins(people, replace(twins, ids=twins.ids + ".0")).pairs.count == 40


@pytest.mark.parametrize("constant", [True, False])
def test_twins_that_know_nothing_are_said_to_be_worth_nothing(constant):
    people, twins = twinned(500, 4, fidelity=0)
    twins = replace(twins, answers=twins.answers * 0 + 4) if constant else twins
    few = people.take(range(100))
    found = corrected_estimates(few, twins, AnalysisSettings(resamples=100))
    assert "worth next to nothing" in worth_section(few, [twins]).headline
    assert "no better than" in agreement_section(few, [twins]).headline
    assert "add next to nothing" in means_section(few, twins).headline
    if constant:
        assert (found.means["effective_n"] == 100).all() and (found.paths["weight"] == 0).all()
        assert "same answer" in found.notes[0] and "same answer" in " ".join(compare_twins(few, twins).notes)


def test_items_are_named_by_the_words_in_which_they_differ():
    stem = "Are we spending too much, too little or about the right amount on"
    grid = tuple(
        Item(f"A{number}", f"{stem} {topic}?") for number, topic in enumerate(("parks", "arms", "roads", "art"), 1)
    )
    instrument = replace(INSTRUMENT, constructs=(Construct("A", grid), *INSTRUMENT.constructs[1:]))
    assert [outcome_name(instrument, name) for name in ("A2", "B1")] == ["A2: … arms?", "B1"]
    people, twins = (replace(sample, instrument=instrument) for sample in twinned(200, 4, fidelity=0.9))
    assert f"A2 (“{stem} arms?”)" in outcome_in_words(instrument, "A2")
    for section in (worth_section(people, [twins]), agreement_section(people, [twins])):
        assert any(f"{stem} arms?" in set(table.data.get("Wording", ())) for table in section.tables)


def test_choices_and_plain_numbers_are_judged_in_their_own_terms():
    extra = Item("pet", scale=Choice(("cat", "dog", "fish"))), Item("pay", scale=Number())
    rng = np.random.default_rng(1)
    pets, pay = rng.integers(1, 4, 300), rng.lognormal(8, 1, 300)
    people, twins = (
        replace(
            each, instrument=replace(INSTRUMENT, standalone=extra), answers=each.answers.assign(pet=pets, pay=pay * k)
        )
        for each, k in zip(twinned(300, 1), (1, 2), strict=True)
    )
    items = compare_twins(people, twins).items
    assert items.loc["pet", "accuracy"] == 1 and np.isnan(items.loc["pet", "correlation"])
    assert items.loc["pet", "shuffled_accuracy"] == approx(1 / 3, abs=0.02) and items.loc["pay", "spread"] == approx(2)
    means = corrected_estimates(people.take(range(60)), twins).means["estimate"]
    assert means["pet = dog"] == approx((pets == 2).mean(), abs=0.04)


@pytest.mark.parametrize(("share", "twin_price"), [(0.5, 0.05), (0.2, 0.3), (0.02, 0.5), (0, 0)])
def test_the_plan_is_the_cheapest_that_a_search_finds(share, twin_price):
    plan = cheapest_plan(share, 300, person_price=3, twin_price=twin_price)
    further = np.arange(6000)
    enough = {n: further[effective_people(share, n, further) >= 300 - 1e-9] for n in range(30, 300)}
    cheapest = min([900, *(3 * n + twin_price * (n + each[0]) for n, each in enough.items() if len(each))])
    assert plan.price == approx(cheapest, rel=0.005)
    assert effective_people(share, plan.people, max(plan.twins - plan.people, 0)) >= 300 - 1e-9


def test_a_trial_is_held_to_the_people_whom_it_was_drawn_from():
    people, twins = twinned(400, 5)
    table = means_section(people, twins.take(range(100))).tables[0].data.set_index("Outcome")
    assert table.loc["A1", "All with a twin"] == pytest.approx(people.answers["A1"][:100].mean())


def test_a_panel_of_which_few_were_asked_needs_no_trial():
    people, twins = twinned(600, 5, fidelity=0.9)
    seen = ["A1", "A2", "A3", "A4", "B1", "B2"]
    hidden = np.outer(people.answers.index >= 100, ~people.answers.columns.isin(seen))
    panel, twins = (
        replace(people, answers=people.answers.mask(hidden)),
        replace(twins, answers=twins.answers.assign(**dict.fromkeys(seen, np.nan))),
    )
    found = corrected_estimates(panel, twins, AnalysisSettings(resamples=200))
    assert found.pairs.further == 500 and not found.notes
    assert found.means.loc[["A", "B", "C"], "n"].tolist() == [600, 100, 100]
    assert found.means.loc["C", "effective_n"] > 200 and found.paths.loc[("A", "C"), "effective_n"] > 150
    section = means_section(panel, twins)
    assert "trial" not in section.headline and "A1" not in set(section.tables[0].data["Outcome"])
