"""Proposing a questionnaire, and the `import` command."""

import io

import numpy as np
import pandas as pd
import pytest

from psycore.errors import PsycoreError
from psycore.survey.instrument_file import instrument_toml, load_instrument, parse_instrument
from psycore.survey.proposal import best_fitting, propose_instrument, read_proposed
from psycore.survey.reading import Change, Question
from psycore.survey.reading.files.sources import open_file
from tests.support.running import run_command
from tests.survey.exporting import CLEAN, EXPORTS, FIVE_POINT, IDS, TAM, WORDING, as_csv, beside, read, rows

UNGROUPED = {"google_forms.csv": [14], "ms_forms.xlsx": [13], "stata_reversed_codes.dta": [13]}


@pytest.mark.parametrize("name", sorted(path.name for path in EXPORTS.glob("*.*") if path.suffix != ".md"))
def test_every_export_gives_a_questionnaire_that_reads_it(name):
    instrument = parse_instrument(instrument_toml(propose_instrument(EXPORTS / name).instrument))
    assert sorted(len(construct.items) for construct in instrument.constructs) == UNGROUPED.get(name, [4, 4, 5])
    assert (instrument.scale.min, instrument.scale.max) == (1, 7)
    answers = read(EXPORTS / name, instrument).answers
    assert all(any(column.equals(answers[item]) for item in answers) for _, column in CLEAN.items())


def test_grid_titles_name_the_constructs():
    instrument = propose_instrument(EXPORTS / "google_forms_grid.csv").instrument
    assert instrument.items == TAM.items
    assert instrument.construct("EOU").label == "Ease of use"
    assert instrument.scale.label(1) == "Strongly disagree"


def test_the_scale_and_the_reversed_items():
    frame = FIVE_POINT.assign(PU2=6 - FIVE_POINT.PU2, box_1=[0, 1] * 30, box_2=[1, 1, 0] * 20).fillna(-99)
    instrument = propose_instrument(frame).instrument
    assert (instrument.item_ids, instrument.scale.max) == (IDS, 5)
    assert [item.id for item in instrument.items.values() if item.reverse] == ["PU2"]


def test_measurements_get_no_scale():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 4)), columns=["x1", "x2", "y1", "y2"])
    instrument = propose_instrument(frame).instrument
    assert (instrument.scale, instrument.construct_ids) == (None, ["x", "y"])


def test_wording_that_ends_like_a_tool_s_column_is_an_item():
    header = ["I am sad most of the time", "I often check my e-mail", *WORDING[2:]]
    assert len(propose_instrument(as_csv(beside(rows(header=header), Email="a@example.org"))).instrument.items) == 13


def test_a_transposed_file():
    assert read_proposed(as_csv(zip(*beside(rows(), id=lambda i: i), strict=True))).answers.equals(CLEAN)


@pytest.mark.parametrize("name", ["duplicate_item.csv", "two_answers_in_a_cell.csv"])
def test_a_proposal_hides_no_question(name):
    with pytest.raises(Question):
        read_proposed(EXPORTS / "refuse" / name)


def test_codes_of_unknown_order_measure_nothing_until_they_are_put_in_order():
    file = EXPORTS / "refuse" / "recoded_without_labels.csv"
    responses = read_proposed(file)
    assert not responses.instrument.constructs and any("have gaps" in note for note in responses.notes)
    ordered = read_proposed(file, changes=[Change("Q2_*", construct="PU", scale="1|2|4|5|8|9|10")])
    assert np.array_equal(ordered.measured.answers, CLEAN.filter(like="PU"), equal_nan=True)


def test_a_file_with_no_items():
    with pytest.raises(PsycoreError, match="No questionnaire items"):
        propose_instrument(EXPORTS / "refuse" / "prolific_demographics.csv")


def test_the_known_questionnaire_that_fits():
    known = {"short": TAM.without(IDS[9:]), "phq9": load_instrument("phq9"), "tam": TAM}
    assert best_fitting(open_file(EXPORTS / "surveymonkey.xlsx"), known) == ("tam", 13)
    assert best_fitting(open_file(CLEAN[IDS[:10]]), known) == ("short", 9)
    assert best_fitting(open_file(EXPORTS / "refuse" / "unnamed_items.csv"), known) == (None, 0)


def test_import_asks_and_its_options_answer():
    command = "import", EXPORTS / "refuse" / "recoded_without_labels.csv", "--instrument", "tam"
    refused = run_command(*command)
    assert (refused.returncode, refused.stdout) == (2, "") and "--label CODE=POINT" in refused.stderr
    done = run_command(*command, *(f"--label={pair}" for pair in ("4=3", "5=4", "8=5", "9=6", "10=7")))
    assert pd.read_csv(io.StringIO(done.stdout))[IDS].astype(float).equals(CLEAN)
    assert "personal data" in done.stderr


def test_import_proposes_and_saves_a_questionnaire(tmp_path):
    saved = tmp_path / "mine.toml"
    done = run_command("import", EXPORTS / "excel_german.csv", "--save-instrument", saved, "--keep", "Geschlecht")
    assert pd.read_csv(io.StringIO(done.stdout)).Geschlecht[0] == "männlich"
    assert "Proposed 13 items" in done.stderr and load_instrument(saved).item_ids == IDS


def test_scales_of_one_length_keep_their_own_ends():
    answers = np.random.default_rng(1).choice(6, (300, 6), p=[0.15, 0.25, 0.25, 0.2, 0.1, 0.05])
    frame = pd.DataFrame(answers + np.repeat([1, 0], 3), columns=["A1", "A2", "A3", "N1", "N2", "N3"])
    formats = propose_instrument(frame).instrument.formats
    assert [(formats[item].min, formats[item].max) for item in ("A1", "N1")] == [(1, 6), (0, 5)]
