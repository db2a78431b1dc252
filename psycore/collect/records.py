"""Reading a run's file: its sample, the distributions behind its answers, and its log of calls."""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from psycore.collect.answer_forms import AnswerForm
from psycore.collect.database import among
from psycore.collect.identity import changed_items, matched_items
from psycore.collect.plan import RunPlan
from psycore.collect.provenance import provenance
from psycore.errors import PsycoreError
from psycore.llm.provider import Request
from psycore.storage.database import read_setting
from psycore.survey.formats import Scale
from psycore.survey.instrument import Instrument
from psycore.survey.items import Item
from psycore.survey.responses import Responses

CHANGED = "The questionnaire's items or scales have changed since this run began"


def sample(
    db: sqlite3.Connection, plan: RunPlan, numbers: Sequence[int], instrument: Instrument, renamed: Mapping[str, str]
) -> Responses:
    """The respondents among `numbers` who have finished, under the ids that `instrument` gives their items.

    Those for whom the model answered nothing are left out, and counted in the provenance.
    """
    ids, instrument = _item_ids(plan, instrument, renamed)
    finished = dict(db.execute(f"SELECT id, persona FROM respondents WHERE finished AND {among('id', numbers)}"))
    given = {n for (n,) in db.execute("SELECT DISTINCT respondent FROM cells WHERE answer IS NOT NULL AND NOT seeded")}
    row_of = {number: row for row, number in enumerate(n for n in numbers if n in finished and n in given)}
    column_of = {item: instrument.item_ids.index(now) for item, now in ids.items()}
    forms = {item: AnswerForm.of(instrument, now) for item, now in ids.items()}
    answers, expected = np.full((2, len(row_of), len(instrument.items)), np.nan)
    orders: list[list[str]] = [[] for _ in row_of]
    missing: Counter[str] = Counter()
    cells = "SELECT respondent, item, said, answer, reason, distribution FROM cells ORDER BY respondent, step"
    for number, item, said, answer, reason, distribution in db.execute(cells):
        if (row := row_of.get(number)) is None:
            continue
        orders[row].append(ids.get(item, ""))
        if item in ids and answer is not None:
            # A key may have been corrected since, which costs no call.
            answers[row, column_of[item]] = forms[item].score(said) if forms[item].is_marked else answer
            if distribution and isinstance(forms[item].stored, Scale):
                shares = json.loads(distribution).items()
                expected[row, column_of[item]] = sum((forms[item].score(one) or 0) * share for one, share in shares)
        elif item in ids and reason:
            missing[reason] += 1
    index = pd.Index(list(row_of), dtype="int64")
    meta = _meta(plan, f"run-{read_setting(db, 'id')}", index, orders)
    means = pd.DataFrame(expected, index, instrument.item_ids).dropna(axis=1, how="all").add_prefix("expected:")
    facts = {"respondents": len(index), "missing": dict(missing)}
    if silent := len(finished) - len(index):
        facts["excluded"] = {"answered nothing": silent}
    return Responses(
        instrument,
        pd.DataFrame(answers, index, instrument.item_ids),
        name=plan.name,
        provenance=provenance(db, plan, ids, facts),
        groups=_groups(plan, instrument, pd.DataFrame([json.loads(finished[n]) for n in index], index)),
        meta=meta.join(means),
        ids=_person_ids(plan, index),
    )


def distributions(db: sqlite3.Connection) -> pd.DataFrame:
    """A row for each respondent, item and option, with the probability that the model gave it."""
    query = """SELECT respondent, item, CAST(key AS INTEGER), value FROM cells, json_each(distribution)
        ORDER BY respondent, step"""
    return pd.DataFrame(db.execute(query).fetchall(), columns=["respondent", "item", "option", "probability"])


