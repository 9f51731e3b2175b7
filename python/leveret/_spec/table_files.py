"""Telling the kind of a table's file by its name."""

import os
from typing import Literal, TypeAlias

TableFormat: TypeAlias = Literal["parquet", "csv", "json"]
_SUFFIXES: dict[str, TableFormat] = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
}


def format_of(path: str) -> TableFormat | None:
    name = path.lower().rstrip("/").removesuffix(".gz").removesuffix(".zst")
    return _SUFFIXES.get(os.path.splitext(name)[1])
