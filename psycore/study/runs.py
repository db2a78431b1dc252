"""A study's runs: starting them in a process of their own, and bringing their respondents into the study."""

import json
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from psycore.collect.batch import Batch, Quote, batches, placed
from psycore.collect.identity import changed_items
from psycore.collect.lock import AlreadyRunningError, has_worker
from psycore.collect.personas import personal_columns
from psycore.collect.plan import RunPlan, digest
from psycore.collect.pricing import Caps
from psycore.collect.run import INTERRUPTED, Run
from psycore.errors import PsycoreError, counted, listed
from psycore.llm.caller import Attempt
from psycore.storage.database import storage_errors
from psycore.study.probe_results import store_probe
from psycore.study.processes import start_detached
from psycore.study.sample_list import with_people_named
from psycore.study.store import Study
from psycore.survey.responses import Responses

_LAUNCHING = threading.Lock()
_STOP_SECONDS = 20


def list_runs(study: Study) -> list[Run]:
    """The study's runs, the newest first. They stay where they were made, so a copied or imported study has none."""
    paths = (_folder(study) / f"{name}.sqlite" for name in reversed(study.documents("run")) if name.isalnum())
    return [Run(path) for path in paths if path.is_file()]


def list_batches(study: Study) -> list[Batch]:
    """The study's runs as they were started together, the newest first. Within a batch they are in order."""
    return [Batch(batch.runs[::-1]) for batch in batches(list_runs(study))]


def find_run(study: Study, run_id: str) -> Run | None:
    """The run with this `Run.id`, if the study has it and it can be read."""
    for run in list_runs(study):
        with suppress(PsycoreError):
            if run.id == run_id:
                return run
    return None


def sample_of(study: Study, run: Run) -> int | None:
    """The id of the sample that a run gave the study, unless it has been removed."""
    return study.sample_with_origin(run.setting("origin"))


def quote_runs(
    study: Study, plans: Sequence[RunPlan], respondents: int, *, pilots: Mapping[str, Attempt] = {}
) -> Quote:
    """What these plans would call and cost in this study, which may have paid for a part of them already."""
    places = placed(plans, list_runs(study), lambda plan: _folder(study) / f"{plan.id}.sqlite")
    return Quote.of(places, respondents, pilots=pilots)


def start_run(
    study: Study, plan: RunPlan, respondents: int, *, caps: Caps | None = None, concurrency: int | None = None
) -> Run:
    """Start collecting a sample for a study, in a process that outlives this one.

    A plan that the study already has goes on with that run, and never twice.

    Args:
        study: The study that gets the sample when the run ends.
        plan: Who is asked what, and how.
        respondents: How many respondents the run is to have in all.
        caps: The most to spend and to call, over every resume. By default they are set from the estimated cost.
        concurrency: How many calls may be in flight at once. By default, the provider's usual number.

    Returns:
        The run at once. Follow it with `status()`, and end it early with `pause()` or `stop()`.

    Raises:
        PsycoreError: If the endpoint lacks its key, the items have changed since the plan was made, a twin's person
            has been left out since then, or the run is already collecting with another size.
    """
    return start_quoted(study, quote_runs(study, [plan], respondents), caps=caps, concurrency=concurrency).runs[0]


def start_quoted(study: Study, quote: Quote, *, caps: Caps | None = None, concurrency: int | None = None) -> Batch:
    """Start or resume exactly what was quoted, in one background process.

    Asking for fewer respondents than have finished removes none from a sample.
    """
    for _, plan in quote.places:
        check_resumable(study, plan, quote.respondents)
    with _LAUNCHING:
        batch = Batch(tuple(Run(path) for path, _ in quote.places))
        if busy := [run for run in batch.runs if run.path.exists() and has_worker(run.path)]:
            if all(
                run.setting("batch") == batch.id and run.setting("respondents") == quote.respondents for run in busy
            ):
                return batch
            raise AlreadyRunningError(f"{busy[0].plan.name} is still collecting. Wait for it to end, or pause it.")
        with storage_errors(study.folder):
            _folder(study).mkdir(exist_ok=True)
        new = [run.path for run in batch.runs if not run.path.exists()]
        batch = quote.open(caps=caps, concurrency=concurrency)
        for run in batch.runs:
            if run.path in new:
                run.record(id=_free_id(study, run.plan.id))
            run.keep_finished()
            run.record(state="running", order=None, pace={})
            study.put_document("run", run.path.stem, json.dumps({"format": 1}))
        _launch(batch, {plan.endpoint.server: plan.endpoint.api_key for _, plan in quote.places})
    return batch