def calls(db: sqlite3.Connection, plan: RunPlan, *, failed_only: bool, start: int, count: int | None) -> pd.DataFrame:
    """A part of the log, with each call's whole prompt as JSON messages."""
    found = db.execute(
        "SELECT * FROM calls WHERE error IS NOT NULL OR NOT ? ORDER BY id LIMIT ? OFFSET ?",
        (failed_only, -1 if count is None else count, start),
    )
    columns, rows = [column[0] for column in found.description], found.fetchall()
    has_history = plan.method != "independent" and plan.asking != "whole"

    @lru_cache(maxsize=2048)
    def conversation(respondent: int) -> tuple[str, list[tuple[int, int, str, str]]]:
        (system,) = db.execute("SELECT system FROM respondents WHERE id = ?", (respondent,)).fetchone()
        turns = "SELECT step, call, question, said FROM cells WHERE respondent = ? AND said IS NOT NULL ORDER BY step"
        return system, db.execute(turns, (respondent,)).fetchall() if has_history else []

    def prompt(call: Mapping[str, Any]) -> str:
        system, turns = ("", []) if call["respondent"] is None else conversation(call["respondent"])
        history = tuple((text, said) for step, by, text, said in turns if step < call["step"] and by < call["id"])
        return json.dumps(Request(call["question"], system, history).messages, ensure_ascii=False)

    log = pd.DataFrame(rows, columns=columns)
    log["prompt"] = [prompt(dict(zip(columns, row, strict=True))) for row in rows]
    whole = ["respondent", "step", *(column for column in columns if column.endswith("_tokens"))]
    whole += ["answer"] * bool((log["answer"].dropna() % 1 == 0).all())
    return log.drop(columns="billed").astype(dict.fromkeys(whole, "Int64"))


def _item_ids(plan: RunPlan, instrument: Instrument, renamed: Mapping[str, str]) -> tuple[dict[str, str], Instrument]:
    """Each item's id in `instrument`, and that instrument with the wording that was asked in place of any later one."""
    ids, asked = matched_items(plan.instrument, instrument, renamed), {}
    for now, item in changed_items(plan, instrument, renamed).items():
        if item in ids:
            continue
        if AnswerForm.of(instrument, now).wanted != plan.script.forms[item].wanted:
            raise PsycoreError(f"{CHANGED}, so its answers no longer fit. Undo the change, or start a new run.")
        ids[item], asked[now] = now, plan.instrument.items[item].text
    if not set(ids) & set(plan.script.forms):
        raise PsycoreError(f"{CHANGED}, and none is left. Undo the change, or start a new run.")

    def as_asked(items: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(replace(item, text=asked.get(item.id, item.text)) for item in items)

    constructs = tuple(replace(construct, items=as_asked(construct.items)) for construct in instrument.constructs)
    return ids, replace(instrument, constructs=constructs, standalone=as_asked(instrument.standalone))


def _meta(plan: RunPlan, run: str, index: pd.Index, orders: Sequence[Sequence[str]]) -> pd.DataFrame:
    """What must survive a CSV file, which has no provenance."""
    meta: dict[str, Any] = {"run": run, "respondent": index, "order": ["|".join(order) for order in orders]}
    if plan.method == "diffusion":
        meta |= {"seed_item": [order[0] for order in orders], "seeding": plan.seeding.kind}
    if plan.twins:
        meta["person"] = [plan.twins.by_number[number].row for number in index]
    if plan.probe:
        meta |= {"run": plan.probe.of, "probe": plan.probe.kind}
    elif plan.cell:
        meta |= {"experiment": plan.cell.experiment, **{f"factor:{k}": v for k, v in plan.cell.factors.items()}}
    return pd.DataFrame(meta, index)


def _groups(plan: RunPlan, instrument: Instrument, personas: pd.DataFrame) -> pd.DataFrame:
    if plan.twins:
        personas = personas.reindex(columns=list(plan.twins.titles or plan.twins.variables))
        personas = personas.set_axis(list(plan.twins.variables), axis=1)
        for name in personas:
            with suppress(ValueError):
                personas[name] = pd.to_numeric(personas[name])
    taken = {*instrument.items, *(["condition"] if plan.condition else [])}
    groups = personas.rename(columns=lambda name: f"{name} (persona)" if name in taken else name)
    return groups.assign(condition=plan.condition.name) if plan.condition else groups


def _person_ids(plan: RunPlan, index: pd.Index) -> pd.Series | None:
    if not (plan.twins and plan.twins.id_name):
        return None
    return pd.Series([plan.twins.by_number[number].id for number in index], index, "str", plan.twins.id_name)
