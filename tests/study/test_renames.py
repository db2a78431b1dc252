"""A rename changes names and nothing else, whatever has been made from the study by then."""

from dataclasses import replace

import pandas as pd
import pytest

import psycore
from psycore import PsycoreError
from psycore.agent.archive import Archive
from psycore.agent.questionnaire import Questionnaire
from psycore.agent.types.classifier import classifier_of
from psycore.collect.api import finish
from psycore.collect.plan import RunPlan
from psycore.collect.run import Run
from psycore.collect.twins import Twins
from psycore.fielding.cohorts import cohorts, recalibrated, update_samples
from psycore.fielding.results import export_table
from psycore.irt.bank_file import load_bank
from psycore.irt.norming import with_cut_offs
from psycore.irt.norms import Scoring
from psycore.llm.endpoint import Endpoint
from psycore.results import Finding
from psycore.study import runs
from psycore.study.banks import add_bank, study_banks
from psycore.study.library import create_study
from psycore.study.simulations import store_simulation, stored_simulation
from psycore.survey.collection import collection_record
from psycore.survey.formats import Choice, Scale
from psycore.survey.instrument import Instrument
from psycore.survey.items import Item
from psycore.validity.twins.baseline import seen_by
from tests.fielding.takers import Taker, fielded
from tests.support.samples import random_sample


def rename(study, constructs=(), **items):
    was, constructs = study.instrument, dict(constructs)
    new = was.renamed(items=items, constructs=constructs)
    study.set_instrument(new, was=was, renamed=items, renamed_constructs=constructs)


def reword(study, item_id, text):
    was = study.instrument
    constructs = (
        replace(each, items=tuple(replace(item, text=text) if item.id == item_id else item for item in each.items))
        for each in was.constructs
    )
    study.set_instrument(replace(was, constructs=tuple(constructs)), was=was)


def test_takers_get_the_cut_offs_that_are_set_after_a_rename_and_recalibrate_under_the_new_ids():
    study, site = fielded()
    add_bank(study, load_bank("phq9"))
    for value in (0, 2):
        Taker(site).start().finish(value)
    (cohort,) = cohorts(Archive(study).records())
    before = export_table(study, cohort)
    rename(study, {"Depression": "Mood"}, PHQ1="PHQ2", PHQ2="PHQ1", PHQ3="Sleep")
    (bank,) = study_banks(study).values()
    add_bank(study, with_cut_offs(bank, "Mood", [10], ["Below", "Refer"], metric="sum"), overwrite=True)
    after = export_table(study, cohort)
    assert after["Mood band"].tolist() == ["Below", "Refer"]
    assert (
        after[["Sleep", "Mood theta"]].to_numpy().tolist() == before[["PHQ3", "Depression theta"]].to_numpy().tolist()
    )
    moved = recalibrated(study, cohort)
    assert moved.instrument.item_ids == study.instrument.item_ids
    assert moved.scoring.cut_offs[0].names == ("Below", "Refer")


def test_a_links_answers_reach_items_that_were_reworded_renamed_or_removed_for_a_while(tam):
    study, site = fielded(Questionnaire(tam))
    reword(study, "PU1", "It helps me a lot.")
    rename(study, PU1="PU2", PU2="Second")
    whole = study.instrument
    study.set_instrument(whole.without(["PU3"]), was=whole)
    Taker(site).start().send(value=1).send(value=2).send(value=3).finish(4)
    assert update_samples(study) == {}
    study.set_instrument(whole, was=study.instrument)
    (sample,) = study.samples()
    assert sample.answers[["PU2", "Second", "PU3"]].iloc[0].tolist() == [1, 2, 3]
    assert sample.provenance.reworded == {"PU2": tam.items["PU1"].text}


def test_a_links_answers_stay_with_their_option_when_options_move():
    def asking(*options):
        return Instrument("Q", (), standalone=(Item("pet", "Which pet?", scale=Choice(options)),))

    study, site = fielded(Questionnaire(asking("Cat", "Dog", "Fish")))
    study.set_instrument(asking("Fish", "Cat", "Dog"), was=study.instrument)
    for value in (1, 3):
        Taker(site).start().finish(value)
    update_samples(study)
    assert study.samples()[0].variables["pet"].tolist() == ["Cat", "Fish"]


