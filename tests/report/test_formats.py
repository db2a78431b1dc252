"""Every format says what the screen says, whatever the names."""

import base64
import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from io import BytesIO
from zipfile import ZipFile

import lxml.html
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from python_calamine import CalamineWorkbook

from psycore.errors import PsycoreError
from psycore.figures.interactive import enlarged, plotly_figure
from psycore.figures.naming import named
from psycore.report.blocks import NumberedTable
from psycore.report.building import build_report
from psycore.report.contents import Chapter, Report, Slide
from psycore.report.document import is_printed
from psycore.report.formats import render_report, write_report
from psycore.report.grids import fitted
from psycore.report.html import sections_html
from psycore.report.latex import escaped
from psycore.results import Bars, Diagram, Finding, Heatmap, Lines, Section, Table, Threshold
from psycore.results.formatting import is_p_column, table_text
from psycore.results.glossary import define
from psycore.survey.quoting import Naming
from psycore.validity.panels import validity_sections
from tests.report import reading_back as back
from tests.report.models import HOSTILE
from tests.report.studies import QUICK, draw, hostile_samples

SAMPLES = hostile_samples()


@cache
def report():
    return build_report(SAMPLES, settings=QUICK, supplement=True)


@cache
def file(suffix):
    return render_report(report(), suffix)


def one_slide(chart):
    content = render_report(Report("T", chapters=(Chapter((), slides=(Slide("S", chart=chart),)),)), ".pptx")
    return back.slides(content)[1]


def test_plotly_accepts_every_chart_on_the_page_and_in_present_mode():
    """Streamlit validates a figure, where a web page takes whatever plotly.js does."""
    names = [f"An uncommonly long name of construct {number}" for number in range(30)]
    crowded = Heatmap("", pd.DataFrame(np.eye(30), names, names), "Correlation")
    charts = [chart for section in report().sections for chart in section.charts if not isinstance(chart, Diagram)]
    for figure in map(plotly_figure, (crowded, *charts)):
        assert go.Figure(figure).data and go.Figure(enlarged(figure)).data


def test_the_report_holds_every_table_of_the_validity_page():
    held = {table.title: table.data for table in report().tables}
    shown = [named(section, Naming(SAMPLES[0].instrument)) for section in validity_sections(SAMPLES, QUICK)]
    on_screen = [table for section in shown for table in section.tables]
    assert len(on_screen) > 10
    for table in on_screen:
        pd.testing.assert_frame_equal(held[table.title], table.data)


@pytest.mark.parametrize(
    ("suffix", "read"), [(".html", back.html_tables), (".docx", back.word_tables), (".tex", back.latex_tables)]
)
def test_every_number_reads_as_on_screen(suffix, read):
    manuscript = [block.table for block in report().manuscript if isinstance(block, NumberedTable)]
    held = report().tables if suffix == ".html" else [*manuscript, *filter(is_printed, report().tables)]
    for table, written in zip(held, read(file(suffix)), strict=True):
        shown = table_text(table)
        assert len(written) == shown.shape[1]
        for name, cells in zip(shown, written.values(), strict=True):
            expected = shown[name].tolist()
            if suffix != ".html" and is_p_column(name):
                expected = [cell.replace("0.", ".", 1) for cell in expected]
            if suffix != ".tex" or pd.api.types.is_numeric_dtype(table.data[name]) or name in ("Sample", "Item"):
                assert cells == expected, (table.title, name)


def test_excel_keeps_full_precision():
    for table, written in zip(report().tables, back.excel_tables(file(".xlsx")), strict=True):
        for name in table.data.select_dtypes("number"):
            np.testing.assert_allclose(np.array(written[name], dtype=float), table.data[name], rtol=1e-15)


def drawn_values(slide):
    """By series, the values and the ends of the intervals in all of a slide's charts."""
    found = {}
    for chart in back.charts(slide):
        for name, parts in back.series_of(chart).items():
            found.setdefault(name, []).extend(parts[0])
    return found


