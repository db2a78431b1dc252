"""An upload between the drop and the save. It may hold personal data, so it lives in the server's memory only."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from psycore.errors import PsycoreError
from psycore.locations import home
from psycore.storage.cache import Cache
from psycore.survey.reading.cells import MAX_BYTES
from psycore.survey.reading.files.sources import SurveyFile, open_file
from psycore.survey.reading.options import ReadingOptions
from psycore.ui.kept_widgets import opened

Result = TypeVar("Result")

_TOKEN = "upload"


@dataclass
class Draft:
    """The file, and what the user has said about it."""

    name: str
    content: bytes = field(repr=False)
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    history: list[ReadingOptions] = field(default_factory=lambda: [ReadingOptions()])
    encoding: str | None = None
    saved_in: str = ""
    """The id of the study that it went into, so that no other tab saves it again."""
    revision: int = 0
    """Counts the changes, so that a widget which showed older options starts afresh."""
    questionnaire: tuple[str, bytes] | None = field(default=None, repr=False)
    """The name and content of a .qsf or TOML file that came with it."""
    _results: dict[str, tuple[object, Any]] = field(default_factory=dict)

    @property
    def file(self) -> SurveyFile:
        return self.once(
            "Opening the file", self.encoding, lambda: open_file(opened(self.name, self.content), self.encoding)
        )

    @property
    def options(self) -> ReadingOptions:
        return self.history[-1]

    def key(self, name: str) -> str:
        """A widget key that no other upload shares."""
        return f"upload-{name}-{self.token}"

    def answer(self, **answers: Any) -> None:
        """Add the user's answer to a question, or a change to the column map."""
        self.history.append(self.options.answered(**answers))
        self.revision += 1

    def undo(self, *, everything: bool = False) -> None:
        """Take back the last choice, or all of them."""
        del self.history[1 if everything else max(len(self.history) - 1, 1) :]
        self.revision += 1

    def reopen(self, encoding: str | None) -> None:
        """Start afresh in another encoding, since every header and label may read differently."""
        self.encoding = encoding
        self.rest()
        self.undo(everything=True)

    def rest(self) -> None:
        """Free what was worked out from the file, which can take many times its size."""
        self._results = {}

    def once(self, doing: str, inputs: object, work: Callable[[], Result]) -> Result:
        """The result or the error of `work`, which runs again only when `inputs` change."""
        results = self._results
        if doing not in results or results[doing][0] != inputs:
            try:
                with st.spinner(doing):
                    results[doing] = inputs, work()
            except PsycoreError as error:
                results[doing] = inputs, error
        if isinstance(result := results[doing][1], PsycoreError):
            raise result
        return result  # type: ignore[no-any-return]


_DRAFTS = Cache(2 * MAX_BYTES)


def waiting_drafts() -> list[Draft]:
    """Every upload that is neither saved nor discarded."""
    return [draft for (folder, _), draft in _DRAFTS.items() if folder == home()]


def current_draft() -> Draft | None:
    """This tab's upload. The session keeps it through a visit to another page, and the address through a refresh."""
    draft: Draft | None = _DRAFTS.get((home(), st.session_state.get(_TOKEN) or st.query_params.get(_TOKEN, "")))
    if draft and st.query_params.get(_TOKEN) != draft.token:
        st.query_params[_TOKEN] = draft.token
    st.session_state[_TOKEN] = draft and draft.token
    return draft


def take_up(draft: Draft) -> None:
    """Make it this tab's upload."""
    for other in waiting_drafts():
        if other is not draft:
            other.rest()
    _DRAFTS.put((home(), draft.token), draft)
    st.session_state[_TOKEN] = draft.token


def discard(draft: Draft) -> None:
    """Forget an upload."""
    _DRAFTS.drop((home(), draft.token))
    st.query_params.pop(_TOKEN, None)
