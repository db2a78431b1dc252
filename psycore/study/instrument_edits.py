"""Replacing a study's questionnaire, so that its answers and every stored choice follow."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from psycore.errors import PsycoreError, listed
from psycore.storage.database import read_setting, write_setting
from psycore.study import sample_rows
from psycore.study.columns import AnswerColumn, columns_json, rebound
from psycore.study.former_ids import Renames, record_former_ids
from psycore.study.log import write_log
from psycore.study.schema import DROPPED_ITEMS
from psycore.survey.formats import Choice
from psycore.survey.instrument import Instrument
from psycore.survey.instrument_file import instrument_toml
from psycore.survey.items import Item
from psycore.survey.marking import mark

_NAMING_EITHER = ("analysis:twins.outcome", "collect:answers", "collect:predict")
NAMING_CONSTRUCTS = ("layout", "analysis:target", *_NAMING_EITHER)
"""The settings whose text, at any depth and keys included, is the ids of constructs."""
NAMING_ITEMS = (
    DROPPED_ITEMS,
    *(f"analysis:{name}" for name in ("comparison.by", "twins.condition", "twins.seen")),
    *_NAMING_EITHER,
)
"""Likewise for items. An item that stands alone is also a respondent variable."""


def replace_instrument(
    db: sqlite3.Connection, was: Instrument, new: Instrument, items: Mapping[str, str], constructs: Mapping[str, str]
) -> None:
    """Store `new`, with the new ids of renamed items and constructs by old id. It must fit the samples' answers."""
    items, constructs = ({old: name for old, name in each.items() if old != name} for each in (items, constructs))
    if items or was.items != new.items or was.formats != new.formats:
        live = sample_rows.sample_ids(db)
        for sample_id in (*live, *sample_rows.sample_ids(db, removed=True)):
            with suppress(sample_rows.DamagedSampleError):
                _carry_sample(db, sample_id, was, new, items)
                if sample_id in live:
                    sample_rows.read_responses(db, sample_id, new)
    _carry_choices(db, new, items, constructs)
    _carry_factor_options(db, items, constructs)
    _carry_probes(db, items)
    if (items or constructs) and db.execute("SELECT 1 FROM documents WHERE kind = 'bank'").fetchone():
        from psycore.study.bank_edits import carry_ids

        carry_ids(db, Renames(items, constructs))
    record_former_ids(db, was, new, Renames(items, constructs))
    write_setting(db, "instrument", instrument_toml(new))
    write_log(db, _description(was, new, items, constructs))


def _carry_sample(
    db: sqlite3.Connection, sample_id: int, was: Instrument, new: Instrument, items: Mapping[str, str]
) -> None:
    before = [
        column._replace(key=was.items[column.item].key)
        if column.used and not (column.unmarked or column.key)
        else column
        for column in sample_rows.read_columns(db, sample_id)
    ]
    after, stored = rebound(before, new, items), sample_rows.read_contents(db, sample_id)
    contents = stored
    if hidden := [item.id for item in new.standalone if item.id in items.values() and item.id in stored.groups]:
        label = sample_rows.read_label(db, sample_id)
        raise PsycoreError(f"{label} has a respondent variable called {listed(hidden)}. Choose another id.")
    for place, (old, column) in enumerate(zip(before, after, strict=True)):
        if old.used and column.used and isinstance(was.formats[old.item], Choice) and new.items[column.item].key:
            after[place] = column._replace(unmarked=True)
        is_marked = old.used and column.used and old.key and old.key == was.items[old.item].key
        if is_marked and _marks_alike(was.items[old.item], new.items[column.item]):
            after[place] = column._replace(key=new.items[column.item].key)
        if codes := _option_codes(old, column, was, new):
            answers = contents.answers.copy()
            if gone := [label for code, label in codes[1].items() if (answers.iloc[:, place] == code).any()]:
                raise PsycoreError(
                    f"Respondents of {sample_rows.read_label(db, sample_id)} chose {listed(gone)} in {column.item}. "
                    "Keep that option. To reword an option, leave the others in their places."
                )
            answers.isetitem(place, answers.iloc[:, place].map(codes[0]))
            contents = replace(contents, answers=answers)
    if items and {"order", "seed_item"} & set(contents.meta):
        contents = replace(contents, meta=_renamed_meta(contents.meta, items))
    cells = {"columns": columns_json(after)} if contents is stored else sample_rows.contents_cells(contents, after)
    provenance = sample_rows.read_provenance(db, sample_id)
    if items and (details := _renamed_details(provenance.details, items)) != provenance.details:
        cells["provenance"] = json.dumps({**vars(provenance), "details": details})
    sample_rows.update(db, sample_id, **cells)


def _marks_alike(old: Item, new: Item) -> bool:
    """Whether answers that were marked against the old item's key would get the same marks from the new one."""
    if not isinstance(old.scale, Choice):
        marked = mark(new.key, old.key, new.text) if new.key else None
        return not new.key or bool(marked and marked.correct)
    if not (isinstance(new.scale, Choice) and new.key):
        return False
    # The right option may have been reworded where it stands.
    is_reworded = old.key not in new.scale.labels and new.key not in old.scale.labels
    return is_reworded and old.scale.labels.index(old.key) == new.scale.labels.index(new.key)


