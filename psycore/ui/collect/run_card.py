"""A batch of runs on screen: its progress, its controls and its answers so far."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import pandas as pd
import streamlit as st

from psycore.collect.batch import Batch, Quote, combined
from psycore.collect.plan import RunPlan
from psycore.collect.progress import reliability_so_far, status_line
from psycore.collect.run import MAX_RESPONDENTS, Run, State, Status
from psycore.errors import PsycoreError, counted, listed
from psycore.figures.naming import named
from psycore.llm.privacy import where_text_goes
from psycore.results import Chart
from psycore.results import Status as Verdict
from psycore.results.formatting import csv_text
from psycore.storage.cache import cached
from psycore.study.runs import answers_of, check_resumable, delete_run, deliver, list_batches, sample_of, start_quoted
from psycore.study.store import Study
from psycore.survey.collection import collection_record
from psycore.survey.description import distributions_section
from psycore.survey.quoting import Naming
from psycore.survey.sample_csv import sample_csv
from psycore.ui.buttons import action_button
from psycore.ui.collect.people import ALLOWED
from psycore.ui.collect.quote import edit_caps
from psycore.ui.collect.run_log import show_log
from psycore.ui.frame import errors_shown, guarded
from psycore.ui.navigation import link
from psycore.ui.providers import with_key
from psycore.ui.sections import download, show_chart, status_badge
from psycore.ui.text import literal

_STATES: dict[State, tuple[Verdict, str]] = {
    "ready": ("info", "Not started"),
    "running": ("info", "Collecting"),
    "paused": ("caution", "Paused"),
    "stopped": ("caution", "Stopped"),
    "capped": ("caution", "Reached its cap"),
    "failed": ("fail", "Failed"),
    "interrupted": ("caution", "Interrupted"),
    "finished": ("pass", "Finished"),
}


def is_probe(batch: Batch) -> bool:
    """Whether it asks a sample again. A run that cannot be read counts as none, so that its error shows."""
    try:
        return batch.runs[0].plan.probe is not None
    except PsycoreError:
        return False


def show_run(study: Study, run: Run, *, pictures: bool = True) -> None:
    """The card of the batch that holds this run."""
    show_batch(study, next(batch for batch in list_batches(study) if run in batch.runs), pictures=pictures)


def show_batch(study: Study, batch: Batch, *, pictures: bool = True) -> None:
    """A card that keeps itself up to date, and reruns the page when the work ends."""
    with st.container(border=True), errors_shown():
        try:
            statuses = [run.status() for run in batch.runs]
        except PsycoreError as error:
            st.error(literal(error))
            if len(batch.runs) == 1:
                action_button("Delete this run", lambda: delete_run(study, batch.runs[0]), key=f"{batch.id}-damaged")
            return
        if combined(statuses).state == "running":
            st.fragment(_live, run_every=1)(study, batch, pictures)
            return
        _progress(study, batch, statuses)
        row = _controls(study, batch, statuses)
        place = 0
        if len(batch.runs) > 1:
            titles = _titles(study, batch)
            options = {"format_func": titles.__getitem__, "key": f"{batch.id}-cell"}
            place = st.selectbox("Look into", range(len(titles)), **options)  # type: ignore[call-overload]
            row = st.container(horizontal=True, vertical_alignment="center")
        run, status = batch.runs[place], statuses[place]
        if not run.plan.probe:
            with row:
                _results(study, run, status)
            _pictures(study, run, status, shown=pictures and len(batch.runs) == 1)
        show_log(study, run, status)


def _live(study: Study, batch: Batch, pictures: bool) -> None:
    if not all(run.path.exists() for run in batch.runs):
        st.rerun()
    statuses = [run.status() for run in batch.runs]
    if (status := combined(statuses)).state != "running":
        st.rerun()
    _progress(study, batch, statuses)
    with st.container(horizontal=True, vertical_alignment="center"):
        pause, stop = "Lets the calls in flight finish.", "Ends at once. You can still resume."
        st.button("Pause", icon=":material/pause:", help=pause, on_click=guarded(batch.pause), key=f"{batch.id}-pause")
        st.button("Stop", icon=":material/stop:", help=stop, on_click=guarded(batch.stop), key=f"{batch.id}-stop")
        here = all(run.plan.endpoint.kind.in_process for run in batch.runs)
        pace = "" if here else f"Calls at once: {status.concurrency}. Cap: {status.caps}."
        st.caption(literal(f"{status.message} {pace} The run goes on if you leave this page.".strip()))
    if len(batch.runs) == 1 and not is_probe(batch):
        _pictures(study, batch.runs[0], status, shown=pictures)


def _titles(study: Study, batch: Batch) -> list[str]:
    """Each run by its sample's name, which no other sample has. Until it has one, by its plan and its seed."""
    labels = study.labels()
    return [
        labels[sample] if (sample := sample_of(study, run)) else f"{run.plan.name}, seed {run.plan.seed}"
        for run in batch.runs
    ]


