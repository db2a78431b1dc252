"""The replication file: a report's data without ids, its choices, its tables, and scripts that make them again."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
from pydantic_core import to_jsonable_python

from psycore.adaptive.run import run_json
from psycore.errors import PsycoreError
from psycore.figures.text import file_stem
from psycore.irt.bank_file import bank_json
from psycore.report.contents import Report
from psycore.report.r_scripts import r_files
from psycore.results.formatting import csv_text
from psycore.survey.instrument_file import instrument_toml
from psycore.survey.responses import Responses

FORMAT_VERSION = 1
# These chapters describe people who were left out, or single people, and the file holds neither.
_NOT_REPRODUCED = ("screening",)
# What the analyses need to know of how a model answered. Times, rows and run ids are left behind.
_META = ("seed_item", "order", "person", "respondent", "run", "seeding", "experiment", "probe")
_TEMPLATES = Path(__file__).with_name("templates")


def replication_zip(report: Report) -> bytes:
    """The archive. `templates/replication.md` says what is in it."""
    if (inputs := report.inputs) is None:
        raise PsycoreError("This report was not made from samples, so it has nothing to replicate. Use build_report.")
    chapters = [chapter.key for chapter in report.chapters if chapter.key not in _NOT_REPRODUCED]
    aliases = _aliases(inputs.samples)
    files: dict[str, str] = {}
    study: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "psycore": version("psycore"),
        "title": inputs.title,
        "chapters": chapters,
        "settings": to_jsonable_python(inputs.settings),
        "layout": inputs.layout,
        "adaptive": {"keep": inputs.adaptive.keep, "scored": inputs.adaptive.scored},
    }
    for kind, samples in (("samples", inputs.samples), ("probes", inputs.probes)):
        study[kind] = []
        for number, sample in enumerate(samples, 1):
            name, parts = f"data/{kind[:-1]}-{number}-{file_stem(sample.label)}", _parts(sample, aliases)
            files |= {f"{name}-{part}.csv": csv_text(frame) for part, frame in parts.items()}
            study[kind].append({"files": name, **_about(sample, parts)})
            if sample.instrument != inputs.instrument:
                files[f"{name}.toml"] = instrument_toml(sample.instrument)
    files |= {"questionnaire.toml": instrument_toml(inputs.instrument), "study.json": json.dumps(study, indent=1)}
    files |= {"bank.json": bank_json(inputs.adaptive.bank)} if inputs.adaptive.bank else {}
    files |= {"simulation.json": run_json(inputs.simulation)} if inputs.simulation else {}
    files |= dict(_tables(report)) | r_files(inputs)
    readme = (_TEMPLATES / "replication.md").read_text(encoding="utf-8")
    files["README.md"] = readme + f"\n## Simulated data\n\n{report.notice}\n" * bool(report.notice)
    files["reproduce.py"] = (_TEMPLATES / "reproduce.py").read_text(encoding="utf-8")
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, text in sorted(files.items()):
            archive.writestr(name, text)
    return file.getvalue()


def table_files(report: Report) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table that the script makes again, with the name of its file."""
    screening = {s.key for chapter in report.chapters if chapter.key in _NOT_REPRODUCED for s in chapter.sections}
    kept = [section for section in report.sections if section.key.removesuffix("_tables") not in screening]
    for number, table in enumerate((table for section in kept for table in section.tables), 1):
        yield f"results/{number:03}-{file_stem(table.key or table.title)}.csv", table.data


def _tables(report: Report) -> Iterator[tuple[str, str]]:
    return ((name, csv_text(data)) for name, data in table_files(report))


def _aliases(samples: tuple[Responses, ...]) -> dict[str, str]:
    """A number for each id, in order of appearance, so that people and twins still pair."""
    ids = (each for sample in samples if sample.ids is not None for each in sample.ids.dropna())
    return {old: f"R{number:06}" for number, old in enumerate(dict.fromkeys(ids), 1)}


def _parts(sample: Responses, aliases: dict[str, str]) -> dict[str, pd.DataFrame]:
    """The frames of a sample, each led by the respondent's number."""
    known = [name for name in sample.meta if name in _META or str(name).startswith(("factor:", "expected:"))]
    about = sample.meta[known if sample.provenance.kind != "human" else []]
    about = about if sample.ids is None else about.assign(alias=sample.ids.map(aliases))
    parts = {"answers": sample.answers, "variables": sample.groups, "design": about}
    return {name: frame.reset_index(names="#") for name, frame in parts.items() if len(frame.columns)}


def _about(sample: Responses, parts: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """What a CSV file cannot hold: the sample's origin, its columns' names, and which of them are text."""
    columns = {part: [[name, _kind(values)] for name, values in frame.items()][1:] for part, frame in parts.items()}
    return {"name": sample.name, "id": sample.sample_id, "provenance": asdict(sample.provenance), "columns": columns}


def _kind(values: pd.Series) -> str | list[Any]:
    """A categorical's categories, or else "number" or "text"."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return list(map(str, values.cat.categories))
    return "number" if values.dtype.kind in "iuf" else "text"
