"""Keeping a study's banks and its simulation in step with renamed items, constructs and samples."""

import re
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from psycore.adaptive.run import Simulation, parse_run, run_json
from psycore.errors import PsycoreError
from psycore.irt.bank import ItemBank
from psycore.irt.bank_file import bank_json, parse_bank
from psycore.irt.new_ids import renamed_bank
from psycore.study.former_ids import Renames


def under_new_ids(bank: ItemBank, renames: Renames) -> ItemBank:
    """The bank with new ids in its items, cut-offs, norms, findings and attachments."""
    if not any(renames):
        return bank
    new = parse_bank(renamed_bank(bank_json(bank), *renames))
    items, constructs = _renames_between(bank, new)
    names = {**renames.items, **constructs, **items}
    findings = (
        replace(each, subject="".join(names.get(part, part) for part in re.split("(, | and )", each.subject)))
        for each in new.findings
    )
    attachments = {
        name: {**each, "constructs": [constructs.get(c, c) for c in each["constructs"]]}
        for name, each in new.attachments.items()
        if isinstance(each, dict) and isinstance(each.get("constructs"), list)
    }
    variable = renames.items.get(new.scoring.variable, new.scoring.variable)
    return replace(
        new,
        findings=tuple(findings),
        attachments={**new.attachments, **attachments},
        scoring=replace(new.scoring, variable=variable),
    )


def carry_ids(db: sqlite3.Connection, renames: Renames) -> None:
    """A bank finds a sample's answers by item id, and a simulation finds its bank by them."""
    changed = _change_banks(db, lambda bank: under_new_ids(bank, renames))

    def follow(run: Simulation) -> Simulation:
        for old, new in changed:
            if run.is_of(old):
                items, constructs = map(dict, _renames_between(old, new))
                return replace(
                    run,
                    exposure=run.exposure.replace({"item": items}),
                    traces=run.traces.replace({"item": items}),
                    estimates=run.estimates.replace({"construct": constructs}),
                    measure_id=new.measure_id,
                )
        return run

    _change_simulation(db, follow)


def carry_sample_label(db: sqlite3.Connection, old: str, new: str) -> None:
    """A bank knows its calibration sample by label, and holds those people out when it is tried on them."""

    def follow(bank: ItemBank) -> ItemBank:
        if not (bank.calibration and bank.calibration.sample == old):
            return bank
        source = bank.source.replace(f" on {old}, ", f" on {new}, ")
        return replace(bank, calibration=replace(bank.calibration, sample=new), source=source)

    _change_banks(db, follow)
    _change_simulation(db, lambda run: replace(run, sample=new) if run.sample == old else run)


def _renames_between(old: ItemBank, new: ItemBank) -> Renames:
    """Every id of `old`, with the one in its place in `new`."""
    return Renames(
        dict(zip(old.instrument.item_ids, new.instrument.item_ids, strict=True)),
        dict(zip(old.instrument.construct_ids, new.instrument.construct_ids, strict=True)),
    )


def _change_banks(db: sqlite3.Connection, change: Callable[[ItemBank], ItemBank]) -> list[tuple[ItemBank, ItemBank]]:
    """Returns each bank that changed, before and after."""
    changed = []

    def changed_text(text: str) -> str:
        if (new := change(old := parse_bank(text))) == old:
            return text
        changed.append((old, new))
        return bank_json(new)

    _change_documents(db, "bank", changed_text)
    return changed


def _change_simulation(db: sqlite3.Connection, change: Callable[[Simulation], Simulation]) -> None:
    _change_documents(db, "simulation", lambda text: run_json(change(parse_run(text))))


def _change_documents(db: sqlite3.Connection, kind: str, change: Callable[[str], str]) -> None:
    """One that is damaged stays as it is."""
    for key, body in db.execute("SELECT key, CAST(body AS BLOB) FROM documents WHERE kind = ?", (kind,)).fetchall():
        with suppress(PsycoreError):
            text = change(body.decode(errors="replace"))
            db.execute("UPDATE documents SET body = ? WHERE kind = ? AND key = ?", (text, kind, key))
