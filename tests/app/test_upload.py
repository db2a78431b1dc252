"""The upload page."""

import io

import pytest

from psycore import map_columns
from psycore.study.examples import list_examples
from psycore.study.library import create_study, list_studies
from psycore.survey.instrument_file import instrument_toml, load_instrument
from psycore.ui.navigation import script
from psycore.ui.upload.columns import _shares, _typed_scale
from tests.support.running import open_page
from tests.survey.exporting import CASES, CLEAN, EXPORTS, FIVE_POINT, TAM, from_qualtrics, read
from tests.survey.test_reading_qsf import QSF, export

SAVE = "Save and see its validity"


@pytest.fixture(autouse=True)
def stay_on_the_page(monkeypatch):
    monkeypatch.setattr("psycore.ui.upload.destination.go", lambda page: None)
    monkeypatch.setattr("psycore.ui.buttons.DOUBLE_CLICK_SECONDS", 0)


def uploaded(name, content=None):
    app = open_page("upload")
    app.file_uploader[0].upload(name.split("/")[-1], content or (EXPORTS / name).read_bytes()).run()
    assert not app.exception
    return app


def box(app, label):
    return next(each for each in app.selectbox if each.label == label)


def press(app, label):
    (button,) = [button for button in app.button if button.label.replace("\\", "").startswith(label)]
    button.click().run()
    assert not app.exception and not app.error


def test_an_export_becomes_a_study_with_no_personal_data(psycore_home):
    app = uploaded("qualtrics_choice_text.csv")
    assert "60 respondents" in app.success[0].value
    app.segmented_control[0].set_value("simulated").run()
    press(app, SAVE)
    (study,) = list_studies()
    (sample,) = study.samples()
    assert study.instrument == TAM and sample.answers.equals(CLEAN)
    assert sample.label == "qualtrics_choice_text (simulated)" and set(sample.groups.Q6) == {"Female", "Male"}
    stored = b"".join(path.read_bytes() for path in psycore_home.rglob("*") if path.is_file())
    assert not any(trace in stored for trace in (b"example.org", b"192.0.2", b"Person0", b"fake0"))


def test_an_upload_waits_in_memory_until_it_is_saved_or_discarded(psycore_home):
    app = uploaded("qualtrics_choice_text.csv")
    app.text_input[0].input("Wave 1").run()
    app.switch_page(str(script("model"))).run().switch_page(str(script("upload"))).run()
    assert app.text_input[0].value == "Wave 1"
    uploaded("clean.csv")
    assert not any(psycore_home.rglob("*"))

    fresh = open_page("upload")
    assert [button.label for button in fresh.button] == ["Go on with it", "Discard this upload"] * 2
    fresh.button[3].click().run()
    press(fresh, "Go on with it")
    press(fresh, SAVE)
    (sample,) = list_studies()[0].samples()
    assert (sample.name, list(sample.groups)) == ("Wave 1", ["Q5", "Q6"])
    assert not open_page("upload").button


def test_a_question_is_answered_with_a_button_and_can_be_undone():
    study = create_study("Mine", TAM)
    app = uploaded("refuse/duplicate_item.csv")
    press(app, "Use column 14")
    press(app, "Undo")
    press(app, "Use column 3")
    press(app, SAVE)
    assert study.samples()[0].answers.equals(CLEAN)


def test_codes_are_mapped_in_a_form():
    app = uploaded("refuse/recoded_without_labels.csv")
    for blank, point in zip([each for each in app.selectbox if "means" in each.label], range(7), strict=True):
        blank.select_index(point)
    app.run()
    app = open_page("upload")
    press(app, "Go on with it")
    press(app, "Read it this way")
    press(app, SAVE)
    assert list_studies()[0].samples()[0].answers.equals(CLEAN)


def test_an_example_is_not_added_to_by_default():
    example = next(each for each in list_examples() if each.instrument == "tam").create()
    before = len(example.samples())
    press(uploaded("clean.csv"), SAVE)
    assert len(example.samples()) == before and len(list_studies()) == 2


def test_another_scale_leaves_the_study_and_its_samples_alone():
    study = create_study("Mine", TAM, [read(CLEAN)])
    app = uploaded("refuse/five_point_labels.csv")
    press(app, "It had 5 points")
    press(app, SAVE)
    assert study.instrument == TAM and len(study.samples()) == 1
    assert sorted(each.instrument.scale.max for each in list_studies()) == [5, 7]


def test_an_unknown_questionnaire_is_proposed_or_loaded():
    content = CLEAN.add_prefix("my").to_csv(index=False).encode()
    app = uploaded("mine.csv", content)
    press(app, SAVE)
    assert list_studies()[0].instrument.construct_ids == ["myPU", "myEOU", "myPI"]

    app = uploaded("clean.csv")
    box(app, "Questionnaire").select("@file").run()
    app.file_uploader[0].upload("short.toml", instrument_toml(TAM.without(["PI4"])).encode()).run()
    assert "12 items" in app.success[0].value


def test_another_encoding_can_be_chosen():
    app = uploaded("mine.csv", CLEAN.assign(sex=["м", "ж"] * 30).to_csv(index=False).encode("cp1251"))
    app.text_input[0].input("Wave 1").run()
    assert "Cyrillic (Windows-1251): м ж" in box(app, "The file's encoding").options
    box(app, "The file's encoding").select("Windows-1251").run()
    press(app, SAVE)
    (sample,) = list_studies()[0].samples()
    assert (sample.name, set(sample.groups.sex)) == ("Wave 1", {"м", "ж"})


def test_a_typed_word_is_taken_for_the_scale_that_it_starts():
    typed = ["Slider", "choice", "1 to 5", "0-8", "Low|High"]
    assert list(map(_typed_scale, typed)) == ["slider 0-100", "choice", "1-5", "0-8", "Low|High"]


