"""One tab's work on a study's model: its edits, with undo and redo, and what is selected."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from psycore.errors import PsycoreError, listed
from psycore.figures.diagram.shapes import Subject
from psycore.study.store import Study
from psycore.survey.instrument import Instrument

LAYOUT = "layout"
"""The study's setting that holds each construct's place, as [x, y] by id."""
Layout = Mapping[str, list[float]]

_MOST_UNDONE = 200


class _State(NamedTuple):
    instrument: Instrument
    layout: Layout


class _Change(NamedTuple):
    before: _State
    after: _State
    renamed: Mapping[str, str]

    def reversed(self) -> "_Change":
        return _Change(self.after, self.before, {new: old for old, new in self.renamed.items()})


@dataclass
class Editor:
    """Every edit is stored at once, so a reload loses only what could be undone."""

    study: Study
    selected: Subject = ()
    notice: str = ""
    """What the last edit took with it, or why it was declined."""
    declined: bool = False
    items_shown: bool | None = None
    """None until the user chooses."""
    answered: int = 0
    """The number of the canvas's last event that was dealt with."""
    revision: int = 0
    """Grows with each edit, tried or made. Widgets are keyed by it, so that none shows a value that was undone."""
    done: list[_Change] = field(default_factory=list)
    undone: list[_Change] = field(default_factory=list)

    def edit(self, change: Callable[[Instrument], Instrument], *, layout: Layout | None = None) -> bool:
        """Store what `change` makes of the instrument, and any new layout. Returns False if it was declined."""
        return self.attempt(lambda: self._record(change, layout, {}))

    def rename(self, old: str, new: str) -> None:
        """Give a construct another id. Its arrows, hypotheses, place and stored choices follow."""
        renamed = {old: new.strip()}
        if self.attempt(lambda: self._record(lambda each: each.renamed(constructs=renamed), None, renamed)):
            self.selected = ("construct", renamed[old])

    def undo(self) -> None:
        """Take back the last edit."""
        self.attempt(lambda: self._replay(self.done, self.undone))

    def redo(self) -> None:
        """Make the last undone edit again."""
        self.attempt(lambda: self._replay(self.undone, self.done))

    def attempt(self, action: Callable[[], None]) -> bool:
        """Run an action. If it is declined, say why in the notice, and return False."""
        self.notice, self.declined, self.revision = "", False, self.revision + 1
        try:
            action()
        except PsycoreError as error:
            self.notice, self.declined = str(error), True
        return not self.declined

    def _state(self) -> _State:
        return _State(self.study.instrument, self.study.setting(LAYOUT, {}))

    def _record(
        self, change: Callable[[Instrument], Instrument], layout: Layout | None, renamed: Mapping[str, str]
    ) -> None:
        before = self._state()
        places = {renamed.get(key, key): place for key, place in (before.layout if layout is None else layout).items()}
        after = _State(change(before.instrument), places)
        if after != before:
            self._store(_Change(before, after, renamed))
            self.done, self.undone = [*self.done[-_MOST_UNDONE:], _Change(before, after, renamed)], []
            if not renamed and len(lost := before.instrument.model.losses(after.instrument.model)) > 1:
                self.notice = f"Removed {listed(lost)}. Undo brings them back."

    def _replay(self, source: list[_Change], other: list[_Change]) -> None:
        if not source:
            return
        change = source[-1].reversed()
        if self.study.instrument != change.before.instrument:
            self.done, self.undone = [], []
            raise PsycoreError("The questionnaire was changed elsewhere since then, so that edit cannot be taken back.")
        self._store(change)
        source.pop()
        other.append(change)

    def _store(self, change: _Change) -> None:
        before, after = change.before.instrument, change.after.instrument
        if after != before:
            self.study.set_instrument(after, was=before, renamed_constructs=change.renamed)
        if change.after.layout != change.before.layout:
            self.study.set_setting(LAYOUT, change.after.layout)