def _option_codes(
    old: AnswerColumn, column: AnswerColumn, was: Instrument, new: Instrument
) -> tuple[dict[float, float], dict[float, str]] | None:
    """Where a choice's options have moved: each one's new number by its old, and the labels of those that went."""
    if not (old.used and column.used):
        return None
    before, after = was.items[old.item].scale if old.unmarked else was.formats[old.item], new.items[column.item].scale
    if not (isinstance(before, Choice) and isinstance(after, Choice)):
        return None
    numbered = dict(zip(map(float, before.points), before.labels, strict=True))
    codes = {code: after.labels.index(label) + 1.0 for code, label in numbered.items() if label in after.labels}
    if all(code == moved for code, moved in codes.items()):
        return None
    return codes, {code: label for code, label in numbered.items() if code not in codes}


def _renamed_meta(meta: pd.DataFrame, items: Mapping[str, str]) -> pd.DataFrame:
    """A model's respondents record the order of their items, the item that seeded them, and expected answers."""

    def renamed(cell: object) -> object:
        return "|".join(items.get(item, item) for item in cell.split("|")) if isinstance(cell, str) else cell

    meta = meta.assign(**{name: meta[name].map(renamed) for name in ("order", "seed_item") if name in meta})
    expected = {f"expected:{old}": f"expected:{new}" for old, new in items.items()}
    return meta.drop(columns=list(set(expected.values()) - expected.keys()), errors="ignore").rename(columns=expected)


def _renamed_details(details: Mapping[str, Any], items: Mapping[str, str]) -> dict[str, Any]:
    """A model's sample records its seeds, a probe its wordings, and twins what they saw and predicted."""
    new = dict(details)
    for name in {"seed_shares", "wordings"} & new.keys():
        new[name] = {item: details[name][old] for old in details[name] for item in _renamed([old], items)}
    if twins := details.get("twins"):
        new["twins"] = twins | {part: _renamed(twins[part], items) for part in ("answers", "predicted")}
    return new


def _carry_choices(
    db: sqlite3.Connection, new: Instrument, items: Mapping[str, str], constructs: Mapping[str, str]
) -> None:
    for key in dict.fromkeys((*NAMING_CONSTRUCTS, *NAMING_ITEMS)):
        names = {**(items if key in NAMING_ITEMS else {}), **(constructs if key in NAMING_CONSTRUCTS else {})}
        if key == "layout":
            names = {old: name for old, name in items.items() if name in new.model.variables} | names
        if names and (value := read_setting(db, key)) is not None:
            write_setting(db, key, _renamed(value, names))
    dropped = set(read_setting(db, DROPPED_ITEMS, [])) & set(new.items)
    write_setting(db, DROPPED_ITEMS, sorted(dropped) if dropped < set(new.items) else [])


def _carry_factor_options(db: sqlite3.Connection, items: Mapping[str, str], constructs: Mapping[str, str]) -> None:
    keys = {name: f"analysis:factors.{name}" for name in ("freed", "split", "released")}
    if (items or constructs) and (stored := {name: value for name in keys if (value := read_setting(db, keys[name]))}):
        from psycore.validity.factors.options import FactorOptions

        with suppress(ValidationError):
            options = TypeAdapter(FactorOptions).validate_python(stored).renamed(constructs=constructs, items=items)
            for name in stored:
                write_setting(db, keys[name], to_jsonable_python(getattr(options, name)))


def _carry_probes(db: sqlite3.Connection, items: Mapping[str, str]) -> None:
    for key, body in db.execute("SELECT key, body FROM documents WHERE kind = 'probe'").fetchall() if items else ():
        with suppress(ValueError, KeyError, TypeError):
            probe = json.loads(body)
            probe["answers"] = _renamed(probe["answers"], items)
            probe["provenance"]["details"] = _renamed_details(probe["provenance"]["details"], items)
            probe["meta"] = json.loads(_renamed_meta(pd.DataFrame(probe["meta"]), items).to_json(orient="records"))
            db.execute("UPDATE documents SET body = ? WHERE kind = 'probe' AND key = ?", (json.dumps(probe), key))


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    """A JSON value under new names. What named something whose id another took is left out."""
    taken = set(names.values()) - names.keys()
    if isinstance(value, dict):
        return {names.get(key, key): _renamed(each, names) for key, each in value.items() if key not in taken}
    if isinstance(value, list):
        return [_renamed(each, names) for each in value if not (isinstance(each, str) and each in taken)]
    return ("" if value in taken else names.get(value, value)) if isinstance(value, str) else value


def _description(was: Instrument, new: Instrument, items: Mapping[str, str], constructs: Mapping[str, str]) -> str:
    renames = [f"{old} to {name}" for old, name in (*constructs.items(), *items.items())]
    stayed = {*items, *(new.items.keys() - items.values())}
    removed = [f"the item {item}" for item in was.items if item not in stayed]
    added = []
    # The renames need not make a valid model by themselves: one may take the id of something that was removed.
    with suppress(PsycoreError):
        before = was.model.renamed(constructs=constructs)
        removed, added = removed + before.losses(new.model), new.model.losses(before)
    parts = {"Renamed": renames, "Added": added, "Removed": removed}
    return " ".join(
        ["Changed the questionnaire.", *(f"{verb} {listed(each)}." for verb, each in parts.items() if each)]
    )
