"""An item's wording beside its id, and a respondent variable's title in place of its code."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from psycore.survey.instrument import Instrument

_MOST_QUOTED, _LONGEST_QUOTED = 2, 160
_WORD = re.compile(r"(?<![\w.“-])\w+(?:[.-]\w+)*")


def wording_of(instrument: Instrument, name: str) -> str:
    """On one line, the wording of an item, or of "item = option". Empty if there is none beyond the id."""
    item = instrument.items.get(name) or instrument.items.get(name.partition(" = ")[0])
    return " ".join(item.text.split()) if item and item.text != item.id else ""


def with_wording_column(table: pd.DataFrame, items: Iterable[object], instrument: Instrument) -> pd.DataFrame:
    """The table with a last column for the wording of each row's item, if any has one."""
    wordings = [wording_of(instrument, str(item)) for item in items]
    return table.assign(Wording=wordings) if any(wordings) else table


def quoted_item(instrument: Instrument, name: str) -> str:
    """An item for a sentence: its id, and any wording. Anything else is returned as it is."""
    return f"{name} (“{wording}”)" if (wording := wording_of(instrument, name)) else name


def with_items_quoted(text: str, instrument: Instrument) -> str:
    """A text that names one or two items, with their wording at the first mention. More would bury what it says.

    An id of only letters or only digits could be a plain word or a figure, so it counts only as the whole text.
    """
    if text in instrument.items:
        named = {text: len(text)}
    else:
        found = reversed([each for each in _WORD.finditer(text) if each[0] in instrument.items and _is_a_code(each[0])])
        named = {each[0]: each.end() for each in found if each[0] not in instrument.model.names}
    for item in sorted(named, key=named.__getitem__, reverse=True) if len(named) <= _MOST_QUOTED else ():
        wording, end = wording_of(instrument, item), named[item]
        if 0 < len(wording) <= _LONGEST_QUOTED and wording[:20] not in text and not text[end:].startswith(" (“"):
            text = f"{text[:end]} (“{wording}”){text[end:]}"
    return text


def with_titles(text: str, titles: Mapping[str, str]) -> str:
    """A text with each code in `titles`, such as Q4, as its title. One in brackets already follows its title."""

    def titled(word: re.Match[str]) -> str:
        is_aside = text[: word.start()].endswith("(") and text[word.end() :].startswith(")")
        return titles[word[0]] if word[0] in titles and _is_a_code(word[0]) and not is_aside else word[0]

    return _WORD.sub(titled, text) if any(code in text for code in titles) else text


def _is_a_code(name: str) -> bool:
    return not name.isalpha() and any(map(str.isalpha, name))
