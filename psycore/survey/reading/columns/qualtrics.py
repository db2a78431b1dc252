"""Reading a Qualtrics export by its .qsf, or by the codes that a questionnaire has kept from one."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from psycore.errors import PsycoreError, listed
from psycore.survey.formats import Number
from psycore.survey.instrument import Instrument
from psycore.survey.qsf import Field, QualtricsSurvey, Randomiser
from psycore.survey.reading.cells import Column, Sheet, count_filled
from psycore.survey.reading.columns.column_map import MappedColumn
from psycore.survey.reading.columns.variables import is_attention_check
from psycore.survey.reading.table.headers import one_of
from psycore.survey.wording import NUMBER, key


def is_export(table: Sheet) -> bool:
    """Whether a table is as Qualtrics wrote it, and so holds its codes."""
    dates = [each.number for each in table.columns if key(each.name) in ("startdate", "enddate", "recordeddate")]
    # In a clean CSV, a date that was kept as a variable comes after the items.
    return any(each.import_id for each in table.columns) or dates[:1] == [1] or len(dates) > 1


def with_kept_codes(table: Sheet, items: list[MappedColumn], known: Instrument) -> tuple[Sheet, list[MappedColumn]]:
    """The items with the codes that they have kept, unless the table holds choice text, or points as a clean CSV."""
    coded = {each: dict(known.items[each.name].codes) for each in items if known.items[each.name].codes}
    shown = ((each.column, known.items[each.name].scale or known.formats[each.name]) for each in items)

    def has_codes(each: MappedColumn) -> bool:
        numbers = each.column.cells.numbers
        only_codes = known.formats[each.name].rejects(numbers) & np.isin(numbers, list(coded[each]))
        # An export that was tidied by hand may still have its row of wording.
        return only_codes.any() or (each.column.name == each.name and len(each.column.names) > 1)

    as_text = not coded or _is_text((column, each.labels) for column, each in shown if not isinstance(each, Number))
    if as_codes := not as_text and (is_export(table) or any(map(has_codes, coded))):
        points = {each: {code: None if at == "missing" else at for code, at in coded[each].items()} for each in coded}
        items = [replace(each, points=points.get(each, {})) for each in items]
    if numeric := [each.name for each in coded if each.column.cells.is_numeric]:
        taken = "Qualtrics's codes, and turned into points" if as_codes else "points, and not as Qualtrics's codes"
        table = table.noting(f"The numbers in {listed(numeric)} were read as {taken}.")
    return table, items


def _is_text(labelled: Iterable[tuple[Column, Iterable[str]]]) -> bool:
    """A label may be a number too, so all the columns together say whether they hold choice text or codes."""

    def bare(label: str) -> str:
        return key(label).strip("0123456789") or key(label)

    return any(
        bare(text) in map(bare, labels)
        for column, labels in labelled
        for text in column.cells.values[:20].to_pylist()
        if not re.fullmatch(NUMBER, text) and key(text)
    )


def defined_items(table: Sheet, survey: QualtricsSurvey) -> tuple[Sheet, list[MappedColumn]]:
    """The table with the survey's value labels and conditions, and the columns that are its items."""
    fields = _fields(table, survey)
    as_text = _is_text((column, each.labels.values()) for column, each in fields.items())
    columns, items = [], []
    for column in table.columns:
        if each := fields.get(column):
            column = column if as_text else replace(column, codebook=each.labels)
            item = survey.items.get(each.name)
            if item and (len(survey.items) == 1 or item.id in survey.construct_of or not is_attention_check(column)):
                points = {each.labels[code] if as_text else code: point for code, point in each.points.items()}
                items.append(replace(MappedColumn.of_item(survey, item.id, column, "in the .qsf"), points=points))
        columns.append(column)
    if not items:
        raise PsycoreError(f"None of the questions of {survey.name} is in this file. Give that survey's own export.")
    for randomiser in survey.randomisers:
        columns = _with_condition(columns, randomiser)
    notes = [f"Not understood in the .qsf: {'; '.join(survey.not_understood)}."] * bool(survey.not_understood)
    return replace(table, columns=columns).noting(*notes), items


def _fields(table: Sheet, survey: QualtricsSurvey) -> dict[Column, Field]:
    """By import id, or else by header, as in an SPSS export or in a survey that was copied from this one."""
    if by_id := {each: survey.exported[each.import_id] for each in table.columns if each.import_id in survey.exported}:
        return by_id
    waiting: dict[str, list[Field]] = {}
    for each in survey.exported.values():
        waiting.setdefault(each.tag, []).append(each)
    return {column: waiting[column.name].pop(0) for column in table.columns if waiting.get(column.name)}


def _with_condition(columns: list[Column], randomiser: Randomiser) -> list[Column]:
    """The condition under its arms' names. If the export does not say it, the questions that were answered do."""
    name, arms = f"Condition {randomiser.id}", list(randomiser.arms)
    for place, column in enumerate(columns):
        if column.name == name:
            named = dict(enumerate(arms, 1)) if len(arms) == len(column.codebook) else column.codebook
            return [*columns[:place], replace(column, codebook=named), *columns[place + 1 :]]  # type: ignore[arg-type]
    rows, questions = len(columns[0].cells), list(randomiser.arms.values())
    asked = [(found[0], column) for column in columns if (found := re.search(r"QID\d+", column.import_id))]
    own = [{qid for qid in each if sum(qid in other for other in questions) == 1} for each in questions]
    seen = np.array([count_filled([column for qid, column in asked if qid in each], rows) > 0 for each in own])
    if not seen.any(axis=1).all():
        return columns
    return [*columns, one_of(Column(columns[-1].number + 1, (), columns[0].cells), (name,), arms, seen)]
