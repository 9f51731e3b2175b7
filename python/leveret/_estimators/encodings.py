"""Choosing how each column becomes features, from its profile and its declared spec."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from leveret._core import shape
from leveret._data.columns.curves import (
    curve_through,
    default_curve,
    default_trend,
    learned_curve,
    straight_curves,
)
from leveret._data.columns.profile import MOST_CURVED, ColumnProfile, Profile
from leveret._data.columns.sample import Numbers
from leveret._spec.columns import ColumnChoice, Curve, Text, Time, Vector, encoding_of_text
from leveret._spec.defaults import Features
from leveret._spec.planning import Request
from leveret._types import Column, CurveEncoding, Encoding, Layout

_MOST_KNOTS = 32
# In a layout without knots, codes become categories only if more than this many differ.
_FEW_CODES = 8
# A table with more numeric columns than this gets no knots.
_MOST_CURVED_COLUMNS = 1000
# A table of only one or two string columns is taken for text, however short the strings.
_COLUMNS_OF_TEXTS = 2
# Over 8 numeric columns with under 1 cell in 8 filled are a bag of counts, where missing means 0.
_SPARSE = 8
# In regression, curves keep their slope to 3 times as far out as their data, and trends to 12
# times. That would make a classifier overconfident. But a rare class may lie in a tail, so with one
# the reach is 1.
_REACH, _REACH_OF_TRENDS = 3, 12


def knot_count(rows: int) -> int:
    """More rows can carry more knots."""
    return 5 if rows < 1000 else min(_MOST_KNOTS, max(12, rows // 1000))


class Encodings:
    """The layouts for rows with this profile. `layout` has the columns and declared encodings."""

    def __init__(
        self, profile: Profile, layout: Layout, choice: ColumnChoice, request: Request
    ) -> None:
        self._profile, self._specs = profile, choice.declared()
        form = shape(request.options["reduction"])
        self._weighs_text = request.capabilities.in_core and not request.capabilities.online
        self._reach = _REACH if form.label == "number" else 1 if profile.is_lopsided else None
        # Another library's learner gets numbers as they are, unless they are declared.
        self._infers = request.black_box is None
        self._is_matrix, columns = "columns" not in layout, layout.get("columns", [])
        crossed = {name for term in choice.terms() for name in term}
        named = {*self._specs, *crossed, *choice.shared, *(choice.features or ())}
        unnamed = (each["name"] for each in columns if each["name"] not in named)
        identifiers = [name for name in unnamed if profile.columns[name].is_identifier]
        self.left_out = identifiers if len(identifiers) < len(columns) else []
        self._columns = [each for each in columns if each["name"] not in self.left_out]
        # Of a crossing by default only the shared side is straight, since knots matter more.
        self._crossed = crossed.union(request.options["features"].get("cross_with_candidates", ()))
        self._plain_matrix = layout
        numbers = [own for own in self._undeclared() if own.content == "numbers"]
        filled = sum(int(np.isfinite(own.numbers).sum()) for own in numbers)
        self._is_bag = len(numbers) > _SPARSE and _SPARSE * filled < len(numbers) * profile.rows
        self._is_wide = len(numbers) > _MOST_CURVED_COLUMNS

    def layout(self, knots: int, *, is_baseline: bool = False) -> Layout:
        """Undeclared numbers get up to `knots` knots, and are also categories if they act as codes.

        The baseline is the layout without knots that `fit` tunes against. Its categories are alike.
        """
        fewest = _MOST_KNOTS if knots or is_baseline else _FEW_CODES
        if not self._is_matrix:
            return {"columns": [self._column(each, knots, fewest) for each in self._columns]}
        if self._profile.columns[""].content != "vectors" or not self._infers:
            return self._plain_matrix
        return {"curves": {"each": self._curves("", knots, fewest)}}

    def features(self) -> Features:
        names = [""] if self._is_matrix else [each["name"] for each in self._columns]
        kinds = {self._kind(name) for name in names}
        if "raw" in kinds:
            return "raw"
        if kinds <= {"strings", "prose"} and (len(names) <= _COLUMNS_OF_TEXTS or "prose" in kinds):
            return "texts"
        return "table with prose" if "prose" in kinds else "table"

    def is_mostly_numbers(self) -> bool:
        kinds = list(map(self._kind, self._profile.columns))
        return "vectors" in kinds or 2 * kinds.count("numbers") >= len(kinds)

    def width(self) -> int:
        """How many dense numbers a row has in vectors, or in all columns of a very wide table."""
        vectors = (own for own in self._profile.columns.values() if own.content == "vectors")
        return sum(len(own.numbers) for own in vectors) + self._is_wide * len(self._columns)

    def _undeclared(self) -> Iterable[ColumnProfile]:
        return (own for name, own in self._profile.columns.items() if name not in self._specs)

    def _kind(self, name: str) -> str:
        spec, content = self._specs.get(name), self._profile.columns[name].content
        if spec in (None, Vector(), Text(whole=True)):
            is_raw = content == "other" or (content == "numbers" and self._is_bag)
            return "raw" if is_raw else "strings" if content == "nothing" else content
        return {"Text": "prose", "Number": "raw"}.get(type(spec).__name__, "categories")

    def _column(self, column: Column, knots: int, few_codes: int) -> Column:
        name = column["name"]
        spec, own, encoding = self._specs.get(name), self._profile.columns[name], column["encoding"]
        content = own.content if self._infers and spec in (None, Vector()) else None
        if isinstance(spec, Curve):
            encoding = _as_encoding(self._declared(spec, own.numbers))
        elif content == "vectors":
            encoding = {"kind": "curves", "each": self._curves(name, knots, few_codes)}
        elif isinstance(spec, Time) or (spec is None and content in ("dates", "clock")):
            zone = (encoding or {}).get("zone")
            encoding = {"kind": "time", "trend": self._trend(name, knots), "zone": zone}
        elif spec is not None:
            return column
        elif content == "numbers" and not self._is_bag:
            encoding = _as_encoding(self._curves(name, knots, few_codes)[0])
        elif content == "nothing" and not self._is_bag:
            return column | {"if_numbers": default_curve() | {"marks_missing": False}}
        elif self._weighs_text and (
            content == "prose" or (content == "strings" and self.features() == "texts")
        ):
            encoding = encoding_of_text(Text(ngrams=2, idf=True))
        return column | {"encoding": encoding}

    def _curves(self, name: str, knots: int, few_codes: int) -> list[CurveEncoding]:
        own = self._profile.columns[name]
        lines = np.atleast_2d(own.numbers)
        is_wide = self._is_wide or len(lines) > MOST_CURVED
        # Crossing would multiply the knots, and models with crossed knots could not be merged.
        if is_wide or name in self._crossed:
            curves = straight_curves(lines, self._reach, sparing=is_wide)
            for curve, is_code in zip(curves, () if is_wide else own.codes, strict=False):
                curve["codes"] = is_code
            return curves
        curves = []
        for numbers, is_code in zip(lines, own.codes, strict=True):
            codes = len(np.unique(numbers)) if is_code else 0
            # Among few codes, a knot at each does as much as a category.
            count = max(knots, codes) if knots and codes <= few_codes else knots
            curves.append(learned_curve(numbers, count, reach=self._reach))
            curves[-1]["codes"] = codes > few_codes
        return curves

    def _trend(self, name: str, knots: int) -> CurveEncoding | None:
        own = self._profile.columns[name]
        if own.content == "clock":
            return None
        # If rows come in order of time, later ones lie beyond any curve fitted to the first.
        if own.is_in_order or not len(own.numbers):
            return default_trend()
        knots = 0 if name in self._crossed else knots
        reach = _REACH_OF_TRENDS if self._reach == _REACH else None
        return learned_curve(own.numbers, knots, reach=reach)

    def _declared(self, spec: Curve, numbers: Numbers) -> CurveEncoding:
        if isinstance(spec.knots, Sequence):
            return curve_through(spec.knots) | {"codes": spec.codes}
        usual = knot_count(self._profile.total or self._profile.rows)
        count = usual if spec.knots is None else spec.knots
        curve = learned_curve(numbers, count, tails=spec.knots is None, reach=self._reach)
        return curve | {"codes": spec.codes}


def _as_encoding(curve: CurveEncoding) -> Encoding:
    return cast(Encoding, {"kind": "curve", **curve})
