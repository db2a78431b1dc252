"""What came back: the cohort report, the export, each person's test, and who needed crisis help."""

from dataclasses import replace
from functools import partial

import streamlit as st

from psycore.agent.archive import TESTS, Archive, Record, short_name
from psycore.errors import counted
from psycore.fielding.admission import delete_test
from psycore.fielding.cohorts import Cohort, cohorts, person_id, recalibrated, sample_origin, update_samples
from psycore.fielding.log import log_section, report_sections, transcript_section
from psycore.fielding.results import arrivals_table, cohort_report, cohort_sections, crisis_section, export_table
from psycore.irt.bank import ItemBank
from psycore.results.formatting import csv_text
from psycore.study.banks import add_bank
from psycore.study.store import Study
from psycore.study.takers import studies_holding
from psycore.ui.bank_picker import select_bank
from psycore.ui.buttons import action_button
from psycore.ui.field.views import NEW_LINK, open_view
from psycore.ui.frame import errors_shown, select_study
from psycore.ui.kept_widgets import kept
from psycore.ui.navigation import link
from psycore.ui.sections import download, show_findings, show_section, show_table
from psycore.ui.text import literal


def show_results(study: Study | None) -> None:
    """One cohort of the study's takers."""
    records, damaged = Archive(study).contents() if study else ([], [])
    for key in damaged:
        assert study
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(f"Test {short_name(key)} is damaged, or comes from a later psycore, so it is left out.")
            action_button("Remove", partial(_delete, study, key), key=f"damaged-{key}", icon=":material/delete:")
    if not (study and records):
        _nothing_yet(study)
        return
    refusals, by_id = update_samples(study), {cohort.id: cohort for cohort in reversed(cohorts(records))}
    cohort = next(iter(by_id.values()))
    if len(by_id) > 1:
        names = {key: f"{each.name}: {counted(len(each.records), 'test')}" for key, each in by_id.items()}
        cohort = by_id[kept(st.selectbox, "Cohort", list(names), format_func=names.get, key=f"cohort-{study.id}")]
    views = {"Summary": _summary, "People": _people, "Crisis help": _crisis, "Log": _log, "Recalibrate": _recalibrate}
    with st.container(horizontal=True, vertical_alignment="center"):
        choose = partial(st.segmented_control, required=True, label_visibility="collapsed")
        view = kept(choose, "Show", list(views), start="Summary", key="field-results")
        st.space("stretch")
        _downloads(study, cohort)
    if view == "Summary":
        _sample_note(study, cohort, refusals.get(cohort.id, ""))
    with errors_shown():
        views[view](study, cohort)


def _nothing_yet(study: Study | None) -> None:
    st.info("Nobody has answered in this study yet. Open a link, and send it to people.", icon=":material/lightbulb:")
    st.button("Set up a link", on_click=open_view, args=(NEW_LINK,))
    for other in studies_holding(TESTS):
        if other != study:
            label = literal(f"See the tests in {other.name}")
            st.button(label, key=f"open-{other.id}", on_click=select_study, args=(other,), type="tertiary")


def _downloads(study: Study, cohort: Cohort) -> None:
    def table() -> bytes:
        return csv_text(export_table(study, cohort)).encode("utf-8-sig")

    label = "Answers and scores" if isinstance(cohort.test, ItemBank) else "Answers"
    download(label, table, f"{cohort.test.label} {label.lower()}", ".csv", key=f"export-{cohort.id}")
    report = partial(cohort_report, study, cohort)
    download("Cohort report", report, f"{cohort.test.label} cohort", ".html", key=f"report-{cohort.id}")


def _sample_note(study: Study, cohort: Cohort, refusal: str) -> None:
    if refusal:
        st.caption(literal(refusal))
    elif sample_id := study.sample_with_origin(sample_origin(cohort.id)):
        with st.container(horizontal=True, vertical_alignment="center"):
            name = literal(study.labels()[sample_id])
            st.caption(
                f"The finished tests are this study's sample **{name}**, which grows with them.", width="content"
            )
            link("screening")
            # Validity needs every item, and a short form or an adaptive test leaves some unasked.
            items = len(study.instrument.items)
            if any(len(record.interview.answers) >= items for record in cohort.finished):
                link("validity")


def _summary(study: Study, cohort: Cohort) -> None:
    participation, *scores = cohort_sections(study, cohort)
    show_section(replace(participation, tables=()) if scores else participation)
    for section in scores:
        show_section(section)
        show_table(participation.tables[0], key="participation")


def _people(study: Study, cohort: Cohort) -> None:
    show_table(arrivals_table(cohort.records), key="tests")
    by_key = {record.key: record for record in reversed(cohort.records)}
    names = {key: _described(record) for key, record in by_key.items()}
    left, right = st.columns([3, 1], vertical_alignment="bottom")
    # With nobody chosen for the researcher, a deletion leaves no other person's Delete under the pointer.
    choose = partial(left.selectbox, index=None, placeholder="Choose a person to see their test")
    if (key := kept(choose, "One test", list(names), format_func=names.get, key=f"taken-{cohort.id}")) not in by_key:
        return
    record = by_key[key]
    with right.popover("Delete", icon=":material/delete:", key=f"delete-{key}"):
        st.markdown(f"Delete the test of {literal(person_id(record))} for good? Their id can then start again.")
        action_button("Delete it", partial(_delete, study, key), key=f"delete-{key}-sure", type="primary")
    transcript, report = st.columns(2, gap="large")
    with transcript:
        show_section(transcript_section(record))
    with report:
        for section in report_sections(record):
            if section.key != "answers":
                show_section(replace(section, tables=()), key=f"one-{section.key}")
        if not record.interview.completed:
            st.info("This test is not finished, so it has no report.")


def _crisis(_: Study, cohort: Cohort) -> None:
    show_section(crisis_section(cohort.records))


def _log(_: Study, cohort: Cohort) -> None:
    show_section(log_section(cohort.records))


def _recalibrate(study: Study, cohort: Cohort) -> None:
    people = f"**{counted(len(cohort.finished), 'person', 'people')}** finished."
    if isinstance(cohort.test, ItemBank):
        st.markdown(f"{people} Their answers can update the items: a few move them a little, and hundreds take over.")
    else:
        st.markdown(f"{people} Their answers can calibrate these items, for scores, a short form or an adaptive test.")

    def saved(bank: ItemBank) -> None:
        select_bank(study, f"study:{bank.name}")
        st.session_state[f"recalibrated-{cohort.id}"] = bank

    action_button(
        "Save as a new bank",
        lambda: add_bank(study, recalibrated(study, cohort)),
        key=f"recalibrate-{cohort.id}",
        then=saved,
        doing="Calibrating",
        type="primary",
    )
    if bank := st.session_state.get(f"recalibrated-{cohort.id}"):
        st.success(literal(f"Saved {bank.label}. Open links keep the bank that they began with."))
        show_findings(bank.findings)
        link("adaptive")


def _delete(study: Study, key: str) -> None:
    delete_test(study, key)
    update_samples(study)


def _described(record: Record) -> str:
    interview = record.interview
    parts = (interview.enrolment.participant, record.name, f"{interview.started[:16].replace('T', ' ')} UTC")
    return " · ".join(filter(None, parts))
