"""The estimators against lavaan (see cases.py), and what the defaults choose."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from psycore import PsycoreError, Responses, Scale, fit_cfa, fit_sem
from psycore.sem.cfa import modification_indices
from psycore.sem.covariance import normal_derivatives, search
from psycore.sem.invariance import fit_invariance
from psycore.validity.factors.model_fit import judge_fit
from tests.comparison.populations import PEOPLE
from tests.factors.cases import BINARY, CASES, EVEN, Case, samples
from tests.factors.samples import changed, instrument_of, section_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LAVAAN = json.loads((Path(__file__).parent / "engine.json").read_text())
TOLERANCE = 1e-3


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if len(case.n) == 1])
def test_one_group_agrees_with_lavaan(name):
    case, expected = CASES[name], LAVAAN[name]
    (sample,), options = samples(case), {"estimator": case.estimator, "missing": case.missing}
    fit = (fit_sem if sample.instrument.paths else fit_cfa)(sample, **options)
    assert fit.indices[list(expected["indices"])].to_dict() == approx(expected["indices"], abs=TOLERANCE)
    found = {f"{i[0]} =~ {i}": (fit.loadings[i], np.nan_to_num(fit.loading_se[i])) for i in sample.instrument.items}
    forms = ("{0} =~ {1}", "{0} =~ {1}", "{1} ~ {0}", "{0} ~~ {1}")
    for table, form in zip((fit.cross_loadings, fit.higher_order, fit.paths, fit.correlated), forms, strict=True):
        found |= {form.format(*pair): (row["estimate"], row["se"]) for pair, row in table.iterrows()}
    assert {key for key in expected["estimates"] if "~~" not in key} <= found.keys()
    for key, values in found.items():
        assert values == approx((expected["estimates"][key], expected["se"][key]), abs=TOLERANCE), key
    if not sample.instrument.paths:
        table = modification_indices(sample, **options)
        table.index = table["first"] + np.where(table["kind"] == "correlated", " ~~ ", " =~ ") + table["second"]
        assert len(shared := table.index.intersection(list(expected["mi"]))) >= 3
        assert list(table["index"][shared]) == approx([expected["mi"][key] for key in shared], abs=TOLERANCE)
        assert list(table["change"][shared]) == approx([expected["change"][key] for key in shared], abs=TOLERANCE)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if len(case.n) > 1])
def test_invariance_agrees_with_lavaan(name):
    case, expected = CASES[name], LAVAAN[name]
    result = fit_invariance(samples(case), estimator=case.estimator, released=case.released)
    assert list(result.models.index) == list(expected["levels"])
    for level, indices in expected["levels"].items():
        assert result.models.loc[level, list(indices)].to_dict() == approx(indices, abs=TOLERANCE), level
    assert approx(np.array([expected["means"], expected["mean_se"]]), abs=TOLERANCE) == result.latent_means.to_numpy().T


def test_the_plain_names_hold_the_robust_indices_or_else_the_scaled_ones():
    for name, kind in (("mlr", "robust"), ("wlsmv_skewed", "robust"), ("wlsmv_mixed", "scaled")):
        indices = fit_cfa(samples(CASES[name])[0], estimator=CASES[name].estimator).indices
        assert (indices["cfi"], indices["rmsea"]) == (indices[f"cfi_{kind}"], indices[f"rmsea_{kind}"])


def symptoms(n, seed):
    """Nine four-point items that most people answer with 0, and whose true AVE is 0.61."""
    rng = np.random.default_rng(seed)
    trait = rng.normal(size=(n, 1))
    values = np.searchsorted([0.6, 1.3, 1.8], 0.61**0.5 * trait + 0.39**0.5 * rng.normal(size=(n, 9)))
    instrument = instrument_of({"D": " ".join(f"d{i}" for i in range(9))}, scale=Scale(0, 3))
    return Responses(instrument, pd.DataFrame(values, columns=instrument.item_ids)), trait[:, 0]


def test_four_point_items_get_their_true_ave_and_the_omega_of_their_sum():
    sample, trait = symptoms(6000, 1)
    fit, total = fit_cfa(sample), sample.answers.sum(axis=1)
    assert fit.estimator == "wlsmv" and "only 4 possible answers" in fit.method.sentence
    assert fit.reliability.loc["D", "ave"] == approx(0.61, abs=0.02)
    assert fit_cfa(sample, estimator="ml").reliability.loc["D", "ave"] < 0.5
    true_scores = total.groupby(pd.qcut(trait, 150, labels=False)).transform("mean")
    assert fit.reliability.loc["D", "omega"] == approx(true_scores.var() / total.var(), abs=0.01)


def test_a_true_model_is_not_rejected_for_its_gaps():
    for seed in range(5):
        sample = PEOPLE.sample(300, seed)
        gaps = np.random.default_rng(seed).uniform(size=sample.answers.shape) < 0.2
        fit = fit_cfa(replace(sample, answers=sample.answers.mask(gaps)))
        assert (fit.estimator, fit.missing) == ("mlr", "fiml") and judge_fit(fit.indices)[0] != "fail"


def test_many_patterns_of_gaps_give_the_same_indices_when_tabulated(monkeypatch):
    sample = PEOPLE.sample(300, 1)
    sample = replace(sample, answers=sample.answers.mask(np.random.default_rng(0).random(sample.answers.shape) < 0.1))
    monkeypatch.setattr(normal_derivatives, "_CHUNK_CELLS", 5000)
    indices = []
    for many in (1, np.inf):
        monkeypatch.setattr(normal_derivatives, "_MANY_PATTERNS", many)
        indices.append(fit_cfa(sample, estimator="mlr").indices.to_dict())
    assert indices[0] == approx(indices[1], rel=1e-9)


def rarely_endorsed(items, seed):
    """Three-point items, some pairs of which have so many empty cells that their correlation has no variance."""
    rng, names = np.random.default_rng(seed), [f"q{number}" for number in range(items)]
    latent = 0.6 * rng.normal(size=(400, 1)) + 0.8 * rng.normal(size=(400, items)) - rng.uniform(0.8, 2.3, items)
    answers = pd.DataFrame(np.searchsorted([0, 0.6], latent), columns=names)
    return Responses(instrument_of({"F": " ".join(names)}, scale=Scale(0, 2)), answers)


def test_a_hopeless_search_gives_way_to_mlr_without_holding_one_variance_after_another(monkeypatch):
    searches, descend = [], search._descend
    monkeypatch.setattr(search, "_descend", lambda *given: searches.append(given) or descend(*given))
    assert fit_cfa(rarely_endorsed(30, 0)).method.reason == "WLSMV has no solution for these answers"
    assert len(searches) <= 4


def test_a_correlation_with_no_variance_that_the_model_can_meet_does_not_stop_wlsmv():
    assert "Heywood case" in fit_cfa(rarely_endorsed(5, 0), estimator="wlsmv").problems[0]


def test_modification_p_values_are_uniform_under_a_true_ordinal_model():
    """The unscaled indices of WLSMV are far from chi-square: too small for correlated errors."""
    found = pd.concat([modification_indices(symptoms(500, seed)[0]) for seed in range(8)])
    assert (found["p"] < 0.25).mean() == approx(0.25, abs=0.07) and found["index"].mean() < 0.8


def test_every_sample_gets_the_estimator_of_the_first():
    people = PEOPLE.sample(300, 1, "People")
    eager = replace(people, answers=(PEOPLE.sample(300, 2).answers + 3).clip(upper=7), name="Eager")
    assert fit_cfa(eager).estimator == "wlsmv" and "pile up" in fit_cfa(eager).method.sentence
    assert list(section_of("cfa", [people, eager]).tables[0].data["Estimator"]) == ["MLR", "MLR"]


def test_a_category_that_a_group_never_chose_is_merged_in_every_group():
    groups = samples(Case("wlsmv", (4, 3), (EVEN,), n=(250, 250)))
    result = fit_invariance([groups[0], changed(groups[1], A1=lambda d: d["A1"].clip(upper=3))])
    by_hand = fit_invariance([changed(group, group.name, A1=lambda d: d["A1"].clip(upper=3)) for group in groups])
    assert result.merged == ("A1",) and not by_hand.merged
    assert list(result.models["chisq"]) == approx(list(by_hand.models["chisq"]))


def test_binary_items_are_tested_at_the_scalar_step_whatever_the_groups_variances():
    models = fit_invariance(samples(Case("wlsmv", (5, 4), (BINARY, (-0.6,), (0.9,)), n=(500, 500)))).models
    assert list(models["df_diff"].iloc[1:]) == [0, 9 - 2 * 2] and models.loc["scalar", "p_diff"] > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": "wlsmv"}, "this model has none. Choose MLR"),
        ({"estimator": "wlsmv", "missing": "fiml"}, "FIML goes with ML and MLR"),
        ({"estimator": "gls"}, "no estimator called gls"),
        ({"correlated": [("x1", "x99")]}, "x1 and x99 cannot be correlated"),
    ],
)
def test_impossible_requests_are_refused(holzinger, options, message):
    with pytest.raises(PsycoreError, match=message):
        fit_cfa(holzinger, **options)


def test_releasing_every_item_of_a_construct_is_refused(holzinger):
    with pytest.raises(PsycoreError, match="Every item of visual"):
        fit_invariance(holzinger.split("school"), released=[(item, "intercept") for item in ("x1", "x2", "x3")])
