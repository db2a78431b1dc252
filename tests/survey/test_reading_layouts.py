"""Formats, headers, orientations and rows, in other combinations than the sample exports have."""

import csv
import io
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psycore.errors import PsycoreError
from psycore.survey.formats import Scale
from psycore.survey.reading import cells, read_table
from psycore.survey.reading.files import sources
from tests.survey.exporting import (
    CLEAN,
    EXPORTS,
    IDS,
    TAM,
    WORDING,
    as_csv,
    as_workbook,
    asked,
    assert_clean,
    beside,
    one_construct,
    read,
    rows,
)

LABELS = list(TAM.scale.labels)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def turned(table):
    return [list(row) for row in zip(*table, strict=True)]


def long_rows(spell=str, names=IDS, header=("participant", "question", "answer")):
    table = rows(spell, header=names)
    return [list(header), *([f"p{i}", name, row[j]] for j, name in enumerate(names) for i, row in enumerate(table[1:]))]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    spell=st.sampled_from([str, LABELS, lambda point: f"{point} - {LABELS[point - 1]}", "{}.0".format]),
    header=st.sampled_from([IDS, WORDING, [f"Rate these [{text}]" for text in WORDING]]),
    missing=st.sampled_from(["", "NA", "-99", "Not applicable", "."]),
    titles=st.sampled_from([[], [["Shopping, 2024"], []], [["Exported", "2024-05-13"], ["Respondents", "60"]]]),
    footer=st.sampled_from(
        [[], [[], ["Mean", "", *["4.5"] * 13]], [["Median", "", *["5"] * 13]], [["Made by a tool"]]]
    ),
    order=st.permutations(range(13)),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_combination(spell, header, missing, titles, footer, order, separator, encoding, end, quoting):
    table = [[row[place] for place in order] for row in rows(spell, header=header, missing=missing)]
    table = beside(table, id=lambda i: i + 1, comment=lambda i: ["", 'Café, "ok"; fine\r\nthanks', ""][i % 3])
    dialect = {"delimiter": separator, "lineterminator": end, "quoting": quoting}
    assert_clean(as_csv(titles + table + footer, encoding=encoding, **dialect))


@pytest.mark.parametrize(
    "name",
    [
        "{id}\n{id}",
        "{id}. {text}",
        "{text} ({id})",
        "group_a/{id}",
        "{id}: Some other language",
        "<b>{text}</b>&nbsp;*",
        "Q7 {text}",
        "{text} (1 = disagree, 7 = agree)",
        "G1[{id}]. How far? [{text}]",
        "3、Rate these—{text}",
        " {id} ",
        "{text}:How much do you agree?",
        "Please rate >> {text}",
        "Please rate/{text}",
        "{id}_1",
    ],
)
def test_header_styles(name):
    assert_clean(rows(header=[name.format(id=item, text=text) for item, text in zip(IDS, WORDING, strict=True)]))


def test_headers_that_r_has_made_into_names():
    assert_clean(rows(header=[text.replace(" ", ".") for text in WORDING]))


def test_a_slip_in_the_wording_matches_but_another_question_does_not():
    assert_clean(rows(header=[text.replace("recommendations", "recomendations") for text in WORDING]))
    for other in ("more confident", "less accurate", "more inaccurate"):
        question = asked(rows(header=[text.replace("more accurate", other) for text in WORDING]), "found for PU4")
        assert question.blanks[0].suggested.startswith("4:")


def test_wording_outranks_an_id_that_the_tool_numbered():
    ids = [{"EOU3": "EOU_4", "EOU4": "EOU_5"}.get(item, item) for item in IDS]
    table = beside(rows(header=WORDING), **{"Please select 'Agree' here": "6"})
    assert "named as another item: EOU3" in assert_clean([["EOU_3", *ids], *table]).notes[0]


