"""The first column map of a file: its items, from a questionnaire or a proposal, and the other columns' roles."""

from dataclasses import replace

from psycore.errors import listed
from psycore.survey.formats import Choice
from psycore.survey.instrument import Instrument
from psycore.survey.items import Item
from psycore.survey.qsf import QualtricsSurvey
from psycore.survey.reading.cells import Column
from psycore.survey.reading.columns.column_map import ColumnMap, MappedColumn
from psycore.survey.reading.columns.constructs import possible_items, propose_items
from psycore.survey.reading.columns.groups import code_of, grouped
from psycore.survey.reading.columns.items import find_items, only_column
from psycore.survey.reading.columns.qualtrics import defined_items, is_export, with_kept_codes
from psycore.survey.reading.columns.variables import NEVER_STORED, PERSONAL, is_attention_check, reason_to_ignore
from psycore.survey.reading.files.jspsych import counted_from
from psycore.survey.reading.files.sources import SurveyFile
from psycore.survey.reading.matching import Matcher
from psycore.survey.reading.options import Change, ReadingOptions, Role
from psycore.survey.reading.table.layout import divide_alike, find_column, respondent_table
from psycore.survey.reading.table.rows import respondent_rows
from psycore.survey.sample_csv import KIND_COLUMN, OWN_PREFIX
from psycore.survey.wording import key, unused_name

BY_PSYCORE = "written by psycore"


def column_map(file: SurveyFile, instrument: Instrument | None, options: ReadingOptions) -> ColumnMap:
    """The map with the user's changes. It raises a `Question` only about which table, rows or columns are meant."""
    instrument = instrument or file.survey
    survey = instrument if isinstance(instrument, QualtricsSurvey) else None
    matcher = Matcher(instrument) if instrument else None
    first = min(options.scale_shown or [instrument.scale.min if instrument and instrument.scale else 1])
    table = counted_from(respondent_table(file, None if survey else matcher, options), first)
    items: list[MappedColumn] = []
    # In a sample that psycore wrote, what a model answered is the object of study, however degenerate.
    if written := any(column.name == KIND_COLUMN for column in table.columns):
        options = replace(options, all_rows=True, event="*")
    if survey and is_export(table) and not written:
        table, items = defined_items(table, survey)
    elif matcher:
        items = find_items(table, matcher, {"*": None, **options.columns} if survey else options.columns)
        table, items = (table, items) if written else with_kept_codes(table, items, matcher.instrument)
        items = [_with_options(each, matcher.instrument.items[each.name]) for each in items]
    joined = {each.column.number: each.column for each in items}
    table = replace(table, columns=[joined.get(column.number, column) for column in table.columns])
    possible = [] if instrument else possible_items(table.columns)
    answering = [*joined.values(), *(column for group in grouped(possible).values() for column in group)]
    kept, left_out = respondent_rows(table, answering or possible or table.columns, options)
    table = table if (whole := kept.all()) else table.take(kept)
    columns = {column.number: column for column in table.columns}
    items = items if whole else [replace(each, column=columns[each.column.number]) for each in items]
    titles: dict[str, str] = {}
    if not instrument:
        distinct = _without_copies([columns[each.number] for each in possible], options)
        table, items, titles = propose_items(table, distinct, options)
    mapped = {each.column.number: each for each in items}
    names = {each.name for each in items}
    modelled = {key(name): name for name in instrument.model.variables if name not in names} if instrument else {}
    for number, column in columns.items():
        if number not in mapped:
            name = next((modelled.pop(key(each)) for each in column.names if key(each) in modelled), "")
            role, why = _role(column, options, written=written, modelled=bool(name))
            mapped[number] = MappedColumn(column, role, name := unused_name(name or column.name, names), why)
            names.add(name)
    mapped |= _conditions([each for each in mapped.values() if each.role == "variable"], names)
    in_order = tuple(mapped[number] for number in columns)
    result = ColumnMap(file.name, in_order, options, table.rows, left_out, table.notes, instrument, titles)
    wanted = (find_column(table.columns, each).number for each in options.keep)
    changes = [Change(number, "variable") for number in wanted if mapped[number].role != "item"]
    changes += [Change(find_column(table.columns, options.id).number, "id")] if options.id is not None else []
    for change in (*changes, *options.changes):
        result = result.applied(change)
    if absent := [name for name in modelled.values() if name not in {each.name for each in result.columns}]:
        note = f"The model uses {listed(absent)}, and the file has no such column."
        return replace(result, notes=(*result.notes, note))
    return result


def _with_options(mapped: MappedColumn, item: Item) -> MappedColumn:
    """The options of a choice are read by their labels too, and scored as right or wrong if one is the key."""
    if not isinstance(item.scale, Choice):
        return mapped
    points = {**mapped.points, **{text: at for at, text in enumerate(item.scale.labels, 1) if not text.isdigit()}}
    if item.key:
        points = {given: at and float(at == item.scale.labels.index(item.key) + 1) for given, at in points.items()}
    return replace(mapped, points=points)


def _without_copies(columns: list[Column], options: ReadingOptions) -> list[Column]:
    """Of two columns with one header, the user says which is meant, as for a known questionnaire."""
    copies: dict[object, list[Column]] = {}
    for column in columns:
        copies.setdefault(column if column.import_id else column.names, []).append(column)
    for same in (each for each in copies.values() if len(each) > 1):
        chosen = options.columns.get(item := code_of(same[0]) or same[0].name)
        same[0] = find_column(same, chosen) if chosen else only_column(item, same)[0]
    return [same[0] for same in copies.values()]


def _conditions(variables: list[MappedColumn], names: set[str]) -> dict[int, MappedColumn]:
    """A Qualtrics randomiser's column is left out if another variable says the same. A lone one is "condition"."""
    randomised = [each for each in variables if each.name.startswith("Condition FL_")]
    others, changed = [each for each in variables if each not in randomised], {}
    for each in randomised:
        if same := next((other for other in others if divide_alike([each.column, other.column])), None):
            changed[each.column.number] = replace(each, role="ignored", why=f"the same as {same.name}")
        elif len(randomised) == 1 and "condition" not in map(str.casefold, names):
            changed[each.column.number] = replace(each, name="condition")
    return changed


def _role(column: Column, options: ReadingOptions, *, written: bool, modelled: bool) -> tuple[Role, str]:
    """The role of a column that is no item, and the reason."""
    if column.name.startswith(OWN_PREFIX):
        return "ignored", BY_PSYCORE
    if written and column.number == 1 and options.id is None:
        return "id", BY_PSYCORE
    reason = reason_to_ignore(column)
    if modelled and reason not in NEVER_STORED:
        return "variable", "used by the model"
    if reason == PERSONAL or (reason and not written):
        return "ignored", reason
    if not written and is_attention_check(column):
        return "check", "asks for one answer"
    return ("ignored", "not among those to keep") if options.keep else ("variable", "describes the respondent")