def check_resumable(study: Study, plan: RunPlan, respondents: int) -> None:
    """Refuse a plan that would ask an item as the study no longer has it, or send what must not be sent."""
    _check_people_remain(study, plan, respondents)
    # 0.2.0, whose runs are unconstrained, took every column of a persona table.
    if plan.personas and not plan.constrained and (personal := personal_columns(plan.personas)):
        raise PsycoreError(
            f"This run's personas hold personal data ({listed(personal)}), which it would send again. "
            "Collect a new sample from the same table: those columns are now left out."
        )
    if changed := changed_since(study, plan):
        raise PsycoreError(
            f"The wording or the options of {listed(changed)} have changed since this run began, and it would ask the "
            "old ones. Undo the change, or collect a new sample."
        )


def changed_since(study: Study, plan: RunPlan) -> list[str]:
    """The study's items that a plan asks in other words, or with other options."""
    return list(changed_items(plan, study.instrument, study.renames_since(plan.instrument).items))


def _check_people_remain(study: Study, plan: RunPlan, respondents: int) -> None:
    """Refuse to go on with twins whose people have since been excluded or removed, as those who withdraw are."""
    if not plan.twins or plan.twins.people is None:
        return
    people = next((sample for sample in study.samples() if sample.sample_id == plan.twins.people), None)
    if people is None:
        raise PsycoreError(
            f"These are twins of {plan.twins.people_name}, which is no longer in the study, so nothing more about its "
            "people is sent. To go on, restore it under Data."
        )
    persons = (plan.twins.by_number.get(number) for number in plan.numbers(respondents))
    if gone := sum(person is None or person.row not in people.answers.index for person in persons):
        raise PsycoreError(
            f"This would send facts about {counted(gone, 'person', 'people')} whom you have since left out of "
            f"{people.label}. Start the same twins again under Collect another sample: that leaves them out, and "
            "repeats no call."
        )


def recover_runs(study: Study) -> None:
    """Bring in the finished respondents of any worker that was killed. No model is called."""
    for run in list_runs(study):
        # A run that cannot be read, or no longer fits the questionnaire, says so on its own card or when resumed.
        with _LAUNCHING, suppress(PsycoreError):
            if run.setting("state") == "running" and run.status().state == "interrupted":
                deliver(study, run)
                run.record(state="interrupted", message=INTERRUPTED)


def stop_runs(study: Study) -> None:
    """Stop the study's runs and wait for their workers, since Windows cannot move a folder whose files are open."""
    deadline = time.monotonic() + _STOP_SECONDS
    # A damaged study or run, or one that another tab has just deleted, has no worker to wait for.
    with suppress(PsycoreError):
        working = [Run(path) for path in _folder(study).glob("*.sqlite") if has_worker(path)]
        for run in working:
            run.stop()
        while any(has_worker(run.path) for run in working) and time.monotonic() < deadline:
            time.sleep(0.05)


def delete_run(study: Study, run: Run) -> None:
    """Delete a run's prompts and replies. Its sample stays in the study, and no later run replaces it."""
    run.delete()
    study.delete_document("run", run.path.stem)


def answers_of(study: Study, run: Run) -> Responses:
    """A run's respondents with all that they were asked, under the ids that the study now has."""
    items, constructs = study.renames_since(run.plan.instrument)
    return run.responses(run.plan.instrument.renamed(items=items, constructs=constructs), items)


def deliver(study: Study, run: Run) -> None:
    """Put the finished respondents in the study. The sample that the run gave before grows by the new ones."""
    if not len(sample := run.responses(study.instrument, study.renames_since(run.plan.instrument).items)):
        return
    if (twins := run.plan.twins) and (people := study.labels().get(twins.people or 0)):
        sample = replace(sample, provenance=with_people_named(sample.provenance, people))
    if run.plan.probe:
        store_probe(study, sample)
    else:
        study.add_sample(sample, origin=run.setting("origin"))


def _launch(batch: Batch, keys: Mapping[str, str]) -> None:
    """Start the worker, and wait until it holds the locks. Keys go down a pipe, so they are in no file or command."""
    job = json.dumps({"files": [str(run.path.resolve()) for run in batch.runs], "keys": keys})
    worker = start_detached(
        "psycore.study.run_worker", secret=f"{job}\n", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert worker.stdout
    # A worker that died at once shows as interrupted.
    with worker.stdout, suppress(OSError):
        # A line, and not the pipe's end: the launcher of a Windows virtual environment keeps the pipe open.
        worker.stdout.readline()


def _free_id(study: Study, run_id: str) -> str:
    """An id that no sample has, since probes find their sample by it. A deleted run may have left one behind."""
    taken = {run for stored in study.stored_samples() for run in set(stored.responses.meta.get("run", ()))}
    while f"run-{run_id}" in taken:
        run_id = digest(run_id)
    return run_id


def _folder(study: Study) -> Path:
    return study.folder / "runs"
