"""A bank from a table of a and b parameters, such as mirt's `coef(fit, IRTpars = TRUE, simplify = TRUE)$items`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, counted, listed
from psycore.irt import diagnostics
from psycore.irt.bank import TAGS, ItemBank
from psycore.irt.calibration import checked_model
from psycore.irt.coding import needs_ranges, with_scales
from psycore.irt.curves import ItemModel, family
from psycore.results import Finding
from psycore.survey.formats import Number, Scale
from psycore.survey.instrument import Instrument
from psycore.survey.instrument_file import load_instrument
from psycore.survey.items import Construct, Item
from psycore.survey.reading import read_table
from psycore.survey.reading.files.sources import Source

_ALIASES = {
    "item": ("id", "itemid", "name"),
    "construct": ("trait", "dimension"),
    "a": ("a1", "slope", "discrimination"),
    "b": ("difficulty",),
    "critical": ("safety", "safetyitem"),
    "c": ("g", "guessing"),
    "text": ("wording", "question"),
    "reverse": ("reversekeyed", "reversed"),
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
_ABSENT = {"", "na", "nan"}
_LARGEST = 100


def import_bank(
    source: Source,
    instrument: str | PathLike[str] | Instrument | None = None,
    *,
    model: ItemModel | None = None,
    name: str = "",
    scaling: float = 1.0,
    screening: bool | None = None,
    encoding: str | None = None,
) -> ItemBank:
    """Make an item bank from published item parameters, on a standard normal trait.

    Args:
        source: A file or data frame with a row for each item, and the columns `item`, `a`, and `b` or `b1`, `b2`, ...
            An item with a `b` beside others' `b1`, `b2`, ... has two points.
        instrument: The questionnaire that has the items. Without one, the optional columns `construct`, `text`,
            `reverse`, `critical`, `key` and `topic` make one, scored 0 and 1 or from 1 upward, or from each item's
            `min` to its `max`.
        model: The model that the parameters are of, as for `calibrate`. With no column `a`, it is "rasch".
        name: What to call the bank. By default, the file's name.
        scaling: Multiplies the slopes: 1.702 for parameters in the normal metric.
        screening: Whether it is a mental-health screening. One with a safety item always is.
        encoding: The file's text encoding, where it is not detected.

    Returns:
        The bank.

    Raises:
        PsycoreError: If a parameter is missing, or the parameters do not fit the model or the questionnaire.
    """
    table = _cells(read_table(source, encoding=encoding))
    table = _with_first_thresholds(table)
    steps = _threshold_columns(list(table.columns))
    size = len(steps) + 1
    _refuse_other_models(table)
    origin = Path(source if isinstance(source, str | PathLike) else getattr(source, "name", "Imported parameters"))
    given = load_instrument(instrument) if instrument is not None else None
    questionnaire, findings = _matched(table, given, size) if given else _described(table, origin, size)
    table = table.loc[questionnaire.item_ids]
    thresholds = _within_scales(_numbers(table, steps), questionnaire)
    model = checked_model(model or (None if "a" in table else "rasch"), thresholds.shape[1] + 1)
    slopes = _numbers(table, ["a"])[:, 0] * scaling if "a" in table else np.full(len(table), scaling)
    known = ~np.isnan(thresholds)
    if (empty := ~(np.abs(slopes) > 0) | ~known.any(axis=1)).any():
        raise PsycoreError(
            f"{listed(table.index[empty])} has no slope or no threshold. Fill them in, or remove the row."
        )
    if model == "rasch" and (slopes != 1).any():
        raise PsycoreError("In the Rasch model every slope is 1, and these are not. Choose 2pl, grm or gpcm.")
    used = np.column_stack([np.zeros(len(table), dtype=bool), known])
    used[np.arange(len(table)), known.argmax(axis=1)] = True
    curves = family(model).from_thresholds(slopes, thresholds, used)
    if not (ordered := curves.ordered()).all():
        raise PsycoreError(
            f"The thresholds of {listed(table.index[~ordered])} do not rise from b1 onward, as graded response "
            "thresholds must. Correct them, or choose gpcm if they are partial credit steps."
        )
    bank = ItemBank(
        name or origin.stem,
        questionnaire,
        model,
        curves,
        (1.0,) * len(questionnaire.constructs),
        basis=next((basis for basis, tag in TAGS.items() if tag in set(table.get("basis", ()))), "imported"),
        source=f"Parameters imported from {origin.name}.",
        screening=bool(screening),
    )
    return replace(bank, findings=(*findings, *diagnostics.of_items(bank)))


def _cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The table as text by item id, under the known column names."""
    if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.rename_axis(frame.index.name or "row").reset_index()
    plain = [re.sub(r"[\W_]+", "", str(column).casefold()) for column in frame.columns]
    names = [_NAMES.get(name, name) for name in plain]
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise PsycoreError(f"The table has more than one column for {listed(twice)}. Keep one.")
    cells = frame.astype(object).map(_text).set_axis(names, axis=1)
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise PsycoreError("The table has no rows. Give one for each item.")
    if "item" in cells:
        ids = cells["item"]
    elif not re.fullmatch(r"a|b\d*|c|construct|text", names[0]):
        ids = cells.iloc[:, 0]
    else:
        ids = pd.Series([f"Item{number + 1}" for number in range(len(cells))])
    if (repeated := ids.duplicated()).any():
        raise PsycoreError(f"The item {listed(ids[repeated].unique())} has more than one row. Keep one.")
    return cells.set_axis(ids.tolist(), axis=0)


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else repr(cell).removesuffix(".0") if type(cell) is float else str(cell).strip()


