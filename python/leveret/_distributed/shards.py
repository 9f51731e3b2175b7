"""Cutting a Ray Dataset into shards. Only references pass through the driver, never rows."""

from bisect import bisect_left
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import ray
from numpy.typing import NDArray

from leveret._data.names import missing_column


class Part(NamedTuple):
    block: ray.ObjectRef
    start: int
    stop: int


class Shard(NamedTuple):
    first_row: int
    parts: list[Part]

    def tables(self) -> list[pa.Table]:
        """The rows, without a copy if their blocks are on this node."""
        return [_as_table(ray.get(p.block)).slice(p.start, p.stop - p.start) for p in self.parts]


def _as_table(block: object) -> pa.Table:
    return (
        block if isinstance(block, pa.Table) else pa.Table.from_pandas(block, preserve_index=False)
    )


def _group_edges(block: object, group: str) -> tuple[NDArray[np.intp], object, object] | None:
    """Where groups start within the block, and its first and last group."""
    table = _as_table(block)
    if group not in table.column_names:
        return None
    keys = table[group].to_numpy()
    return np.flatnonzero(keys[1:] != keys[:-1]) + 1, keys[0], keys[-1]


def _blocks(dataset: ray.data.Dataset) -> Iterator[tuple[ray.ObjectRef, int]]:
    options = dataset.context.execution_options
    # Groups straddle blocks, and the same job should give the same model.
    before, options.preserve_order = options.preserve_order, True
    try:
        for bundle in dataset.iter_internal_ref_bundles():
            for block, about in zip(bundle.block_refs, bundle.metadata, strict=True):
                if about.num_rows:
                    yield block, about.num_rows
    finally:
        options.preserve_order = before


def shards(dataset: ray.data.Dataset, size: int, group: str | None) -> Generator[Shard, None, None]:
    """Runs of `size` rows, each stretched to the end of its last group."""
    parts: list[Part] = []
    first_row, held, last_key = 0, 0, object()
    for block, count in _blocks(dataset):
        cuts: Sequence[int] = range(count)
        if group is not None:
            edges = ray.get(ray.remote(_group_edges).options(num_cpus=0).remote(block, group))
            if edges is None:
                raise missing_column(group, dataset.columns() or [], first_row + held)
            cuts = [0] * bool(edges[1] != last_key) + edges[0].tolist()
            last_key = edges[2]
        start = 0
        while (at := bisect_left(cuts, start + size - held)) < len(cuts):
            if cuts[at] > start:
                parts.append(Part(block, start, cuts[at]))
            yield Shard(first_row, parts)
            first_row += held + cuts[at] - start
            parts, held, start = [], 0, cuts[at]
        parts.append(Part(block, start, count))
        held += count - start
    if parts:
        yield Shard(first_row, parts)