@pytest.mark.parametrize("count", [6, 2])
def test_the_slides_are_the_story_and_hold_its_numbers(count):
    told = report() if count == len(SAMPLES) else build_report(SAMPLES[:count], settings=QUICK)
    kinds = set()
    for (_, slide), written in zip(told.story, back.slides(render_report(told, ".pptx"))[1:], strict=True):
        assert written.shapes.title.text == slide.title
        assert slide.notes and written.notes_slide.notes_text_frame.text == slide.script
        tables = [shape.table for shape in written.shapes if getattr(shape, "has_table", False)]
        cells = [[cell.text.strip() for cell in row.cells] for table in tables for row in table.rows][1:]
        kinds.add(type(slide.chart or slide.table or slide.findings[0]))
        if slide.table:
            assert cells == table_text(slide.table).to_numpy().tolist()
        elif isinstance(slide.chart, Heatmap):
            shown = [[float(cell or "nan") for cell in row[1:]] for row in cells]
            np.testing.assert_allclose(shown, slide.chart.data, atol=0.005)
        elif isinstance(slide.chart, Diagram):
            shown = sorted(map(float, re.findall(r"-?\d\.\d\d", back.slide_text(written).replace("−", "-"))))
            estimates = sorted([*slide.chart.coefficients.values(), *slide.chart.r2.values()])
            assert shown == pytest.approx(estimates, abs=0.005)
        elif slide.chart:
            drawn = drawn_values(written)
            for name, rows in slide.chart.data.groupby("series"):
                assert drawn[name] == rows["value"].dropna().tolist()
                if f"{name}, interval" in drawn:
                    assert drawn[f"{name}, interval"] == rows[["low", "high"]].stack().dropna().tolist()
        else:
            assert all(finding.text in back.slide_text(written) for finding in slide.findings)
    assert kinds == {Table, Heatmap, Diagram, Bars, Finding}


def test_the_web_page_s_charts_hold_their_numbers():
    page = lxml.html.fromstring(file(".html").decode())
    figures = [json.loads(script.text)["data"] for script in page.xpath("//script[@type='application/json']")]
    charts = [chart for section in report().sections for chart in section.charts if not isinstance(chart, Diagram)]
    assert len(charts) > 15
    for chart, traces in zip(charts, figures, strict=True):
        if isinstance(chart, Heatmap):
            texts = np.ravel(traces[-1]["text"])
            shown = [float(re.sub("</?b>", "", text)) for text in texts if text]
            assert shown == pytest.approx(chart.data.stack().dropna().tolist(), abs=0.005)
        else:
            axis, column = ("x", "value") if isinstance(chart, Bars) else ("y", "y")
            shown = [v for trace in traces if trace.get("mode") != "none" for v in trace[axis] if v is not None]
            assert sorted(shown) == sorted(chart.data[column].dropna())


@pytest.mark.parametrize("suffix", back.TEXT)
def test_names_stay_text_and_simulated_samples_say_so(suffix):
    text = back.TEXT[suffix](file(suffix))
    assert all(name in text for name in HOSTILE)
    assert f"{HOSTILE[2]} (simulated)" in text and "was made by a program" in text


def test_no_name_becomes_a_formula():
    deck = ZipFile(BytesIO(file(".pptx")))
    sheets = [deck.read(name) for name in deck.namelist() if name.endswith(".xlsx")]
    for workbooks in ([file(".xlsx")], sheets):
        cells = [cell for workbook in workbooks for cell in back.excel_cells(workbook)]
        assert "f" not in {cell.data_type for cell in cells}
        assert HOSTILE[0] in [cell.value for cell in cells]


def test_the_web_page_runs_no_name_and_links_nowhere():
    assert HOSTILE[1].encode() not in file(".html")
    page = lxml.html.fromstring(file(".html").decode())
    addresses = page.xpath("//@href | //@src")
    assert all(address.startswith(("#", "data:")) for address in addresses)
    downloads = [base64.b64decode(a.partition(",")[2]).decode("utf-8-sig") for a in addresses if "text/csv" in a]
    cells = {cell for text in downloads for row in csv.reader(text.splitlines()) for cell in row}
    assert {"'=1+1", *HOSTILE[1:]} <= cells and "=1+1" not in cells
    assert page.xpath("//th[text()='AVE']/@title")[0] == define("AVE") == report().glossary["AVE"]


def test_diagram_files_name_their_sample():
    archive = ZipFile(BytesIO(render_report(build_report(SAMPLES[2], sections=["drivers"], settings=QUICK), ".zip")))
    stem = "1-x-y-simulated-n-200"
    assert archive.namelist() == [
        f"{stem}-{ink}.{kind}" for ink in ("colour", "black-and-white") for kind in ("svg", "png")
    ]
    assert f">{HOSTILE[2]} (simulated), n = 200</text>" in archive.read(f"{stem}-colour.svg").decode()


