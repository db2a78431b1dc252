"""The array kernels, against brute force and against what must hold by mathematics."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from psycore.irt import posterior, uncertainty
from psycore.irt.bank_file import load_bank
from psycore.irt.calibration import calibrate
from psycore.irt.curves import Graded, PartialCredit
from psycore.irt.estimation import estimate
from psycore.irt.fit_section import fit_section
from psycore.irt.posterior import Answers, Quadrature, eap
from tests.irt.samples import graded, sample

THETA = np.linspace(-7, 7, 201)


def log_likelihood(curves, categories):
    logs = curves.log_probabilities(THETA)[np.arange(categories.shape[1]), categories].sum(axis=1)
    return logsumexp(logs - THETA**2 / 2 - logsumexp(-(THETA**2) / 2), axis=1).sum()


@pytest.mark.parametrize("kind", [Graded, PartialCredit])
@pytest.mark.parametrize("seed", range(4))
def test_curves_with_unused_categories(kind, seed):
    chance = np.random.default_rng(seed)
    used = chance.random((8, 6)).argsort(axis=1) < chance.integers(2, 7, (8, 1))
    slopes = chance.uniform(0.5, 2.5, 8) * chance.choice([-1, 1], 8)
    thresholds = np.sort(chance.normal(size=(8, 5)), axis=1) * np.sign(slopes)[:, None]
    curves = kind.from_thresholds(slopes, thresholds, used)
    theta = np.linspace(-3, 3, 7)
    shares = curves.probabilities(theta)
    assert_allclose(shares.sum(axis=1), 1)
    assert ((shares > 0).all(axis=2) == used).all()
    assert_allclose(curves.thresholds, np.where(curves.free[:, 1:], thresholds, np.nan))
    assert_allclose(curves.rescaled(0.4, 1.5).probabilities((theta - 0.4) / 1.5), shares)
    rise = (curves.probabilities(theta + 1e-5) - curves.probabilities(theta - 1e-5)) / 2e-5
    assert_allclose(curves.information(theta), (rise**2 / np.maximum(shares, 1e-300)).sum(axis=1), atol=1e-6)


@pytest.mark.parametrize("model", ["grm", "gpcm"])
def test_estimates_and_errors_match_a_numerical_hessian(model):
    categories = graded(300, 3, 4)[0].astype(int)
    categories[:, 0] = np.where(categories[:, 0] == 1, 2, categories[:, 0])
    categories[:, 1] = np.maximum(categories[:, 1], 1)
    curves = estimate(categories, 4, model).curves
    start, free = np.column_stack([curves.slopes, curves.thresholds]), curves.free

    def at(change):
        moved = start.copy()
        moved[free] += change
        return log_likelihood(curves.from_thresholds(moved[:, 0], moved[:, 1:], curves.used), categories)

    steps = 1e-3 * np.eye(free.sum())
    assert_allclose([(at(step) - at(-step)) / 2e-3 for step in steps], 0, atol=2e-3)
    hessian = np.array([[at(i + j) - at(i - j) - at(j - i) + at(-i - j) for i in steps] for j in steps]) / 4e-6
    errors = uncertainty.standard_errors(curves, categories)
    assert_allclose(errors[free], np.sqrt(np.diag(np.linalg.inv(-hessian))), rtol=1e-3)
    assert np.isnan(errors[~free]).all()


def test_windows_follow_a_posterior_that_moves():
    categories = graded(1500, 40, 5)[0].astype(int)
    categories = categories[categories.sum(axis=1).argsort()]
    curves, answers, grid = estimate(categories, 5).curves, Answers(categories, 5), Quadrature.normal(101)
    for shift in (0, 0, 1.5, -1.5):
        table = curves.rescaled(shift, 1).log_probabilities(grid.theta)
        for found, fresh in zip(answers.expect(table, grid), Answers(categories, 5).expect(table, grid), strict=True):
            assert_allclose(found, fresh, atol=1e-6)


@pytest.mark.parametrize(("items", "size"), [(3, 2), (90, 2), (40, 21)])
def test_people_share_a_pattern_only_if_every_answer_is_the_same(items, size):
    chance = np.random.default_rng(0)
    categories = np.full((3000, items), size - 1, dtype=np.int16)
    categories[np.arange(3000), chance.integers(items, size=3000)] = chance.integers(-1, size, 3000)
    answers = Answers(categories, size)
    assert (answers.patterns[answers.pattern_of] == categories).all()
    assert sorted(answers.people) == sorted(np.unique(categories, axis=0, return_counts=True)[1])


@pytest.mark.parametrize("most_joint", [0, uncertainty.MOST_JOINT_PARAMETERS])
def test_counting_patterns_gives_what_each_person_alone_gives(monkeypatch, most_joint):
    categories = np.nan_to_num(graded(2000, 5, 3, each=4)[0], nan=-1).astype(int)
    monkeypatch.setattr(uncertainty, "MOST_JOINT_PARAMETERS", most_joint)

    def results():
        fit = estimate(categories, 3)
        errors = uncertainty.standard_errors(fit.curves, categories)
        return fit.curves.parameters, fit.log_likelihood, errors, *eap(fit.curves, categories)

    assert len(Answers(categories, 3).patterns) < 400
    counted = results()
    monkeypatch.setattr(posterior, "_patterns", lambda rows, _: (rows, np.arange(len(rows))))
    for found, alone in zip(counted, results(), strict=True):
        assert_allclose(found, alone, atol=1e-5)


def test_a_long_sharp_test_gets_enough_nodes():
    values, slopes, _ = graded(1500, 150, 5)
    fit = estimate(values.astype(int), 5)
    assert fit.nodes > 61
    assert fit.log_likelihood == pytest.approx(log_likelihood(fit.curves, values.astype(int)), abs=0.05)
    assert np.mean(fit.curves.slopes / slopes) == pytest.approx(1, abs=0.04)


def test_the_papers_sparse_shape_is_recovered():
    values, slopes, thresholds = graded(1940, 1485, 2, each=32)
    bank = calibrate(sample(values, 2))
    kept = [int(item[1:]) for item in bank.items.index]
    assert bank.calibration.converged and len(kept) > 1470
    assert np.sqrt(np.mean((bank.items["a"] - slopes[kept]) ** 2)) < slopes.std()
    assert np.corrcoef(bank.items["b1"], thresholds[kept, 0])[0, 1] > 0.85
    assert bank.standard_errors.notna().all(axis=None)
    assert any("weak prior" in note for note in bank.notes)


def test_errors_by_item_are_near_the_joint_ones(monkeypatch):
    categories = np.nan_to_num(graded(1000, 60, 2, each=20)[0], nan=-1).astype(int)
    curves = estimate(categories, 2).curves
    joint = uncertainty.standard_errors(curves, categories)
    monkeypatch.setattr(uncertainty, "MOST_JOINT_PARAMETERS", 0)
    ratios = uncertainty.standard_errors(curves, categories) / joint
    assert_allclose(ratios, 1, atol=0.03)


def test_item_fit_holds_its_level_and_finds_a_misfit():
    p_values = np.concatenate([calibrate(sample(graded(800, 10, 4, seed=s)[0], 4)).fit["p"] for s in range(20)])
    assert 0.015 < (p_values < 0.05).mean() < 0.1
    assert p_values.mean() == pytest.approx(0.5, abs=0.07)
    values = graded(1500, 12, 2)[0]
    values[:, 0] = np.abs(values[:, 1:].sum(axis=1) - 5) <= 2
    bank = calibrate(sample(values, 2))
    fit, worst = bank.fit, fit_section(bank).findings[0]
    assert worst.status == "fail" and "q0" in worst.subject
    assert fit["rmsd"].idxmax() == fit["p"].idxmin() == "q0"
    assert fit.loc["q0", "rmsd"] > 0.1


@pytest.mark.parametrize(("answers", "verdict"), [(500, "Misfits"), (5000, "Slight departure")])
def test_the_same_s_x2_is_a_smaller_misfit_in_a_larger_sample(answers, verdict):
    bank = load_bank("phq9")
    fit = np.tile([answers, 0.01, 200.0, 40, 0.0], (len(bank), 1))
    assert set(fit_section(replace(bank, stored={"fit": fit})).tables[0].data["Verdict"]) == {verdict}
