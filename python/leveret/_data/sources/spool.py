"""Rows in a temporary file, so that a stream can be sampled, shuffled and read again."""

import mmap
import shutil
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from leveret._core import BLOCK_ROWS
from leveret._data.lazy_arrow import pa

MOST_DISK_BYTES = 64 << 30
# A spool stays in memory up to the first size. `whole` copies it up to the second, and then maps
# it.
_IN_MEMORY_BYTES, _MOST_BYTES_COPIED = 16 << 20, 256 << 20


def disk_budget() -> int:
    """The bytes that a temporary file may take: at most half of the free space."""
    return min(MOST_DISK_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)


class Spool:
    """Batches, cut at every multiple of `BLOCK_ROWS`. Each piece is an Arrow stream of its own.

    The file has no name and belongs to this user, so it is gone however the process ends.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._starts = array("q")  # the byte at which each block starts
        self.count = self.bytes = 0
        self.schemas: list[pa.Schema] = []  # the different ones among its batches

    def add(self, batch: "pa.RecordBatch") -> None:
        batch = _without_shared_buffers(batch)
        if batch.schema not in self.schemas:
            self.schemas.append(batch.schema)
        coded = [at for at, kind in enumerate(batch.schema.types) if pa.types.is_dictionary(kind)]
        while len(batch):
            if not (filled := self.count % BLOCK_ROWS):
                self._starts.append(self.bytes)
            piece, batch = batch.slice(0, BLOCK_ROWS - filled), batch.slice(BLOCK_ROWS - filled)
            piece, sink = _with_own_dictionaries(piece, coded), pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, piece.schema) as writer:
                writer.write_batch(piece)
            self.bytes += self._file.write(sink.getvalue())
            self.count += len(piece)

    def blocks(self, firsts: Iterable[int] | None = None) -> Iterator["pa.RecordBatch"]:
        """The pieces of the blocks that start at these rows, or of all."""
        for first in range(0, self.count, BLOCK_ROWS) if firsts is None else firsts:
            start, *end = self._starts[first // BLOCK_ROWS : first // BLOCK_ROWS + 2]
            self._file.seek(start)
            yield from _pieces_in(self._file.read(end[0] - start if end else -1))

    def whole(self) -> list["pa.RecordBatch"]:
        """All rows at once. A large file is memory-mapped, so the system can page it out."""
        if self.bytes <= _MOST_BYTES_COPIED:
            return joined(self.blocks())
        self._file.flush()
        return list(_pieces_in(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)))

    def close(self) -> None:
        self._file.close()


def joined(batches: Iterable["pa.RecordBatch"]) -> list["pa.RecordBatch"]:
    """The same rows in as few batches as their types allow."""
    found = list["pa.RecordBatch"]()
    for _, same in groupby(batches, lambda batch: batch.schema):
        table = pa.Table.from_batches(list(same))
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
            table = table.combine_chunks()
        found += table.to_batches()
    return found


def _pieces_in(content: object) -> Iterator["pa.RecordBatch"]:
    source = pa.BufferReader(pa.py_buffer(content))
    while source.tell() < source.size():
        yield from pa.ipc.open_stream(source)


def _without_shared_buffers(batch: "pa.RecordBatch") -> "pa.RecordBatch":
    """Casts string views to strings, or each slice would store the whole batch's text."""

    def plain(kind: Any) -> Any:
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            item = kind.value_type
            own = plain(item.value_type if pa.types.is_dictionary(item) else item)
            return kind if own == item else pa.large_list(own)
        if pa.types.is_dictionary(kind):
            return pa.dictionary(kind.index_type, plain(kind.value_type), kind.ordered)
        return pa.large_string() if pa.types.is_string_view(kind) else kind

    for at, field in enumerate(batch.schema):
        if (kind := plain(field.type)) != field.type:
            with suppress(pa.ArrowNotImplementedError):
                batch = batch.set_column(at, field.name, batch[at].cast(kind))
    return batch


def _with_own_dictionaries(piece: "pa.RecordBatch", coded: Sequence[int]) -> "pa.RecordBatch":
    """Drops unused dictionary values, or each slice would store the whole dictionary."""
    for at in coded:
        if len((column := piece[at]).dictionary) > len(piece):
            with suppress(pa.ArrowNotImplementedError):
                own = column.dictionary_decode().dictionary_encode()
                piece = piece.set_column(at, piece.schema.names[at], own)
    return piece