def test_twins_keep_what_they_saw_and_their_run_keeps_its_sample(tam, tmp_path):
    study = create_study("Shop", tam, [random_sample(tam, 12, name="Raw")])
    twins = Twins.of(study.samples()[0], answers=["PU1"], predict=["PI"])
    run = Run.open(tmp_path / "run.sqlite", RunPlan(tam, Endpoint("simulated"), "personas", twins=twins), 12)
    finish(run)
    runs.deliver(study, run)
    study.set_setting("collect:answers", ["PU1"])
    study.set_setting("collect:predict", ["PI"])
    before = study.samples()[1].answers["PI1"]
    rename(study, {"PI": "BUY"}, PU1="PU2", PU2="PU1", PI1="B1")
    reword(study, "B1", "I will buy it.")
    study.rename_sample(1, "Students")
    assert (study.setting("collect:answers"), study.setting("collect:predict")) == (["PU2"], ["BUY"])
    with pytest.raises(PsycoreError, match="B1 have changed"):
        runs.check_resumable(study, run.plan, 12)
    for _ in ("as stored", "as delivered again"):
        people, made = study.samples()
        record = collection_record(made).twins
        assert seen_by(people, made) == ("PU2",) and (record.predicted[0], record.people_name) == ("B1", "Students")
        assert made.answers["B1"].equals(before) and runs.answers_of(study, run).answers["B1"].equals(before)
        runs.deliver(study, run)


def test_expected_answers_follow_their_item(tam):
    meta = pd.DataFrame({"order": "", "expected:PU1": [1.5] * 40, "expected:PU2": 2.5})
    study = create_study("Shop", tam, [random_sample(tam, meta=meta)])
    rename(study, PU1="PU2", PU2="U2")
    assert study.samples()[0].meta.iloc[0].to_dict() == {"order": "", "expected:PU2": 1.5, "expected:U2": 2.5}


def test_a_bank_keeps_its_types_findings_norms_and_simulation():
    bank = load_bank("types")
    item, construct = bank.instrument.item_ids[0], bank.instrument.construct_ids[0]
    study = create_study("Types", replace(bank.instrument, standalone=(Item("age"),)))
    bank = add_bank(study, replace(bank, findings=(Finding("Weak.", subject=item),), scoring=Scoring(variable="age")))
    store_simulation(study, psycore.simulate(bank, examinees=20, strategies=["random"], length=len(bank)))
    rename(study, {construct: "First"}, age="years", **{item: "One"})
    (bank,), run = study_banks(study).values(), stored_simulation(study)
    assert classifier_of(bank).constructs[0] == "First"
    assert (bank.findings[0].subject, bank.scoring.variable) == ("One", "years")
    assert run.is_of(bank) and set(run.exposure["item"]) == set(bank.instrument.items)


def test_a_bank_still_knows_its_renamed_calibration_sample(tam):
    study = create_study("Shop", tam, [random_sample(tam, 120, name="Raw")])
    add_bank(study, psycore.calibrate(study.samples()[0]))
    study.rename_sample(1, "Students")
    (bank,) = study_banks(study).values()
    assert bank.calibration.sample == "Students" and bank.source.startswith("Calibrated on Students")


def test_no_rename_takes_the_place_of_a_respondent_variable(tam):
    instrument = replace(tam, standalone=(Item("use", scale=Scale(1, 7)),), controls=(("use", "PI"), ("age", "PI")))
    groups = pd.DataFrame({"age": range(40), "wave": 1})
    study = create_study("Shop", instrument, [random_sample(instrument, groups=groups)])
    for constructs, items in (({"PU": "age"}, {}), ({}, {"use": "PU"}), ({}, {"use": "wave"})):
        with pytest.raises(PsycoreError, match="Choose another id"):
            rename(study, constructs, **items)
    assert study.instrument == instrument