@pytest.mark.parametrize("suffix", back.TEXT)
def test_a_failure_is_written_like_a_pass_and_control_characters_do_no_harm(suffix):
    findings = (Finding("Good\x00.", "pass", "A"), Finding("Bad\x0b.", "fail", "B"))
    table = Table("Odd [title]: *?/", pd.DataFrame({"Name\x01": ["a\x02\nb", None], "Value": [np.inf, np.nan]}))
    section, slide = Section("k", "T", "H", findings=findings, tables=(table,)), Slide("S", findings=findings)
    text = back.TEXT[suffix](
        render_report(Report("\x03" + "x" * 300, "", (Chapter((section,), (), (slide,)),), supplement=True), suffix)
    )
    assert text.count("Passed") == text.count("Failed") == 1


def test_a_dot_plot_has_its_names_intervals_thresholds_and_legend():
    data = pd.DataFrame({"category": ["a", "b"], "series": ["s", "t"], "value": [0.5, 0.75], "low": 0.25, "high": 1})
    (chart,) = back.charts(one_slide(Bars("", data, "v", thresholds=(Threshold(0.7, "Minimum"),))))
    drawn = back.series_of(chart)
    assert [drawn[name][0] for name in ("s", "t, interval", "Minimum")] == [[0.5], [0.25, 1], [0.7, 0.7]]
    assert drawn["s"][1] == drawn["row a"][1] > drawn["t"][1] == drawn["row b"][1], "each dot is level with its name"
    hidden = set(map(int, chart.element.xpath(".//c:legendEntry/c:idx/@val")))
    assert [name for index, name in enumerate(drawn) if index not in hidden] == ["s", "t", "Minimum"]


def test_bars_have_their_intervals():
    data = pd.DataFrame({"category": ["a", "b"], "series": "s", "value": [0.5, 0.75], "low": 0.25, "high": [1, np.nan]})
    (chart,) = back.charts(one_slide(Bars("", data, "v", "bars")))
    assert back.series_of(chart) == {"s": [[0.5, 0.75]]}
    assert chart.element.xpath(".//c:errBars/c:plus//c:v/text()") == ["0.5"]
    assert chart.element.xpath(".//c:errBars/c:minus//c:v/text()") == ["0.25", "0.5"]


def test_word_has_each_section_s_chart_between_its_findings_and_its_table():
    data = pd.DataFrame({"category": ["a", "b"], "series": "s", "value": [0.5, 0.75]})
    section = Section("k", "T", "H", findings=(Finding("Good."),), charts=(Bars("Dots", data, "v"),))
    section = replace(section, tables=(Table("Numbers", data),))
    content = render_report(Report("T", chapters=(Chapter((section,)),), supplement=True), ".docx")
    text = ZipFile(BytesIO(content)).read("word/document.xml").decode()
    assert text.index("Good.") < text.index("<c:chart ") < text.index("<w:tbl>")
    assert "See Figure S1 and Table S1." in back.word_text(content)


def test_a_chart_longer_than_a_page_says_what_it_keeps():
    data = pd.DataFrame({"category": [f"i{n}" for n in range(300)], "series": "s", "value": np.arange(300.0)})
    long = Report("T", chapters=(Chapter((Section("k", "T", "H", charts=(Bars("Dots", data, "v"),)),)),))
    assert "Dots (the 13 largest of 300)" in back.word_text(render_report(replace(long, supplement=True), ".docx"))


@pytest.mark.parametrize("suffix", [".docx", ".pptx"])
def test_every_chart_is_linked_to_cells_that_hold_what_it_shows(suffix):
    checked = 0
    for chart, sheet in back.charts_with_sheets(file(suffix)):
        for reference in chart.xpath("//*[local-name() = 'numRef' or local-name() = 'strRef']"):
            cells = np.ravel(sheet[reference[0].text.removeprefix("Data!")])
            shown = {int(point.get("idx")): point[0].text for point in reference[1].iterfind("{*}pt")}
            if reference.tag.endswith("numRef"):
                shown = pytest.approx({row: float(text) for row, text in shown.items()}, rel=1e-14)
            assert {row: cell.value for row, cell in enumerate(cells) if cell.value is not None} == shown
            checked += 1
    assert checked > 60


@pytest.mark.parametrize("suffix", [".docx", ".pptx"])
def test_no_two_shapes_share_an_id(suffix):
    """Office repairs such a file, where LibreOffice says nothing."""
    archive = ZipFile(BytesIO(file(suffix)))
    parts = [name for name in archive.namelist() if re.fullmatch(r"word/document.xml|ppt/slides/\w+.xml", name)]
    ids = [re.findall(rb'<(?:p:cNvPr|wp:docPr) id="(\d+)"', archive.read(name)) for name in parts]
    assert max(map(len, ids)) > 10 and all(len(each) == len(set(each)) for each in ids)