def _with_first_thresholds(table: pd.DataFrame) -> pd.DataFrame:
    """The table with `b` merged into `b1`, and a column `binary` that marks the items that had one."""
    if "b" not in table:
        return table.assign(binary=False)
    binary = ~table["b"].str.casefold().isin(_ABSENT)
    if "b1" in table and (both := binary & ~table["b1"].str.casefold().isin(_ABSENT)).any():
        raise PsycoreError(f"{listed(table.index[both])} has both b and b1. Keep one.")
    return table.assign(b1=table["b"].where(binary, table.get("b1", "")), binary=binary)


def _within_scales(thresholds: np.ndarray, instrument: Instrument) -> np.ndarray:
    """The thresholds that the items' scales take. An item may have no others."""
    steps = np.array([len(f.points) - 1 for f in instrument.formats.values() if not isinstance(f, Number)])
    beyond = (~np.isnan(thresholds) & (np.arange(thresholds.shape[1]) >= steps[:, None])).any(axis=1)
    if (wrong := beyond | (steps > thresholds.shape[1])).any():
        first = int(wrong.argmax())
        raise PsycoreError(
            f"{instrument.item_ids[first]} has {steps[first] + 1} scale points, which take "
            f"{counted(int(steps[first]), 'threshold')}, and the table has {'more' if beyond[first] else 'fewer'}. "
            "Correct its scale or its thresholds; the column of an unused point may be empty."
        )
    return thresholds[:, : steps.max()]


def _threshold_columns(columns: list[str]) -> list[str]:
    steps = [f"b{step + 1}" for step in range(sum(bool(re.fullmatch(r"b\d+", name)) for name in columns))]
    if not steps or not set(steps) <= set(columns):
        raise PsycoreError(
            "The table needs a column b, or columns b1, b2 and so on with none skipped, beside item and a. "
            "Intercepts (d) will not do: in R's mirt, export with IRTpars = TRUE."
        )
    return steps


def _refuse_other_models(table: pd.DataFrame) -> None:
    for column, neutral in (("c", 0), ("u", 1), ("d", 1), ("a2", 0)):
        if column in table and (np.abs(_numbers(table, [column]) - neutral) > 0).any():
            raise PsycoreError(
                f"The column {column} belongs to a model with guessing, a ceiling or several slopes, which psycore "
                "does not have. Import a 2PL, Rasch, graded or partial credit bank."
            )


