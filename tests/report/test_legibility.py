"""What a reviewer or a supervisor reads: names and not ids, each thing once, and one verdict in every format."""

from dataclasses import replace
from functools import cache
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pandas as pd

import psycore
from psycore.figures.naming import named
from psycore.figures.text import shortened
from psycore.report.blocks import NumberedTable, Text
from psycore.report.building import build_report
from psycore.report.contents import Chapter, Report
from psycore.report.document import document_blocks
from psycore.report.formats import render_report
from psycore.report.slides import condensed
from psycore.results import Bars, Heatmap, Section, Table, Threshold
from psycore.survey.quoting import Naming
from psycore.validity.analysis import analyse_sample
from psycore.validity.comparison.options import ComparisonOptions
from psycore.validity.factors.model_fit import judge_fit
from tests.report import reading_back as back
from tests.report.models import MODELS
from tests.report.studies import QUICK, draw, instrument_of
from tests.report.test_formats import one_slide

NAMES = {"PU": "Usefulness", "EOU": "Ease", "PI": "Intention"}
TAM = instrument_of(replace(MODELS["tam"], labels=NAMES))
SCALES = replace(TAM, paths=())
HYPOTHESES = (psycore.Hypothesis("H1", ("PU", "PI")), psycore.Hypothesis("H2", ("EOU", "PI"), "-"))


def prose(report):
    return " ".join(block.text for block in report.manuscript if isinstance(block, Text))


@cache
def report():
    people = draw(replace(TAM, hypotheses=HYPOTHESES), "export_final")
    people = replace(people, answers=people.answers.assign(PU1=people.answers["PU1"].shift(1, fill_value=4)))
    keys = ["question", "samples", "measures", "factors", "efa", "drivers", "limits", "reviewer", "appendix"]
    return build_report(people, sections=keys, settings=QUICK, supplement=True)


def test_tables_give_full_names_and_charts_the_wording():
    tables = {table.key: table for table in report().tables}
    assert tables["path_coefficients"].data["Path"].tolist() == ["Usefulness → Intention", "Ease → Intention"]
    assert tables["cfa_correlations"].data["Pair"][0] == "Usefulness and Ease"
    assert tables["cross_loadings"].note == "PU = Usefulness; EOU = Ease; PI = Intention."
    assert tables["loadings"].data.iloc[0].drop("Loading").tolist() == ["Usefulness", "PU1", "Wording of PU1."]
    charts = {section.key: section.charts for section in report().sections}
    assert charts["loadings"][0].data["category"][0] == "PU1: Wording of PU1."
    assert "PU1: Wording of PU1." in charts["efa"][0].data.index


def test_a_name_that_is_another_construct_s_id_is_not_used():
    confusing = instrument_of(replace(MODELS["tam"], labels={"PU": "EOU", "EOU": "Ease"}))
    section = Section("", "", "", tables=(Table("", pd.DataFrame({"Path": ["PU → PI", "EOU → PI"]})),))
    assert named(section, Naming(confusing)).tables[0].data["Path"].tolist() == ["PU → PI", "EOU → PI"]


def test_a_heywood_case_names_the_constructs():
    people = draw(SCALES, noise=1.2)
    noise = np.random.default_rng(0).random((len(people), 1)) < 0.2
    twins = people.answers.filter(regex="^PU").to_numpy()[:, :4]
    answers = people.answers.copy()
    answers[list(TAM.construct("EOU").item_ids[:4])] = np.where(noise, 4, twins)
    problems = " ".join(psycore.fit_cfa(replace(people, answers=answers), estimator="ml").problems)
    assert "Usefulness and Ease correlate" in problems


def test_no_format_repeats_a_lone_sample_s_file_name():
    for suffix in (".docx", ".html"):
        assert "export_final" not in back.TEXT[suffix](render_report(report(), suffix))
    for slide in back.slides(render_report(report(), ".pptx")):
        assert "export_final" not in " ".join(slide.element.xpath(".//a:t/text()"))


def test_the_manuscript_and_the_deck_agree_on_a_weak_item_and_a_contrary_effect():
    slides = {slide.title: slide for _, slide in report().story}
    assert any(title.startswith("The survey fails convergent") for title in slides)
    assert "PU1 (" in prose(report()).partition("It reached .50 throughout")[2].partition("loaded below .50")[0]
    assert "convergent validity was supported" not in prose(report())
    assert "against the expected sign and does not support H2" in prose(report())
    assert slides["1 of 2 hypotheses is supported"].table.data["Result"].tolist() == ["Supported", "Not supported"]
    assert "1 of 2 hypotheses is supported." in [each.text for each in slides["The answer in short"].findings]


