"""Labels, codes, scales and keys: none may give a wrong number in silence."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from psycore.errors import PsycoreError
from psycore.study.examples import load_example
from psycore.survey.formats import Scale
from psycore.survey.reading.sample import with_keys
from tests.survey.exporting import (
    CLEAN,
    FIVE_POINT,
    IDS,
    TAM,
    alpha,
    as_csv,
    asked,
    assert_clean,
    one_construct,
    read,
    rows,
)

LABELS = list(TAM.scale.labels)
NO_SCALE = replace(TAM, scale=None)
ON_FIVE = replace(TAM, scale=Scale(1, 5))


@pytest.mark.parametrize(
    ("labels", "missing", "encoding"),
    [
        (
            "Totalmente en desacuerdo|En desacuerdo|Algo en desacuerdo|"
            "Ni de acuerdo ni en desacuerdo|Algo de acuerdo|De acuerdo|Totalmente de acuerdo",
            "No sé",
            "cp1252",
        ),
        (
            "Pas du tout d’accord|Pas d’accord|Plutôt pas d’accord|"
            "Ni d’accord, ni pas d’accord|Plutôt d’accord|D’accord|Tout à fait d’accord",
            "Je ne sais pas",
            "cp1252",
        ),
        (
            "Discordo totalmente|Discordo|Discordo parcialmente|"
            "Não concordo nem discordo|Concordo parcialmente|Concordo|Concordo totalmente",
            "Não se aplica",
            "cp1252",
        ),
        (
            "Trifft gar nicht zu|Trifft nicht zu|Trifft eher nicht zu|"
            "Teils, teils|Trifft eher zu|Trifft zu|Trifft voll zu",
            "k.A.",
            "utf-16-le",
        ),
        ("非常不同意|不同意|有点不同意|一般|有点同意|同意|非常同意", "不适用", "gbk"),
        ("A.完全不同意|B.非常不同意|C.不同意|D.普通|E.同意|F.非常同意|G.完全同意", "(空)", "utf-8"),
        (
            "Very strongly disagree|Strongly disagree|Disagree|Undecided|Agree|Strongly agree|Very strongly agree",
            "Don't know / not applicable",
            "utf-8",
        ),
        ("Strongly disagree|2|3|4|5|6|Strongly agree", "n/a", "utf-8"),
        ("Strongly disagree\n1|2|3|Neutral (4)|5|6|7=Strongly agree", "8 - Don't know", "utf-8"),
        ("7 - Strongly disagree|6|5|4|3|2|1 - Strongly agree", "99", "utf-8"),
        ("0 Strongly disagree|1|2|3|4|5|6 Strongly agree", "-9", "utf-8"),
        ("-3 (Strongly disagree)|-2|-1|0|+1|+2|+3 (Strongly agree)", "", "utf-8"),
        ("1 - Not a bit|2|3|4,0|５|6.00|7 - Very much", "#NULL!", "utf-8"),
    ],
    ids=range(13),
)
@pytest.mark.parametrize("instrument", [TAM, replace(TAM, scale=Scale(1, 7))], ids=["labelled", "bare"])
def test_labels(labels, missing, encoding, instrument):
    assert_clean(as_csv(rows(labels.split("|"), missing=missing), encoding=encoding), instrument)


@pytest.mark.parametrize(
    "labels",
    [
        "Strongly disagree|Disagree|Neutral|Agree|Strongly agree",
        "Strongly disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Strongly agree",
        "1 - Strongly disagree|2|3|4|5 - Strongly agree",
        "Strongly disagree|2|3|4|Strongly agree",
        "非常不同意|不太同意|一般|比较同意|非常同意",
        "1|2|3|4|5",
    ],
    ids=range(6),
)
def test_five_points_never_pass_for_seven(labels):
    table = rows(labels.split("|"), answers=FIVE_POINT)
    question = asked(table, "--scale-shown 1-5")
    for responses in (
        read(table, ON_FIVE),
        read(table, NO_SCALE),
        read(table, **next(iter(question.choices.values()))),
    ):
        pd.testing.assert_frame_equal(responses.answers, FIVE_POINT)


def test_seven_labels_never_pass_for_five():
    asked(rows(LABELS), "Seven labels.*five-point", ON_FIVE)
    asked(rows(), "6 and 7", ON_FIVE)


def test_one_construct_on_a_shorter_scale():
    asked(CLEAN.assign(**FIVE_POINT.filter(like="EOU")), "Ease of use.*Nobody chose 6 or 7")
    gappy = CLEAN.assign(**CLEAN.filter(like="PU").replace({3: 2, 5: 6}))
    asked(rows(LABELS, answers=gappy), "Perceived usefulness.*Nobody chose 3 or 5")
    assert read(gappy, scale_shown=(1, 7)).answers.equals(gappy)


def test_a_few_respondents_need_not_use_the_whole_scale():
    for count in (1, 2, 3, 5):
        assert read(rows(answers=CLEAN[:count])).answers.equals(CLEAN[:count])


def test_the_questionnaire_s_own_labels_and_direction():
    own = ["None", "A bit", "Some", "Don't know", "1-2 a day", "Lots", "All"]
    assert_clean(rows(own), replace(TAM, scale=Scale(1, 7, tuple(own))))
    backwards = replace(TAM, scale=Scale(1, 7, tuple(reversed(LABELS))))
    assert read(rows([*LABELS[:3], "Neutral", *LABELS[4:]]), backwards).answers.equals(8 - CLEAN)


def test_scales_that_are_not_about_agreement():
    table = rows(["Never", "Rarely", "Sometimes", "Often", "Always"], answers=FIVE_POINT)
    assert read(table, ON_FIVE).answers.equals(FIVE_POINT)
    asked(table, "no point of the scale")


def test_a_typing_error_is_read_and_noted():
    responses = assert_clean(rows(["Strongly disagre", *LABELS[1:6], "Strongly Agreee"]))
    assert f'"Strongly Agreee" as 7 ({(CLEAN == 7).sum().sum()} cells)' in responses.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "dsagree",
        "Strongly",
        "about 4",
        "4?",
        "3 or 4",
        "3,4",
        "4.5",
        "inf",
        "#DIV/0!",
        "👍",
        "++",
        "44",
        "Not strongly agree",
    ],
)
def test_a_doubtful_cell_is_a_question(text):
    table = rows()
    table[3][1] = text
    question = asked(table, r"respondent 3, PU2, row 4")
    assert np.isnan(read(table, **next(iter(question.choices.values()))).answers.PU2[2])
    assert_clean(table, labels={text: 6})


@pytest.mark.parametrize("instrument", [TAM, NO_SCALE], ids=["scale", "no scale"])
@pytest.mark.parametrize("code", ["-99", "-9", "999", "99", "-99.0"])
def test_missing_codes(code, instrument):
    responses = assert_clean(rows(missing=code), instrument)
    assert "(6 cells)" in responses.notes[0]
    assert round(alpha(responses.answers.filter(like="PI")), 2) == 0.83


@pytest.mark.parametrize(
    ("instrument", "code"), [(TAM, "0"), (TAM, "8"), (TAM, "9"), (NO_SCALE, "9"), (NO_SCALE, "-1")]
)
def test_a_code_near_the_scale_is_a_question(instrument, code):
    asked(rows(missing=code), f"--missing-code {code}", instrument)
    assert_clean(rows(missing=code), instrument, missing_codes=[code])


def test_numbers_among_their_like_stay():
    frame = pd.DataFrame({"a": [-120.5, -99, 30, 99], "b": [60, 77, 88, 99], "c": [-1, 0, 1, 1]})
    assert read(frame, one_construct("abc"), trust_keys=True).answers.equals(frame.astype(float))


def test_a_comma_that_may_mark_thousands_is_a_question():
    asked([["a", "b"], ["1,234", "5"], ["900", "6"]], '"1,234"', one_construct("ab"))


@pytest.mark.parametrize("shift", [-1, -4, 1])
def test_shifted_codes(shift):
    table = rows(lambda point: point + shift)
    assert_clean(
        table, **asked(table, "--scale-shown").choices[f"The answers were coded from {1 + shift} to {7 + shift}"]
    )


def test_codes_that_run_backwards():
    assert_clean(rows(lambda point: 8 - point), scale_shown=(7, 1))


def test_spss_with_backward_end_labels_and_an_undeclared_missing_code(tmp_path):
    labels = {1: "Stimme voll zu", 7: "Stimme gar nicht zu", 8: "Weiß nicht"}
    pyreadstat.write_sav((8 - CLEAN).fillna(8), tmp_path / "a.sav", variable_value_labels=dict.fromkeys(IDS, labels))
    assert_clean(tmp_path / "a.sav")
    assert_clean(tmp_path / "a.sav", NO_SCALE)


@pytest.mark.parametrize("items", [["PU2"], ["PU2", "PU4"], ["EOU3", "EOU4"]])
def test_unkeyed_reversed_items(items):
    frame = CLEAN.assign(**8 - CLEAN[items])
    question = asked(frame, "reverse key may be missing.*--reverse.*--trust-keys")
    (turn, trust) = (read(frame, **options) for options in question.choices.values())
    construct = TAM.construct(TAM.construct_of[items[0]]).item_ids
    assert turn.answers.equals(frame) and trust.scored.equals(frame)
    assert alpha(turn.scored[list(construct)]) == pytest.approx(alpha(CLEAN[list(construct)]))
    assert read(frame, with_keys(TAM, items)).scored.equals(CLEAN)


def test_an_item_that_the_file_has_already_reversed():
    keyed = with_keys(TAM, ["PU2"])
    asked(CLEAN, "PU2.*already reversed", keyed)
    assert read(CLEAN, keyed, reverse=["PU2"]).scored.equals(CLEAN)


@pytest.mark.parametrize("shape", [(20, 4), (60, 13), (60, 100), (500, 30), (100, 10)])
def test_noise_is_not_taken_for_a_wrong_key(shape):
    ids = [f"i{number}" for number in range(shape[1])]
    for seed in range(3 if shape != (100, 10) else 60):
        frame = pd.DataFrame(np.random.default_rng(seed).integers(1, 8, shape), columns=ids)
        assert len(read(frame, one_construct(ids, Scale(1, 7)))) == shape[0]


def test_real_personality_answers_show_their_keys():
    (sample,) = load_example("personality")
    constructs = tuple(
        replace(c, items=tuple(replace(i, reverse=False) for i in c.items)) for c in sample.instrument.constructs
    )
    unkeyed = replace(sample.instrument, constructs=constructs)
    found = set(next(iter(asked(sample.answers, "run against", unkeyed).choices.values()))["reverse"])
    for construct in sample.instrument.constructs:
        keys = {item.id for item in construct.items if item.reverse}
        assert found & set(construct.item_ids) in (keys, set(construct.item_ids) - keys)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colums": {}}, "no option colums"),
        ({"keep": ["sex"]}, "no column"),
        ({"columns": {"X": 1}}, "no item X"),
        ({"labels": {"4": 9}}, "point of the scale"),
        ({"kind": "robot"}, "human"),
        ({"sheet": "B"}, "no sheet"),
        ({"scale_shown": (1, 1)}, "two different"),
        ({"columns": {"PU1": 2, "PU2": 2}}, "both"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(PsycoreError, match=message):
        read(CLEAN, **options)


def test_a_question_can_leave_a_worker_process():
    question = asked(FIVE_POINT, "five-point")
    copy = pickle.loads(pickle.dumps(question))
    assert (str(copy), copy.choices) == (str(question), question.choices)


def test_codes_with_gaps_that_are_as_many_as_the_points_can_be_taken_in_order():
    table = rows(lambda point: [1, 2, 3, 11, 12, 13, 24][point - 1])
    assert_clean(table, **asked(table, "have the codes").choices["The codes are the 7 points, from lowest to highest"])


def test_a_reversed_item_of_a_questionnaire_with_no_scale_is_turned_between_the_ends_in_use():
    frame, known = CLEAN.assign(PU2=8 - CLEAN.PU2), replace(TAM, scale=None)
    responses = read(frame, known, **asked(frame, "PU2 .* runs against", known).choices["Reverse PU2"])
    assert responses.instrument.items["PU2"].reverse and responses.instrument.formats["PU2"] == Scale(1, 7)


def test_a_formative_construct_s_items_may_run_against_each_other():
    known = replace(TAM, constructs=tuple(replace(each, mode="formative") for each in TAM.constructs))
    assert read(CLEAN.assign(PU2=8 - CLEAN.PU2), known).answers.PU2.equals(8 - CLEAN.PU2)