def _numbers(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    cells = table[list(columns)].map(lambda text: text.replace("−", "-").replace(",", ".").casefold())
    values = cells.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    if (wrong := ~(np.abs(values) <= _LARGEST) & ~cells.isin(_ABSENT).to_numpy()).any():
        row, column = np.argwhere(wrong)[0]
        raise PsycoreError(
            f"{columns[column]} of item {table.index[row]} is {table[columns[column]].iloc[row]}, which is not a "
            f"number from -{_LARGEST} to {_LARGEST}. Correct it."
        )
    return values


def _matched(table: pd.DataFrame, instrument: Instrument, size: int) -> tuple[Instrument, list[Finding]]:
    if strangers := [item for item in table.index if item not in instrument.items]:
        raise PsycoreError(f"{instrument.name} has no item {listed(strangers)}. Use its ids, or import without it.")
    if alone := [item.id for item in instrument.standalone if item.id in table.index]:
        raise PsycoreError(
            f"{listed(alone)} is in no construct of {instrument.name}. Put it in one, or remove its row."
        )
    absent = [item for item in instrument.construct_of if item not in table.index]
    findings = [Finding("Left out, because the table has no row for it.", "caution", listed(absent))] if absent else []
    instrument = instrument.without(instrument.items.keys() - set(table.index))
    plain = [item.id for item in instrument.items.values() if not (item.scale or item.key or instrument.scale)]
    instrument = with_scales(instrument, _scales(table.loc[plain], size))
    if sliders := [item for item, answer_format in instrument.formats.items() if needs_ranges(answer_format)]:
        raise PsycoreError(
            f"{listed(sliders)} is a slider or a number, and the table cannot say which answers its thresholds divide. "
            "Give it a rating scale, or import the bank's own file."
        )
    return instrument, findings


def _described(table: pd.DataFrame, origin: Path, size: int) -> tuple[Instrument, list[Finding]]:
    items: dict[str, list[Item]] = {}
    for item_id, row in table.iterrows():
        about = {field: row.get(field, "") for field in ("text", "key", "topic")}
        item = Item(str(item_id), reverse=_flag(row, "reverse"), critical=_flag(row, "critical"), **about)
        items.setdefault(row.get("construct", "") or "Trait", []).append(item)
    constructs = tuple(Construct(name, tuple(members)) for name, members in items.items())
    scales = _scales(table, size)
    instrument = with_scales(Instrument(origin.stem, constructs, scale=next(iter(scales.values()))), scales)
    findings = [
        Finding(
            f"With no questionnaire, answers are taken to run from {scale.min} to {scale.max}. "
            "Columns min and max can say otherwise.",
            subject="" if len(own) == len(table) else listed(own),
        )
        for scale, own in instrument.items_by_format.items()
        if not {"min", "max"} <= set(table)
    ]
    return instrument, findings


def _flag(row: pd.Series, column: str) -> bool:
    word = row.get(column, "").casefold()
    if word not in {"1", "true", "yes", "0", "false", "no", ""}:
        raise PsycoreError(f"The {column} column says {row[column]} for {row.name}. Write yes or no.")
    return word in {"1", "true", "yes"}


def _scales(table: pd.DataFrame, size: int) -> dict[str, Scale]:
    """Each item's scale: from its `min` to its `max`, or else 0 and 1 for two points and from 1 upward for more."""
    given = _numbers(table.reindex(columns=["min", "max"], fill_value=""), ["min", "max"]) if len(table) else ()
    scales = {}
    for (item, row), (low, high) in zip(table.iterrows(), given, strict=True):
        points = 2 if row["binary"] or row.get("key") else size
        low = int(points > 2) if np.isnan(low) else low
        high = low + points - 1 if np.isnan(high) else high
        if low % 1 or high % 1:
            raise PsycoreError(f"The scale of {item} runs from {low:g} to {high:g}. Give whole numbers.")
        scales[str(item)] = Scale(int(low), int(high))
        checked_model(None, len(scales[str(item)].points))
    return scales
