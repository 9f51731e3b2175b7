"""The tasks that workers run. They keep no state, so any worker can run or retry one."""

# ruff: noqa: SLF001
import pickle
import warnings
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leveret._distributed.shards import Span
from leveret._errors import DataError, shifted
from leveret._estimators.loading import merge_estimators
from leveret._evaluation.sets import chosen_threshold

_ROWS_DIGESTED = 16

# A pickled estimator or increment. Ray passes arrays on without copying or unpickling them.
Packed: TypeAlias = NDArray[np.uint8]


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


def begin(fresh: Packed, labels: Labels, span: Span, sample: Span, *blocks: object) -> Result:
    """Trains the first model on `span`. Its defaults follow from `sample`, which starts there."""
    model, tables = unpack(fresh), span.tables(blocks[: len(span.ranges)])

    def work() -> object:
        model._train(tables, *labels, None, fitting=False, sample=sample.tables(blocks))
        return model if model.__sklearn_is_fitted__() else None

    return _reported(span, work)


def learn(base: Packed, labels: Labels, passes_before: int, span: Span, *blocks: object) -> Result:
    """Trains a copy of the model on these rows, and returns it or its increment."""
    tables = span.tables(blocks)
    # A large shard changes most weights, so an increment would cost more time than it saves.
    sends_all = sum(table.nbytes for table in tables) > base.nbytes

    def work() -> object:
        model = unpack(base)
        model._train(tables, *labels, None, fitting=False, passes_before=passes_before)
        return model if sends_all else model.increment(unpack(base))

    return _reported(span, work)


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

    return _reported(Span(0, []), work)._replace(warnings=said)


def finish(base: Packed, labels: Labels, span: Span, *blocks: object) -> Result:
    """Chooses the threshold on the held-out rows, and then learns those too."""
    model, tables = unpack(base), span.tables(blocks)

    def work() -> object:
        backend, data, run = model._test(tables, *labels)
        backend.note(threshold=chosen_threshold(backend, data, run))
        return model.partial_fit(tables, *labels)

    return _reported(span, work)


def _reported(span: Span, work: Callable[[], object]) -> Result:
    """Runs `work`, and captures its warnings and errors for the driver."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            made = work()
        except DataError as error:
            return Result(None, [], shifted(error, span.first_row))
        except (ValueError, TypeError, MemoryError) as error:
            return Result(None, [], error)
    said = [_text_of(each.message, span) for each in caught]
    return Result(None if made is None else pack(made), said)


def _text_of(warning: Warning | str, span: Span) -> str:
    """A warning's text. If it quotes an error, the row is counted in the whole dataset."""
    error = getattr(warning, "__cause__", None)
    if not isinstance(error, DataError):
        return str(warning)
    return str(warning).removesuffix(str(error)) + str(shifted(error, span.first_row))
