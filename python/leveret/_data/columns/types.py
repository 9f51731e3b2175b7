"""Inferring the types of string columns from the first training data, and their formats."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby

from leveret._core import type_columns
from leveret._data.columns.curves import default_trend
from leveret._data.columns.sample import rows_wanted
from leveret._data.dataset import Dataset
from leveret._data.extensions import plain_batch
from leveret._data.labels.classes import first_class_cast
from leveret._data.lazy_arrow import pa
from leveret._data.schema import Schema, as_typed, is_text, outline, scalar_of, zone_of
from leveret._data.sources.stored import Window, spool_of
from leveret._data.sources.tables import VWData
from leveret._types import ClassName, Column, Hints, Layout, Spelling


def typed(data: Dataset, classes: list[ClassName], *, splits: bool) -> Dataset:
    """The data with the inferred types of its columns and labels, for a new model.

    Inference sees all rows of a table, but only the first of a stream that has not been stored.
    `classes` and `splits` are passed to `first_class_cast`.
    """
    if isinstance(data.source, VWData):
        return data
    layout, labels = data.first_layout(), data.labels
    batches, schemas = _rows_to_inspect(
        data.first_window(), Schema.of(layout, pending=True), rows_wanted(layout)
    )
    fields = [(own.name, own.type) for schema in schemas for own in schema]
    strings = {name for name, kind in fields if is_text(kind)}
    zones = {name: zone for name, kind in reversed(fields) if (zone := zone_of(kind))}
    features = layout.get("columns", [])
    columns = [outline(own) for own in features if own["name"] in strings]
    # A plain list of strings becomes the column "text", which stays text even if it has "2024".
    if len(features) == len(columns) == 1 and columns[0]["name"] == "text":
        columns[0]["encoding"] = columns[0]["encoding"] or {"kind": "words"}
    columns += [
        {"name": name, "encoding": {"kind": "number"}}
        for name in labels.number_columns()
        if name in strings
    ]
    names = [column["name"] for column in columns]
    selected = (own.select(names) for own in batches())
    found = type_columns(selected, columns, data.hints()) if names else []
    types: dict[str, Column] = {}
    spellings: dict[str, Spelling] = {}
    for name, (scalar, spelling, zone) in zip(names, found, strict=True):
        if scalar:
            types[name] = {"kind": {"one": scalar}, "spelling": spelling}
        if scalar in ("number", "moment"):
            spellings[name] = spelling
        if zone and scalar == "moment":
            zones.setdefault(name, zone)
    for column in (own for own in features if own["name"] in zones):
        encoding = column["encoding"] or {"kind": "time"}
        if encoding["kind"] == "time" and not encoding.get("zone"):
            encoding = encoding | {"zone": zones[column["name"]], "trend": default_trend()}
            types.setdefault(column["name"], {})["encoding"] = encoding
    cast = first_class_cast(labels, batches, classes, data.source.file, splits=splits)
    return data._replace(types=types, spellings=spellings, labels=labels._replace(cast=cast))


def parsed(data: Dataset, threads: int | None) -> Dataset:
    """Parses the numbers and dates of a table in memory once, rather than in every pass."""
    source = data.source
    if not data.spellings or source.count is None or spool_of(source):
        return data
    layout, hints = data.first_layout(), data.hints()
    columns = [own for own in layout["columns"] if scalar_of(own) != "text"]
    labels = data.spellings.keys() & data.labels.number_columns()
    columns += [{"name": name, "kind": {"one": "number"}} for name in labels]
    rows = data.leading(Schema.of(layout, pending=True), source.count)
    cast = partial(as_typed, columns=columns, hints=hints, lossless=True)
    with ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        batches = list(pool.map(cast, map(plain_batch, rows)))
    return data._replace(source=Window(source, batches))


def _rows_to_inspect(
    data: Dataset, schema: Schema, count: int
) -> tuple[Callable[[], Iterable["pa.RecordBatch"]], list["pa.Schema"]]:
    """A function that starts a pass over the rows, and the distinct schemas of their batches."""
    if spool := spool_of(data.source):
        return spool.blocks, spool.schemas
    if data.source.width is not None:
        return list, []
    batches = [plain_batch(own) for own in data.leading(schema, count)]
    return lambda: batches, [schema for schema, _ in groupby(own.schema for own in batches)]


def later_spellings(rows: "pa.Table", layout: Layout, hints: Hints) -> dict[str, Spelling]:
    """The formats of the numbers and dates in new rows for a trained model."""
    columns = [
        outline(own)
        for own in layout.get("columns", ())
        if scalar_of(own) in ("number", "moment") and is_text(rows[own["name"]].type)
    ]
    names = [column["name"] for column in columns]
    found = type_columns(rows.select(names).to_batches(), columns, hints)
    return {name: spelling for name, (_, spelling, _) in zip(names, found, strict=True)}
