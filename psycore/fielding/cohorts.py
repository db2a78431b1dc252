"""A study's tests, grouped into cohorts, and each cohort's answers as one of the study's samples."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import pandas as pd
from filelock import FileLock

from psycore.agent.archive import Archive, Record
from psycore.agent.questionnaire import Test
from psycore.agent.state import Interview
from psycore.errors import PsycoreError
from psycore.fielding.links import COMMAND_PREFIX
from psycore.irt.bank import ItemBank
from psycore.irt.calibration import calibrate
from psycore.progress import Progress, silent
from psycore.study.banks import with_current_scoring
from psycore.study.hosting import hosts_folder
from psycore.study.store import Study
from psycore.survey.attention import CHECK_PREFIX
from psycore.survey.formats import Choice, ends
from psycore.survey.instrument import Instrument
from psycore.survey.responses import Kind, Provenance, Responses

ROWS = "sample_rows"
"""The kind of a study's documents that give each test its row in its cohort's sample. Their key is the cohort's id."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """The people who answered one questionnaire through one of the app's links, or else through a command.

    They may have taken it before and after a recalibration.
    """

    id: str
    records: Sequence[Record]

    @property
    def test(self) -> Test:
        """What the latest of them took."""
        return self.records[-1].bank

    @property
    def name(self) -> str:
        """What to call it."""
        return f"{self.test.label}, from {self.records[0].interview.started[:10]}"

    @cached_property
    def people(self) -> list[Record]:
        """One test for each person: their first finished one, or else their first."""
        chosen: dict[str, Record] = {}
        for record in self.records:
            earlier = chosen.get(record.interview.person)
            if earlier is None or (record.interview.completed and not earlier.interview.completed):
                chosen[record.interview.person] = record
        return list(chosen.values())

    @property
    def finished(self) -> list[Record]:
        """The tests in `people` that have every answer."""
        return [record for record in self.people if record.interview.completed]


def cohorts(records: Sequence[Record]) -> list[Cohort]:
    """The cohorts of these tests, oldest first."""
    tests = {record.bank.fingerprint: record.bank for record in records}
    digests = {fingerprint: _questions_digest(test.instrument) for fingerprint, test in tests.items()}
    groups: dict[str, list[Record]] = {}
    for record in records:
        link = record.interview.enrolment.link
        digest = digests[record.bank.fingerprint]
        groups.setdefault(f"{'' if link.startswith(COMMAND_PREFIX) else link}{digest}", []).append(record)
    return [Cohort(cohort_id, members) for cohort_id, members in groups.items()]


def person_id(record: Record) -> str:
    """The id from the person's link, or else one made from their test's name."""
    return record.interview.enrolment.participant or f"test-{record.key[:10]}"


def seconds_taken(interview: Interview) -> float:
    """From the start to the last answer, or NaN if there is none yet."""
    if not interview.completed:
        return float("nan")
    return (datetime.fromisoformat(interview.completed) - datetime.fromisoformat(interview.started)).total_seconds()


def taker_responses(records: Sequence[Record], rows: Sequence[int] | None = None) -> Responses:
    """Tests of one questionnaire as a sample, with ids, conditions, background, durations and attention checks."""
    if not records:
        raise PsycoreError("Nobody has finished this test yet. Have people take it first.")
    test, interviews = records[-1].bank, [record.interview for record in records]
    index = pd.Index(range(len(records)) if rows is None else rows)
    groups, meta, right_answers = [], [], dict[str, float]()
    for interview in interviews:
        enrolment = interview.enrolment
        groups.append(
            {**({"condition": enrolment.condition} if enrolment.condition else {}), **(enrolment.background or {})}
        )
        checks = {CHECK_PREFIX + wording: float(given) for wording, (given, _) in enrolment.checks.items()}
        meta.append({"seconds": seconds_taken(interview), **checks})
        right_answers |= {wording: float(right) for wording, (_, right) in enrolment.checks.items()}
    kind: Kind = "simulated" if any(interview.simulated for interview in interviews) else "human"
    return Responses(
        test.instrument,
        pd.DataFrame([each.points for each in interviews], index, test.instrument.item_ids, dtype=float),
        "Test-takers",
        Provenance(kind, f"Collected with psycore: {test.label}", {"check_answers": right_answers}),
        groups=pd.DataFrame(groups, index).apply(_of_one_type),
        meta=pd.DataFrame(meta, index),
        ids=pd.Series([person_id(record) for record in records], index, name="id"),
    )


def under_present_ids(study: Study, sample: Responses) -> Responses:
    """Takers' answers, with the ids that their items and constructs have been given in the study since."""
    items, constructs = study.renames_since(sample.instrument)
    instrument = sample.instrument.renamed(items=items, constructs=constructs)
    return replace(sample, instrument=instrument, answers=sample.answers.rename(columns=dict(items)))


