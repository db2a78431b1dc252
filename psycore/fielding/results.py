"""What the researcher gets from a cohort: the export, the cohort report, and who needed crisis help."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from psycore.agent.archive import Record
from psycore.agent.safety import endorses
from psycore.agent.selection import fixed_form
from psycore.errors import counted, listed
from psycore.fielding.cohorts import Cohort, person_id, seconds_taken, taker_responses, under_present_ids
from psycore.fielding.log import log_section
from psycore.fielding.ratings import ratings_section
from psycore.irt.bank import ItemBank
from psycore.irt.scores import scores_table
from psycore.irt.scores_section import scores_section
from psycore.results import Finding, Section, Table
from psycore.study.banks import with_current_scoring
from psycore.study.store import Study


def export_table(study: Study, *cohorts: Cohort) -> pd.DataFrame:
    """A row for each person who answered anything: id, background, answers, scores, and how their visit went.

    The scores are those that the test gave, under the study's present ids, norms and cut-offs. An unfinished test has
    none.
    """
    tables = [_people_table(study, cohort) for cohort in cohorts]
    if len(tables) > 1:
        tables = [table.assign(cohort=cohort.name) for table, cohort in zip(tables, cohorts, strict=True)]
    return pd.concat(tables, ignore_index=True)


def _people_table(study: Study, cohort: Cohort) -> pd.DataFrame:
    records = [record for record in cohort.people if record.interview.answers]
    if not records:
        return pd.DataFrame(columns=["id"])
    sample, visits = under_present_ids(study, taker_responses(records)), pd.DataFrame(map(_visit, records))
    answers = sample.answers.apply(lambda column: column if (column.dropna() % 1).any() else column.astype("Int64"))
    parts = [sample.ids, sample.groups.convert_dtypes(), answers]
    if isinstance(cohort.test, ItemBank):
        estimates = _estimates(cohort.test, records)
        parts.append(scores_table(with_current_scoring(study, cohort.test), sample, estimates=estimates))
    table = pd.concat([*parts, visits], axis=1)
    table = table.loc[:, ~table.columns.duplicated()]
    # A short form's bank has items that nobody is offered.
    ids = dict(zip(cohort.test.instrument.item_ids, answers, strict=True))
    forms = [fixed_form(cohort.test, record.interview.settings) or list(ids) for record in records]
    return table.drop(columns=answers.columns.difference([ids[item] for form in forms for item in form]))


def cohort_report(study: Study, *cohorts: Cohort) -> str:
    """`cohort_sections` as one web page."""
    from psycore.report.html import sections_html

    sections = [section for cohort in cohorts for section in cohort_sections(study, cohort)]
    return sections_html(study.name, sections, subtitle=f"Cohort report: {listed(each.name for each in cohorts)}")


def researcher_sections(study: Study, cohort: Cohort) -> list[Section]:
    """The cohort report with each test, the crisis list, the log and any ratings. These hold ids and people's words."""
    records, (participation, *scores) = cohort.records, cohort_sections(study, cohort)
    tests = replace(participation, key="tests", tables=(arrivals_table(records), *participation.tables))
    ratings = [ratings_section(records)] if any(record.interview.ratings for record in records) else []
    log = [log_section(records)] if scores or any(record.interview.events for record in records) else []
    return [tests, *scores, crisis_section(records), *log, *ratings]


def cohort_sections(study: Study, cohort: Cohort) -> list[Section]:
    """The cohort report. It names nobody."""
    sections = [participation_section(cohort)]
    if isinstance(cohort.test, ItemBank) and (finished := cohort.finished):
        sample = replace(under_present_ids(study, taker_responses(finished)), name="This cohort")
        scores = scores_section(
            with_current_scoring(study, cohort.test), sample, estimates=_estimates(cohort.test, finished)
        )
        sections.append(replace(scores, headline=scores.headline.replace(" This cohort", " this cohort")))
    return sections


