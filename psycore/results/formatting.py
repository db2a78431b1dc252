"""How a table's values read as text, the same in every format."""

from math import isnan
from numbers import Integral, Real

import numpy as np
import pandas as pd

from psycore.results.sections import Table

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def is_p_column(name: object) -> bool:
    """Whether a column of this name holds p values."""
    words = str(name).split()
    return bool(words) and "p" in (words[0], words[-1])


def cell_text(value: object, *, decimals: int = 3, p_value: bool = False) -> str:
    """One value, rounded for reading. A missing one is empty."""
    if type(value) is str:
        return value
    # Most cells are plain floats, and the tests for the other types take longer than the formatting.
    if type(value) is not float:
        if pd.isna(value):
            return ""
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if isinstance(value, Integral):
            return f"{int(value):,}"
        if not isinstance(value, Real):
            return str(value)
    if isnan(number := float(value)):
        return ""
    if p_value:
        return "<0.001" if number < 0.001 else f"{number:.3f}"
    return f"{number:z,.{decimals}f}"


def told_from(value: float, limit: float, decimals: int) -> str:
    """A value with these decimals, or with up to three more if that tells it from the limit."""
    telling = (places for places in range(decimals, decimals + 4) if round(value, places) != limit)
    return f"{value:.{next(telling, decimals)}f}"


def told_apart(first: float, second: float) -> tuple[str, str]:
    """Two values that a sentence compares, with the two to five decimals that show which is larger."""
    decimals = next((places for places in range(2, 6) if abs(first - second) > 10**-places), 5)
    return f"{first:z.{decimals}f}", f"{second:z.{decimals}f}"


def table_text(table: Table) -> pd.DataFrame:
    """The table with each cell as the text to show."""
    texts = {}
    for name, column in table.data.items():
        p_value = is_p_column(name)
        texts[str(name)] = [cell_text(value, decimals=table.decimals, p_value=p_value) for value in column.tolist()]
    return pd.DataFrame(texts)


def csv_text(data: pd.DataFrame) -> str:
    """A frame as CSV at full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = data.set_axis(list(map(_inert, data.columns)), axis=1)
    for position, (_, column) in enumerate(data.items()):
        if column.dtype.kind not in "biuf" and any(_inert(value) is not value for value in column.tolist()):
            safe.isetitem(position, column.astype(object).map(_inert))
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_START) else value
