"""One construct with its items on one side, or one respondent variable."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from psycore.figures.diagram.shapes import Arrow, Box, Drawing, Label, Node, Point
from psycore.figures.text import printable, shortened, text_width, wrapped
from psycore.results import Diagram
from psycore.results.formatting import cell_text

LEFT, TOP, RIGHT, BOTTOM = SIDES = (-1 + 0j, -1j, 1 + 0j, 1j)

NAME_SIZE, ITEM_SIZE = 15, 13
_LINE, _ROW, _VALUE = 18, 25, 44
_MOST_FANNED, _WIDEST_ROW = 16, 340


class Indicator(NamedTuple):
    """An item, with its name and its estimate as they are written."""

    id: str
    name: str
    estimate: str


@dataclass(frozen=True)
class Cluster:
    """A construct ready to draw. Its items fan out from it, or are listed in one box when they are too many."""

    id: str
    name: tuple[str, ...]
    r2: str
    items: tuple[Indicator, ...]
    width: float
    height: float
    formative: bool = False
    variable: bool = False
    compact: bool = False
    """Whether even a few items are listed."""
    projected: bool = False

    def draw(self, centre: Point, side: Point) -> Drawing:
        """Its shapes, the construct's own first, with the items on one of `SIDES`."""
        node = Node(centre, self.width, self.height, "construct", ("construct", self.id))
        if self.variable:
            node = Node(centre, self.width, self.height, "variable", ("variable", self.id))
        lines = [*self.name, self.r2] if self.r2 else self.name
        drawing = Drawing([node])
        for row, line in enumerate(lines):
            named = row < len(self.name) and not self.variable
            spot = centre + 1j * _LINE * (row - (len(lines) - 1) / 2)
            size = NAME_SIZE if named or self.projected else ITEM_SIZE
            drawing.labels.append(Label(line, spot, size, bold=named, subject=node.subject))
        if self.items:
            wide = side.imag and len(self.items) * (self._item_width + 6) > _WIDEST_ROW
            listed = self.compact or wide or len(self.items) > _MOST_FANNED
            drawing.add((self._list if listed else self._fan)(node, side))
        return drawing

    @cached_property
    def extents(self) -> tuple[Box, ...]:
        """For each of `SIDES`, the room that it takes round the construct's centre with its items there."""
        return tuple(self.draw(0, side).bounds for side in SIDES)

    @cached_property
    def _item_width(self) -> float:
        return max(38, *(text_width(item.name, ITEM_SIZE) + 12 for item in self.items))

    @property
    def _estimated(self) -> bool:
        return any(item.estimate for item in self.items)

    def _fan(self, oval: Node, side: Point) -> Drawing:
        count, width, height = len(self.items), self._item_width, _ROW - 4
        if side.real:
            step, depth, radius = 1j * _ROW, width, oval.width / 2
            slope, stub = min(6 + 5 * count, 48), _VALUE + 4 if self._estimated else 16
        else:
            step, depth, radius = complex(max(width, _VALUE) + 6), height, oval.height / 2
            slope, stub = 2 + 4 * count, 34 if self._estimated else 14
        drawing = Drawing()
        for index, item in enumerate(self.items):
            knee = oval.centre + side * (radius + slope) + step * (index - (count - 1) / 2)
            end, subject = knee + side * stub, ("item", item.id)
            drawing.nodes.append(Node(end + side * depth / 2, width, height, subject=subject))
            drawing.labels.append(Label(item.name, end + side * depth / 2, ITEM_SIZE, subject=subject))
            drawing.arrows.append(self._arrow(oval.edge_towards(knee), knee, end))
            if item.estimate:
                spot = knee + side * (stub / 2 - 4) - (8j if side.real else 0)
                drawing.labels.append(Label(item.estimate, spot, ITEM_SIZE - 1, backed=not side.real, subject=subject))
        return drawing

    def _list(self, oval: Node, side: Point) -> Drawing:
        cell = self._item_width + (_VALUE if self._estimated else 0)
        shape = 2.5 if side.imag else 0.5 if self.compact else 1.2
        columns = max(1, round(math.sqrt(len(self.items) * _LINE / cell * shape)))
        rows = math.ceil(len(self.items) / columns)
        width, height = math.ceil(len(self.items) / rows) * cell + 8, rows * _LINE + 10
        start = oval.edge_towards(oval.centre + side)
        end = start + side * (16 if self.compact else 30)
        box = Node(end + side * (width if side.real else height) / 2, width, height)
        drawing = Drawing([box], [self._arrow(start, end)])
        for index, item in enumerate(self.items):
            column, row = divmod(index, rows)
            left, subject = box.corner + complex(4 + column * cell, 5 + (row + 0.5) * _LINE), ("item", item.id)
            drawing.labels.append(Label(item.name, left + self._item_width / 2, ITEM_SIZE, subject=subject))
            if item.estimate:
                spot = left + cell - _VALUE / 2 - 4
                drawing.labels.append(Label(item.estimate, spot, ITEM_SIZE - 1, subject=subject))
        return drawing

    def _arrow(self, *outwards: Point) -> Arrow:
        return Arrow(outwards[::-1] if self.formative else outwards)


def estimate_text(value: float | None, *, decimals: int = 3) -> str:
    """An estimate as a diagram writes it; empty for none."""
    return cell_text(value, decimals=decimals).replace("-", "−")


def clusters(diagram: Diagram, *, items: bool, compact: bool = False) -> dict[str, Cluster]:
    """Every construct, in ellipses of one size that holds the longest name, and every respondent variable."""
    names = {key: printable(diagram.labels.get(key) or key) for key in diagram.items if key not in diagram.variables}
    room = 100.0
    while room < 160 and not all(_wraps_well(name, room) for name in names.values()):
        room += 15
    lines = {key: tuple(wrapped(name, room, NAME_SIZE, bold=True, most=4)) for key, name in names.items()}
    r2 = {key: _explained(diagram, key) for key in names}
    rows = max((len(lines[key]) + bool(r2[key]) for key in names), default=1)
    widths = [text_width(line, NAME_SIZE, bold=True) for name in lines.values() for line in name]
    widest = max([76, *widths, *(text_width(text, ITEM_SIZE) for text in r2.values())])

    def cluster(key: str) -> Cluster:
        if key in diagram.variables:
            # A title that is cut short may lose the category that tells it from the next.
            title = printable(diagram.labels.get(key) or key)
            name = title if text_width(title, ITEM_SIZE) <= 140 else shortened(printable(key), 140, ITEM_SIZE)
            return Cluster(key, (name,), "", (), max(56, text_width(name, ITEM_SIZE) + 20), 30, variable=True)
        indicators = tuple(
            Indicator(item, shortened(printable(item), 170, ITEM_SIZE), estimate_text(diagram.outer.get(item)))
            for item in (diagram.items[key] if items else ())
        )
        size = widest * 1.28 + 12, max(62, rows * _LINE * 1.4 + 10)
        formative = key in diagram.formative
        return Cluster(key, lines[key], r2[key], indicators, *size, formative, False, compact, diagram.projected)

    return {key: cluster(key) for key in diagram.items}


def _explained(diagram: Diagram, construct: str) -> str:
    own = estimate_text(diagram.r2.get(construct), decimals=2 if diagram.projected else 3)
    if diagram.second and (other := estimate_text(diagram.second.r2.get(construct))):
        return f"R² {own or '–'} | {other}"
    return f"R² = {own}" if own else ""


def _wraps_well(name: str, room: float) -> bool:
    lines = wrapped(name, room, NAME_SIZE, bold=True)
    return len(lines) <= 2 and " ".join(lines).split() == name.split()