def test_display_order_scores_and_an_index_are_no_items():
    table = rows(header=[f"How far? - {text}" for text in WORDING])
    orders = {f"How far? - Display Order - {text}": (lambda i: i % 5 + 1) for text in WORDING[:5]}
    assert_clean(beside(table, **{"": lambda i: i, "PU": 20, "PU_mean": 4.2}, **orders))


@pytest.mark.parametrize(("separator", "mark"), [(",", "|"), (",", ";"), (";", ","), ("\t", ",")])
def test_a_list_within_a_cell_is_no_separator(separator, mark):
    assert_clean(as_csv([["Shopping, 2024"], *beside(rows(), order=mark.join(IDS * 2))], delimiter=separator))


@pytest.mark.parametrize("missing", ["", "-99"])
def test_a_file_of_many_rows(missing):
    many = pd.concat([CLEAN] * 100, ignore_index=True)
    pd.testing.assert_frame_equal(read(rows(answers=many, missing=missing)).answers, many)


def test_row_names_with_no_header_as_r_writes_them():
    table = beside(rows(missing="NA"), row=lambda i: i + 1)
    assert_clean([table[0][1:], *table[1:]])
    assert_clean(as_csv([table[0][1:], *table[1:]], delimiter=" "))


def test_an_item_that_the_file_lacks():
    table = [row[:-1] for row in rows()]
    assert read(table, **asked(table, "No column was found for PI4").choices["Go without PI4"]).answers.shape == (
        60,
        12,
    )
    assert read([row[:9] for row in table], columns={"*": None}).instrument.construct_ids == ["PU", "EOU"]


def test_a_file_with_no_header_loses_no_respondent():
    (options,) = asked(rows()[1:], "No column names an item").choices.values()
    assert_clean(rows()[1:], **options)


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_workbooks(engine):
    codebook = [
        ["Item", "Wording", "Min", "Max"],
        *([item, text, 1, 7] for item, text in zip(IDS, WORDING, strict=True)),
    ]
    assert_clean(
        as_workbook(engine, Notes=[["Read me"]], Codes=codebook, Data=[["Title"], [], *rows(int, missing=None)])
    )


def test_two_sheets_of_answers_are_a_question():
    book = as_workbook(Before=rows(answers=CLEAN[:30]), After=rows())
    asked(book, '"Before" and "After".*--sheet')
    assert_clean(book, sheet="after")


@pytest.mark.parametrize("name", ["qualtrics_utf16.tsv", "spss_recoded.sav", "surveymonkey.xlsx"])
def test_a_zip(name):
    members = {f"export/{name}": (EXPORTS / name).read_bytes(), f"__MACOSX/._{name}": b"\0\5", "readme.txt": "Hello"}
    assert_clean(zipped(members))


@pytest.mark.parametrize("people", [lambda i: i + 1, lambda i: f"R{i}"])
@pytest.mark.parametrize("spell", [str, LABELS])
def test_transposed(people, spell):
    table = turned(beside(rows(spell, header=WORDING), item=people, gender=lambda i: "fm"[i % 2]))
    assert list(assert_clean(table, keep=["gender"]).groups.gender[:2]) == ["f", "m"]


def test_transposed_with_wording_and_a_mean():
    table = turned(beside(rows(), item=lambda i: f"P{i}"))
    assert_clean(
        [
            [row[0], text, *row[1:], mean]
            for row, text, mean in zip(table, ["Text", *WORDING], ["Mean", *["5"] * 13], strict=True)
        ]
    )


def test_long_with_labels_wording_and_a_column_for_each_person():
    table = [[*row, "group" if not i else int(row[0][1:]) % 2] for i, row in enumerate(long_rows(LABELS, WORDING))]
    assert list(assert_clean(table, keep=["group"]).groups.group[:3]) == [0, 1, 0]