def _progress(study: Study, batch: Batch, statuses: Sequence[Status]) -> None:
    status, titles, plan = combined(statuses), _titles(study, batch), batch.runs[0].plan
    title = titles[0] if len(titles) == 1 else counted(len(titles), "probe" if plan.probe else "sample")
    if len(titles) > 1 and plan.cell:
        title += f" that differ in {listed(plan.cell.factors)}"
    gaps = status.state == "finished" and status.missing
    badge = status_badge("caution", "Finished, with gaps") if gaps else status_badge(*_STATES[status.state])
    st.markdown(f"**{literal(title)}** {badge}")
    st.progress(min(status.done, 1.0), text=literal(status_line(status)))
    if len(titles) > 1:
        rows = [
            {"Sample": name, "Respondents": f"{each.finished:,} of {each.respondents:,}", "Calls": each.calls}
            | {"Answers missing": each.missing}
            for name, each in zip(titles, statuses, strict=True)
        ]
        st.dataframe(pd.DataFrame(rows), hide_index=True)


def _controls(study: Study, batch: Batch, statuses: Sequence[Status]) -> st.delta_generator.DeltaGenerator:
    """Returns the row that holds them."""
    status, plan = combined(statuses), batch.runs[0].plan
    for message, failed in dict.fromkeys((each.message, each.state == "failed") for each in statuses if each.message):
        (st.error if failed else st.warning)(literal(message))
    row, size = st.container(horizontal=True, vertical_alignment="center"), max(each.respondents for each in statuses)
    if status.state != "finished" or status.missing:
        label = "Resume" if status.state != "finished" else "Ask again for the missing"
        with row.popover(label, icon=":material/play_arrow:", type="primary", key=f"{batch.id}-resuming"):
            _resume(study, batch, status, size, key=f"{batch.id}-resume")
    room = (len(plan.twins.persons) if plan.twins else MAX_RESPONDENTS) - size
    if status.state == "finished" and not plan.probe and room > 0:
        with row.popover("Add respondents", icon=":material/group_add:", key=f"{batch.id}-adding"):
            label = "How many more" + " for each sample" * (len(statuses) > 1)
            more = st.number_input(label, 1, room, min(100, room), 50, key=f"{batch.id}-more")
            _resume(study, batch, status, size + more, key=f"{batch.id}-add", added=more)
    return row


