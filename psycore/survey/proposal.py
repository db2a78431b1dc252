"""A questionnaire for a file that comes without one: a known one that it answers, or one made from its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from psycore.survey.instrument import Instrument
from psycore.survey.instrument_file import bundled_instruments, load_instrument
from psycore.survey.reading import Question, map_columns, read_responses
from psycore.survey.reading.files.sources import Source, SurveyFile, open_file
from psycore.survey.reading.matching import Matcher
from psycore.survey.reading.options import ReadingOptions
from psycore.survey.reading.table.layout import candidates
from psycore.survey.responses import Responses

_LEAST_SHARE_FOUND = 0.75


@dataclass(frozen=True)
class Proposal:
    """A guess for the user to confirm."""

    instrument: Instrument
    columns: Mapping[str, int]
    """The column that each item was made from, as the `columns` option takes it."""
    notes: tuple[str, ...]


def best_fitting(file: SurveyFile, instruments: Mapping[str, Instrument]) -> tuple[str | None, int]:
    """The instrument that the file has most items of, if it has nearly all, and how many. The first wins a tie."""
    scores = {}
    for name, instrument in instruments.items():
        best = candidates(file, Matcher(instrument), ReadingOptions())[0]
        if best.holds_answers and best.items >= _LEAST_SHARE_FOUND * len(instrument.items):
            scores[name] = best.items == len(instrument.items), best.items
    fitting = max(scores, key=scores.__getitem__, default=None)
    return fitting, scores[fitting][1] if fitting else 0


def propose_instrument(source: Source | SurveyFile, **options: Any) -> Proposal:
    """Guess the questionnaire behind a survey export.

    Constructs come from grids or from names such as PU1, with their scales and the items that seem to be reversed.

    Args:
        source: The export: a path, an open file or a data frame.
        **options: Those of `read_responses`.

    Returns:
        The guess as `instrument`, each item's column as `columns`, and what to check as `notes`.

    Raises:
        PsycoreError: If the file cannot be read, or no items are found in it.
    """
    columns = map_columns(source, **options)
    numbers = {each.name: each.column.number for each in columns.having("item")}
    try:
        responses = read_responses(replace(columns, options=replace(columns.options, unreadable="missing")))
    except Question as question:
        if question.labels:
            raise
        # Reading the file with this questionnaire will put the same question to the user.
        return Proposal(columns.instrument, numbers, columns.notes)
    return Proposal(responses.instrument, numbers, responses.notes)


def read_proposed(source: Source, **options: Any) -> Responses:
    """A file read with the questionnaire that is proposed for it, with a note if a bundled one fits too."""
    file = open_file(source, options.get("encoding"))
    responses = read_responses(map_columns(file, **options))
    known, _ = best_fitting(file, {name: load_instrument(name) for name in bundled_instruments()})
    hint = [f"The file has the items of the bundled questionnaire {known}, which has a model too."] * bool(known)
    return replace(responses, notes=(*responses.notes, *hint))
