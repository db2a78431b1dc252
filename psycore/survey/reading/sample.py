"""Reading one sample by its column map."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, get_args

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, counted, listed
from psycore.survey.attention import CHECK_PREFIX
from psycore.survey.demographics import QUESTIONS
from psycore.survey.formats import Format, Number, Scale, ends
from psycore.survey.instrument import Instrument
from psycore.survey.qsf import QualtricsSurvey
from psycore.survey.reading.answers.decoded import Decoded
from psycore.survey.reading.answers.decoder import Decoder, cell_notes
from psycore.survey.reading.answers.doubts import about_keys, check_scale_used, contrary_items
from psycore.survey.reading.cells import Column, count_filled
from psycore.survey.reading.columns.column_map import CHOSEN, ColumnMap, MappedColumn, described
from psycore.survey.reading.columns.variables import NEVER_STORED, id_values, paradata, plain_values, variable_values
from psycore.survey.reading.matching import wording_of
from psycore.survey.reading.options import quoted
from psycore.survey.reading.scales.order import about_order, distinct_answers
from psycore.survey.responses import Kind, Provenance, Responses
from psycore.survey.sample_csv import KIND_COLUMN, OWN_PREFIX, SOURCE_COLUMN
from psycore.survey.wording import NUMBER, unused_name

_LEAST_FOR_DOUBT = 5
_NAMED_AS_REVERSED = re.compile(r".*\d[_.]?(?i:r|rev)")


@dataclass(frozen=True, eq=False)
class SampleReading:
    """A sample, and how each item's cells were read. Only `responses` is meant to be stored."""

    responses: Responses
    decoded: Mapping[str, Decoded]


def read_sample(columns: ColumnMap, *, name: str = "") -> SampleReading:
    """Read a file by its map, or raise the first `Question` that is still open."""
    options, items = columns.options, columns.having("item")
    own = {each.column.name: each.column for each in columns.columns if each.column.name.startswith(OWN_PREFIX)}
    if waiting := [each.column for each in items if each.format is None]:
        labels = set(distinct_answers(waiting[:1]))
        alike = [column for column in waiting if 2 * len(labels & set(distinct_answers([column]))) > len(labels)]
        raise about_order(alike or waiting)
    instrument, provenance = columns.instrument, _provenance(columns, own)
    if unknown := [item for item in options.reverse if item not in instrument.items]:
        raise PsycoreError(f"The questionnaire has no item {listed(unknown)}. Choose from {listed(instrument.items)}.")
    # What a model answered is the finding, however degenerate.
    doubting = provenance.kind == "human" and not isinstance(columns.known, QualtricsSurvey)
    instrument, decoded, notes = _decoded(columns, instrument, doubting=doubting)
    if missing := sum((each.missing() for each in decoded.values()), Counter[str]()):
        provenance = replace(provenance, details={**provenance.details, "read_as_missing": dict(missing.most_common())})
        notes = [*_missing_notes(missing), *notes]
    scored = [item for item in options.reverse if instrument.items[item].reverse]
    if keyed := [item for item in options.reverse if item not in scored]:
        instrument = with_keys(instrument, keyed)
        notes.append(f"Reverse-keyed, as you chose: {listed(keyed, most=30)}.")
    if scored:
        notes.append(f"Already reversed in the file, and so turned back: {listed(scored, most=30)}.")
    values = np.empty((len(decoded), len(columns.rows)))
    for row, item in zip(values, instrument.items, strict=True):
        points = decoded[item].points
        points = sum(ends(instrument.formats[item]) or ()) - points if item in scored else points
        points.take(decoded[item].column.cells.codes, out=row, mode="clip")
    ids = next((id_values(each.column).rename(each.name) for each in columns.having("id")), None)
    responses = Responses(
        instrument,
        pd.DataFrame(values.T, columns=instrument.item_ids, copy=False),
        name=name or PurePath(columns.file_name).stem or "Sample",
        provenance=provenance,
        groups=pd.DataFrame({each.name: variable_values(each.column) for each in columns.having("variable")}),
        meta=_meta(columns, own),
        notes=(*_notes(columns, instrument, decoded), *notes, *_left_out_notes(columns, ids)),
        ids=ids,
    )
    if not options.trust_keys and not own:
        undecided = {each.name for each in items if each.reverse is None and each.name not in options.reverse}
        responses = _with_keys_checked(responses, undecided, doubting=doubting and bool(columns.known))
    return SampleReading(responses, decoded)


def check_names(columns: ColumnMap) -> dict[str, MappedColumn]:
    """The attention checks, by the names that screening knows them by."""
    checks: dict[str, MappedColumn] = {}
    for each in columns.having("check"):
        checks[unused_name(wording_of(each.column.names) or each.name, checks)] = each
    return checks


def with_keys(instrument: Instrument, reverse: Collection[str]) -> Instrument:
    """The instrument with these items reverse-keyed too."""
    return _with_items(instrument, {item: {"reverse": True} for item in reverse})


