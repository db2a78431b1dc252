"""`psycore tests`."""

from pathlib import Path
from typing import Annotated

import typer

from psycore.cli.output import Force


def command(
    study: Annotated[str, typer.Argument(help="A study's name or id. By default, the latest that has tests.")] = "",
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a CSV with a row for each person: id, answers and scores."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write the cohort report, which names nobody.")
    ] = None,
    show: Annotated[str, typer.Option(metavar="TEST", help="Print one test's transcript and report.")] = "",
    delete: Annotated[str, typer.Option(metavar="TEST", help="Delete one test for good, even a damaged one.")] = "",
    recalibrate: Annotated[
        Path | None, typer.Option(metavar="BANK", help="Write the bank, recalibrated on its takers, to this file.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    force: Force = False,
) -> None:
    """The tests that people have taken: scores, who was shown crisis help, and the log."""
    from psycore.agent.archive import TESTS, Archive, short_name
    from psycore.cli.output import note
    from psycore.cli.sections import print_sections
    from psycore.errors import PsycoreError, counted
    from psycore.fielding import log, results
    from psycore.fielding.admission import delete_test
    from psycore.fielding.cohorts import cohorts, recalibrated, update_samples
    from psycore.irt.bank_file import bank_json
    from psycore.results.formatting import csv_text
    from psycore.storage.files import OutputFile
    from psycore.study.takers import named_study, studies_holding

    if sum(map(bool, (export or report or recalibrate, show, delete))) > 1:
        raise PsycoreError("--show and --delete each work alone. Run them one at a time.")
    for path, suffixes in ((export, (".csv", ".txt", "")), (report, (".html", ".htm"))):
        if path and path.suffix.lower() not in suffixes:
            raise PsycoreError(f"{path} would be a {suffixes[0]} file. Give a name that ends in {suffixes[0]}.")
    scores_file = export and OutputFile(export, "export of tests", force)
    report_file = report and OutputFile(report, "cohort report", force)
    bank_file = recalibrate and OutputFile(recalibrate, "bank", force)
    kept = named_study(study) if study else next(iter(studies_holding(TESTS)), None)
    if kept is None or not any(contents := Archive(kept).contents()):
        raise PsycoreError("Nobody has taken a test here. Run `psycore interview` or `psycore host` first.")
    note(f'From the study "{kept.name}".')
    if delete:
        delete_test(kept, contents.key_named(delete))
        update_samples(kept)
        note(f"Deleted test {delete}.")
        return
    for name in map(short_name, contents.damaged):
        note(f"Test {name} is damaged or from a later psycore, and is left out. To remove it: --delete {name}")
    update_samples(kept)
    groups = cohorts(contents.records)
    if show:
        key = contents.key_named(show)
        if (record := next((each for each in contents.records if each.key == key), None)) is None:
            raise PsycoreError(f"Test {show} cannot be read. Update psycore, or delete that test.")
        print_sections([log.transcript_section(record), *log.report_sections(record)], as_json=as_json)
    elif not (scores_file or report_file or bank_file):
        print_sections([s for cohort in groups for s in results.researcher_sections(kept, cohort)], as_json=as_json)
    elif not groups:
        raise PsycoreError("No test here can be read, so there is nothing to write. Have people take the test.")
    if bank_file:
        if len(groups) > 1:
            raise PsycoreError("This study has several cohorts. Choose one on the Field page, and recalibrate there.")
        bank_file.write(bank_json(bank := recalibrated(kept, groups[0])))
        note("\n".join([*bank.notes, f"Wrote {recalibrate}."]))
    if scores_file:
        scores_file.write(csv_text(table := results.export_table(kept, *groups)).encode("utf-8-sig"))
        note(f"Wrote {counted(len(table), 'person', 'people')} to {export}.")
    if report_file:
        report_file.write(results.cohort_report(kept, *groups))
        note(f"Wrote {report}.")
