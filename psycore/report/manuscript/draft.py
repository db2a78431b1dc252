"""A manuscript while it is written: its blocks so far, its numbering, and what it has cited."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from psycore.analyses.inputs import Inputs
from psycore.figures.naming import titled_diagram
from psycore.report.apa import sentence
from psycore.report.blocks import Block, Figure, Heading, NumberedTable, Text
from psycore.report.manuscript.references import Reference, references
from psycore.results import Diagram, Section, Table
from psycore.survey.quoting import with_titles
from psycore.validity.analysis import Analysis, Fitted

MOST_TOLD = 3
"""Past this many samples or findings, the prose gives only the extremes."""
MOST_ROWS = 30
"""About what fits a page."""


@dataclass
class Manuscript:
    """Each passage reads the analyses that the report has already made, so nothing is computed twice."""

    inputs: Inputs
    sections: Mapping[str, Section]
    """By key: those of the chapters that the user chose."""
    analysis: Analysis | None
    """None if no chosen chapter needs the PLS estimates."""
    blocks: list[Block] = field(default_factory=list)
    cited: set[Reference] = field(default_factory=set)
    _waiting: list[Block] = field(default_factory=list)

    @property
    def main(self) -> Fitted | None:
        """The sample that the main tables describe: the reference, or else the first that could be estimated."""
        return next(iter(self.analysis.reference_first), None) if self.analysis else None

    @property
    def names_samples(self) -> bool:
        """A lone sample of people is just the participants. Any other goes by its label, which says what it is."""
        samples = self.inputs.samples
        return len(samples) > 1 or samples[0].provenance.kind != "human"

    @property
    def is_factor_study(self) -> bool:
        """Whether the factor analysis judges the measures, as it does where no path is estimated."""
        return not self.inputs.instrument.model.arrows and self.data("cfa", "cfa_loadings") is not None

    def data(self, section: str, table: str, sample: str = "") -> pd.DataFrame | None:
        """A table's rows, or those of one sample, if the report has that table."""
        tables = self.sections[section].tables if section in self.sections else ()
        found = next((each.data for each in tables if each.key == table), None)
        return found[found["Sample"] == sample] if found is not None and sample and "Sample" in found else found

    def micom(self, prefix: str) -> pd.DataFrame | None:
        """MICOM's rows for the samples, or with "group_" for the groups. A factor study has its own test."""
        return None if self.is_factor_study else self.data(f"{prefix}micom", f"{prefix}micom_composition")

    def methods_of(self, section: str) -> list[str]:
        """What an analysis says of its own method."""
        return [finding.text for finding in self.sections[section].findings if finding.subject == "Method"]

    def heading(self, text: str, level: int = 2) -> None:
        self.blocks.append(Heading(text, level))

    def paragraph(self, *sentences: str | Iterable[str], hold: bool = False) -> None:
        """Add these sentences, less the empty ones, and then the tables and figures that they refer to.

        With `hold`, those wait for the next paragraph.
        """
        flat = [text for each in sentences for text in ([each] if isinstance(each, str) else each) if text]
        titled = (with_titles(text, self.inputs.naming.titles) for text in flat)
        self.blocks += [Text(" ".join(map(sentence, titled)))] * bool(flat)
        if not hold:
            self.blocks += self._waiting
            self._waiting = []

    def table(self, table: Table) -> str:
        """What to call a table, which follows the next paragraph."""
        table = replace(table, note=with_titles(table.note, self.inputs.naming.titles))
        self._waiting.append(block := NumberedTable(self._next_number(NumberedTable), table))
        return f"Table {block.number}"

    def figure(self, diagram: Diagram, note: str) -> str:
        """What to call a figure, which follows the next paragraph."""
        self._waiting.append(
            block := Figure(
                self._next_number(Figure),
                titled_diagram(diagram, self.inputs.naming.titles),
                with_titles(note, self.inputs.naming.titles),
            )
        )
        return f"Figure {block.number}"

    def cite(self, *keys: str, after: str = "") -> str:
        """A citation in parentheses, which may start with an abbreviation."""
        works = sorted((references()[key] for key in keys), key=lambda work: work.citation)
        self.cited.update(works)
        return f"({'; '.join(filter(None, (after, *(work.citation for work in works))))})"

    def _next_number(self, kind: type) -> str:
        return str(1 + sum(isinstance(block, kind) for block in (*self.blocks, *self._waiting)))
