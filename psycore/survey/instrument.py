"""A questionnaire and its model, which exist before any data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

from psycore.errors import PsycoreError, listed
from psycore.results import Diagram
from psycore.survey.formats import RIGHT_OR_WRONG, Choice, Format, Number, Scale, ends, is_quantity
from psycore.survey.items import Construct, Item
from psycore.survey.model import HigherOrder, Hypothesis, Model, Moderation, Pair, check_ids


@dataclass(frozen=True)
class Instrument:
    """A questionnaire's items, and the `Model` over them.

    Get one from `load_instrument` or `propose_instrument`, or make one, which raises `PsycoreError` if it is not valid.
    The fields `constructs`, `paths`, `controls`, `moderations`, `higher_order`, `hypotheses`, `correlated` and
    `cross_loadings` are described in `Model`.
    """

    name: str
    """What the questionnaire is called."""
    constructs: tuple[Construct, ...]
    paths: tuple[Pair, ...] = ()
    scale: Scale | None = None
    """The format of each item that has none of its own; with none, a plain number. Read `formats`, not this."""
    context: str = ""
    """What respondents read before the items."""
    source: str = ""
    """Who wrote the items, and on what terms."""
    verbatim: bool = False
    """Whether an interviewer must use the items' own wording."""
    standalone: tuple[Item, ...] = ()
    """Items that are asked and stored, but measure no construct."""
    controls: tuple[Pair, ...] = ()
    moderations: tuple[Moderation, ...] = ()
    higher_order: tuple[HigherOrder, ...] = ()
    hypotheses: tuple[Hypothesis, ...] = ()
    correlated: tuple[Pair, ...] = ()
    cross_loadings: tuple[Pair, ...] = ()

    def __post_init__(self) -> None:
        for name, kind in (("moderations", Moderation), ("higher_order", HigherOrder)):
            object.__setattr__(self, name, tuple(kind(*entry) for entry in getattr(self, name)))
        if not self.model.constructs and not self.standalone:
            raise PsycoreError("The questionnaire has no items. Add at least one construct with an item.")
        check_ids("item", [item.id for construct in self.constructs for item in construct.items] + self._alone)
        self._check_formats()

    @cached_property
    def model(self) -> Model:
        """The constructs, paths, controls, moderators and hypotheses. `with_model` puts a changed one back."""
        return Model(**{field.name: getattr(self, field.name) for field in fields(Model)})

    @cached_property
    def items(self) -> dict[str, Item]:
        """Every item by id: those of the constructs in order, then those that stand alone."""
        measured = [item for construct in self.constructs for item in construct.items]
        return {item.id: item for item in (*measured, *self.standalone)}

    @cached_property
    def formats(self) -> dict[str, Format]:
        """The format of each item's stored answers, by item id. An item with a key is stored as right or wrong."""
        return {item.id: self._stored_format(item) for item in self.items.values()}

    @cached_property
    def items_by_format(self) -> dict[Format, list[str]]:
        """The item ids of each format in use."""
        groups: dict[Format, list[str]] = {}
        for item_id, answer_format in self.formats.items():
            groups.setdefault(answer_format, []).append(item_id)
        return groups

    @property
    def common_scale(self) -> Scale | None:
        """The rating scale that every item has, if there is one."""
        first, *others = self.items_by_format
        return first if isinstance(first, Scale) and not others else None

    @cached_property
    def construct_of(self) -> dict[str, str]:
        """The construct id of each item that has one."""
        return {item.id: construct.id for construct in self.constructs for item in construct.items}

    @property
    def item_ids(self) -> list[str]:
        """The keys of `items`."""
        return list(self.items)

    @property
    def construct_ids(self) -> list[str]:
        """The ids of the constructs that have items of their own, which higher-order ones do not."""
        return [construct.id for construct in self.constructs]

    def construct(self, construct_id: str) -> Construct:
        """The construct whose id is `construct_id`. An unknown one raises `PsycoreError`."""
        for construct in self.constructs:
            if construct.id == construct_id:
                return construct
        raise PsycoreError(f"There is no construct {construct_id}. Choose from {listed(self.construct_ids)}.")

    def with_model(self, model: Model) -> "Instrument":
        """The same items under another `model`. Those that it leaves out stand alone, so no answer is lost."""
        measured = {item.id for construct in model.constructs for item in construct.items}
        alone = tuple(item for item in self.items.values() if item.id not in measured)
        return replace(self, standalone=alone, **_model_fields(model))

    def renamed(self, *, constructs: Mapping[str, str] = {}, items: Mapping[str, str] = {}) -> "Instrument":
        """The instrument with new ids for `constructs` and `items`, by old id. The model's references follow."""
        alone = tuple(replace(item, id=items.get(item.id, item.id)) for item in self.standalone)
        as_variables = {old: new for old, new in items.items() if old in self._alone and old not in self.model.names}
        names = {**as_variables, **constructs}
        variables = {names.get(name, name) for name in self.model.variables}
        if both := sorted(variables & {names.get(name, name) for name in self.model.names}):
            raise PsycoreError(
                f"{listed(both)} would be both a construct and a respondent variable. Choose another id."
            )
        model = self.model.renamed(constructs=names, items=items)
        return replace(self, standalone=alone, **_model_fields(model))

    def without(self, item_ids: Collection[str]) -> "Instrument":
        """The instrument less `item_ids`. A construct that loses every item goes too, with its paths."""
        trimmed = tuple(replace(c, items=tuple(i for i in c.items if i.id not in item_ids)) for c in self.constructs)
        model = self.model.changed(constructs=trimmed, gone=[name for name in self._alone if name in item_ids])
        alone = tuple(item for item in self.standalone if item.id not in item_ids)
        return replace(self, standalone=alone, **_model_fields(model))

    def diagram(self, title: str = "") -> Diagram:
        """The model's path diagram, with no estimates, for `diagram_svg`. Its `title` is by default the name."""
        model = self.model
        wholes = {whole.id: whole.components for whole in self.higher_order}
        return Diagram(
            title=title or self.name,
            items={c.id: c.item_ids for c in self.constructs if c.id not in model.parent_of}
            | wholes
            | dict.fromkeys(model.variables, ()),
            paths=model.arrows,
            labels=model.names,
            formative=frozenset(
                [c.id for c in self.constructs if c.mode == "formative"]
                + [whole.id for whole in self.higher_order if whole.mode == "formative"]
            ),
            variables=frozenset(model.variables),
            controls=frozenset((source, target) for source, target in map(model.lifted, self.controls)),
            moderations=model.interactions,
            hypotheses={model.route(h): h.id for h in self.hypotheses},
        )

    @property
    def _alone(self) -> list[str]:
        return [item.id for item in self.standalone]

    def _stored_format(self, item: Item) -> Format:
        if item.key and not isinstance(item.scale, Scale | Number):
            two_points = item.scale is None and self.scale and len(self.scale.points) == 2
            return self.scale if self.scale and two_points else RIGHT_OR_WRONG
        return item.scale or self.scale or Number()

    def _check_formats(self) -> None:
        items, formats = self.items.values(), self.formats
        if endless := [item.id for item in items if item.reverse and not ends(formats[item.id])]:
            raise PsycoreError(
                f"{listed(endless)} cannot be reverse-keyed, because it has no scale. "
                "Give the scale's lowest and highest points."
            )
        if unordered := [item for item in self.construct_of if not is_quantity(formats[item])]:
            raise PsycoreError(
                f"{listed(unordered)} is a choice between options with no order, so it cannot measure a construct. "
                "Put its options in order as a rating scale, give it a right answer, or let it stand alone."
            )
        for item in items:
            if item.key and isinstance(item.scale, Choice) and item.key not in item.scale.labels:
                raise PsycoreError(
                    f"The right answer to {item.id} is {item.key}, which is none of its options. "
                    f"Choose {listed(item.scale.labels, last='or')}."
                )


def _model_fields(model: Model) -> dict:
    return {field.name: getattr(model, field.name) for field in fields(Model)}