def test_the_right_answer_to_a_check_can_be_chosen():
    app = uploaded("mine.csv", CLEAN.assign(attention_check=[2, 2, 5] * 20).to_csv(index=False).encode())
    right = next(each for each in app.selectbox if each.label.startswith("Right answer"))
    assert right.value == 2
    right.set_value(5.0).run()
    press(app, SAVE)
    assert list_studies()[0].samples()[0].provenance.details["check_answers"] == {"attention_check": 5}


def test_every_column_is_shown_and_many_change_at_once():
    frame = CLEAN.add_prefix("my").assign(mail="kim@example.org", age=range(20, 80), trap=1, code=range(60))
    app = uploaded("mine.csv", frame.to_csv(index=False).encode())
    table = app.dataframe[0].value.set_index("Name")
    assert set(table.index) == set(frame) and "example.org" not in table.to_csv()
    assert list(table.Role[["myPU1", "age", "trap", "mail"]]) == ["Item", "Variable", "Attention check", "Ignored"]
    app.multiselect[0].select("Items of myEOU (4 columns)")
    box(app, "Construct").select("myPU")
    press(app, "Change")
    box(app, "Respondent id").select(17).run()
    press(app, SAVE)
    (sample,) = list_studies()[0].samples()
    assert [len(each.items) for each in sample.instrument.constructs] == [9, 4] and sample.ids[59] == "59"


def test_unknown_labels_are_put_in_order():
    app = uploaded("tr.csv", (CASES / "unknown-language-dead-end.csv").read_bytes())
    if app.text[0].value != "Kesinlikle katılmıyorum":
        app.toggle[0].set_value(True).run()
    press(app, "Use this order")
    press(app, SAVE)
    (sample,) = list_studies()[0].samples()
    assert list(sample.answers.iloc[0]) == [3, 3, 4, 3, 3, 2] and sample.instrument.scale.label(3) == "Kararsızım"


def test_twins_take_the_id_of_the_study_s_people():
    people = CLEAN.assign(pid=[f"p{i}" for i in range(60)])
    study = create_study("Mine", TAM, [read(people, id="pid")])
    app = uploaded("twins.csv", people[::-1].to_csv(index=False).encode())
    app.segmented_control[0].set_value("llm").run()
    press(app, SAVE)
    twins = study.samples()[1]
    assert (twins.provenance.kind, twins.ids[0]) == ("llm", "p59")


def test_a_qsf_beside_the_export():
    app = open_page("upload")
    app.file_uploader[0].upload("shop.qsf", QSF.encode()).run()
    assert "add the export" in app.info[0].value
    app.file_uploader[0].upload("shop.qsf", QSF.encode()).upload("shop.csv", export().getvalue()).run()
    assert "Not understood" in app.success[0].value
    press(app, SAVE)
    assert list_studies()[0].instrument.scale.labels == ("Never", "Seldom", "Often")


def test_other_questions_under_the_same_ids_are_another_study():
    def survey(about):
        grid = {
            f"Q1_{n}": (f"QID1_{n}", f"Rate: - The {about} is {word}.", FIVE_POINT[f"PU{n}"].fillna(3))
            for n, word in enumerate(("good", "new", "fair"), 1)
        }
        return from_qualtrics(**grid).getvalue()

    press(uploaded("wave1.csv", survey("manager")), SAVE)
    assert "matches this file" in box(uploaded("wave2.csv", survey("manager")), "Questionnaire").options[0]
    app = uploaded("canteen.csv", survey("soup"))
    assert not any("matches" in option for option in box(app, "Questionnaire").options)
    press(app, SAVE)
    assert [len(study.samples()) for study in list_studies()] == [1, 1]


def test_an_upload_follows_the_study_until_a_questionnaire_is_chosen():
    mine, other = create_study("Mine", TAM.without(["PI4"])), create_study("Other", load_instrument("reputation"))
    app = uploaded("mine.csv", CLEAN.drop(columns="PI4").to_csv(index=False).encode())
    app.sidebar.selectbox[0].select(mine.id).run()
    assert box(app, "Questionnaire").value == "@study"
    box(app, "Questionnaire").select("@proposed").run()
    app.sidebar.selectbox[0].select(other.id).run()
    assert box(app, "Questionnaire").value == "@proposed"


def test_a_damaged_file_says_so():
    assert "damaged" in uploaded("refuse/cut_off_download.xlsx").error[0].value


@pytest.mark.browser
def test_the_reputation_data_is_saved_once_by_a_double_click(page, app_url, tmp_path):
    from playwright.sync_api import expect

    from psycore.study.examples import load_example
    from tests.support.browsing import settle

    load_example("reputation")[0].answers.fillna(-99).astype(int).to_csv(tmp_path / "rep.csv", sep=";", index=False)
    page.goto(f"{app_url}/upload")
    page.locator("input[type=file]").set_input_files(tmp_path / "rep.csv")
    expect(page.get_by_text("Read as missing: -99 (11 cells).")).to_be_visible()
    settle(page)  # The button moves until the page is drawn, and a slow click would miss it.
    page.get_by_role("button", name=SAVE).dblclick(delay=60)
    page.wait_for_url("**/validity*")
    settle(page)
    (study,) = list_studies()
    (sample,) = study.samples()
    assert sample.answers.equals(load_example("reputation")[0].answers)


def test_the_picture_of_answers_has_no_bar_for_na():
    file = io.StringIO("a1,a2,a3\n" + "1,1,NA\n2,2,NA\n2,NA,1\n3,3,2\n" * 5)
    assert [_shares(each) for each in map_columns(file).columns] == [[0.5, 1, 0.5], [1, 1, 1], [1, 1]]
