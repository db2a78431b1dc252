"""The catalogue's analyses on screen: one tab for each, computed when it is opened."""

from collections.abc import Callable, Mapping, Sequence

from psycore.analyses.entry import Entry
from psycore.analyses.inputs import Inputs
from psycore.figures.naming import named
from psycore.ui.cached_work import computed
from psycore.ui.frame import errors_shown
from psycore.ui.navigation import open_tab
from psycore.ui.sections import show_section

View = Callable[[Entry, Inputs], None]


def show_analysis(entry: Entry, inputs: Inputs) -> None:
    """An analysis's sections, in the usual form."""
    for section in computed(f"Working on {entry.title}", entry.run, inputs):
        show_section(named(section, inputs.naming), dict(inputs.colours))


def show_tabs(entries: Sequence[Entry], inputs: Inputs, views: Mapping[str, View] = {}, *, key: str = "view") -> None:
    """A tab for each analysis. One whose key is in `views` is drawn by that function, which may add controls."""
    by_title = {entry.title: entry for entry in entries}
    title, tab = open_tab(by_title, key=key)
    with tab, errors_shown():
        views.get(by_title[title].key, show_analysis)(by_title[title], inputs)
