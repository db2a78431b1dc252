"""One model's collection, on disk. A `Run` is a handle: any process may watch it, and one may work on it."""

import json
import sqlite3
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from psycore.collect import records
from psycore.collect.database import LOST, SCHEMA, among, has_answers, log_abandoned, write_settings
from psycore.collect.identity import continued, differences
from psycore.collect.lock import has_worker, working_on
from psycore.collect.plan import RunPlan
from psycore.collect.pricing import Caps, check_caps, estimate
from psycore.errors import PsycoreError, listed
from psycore.storage.cache import cached
from psycore.storage.database import read_setting, storage_errors
from psycore.storage.sharing import when_free
from psycore.survey.instrument import Instrument
from psycore.survey.responses import Responses

MAX_RESPONDENTS = 100_000
MAX_CONCURRENCY = 1024
INTERRUPTED = "The worker ended without finishing. Resume the run; nothing was lost."

State = Literal["running", "failed", "capped", "interrupted", "paused", "stopped", "ready", "finished"]
"""In the order in which they matter to someone who watches several runs."""


@dataclass(frozen=True)
class Status:
    """How far a run, or several together, have come."""

    state: State
    message: str
    """Why it ended early, or what it is waiting for."""
    respondents: int
    finished: int
    done: float
    """The share of questions that have an answer or have been given up."""
    calls: int
    failed_calls: int
    missing: int
    """Questions that got no answer. A resume asks them again."""
    spent: float | None
    caps: Caps
    concurrency: int
    seconds_left: float | None


