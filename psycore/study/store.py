"""One study on disk: an instrument with its samples, exclusions, settings and documents.

Each method is one transaction on one row or key, so two tabs that change different things both keep their change.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from psycore.errors import PsycoreError, counted
from psycore.storage.database import read_setting, write_setting
from psycore.storage.locks import current_uses, shared_use
from psycore.study import sample_rows as rows
from psycore.study.columns import columns_json
from psycore.study.copies import forget_in_copies
from psycore.study.former_ids import Renames, renames_since
from psycore.study.instrument_edits import replace_instrument
from psycore.study.log import now, write_log
from psycore.study.sample_list import (
    AbsentSample,
    StoredSample,
    carry_label,
    free_colour,
    free_sample_name,
    insert_sample,
    load_samples,
    with_origin,
)
from psycore.study.schema import DROPPED_ITEMS, FILE_NAME, SCHEMA, read_instrument
from psycore.survey.instrument import Instrument
from psycore.survey.names import checked_name
from psycore.survey.responses import Responses

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Study:
    """A handle on a study. It holds no copy: every read sees what is on disk now."""

    folder: Path
    """The study's own folder. Whatever is in it is deleted with the study."""

    @property
    def id(self) -> str:
        """What addresses and commands call it. A rename leaves it alone."""
        return self.folder.name

    @property
    def name(self) -> str:
        """What the user calls it."""
        return str(self.setting("name"))

    @property
    def seed(self) -> int:
        """The seed of everything that is resampled."""
        return int(self.setting("seed"))

    @property
    def instrument(self) -> Instrument:
        """The whole questionnaire, with any items that the user has unticked."""
        with self.transaction() as db:
            return read_instrument(db)

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        """One transaction on the study's file."""
        return SCHEMA.transaction(self.folder / FILE_NAME, write=write)

    def in_use(self, purpose: str) -> AbstractContextManager[None]:
        """While any process is within this, the study cannot be deleted. `purpose` is a word such as "hosted"."""
        return shared_use(self.folder / "uses", purpose)

    def uses(self) -> set[str]:
        """The purposes for which it is `in_use` now."""
        return current_uses(self.folder / "uses")

    def setting(self, key: str, default: Any = None) -> Any:
        """The JSON value stored under this key."""
        with self.transaction() as db:
            return read_setting(db, key, default)

    def set_setting(self, key: str, value: Any) -> None:
        """Store a JSON value. Call it when the user changes the value, so that an idle tab writes nothing."""
        with self.transaction(write=True) as db:
            write_setting(db, key, value)

    def rename(self, name: str) -> None:
        """Give the study another name."""
        self.set_setting("name", checked_name(name, "study"))

    def set_item_used(self, item_id: str, *, used: bool) -> None:
        """Tick or untick an item for every analysis."""
        with self.transaction(write=True) as db:
            dropped = set(read_setting(db, DROPPED_ITEMS, [])) - {item_id} | (set() if used else {item_id})
            if dropped >= set(read_instrument(db).items):
                raise PsycoreError(f"{item_id} is the last item left. Tick another before you untick it.")
            write_setting(db, DROPPED_ITEMS, sorted(dropped))
            write_log(db, f"{'Restored' if used else 'Left out'} item {item_id}.")

    def set_instrument(
        self,
        new: Instrument,
        *,
        was: Instrument,
        renamed: Mapping[str, str] | None = None,
        renamed_constructs: Mapping[str, str] | None = None,
    ) -> None:
        """Replace the instrument `was`. The mappings give the new ids of items and of constructs, by old id.

        Answers and stored choices follow those. Answers to a removed item are kept, and return with it. A sample that
        answered an earlier wording of an item says so in its notes.
        """
        with self.transaction(write=True) as db:
            if read_instrument(db) != was:
                raise PsycoreError("The questionnaire was changed in another tab. Load it again, then redo your edit.")
            replace_instrument(db, was, new, renamed or {}, renamed_constructs or {})

    def renames_since(self, asked: Instrument) -> Renames:
        """The present ids of the renamed items and constructs of a copy, such as a link's or a run's."""
        with self.transaction() as db:
            return renames_since(db, asked)

    def accept_wording(self, sample_id: int) -> None:
        """Record that the questionnaire's wording is what this sample answered: the edits were only corrections."""
        with self.transaction(write=True) as db:
            items, columns = read_instrument(db).items, rows.read_columns(db, sample_id)
            corrected = (c._replace(wording=items[c.item].text or c.wording) if c.used else c for c in columns)
            rows.update(db, sample_id, columns=columns_json(corrected))
            write_log(db, f"Confirmed that {rows.read_label(db, sample_id)} answered the current wording.")

    def add_sample(self, responses: Responses, *, origin: str | None = None) -> int:
        """Store a sample and return its id. A name in use gets a number.

        `origin` names something that grows, such as a run. The sample that last came from there is brought up to date
        if this one has all of its respondents and answers. Otherwise it stays as it is, and this one is added.
        """
        with self.transaction(write=True) as db:
            instrument = read_instrument(db)
            contents, columns = rows.Contents.of(responses), rows.columns_of(responses, instrument)
            sample_id = with_origin(db, origin)
            if sample_id and not rows.field(db, sample_id, "removed") and rows.grow(db, sample_id, contents, columns):
                rows.update(db, sample_id, **rows.about_cells(responses))
            else:
                sample_id = insert_sample(db, responses, origin)
            rows.read_responses(db, sample_id, instrument)
            return sample_id

    def mirror_sample(self, responses: Responses | None, *, origin: str) -> int | None:
        """Make the sample from `origin` exactly this one, or erase it if there is None, even if it is in the bin.

        It is for answers whose owners may delete them, so nothing of the earlier contents is kept, and whoever has
        gone is erased from the study's duplicates too.
        """
        sample_id, only_grew = None, False
        with self.transaction(write=True) as db:
            if responses is None:
                db.execute("DELETE FROM samples WHERE origin = ?", (origin,))
                remaining = []
            else:
                instrument, contents = read_instrument(db), rows.Contents.of(responses)
                remaining = contents.answers.index.tolist()
                if sample_id := with_origin(db, origin):
                    with suppress(rows.DamagedSampleError):
                        only_grew = bool(rows.read_contents(db, sample_id).answers.index.isin(remaining).all())
                    cells = rows.contents_cells(contents, rows.columns_of(responses, instrument))
                    rows.update(db, sample_id, **cells, **rows.about_cells(responses))
                    rows.move_exclusions(db, sample_id, {row: row for row in remaining})
                sample_id = sample_id or insert_sample(db, responses, origin)
                rows.read_responses(db, sample_id, instrument)
        if not only_grew:
            forget_in_copies(self.id, origin, remaining)
        return sample_id

    def sample_with_origin(self, origin: str) -> int | None:
        """The id of the sample that last came from there, unless it has been removed."""
        with self.transaction() as db:
            return sample_id if (sample_id := with_origin(db, origin)) in rows.sample_ids(db) else None

    def rename_sample(self, sample_id: int, name: str) -> None:
        """Give a sample another name. One in use gets a number."""
        with self.transaction(write=True) as db:
            before = rows.read_label(db, sample_id)
            rows.update(db, sample_id, name=free_sample_name(db, name, rows.read_provenance(db, sample_id), sample_id))
            carry_label(db, sample_id, before)
            write_log(db, f"Renamed {before} to {rows.read_label(db, sample_id)}.")

    def remove_sample(self, sample_id: int) -> None:
        """Move a sample to the study's bin, with its exclusions."""
        with self.transaction(write=True) as db:
            if not rows.field(db, sample_id, "removed"):
                rows.update(db, sample_id, removed=now())
                write_log(db, f"Removed {rows.read_label(db, sample_id)}.")

    def restore_sample(self, sample_id: int) -> None:
        """Bring a sample back from the bin, if its answers still fit the questionnaire."""
        with self.transaction(write=True) as db:
            if rows.field(db, sample_id, "removed"):
                sample = rows.read_responses(db, sample_id, read_instrument(db))
                name = free_sample_name(db, sample.name, sample.provenance, sample_id)
                colour = free_colour(db, rows.field(db, sample_id, "colour"))
                rows.update(db, sample_id, removed=None, name=name, colour=colour)
                write_log(db, f"Restored {rows.read_label(db, sample_id)}.")

    def erase_sample(self, sample_id: int) -> None:
        """Delete for good a sample that is in the bin."""
        with self.transaction(write=True) as db:
            if sample_id in rows.sample_ids(db, removed=True):
                write_log(db, f"Deleted {rows.read_label(db, sample_id)} for good.")
                db.execute("DELETE FROM samples WHERE id = ?", (sample_id,))

    def exclude(self, sample_id: int, respondents: Iterable[int], reason: str) -> None:
        """Leave these respondents out of every analysis, in place of any that were out for the same reason."""
        new = [(sample_id, int(respondent), reason) for respondent in respondents]
        with self.transaction(write=True) as db:
            label = rows.read_label(db, sample_id)
            restored = db.execute("DELETE FROM exclusions WHERE sample = ? AND reason = ?", (sample_id, reason))
            db.executemany("INSERT OR IGNORE INTO exclusions VALUES (?, ?, ?)", new)
            for verb, count in (("Restored", restored.rowcount), ("Excluded", len(new))):
                if count:
                    write_log(db, f"{verb} {counted(count, 'respondent')} of {label}: {reason}.")

    def stored_samples(self) -> list[StoredSample]:
        """Every readable sample as it was added, in order."""
        return [stored for stored, _ in self._load()[0]]

    def samples(self) -> list[Responses]:
        """Every readable sample as the analyses see it: without excluded respondents and unticked items.

        Its `provenance.excluded` and `provenance.dropped_items` say what was left out.
        """
        return [analysed for _, analysed in self._load()[0]]

    def damaged_samples(self) -> list[AbsentSample]:
        """The samples that cannot be read, which `samples` skips."""
        return self._load()[1]

    def removed_samples(self) -> list[AbsentSample]:
        """The samples in the bin."""
        with self.transaction() as db:
            removed = rows.sample_ids(db, removed=True)
            return [AbsentSample(each, rows.read_label(db, each), rows.field(db, each, "removed")) for each in removed]

    def labels(self) -> dict[int, str]:
        """Each sample's label by its id. No answers are read."""
        with self.transaction() as db:
            return {each: rows.read_label(db, each) for each in rows.sample_ids(db)}

    def colours(self) -> dict[str, int]:
        """Each sample's place in the palette, by its label."""
        with self.transaction() as db:
            return {rows.read_label(db, each): rows.field(db, each, "colour") for each in rows.sample_ids(db)}

    def document(self, kind: str, key: str) -> str | None:
        """The stored text of this kind and key, if there is one."""
        with self.transaction() as db:
            row = db.execute(f"SELECT {_BODY} FROM documents WHERE kind = ? AND key = ?", (kind, key)).fetchone()
        return _text(row[0]) if row else None

    def documents(self, kind: str) -> dict[str, str]:
        """Stored texts of one kind, such as item banks, by key and oldest first. Each carries its own version."""
        with self.transaction() as db:
            found = db.execute(f"SELECT key, {_BODY} FROM documents WHERE kind = ? ORDER BY rowid", (kind,))
            return {key: _text(body) for key, body in found}

    def readable_documents(self, kind: str, parse: Callable[[str], Parsed]) -> tuple[dict[str, Parsed], dict[str, str]]:
        """The documents of one kind as `parse` reads them, and the reason why it refused each of the others."""
        read, damaged = {}, {}
        for key, body in self.documents(kind).items():
            try:
                read[key] = parse(body)
            except PsycoreError as error:
                damaged[key] = str(error)
            except (ValueError, KeyError, TypeError):
                damaged[key] = "Its record cannot be read."
        return read, damaged

    def put_document(self, kind: str, key: str, body: str) -> None:
        """Store a text, in place of any with this kind and key."""
        with self.transaction(write=True) as db:
            upsert = "INSERT INTO documents VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body"
            db.execute(upsert, (kind, key, body))

    def delete_document(self, kind: str, key: str) -> None:
        """Delete a text for good. Its bytes are overwritten."""
        with self.transaction(write=True) as db:
            db.execute("DELETE FROM documents WHERE kind = ? AND key = ?", (kind, key))

    def log(self) -> list[tuple[str, str]]:
        """The time and description of each change to the data, oldest first."""
        with self.transaction() as db:
            return db.execute("SELECT time, text FROM log ORDER BY rowid").fetchall()

    def _load(self) -> tuple[list[tuple[StoredSample, Responses]], list[AbsentSample]]:
        with self.transaction() as db:
            return load_samples(db)


# SQLite's own decoding would fail the whole query on one damaged text.
_BODY = "CAST(body AS BLOB)"


def _text(body: bytes) -> str:
    return body.decode(errors="replace")
