"""The verdicts and sections, for sound, odd and broken samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from psycore.errors import PsycoreError
from psycore.figures.interactive import plotly_figure
from psycore.figures.marks import subjects
from psycore.report.building import build_report
from psycore.results import Diagram
from psycore.results.formatting import table_text
from psycore.results.glossary import define
from psycore.sem.cfa import fit_cfa
from psycore.sem.controls import add_controls
from psycore.sem.pls import PlsFit, fit_pls
from psycore.study.analysis import analysis_settings, change_analysis_settings
from psycore.study.examples import list_examples
from psycore.survey.instrument_file import load_instrument
from psycore.survey.model import Hypothesis
from psycore.survey.responses import Provenance, Responses
from psycore.validity import criteria
from psycore.validity.analysis import analyse, analyse_sample
from psycore.validity.hypotheses import hypotheses_table
from psycore.validity.measurement import construct_scores, loadings_section
from psycore.validity.panels import validity_sections
from psycore.validity.paper import STRONGER, replications
from psycore.validity.reviewer.topics import TOPICS, reviewer_sections
from psycore.validity.scorecard import CONVERGENT, DATA, EXTERNAL, scorecard
from psycore.validity.settings import AnalysisSettings
from psycore.validity.structure import estimated_diagram, paths_section
from psycore.validity.verdicts import verdicts
from tests.pls.cases import case, chain, changed, example, modelled, repathed, simulated, whole
from tests.support.samples import random_sample

QUICK = AnalysisSettings(resamples=300, permutations=300, repetitions=2)
MODEL = {"name": "Model", "provenance": Provenance("llm")}

pytestmark = pytest.mark.filterwarnings("error")


def card(*samples, **settings):
    return scorecard(analyse(samples, replace(QUICK, **settings)))


def test_the_papers_conclusions_come_out_by_computation():
    pairs = (("GPT-4o-like", "GPT-3.5-like"), ("LLaMA-3-like", "LLaMA-2-like"), ("LLaMA-2-like", "GPT-4o-like"))
    result = card(*example("tam")[:5], pairs=pairs)
    found = replications(result.analysis)
    failed = [each for each in found if criteria.worst(each.paper) != "pass"]
    assert [(v.subject[:7], v.hypothesis) for v in failed] == [("LLaMA-2", CONVERGENT), ("LLaMA-2", STRONGER)]
    assert criteria.reasons(failed[0].paper).startswith("PI4 loads 0.48, under 0.50.")
    assert [v.word for (_, topic), v in result.cells.items() if topic == EXTERNAL] == ["Reference"] + ["Different"] * 4
    assert [criteria.worst(v.paper + v.today) for v in found if v.hypothesis == STRONGER] == ["pass", "pass", "fail"]
    assert "paper" not in str(result.section().findings).lower()
    assert result.headline == (
        "4 of 5 samples pass the basic validity checks; the paths of 4 samples differ from Human-like (simulated)"
    )
    assert paths_section(result.analysis).headline.endswith("in 4 of 5 samples, but not in Human-like (simulated)")


@pytest.mark.parametrize(
    ("n", "effect", "ending"),
    [
        (3000, 0.4, "the paths of Model are equivalent to People"),
        (600, 0.1, "the paths of Model differ from People"),
        (50, 0.4, "likeness to People is undecided"),
    ],
)
def test_the_headline_claims_likeness_only_when_it_is_shown(tam, n, effect, ending):
    samples = simulated(tam, n, name="People"), simulated(tam, n, seed=1, effect=effect, **MODEL)
    assert card(*samples).headline.endswith(ending)


def test_a_lone_human_sample_reads_well():
    result = card(*example("reputation"))
    assert result.headline == "The survey passes convergent, discriminant and predictive validity"
    # PERF's AVE is 0.49 and its HTMT with QUAL 0.92, which would fail a reflective construct.
    reasons = " ".join(verdict.reason for verdict in result.cells.values())
    assert "PERF" not in reasons and "formative item VIF" in reasons


def test_a_value_near_its_limit_shows_which_side_it_is_on():
    assert criteria.LOADING.check(pd.Series({"A": 0.4996}))[0].reason == "A loads 0.4996, under 0.50"
    assert criteria.LOADING.check(pd.Series({"A": 0.5}))[0].status == "pass"
    assert [criteria.HTMT.status(value) for value in (0.849, 0.85, 0.899, 0.9)] == ["pass", *["caution"] * 2, "fail"]


@pytest.mark.parametrize("broken_first", [False, True])
def test_a_degenerate_sample_hides_no_other(tam, broken_first):
    sound, broken = simulated(tam, 100, name="Sound"), changed(simulated(tam, 100, name="Flat"), PI2=7)
    samples = [broken, sound] if broken_first else [sound, broken]
    sections = validity_sections(samples, QUICK)
    assert [s.key for s in sections] == ["scorecard", "loadings", "reliability", "discriminant", "paths", "diagram"]
    for section in sections:
        assert section.findings[0].subject == "Flat" and "same answer to PI2" in section.findings[0].text
    assert list(sections[1].tables[0].data) == ["Construct", "Item", "Sound"]
    assert all(section.headline.endswith(" in Sound") for section in sections[1:])


def test_what_weakens_a_sample_is_said(tam):
    def notes(sample, **settings):
        verdict = card(sample, **settings).cells[sample.label, DATA]
        return "" if verdict.status == "pass" else verdict.reason

    sample = simulated(tam, 200)
    gappy = changed(sample, PU2=sample.answers["PU2"].mask(np.arange(200) < 170))
    assert not notes(sample) and card(gappy, missing="casewise").headline.endswith(", on only 30 respondents")
    assert "170 of 200 respondents are left out" in notes(
        gappy, missing="casewise"
    ) and "PU2 is missing most, in 85.0%" in notes(gappy)
    assert "Replacing so many answers" in notes(gappy, missing="mean")
    unkeyed = changed(sample, PI1=8 - sample.answers["PI1"], PI3=8 - sample.answers["PI3"])
    assert "The items of Purchase intention pull in opposite directions" in notes(unkeyed)
    assert "should be reverse-keyed" in card(unkeyed).cells[unkeyed.label, CONVERGENT].reason


def test_a_harmful_construct_does_not_hide_the_priority():
    """C0 matters more than C1 and is rated lower, but not lower than an average that takes in C2."""
    x = np.random.default_rng(0).standard_normal((3, 300))
    columns = {"C0_0": 4.4 + x[0], "C1_0": 5 + x[1], "C2_0": 2 + x[2], "C3_0": 4 + 0.7 * x[0] + 0.2 * x[1] - 0.4 * x[2]}
    instrument = replace(chain(4, 1), paths=tuple((f"C{k}", "C3") for k in range(3)))
    (section,) = reviewer_sections(
        Responses(instrument, pd.DataFrame(columns).round().clip(1, 7)), QUICK, topics=["importance"]
    )
    assert "than the average: C0 (" in section.findings[0].text and "C2 is negative" in section.findings[0].text


def test_a_controls_gaps_do_not_pass_for_its_effect(tam):
    """Only the half with no effects gave an age, and ten more gave an age and no answer."""
    halves = [simulated(tam, 150, effect=effect, seed=seed).answers for seed, effect in enumerate((0.8, 0))]
    answers = pd.concat(halves, ignore_index=True).reindex(range(310))
    ages = pd.DataFrame({"age": np.random.default_rng(0).integers(18, 70, 160)}, index=range(150, 310))
    sample = Responses(tam, answers, groups=ages)
    (section,) = reviewer_sections(
        add_controls(sample, ["age"]), replace(QUICK, missing="casewise"), topics=["controls"]
    )
    table = section.tables[0]
    assert table.data["Without controls"].tolist() == pytest.approx(fit_pls(Responses(tam, halves[1])).paths.tolist())
    assert section.headline.startswith("The conclusions hold") and "n = 150" in table.note
    assert fit_pls(add_controls(sample, ["age"]), missing="mean").n == 300


def test_a_questionnaire_without_paths_gets_its_measurement_panels(tam):
    sections = validity_sections(repathed(simulated(tam, 100)), QUICK)
    assert [s.key for s in sections] == ["scorecard", "loadings", "reliability", "discriminant", "diagram"]
    assert "first principal component" in sections[0].tables[-1].note


def test_without_paths_the_screen_and_every_report_judge_by_the_same_factors(tam):
    # Loadings of 0.65 give an AVE of 0.42, which principal components raise past 0.50.
    rng, instrument = np.random.default_rng(0), replace(tam, paths=(), scale=None)
    traits = dict(zip(tam.construct_ids, rng.standard_normal((len(tam.constructs), 600)), strict=True))
    answers = {item: 0.65 * traits[own] + 0.76 * rng.standard_normal(600) for item, own in tam.construct_of.items()}
    sample = Responses(instrument, pd.DataFrame(answers))
    assert fit_pls(sample).reliability["ave"].min() > 0.5 > fit_cfa(sample).reliability["ave"].max()
    overall, loadings, reliability, *_ = validity_sections(sample, QUICK)
    assert card(sample).cells["Sample", CONVERGENT].status == reliability.findings[0].status == "fail"
    assert reliability.tables[0].data["AVE"].tolist() == pytest.approx(fit_cfa(sample).reliability["ave"].tolist())
    assert loadings.tables[0].data["Sample"].tolist() == pytest.approx(fit_cfa(sample).loadings.tolist())
    for chapters in (None, ["measures"]):
        report = build_report(sample, settings=QUICK, sections=chapters)
        assert overall.headline in [each.headline for each in report.sections]
        assert "convergent validity was thus not established" in str(report.manuscript)


def test_downloaded_scores_keep_each_respondents_id(tam):
    people = simulated(tam, 40, ids=pd.Series([f"p{number}" for number in range(40)])).excluding({1: "By hand"})
    table = construct_scores(analyse([people, simulated(tam, 30, **MODEL)], QUICK))
    assert table["Id"][:2].tolist() == ["p0", "p2"] and table["Id"][39:].isna().all()


def odd_studies(tam):
    def pair(instrument, n=60):
        return [simulated(instrument, n), simulated(instrument, n, seed=1)]

    formative = replace(tam, constructs=tuple(replace(c, mode="formative") for c in tam.constructs))
    rare = simulated(tam, 12, name="p")
    return {
        "one scale": pair(chain(1, 4)),
        "one item": pair(chain(1, 1)),
        "single items": pair(chain(3, 1)),
        "two items each": pair(chain(3, 2)),
        "formative": pair(formative),
        "formative without paths": pair(replace(formative, paths=())),
        "higher order without paths": [modelled(whole(60), paths=(), moderations=(), controls=(), hypotheses=())],
        "no paths, and no factors in one sample": [repathed(simulated(tam, n)) for n in (60, 9)],
        "noise": [random_sample(tam, 30, seed, name=name) for seed, name in enumerate(["Item", "Source", "Sample"])],
        "few rows": [
            changed(rare, **{item: np.eye(12)[k] + 4 for k, item in enumerate(["PU1", "PU2", "EOU1", "PI1"])})
        ],
        "whole model, with a sample that has no variables": [
            whole(60),
            replace(whole(60, **MODEL), groups=pd.DataFrame()),
        ],
        "only a control": [modelled(whole(60), paths=(), moderations=(), higher_order=(), hypotheses=())],
        "many samples": [whole(60, seed=seed, provenance=Provenance("llm")) for seed in range(5)],
        "all failing": [simulated(tam, 4)],
    }


ODD_STUDIES = odd_studies(load_instrument("tam"))


@pytest.mark.parametrize("samples", ODD_STUDIES.values(), ids=ODD_STUDIES)
def test_every_section_can_be_drawn(samples):
    settings = replace(QUICK, resamples=60, permutations=60)
    assert_drawable([*validity_sections(samples, settings), *reviewer_sections(samples, settings, topics=list(TOPICS))])


def test_every_extension_has_a_finding_a_picture_and_a_table():
    model = {
        "controls": (("serviceprovider", "CUSL"),),
        "moderations": (("CUSA", "servicetype", "CUSL"),),
        "higher_order": (("REPU", ("COMP", "LIKE")),),
    }
    sections = reviewer_sections(modelled(*example("reputation"), **model), QUICK)
    assert [section.key for section in sections] == list(TOPICS)
    assert all(section.findings and section.charts and section.tables for section in sections[1:])
    assert_drawable(sections)
    checklist = sections[0].tables[0].data.set_index("Criterion")
    assert checklist.loc["Full-collinearity VIF"].tolist() == ["Under 3.3", "Kock (2015)", "Caution"]


def test_a_hypothesis_needs_its_sign_and_significance():
    sample = whole(400)
    analysis = analyse([sample, replace(sample, groups=sample.groups.drop(columns="gender"), **MODEL)], QUICK)
    table, (people, model) = hypotheses_table(analysis), analysis.fitted
    results = table.data.set_index(["Sample", "Hypothesis"])
    assert results.loc["Sample", "Result"].tolist() == ["Supported", "Supported", "Not supported", "Not supported"]
    assert results.at[("Model", "H4"), "Result"] == "Not tested" and list(model.left_out) == ["gender"]
    assert results.at[("Sample", "H2"), "Estimate"] == pytest.approx(people.fit.indirect_effects["W", "C3"])
    assert "against the hypothesis" in verdicts(people).paths["W", "C2"].reason and table.key == "hypotheses"
    assert table.statuses["Result"].tolist()[::2] == ["pass", "pass", "caution", "caution"]
    assert (
        verdicts(people).route(("W", "C2", "C3"))
        == verdicts(people).hypotheses["H2"]
        != verdicts(people).paths["W", "C3"]
    )
    diagram = estimated_diagram(people)
    drawn = {*diagram.paths, *((f"{a} × {b}", outcome) for a, b, outcome in diagram.moderations)}
    assert drawn == diagram.coefficients.keys() and {"site = b", "age"} <= diagram.variables <= diagram.items.keys()
    assert all(item in diagram.outer for items in diagram.items.values() for item in items)


def test_a_new_name_or_hypothesis_resamples_nothing(tam, monkeypatch):
    sample = simulated(tam, 80, seed=77)
    first = analyse_sample(sample, QUICK)
    with monkeypatch.context() as patch:
        patch.delattr(PlsFit, "bootstrap")
        again = analyse_sample(
            modelled(replace(sample, name="New"), hypotheses=(Hypothesis("H1", ("PU", "PI")),)), QUICK
        )
    assert again.bootstrap is first.bootstrap and again.label == "New" and "H1" in verdicts(again).hypotheses
    usefulness, *others = tam.constructs
    keyed = replace(usefulness, items=(replace(usefulness.items[0], reverse=True), *usefulness.items[1:]))
    assert analyse_sample(modelled(sample, constructs=(keyed, *others)), QUICK).bootstrap.loadings.iat[0, 0] < 0


@pytest.mark.parametrize("count", [2, 5])
def test_a_mark_gives_its_wording_as_text_and_a_selection_fades_the_others(tam, count):
    usefulness, *others = tam.constructs
    worded = replace(usefulness, items=(replace(usefulness.items[0], text="<b>Useful</b>"), *usefulness.items[1:]))
    samples = [modelled(simulated(tam, 60, seed=seed), constructs=(worded, *others)) for seed in range(count)]
    chart = loadings_section(analyse(samples, QUICK)).charts[0]
    plain, chosen = plotly_figure(chart), plotly_figure(chart, selected=subjects(chart)[0])
    trace = next(each for each in plain["data"] if "customdata" in each)
    assert "&lt;b&gt;Useful" in trace["hovertext"][0] and subjects(chart)[trace["customdata"][1]].name == "PU2"
    lit = chosen["data"][0]["z"][0] if count > 4 else [each == 1 for each in chosen["data"][0]["marker"]["opacity"]]
    assert list(map(bool, lit)) == [True] * 5 + [False] * 8


def test_inadmissible_consistent_estimates_are_reported_as_such():
    (section,) = reviewer_sections(case("inadmissible"), QUICK, topics=["consistent"])
    assert not section.tables and "inadmissible: the corrected construct correlations" in section.findings[0].text


def test_choices_survive_renaming_and_removal():
    study = next(each for each in list_examples() if each.folder.name == "tam").create()
    change_analysis_settings(study, reference="GPT-4o-like (simulated)", seed=7)
    study.rename_sample(3, "Big")
    study.remove_sample(4)
    settings = analysis_settings(study)
    assert (settings.reference, settings.seed) == ("Big (simulated)", 7)
    assert settings.pairs == (("Big (simulated)", "GPT-3.5-like (simulated)"),)
    study.remove_sample(3)
    with pytest.raises(PsycoreError, match="scheme"):
        change_analysis_settings(study, scheme="none")
    assert analysis_settings(study) == replace(settings, reference="", pairs=())


def assert_drawable(sections):
    for section in sections:
        words = " ".join([section.headline, *(finding.text for finding in section.findings)]).replace("(", " ").split()
        assert section.headline and not {"nan", "nan.", "nan)", "nan%"} & set(words)
        assert all(finding.text and define(term) for finding in section.findings for term in section.terms)
        for table in section.tables:
            assert table.data.columns.is_unique and len(table_text(table)), table.title
        assert all(isinstance(chart, Diagram) or plotly_figure(chart)["data"] for chart in section.charts)
