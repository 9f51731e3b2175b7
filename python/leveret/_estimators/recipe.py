"""What a look at the first data settles: each column's curve and, in `fit`, the learner.

The learner follows only from the kinds of column, so that shards of one table agree.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

from leveret._data.curves import (
    blind_curve,
    calendar_line,
    curve_through,
    knot_count,
    learned_curve,
)
from leveret._data.dataset import Dataset
from leveret._data.sample import Content, Look, Sample
from leveret._data.tables import VWData
from leveret._data.word_weights import with_idf
from leveret._spec.columns import Curve, Text, Time, encoding_of_text
from leveret._spec.defaults import table_rule
from leveret._spec.learners import Learner, Network, unwrap
from leveret._spec.planning import Request
from leveret._types import Column, CurveEncoding, Encoding, Layout

_NARROW_MATRIX, _NARROW_TABLE = 128, 1000
# With fewer rows, knots are used only if held-out rows speak for them.
_ROWS_FOR_KNOTS = 2000
# A column or two of strings are texts, however short.
_COLUMNS_OF_TEXTS = 2
_SPARSE = 8
_DECLARED: dict[str, Content] = {"category": "codes", "curve": "codes", "time": "codes"}


class Freedom(NamedTuple):
    """What the user left to `fit`."""

    numbers: bool = False
    learner: bool = False
    passes: bool = False
    text: bool = False  # undeclared text gets bigrams and IDF
    rate: float | None = None  # for VW's rule, where the learner of tables does not apply

    @classmethod
    def of(cls, learner: Learner | None, passes: object) -> "Freedom":
        """Who gives both `Linear` and the passes gets just that, over the numbers as they are."""
        automatic, network = isinstance(passes, str), isinstance(unwrap(learner)[0], Network)
        return cls(learner is None or automatic or network, learner is None, automatic)


class Recipe(NamedTuple):
    request: Request
    # The data with its layout. If there are two, the first has no knots but the declared ones.
    choices: list[Dataset]
    own_learner: bool = False
    rows: int | None = None

    def by_size(self) -> Dataset:
        small = self.rows is not None and self.rows < _ROWS_FOR_KNOTS
        return self.choices[0 if small else -1]


def settle(
    request: Request, data: Dataset, free: Freedom, threads: int | None, *, complete: bool
) -> Recipe:
    recipe = _curves_and_rule(request, data, free, complete=complete)
    if request.options.get("network") and not isinstance(data.source, VWData):
        recipe = _for_network(recipe, free)
    elif free.rate and not recipe.own_learner and not isinstance(data.source, VWData):
        rule = request.options["rule"] | {"learning_rate": free.rate, "average": free.passes}
        recipe = recipe._replace(request=request._replace(options=request.options | {"rule": rule}))
    asked = any(isinstance(spec, Text) and spec.idf for spec in data.choice.declared().values())
    if isinstance(data.source, VWData) or not (asked or free.text):
        return recipe
    layouts = [choice.first_layout().get("columns", []) for choice in recipe.choices]
    counted = {
        column["name"]: with_idf(column, data, request.options, threads)
        for column in layouts[0]
        if (column["encoding"] or {}).get("idf") == ""
    }
    columns = ([counted.get(each["name"], each) for each in layout] for layout in layouts)
    choices = [data._replace(layout={"columns": each}) for each in columns]
    return recipe._replace(choices=choices) if counted else recipe


def _for_network(recipe: Recipe, free: Freedom) -> Recipe:
    """It always has knots, and is tried out only for its passes."""
    request = recipe.request
    rule = request.options["rule"] | {"average": free.passes}
    request = request._replace(options=request.options | {"rule": rule}, centred=True)
    return recipe._replace(request=request, choices=recipe.choices[-1:], own_learner=free.passes)


def _curves_and_rule(request: Request, data: Dataset, free: Freedom, *, complete: bool) -> Recipe:
    free = free if request.black_box is None else Freedom()
    declared = data.choice.declared().values()
    wanted = free.numbers or any(isinstance(spec, Curve | Time) for spec in declared)
    if isinstance(data.source, VWData) or not wanted:
        return Recipe(request, [data])
    layout = data.first_layout()
    width = layout.get("matrix")
    if width is not None and (width > _NARROW_MATRIX or data.choice.terms()):
        return Recipe(request, [data])
    sample = Sample(data, layout)
    counts = [0, knot_count(sample.rows)]
    if width is None:
        table = _Table(data, layout["columns"], sample, free, complete=complete)
        layouts, tabular = [table.layout(count) for count in counts], table.is_tabular()
    elif (columns := sample.matrix_columns()) is not None:
        curves = ([learned_curve(numbers, count) for numbers in columns] for count in counts)
        layouts, tabular = [{"curves": {"each": each}} for each in curves], True
    else:
        return Recipe(request, [data])
    distinct = layouts[: 1 if layouts[0] == layouts[1] else 2]
    choices = [data._replace(layout=each) for each in distinct]
    measured = request.target_unit == "measured" and data.source.count is not None
    rule = table_rule(request.options["reduction"], measured=measured)
    if not (free.learner and tabular and rule):
        if request.options.get("network"):
            request = request._replace(weight_unit=sample.mean_weight())
        return Recipe(request, choices, rows=sample.rows)
    options = request.options | {"rule": request.options["rule"] | rule | {"average": free.passes}}
    request = request._replace(options=options, weight_unit=sample.mean_weight(), centred=measured)
    return Recipe(request, choices, True, sample.rows)


class _Table:
    def __init__(
        self, data: Dataset, columns: list[Column], sample: Sample, free: Freedom, *, complete: bool
    ) -> None:
        self._columns, self._specs, self._complete = columns, data.choice.declared(), complete
        self._rows, choice = sample.rows, data.choice
        inferred = [each["name"] for each in columns if each["encoding"] is None]
        self._weighs_text = free.text
        infers = free.numbers and len(inferred) <= _NARROW_TABLE
        curved = [name for name, spec in self._specs.items() if isinstance(spec, Curve | Time)]
        self._looks = {name: sample.column(name) for name in (inferred if infers else []) + curved}
        # Crossed knots could not be expressed on other knots, so such models would not merge.
        crosses_all = bool(choice.shared) and choice.interactions is None
        crossed = {name for term in choice.terms() for name in term}
        self._crossed = {each["name"] for each in columns} if crosses_all else crossed
        is_bag = self._are_mostly_absent(inferred if infers else [])
        for name in inferred:
            look = self._looks.get(name, Look("other"))
            plain = is_bag or name in self._crossed
            if name not in self._looks or (plain and look.content in ("numbers", "nothing")):
                self._looks[name] = Look("other")

    def layout(self, knots: int) -> Layout:
        return {"columns": [self._column(each, knots) for each in self._columns]}

    def is_tabular(self) -> bool:
        """Whether each column comes to a few features of modest size."""
        contents = {
            _DECLARED.get(each["encoding"]["kind"], "other")
            if each["encoding"]
            else self._looks[each["name"]].content
            for each in self._columns
        }
        return not self._are_texts() and contents.isdisjoint({"prose", "other"})

    def _are_texts(self) -> bool:
        looks = (self._looks.get(each["name"], Look("other")) for each in self._columns)
        strings = all(look.content in ("strings", "prose", "nothing") for look in looks)
        return strings and len(self._columns) <= _COLUMNS_OF_TEXTS

    def _are_mostly_absent(self, names: Iterable[str]) -> bool:
        """Then rows are bags of counts, in which what is absent is 0."""
        counts = [len(look.numbers) for name in names if len((look := self._looks[name]).numbers)]
        cells = len(counts) * min(self._rows or Sample.ROWS, Sample.ROWS)
        return len(counts) > _SPARSE and _SPARSE * sum(counts) < cells

    def _column(self, column: Column, knots: int) -> Column:
        spec, look = self._specs.get(column["name"]), self._looks.get(column["name"])
        if look and isinstance(spec, Curve):
            return column | {"encoding": _as_encoding(self._declared(spec, look))}
        if look and (isinstance(spec, Time) or look.content == "dates"):
            trend = self._trend(column["name"], look, knots)
            return column | {"encoding": {"kind": "time", "trend": trend, "zone": look.zone}}
        if (
            look
            and self._weighs_text
            and (look.content == "prose" or (look.content == "strings" and self._are_texts()))
        ):
            return column | {"encoding": encoding_of_text(Text(ngrams=2, idf=True))}
        if look and look.content == "numbers":
            return column | {"encoding": _as_encoding(learned_curve(look.numbers, knots))}
        if look and look.content == "nothing":
            return column | {"if_numbers": blind_curve() | {"marks_missing": False}}
        return column

    def _trend(self, name: str, look: Look, knots: int) -> CurveEncoding | None:
        if look.content == "clock":
            return None
        # After a first batch, time moves on to where no knot is.
        if name in self._crossed or not self._complete or not len(look.numbers):
            return calendar_line()
        return learned_curve(look.numbers, knots)

    def _declared(self, spec: Curve, look: Look) -> CurveEncoding:
        if isinstance(spec.knots, Sequence):
            return curve_through(spec.knots)
        usual = knot_count(self._rows if self._complete else None)
        count = usual if spec.knots is None else spec.knots
        # A first batch of a few rows says little about those to come.
        if not self._complete and len(look.numbers) < max(count, 10):
            return blind_curve()
        return learned_curve(look.numbers, count)


def _as_encoding(curve: CurveEncoding) -> Encoding:
    return cast(Encoding, {"kind": "curve", **curve})