def test_long_with_headers_that_say_nothing():
    assert_clean(long_rows(header="abc"))
    table = [[*row, "d" if not i else i % 3 + 1] for i, row in enumerate(long_rows(header="abc"))]
    asked(table, "which column holds the answer.*@answer")
    assert_clean(table, columns={"@answer": "c"})


def test_long_with_a_second_answer():
    table = [*long_rows(), ["p0", "PU1", "1"]]
    asked(table, "--repeated")
    assert_clean(table, repeated="first")
    assert read(table, repeated="last").answers.PU1[0] == 1


def test_a_sparse_log():
    random = np.random.default_rng(1)
    expected = np.full((150, 300), np.nan)
    table = [["student_id", "item_id", "correct"]]
    for person in range(150):
        for item in random.choice(299, 12, replace=False):
            expected[person, item] = random.integers(2)
            table.append([1000 - person, item, int(expected[person, item])])
    np.testing.assert_array_equal(read(table, one_construct(map(str, range(300)), Scale(0, 1))).answers, expected)


@pytest.mark.parametrize(
    ("name", "good", "bad", "reason"),
    [
        ("Status", "Complete", "Partial", "unfinished"),
        ("Status", "APPROVED", "REJECTED", "rejected"),
        ("FINISHED", "1", "0", "unfinished"),
        ("Progress", "100", "71", "unfinished"),
        ("is_test", "false", "true", "test"),
        ("Complete?", "Complete", "Incomplete", "unfinished"),
        ("dispcode", "31", "22", "unfinished"),
    ],
)
def test_marked_rows(name, good, bad, reason):
    table = [[*row, name if not i else good] for i, row in enumerate(rows())]
    table.insert(5, [*"4" * 10, "", "", "", bad])
    assert assert_clean(table).provenance.details["left_out"] == {reason: 1}
    assert len(read(table, all_rows=True)) == 61


def test_columns_that_only_look_like_marks_or_tallies():
    table = beside(
        rows(),
        name=lambda i: "Max" if i == 59 else f"Kim {i}",
        status=lambda i: i % 3,
        rating=lambda i: ["Good", "Average"][i % 2],
    )
    assert_clean(
        [
            [*row, "followup_complete" if not i else 0]
            for i, row in enumerate([*row, "tam_complete" if not i else 2] for i, row in enumerate(table))
        ]
    )


@pytest.mark.parametrize("scale", [TAM.scale, None])
@pytest.mark.parametrize(
    "footer",
    [
        [["", *CLEAN.mean().round(2)], ["", *CLEAN.std()]],
        [["", *CLEAN.sum()]],
        [[], ["N", *CLEAN.count()], ["Max", *CLEAN.max()]],
        [[], *([label, *[place + 1] * 13] for place, label in enumerate(LABELS)), ["Total", *CLEAN.count()]],
    ],
)
def test_tallies(footer, scale):
    assert_clean(beside(rows(), id=lambda i: i) + footer, replace(TAM, scale=scale))


@pytest.mark.parametrize("footer", [[["Most common", *"5" * 13]], [[], ["", *"5" * 13]]])
def test_last_rows_that_may_be_tallies_are_a_question(footer):
    table = beside(rows(), id=lambda i: i) + footer
    asked(table, "may hold tallies.*--tail")
    assert_clean(table, tail="drop")
    assert len(read(table, tail="keep")) == 61


def test_a_tally_over_the_data_and_a_row_of_ranges():
    header, *body = beside(rows(), id=lambda i: i)
    assert_clean([header, ["Median", *"5" * 13], *body])
    assert_clean([header, ["", *["1-7"] * 13], *body])


def test_a_csv_that_a_spreadsheet_has_put_into_one_column():
    assert_clean(as_workbook(Sheet=[[",".join(row)] for row in rows()]))


def test_exports_pasted_under_one_another():
    table = rows()
    assert_clean(table[:30] + table[:1] + table[30:])