@dataclass(frozen=True)
class Run:
    """A handle on one collection run, whose plan, answers and calls are in a SQLite file.

    It holds no copy, so `status` and `responses` show what another process has collected so far.
    """

    path: Path
    """The run's file."""

    @classmethod
    def open(
        cls, path: Path, plan: RunPlan, respondents: int, *, caps: Caps | None = None, concurrency: int | None = None
    ) -> "Run":
        """The run of this plan in this file, which is made if need be. Another plan's answers are never mixed in."""
        plan.endpoint.check()
        check_size(respondents, concurrency)
        first_caps = caps or estimate(plan, respondents).caps
        check_caps([plan], first_caps)
        new = {"plan": plan.stored(), "caps": asdict(first_caps), "concurrency": plan.endpoint.kind.concurrency}
        new |= {"id": plan.id, "state": "ready", "wordings": {}, "respondents": respondents, "also": []}
        SCHEMA.create(path, lambda db: write_settings(db, **new, origin=uuid.uuid4().hex, created=time.time()))
        if going_on := (earlier := cls(path)).continued(plan):
            earlier.record(plan=going_on.stored())
        else:
            with working_on(path), earlier.transaction(write=True) as db:
                log_abandoned(db)
                for table in ("cells", "respondents", "calls"):
                    db.execute(f"DELETE FROM {table}")
                write_settings(db, **new)
        run = cls(path)
        run.adjust(respondents=respondents, caps=caps, concurrency=concurrency)
        return run

    @cached_property
    def id(self) -> str:
        """What its sample and its probes know it by."""
        return str(self.setting("id"))

    @cached_property
    def plan(self) -> RunPlan:
        """The plan as it was when this handle first read it."""
        with self.transaction() as db:
            return _parsed(db.execute("SELECT value FROM settings WHERE key = 'plan'").fetchone()[0])

    def continued(self, plan: RunPlan) -> RunPlan | None:
        """The plan under which this run would go on. None if it is another run, but has no answers to lose.

        A server may have moved. Any other difference from a run that has answers is refused.
        """
        if not (differing := [name for name in differences(self.plan, plan) if name != "base_url"]):
            return continued(self.plan, plan)
        with self.transaction() as db:
            if has_answers(db):
                raise PsycoreError(
                    f"{self.path} holds a run with another {listed(differing)}. To resume it, give the same "
                    "settings; to start a new one, choose another file."
                )
        return None

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        """One transaction on its file."""
        return SCHEMA.transaction(self.path, write=write)

    def setting(self, key: str, default: Any = None) -> Any:
        """A value that `record` stored."""
        with self.transaction() as db:
            return read_setting(db, key, default)

    def record(self, **settings: Any) -> None:
        """Store JSON values by name."""
        with self.transaction(write=True) as db:
            write_settings(db, **settings)

    def adjust(
        self, *, respondents: int | None = None, caps: Caps | None = None, concurrency: int | None = None
    ) -> None:
        """Change the size, caps or pace for the next start."""
        check_size(1 if respondents is None else respondents, concurrency)
        if caps:
            check_caps([self.plan], caps)
        changes = {"respondents": respondents, "concurrency": concurrency, "caps": caps and asdict(caps)}
        self.record(**{key: value for key, value in changes.items() if value is not None})

    def pause(self) -> None:
        """End the work once the calls in flight have come back, so that nothing paid for is lost."""
        self.record(order="paused")

    def stop(self) -> None:
        """End the work now. Calls in flight are abandoned: they count against the caps, and a resume repeats them."""
        self.record(order="stopped")

    def numbers(self, db: sqlite3.Connection) -> list[int]:
        """The respondents that it is to have: the first so many, and any later ones that `keep_finished` kept."""
        first, also = self.plan.numbers(read_setting(db, "respondents")), read_setting(db, "also", [])
        return list(dict.fromkeys([*first, *also]))

    def keep_finished(self) -> None:
        """Keep in its sample every respondent who has finished, however few were last asked for."""
        with self.transaction(write=True) as db:
            finished = {number for (number,) in db.execute("SELECT id FROM respondents WHERE finished")}
            later = self.plan.numbers(MAX_RESPONDENTS)[read_setting(db, "respondents") :]
            write_settings(db, also=[number for number in later if number in finished])

    def calls_left(self, numbers: Sequence[int]) -> tuple[int, int]:
        """For these respondents, the calls that have not been made, and those that would ask again what was lost."""
        plan, theirs = self.plan, among("respondent", numbers)
        with self.transaction() as db:
            finished = _count(db, "respondents", f"finished AND {among('id', numbers)}")
            unasked = len(numbers) * plan.questions - _count(db, "cells", f"NOT seeded AND {theirs}")
            each = "DISTINCT respondent" if plan.asking == "whole" else "*"
            return min(unasked, (len(numbers) - finished) * plan.calls), _count(
                db, "cells", f"{LOST} AND {theirs}", each
            )

    def used(self) -> tuple[float, int]:
        """The dollars and the calls that count against its caps, those in flight included."""
        with self.transaction() as db:
            spent, billed = db.execute("SELECT total(cost), total(billed) FROM calls").fetchone()
            reserved, flying = db.execute("SELECT total(cost), count(*) FROM sent").fetchone()
        return spent + reserved, int(billed) + flying

    def status(self) -> Status:
        """How far it has come."""
        # A worker writes its last state before it lets go of the lock, so the lock is looked at first.
        working, plan = has_worker(self.path), self.plan
        with self.transaction() as db:
            numbers, state, pace = self.numbers(db), read_setting(db, "state"), read_setting(db, "pace", {})
            finished = _count(db, "respondents", f"finished AND {among('id', numbers)}")
            asked, missing = db.execute(
                f"SELECT count(*), total({LOST}) FROM cells WHERE NOT seeded AND {among('respondent', numbers)}"
            ).fetchone()
            calls, failed, spent = db.execute("SELECT count(*), count(error), sum(cost) FROM calls").fetchone()
            caps, concurrency, message = (read_setting(db, key, "") for key in ("caps", "concurrency", "message"))
        total = len(numbers) * plan.questions
        if working:
            state, message = "running", pace.get("waiting", "" if asked else "Starting.")
        elif state == "running":
            state, message = "interrupted", INTERRUPTED
        elif state == "finished" and finished < len(numbers):
            state = "ready"
        return Status(
            state=state,
            message=message,
            respondents=len(numbers),
            finished=finished,
            done=asked / total,
            calls=calls,
            failed_calls=failed,
            missing=int(missing),
            spent=spent,
            caps=Caps(**caps),
            concurrency=pace.get("concurrency", concurrency),
            seconds_left=(total - asked) / pace["rate"] if working and pace.get("rate") else None,
        )

    def responses(self, instrument: Instrument | None = None, renamed: Mapping[str, str] = {}) -> Responses:
        """The respondents who have finished, under the run's own instrument or a later form of it.

        Each keeps its number when the run grows. An item of the later `instrument` is known by its wording, or else by
        its new id in `renamed`.
        """
        plan = self.plan
        with self.transaction() as db:
            return records.sample(db, plan, self.numbers(db), instrument or plan.instrument, renamed)

    def distributions(self) -> pd.DataFrame:
        """If a distribution was asked for: the probability of each option, by respondent and item."""
        with self.transaction() as db:
            return records.distributions(db)

    def calls(self, *, failed_only: bool = False, start: int = 0, count: int | None = None) -> pd.DataFrame:
        """Each try in order, with its whole prompt as JSON messages, its raw reply, parameters and token counts."""
        plan = self.plan
        with self.transaction() as db:
            return records.calls(db, plan, failed_only=failed_only, start=start, count=count)

    def delete(self) -> None:
        """Remove its file, unless it is being worked on."""
        if self.path.exists():
            with working_on(self.path):
                for suffix in ("", "-wal", "-shm"):
                    self._remove(suffix)
        self._remove(".lock")

    def _remove(self, suffix: str) -> None:
        with storage_errors(self.path.parent):
            when_free(lambda: Path(f"{self.path}{suffix}").unlink(missing_ok=True))


def check_size(respondents: int, concurrency: int | None) -> None:
    """Refuse a number of respondents, or of calls at once, that is past the limits."""
    if not 1 <= respondents <= MAX_RESPONDENTS:
        raise PsycoreError(f"A run has 1 to {MAX_RESPONDENTS:,} respondents. Give a number in that range.")
    if concurrency is not None and not 1 <= concurrency <= MAX_CONCURRENCY:
        raise PsycoreError(f"The concurrency lies between 1 and {MAX_CONCURRENCY:,}. Give a number in that range.")


@cached
def _parsed(plan: str) -> RunPlan:
    return RunPlan.from_stored(json.loads(plan))


def _count(db: sqlite3.Connection, table: str, condition: str, what: str = "*") -> int:
    return int(db.execute(f"SELECT count({what}) FROM {table} WHERE {condition}").fetchone()[0])