def _resume(study: Study, batch: Batch, status: Status, respondents: int, *, key: str, added: int = 0) -> None:
    """The price of going on, any change of the cap in words, the keys, and the button."""
    plans = [run.plan for run in batch.runs]
    try:
        for plan in plans:
            check_resumable(study, plan, respondents)
    except PsycoreError as error:
        st.info(literal(error))
        return
    servers = {plan.endpoint.server: plan.endpoint for plan in plans}
    keys = {server: with_key(endpoint, key=f"{key}-{server}").api_key for server, endpoint in servers.items()}
    plans = [replace(plan, endpoint=replace(plan.endpoint, api_key=keys[plan.endpoint.server])) for plan in plans]
    quote = Quote.of([(run.path, plan) for run, plan in zip(batch.runs, plans, strict=True)], respondents)
    st.caption(literal(f"{quote.total}.".capitalize()))
    allowed = not plans[0].twins or _confirm_twins(plans, added, key=f"{key}-consent-{respondents}")
    grows = status.state in ("capped", "finished")
    caps = edit_caps(status.caps.at_least(quote.needed) if grows else status.caps, key=f"{key}-{status.calls}")
    if caps != status.caps:
        st.markdown(literal(f"This changes the cap from {status.caps} to {caps}."))
    label = "Raise the cap and go on" if status.caps.at_least(caps) != status.caps else "Go on"
    action_button(
        label, lambda: start_quoted(study, quote, caps=caps), type="primary", key=f"{key}-go", disabled=not allowed
    )


def _confirm_twins(plans: Sequence[RunPlan], added: int, *, key: str) -> bool:
    """Say where the twins' facts go. The tick that began the run covered nobody who is `added` to it."""
    routes = literal(" ".join(dict.fromkeys(where_text_goes(plan.endpoint) for plan in plans)))
    if not added or all(plan.endpoint.provider == "simulated" for plan in plans):
        st.caption(routes)
        return True
    more = counted(added, "more person", "more people")
    return st.checkbox(f"Send the same facts about {more}. {ALLOWED}", help=routes, key=key)


def _results(study: Study, run: Run, status: Status) -> None:
    if not status.finished:
        return
    if sample_of(study, run):
        if set() < set(run.plan.instrument.construct_of) <= set(run.plan.script.forms):
            link("validity", "See its validity")
        if run.plan.twins:
            link("compare", "Twins beside their people", view="Twins")
        if run.plan.cell:
            link("compare", "What made a difference", icon="science", view="Experiment")
        link("compare", "Is it real?", icon="psychology_alt", view="Is it real?")
    else:
        help_text = "Its sample is not in the study. The run still has the answers, so this costs nothing."
        action_button("Add its sample to the study", lambda: deliver(study, run), key=f"{run.id}-add", help=help_text)
    name = run.plan.name
    download(
        "Answers", lambda: sample_csv(answers_of(study, run)).encode("utf-8-sig"), name, ".csv", key=f"{run.id}-csv"
    )
    if run.plan.asking in ("logprobs", "stated"):
        name = f"{name} distributions"
        download("Distributions", lambda: csv_text(_distributions(study, run)), name, ".csv", key=f"{run.id}-shares")


def _distributions(study: Study, run: Run) -> pd.DataFrame:
    return run.distributions().replace({"item": dict(study.renames_since(run.plan.instrument).items)})


def _pictures(study: Study, run: Run, status: Status, *, shown: bool) -> None:
    fold = st.expander("The answers so far", expanded=shown, key=f"{run.id}-pictures", on_change="rerun")
    if not fold.open:
        return
    # While a long run grows, its pictures are redrawn only when the first two figures of its size change.
    size = f"about {status.finished:.2g}" if status.state == "running" else (status.finished, status.calls)
    if not (charts := _charts(study, run, (run.setting("created"), size, study.instrument)) if status.finished else []):
        fold.caption("Pictures appear when the first respondents have answered.")
        return
    for number, (column, chart) in enumerate(zip(fold.columns([3, 2]), charts, strict=False)):
        with column:
            show_chart(chart, study.colours(), key=f"{run.id}-chart-{number}")


@cached
def _charts(study: Study, run: Run, version: Hashable) -> list[Chart]:
    if not len(sample := answers_of(study, run)):
        return []
    if (record := collection_record(sample)) and record.twins:
        sample = sample.without(set(sample.instrument.items) - set(record.twins.predicted))
    answers = named(distributions_section(sample), Naming(sample.instrument)).charts[:1]
    return [chart for chart in (*answers, reliability_so_far(sample)) if chart]
