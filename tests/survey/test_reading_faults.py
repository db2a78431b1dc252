"""Encodings, damaged files, and columns and rows that are not what they seem."""

import io
import os
import random
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from psycore.errors import PsycoreError
from psycore.survey.formats import Scale
from psycore.survey.instrument import Instrument
from psycore.survey.items import Item
from psycore.survey.proposal import propose_instrument, read_proposed
from psycore.survey.reading import read_responses
from psycore.survey.reading.files import delimited
from psycore.survey.reading.files.delimited import as_utf8
from psycore.survey.reading.sample import with_keys
from tests.survey.exporting import (
    CLEAN,
    EXPORTS,
    FIVE_POINT,
    IDS,
    TAM,
    WORDING,
    as_csv,
    as_workbook,
    asked,
    assert_clean,
    beside,
    from_qualtrics,
    one_construct,
    read,
    rows,
)
from tests.survey.languages import LANGUAGES, survey_files

NAMES = [f"{first} {last}" for first in ("Ana", "Bo", "Cy", "Di", "Ed", "Flo") for last in "KLMNOPQRST"]


def grouped(header, values, encoding):
    return as_csv(beside(rows(), **{header: lambda i: values[i % len(values)]}), encoding=encoding)


@pytest.mark.parametrize(
    ("encoding", "header", "values"),
    [
        ("cp1252", "Größe des Haushalts", ["groß", "Weiß ich nicht genau", "überschaubar"]),
        ("cp932", "あなたの性別を教えてください", ["男性", "女性"]),
        ("big5", "您的性別", ["男性", "女性"]),
        ("euc_kr", "성별", ["남성", "여성"]),
        ("cp1253", "Φύλο", ["Άνδρας", "Γυναίκα"]),
        ("utf-16-le", "Größe", ["groß", "klein"]),
    ],
)
def test_encodings(encoding, header, values):
    assert set(assert_clean(grouped(header, values, encoding), keep=[header]).groups[header]) == set(values)


@pytest.mark.parametrize(
    ("given", "header", "values"),
    [
        ("cp850", "Größe", ["groß", "klein"]),
        ("mac_roman", "Activité", ["Salarié", "Retraité"]),
        ("cp1250", "Płeć", ["mężczyzna", "kobieta"]),
        ("cp1251", "Пол", ["мужской", "женский"]),
    ],
)
def test_an_encoding_can_be_given(given, header, values):
    file = grouped(header, values, given)
    assert "choose another encoding" in assert_clean(file).notes[0]
    assert set(assert_clean(file, encoding=given).groups[header]) == set(values)
    for encoding, message in (("UTF-8", "--encoding"), ("Elvish", "no encoding")):
        with pytest.raises(PsycoreError, match=message):
            read(file, encoding=encoding)


def test_small_files_in_many_languages():
    right, files = Counter(), Counter()
    for language, description in LANGUAGES.items():
        for text, content in survey_files(language):
            files[code_page := description.split("|")[0]] += 1
            right[code_page] += as_utf8(content, "survey.csv")[0] == text.encode()
    assert right["cp1252"] >= 129 and files["cp1252"] == 140
    for code_page in ("cp1253", "cp1254", "cp1255", "cp1256", "gbk", "cp950", "cp932", "cp949"):
        assert right[code_page] == files[code_page] == 14


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_long_columns_of_fractions(separator, decimal, monkeypatch):
    monkeypatch.setattr("psycore.survey.reading.files.delimited._BLOCK", 40_000)
    frame = pd.DataFrame(np.random.default_rng(1).uniform(1, 7, (6000, 3)).round(4), columns=["x1", "x2", "x3"])
    frame.iloc[5000:5010, 0], frame.iloc[4000, 1], frame.iloc[3000:3003, 2] = np.nan, 3, -999
    text = frame.to_csv(index=False, sep=separator, decimal=decimal, na_rep="Not applicable")
    assert read_responses(io.StringIO(text)).answers.equals(frame.replace(-999, np.nan))
    digits = frame.round().clip(1).astype("Int64")
    assert read_responses(io.StringIO(digits.to_csv(index=False, sep=separator))).answers.equals(digits.astype(float))
    stamps = (frame.x2[:3000] + np.arange(3000) * 10 + 0.00001).round(5)
    log = pd.concat(
        frame[:3000].assign(respondent=stamps, item=name, answer=[1, 2, 3] * 1000)[["respondent", "item", "answer"]]
        for name in ("PU1", "PU2")
    )
    text = log.to_csv(index=False, sep=separator, decimal=decimal)
    assert read_responses(io.StringIO(text)).answers.shape == (3000, 2)


