"""Survey exports, as their tools write them, read into samples.

1. `files` parses a file into `cells`.
2. `table` finds the respondents among them.
3. `columns` gives each column a role in a map, which the user may change. With no questionnaire, `scales` proposes each
   item's format.
4. `sample` reads by that map, and `answers` turns its cells into points.

Any step may raise a `Question`, which one of the `options` settles.
"""

from dataclasses import fields
from os import PathLike
from typing import Any

import pandas as pd

from psycore.errors import PsycoreError, listed
from psycore.survey.instrument import Instrument
from psycore.survey.instrument_file import load_instrument
from psycore.survey.reading.columns.column_map import ColumnMap
from psycore.survey.reading.columns.roles import column_map
from psycore.survey.reading.columns.variables import id_values, plain_table, variable_values
from psycore.survey.reading.files.sources import Source, SurveyFile, open_file
from psycore.survey.reading.matching import Matcher
from psycore.survey.reading.options import Change, Question, ReadingOptions
from psycore.survey.reading.sample import read_sample
from psycore.survey.reading.table.layout import chosen_sheets
from psycore.survey.responses import Responses

__all__ = [
    "Change",
    "ColumnMap",
    "Question",
    "ReadingOptions",
    "map_columns",
    "read_responses",
    "read_table",
    "read_variables",
]

Questionnaire = str | PathLike[str] | Instrument | None


def read_responses(
    source: Source | ColumnMap, instrument: Questionnaire = None, *, name: str = "", **options: Any
) -> Responses:
    """Read a survey export, as the survey tool wrote it, into a sample.

    Args:
        source: A path, an open file, a data frame, or a column map from `map_columns`.
        instrument: The questionnaire: a bundled name, a TOML or .qsf file, or an `Instrument`. By default one is
            proposed from the columns.
        name: What to call the sample. By default the file's name.
        **options: The fields of `ReadingOptions`, such as `id`, the column of the respondents' ids.

    Returns:
        The sample. Its `notes` say how the file was read, and what was left out.

    Raises:
        Question: If the file can be read in more than one way. It names the option that settles it.
    """
    if not isinstance(source, ColumnMap):
        source = map_columns(source, instrument, **options)
    elif instrument or options:
        raise PsycoreError("A column map has its questionnaire and options already. Give them to map_columns.")
    return read_sample(source, name=name).responses


def map_columns(source: Source | SurveyFile, instrument: Questionnaire = None, **options: Any) -> ColumnMap:
    """Work out what each column of a survey export would be read as.

    Args:
        source: A path, an open file or a data frame.
        instrument: The questionnaire, as `read_responses` takes it. By default one is proposed.
        **options: The fields of `ReadingOptions`.

    Returns:
        The column map. See it with `.table()`, correct it with `.changed()`, and give it to `read_responses`.
    """
    known = [field.name for field in fields(ReadingOptions)]
    if unknown := options.keys() - known:
        raise PsycoreError(f"read_responses has no option {listed(unknown)}. Use {listed(known, most=20, last='or')}.")
    chosen, questionnaire = ReadingOptions(**options), None if instrument is None else load_instrument(instrument)
    return column_map(open_file(source, chosen.encoding), questionnaire, chosen)


def read_variables(
    source: Source, instrument: Instrument | None = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series | None, dict[str, str]]:
    """Read only what describes the respondents: no personal data, ids, free text, survey tool's columns or ratings.

    Args:
        source: A path, an open file or a data frame.
        instrument: A questionnaire whose answers are left out too.
        **options: The fields of `ReadingOptions`.

    Returns:
        The variables, named by their questions where the file gives them, in rows numbered from 0; the ids, if `id`
        names their column; and why each other column was left out.
    """
    columns = map_columns(source, **{"marked": "keep", **options})
    matcher = Matcher(instrument) if instrument else None
    variables, left_out = {}, {}
    for each in columns.columns:
        # A plain table of people may rate them under headers such as "patience".
        trait = each.role == "item" and each.column.names == (each.name,) and each.name.replace("_", "").isalpha()
        if (each.role in ("item", "check") and not trait) or (matcher and matcher.match(each.column.names)):
            left_out[each.column.name] = "an answer to the questionnaire"
        elif each.role == "variable" or trait:
            # A header such as Q5 tells a model nothing, so the question's wording is preferred.
            wording = max((each.name, *each.column.names), key=len)
            variables[each.name if wording in variables else wording] = variable_values(each.column)
        else:
            left_out[each.column.name] = "the id" if each.role == "id" else each.why
    ids = next((id_values(each.column) for each in columns.having("id")), None)
    return pd.DataFrame(variables, index=range(len(columns.rows))), ids, left_out


def read_table(source: Source, *, sheet: str | None = None, encoding: str | None = None) -> pd.DataFrame:
    """Read any supported file as a plain table. Nothing is dropped or decoded.

    Args:
        source: A path, an open file or a data frame.
        sheet: The sheet of a workbook, or the file in a zip. By default the largest.
        encoding: The file's encoding, where the one that is found is wrong.

    Returns:
        Its numbers and text, under its first full row.
    """
    if isinstance(source, pd.DataFrame):
        return source
    sheets = chosen_sheets(open_file(source, encoding), sheet)
    return plain_table(max(sheets, key=lambda each: len(each.rows) * len(each.columns)))
