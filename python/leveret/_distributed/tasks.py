"""The tasks that workers run. They keep no state, so any worker can run or retry one."""

# ruff: noqa: SLF001
import pickle
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret._data.arrays import Integers
from leveret._data.sources.tables import SampledTable
from leveret._distributed.shards import Span
from leveret._distributed.tables import joined
from leveret._errors import DataError
from leveret._estimators.fitting import SampleError
from leveret._estimators.loading import merge_estimators
from leveret._evaluation.sets import chosen_threshold

_ROWS_DIGESTED = 16

# A pickled estimator or increment. Ray passes arrays on without copying or unpickling them.
Packed: TypeAlias = NDArray[np.uint8]
# Gives the number in the dataset of each row that a task has. Only errors need them.
RowNumbers: TypeAlias = Callable[[], Integers]


class Labels(NamedTuple):
    y: str | list[str]
    sample_weight: str | None


class Result(NamedTuple):
    content: Packed | None  # None if nothing was learned
    warnings: list[str]
    error: Exception | None = None  # returned, since Ray would wrap a raised one


def pack(value: object) -> Packed:
    return np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)


def unpack(packed: Packed) -> Any:
    return pickle.loads(packed.data)


def fingerprint(span: Span, *blocks: object) -> tuple[int, int]:
    """A checksum of the first rows, which shows if their order changes, and the bytes per row."""
    tables = span.tables(blocks)
    rows = [row for table in tables for row in table.slice(0, _ROWS_DIGESTED).to_pylist()]
    row_bytes = sum(table.nbytes for table in tables) // sum(map(len, tables))
    return zlib.crc32(repr(rows[:_ROWS_DIGESTED]).encode()), row_bytes


def relay(model: Packed) -> Packed:
    return model


def begin(fresh: Packed, labels: Labels, total: int, span: Span, *inputs: Any) -> Result:
    """Plans the first model from a sample of the dataset's `total` rows, and trains it on `span`.

    The `inputs` are the span's blocks, and then the pieces of the sample.
    """
    blocks, pieces = inputs[: len(span.ranges)], inputs[len(span.ranges) :]
    model, (tables, numbers) = unpack(fresh), zip(*pieces, strict=True)
    sample = SampledTable(joined(tables), np.concatenate(numbers), total, model._pass_count() or 1)

    def work() -> object:
        model._train(span.tables(blocks), *labels, None, fitting=False, sample=sample)
        return model if model.__sklearn_is_fitted__() else None

    try:
        return _reported(work, partial(span.numbers, blocks))
    except SampleError as failed:
        return Result(None, [], _located(failed.error, lambda: sample.numbers))


def learn(base: Packed, labels: Labels, passes_before: int, span: Span, *blocks: object) -> Result:
    """Trains a copy of the model on these rows, and returns it or its increment."""
    tables = span.tables(blocks)
    # A large shard changes most weights, so an increment would cost more time than it saves.
    sends_all = sum(table.nbytes for table in tables) > base.nbytes

    def work() -> object:
        model = unpack(base)
        model._train(tables, *labels, None, fitting=False, passes_before=passes_before)
        return model if sends_all else model.increment(unpack(base))

    return _reported(work, partial(span.numbers, blocks))


def combine(base: Packed, whole: bool, *parts: Result) -> Result:
    """Merge increments into one, or into the `whole` model."""
    said = list(dict.fromkeys(text for part in parts for text in part.warnings))
    if error := next((part.error for part in parts if part.error), None):
        return Result(None, said, error)

    def work() -> object:
        start = unpack(base)
        models = [unpack(part.content) for part in parts if part.content is not None]
        merged = merge_estimators(models, start, in_rounds=True)
        return merged if whole else merged.increment(start)

    return _reported(work, partial(np.arange, 0))._replace(warnings=said)


def finish(base: Packed, labels: Labels, span: Span, *blocks: object) -> Result:
    """Chooses the threshold on the held-out rows, and then learns those too."""
    model, tables = unpack(base), span.tables(blocks)

    def work() -> object:
        backend, data, run = model._test(tables, *labels)
        backend.note(threshold=chosen_threshold(backend, data, run))
        return model.partial_fit(tables, *labels)

    return _reported(work, partial(span.numbers, blocks))


def _reported(work: Callable[[], object], numbers: RowNumbers) -> Result:
    """Runs `work`, and captures its warnings and errors for the driver."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            made = work()
        except DataError as error:
            return Result(None, [], _located(error, numbers))
        except (ValueError, TypeError, MemoryError) as error:
            return Result(None, [], error)
    said = [_text_of(each.message, numbers) for each in caught]
    return Result(None if made is None else pack(made), said)


def _text_of(warning: Warning | str, numbers: RowNumbers) -> str:
    """A warning's text. If it quotes an error, the row is counted in the whole dataset."""
    error = getattr(warning, "__cause__", None)
    if not isinstance(error, DataError):
        return str(warning)
    return str(warning).removesuffix(str(error)) + str(_located(error, numbers))


def _located(error: DataError, numbers: RowNumbers) -> DataError:
    """The error with its row counted in the whole dataset, and not among the task's rows."""
    if error.row is None or error.row >= len(found := numbers()):
        return error
    return error.replace(row=int(found[error.row]))
