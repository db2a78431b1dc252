"""The ids that a study's items and constructs once had.

A link, a taken test and a collection run each keep the questionnaire as it was asked. This record tells what each part
of such a copy is called now, however it has been renamed and reworded since.
"""

import sqlite3
from collections.abc import Mapping
from typing import Literal, NamedTuple

from psycore.storage.database import read_setting, write_setting
from psycore.study.schema import read_instrument
from psycore.survey.instrument import Instrument

_SETTING = "former_ids"
_Kind = Literal["item", "construct"]


class Renames(NamedTuple):
    """New ids by old id."""

    items: Mapping[str, str]
    constructs: Mapping[str, str]


class _Former(NamedTuple):
    kind: _Kind
    id: str
    wordings: list[str]
    """The item's, or those of the construct's items. They tell it from a later holder of its id."""
    now: str


def record_former_ids(db: sqlite3.Connection, was: Instrument, new: Instrument, renames: Renames) -> None:
    """Note each part of `was` that has another id or wording in `new`."""
    stored, kept = _stored(db), []
    for kind, names in (("item", renames.items), ("construct", renames.constructs)):
        after, taken = _wordings(new, kind), set(names.values()) - names.keys()
        own = [each for each in stored if each.kind == kind] + [
            _Former(kind, name, wordings, name)  # type: ignore[arg-type]
            for name, wordings in _wordings(was, kind).items()
            if wordings and (name in names or wordings != after.get(name, wordings))
        ]
        kept += [each._replace(now=names.get(each.now, each.now)) for each in own if each.now not in taken]
    if kept != stored:
        write_setting(db, _SETTING, [each for place, each in enumerate(kept) if each not in kept[:place]])


def renames_since(db: sqlite3.Connection, asked: Instrument) -> Renames:
    """What the parts of a copy are called now. One whose id went to another gets an id of its own, "Q3_old"."""
    stored, now = _stored(db), read_instrument(db)

    def renames(kind: _Kind) -> dict[str, str]:
        parts, present = _wordings(asked, kind), _wordings(now, kind)
        found = {
            each.now: each.id
            for each in stored
            if each.kind == kind
            and not (own := set(parts.get(each.id, ()))).isdisjoint(each.wordings)
            and own.isdisjoint(present.get(each.id, ()))
        }
        names = {old: new for new, old in found.items() if old != new}
        return names | {lost: f"{lost}_old" for lost in parts if lost in names.values() and lost not in names}

    return Renames(renames("item"), renames("construct"))


def _stored(db: sqlite3.Connection) -> list[_Former]:
    return [_Former(*each) for each in read_setting(db, _SETTING, [])]


def _wordings(instrument: Instrument, kind: str) -> dict[str, list[str]]:
    if kind == "item":
        return {item.id: [item.text] if item.text else [] for item in instrument.items.values()}
    return {each.id: [item.text for item in each.items if item.text] for each in instrument.constructs}