def test_with_no_paths_the_deck_too_judges_by_the_factors():
    people = draw(SCALES, noise=1.05, n=600)
    people = replace(people, groups=pd.DataFrame({"site": ["a", "b"] * 300}))
    scores, factors = psycore.fit_pls(people).reliability["ave"], psycore.fit_cfa(people).reliability.iloc[:, 1]
    assert scores.min() > 0.5 > factors.min()
    found = build_report(people, settings=replace(QUICK, comparison=ComparisonOptions(by="site")))
    told = {chapter.key: finding for chapter, finding in found.summary}
    assert told["measures"] == "The survey fails convergent validity" and "not established" in prose(found)
    assert told["limits"] == "The results rest on failed checks"
    assert told["groups"].startswith("No question") and "ompositional" not in prose(found)
    assert build_report(people, sections=["measures"], settings=QUICK).summary[0][1] == told["measures"]


def test_the_method_says_what_reading_took_for_missing(tmp_path):
    cells = draw(TAM).answers.astype(int).astype(object)
    cells.iloc[:3, 0], cells.iloc[3, 1], cells.iloc[4:6, 2], cells.iloc[6, 3] = "Don't know", "N/A", -42, "banana"
    cells.to_csv(tmp_path / "raw.csv", index=False)
    people = psycore.read_responses(tmp_path / "raw.csv", TAM, missing_codes=["-42"], unreadable="missing")
    found = build_report(people, sections=["measures"], settings=QUICK)
    said = prose(found).partition("treated as missing: ")[2].partition(". ")[0]
    assert said == "“Don't know” (3 cells), “-42” (2 cells), “N/A” (1 cell), and 1 unreadable cell"
    assert "seven answers were missing" in prose(found)
    study = ZipFile(BytesIO(render_report(found, "replication.zip"))).read("study.json").decode()
    assert '"-42": 2' in study and "banana" not in study


def test_takers_of_a_short_test_are_told_why_they_have_no_validity():
    people = draw(TAM)
    takers = replace(people, answers=people.answers.mask(np.indices(people.answers.shape).sum(axis=0) % 3 > 0))
    message = analyse_sample(takers, QUICK).message
    assert f"answered 4 of the {len(TAM.items)} items on average" in message and "answered every item" in message
    assert "by design" not in analyse_sample(people.take(range(4)), QUICK).message
    text = prose(build_report(takers, settings=QUICK))
    assert "was estimated by" not in text and "no result to report" in text


def test_the_supplement_bolds_only_misses_and_leaves_long_tables_to_the_workbook():
    short = Table("Short", pd.DataFrame({"x": [1.0, 2.0]}), statuses=pd.DataFrame({"x": ["pass", "fail"]}))
    long = Table("Long", pd.DataFrame({"x": np.arange(500.0)}), place="supplement")
    made = Report("T", chapters=(Chapter((Section("k", "K", "", tables=(long, short)),)),), supplement=True)
    (printed,) = (block for block in document_blocks(made, charts=False) if isinstance(block, NumberedTable))
    assert (printed.number, printed.table.statuses_of("x")) == ("S2", (None, "fail"))
    tex = render_report(made, ".tex").decode()
    assert "Table S1 (Long) has 500 rows, and is Table 1 of the Excel workbook" in tex
    assert r"\setcounter{table}{1}" in tex
    assert back.excel_tables(render_report(made, ".xlsx"))[0]["x"] == list(range(500))


def test_a_slide_keeps_the_most_telling_columns_of_a_matrix():
    data = pd.DataFrame([np.linspace(0.1, 0.8, 15)], ["People"], [f"Pair {number}" for number in range(15)])
    matrix = Heatmap("HTMT", data, "HTMT", statuses=data.map(lambda _: "pass"))
    assert "Pair 14" in condensed(matrix, "highest").data and "Pair 14" not in condensed(matrix, "lowest").data


def test_a_crowded_chart_is_condensed_whatever_the_type_of_its_values():
    data = pd.DataFrame({"category": list("abcdefghijklmnop"), "series": "s", "value": range(16)}, dtype=object)
    assert condensed(Bars("", data, "r")).data["category"].tolist() == list("defghijklmnop")


def test_a_slide_s_axis_keeps_its_limits_and_a_miss_has_its_colour():
    rows = {"category": ["a", "b"], "series": "s", "value": [0.9, 0.4], "low": [0.8, -1.4], "high": [1.0, 1.9]}
    data = pd.DataFrame(rows).assign(status=["pass", "fail"])
    (chart,) = back.charts(one_slide(Bars("", data, "rho", thresholds=(Threshold(0.7, "Minimum"),), limits=(0, 1))))
    assert [float(chart.element.xpath(f".//c:valAx//c:{end}/@val")[0]) for end in ("min", "max")] == [0, 1]
    assert back.series_of(chart)["Failed"][0] == [0.4]


def test_a_long_name_is_cut_between_words():
    assert shortened("How much does it matter to you that a firm protects the environment?", 22, 1) == (
        "How much does it matter to … environment?"
    )


def test_an_index_is_shown_on_its_side_of_the_limit():
    fit = {"df": 9, "chisq": 50, "p_corrected": 0, "cfi": 1, "tli": 1, "rmsea": 0.06002, "rmsea_low": 0, "srmr": 0}
    assert "RMSEA 0.06002 is above 0.06" in judge_fit(pd.Series(fit))[1]