def test_the_first_accent_may_come_late():
    table = beside(rows(answers=pd.concat([CLEAN] * 700)), city=lambda i: "Köln" if i == 41_999 else "Bonn")
    assert set(read(table, keep=["city"]).groups.city) == {"Bonn", "Köln"}


def test_a_header_that_crashes_the_spss_parser_gives_a_message():
    content = bytearray((EXPORTS / "spss_user_missing.sav").read_bytes())
    content[100], content[436] = 137, 14
    # A number is declared to be text. The parser's Windows build survives that, and first complains of the letters.
    with pytest.raises(PsycoreError, match="encoding" if os.name == "nt" else "damaged or incomplete SPSS"):
        read(io.BytesIO(content))
    with pytest.raises(PsycoreError, match="damaged or incomplete SPSS"):
        read(io.BytesIO(content), encoding="Windows-1252")


@pytest.mark.parametrize(
    ("name", "tries"),
    [
        ("qualtrics_choice_text.csv", 10),
        ("qualtrics_utf16.tsv", 6),
        ("excel_german.csv", 10),
        ("long_format.csv", 10),
        ("title_rows.xlsx", 4),
        ("spss_user_missing.sav", 4),
        ("stata_reversed_codes.dta", 3),
    ],
)
def test_a_damaged_file_is_read_or_refused_with_a_message(name, tries):
    chance, whole = random.Random(name), (EXPORTS / name).read_bytes()
    for attempt in range(tries):
        content = bytearray(whole if attempt % 3 else whole[: chance.randrange(500, len(whole))])
        for _ in range(4):
            content[chance.randrange(chance.choice([400, len(content)]))] = chance.choice(b'\0\xff",\n7')
        with suppress(PsycoreError):
            assert len(read(io.BytesIO(content)) if attempt % 2 else read_proposed(io.BytesIO(content))) > 0


def test_an_ods_is_measured_before_it_is_loaded():
    book = zipfile.ZipFile(as_workbook("odf", Data=rows()))

    def padded(value):
        file = io.BytesIO()
        cell = f'<table:table-cell table:number-columns-repeated="1000" {value}/>'
        row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row></table:table>'
        with zipfile.ZipFile(file, "w") as archive:
            for member in book.namelist():
                archive.writestr(member, book.read(member).replace(b"</table:table>", row.encode()))
        return file

    assert_clean(padded(""))
    with pytest.raises(PsycoreError, match="1,000,061,000 cells"):
        read(padded('office:value-type="float" office:value="1"'))


def test_too_many_uneven_rows(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_UNEVEN_ROWS", 5)
    with pytest.raises(PsycoreError, match="Over 5 rows"):
        read(rows() + [["1", "2"]] * 6)


@pytest.mark.parametrize(
    ("header", "usual", "rare"),
    [("Completed", "Yes", "No"), ("Status", "Employed", "Terminated"), ("a_complete", 1, 0)],
)
def test_a_mark_that_may_be_a_question(header, usual, rare):
    table = [[*row, header if not i else usual if i % 10 else rare] for i, row in enumerate(rows())]
    asked(table, f"{header}.*6 rows.*--marked")
    assert_clean(table, marked="keep")
    assert_clean(table, keep=[header])
    assert len(read(table, marked="drop")) == 54


def test_a_doubtful_mark_is_settled_by_the_answers_or_by_the_tool():
    assert_clean([*beside(rows(), Completed="Yes"), ["No", "4", "5", *[""] * 11]])
    assert_clean(beside(rows(), Finished="True", Completed=lambda i: ["Yes", "No"][i % 2]))


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("MODE", "interview", "pretest"),
        ("tester", "0", "1"),
        ("Response Status", "Completed", "Started"),
        ("_validation_status", "Approved", "Not Approved"),
    ],
)
def test_other_tools_marks(header, good, bad):
    assert_clean([*beside(rows(), **{header: good}), [bad, *"4" * 9]])


