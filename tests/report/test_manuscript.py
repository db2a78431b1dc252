"""The manuscript says what the analyses found, and the replication file makes it again."""

import json
import re
import runpy
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from io import BytesIO, StringIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import psycore
from psycore import Hypothesis
from psycore.collect.api import collect_plan
from psycore.collect.plan import RunPlan
from psycore.collect.probes import probe_plan
from psycore.llm.endpoint import Endpoint
from psycore.report.blocks import Figure, NumberedTable, Text
from psycore.report.building import build_report
from psycore.report.formats import render_report
from psycore.report.manuscript.references import references
from psycore.report.r_scripts import r_files
from psycore.study.library import create_study
from psycore.study.probe_results import store_probe
from psycore.validity.comparison.options import ComparisonOptions
from psycore.validity.factors.options import FactorOptions
from tests.report import reading_back as back
from tests.report.reference import PATH, by_lavaan, cases, paths_in, run_in_r
from tests.report.studies import QUICK

SCRIPTS = json.loads(PATH.read_text(encoding="utf-8"))
ROUTES = {
    "H1": (("LIKE", "CUSA"), "+"),
    "H2": (("COMP", "CUSL"), "+"),
    "H3": (("CUSA", "CUSL"), "-"),
    "H4": (("LIKE", "CUSA", "CUSL"), "+"),
}
SETTINGS = replace(QUICK, comparison=ComparisonOptions(by="servicetype"), factors=FactorOptions(estimator="mlr"))


@cache
def customers():
    (sample,) = psycore.load_example("reputation")
    instrument = replace(
        sample.instrument,
        controls=(("serviceprovider", "CUSL"),),
        moderations=(("CUSA", "servicetype", "CUSL"),),
        hypotheses=tuple(Hypothesis(name, *stated) for name, stated in ROUTES.items()),
    )
    ids = pd.Series([f"panel-{row}" for row in sample.answers.index], name="pid")
    provenance = psycore.Provenance(source="wave one.csv")
    return replace(sample, instrument=instrument, ids=ids, name="wave one", provenance=provenance)


@cache
def report():
    return build_report(customers(), settings=SETTINGS)


def tables():
    return {block.table.key: block.table.data for block in report().manuscript if isinstance(block, NumberedTable)}


def prose():
    return " ".join(block.text for block in report().manuscript if isinstance(block, Text))


def numbers(text):
    return [float(each.replace("−", "-").replace(",", "")) for each in re.findall(r"−?[\d,]*\.\d+", text)]


def test_it_is_short_and_names_neither_the_file_nor_a_respondent():
    text = back.word_text(render_report(report(), ".docx"))
    assert len(tables()) <= 8 and len(prose().split()) < 1400
    assert "wave one" not in text and "panel-" not in text and "Supplement" not in text
    for block in report().manuscript:
        if isinstance(block, NumberedTable | Figure):
            assert f"{'Figure' if isinstance(block, Figure) else 'Table'} {block.number}" in prose()


def test_a_hypothesis_is_supported_by_sign_and_significance():
    rows, fit = tables()["hypothesis_tests"].set_index("Hypothesis"), psycore.fit_pls(customers())
    assert rows["Result"][:4].tolist() == ["Supported", "Not supported", "Not supported", "Supported"]
    path = fit.bootstrap(QUICK.resamples).paths.loc["LIKE", "CUSA"]
    stated = [path["estimate"], path["low"], path["high"], fit.f2["LIKE", "CUSA"]]
    assert numbers(" ".join(rows.loc["H1", ["β", "95% CI", "f²"]])) == pytest.approx(stated, abs=5e-4)
    assert numbers(rows.loc["H4", "β"]) == [pytest.approx(path["estimate"] * fit.paths["CUSA", "CUSL"], abs=5e-4)]
    assert re.search(r"Satisfaction on Loyalty was positive, [^H]*does not support H3", prose())


@pytest.mark.parametrize(("suffix", "read"), [(".docx", back.word_tables), (".tex", back.latex_tables)])
def test_word_and_latex_set_the_same_figures(suffix, read):
    text = back.TEXT[suffix](render_report(report(), suffix)).replace("-", "−")
    written_numbers = iter(numbers(text))
    assert all(number in written_numbers for number in numbers(prose().replace("-", "−"))), "the prose's, in order"
    for table, written in zip(tables().values(), read(render_report(report(), suffix)), strict=True):
        shown = numbers(" ".join(table.iloc[:, 1:].astype(str).to_numpy().T.ravel()))
        assert (
            numbers(" ".join(cell for cells in list(written.values())[1:] for cell in cells).replace("-", "−")) == shown
        )


def test_the_references_are_just_those_that_are_cited():
    cited = {work.key for work in references().values() if work.citation in prose()}
    assert {work.key for work in report().references} == cited and 6 < len(cited) < len(references())
    assert set(re.findall(r"@article\{(\w+),", render_report(report(), ".bib").decode())) == cited
    assert "".join(references()["fornell1981"].parts).startswith("Fornell, C., & Larcker, D. F. (1981). Evaluating")


def test_the_diagram_is_laid_out_as_the_user_left_it():
    study = psycore.create_study("Phones", customers().instrument, [customers()])
    study.set_setting("layout", {"LIKE": [0, 0], "CUSA": [0, 300]})
    blocks = build_report(study, sections=["drivers"], settings=QUICK).manuscript
    assert [dict(each.chart.positions) for each in blocks if isinstance(each, Figure)] == [
        {"LIKE": (0, 0), "CUSA": (0, 300)}
    ]