def test_a_first_respondent_with_one_unknown_label_is_no_header():
    asked([IDS, ["Per niente"] * 13, *rows()[1:]], "Per niente")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (",".join(IDS).encode(), "no answers"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a table"),
        (b"<!DOCTYPE html><html>Sign in</html>", "web page"),
        ((EXPORTS / "spss_recoded.sav").read_bytes()[:6000], "damaged"),
        ((EXPORTS / "stata_reversed_codes.dta").read_bytes()[:9000], "damaged"),
        ((EXPORTS / "clean.csv").read_bytes()[:800], "cut off"),
        ((EXPORTS / "clean.csv").read_bytes().replace(b"\n3,5,2,", b"\n3,5,,2,"), "Row 3 has 14 cells"),
        (as_csv([[*row, "c"] for row in rows()]).getvalue().replace(b"7,c", b'7,"c', 1), "quotation mark"),
        (zipped({"a.pdf": "x"}).getvalue(), "nor a zip"),
    ],
    ids=range(10),
)
def test_bad_files(content, message):
    with pytest.raises(PsycoreError, match=message):
        read(io.BytesIO(content))


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (sources, "MAX_BYTES", 100, "MB"),
        (sources, "MAX_UNZIPPED_BYTES", 1000, "unzips"),
        (cells, "MAX_ROWS", 50, "rows"),
        (cells, "MAX_COLUMNS", 12, "columns"),
        (cells, "MAX_CELLS", 700, "cells"),
    ],
)
def test_limits(monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(PsycoreError, match=message):
        read(zipped({"a.csv": (EXPORTS / "clean.csv").read_bytes()}))


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "PU1", 1
    book.save(file)
    with pytest.raises(PsycoreError, match="cells"):
        read(file)


def test_a_plain_table():
    table = [["Parameters"], ["item", "a", "b1", "n"], ["i1", "1,5", "-0,25", "3"], ["i2", "2", "", "4"]]
    expected = pd.DataFrame({"item": ["i1", "i2"], "a": [1.5, 2], "b1": [-0.25, np.nan], "n": [3, 4]})
    pd.testing.assert_frame_equal(read_table(as_csv(table, delimiter=";")), expected)
    people = [["persona"], ["A nurse, 41"], ["A student"]]
    assert (
        list(read_table(as_workbook(People=people)).persona)
        == list(read_table(as_csv(people)).persona)
        == ["A nurse, 41", "A student"]
    )


def test_columns_that_are_lined_up_with_spaces():
    lines = ("".join(f"{cell:>6}" for cell in row) for row in rows(missing="NA"))
    assert_clean(io.StringIO("\n".join(lines)))


def test_a_space_between_the_separator_and_a_quotation_mark():
    table = beside(rows(), town=lambda i: ["Bath, Somerset", "York"][i % 2])
    responses = assert_clean(io.StringIO("\n".join(", ".join(f'"{cell}"' for cell in row) for row in table)))
    assert set(responses.groups["town"]) == {"Bath, Somerset", "York"}


def test_spaces_around_a_cell_do_not_make_another_value():
    responses = assert_clean(beside(rows(" {} ".format), arm=lambda i: ["old", "old ", " new"][i % 3]))
    assert set(responses.groups["arm"]) == {"old", "new"}


def test_among_decimal_commas_a_point_that_may_mark_thousands_is_asked_about():
    file = as_csv([["a", "b"], *([f"{i},5", f"{i + 1},25"] for i in range(30)), ["1.234", "2,5"]], delimiter=";")
    asked(file, r'"1\.234" \(respondent 31, a', one_construct("ab"))


def test_a_zip_with_a_password_says_so():
    content = bytearray(zipped({"a.csv": as_csv(rows()).getvalue()}).getvalue())
    content[content.index(b"PK\1\2") + 8] |= 1  # The flag for encryption, in the zip's directory.
    with pytest.raises(PsycoreError, match="protected by a password"):
        read(io.BytesIO(content))