def keyed_alike(samples: Sequence[Responses]) -> list[Responses]:
    """The samples with the reverse keys of the first human one. A .qsf has none, so each sample found its own."""
    first = next((each for each in samples if each.provenance.kind == "human"), samples[0])
    keys = {item.id: {"reverse": item.reverse} for item in first.instrument.items.values()}
    return [replace(each, instrument=_with_items(each.instrument, keys)) for each in samples]


def _with_items(instrument: Instrument, changes: Mapping[str, dict], **fields: Scale | None) -> Instrument:
    def changed(items: Sequence) -> tuple:
        return tuple(replace(item, **changes.get(item.id, {})) for item in items)

    constructs = tuple(replace(each, items=changed(each.items)) for each in instrument.constructs)
    return replace(instrument, constructs=constructs, standalone=changed(instrument.standalone), **fields)  # type: ignore[arg-type]


def _decoded(
    columns: ColumnMap, instrument: Instrument, *, doubting: bool
) -> tuple[Instrument, dict[str, Decoded], list[str]]:
    """Each item's points, and the instrument with the scale that was shown. Items of one format are read together."""
    options, decoded, notes = columns.options, dict[str, Decoded](), []
    formats, known = instrument.items_by_format, columns.known.formats if columns.known else {}
    main = instrument.scale if instrument.scale in formats else max(formats, key=lambda each: len(formats[each]))
    together: dict[tuple[Format, tuple, bool], list[MappedColumn]] = {}
    for each in columns.having("item"):
        # A proposed scale was made from these very answers, but a proposed number may still hold a missing code.
        guessed = not known and each.format == Number() and each.why != CHOSEN and not each.column.import_id
        sure = not doubting or bool(each.points) or not (guessed or each.format == known.get(each.name))
        together.setdefault((instrument.formats[each.name], tuple(each.points.items()), sure), []).append(each)
    for (answer_format, points, sure), group in together.items():
        shown = options.scale_shown if answer_format == main and not points else None
        decoder, sure = Decoder(answer_format, options, dict(points), shown), sure or bool(shown)
        decoded |= decoder.decode({each.name: each.column for each in group}, columns.rows, confirmed=sure)
        notes += decoder.notes
        if shown and (scale := decoder.scale) and scale != answer_format:
            notes.append(f"The answers are on a scale from {scale.min} to {scale.max}, as you chose.")
            default = answer_format == (instrument.scale or Number())
            own = {each.name: {"scale": None if default else scale} for each in group}
            instrument = _with_items(instrument, own, scale=scale if default else instrument.scale)
        elif decoder.coding != (1, 0):
            notes.append("The codes were moved onto the questionnaire's scale, as you chose.")
        if isinstance(main, Scale) and answer_format == main and not sure and len(columns.rows) >= _LEAST_FOR_DOUBT:
            names = {construct.id: construct.name for construct in instrument.constructs}
            check_scale_used(main, {decoded[each.name]: names[each.construct] for each in group if each.construct})
    if chosen := {**options.labels, **dict.fromkeys(options.missing_codes)}:
        given = (f"{quoted(str(text))} = {'missing' if p is None else f'{p:g}'}" for text, p in chosen.items())
        notes.append(f"Read as you chose: {listed(given, most=11)}.")
    return instrument, decoded, list(dict.fromkeys(notes))


def _with_keys_checked(responses: Responses, undecided: Collection[str], *, doubting: bool) -> Responses:
    """Undecided items are keyed by their names, as B1R is, and by the answers. Any other contrary one is reported."""
    instrument = responses.instrument
    undecided = {item for item in undecided if item in instrument.construct_of and ends(instrument.formats[item])}
    named = set(filter(_NAMED_AS_REVERSED.fullmatch, undecided))
    contrary = contrary_items(replace(responses, instrument=with_keys(instrument, named)) if named else responses)
    if doubting and contrary.keys() - undecided:
        raise about_keys(responses, contrary)
    reverse = named ^ (contrary.keys() & undecided)
    for construct in instrument.constructs:
        # The answers tell the two sides apart, and the names say which is the reversed one.
        if (ids := set(construct.item_ids)) & named and 2 * len(reverse & (ids - named)) > len(ids - named):
            reverse ^= ids & undecided
    notes = []
    if in_order := [item for item in instrument.items if item in reverse]:
        notes.append(f"Marked as reversed, because they run against their construct: {listed(in_order, most=30)}.")
    if others := [item for item in contrary if item not in undecided]:
        notes.append(f"These run against their construct, as they are keyed: {listed(others)}.")
    if not notes:
        return responses
    return replace(responses, instrument=with_keys(instrument, reverse), notes=(*responses.notes, *notes))


