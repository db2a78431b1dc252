"""Who answered and how, and choosing whether to leave anyone out."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from psycore.analyses.catalogue import entry_called
from psycore.analyses.entry import Entry
from psycore.analyses.inputs import Inputs
from psycore.errors import PsycoreError, counted, listed
from psycore.results import Table
from psycore.study.screening import screening_rules, set_screening_rules
from psycore.study.store import StoredSample, Study
from psycore.survey.attention import answer_labels
from psycore.survey.description import respondent_names
from psycore.survey.screening import REASONS, Rules, Screening, screen, screening_section
from psycore.ui.analyses import show_tabs
from psycore.ui.buttons import action_button
from psycore.ui.cached_work import computed
from psycore.ui.frame import empty, guarded
from psycore.ui.kept_widgets import kept
from psycore.ui.sections import show_section, show_table
from psycore.ui.settings import stored_widget
from psycore.ui.text import literal

_BY_HAND = "Chosen one by one"
_VIEWS = ("screening", "demographics", "distributions", "missing")


def show_screening(study: Study) -> None:
    """One sample's careless answers, demographics, distributions and missing answers."""
    samples = {stored.id: stored for stored in study.stored_samples()}
    if not samples:
        empty(
            "This study has no answers yet. Upload a survey, or have LLMs answer the questionnaire.",
            "upload",
            "collect",
        )
    chosen = next(iter(samples))
    if len(samples) > 1:
        labels = {sample_id: stored.responses.label for sample_id, stored in samples.items()}
        key = f"screening-sample-{study.id}"
        chosen = kept(st.selectbox, "Sample", list(labels), format_func=labels.get, key=key, width=420)
    analysed = tuple(sample for sample in study.samples() if sample.sample_id == chosen)

    def flags(entry: Entry, inputs: Inputs) -> None:
        _flags(study, samples[chosen])

    inputs = Inputs(study.name, analysed, colours=tuple(study.colours().items()))
    show_tabs([entry_called(key) for key in _VIEWS], inputs, {"screening": flags}, key="answers")


def _flags(study: Study, stored: StoredSample) -> None:
    key, rules = f"screening-{study.id}-{stored.id}", screening_rules(study, stored.id)
    screening = computed("Screening", screen, stored.responses, rules)
    names = respondent_names(stored.responses, ids=True)
    results, choices = st.columns([2, 1], gap="large")
    with results:
        show_section(computed("Screening", screening_section, screening, True), study.colours())
    with choices.container(border=True):
        left = len(stored.responses) - len(stored.excluded)
        st.markdown(f"**{left:,} of {len(stored.responses):,} are analysed**")
        if not left:
            st.warning("Everybody is left out, so nothing can be analysed. Untick a reason, or change the rules.")
        st.caption("Nobody is left out unless you choose so, and unticking brings them back.")
        for reason in screening.flags:
            _exclusion(study, stored, screening, reason, key)
        _by_hand(study, stored, names, key)
        with st.expander("Change the rules"):
            _rules(study, stored, rules, key)
    if stored.excluded:
        with results.expander(f"The {counted(len(stored.excluded), 'respondent')} left out"):
            rows = [(names.get(row), "; ".join(reasons)) for row, reasons in sorted(stored.excluded.items())]
            table = Table(f"Left out of {stored.responses.label}", pd.DataFrame(rows, columns=[names.name, "Why"]))
            show_table(table, key=f"{key}-out")


def _out(stored: StoredSample, reason: str) -> set[int]:
    return {row for row, reasons in stored.excluded.items() if reason in reasons}


def _exclusion(study: Study, stored: StoredSample, screening: Screening, reason: str, key: str) -> None:
    words, flagged = REASONS[reason], screening.flagged(reason)
    out, key = _out(stored, words), f"{key}-{reason}"
    stored_widget(
        bool(out),
        lambda ticked: study.exclude(stored.id, flagged if ticked else (), words),
        st.checkbox,
        f"Leave out: {words.lower()} ({len(out) or len(flagged):,})",
        disabled=flagged.empty and not out,
        key=key,
    )
    if out and out != set(flagged):
        label = f"{len(flagged):,} are flagged now: leave those out instead"
        st.button(label, key=f"{key}-again", on_click=guarded(lambda: study.exclude(stored.id, flagged, words)))


def _by_hand(study: Study, stored: StoredSample, names: pd.Series, key: str) -> None:
    by = {"Respondent": "number", "Row in the file": "row in the file"}.get(str(names.name), str(names.name))
    example = ", ".join(names.iloc[3:5])

    def save(text: str) -> None:
        rows = dict(zip(names, names.index, strict=True))
        parts = (part.strip() for part in text.split(","))
        typed = [name for part in parts for name in ([part] if part in rows else part.split())]
        if unknown := [name for name in typed if name not in rows]:
            raise PsycoreError(
                f"No respondent has the {by} {listed(unknown, last='or')}. They go from {names.iloc[0]} to "
                f"{names.iloc[-1]}. Type them with commas between."
            )
        study.exclude(stored.id, {rows[name] for name in typed}, _BY_HAND)

    shown = ", ".join(names[names.index.isin(_out(stored, _BY_HAND))])
    stored_widget(
        shown, save, st.text_input, f"Leave out by {literal(by)}", placeholder=f"Such as {example}", key=f"{key}-hand"
    )


def _rules(study: Study, stored: StoredSample, rules: Rules, key: str) -> None:
    with st.form(f"{key}-rules", border=False):
        seconds = st.number_input("Fewest seconds a question", 0.0, 600.0, float(rules.seconds_per_item), 0.5)
        missing = st.number_input("Most questions skipped, in percent", 0, 100, round(100 * rules.most_missing))
        expected = []
        for name, answer in rules.right_answers(stored.responses).items():
            labels = answer_labels(stored.responses, name)
            labels.setdefault(answer, str(answer))
            label, index = f"Right answer to: {literal(name)}", list(labels).index(answer)
            expected.append((name, st.selectbox(label, list(labels), index, format_func=labels.__getitem__)))
        changed = replace(rules, seconds_per_item=seconds, most_missing=missing / 100, expected=tuple(expected))
        action_button(
            "Apply", partial(set_screening_rules, study, stored.id, changed), key=f"{key}-apply", submits=True
        )
