"""The files or row groups of a stream, which can be read in any order."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

# Gives a part's batches, with these columns.
Part: TypeAlias = Callable[[list[str]], Iterable[object]]


def parts_of_dataset(dataset: Any, rows: object = None) -> list[Part]:
    """`rows` is a filter. A dataset that is not made of files has no parts."""
    import pyarrow.dataset as ds

    if not isinstance(dataset, ds.FileSystemDataset):
        return []
    # A filtered dataset hides its fragments, so the filter is taken off a copy.
    dataset = dataset.filter(ds.scalar(True) if rows is None else rows)
    rows = dataset._scan_options.pop("filter")  # noqa: SLF001

    def pieces(file: Any) -> Any:
        is_parquet = isinstance(file, ds.ParquetFileFragment)
        return file.split_by_row_group(rows, dataset.schema) if is_parquet else [file]

    return [
        partial(piece.to_batches, dataset.schema, filter=rows)
        for file in dataset.get_fragments(rows)
        for piece in pieces(file)
    ]


def parts_of_parquet(file: Any) -> list[Part]:
    def read(group: int, columns: list[str]) -> Any:
        return file.iter_batches(row_groups=[group], columns=columns)

    return [partial(read, group) for group in range(file.num_row_groups)]
