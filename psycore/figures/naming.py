"""Full names and wording in place of ids, for a reader who never saw the questionnaire.

The analyses' own tables keep their ids, since programs look rows up by them.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from psycore.figures.text import wrapped
from psycore.results import Bars, Chart, Diagram, Finding, Heatmap, Section, Table
from psycore.survey.instrument import Instrument
from psycore.survey.quoting import Naming, with_items_quoted, with_titles, with_wording_column, wording_of

_OF_CONSTRUCTS = {"Construct", "Outcome", "Path", "Route", "Effect", "Interaction", "Pair", "Loading"}
"""The columns whose cells are a construct, or several with a link between them."""
_LINKS = (" → ", " × ", " with ", " and ")
_LONGEST_WORDING = 22.7
"""In ems: what fits beside a chart on a slide."""


def named(section: Section, naming: Naming) -> Section:
    """The section with the full names of constructs and variables, and the wording of items in rows and findings."""
    section, instrument = _with_titles(section, naming.titles) if naming.titles else section, naming.instrument
    names = _full_names(instrument)
    wording = {item: text for item in instrument.items if (text := wording_of(instrument, item))}
    return replace(
        section,
        findings=tuple(quoting(finding, naming) for finding in section.findings),
        charts=tuple(_worded(chart, wording, instrument.model.names) for chart in section.charts),
        tables=tuple(_with_wording(_with_names(table, names), instrument) for table in section.tables),
    )


def quoting(finding: Finding, naming: Naming) -> Finding:
    """The finding with the wording of the item or two that it is about."""
    if (subject := with_items_quoted(finding.subject, naming)) == finding.subject:
        return replace(finding, text=with_items_quoted(finding.text, naming))
    is_told = finding.text == wording_of(naming.instrument, finding.subject)
    return finding if is_told else replace(finding, subject=subject)


def titled_diagram(diagram: Diagram, titles: Mapping[str, str]) -> Diagram:
    """The diagram with its respondent variables under these titles."""
    return replace(diagram, labels={**diagram.labels, **{key: with_titles(key, titles) for key in diagram.variables}})


def _with_titles(section: Section, titles: Mapping[str, str]) -> Section:
    def said(text: Any) -> Any:
        return with_titles(text, titles) if isinstance(text, str) else text

    def cells(data: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
        return data.assign(**{name: data[name].map(said) for name in data.columns if name in columns})

    def chart(each: Chart) -> Chart:
        if isinstance(each, Diagram):
            return titled_diagram(each, titles)
        if isinstance(each, Heatmap):
            frames = {name: frame.rename(index=said, columns=said) for name, frame in _frames(each).items()}
            return replace(each, title=said(each.title), **frames)  # type: ignore[arg-type]
        rows = "category" if isinstance(each, Bars) else "series"
        return replace(each, title=said(each.title), data=cells(each.data, (rows, "panel")))

    tables = (
        replace(each, title=said(each.title), note=said(each.note), data=cells(each.data, _OF_CONSTRUCTS))
        for each in section.tables
    )
    return replace(
        section,
        headline=said(section.headline),
        findings=tuple(replace(each, text=said(each.text)) for each in section.findings),
        charts=tuple(map(chart, section.charts)),
        tables=tuple(tables),
    )


def _frames(chart: Heatmap) -> dict[str, pd.DataFrame]:
    frames = {name: getattr(chart, name) for name in ("data", "statuses", "details", "about")}
    return {name: each for name, each in frames.items() if each is not None}


def _full_names(instrument: Instrument) -> dict[str, str]:
    """By id. There are none if a name would not say which construct is meant."""
    names = {key: name for key, name in instrument.model.names.items() if name != key}
    distinct = len(set(names.values()) - instrument.model.names.keys()) == len(names)
    return names if distinct else {}


def _with_names(table: Table, names: Mapping[str, str]) -> Table:
    """A matrix has no room for names as headings, so its note gives them."""
    if not names:
        return table
    ids, before = "|".join(map(re.escape, names)), "|".join(f"(?<={link})" for link in _LINKS)
    pattern = re.compile(f"(?:^|{before})(?:{ids})(?=$|{'|'.join(_LINKS)})")
    spelt_out = partial(pattern.sub, lambda found: names[found[0]])
    columns = {
        column: [spelt_out(cell) if isinstance(cell, str) else cell for cell in table.data[column].tolist()]
        for column in table.data.columns
        if column in _OF_CONSTRUCTS and table.data[column].dtype.kind == "O"
    }
    key = "; ".join(f"{column} = {names[column]}" for column in table.data.columns if column in names)
    note = f"{table.note} {key}.".strip() if key else table.note
    return replace(table, data=table.data.assign(**columns) if columns else table.data, note=note)


def _with_wording(table: Table, instrument: Instrument) -> Table:
    """It comes last, where it pushes no figure out of sight, and only where an item has a single row."""
    data = table.data
    if table.place != "main" or "Item" not in data or "Wording" in data or not data["Item"].is_unique:
        return table
    return replace(table, data=with_wording_column(data, data["Item"].tolist(), instrument))


def _worded(chart: Chart, wording: Mapping[str, str], constructs: Mapping[str, str]) -> Chart:
    if not isinstance(chart, Bars | Heatmap):
        return chart
    rows = set((chart.data["category"] if isinstance(chart, Bars) else chart.data.index).tolist())
    # A row whose id is both an item's and a construct's may be either.
    if not (items := rows & wording.keys()) or not items.isdisjoint(constructs):
        return chart
    lines = {row: _line(row, wording[row]) if row in items else constructs.get(row, row) for row in rows}
    if len(set(lines.values())) < len(lines):
        return chart
    if isinstance(chart, Bars):
        return replace(chart, data=chart.data.assign(category=chart.data["category"].map(lines)))
    return replace(chart, **{name: each.rename(index=lines) for name, each in _frames(chart).items()})  # type: ignore[arg-type]


def _line(item: str, text: str) -> str:
    first, *rest = wrapped(f"{item}: {text}", _LONGEST_WORDING, 1)
    return first + " …" * bool(rest)
