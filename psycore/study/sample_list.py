"""A study's list of samples: loading them as the analyses see them, and giving a new one its name and colour."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from psycore.errors import PsycoreError, counted
from psycore.storage.cache import RESULTS
from psycore.storage.database import read_setting
from psycore.study import sample_rows as rows
from psycore.study.log import write_log
from psycore.study.schema import DROPPED_ITEMS, read_instrument
from psycore.survey.instrument import Instrument
from psycore.survey.names import checked_name, free_name
from psycore.survey.responses import Provenance, Responses


@dataclass(frozen=True)
class StoredSample:
    """A sample with every respondent and item that it has."""

    id: int
    colour: int
    """Its place in the palette, which it keeps when other samples come and go."""
    responses: Responses
    excluded: Mapping[int, tuple[str, ...]]
    """The reasons for each excluded respondent, by the index of `responses.answers`."""
    set_aside: tuple[str, ...] = ()
    """The items that it answered and that are no longer in the questionnaire."""


@dataclass(frozen=True)
class AbsentSample:
    """A sample that no analysis sees, because it is damaged or in the bin."""

    id: int
    label: str
    detail: str
    """What is wrong with it, or when it was removed."""


def load_samples(db: sqlite3.Connection) -> tuple[list[tuple[StoredSample, Responses]], list[AbsentSample]]:
    """Each sample as stored and as analysed, and the damaged ones. One is built again only when it has changed."""
    loaded, damaged = [], []
    toml, dropped = read_setting(db, "instrument"), tuple(read_setting(db, DROPPED_ITEMS, []))
    instrument = read_instrument(db)
    listing = "SELECT id, colour, stamp, CAST(name || columns || provenance AS BLOB) FROM samples WHERE removed ISNULL"
    for row in db.execute(f"{listing} ORDER BY id").fetchall():
        out = tuple(db.execute("SELECT respondent, reason FROM exclusions WHERE sample = ?", row[:1]))
        read = partial(_read, db, row[0], instrument, dropped, out)
        try:
            loaded.append(RESULTS.recall((_read, row, toml, dropped, out), read))
        except PsycoreError as error:
            damaged.append(AbsentSample(row[0], rows.read_label(db, row[0]), str(error)))
    return loaded, damaged


def _read(
    db: sqlite3.Connection,
    sample_id: int,
    instrument: Instrument,
    dropped: tuple[str, ...],
    exclusions: Iterable[tuple[int, str]],
) -> tuple[StoredSample, Responses]:
    reasons: dict[int, tuple[str, ...]] = {}
    for respondent, reason in exclusions:
        reasons[respondent] = (*reasons.get(respondent, ()), reason)
    responses = rows.read_responses(db, sample_id, instrument)
    aside = tuple(column.item for column in rows.read_columns(db, sample_id) if not column.used)
    analysed = responses.excluding({row: each[0] for row, each in reasons.items()})
    if dropped:
        analysed = analysed.without(dropped).recording(dropped_items=list(dropped))
    return StoredSample(sample_id, rows.field(db, sample_id, "colour"), responses, reasons, aside), analysed


def with_origin(db: sqlite3.Connection, origin: str | None) -> int | None:
    """The id of the sample that last came from this origin, in the bin or not."""
    row = db.execute("SELECT id FROM samples WHERE origin = ?", (origin,)).fetchone()
    return row[0] if row else None


def insert_sample(db: sqlite3.Connection, responses: Responses, origin: str | None) -> int:
    """Add a row, which takes the origin from any that had it, and return its id."""
    db.execute("UPDATE samples SET origin = NULL WHERE origin = ?", (origin,))
    row = {
        "name": free_sample_name(db, responses.name, responses.provenance),
        "colour": free_colour(db),
        "origin": origin,
        **rows.about_cells(responses),
        **rows.contents_cells(rows.Contents.of(responses), rows.columns_of(responses, read_instrument(db))),
    }
    insert = f"INSERT INTO samples ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    sample_id = int(db.execute(insert, list(row.values())).lastrowid or 0)
    write_log(db, f"Added {rows.read_label(db, sample_id)}, with {counted(len(responses), 'respondent')}.")
    return sample_id


def carry_label(db: sqlite3.Connection, sample_id: int, old: str) -> None:
    """Give a renamed sample's label to its twins, and to the banks and the simulation that were made from it."""
    new = rows.read_label(db, sample_id)
    for each in (*rows.sample_ids(db), *rows.sample_ids(db, removed=True)):
        with suppress(rows.DamagedSampleError):
            provenance = rows.read_provenance(db, each)
            if (provenance.details.get("twins") or {}).get("people") == sample_id:
                rows.update(db, each, provenance=json.dumps(vars(with_people_named(provenance, new))))
    if db.execute("SELECT 1 FROM documents WHERE kind IN ('bank', 'simulation')").fetchone():
        from psycore.study.bank_edits import carry_sample_label

        carry_sample_label(db, old, new)


def with_people_named(provenance: Provenance, label: str) -> Provenance:
    """The provenance of twins, with this label for their people."""
    twins, summary = provenance.details["twins"], provenance.details.get("summary", "")
    summary = summary.replace(f"each person of {twins['people_name']}.", f"each person of {label}.")
    return replace(
        provenance, details={**provenance.details, "twins": twins | {"people_name": label}, "summary": summary}
    )


def free_sample_name(db: sqlite3.Connection, name: str, provenance: Provenance, own: int | None = None) -> str:
    """The name, with a number if a sample other than `own` would be shown alike."""
    taken = {rows.read_label(db, each) for each in rows.sample_ids(db) if each != own}
    return free_name(checked_name(name, "sample"), taken, provenance.label)


def free_colour(db: sqlite3.Connection, wanted: int = 0) -> int:
    """The wanted place in the palette or, if a sample has it, the first that none has."""
    taken = {colour for (colour,) in db.execute("SELECT colour FROM samples WHERE removed ISNULL")}
    return next(colour for colour in (wanted, *range(len(taken) + 1)) if colour not in taken)