def participation_section(cohort: Cohort) -> Section:
    """How many began and finished, in each condition, and how long they took."""
    visits = pd.DataFrame(map(_visit, cohort.people))
    conditions = pd.Series([record.interview.enrolment.condition or "Everyone" for record in cohort.people])
    rows = [
        (name, len(own), int(own["finished"].sum()), own["seconds"].dropna().median() / 60)
        for name, own in visits.groupby(conditions)
    ]
    finished, findings = len(cohort.finished), []
    if unfinished := len(visits) - finished:
        findings.append(Finding(f"{counted(unfinished, 'person', 'people')} began and did not finish."))
    if "attention checks failed" in visits:
        failed = int((visits["attention checks failed"] > 0).sum())
        findings.append(Finding(f"{counted(failed, 'person', 'people')} failed an attention check."))
    if helped := int(visits["crisis help"].sum()):
        findings.append(Finding(f"Crisis help was shown to {counted(helped, 'person', 'people')}.", "caution"))
    table = pd.DataFrame(rows, columns=["Group", "Began", "Finished", "Median minutes"])
    return Section(
        "participation",
        "Participation",
        f"{counted(finished, 'person', 'people')} finished {cohort.test.label}",
        findings=tuple(findings),
        tables=(Table("Participation", table, decimals=1, key="participation"),),
    )


def arrivals_table(records: Sequence[Record]) -> Table:
    """One row for each test, the latest first. It holds ids, so it is for the researcher alone."""
    rows = []
    for record in reversed(records):
        interview = record.interview
        row: dict[str, object] = {
            "Test": record.name,
            "Id": interview.enrolment.participant or None,
            "Started (UTC)": _minute(interview.started),
            "Condition": interview.enrolment.condition or None,
            "Answers": len(interview.points),
            "Finished": bool(interview.completed),
            "Crisis help": interview.crisis,
        }
        if isinstance(bank := record.bank, ItemBank):
            for trait, theta, se in zip(bank.instrument.constructs, *_scores(bank, record), strict=True):
                row |= {f"{trait.name} theta": theta, f"{trait.name} SE": se}
        rows.append(row)
    return Table("Tests", pd.DataFrame(rows).dropna(axis=1, how="all"), decimals=2, key="tests")


def crisis_section(records: Sequence[Record]) -> Section:
    """Who was shown crisis help and why, finished or not, and anyone whose answers called for it and got none."""
    rows = []
    for record in reversed(records):
        interview, instrument = record.interview, record.bank.instrument
        raised = {event.item: event.detail for event in interview.events if event.kind == "safety"}
        endorsed = {a.item: a.shown for a in interview.answers if endorses(instrument, a.item, a.point)}
        if reasons := endorsed | raised:
            why = "; ".join(f"{item}: {words}" if item else words for item, words in reasons.items())
            rows.append((person_id(record), record.name, _minute(interview.started), interview.crisis, why))
    table = pd.DataFrame(rows, columns=["Id", "Test", "Started (UTC)", "Help shown", "What they answered"])
    findings = []
    if missed := table["Test"][~table["Help shown"].astype(bool)].tolist():
        text = f"An earlier psycore did not know the safety item, and showed no help in {listed(missed)}."
        findings.append(Finding(text, "fail"))
    shown = len(table) - len(missed)
    return Section(
        "crisis_help",
        "Crisis help",
        f"Crisis help was shown in {counted(shown, 'test')}" if rows else "Nobody's answers called for crisis help",
        "psycore alerts nobody, and cannot catch every sign of risk. Follow your study's own safety protocol.",
        tuple(findings),
        tables=(Table("Crisis help", table, key="crisis_help"),) if rows else (),
    )


def _visit(record: Record) -> dict[str, object]:
    interview, enrolment = record.interview, record.interview.enrolment
    failed = sum(given != right for given, right in enrolment.checks.values())
    return {
        **enrolment.written,
        "test": record.name,
        "started": interview.started,
        "finished": bool(interview.completed),
        "seconds": seconds_taken(interview),
        **({"consent text": enrolment.consent} if enrolment.consent else {}),
        **({"attention checks failed": failed} if enrolment.checks else {}),
        "crisis help": interview.crisis,
    }


def _estimates(bank: ItemBank, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
    scores = np.array([_scores(bank, record) for record in records])
    return scores[:, 0], scores[:, 1]


def _scores(bank: ItemBank, record: Record) -> np.ndarray:
    """(theta and SE, constructs), with NaN for an unfinished test or a construct that has no answer."""
    interview, instrument = record.interview, bank.instrument
    measured = {instrument.construct_of[item] for item in interview.points} if interview.completed else set()
    unknown = (np.nan, np.nan)
    return np.array(
        [interview.estimates.get(t, unknown) if t in measured else unknown for t in instrument.construct_ids]
    ).T


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")
