"""Columns that come with no questionnaire get the scales and the labels that they were answered on."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from psycore import load_example, map_columns, read_responses
from psycore.survey.formats import Scale
from psycore.survey.reading import Change, Question

AGREE = dict(enumerate(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"], 1))


def answers(people=300, **ends):
    """Answers about one trait, with each column on the scale that its ends give."""
    rng = np.random.default_rng(1)
    trait = rng.normal(size=people)

    def rated(low, high):
        spread = (trait + rng.normal(size=people)) * (high - low + 1) / 5
        return np.rint(spread + (low + high) / 2).clip(low, high).astype(int)

    return pd.DataFrame({name: rated(*each) for name, each in ends.items()})


def scales(responses):
    return {item: (each.min, each.max) for item, each in responses.instrument.formats.items()}


def test_numbered_columns_keep_their_own_scales():
    ends = {"Q1": (1, 2), "Q2": (1, 5), "Q3": (1, 5), "Q4": (1, 5), "Q5": (1, 7), "Q6": (1, 7)}
    responses = read_responses(answers(**ends))
    assert scales(responses) == ends
    assert "On another scale than most of their construct: Q1, Q5 and Q6." in responses.notes


def test_an_item_whose_top_is_rare_goes_with_the_others_that_end_there():
    frame = answers(Q1=(1, 5), Q2=(1, 5), Q3=(1, 5), **{f"Q{number}": (1, 7) for number in range(4, 9)})
    frame.loc[frame.index[frame.Q3 == 5][3:], "Q3"] = 4
    assert scales(read_responses(frame))["Q3"] == (1, 5)


def test_named_columns_make_a_construct_for_each_scale_and_the_rest_describe_people():
    trust, views = dict.fromkeys(["police", "courts", "press"], (0, 10)), dict.fromkeys(["tax", "jobs", "rent"], (1, 5))
    frame = answers(**trust, **views, voted=(0, 1), urban=(0, 1), owner=(0, 1), children=(0, 3))
    responses = read_responses(frame.assign(married=np.where(frame.voted, "yes", "no")))
    assert scales(responses) == trust | views
    assert {each.item_ids for each in responses.instrument.constructs} == {tuple(trust), tuple(views)}
    assert list(responses.groups) == ["voted", "urban", "owner", "children", "married"]


def test_columns_that_are_made_items_together_keep_their_own_scales():
    frame = answers(A1=(1, 5), A2=(1, 5), A3=(1, 5), health=(1, 4), mood=(0, 10))
    responses = read_responses(map_columns(frame).changed(["health", "mood"], role="item"))
    assert (scales(responses)["health"], scales(responses)["mood"]) == ((1, 4), (0, 10))


def test_one_longer_count_does_not_widen_a_small_sample_s_ratings():
    ends = dict.fromkeys(["calm", "warm", "kind", "strong", "happy"], (1, 9))
    assert scales(read_responses(answers(80, **ends, years=(1, 15)))) == ends


def test_each_item_keeps_its_own_value_labels(tmp_path):
    frame = answers(ATT1=(1, 7), ATT2=(1, 7), ATT3=(1, 5))
    labels = {"ATT1": {1: "Bad", 7: "Good"}, "ATT2": {1: "Foolish", 7: "Wise"}, "ATT3": AGREE}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    cells = {item: {code: f"{code} - {label}" for code, label in labels[item].items()} for item in ("ATT1", "ATT2")}
    frame[list(cells)].astype(object).replace(cells).to_csv(tmp_path / "a.csv", index=False)
    for file in ("a.sav", "a.csv"):
        responses = read_responses(tmp_path / file)
        assert (responses.answers == frame[list(responses.answers)]).all(axis=None)
        for item, scale in responses.instrument.formats.items():
            assert {point: label for point, label in enumerate(scale.labels, 1) if label} == labels[item]


@pytest.mark.parametrize(
    "labels",
    [
        ("Never", "Sometimes", "Often", "Always"),
        ("Very dissatisfied", "Dissatisfied", "Satisfied", "Very satisfied"),
        ("Strongly disagree", "Disagree", "Somewhat disagree", "Agree", "Strongly agree"),
    ],
)
def test_a_label_that_was_not_offered_leaves_no_gap_in_the_points(labels, tmp_path):
    frame, named = answers(**dict.fromkeys(["A1", "A2", "A3"], (1, len(labels)))), dict(enumerate(labels, 1))
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=dict.fromkeys(frame, named))
    for source in (tmp_path / "a.sav", frame.map(named.get), frame.map(lambda code: f"{code} - {named[code]}")):
        responses = read_responses(source)
        assert responses.instrument.scale == Scale(1, len(labels), labels)
        assert (responses.answers == frame).all(axis=None)
        assert read_responses(source, responses.instrument).answers.equals(responses.answers)


@pytest.mark.parametrize(
    ("low", "shown"),
    [
        (1, "Very unlikely|2|3|4|5|6|Very likely"),
        (1, "Never|2|3|Sometimes|5|6|Always"),
        (1, "Disagree|2|3|4|Agree"),
        (1, "Strongly agree|2|3|4|5|6|Strongly disagree"),
        (1, "1|2|3|4|5|6|Very likely"),
        (1, "1 = Disagree|2|3|4|5|6|7 = Agree"),
        (1, "1 = Never|2|3|4|5|6|7 = Always"),
        (0, "Not at all|1|2|3|4|5|6|7|8|9|Extremely"),
    ],
)
def test_words_for_the_ends_stand_beyond_the_numbers(low, shown):
    texts = dict(enumerate(shown.split("|"), low))
    frame = answers(**dict.fromkeys(["A1", "A2", "A3", "A4"], (low, max(texts))))
    frame[["A3", "A4"]] = low + max(texts) - frame[["A3", "A4"]]
    responses = read_responses(frame.map(texts.get))
    assert (responses.answers == frame).all(axis=None)
    assert [responses.instrument.scale.label(point) for point in texts] == [
        text.split(" = ")[-1] for text in texts.values()
    ]


@pytest.mark.parametrize("top", ["7 = Very important", "7 = Completely aware"])
def test_a_numbered_end_keeps_its_number_though_nobody_chose_the_low_points(top):
    frame = answers(A1=(3, 7), A2=(3, 7))
    responses = read_responses(frame.astype(object).replace({7: top}))
    assert (responses.answers == frame).all(axis=None) and set(scales(responses).values()) == {(1, 7)}


@pytest.mark.parametrize(("code", "label"), [(9, ""), (8, ""), (6, "Haven't used it"), (0, "IAP")])
def test_a_much_used_code_beside_the_scale_is_asked_about(code, label, tmp_path):
    frame = answers(A1=(1, 5), A2=(1, 5), A3=(1, 5)).astype(float)
    frame.iloc[::8, :2] = np.nan
    labels = {key: {**AGREE, code: label} for key in frame} if label else {}
    pyreadstat.write_sav(frame.fillna(code), tmp_path / "a.sav", variable_value_labels=labels)
    with pytest.raises(Question, match=f"from 1 to 5, so the meaning of {code} is unknown"):
        read_responses(tmp_path / "a.sav")
    responses = read_responses(tmp_path / "a.sav", missing_codes=[code])
    assert responses.answers.equals(frame) and responses.instrument.construct_ids == ["A"]


@pytest.mark.parametrize(
    "shown", ["Rarely|2|3|4|Often", "1 = Not at all|2|3|4|5 = Very", "Very likely|2|3|4|Very unlikely"]
)
def test_words_for_the_ends_are_the_ends_of_a_known_questionnaire_too(shown):
    frame = answers(A1=(1, 5), A2=(1, 5), A3=(1, 5))
    known, worded = read_responses(frame).instrument, frame.map(dict(enumerate(shown.split("|"), 1)).get)
    if not shown.startswith("Very"):
        assert (read_responses(worded, known).answers == frame).all(axis=None)
        return
    with pytest.raises(Question, match="run backwards") as raised:
        read_responses(worded, known)
    turned = read_responses(worded, known, **raised.value.choices["They run from 5 to 1"])
    assert (turned.answers == 6 - frame).all(axis=None)


@pytest.mark.parametrize(
    "other",
    [
        "Strongly disagree|Disagree|Somewhat disagree|Neutral|Somewhat agree|Agree|Strongly agree",
        "Strongly disagree|Disagree|Agree|Strongly agree",
        "Never|Rarely|Sometimes|Often|Always",
    ],
)
def test_numbered_questions_keep_their_own_sets_of_labels(other):
    labels = {f"Q{n}": tuple(AGREE.values()) if n < 4 else tuple(other.split("|")) for n in range(1, 7)}
    frame = answers(**{item: (1, len(own)) for item, own in labels.items()})
    responses = read_responses(frame.apply(lambda column: column.map(dict(enumerate(labels[column.name], 1)))))
    assert (responses.answers == frame).all(axis=None)
    assert {item: each.labels for item, each in responses.instrument.formats.items()} == labels


def test_a_stray_text_is_no_end_of_the_scale():
    frame = answers(A1=(1, 7), A2=(1, 7), A3=(1, 7))
    worded = frame.astype(object).replace({1: "Very unlikely", 7: "Very likely"})
    worded.loc[[5, 6], "A1"] = ["hmm", "ask my wife"]
    with pytest.raises(Question, match="2 cells hold no point of the scale from 1 to 7"):
        read_responses(worded)
    assert (read_responses(worded, unreadable="missing").answers == frame)[7:].all(axis=None)


def test_unknown_words_for_the_ends_are_asked_about_and_then_read():
    frame = answers(A1=(1, 7), A2=(1, 7), A3=(1, 7))
    worded = frame.astype(object).replace({1: "Bad", 7: "Good"})
    with pytest.raises(Question) as raised:
        read_responses(worded)
    for answer in ({"labels": {"Bad": 1, "Good": 7}}, {"changes": [Change("A*", scale="Bad|2|3|4|5|6|Good")]}):
        assert (read_responses(worded, **answer).answers == frame).all(axis=None)
    assert {raised.value.labels[0], raised.value.labels[-1]} == {"Bad", "Good"}


def test_a_label_that_a_few_people_happen_not_to_choose_keeps_its_point():
    frame = pd.DataFrame({"A1": ["Never", "Sometimes", "Often", "Always"], "A2": ["Often", "Often", "Never", "Always"]})
    assert list(read_responses(frame).answers.A1) == [1, 3, 4, 5]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Q1a Q1b Q1c Q2a Q2b Q2c", ["Q1", "Q2"]),
        ("Q1c Q1b Q1a Q2b Q2c Q2d", ["Q1", "Q2"]),
        ("Q1_a Q1_b Q1_c Q2_a Q2_b Q2_c", ["Q1", "Q2"]),
        ("trust_a trust_b trust_c mood_a mood_b mood_c", ["trust", "mood"]),
        ("PU1_a PU2_a PU3_a PU1_b PU2_b PU3_b", ["PU_a", "PU_b"]),
        ("PU1_t1 PU2_t1 PU3_t1 PU1_t2 PU2_t2 PU3_t2", ["PU_t1", "PU_t2"]),
    ],
)
def test_rows_group_by_their_question_and_items_by_their_wave(names, expected):
    instrument = read_responses(answers(**dict.fromkeys(names.split(), (1, 5)))).instrument
    assert list(instrument.construct_of.values()) == [expected[0]] * 3 + [expected[1]] * 3


@pytest.mark.parametrize("people", [15, 60, 248])
@pytest.mark.parametrize("named", [False, True])
def test_one_scale_is_not_split_by_chance_or_by_a_model_s_habits(people, named):
    for sample in load_example("tam"):
        frame = sample.answers.iloc[:people]
        frame = frame.set_axis([f"on_{letter}" for letter in "abcdefghijklm"], axis=1) if named else frame
        items = map_columns(frame).having("item")
        assert len(items) == 13 and all(isinstance(each.format, Scale) for each in items)
        assert len({(each.construct, each.format) for each in items}) == len({each.construct for each in items})


def constructs(responses):
    return {each.id: each.item_ids for each in responses.instrument.constructs}


@pytest.mark.parametrize("pattern", ["{}_{}", "{}.{}", "{}[{}]"])
def test_ratings_whose_names_start_with_one_word_are_a_construct(pattern):
    trust = [pattern.format("trust", name) for name in ("courts", "police", "press")]
    counts = {"num_cars": (0, 3), "num_rooms": (1, 9), "num_children": (0, 5)}
    beside_numbered = read_responses(
        answers(**dict.fromkeys([*trust, "PU1", "PU2", "PU3", "PU4", "PU5"], (1, 7)), **counts)
    )
    assert {name: len(items) for name, items in constructs(beside_numbered).items()} == {"PU": 5, "trust": 3}
    assert list(beside_numbered.groups) == list(counts)
    beside_words = read_responses(answers(**dict.fromkeys([*trust, "calm", "warm", "kind"], (1, 7))))
    assert sorted(map(len, constructs(beside_words).values())) == [3, 3] and "trust" in constructs(beside_words)


def test_a_title_above_the_header_does_not_hide_constructs_named_by_a_word(tmp_path):
    names = [f"{stem}_{word}" for stem in ("help", "voice") for word in ("work", "ideas", "group")]
    (tmp_path / "a.csv").write_text("Staff survey\n" + answers(**dict.fromkeys(names, (1, 7))).to_csv(index=False))
    assert constructs(read_responses(tmp_path / "a.csv")) == {"help": tuple(names[:3]), "voice": tuple(names[3:])}


def test_each_wave_s_items_are_a_construct():
    names = [f"PU{item}T{wave}" for wave in (1, 2) for item in (1, 2, 3)]
    found = constructs(read_responses(answers(**dict.fromkeys(names, (1, 5)))))
    assert found == {"PU_T1": tuple(names[:3]), "PU_T2": tuple(names[3:])}


@pytest.mark.parametrize(("stem", "sizes"), [("M", {"M": 7}), ("Q", {"Q": 4, "Q5": 3})])
def test_the_parts_of_a_task_stay_in_their_test_and_the_rows_of_a_grid_do_not(stem, sizes):
    names = [stem + number for number in ("1", "2", "3", "4", "5a", "5b", "5c")]
    found = constructs(read_responses(answers(**dict.fromkeys(names, (1, 5)))))
    assert {name: len(items) for name, items in found.items()} == sizes


@pytest.mark.parametrize(
    ("headers", "wanted"),
    [
        ("1 2 3 4", {"Q": ("Q1", "Q2", "Q3", "Q4")}),
        ("1.1 1.2 2.1 2.2", {"Q1": ("Q1_1", "Q1_2"), "Q2": ("Q2_1", "Q2_2")}),
        ("1a 1b 1c 2a 2b", {"Q1": ("Q1a", "Q1b", "Q1c"), "Q2": ("Q2a", "Q2b")}),
        ("joy% (calm) fear+", {"Item": ("joy", "calm", "fear")}),
    ],
)
def test_a_second_wave_is_read_with_the_questionnaire_that_was_proposed_for_the_first(headers, wanted, tmp_path):
    frame = answers(**dict.fromkeys(headers.split(), (1, 5)))
    frame.to_csv(tmp_path / "first.csv", index=False)
    frame.iloc[:, ::-1].to_csv(tmp_path / "second.csv", index=False)
    first = read_responses(tmp_path / "first.csv")
    assert constructs(first) == wanted
    assert (read_responses(tmp_path / "second.csv", first.instrument).answers.to_numpy() == frame.to_numpy()).all()


@pytest.mark.parametrize("share", [0.05, 0.4])
def test_a_nine_beside_right_and_wrong_is_asked_about(share):
    frame = answers(**{f"M{number}": (0, 1) for number in range(1, 7)})
    skipped = np.random.default_rng(2).random(frame.shape) < share
    with pytest.raises(Question, match="the meaning of 9 is unknown") as asked:
        read_responses(frame.mask(skipped, 9))
    responses = read_responses(frame.mask(skipped, 9), **asked.value.choices["9 means missing"])
    assert responses.answers.equals(frame.mask(skipped).astype(float)) and set(scales(responses).values()) == {(0, 1)}
    assert responses.provenance.read_as_missing == {"9": skipped.sum()}


def test_a_usual_missing_code_below_proposed_counts_is_asked_about():
    frame = answers(days1=(0, 14), days2=(0, 14), days3=(0, 14)).clip(upper=13)
    frame.iloc[:4, 0] = -8
    with pytest.raises(Question, match="-8 lies apart"):
        read_responses(frame)
    assert read_responses(map_columns(frame).changed("days*", scale="number")).answers.min().min() == -8
