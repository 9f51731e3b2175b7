"""What a trained model came to, in the terms of the arguments that would ask for it."""

from typing import cast

from leveret._spec.columns import Category, ColumnSpec, Curve, Number, Text, Time, Vector
from leveret._types import Encoding, Layout, Spelling

_SPECS: dict[str, ColumnSpec] = {
    "category": Category(),
    "vector": Vector(),
    "curves": Vector(),
}


def specs_of(layout: Layout) -> dict[str, ColumnSpec | None]:
    """A column that has had no value yet has no spec."""
    if "curves" in layout:
        curves = (cast(Encoding, {"kind": "curve", **each}) for each in layout["curves"]["each"])
        return {str(at): _spec_of(curve, {}) for at, curve in enumerate(curves)}
    if "matrix" in layout:
        return dict.fromkeys(map(str, range(layout["matrix"])), Number())
    columns = layout.get("columns", ())
    return {
        each["name"]: _spec_of(own, each.get("spelling", {})) if (own := each["encoding"]) else None
        for each in columns
    }


def _spec_of(encoding: Encoding, spelling: Spelling) -> ColumnSpec:
    decimal = spelling.get("decimal")
    if encoding["kind"] == "curve":
        return Curve(encoding["knots"] or 0, codes=encoding.get("codes", False), decimal=decimal)
    if encoding["kind"] == "number":
        return Number(decimal=decimal)
    if encoding["kind"] == "time":
        return Time(order=spelling.get("order"), zone=encoding.get("zone"))
    if encoding["kind"] == "words":
        return Text(whole=True)
    if encoding["kind"] == "text":
        lengths = encoding["char_ngrams"]
        return Text(
            encoding["ngrams"],
            (lengths[0], lengths[1]) if lengths else None,
            encoding["lowercase"],
            encoding["idf"] is not None,
        )
    return _SPECS[encoding["kind"]]
