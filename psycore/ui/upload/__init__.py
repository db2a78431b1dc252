"""The upload page: a raw export in, a sample in a study out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce

import streamlit as st

from psycore.errors import PsycoreError
from psycore.study.store import Study
from psycore.survey.instrument import Instrument
from psycore.survey.reading.cells import MAX_BYTES
from psycore.survey.reading.columns.column_map import ColumnMap
from psycore.survey.reading.columns.roles import column_map
from psycore.survey.reading.files.sources import SUFFIXES
from psycore.survey.reading.options import Question
from psycore.survey.reading.sample import SampleReading, read_sample
from psycore.ui.frame import heading
from psycore.ui.messages import show_error
from psycore.ui.sections import status_badge
from psycore.ui.text import literal
from psycore.ui.upload.columns import show_columns
from psycore.ui.upload.destination import offer_saving
from psycore.ui.upload.details import show_points, show_rows, show_summary
from psycore.ui.upload.draft import Draft, current_draft, discard, take_up, waiting_drafts
from psycore.ui.upload.questionnaire import QUESTIONNAIRE_SUFFIXES, choose_questionnaire
from psycore.ui.upload.questions import ask, offer_encodings


def show() -> None:
    """Draw the page."""
    study = heading("Upload a survey", "Just as it was exported.")
    draft = current_draft()
    if draft is None:
        _offer_upload()
        return
    _show_file(draft)
    offer_encodings(draft)
    with _questions_asked(draft):
        ready, instrument = choose_questionnaire(draft, study)
        if ready:
            _review(draft, instrument, study)


def _review(draft: Draft, instrument: Instrument | None, study: Study | None) -> None:
    """The column map stays on screen while a question is open, since a change to it may be the answer."""
    options, reading = replace(draft.options, changes=()), None

    def first_map() -> ColumnMap:
        return _with_the_studys_id(column_map(draft.file, instrument, options), study)

    inputs = instrument, study and study.id
    first = draft.once("Looking at the columns", (inputs, options), first_map)
    columns = draft.once(
        "Changing the columns", (first, draft.options), lambda: reduce(ColumnMap.applied, draft.options.changes, first)
    )
    with _questions_asked(draft):
        reading = draft.once("Reading the answers", columns, lambda: read_sample(columns))
        show_summary(reading)
    _show_tabs(draft, columns, reading)
    if reading:
        offer_saving(draft, columns, reading.responses, study)


def _show_tabs(draft: Draft, columns: ColumnMap, reading: SampleReading | None) -> None:
    names = [f"Columns ({len(columns.columns):,})", "Labels and points", "Rows"]
    of_columns, of_points, of_rows = st.tabs(names, key=draft.key("tabs"), on_change="rerun")
    with of_columns:
        show_columns(draft, columns, reading.responses if reading else None)
    if of_points.open:
        with of_points:
            show_points(draft, reading)
    if of_rows.open:
        with of_rows:
            show_rows(draft, columns, reading)


def _with_the_studys_id(columns: ColumnMap, study: Study | None) -> ColumnMap:
    """Twins and later waves are paired by the id that the study's samples have already."""
    if study and columns.known == study.instrument:
        names = {str(each.ids.name).casefold() for each in study.samples() if each.ids is not None}
        for each in columns.columns:
            if each.role != "item" and each.column.name.casefold() in names:
                return columns.changed(each.column.number, role="id")
    return columns


@contextmanager
def _questions_asked(draft: Draft) -> Iterator[None]:
    try:
        yield
    except Question as question:
        ask(draft, question)
    except PsycoreError as error:
        show_error(error)


def _offer_upload() -> None:
    for waiting in waiting_drafts():
        _show_file(waiting, resumable=True)

    def begin() -> None:
        files = [(each.name, each.getvalue()) for each in st.session_state["upload-file"]]
        defining = [each for each in files if each[0].lower().endswith(QUESTIONNAIRE_SUFFIXES)]
        for name, content in (each for each in reversed(files) if each not in defining):
            take_up(Draft(name, content, questionnaire=next(iter(defining), None)))

    if st.file_uploader(
        "Your survey's answers",
        type=[*SUFFIXES, *QUESTIONNAIRE_SUFFIXES],
        accept_multiple_files=True,
        max_upload_size=MAX_BYTES // 10**6,
        label_visibility="collapsed",
        key="upload-file",
        on_change=begin,
    ):
        st.info("That file describes the questions. Now add the export of the answers.", icon=":material/add:")
    st.markdown(
        "Exports from Qualtrics, Google Forms, SurveyMonkey, Microsoft Forms, LimeSurvey, REDCap, jsPsych and MTurk "
        "need no cleaning, nor do Excel, SPSS and Stata files. You will see every column before anything is saved.\n\n"
        "From Qualtrics, drop the survey's **.qsf** in with the answers: it has the wording, labels and conditions."
    )
    st.caption("Names, e-mail and IP addresses, coordinates and free text are dropped, and never stored.")


def _show_file(draft: Draft, *, resumable: bool = False) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f":material/description: **{literal(draft.name)}** {status_badge('caution', 'Not saved yet')}",
            help="The file and your choices wait here until psycore stops. The file itself is never stored.",
        )
        st.space("stretch")
        if resumable:
            st.button("Go on with it", type="primary", key=draft.key("resume"), on_click=take_up, args=(draft,))
        elif len(draft.history) > 1:
            st.button("Undo my last choice", icon=":material/undo:", key=draft.key("undo"), on_click=draft.undo)
        st.button("Discard this upload", key=draft.key("discard"), on_click=discard, args=(draft,))