def test_headings_and_subtotals_between_respondents():
    header, *body = beside(rows(), id=lambda i: i + 1, shift=lambda i: "ab"[i // 30])
    assert_clean([header, ["Morning"], *body[:30], ["", "Median", *"5" * 13], ["Evening"], *body[30:]])
    asked([*rows(), [], list(CLEAN.median().round())], "may hold tallies")


def test_numbers_far_from_zero_are_no_row_of_means():
    frame = pd.DataFrame(1e6 + np.random.default_rng(1).normal(size=(75, 4)), columns=list("abcd"))
    assert read(frame, one_construct("abcd")).answers.equals(frame)


def test_an_item_in_each_branch_of_an_experiment():
    first = CLEAN.index.to_series() % 2 == 0
    assert "Joined" in assert_clean(pd.concat([CLEAN.where(first), CLEAN.mask(first)], axis=1)).notes[0]


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Who", NAMES.__getitem__),
        ("Manager's name", lambda i: NAMES[i % 3]),
        ("Q9", "(202) 555-01{:02}".format),
        ("Matrikelnummer", lambda i: 4_400_000 + i),
        ("Where", "POINT(13.{0} 52.{0})".format),
    ],
)
def test_personal_data_cannot_be_kept(header, value):
    with pytest.raises(PsycoreError, match="personal data"):
        read(beside(rows(), **{header: value}), keep=[header])


def test_party_identification_is_no_panel_id():
    assert set(read(beside(rows(), pid=lambda i: i % 7), keep=["pid"]).groups.pid) == set(range(7))


def test_a_long_column_of_measurements():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(6000, 3)), columns=list("abc"))
    frame.loc[[5, 3000], "a"], frame.loc[4000, "b"], frame.loc[[7, 5000], "c"] = np.nan, 2, -999
    file = io.BytesIO(frame.to_csv(index=False, na_rep="NA").encode())
    responses = read(file, one_construct("abc"))
    assert responses.answers.equals(frame.replace(-999, np.nan)) and "-999 (2 cells)" in responses.notes[0]


def test_scores_that_pass_through_the_usual_missing_codes():
    frame = pd.DataFrame({"a": [97, 97, 98, 99, *[100, 101, 102] * 20], "b": [100] * 64}, dtype=float)
    assert read(frame, one_construct("ab")).answers.equals(frame)


def test_straight_liners_say_nothing_about_keys():
    lines = pd.DataFrame({item: [1.0, 2, 3, 4, 5, 6, 7] * 10 for item in IDS})
    assert read(lines, with_keys(TAM, ["PU2"])).answers.equals(lines)


def test_proposals_for_awkward_files():
    def proposed(table):
        return propose_instrument(as_csv(table) if isinstance(table, list) else table).instrument

    assert proposed(CLEAN.assign(PU2_r=8 - CLEAN.PU2)).item_ids == IDS
    assert proposed(CLEAN.fillna(-3)).scale == replace(TAM.scale, labels=())
    assert proposed([[TAM.construct_of[item] for item in IDS], *rows()]).item_ids == IDS
    assert proposed(CLEAN.set_axis(NAMES).T).item_ids == IDS
    scores = pd.DataFrame(np.random.default_rng(1).normal(50, 9, (30, 3)), columns=["speed", "memory", "reasoning"])
    assert proposed(scores).item_ids == list(scores)


def test_a_question_of_yes_or_no_does_not_set_the_scale_of_ratings():
    frame = FIVE_POINT.set_axis(WORDING, axis=1).assign(**{"Have you used it before?": ["Yes", "No"] * 30})
    responses = read(frame, None)
    assert responses.instrument.scale == Scale(1, 5) and list(responses.groups) == ["Have you used it before?"]
    np.testing.assert_array_equal(responses.answers, FIVE_POINT)


def test_qualtrics_wording_is_no_respondent_once_the_import_ids_are_deleted():
    questions = {item: (f"QID{n}", "Is this headline accurate?", CLEAN[item]) for n, item in enumerate(IDS)}
    lines = from_qualtrics(**questions).getvalue().splitlines(keepends=True)
    assert_clean(io.BytesIO(b"".join(lines[:2] + lines[3:])))


def test_imputed_answers_are_asked_about_once_for_all_scales():
    known = Instrument("Two", one_construct(["PU1"]).constructs, scale=Scale(1, 7))
    known = replace(known, standalone=(Item("PU2", scale=Scale(1, 9)),))
    frame = CLEAN[["PU1", "PU2"]].copy()
    frame.iloc[3] = 5.690338, 4.120047
    question = asked(frame, "as imputed answers do", known)
    assert not question.blanks
    assert read(frame, known, **question.choices["Treat them as missing"]).answers.loc[3].isna().all()


def test_a_proposal_joins_the_branches_of_an_experiment_too():
    first = CLEAN.index.to_series() % 2 == 0
    assert_clean(pd.concat([CLEAN.where(first), CLEAN.mask(first)], axis=1), None)