def test_a_workbook_stays_within_excel_s_limits():
    data = pd.DataFrame({"Text": ["x" * 40_000, "<r>a</r>", "_x0041_"]})
    tables = (Table("'History' of a [very] long: title/that goes on'", data),) * 2
    content = render_report(Report("T", chapters=(Chapter((Section("k", "T", "H", tables=tables),)),)), ".xlsx")
    book = CalamineWorkbook.from_filelike(BytesIO(content))
    assert book.sheet_names[2:4] == ["1 History of a very long title", "2 History of a very long title"]
    assert [row[0] for row in book.get_sheet_by_index(2, load_merged_cells=False).to_python()[4:7]] == [
        "x" * 32_767,
        "<r>a</r>",
        "_x0041_",
    ]


def test_curves_have_a_chart_for_each_panel_and_a_heat_map_is_a_table():
    data = pd.DataFrame(
        {"panel": list("aabb"), "series": "s", "x": [1, 2] * 2, "y": [4.0, 3, 2, 1], "low": 0, "high": 5}
    )
    charts = back.charts(one_slide(Lines("", data, "x", "y", thresholds=(Threshold(2.5, "t"),))))
    assert [[tuple(s.values) for s in c.plots[0].series] for c in charts] == [
        [(4, 3), (2.5, 2.5)],
        [(2, 1), (2.5, 2.5)],
    ]
    heatmap = Heatmap("", pd.DataFrame([[0.123, np.nan]], ["row"], ["a", "b"]), "r")
    (table,) = (shape.table for shape in one_slide(heatmap).shapes if shape.has_table)
    assert [cell.text.strip() for cell in table.iter_cells()] == ["r", "a", "b", "row", "0.12", ""]


@pytest.mark.parametrize("count", [1, 8, 14, 60])
def test_a_table_of_any_width_fits_the_page_and_loses_no_column(count):
    data = pd.DataFrame(
        {"Sample": "A long sample name", "Item": ["PU1", "PU2"], **{f"C{n}": -0.5 for n in range(count)}}
    )
    grids = fitted(Table("", data), 468, (10, 9, 8))
    assert [column.name for grid in grids for column in grid.columns[2:]] == list(data)[2:]
    for grid in grids:
        assert sum(grid.widths) <= 468.001 and [column.name for column in grid.columns[:2]] == ["Sample", "Item"]
        assert all(width >= c.least * grid.size - 0.001 for c, width in zip(grid.columns, grid.widths, strict=True))


def test_latex_escapes():
    assert escaped(r"\input{x} ^^5c $~ a--b") == (
        r"\textbackslash{}input\{x\} \textasciicircum{}\textasciicircum{}5c \$\textasciitilde{} a-{}-b"
    )
    assert escaped("H₁ x⁴") == r"H\ensuremath{_1} x\ensuremath{^4}", "Latin Modern would print nothing for these"
    assert file(".tex").startswith(b"% !TEX program = lualatex") and b"onchar=ids fonts]{arabic}" in file(".tex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_latex_compiles(tmp_path):
    instrument = SAMPLES[0].instrument.renamed(items={HOSTILE[4]: "a^b", HOSTILE[5]: "c~d"})
    constructs = (replace(c, items=tuple(replace(i, text="#1 {x}") for i in c.items)) for c in instrument.constructs)
    instrument = replace(instrument, constructs=tuple(constructs))
    latin = [draw(instrument, name, seed=seed) for seed, name in enumerate(HOSTILE[:4])]
    chosen = build_report(latin, sections=["measures", "drivers"], settings=QUICK, supplement=True)
    write_report(chosen, tmp_path / "r.tex")
    assert (tmp_path / "r.tex").read_text(encoding="utf-8").startswith("% !TEX program = pdflatex")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "r.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0 and b"Overfull" not in run.stdout


def test_any_sections_make_a_page():
    page = sections_html("Your <result>", [Section("k", "Topic", "You did well")], paragraphs=["First."])
    assert all(text in back.html_text(page.encode()) for text in ("Your <result>", "First.", "You did well"))
    assert len(page) < 20_000, "a page with no chart needs no chart library"


def test_a_file_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(PsycoreError, match=r"r\.pdf picks no format.*\.docx"):
        write_report(Report("T"), tmp_path / "r.pdf")
    with pytest.raises(PsycoreError, match=r"r\.tex cannot be written"):
        write_report(Report("T"), tmp_path / "absent" / "r.tex")
    assert [path.name for path in write_report(Report("T"), tmp_path / "R.TEX").parent.iterdir()] == ["R.TEX"]
