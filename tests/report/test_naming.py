"""A reader, and a model, get an item's wording and a variable's question in place of their codes."""

from dataclasses import replace

import pandas as pd
import pytest

from psycore import Hypothesis, Provenance
from psycore.collect.api import collect_plan
from psycore.collect.plan import RunPlan
from psycore.collect.twins import Twins
from psycore.llm.endpoint import Endpoint
from psycore.report.building import build_report
from psycore.survey.instrument import Instrument
from psycore.survey.items import Item
from psycore.survey.quoting import Naming, with_items_quoted
from psycore.validity.settings import AnalysisSettings
from tests.pls.cases import simulated

WORDED = Instrument("Q", (), standalone=(Item("Q1", "Tasty"), Item("Q1.2", "Cheap"), Item("Q3"), Item("is", "Quick")))


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("Q1.2 is under Q1. Reword Q1.", "Q1.2 (“Cheap”) is under Q1 (“Tasty”). Reword Q1."),
        ("The lowest is 0.4 (Q1).", "The lowest is 0.4 (Q1 “Tasty”)."),
        ("is", "is (“Quick”)"),
        ("Q1 (“Tasty”) and Q10", None),
        ("Q1, Q1.2 and Q3", None),
    ],
)
def test_one_or_two_items_are_quoted_once(text, quoted):
    assert with_items_quoted(text, Naming(WORDED)) == (quoted or text)


@pytest.fixture
def people(tam):
    sample = simulated(tam, 60, groups=pd.DataFrame({"Q77": ["Man", "Woman"] * 30}))
    instrument = replace(tam, moderations=(("PU", "Q77", "PI"),))
    return replace(sample, instrument=instrument).recording(variable_wording={"Q77": "What is your gender?"})


def test_a_report_calls_a_coded_variable_by_its_title(people):
    report = build_report(people, settings=AnalysisSettings(resamples=50), sections=["drivers"])
    said = [slide.title for _, slide in report.story] + [getattr(block, "text", "") for block in report.manuscript]
    said += [each.text for section in report.sections for each in section.findings]
    said += [table.note + table.data.to_csv() for table in report.tables]
    assert not [text for text in said if "Q77" in text] and report.diagrams[0].labels["Q77"] == "Gender"


def test_a_hypothesis_or_a_sample_is_not_taken_for_the_item_or_the_variable_with_its_name(tam):
    stated = (Hypothesis("H1", ("PU", "PI"), "-"), Hypothesis("H2", ("EOU", "PI"), "+"))
    instrument = replace(tam.renamed(items={"PU1": "H1", "EOU1": "T1", "EOU2": "T2"}), hypotheses=stated)
    samples = [
        replace(
            simulated(instrument, 80, seed=seed, groups=pd.DataFrame({"H2": [1, 2] * 40})),
            name=name,
            provenance=Provenance("human"),
        ).recording(variable_wording={"H2": "Do you own a car?"})
        for seed, name in enumerate(("T1", "Wave T2"))
    ]
    report = build_report(samples, settings=AnalysisSettings(resamples=50, permutations=50))
    findings = {each.key: [f"{f.subject}: {f.text}" for f in each.findings] for each in report.sections}
    assert findings["hypotheses"] == [": Supported in both samples: H2.", ": Not supported: H1 in both samples."]
    assert [each.partition(":")[0] for each in findings["demographics"]] == ["T1", "Wave T2"]


def test_the_parts_of_a_higher_order_construct_cost_no_item_its_wording(people):
    instrument = replace(people.instrument, moderations=(), higher_order=(("Value", ("PU", "EOU")),))
    report = build_report(
        replace(people, instrument=instrument), settings=AnalysisSettings(resamples=50), sections=["measures"]
    )
    rows = next(each for each in report.sections if each.key == "loadings").charts[0].data["category"].tolist()
    assert rows[0].startswith("PU1: ") and instrument.model.names["PU"] in rows


def test_a_twin_is_told_what_a_coded_variable_is(people):
    plan = RunPlan(people.instrument, Endpoint("simulated"), "personas", twins=Twins.of(people, variables=["Q77"]))
    assert "Gender: Man" in str(plan.example(0).messages)
    assert collect_plan(plan, 2).groups["Q77"].tolist() == ["Man", "Woman"]
