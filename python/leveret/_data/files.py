"""Tables in files: Parquet, CSV and JSON Lines."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from leveret._data.conversion import arrow
from leveret._data.csv_files import CsvOptions, checked, read_csv
from leveret._errors import DataError
from leveret._spec.columns import Category, ColumnChoice, Text
from leveret._spec.table_files import format_of
from leveret._types import ClassName

if TYPE_CHECKING:
    import pyarrow as pa

# A table of up to this size is held in memory, and a larger one is a stream.
HELD_BYTES = 256 << 20


class Batches:
    """A stream that can be read again."""

    def __init__(self, start: Callable[[], Iterator["pa.RecordBatch"]]) -> None:
        self._start = start

    def __iter__(self) -> Iterator["pa.RecordBatch"]:
        return self._start()


def read_table(path: str, options: CsvOptions) -> Any:
    """An Arrow table or, if it is large, a stream. A folder is Parquet, and any other name CSV."""
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise DataError("a table is read more than once, so it must be a file", path=path)
    kind = "parquet" if os.path.isdir(path) else format_of(path) or "csv"
    if kind == "csv":
        stream = Batches(read_csv(path, options))
        table = _if_small(iter(stream))
        checked(path, stream if table is None else table.to_batches(), options)
        return stream if table is None else table
    import pyarrow.dataset as ds
    import pyarrow.json

    with _reading(path):
        # Only this reader finds the keys and types that turn up late in a file.
        if kind == "json" and os.path.getsize(path) < HELD_BYTES // 8:
            return pyarrow.json.read_json(path)
        dataset = ds.dataset(
            os.path.abspath(path), format=kind, partitioning="hive" if os.path.isdir(path) else None
        )
        table = _if_small(iter(dataset.to_batches()))
    return dataset if table is None else table


def _if_small(batches: Iterator["pa.RecordBatch"]) -> "pa.Table | None":
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) > HELD_BYTES:
            return None
    return arrow().Table.from_batches(held) if held else arrow().table({})


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (arrow().ArrowInvalid, arrow().ArrowTypeError) as error:
        raise DataError(str(error), path=path) from error


_SQL_OF_KINDS = {"text": "VARCHAR", "boolean": "BOOLEAN", "number": "DOUBLE"}


def csv_options(
    choice: ColumnChoice, scalars: Mapping[str, str | None], classes: Mapping[str, ClassName]
) -> CsvOptions:
    """A trained model's columns keep their types, whatever this file's cells look like.

    `scalars` are those of its `Schema`. `classes` has an example for each column of labels.
    """
    declared, excluded = choice.declared(), choice.excluded()
    used = scalars or choice.features
    types = {
        name: "VARCHAR" for name, spec in declared.items() if isinstance(spec, Text | Category)
    }
    for name, scalar in scalars.items():
        # Amounts are left to the check, which explains a decimal comma better.
        if scalar in ("text", "boolean") or (scalar == "number" and name in types):
            types[name] = _SQL_OF_KINDS[scalar]
    for name, example in classes.items():
        types |= {str: {name: "VARCHAR"}, bool: {name: "BOOLEAN"}}.get(type(example), {})

    def unused(name: str) -> bool:
        return name in (*excluded, choice.group) or (used is not None and name not in used)

    return CsvOptions(types, unused)


def is_table_path(X: object) -> bool:
    """A string might be meant as a text to classify, so only a suffix makes it a path."""
    if isinstance(X, os.PathLike):
        return format_of(str(os.fspath(X))) is not None or os.path.isdir(X)
    return isinstance(X, str) and format_of(X) is not None