def recalibrated(study: Study, cohort: Cohort, *, progress: Progress = silent) -> ItemBank:
    """The earliest test's bank, moved by everyone's answers. Starting there each time counts no answer twice."""
    first, sample = cohort.records[0].bank, under_present_ids(study, taker_responses(cohort.finished))
    if not isinstance(first, ItemBank):
        return calibrate(sample, name=first.name, progress=progress)
    name = f"{first.name.removesuffix(', recalibrated')}, recalibrated"
    return calibrate(sample, prior=with_current_scoring(study, first), name=name, progress=progress)


def update_samples(study: Study) -> dict[str, str]:
    """Make the study's samples say what its finished tests say. Returns why, for each cohort that cannot be one.

    A person keeps their row when others come and go, so that an exclusion stays with them.
    """
    refusals = {}
    with FileLock(hosts_folder() / f"{study.id}.samples.lock"):
        found = {cohort.id: cohort for cohort in cohorts(Archive(study).records()) if cohort.finished}
        stored, _ = study.readable_documents(ROWS, json.loads)
        for gone in stored.keys() - found.keys():
            study.mirror_sample(None, origin=sample_origin(gone))
            study.delete_document(ROWS, gone)
        for cohort in found.values():
            try:
                _mirror(study, cohort, stored.get(cohort.id, {}))
            except PsycoreError as error:
                refusals[cohort.id] = str(error)
    return refusals


def sample_origin(cohort_id: str) -> str:
    """The origin under which a study keeps a cohort's sample."""
    return f"takers-{cohort_id}"


def study_ids(asked: Instrument, now: Instrument) -> dict[str, str]:
    """The study's id of each item that was asked, or none if these are not the study's questions.

    An item is known by its wording. Once most are, a reworded one is known by its id.
    """
    worded: dict[str, list[str]] = {}
    for item in now.items.values():
        worded.setdefault(item.text, []).append(item.id)
    ids = {
        item.id: item.id if item.id in same else same[0]
        for item in asked.items.values()
        if item.id in (same := worded.get(item.text, [])) or len(same) == 1
    }
    if 2 * len(ids) < min(len(asked.items), len(now.items)):
        return {}
    ids |= {item: item for item in asked.items if item in now.items and item not in {*ids, *ids.values()}}
    fitting = {old: new for old, new in ids.items() if ends(asked.formats[old]) == ends(now.formats[new])}
    return fitting if len(set(fitting.values())) == len(fitting) else {}


def _mirror(study: Study, cohort: Cohort, stored: dict) -> None:
    rows, unused = {}, stored.get("next", 0)
    for record in cohort.finished:
        known = record.key in stored.get("rows", {})
        rows[record.key], unused = (stored["rows"][record.key], unused) if known else (unused, unused + 1)
    records = sorted(cohort.finished, key=lambda record: rows[record.key])
    sample = taker_responses(records, [rows[record.key] for record in records])
    if (digest := sample.data_fingerprint) == stored.get("digest"):
        return
    sample = under_present_ids(study, sample)
    if not (ids := study_ids(sample.instrument, study.instrument)):
        if stored.get("rows", {}).keys() - rows.keys():
            # The sample cannot be brought up to date, and may not keep the answers of a deleted test.
            study.mirror_sample(None, origin=sample_origin(cohort.id))
        raise PsycoreError(
            f"The questions of {cohort.test.label} are not those of this study's questionnaire, so its answers "
            "cannot be a sample here. Download them, and upload them as a new study."
        )
    # The study sets aside the answers to an item that it has removed, in case that comes back.
    present = {name for item in study.instrument.items.values() for name in (item.id, item.text)}
    removed = (item.id for item in sample.instrument.items.values() if present.isdisjoint((item.id, item.text)))
    ids = {item: item for item in removed} | ids
    instrument = sample.instrument.without(sample.instrument.items.keys() - ids.keys()).renamed(items=ids)
    answers = sample.answers[list(ids)].rename(columns=ids)
    for item, asked in instrument.formats.items():
        if isinstance(asked, Choice) and isinstance(now := study.instrument.formats.get(item), Choice):
            answers[item] = answers[item].replace(_moved_options(asked, now))
    study.mirror_sample(replace(sample, instrument=instrument, answers=answers), origin=sample_origin(cohort.id))
    record_of_rows = {"version": 1, "rows": rows, "next": unused, "digest": digest}
    study.put_document(ROWS, cohort.id, json.dumps(record_of_rows))


def _moved_options(asked: Choice, now: Choice) -> dict[float, float]:
    """Each option's number now, by the one that it had. Any that were reworded take the places left, in order."""
    reworded = iter(label for label in now.labels if label not in asked.labels)
    labels = [label if label in now.labels else next(reworded) for label in asked.labels]
    return {float(point): now.labels.index(label) + 1.0 for point, label in zip(asked.points, labels, strict=True)}


def _of_one_type(variable: pd.Series) -> pd.Series:
    """A background question that was changed from a number to options has both among its answers."""
    return variable.map(str, na_action="ignore") if variable.dtype == object else variable


def _questions_digest(instrument: Instrument) -> str:
    """Of what was asked alone, so that neither a recalibration nor a later release changes it."""
    asked = [(item.id, item.text, ends(instrument.formats[item.id])) for item in instrument.items.values()]
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:12]