def test_a_suffix_stands_where_each_style_wants_it():
    work = references()["zhao2010"]
    assert "Lynch, J. G., Jr., & Chen" in work.parts[0] and "Zhao, X. and Lynch, Jr., J. G. and Chen" in work.bibtex


def unpacked(report, folder):
    archive = ZipFile(BytesIO(render_report(report, "replication.zip")))
    archive.extractall(folder)
    return archive


def test_the_replication_file_has_no_id_and_its_script_checks_every_table(tmp_path, capsys):
    archive = unpacked(report(), tmp_path)
    assert not any(b"panel-" in archive.read(name) for name in archive.namelist())
    reproduce = runpy.run_path(str(tmp_path / "reproduce.py"))["main"]
    assert reproduce() == 0, capsys.readouterr().out
    assert f"{len(report().tables)} of {len(report().tables)} tables" in capsys.readouterr().out
    path = next(tmp_path.glob("results/*-reliability.csv"))
    pd.read_csv(path).assign(AVE=0.5).to_csv(path, index=False)
    assert reproduce() == 1


def test_people_and_twins_still_pair_in_the_replication_file(tmp_path, capsys):
    samples = [sample.take(range(120)) for sample in psycore.load_example("hiring")]
    unpacked(build_report(samples, sections=["twins"], settings=QUICK), tmp_path)
    assert list(tmp_path.glob("results/*twin_constructs.csv"))
    assert runpy.run_path(str(tmp_path / "reproduce.py"))["main"]() == 0, capsys.readouterr().out


def test_probes_are_still_probes_in_the_replication_file(tam, tmp_path, capsys):
    model = collect_plan(plan := RunPlan(tam, Endpoint("simulated")), 20)
    study = create_study("Shop", tam, [model])
    store_probe(study, collect_plan(probe_plan(plan, model, "reversed", respondents=5), 5))
    unpacked(build_report(study, sections=["realism"], settings=QUICK), tmp_path)
    assert list(tmp_path.glob("results/*probes.csv"))
    assert runpy.run_path(str(tmp_path / "reproduce.py"))["main"]() == 0, capsys.readouterr().out


@pytest.mark.parametrize("name", SCRIPTS["seminr"])
def test_the_model_of_the_seminr_script_has_the_same_paths_in_seminr_s_python_port(name):
    inputs, stored = cases()[name], SCRIPTS["seminr"][name]
    assert r_files(inputs)["r/seminr.R"] == stored["script"], "run `python -m tests.report.reference`"
    fit = inputs.analysis.fitted[0].fit
    if "replaces gaps by the mean" in stored["script"]:
        fit = psycore.fit_pls(inputs.samples[0], missing="mean")
    # With interactions, seminr estimates the weights again in its second stage.
    assert fit.paths.tolist() == pytest.approx(stored["paths"], abs=5e-4 if fit.model.terms else 1e-7)
    answers = pd.read_csv(StringIO(r_files(inputs)["r/seminr-answers.csv"]))
    np.testing.assert_array_equal(answers, fit.used.answers)


def test_the_lavaan_script_gave_the_same_loadings():
    inputs, stored = cases()["reversed item"], SCRIPTS["lavaan"]
    assert r_files(inputs)["r/lavaan.R"] == stored["script"], "run `python -m tests.report.reference`"
    ours = psycore.fit_cfa(inputs.samples[0], estimator="mlr").loadings
    assert ours.to_dict() == pytest.approx(stored["loadings"], abs=1e-3)


def needs_r(package):
    load = ["Rscript", "-e", f"library({package})"]
    if not shutil.which("Rscript") or subprocess.run(load, capture_output=True).returncode:
        pytest.skip(f"R with {package} is not installed")


def test_the_lavaan_script_runs():
    needs_r("lavaan")
    assert by_lavaan(r_files(cases()["reversed item"])) == pytest.approx(SCRIPTS["lavaan"]["loadings"], abs=1e-4)


def test_the_seminr_script_runs(tmp_path):
    needs_r("seminr")
    for name, inputs in cases().items():
        run_in_r(r_files(inputs), "seminr", tmp_path)
        theirs, stored = pd.read_csv(tmp_path / "seminr-paths.csv", index_col=0), SCRIPTS["seminr"][name]
        assert [theirs.loc[path] for path in paths_in(stored["script"])] == pytest.approx(stored["paths"], abs=1e-5)


def test_the_manuscript_and_the_deck_agree_on_a_factor_model_with_weak_items():
    (people,) = psycore.load_example("personality")
    people = people.take(range(600))
    found = build_report(people, settings=QUICK)
    text = " ".join(block.text for block in found.manuscript if isinstance(block, Text))
    slides = {chapter.key: chapter.slides for chapter in found.chapters}
    assert slides["measures"][0].title == "The survey fails convergent and discriminant validity"
    assert "discriminant validity was not established" in text and "supports discriminant validity" not in text
    weakest = psycore.fit_cfa(people).loadings.min()
    assert slides["factors"][1].chart.data["value"].min() == pytest.approx(weakest, abs=1e-6)
    assert slides["factors"][0].table.data["Found"][0] == pytest.approx(psycore.fit_cfa(people).indices["cfi"])
    strays = slides["measures"][-1]
    assert strays.title == "Some items are closer to another construct than to their own"
    below_zero = strays.chart.data.query("value < 0")["category"].str.partition(":")[0]
    assert len(below_zero) and all(item in text.rpartition("HTMT")[2] for item in below_zero)
