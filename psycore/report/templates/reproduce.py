"""Make the report again from the files in this folder, and check each of its tables against results/."""

import io
import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

import psycore
from psycore.adaptive.options import AdaptiveChoices
from psycore.adaptive.run import parse_run
from psycore.analyses.inputs import Inputs
from psycore.report.building import assemble
from psycore.report.replication import table_files
from psycore.results.formatting import csv_text

HERE = Path(__file__).parent


def read_frame(path: Path, columns: list[list[Any]]) -> pd.DataFrame:
    """A column's kind is "number", "text", or a list of its categories."""
    text = pd.read_csv(path, index_col=0, dtype="str", keep_default_na=False, na_values=[""])
    frame = pd.DataFrame(index=text.index.astype(int).rename(None))
    for (name, kind), (_, values) in zip(columns, text.set_axis(frame.index).items(), strict=True):
        # An apostrophe keeps a spreadsheet from running text as a formula.
        words = values.str.replace(r"^'(?=[=+\-@\t\r])", "", regex=True)
        frame[name] = (
            values.map(float) if kind == "number" else words if kind == "text" else pd.Categorical(words, kind)
        )
    return frame


def read_sample(about: dict[str, Any]) -> Any:
    """One sample, with its origin."""
    own = HERE / f"{about['files']}.toml"
    parts = {part: read_frame(HERE / f"{about['files']}-{part}.csv", each) for part, each in about["columns"].items()}
    design = parts.get("design", pd.DataFrame())
    return psycore.Responses(
        psycore.load_instrument(own if own.exists() else HERE / "questionnaire.toml"),
        parts["answers"],
        about["name"],
        psycore.Provenance(**about["provenance"]),
        parts.get("variables", pd.DataFrame()),
        design.drop(columns="alias", errors="ignore"),
        ids=design.get("alias"),
        sample_id=about["id"],
    )


def main() -> int:
    """The exit status is 1 if any table differs."""
    study = json.loads((HERE / "study.json").read_text(encoding="utf-8"))
    samples, bank, simulation = tuple(map(read_sample, study["samples"])), HERE / "bank.json", HERE / "simulation.json"
    inputs = Inputs(
        study["title"],
        samples,
        TypeAdapter(psycore.AnalysisSettings).validate_python(study["settings"]),
        tuple((sample.label, place) for place, sample in enumerate(samples)),
        tuple(map(read_sample, study["probes"])),
        parse_run(simulation.read_text(encoding="utf-8")) if simulation.exists() else None,
        tuple(map(tuple, study["layout"])),
        AdaptiveChoices(psycore.load_bank(bank) if bank.exists() else None, **study["adaptive"]),
    )
    report = assemble(inputs, tuple(study["chapters"]))
    for name in ("manuscript.docx", "tables.xlsx"):
        psycore.write_report(report, HERE / name)
    made = {name: pd.read_csv(io.StringIO(csv_text(data))) for name, data in table_files(report)}
    stored, differing = sorted(HERE.glob("results/*.csv")), []
    for path in stored:
        try:
            pd.testing.assert_frame_equal(made[f"results/{path.name}"], pd.read_csv(path), rtol=1e-6, atol=1e-8)
        except (AssertionError, KeyError):
            differing.append(path.name)
    print(f"{len(stored) - len(differing)} of {len(stored)} tables are reproduced.", *differing, sep="\nDiffers: ")
    return int(bool(differing))


if __name__ == "__main__":
    sys.exit(main())