def _provenance(columns: ColumnMap, own: Mapping[str, Column]) -> Provenance:
    """A file that says it is simulated stays so, whatever the user says, and so does one with any simulated row."""
    kind, left_out, wording = columns.options.kind, columns.left_out, columns.wording
    known = {
        "left_out": {reason: len(rows) for reason, rows in left_out.items()},
        "check_answers": {name: each.answer for name, each in check_names(columns).items() if each.answer is not None},
        QUESTIONS: {each.name: text for each in columns.having("variable") if (text := wording[each.column.number])},
    }
    details = {name: value for name, value in known.items() if value}
    if KIND_COLUMN not in own:
        return Provenance(kind or "human", columns.file_name, details)
    kinds = set(own[KIND_COLUMN].cells.distinct) - {""}
    if not kinds or not kinds <= set(get_args(Kind)):
        raise PsycoreError(f"The column {KIND_COLUMN} should say {listed(get_args(Kind), last='or')}. Correct it.")
    stated = next(each for each in ("simulated", "llm", "human") if each in {*kinds, kind})
    sources = own[SOURCE_COLUMN].cells.distinct if SOURCE_COLUMN in own else []
    return Provenance(stated, listed(filter(None, sources)) or columns.file_name, details)


def _meta(columns: ColumnMap, own: Mapping[str, Column]) -> pd.DataFrame:
    """Each respondent's row, time taken and attention checks, or what psycore wrote of them."""
    stated = [name for name in own if name not in (KIND_COLUMN, SOURCE_COLUMN)]
    meta: dict[str, Any] = {name.removeprefix(OWN_PREFIX): plain_values(own[name]) for name in stated}
    if not own:
        others = [each.column for each in columns.columns if each.role != "item"]
        meta = {"row": columns.rows, **paradata([each.column for each in columns.having("item")], others)}
    for name, each in check_names(columns).items():
        answers = variable_values(each.column)
        meta[CHECK_PREFIX + name] = answers.astype("str" if each.column.codebook else answers.dtype)
    return pd.DataFrame(meta)


def _notes(columns: ColumnMap, instrument: Instrument, decoded: Mapping[str, Decoded]) -> list[str]:
    """How the items were found."""
    notes, items = [], columns.having("item")
    if columns.known is None:
        formats = listed(dict.fromkeys(described(each) for each in instrument.items_by_format))
        parts = [f"{each.id} ({len(each.items)})" for each in instrument.constructs]
        alone = f", and {len(instrument.standalone)} standing alone" * bool(instrument.standalone)
        grouped = f"{counted(len(parts), 'construct')}: {listed(parts, most=10)}{alone}" if parts else "no construct"
        notes.append(f"Proposed {counted(len(items), 'item')} ({formats}), in {grouped}.")
    elif absent := [item for item in columns.known.items if item not in decoded]:
        notes.append(f"The sample goes without {listed(absent)}.")
    notes += columns.notes
    for lead, chosen in (
        ("Matched by wording that is cut short or slightly different", "close wording(?!, though)"),
        ("Matched by wording, though named as another item", ".*though it is named"),
        ("Joined from several columns, of which nobody answered more than one", ".*in columns"),
    ):
        if found := [f"{each.name} (column {each.column.number})" for each in items if re.match(chosen, each.why)]:
            notes.append(f"{lead}: {listed(found)}.")
    if empty := [item for item, each in decoded.items() if np.isnan(each.points).all()]:
        notes.append(f"Nobody answered {listed(empty)}.")
    return notes


def _missing_notes(missing: Counter[str]) -> list[str]:
    unreadable = f"{counted(missing[''], 'unreadable cell')} became missing, as you chose."
    named = Counter({text if re.fullmatch(NUMBER, text) else quoted(text): n for text, n in missing.items() if text})
    return cell_notes("Read as missing", named) + [unreadable] * ("" in missing)


def _left_out_notes(columns: ColumnMap, ids: pd.Series | None) -> list[str]:
    """What became of the other rows and columns."""
    notes, left_out = [], columns.left_out
    if left_out:
        reasons = listed((f"{len(rows):,} {reason}" for reason, rows in left_out.items()), most=9)
        notes.append(f"Left out {counted(sum(map(len, left_out.values())), 'row')}: {reasons}.")
    if silent := int((count_filled([each.column for each in columns.having("item")], len(columns.rows)) == 0).sum()):
        notes.append(f"{counted(silent, 'respondent')} answered no item. Screening can exclude them.")
    for role, lead in (("variable", "Respondent variables"), ("check", "Attention checks")):
        if names := [each.name[:40] for each in columns.having(role)]:  # type: ignore[arg-type]
            notes.append(f"{lead}: {listed(names, most=8)}.")
    ignored = Counter(each.why for each in columns.having("ignored"))
    if dropped := [f"{counted(ignored[why], 'column')} of {why}" for why in NEVER_STORED if ignored[why]]:
        notes.append(f"Dropped {listed(dropped)}.")
    if ids is not None and (unclear := int((ids.isna() | ids.duplicated()).sum())):
        notes.append(f"The id is empty or repeats an earlier one in {counted(unclear, 'row')}.")
    return notes
