"""An item's wording beside its id, and a respondent variable's title in place of its code."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from psycore.survey.instrument import Instrument

_MOST_QUOTED, _LONGEST_QUOTED = 2, 160
_WORD = re.compile(r"(?<![\w.“-])\w+(?:[.-]\w+)*")


class Naming(NamedTuple):
    """What the ids in a result stand for."""

    instrument: Instrument
    titles: Mapping[str, str] = {}
    """What to call respondent variables."""
    namesakes: frozenset[str] = frozenset()
    """Words that name something else too, as H1 may name an item and a hypothesis. A text keeps them as they are."""


def words_in(names: Iterable[object]) -> frozenset[str]:
    """These names, and each word in them that could be taken for an id."""
    return frozenset(word for name in map(str, names) for word in (name, *_WORD.findall(name)))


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


def with_items_quoted(text: str, naming: Naming) -> str:
    """A text that names one or two items, with their wording at the first mention. More would bury what it says.

    An id of only letters or only digits could be a plain word or a figure, so it counts only as the whole text.
    """
    instrument = naming.instrument
    items = instrument.items.keys() - naming.namesakes - instrument.model.names.keys()
    if text in items:
        named = {text: len(text)}
    else:
        found = [each for each in _WORD.finditer(text) if each[0] in items and _is_a_code(each[0])]
        named = {each[0]: each.end() for each in reversed(found)}
    for item in sorted(named, key=named.__getitem__, reverse=True) if len(named) <= _MOST_QUOTED else ():
        wording, end = wording_of(instrument, item), named[item]
        if 0 < len(wording) <= _LONGEST_QUOTED and wording[:20] not in text and not text[end:].startswith(" (“"):
            in_brackets = text.count("(", 0, end) > text.count(")", 0, end)
            text = text[:end] + (f" “{wording}”" if in_brackets else f" (“{wording}”)") + text[end:]
    return text


def with_titles(text: str, titles: Mapping[str, str]) -> str:
    """A text with each code in `titles`, such as Q4, as its title. One in brackets already follows its title."""

    def titled(word: re.Match[str]) -> str:
        is_aside = text[: word.start()].endswith("(") and text[word.end() :].startswith(")")
        return titles[word[0]] if word[0] in titles and _is_a_code(word[0]) and not is_aside else word[0]

    return _WORD.sub(titled, text) if any(code in text for code in titles) else text


def _is_a_code(name: str) -> bool:
    return not name.isalpha() and any(map(str.isalpha, name))
