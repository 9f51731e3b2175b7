"""`fit` on a large stream that is sorted by label."""

import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from measuring import in_fresh_process, memory_megabytes, table

import leveret as lv

_CLASSES, _NUMBERS, _BATCH_ROWS = 10, 6, 50_000


def _simulated(rows: int, seed: int, *, is_sorted: bool) -> Iterator[pa.RecordBatch]:
    """Numbers around a centre for each class, and a category that leans towards it."""
    centres = np.random.default_rng(0).normal(size=(_CLASSES, _NUMBERS))
    random = np.random.default_rng(seed)
    for start in range(0, rows, _BATCH_ROWS):
        in_order = np.arange(start, start + _BATCH_ROWS) * _CLASSES // rows
        labels = in_order if is_sorted else random.integers(_CLASSES, size=_BATCH_ROWS)
        numbers = (centres[labels] + random.normal(size=(_BATCH_ROWS, _NUMBERS))).astype("f4")
        shops = pa.array(labels * 50 + random.integers(200, size=_BATCH_ROWS)).cast(pa.string())
        columns = {f"x{at}": numbers[:, at] for at in range(_NUMBERS)}
        yield pa.record_batch(columns | {"shop": shops, "label": labels})


def from_generator(rows: int, is_sorted: bool) -> tuple[float, float, float]:
    started = time.perf_counter()
    model = lv.OneAgainstAll().fit(_simulated(rows, 1, is_sorted=is_sorted), "label")
    seconds, peak = time.perf_counter() - started, memory_megabytes("VmHWM")
    return model.score(_simulated(200_000, 2, is_sorted=False), "label"), seconds, peak


def sorted_streams() -> str:
    def row(rows: int, is_sorted: bool) -> list[str]:
        accuracy, seconds, peak = in_fresh_process("streams", "from_generator", rows, is_sorted)
        order = "sorted by label" if is_sorted else "shuffled"
        return [f"{rows:,}", order, f"{accuracy:.4f}", f"{seconds:.1f}", f"{peak:.0f}"]

    cases = ((4_000_000, True), (40_000_000, True), (40_000_000, False))
    return table(["Rows", "Order", "Accuracy", "Seconds", "Peak MB"], (row(*own) for own in cases))
