"""The same rows in every container, in batches, and as a large sorted stream."""

import io
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
from measuring import in_fresh_process, memory_megabytes, table
from real_tables import TABLES, estimator, loss, split

import leveret as lv

_FIRST_BATCHES = (1024, 100, 1)
_CLASSES, _NUMBERS, _BATCH_ROWS = 10, 6, 50_000


def _saved(model: Any) -> bytes:
    model.save(file := io.BytesIO())
    return file.getvalue()


def _agreeing_containers(name: str, train: pd.DataFrame, expected: bytes) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        train.to_parquet(path := Path(scratch, "rows.parquet"), index=False, row_group_size=5000)
        batches = (train[start : start + 777] for start in range(0, len(train), 777))
        sources = (path, batches, pl.scan_parquet(path), ds.dataset(path))
        same = sum(_saved(estimator(name).fit(rows, "label")) == expected for rows in sources)
    return f"{same} of {len(sources)}"


def _shown(number: float) -> str:
    return f"{number:,.0f}" if number > 100 else f"{number:.4f}"


def real_tables(data: Path) -> str:
    def row(name: str) -> list[str]:
        train, test = split(data / name)
        started = time.perf_counter()
        model = estimator(name).fit(train, "label")
        seconds = time.perf_counter() - started
        network = estimator(name, lv.Network()).fit(train, "label")
        once = loss(estimator(name, passes=1).fit(train, "label"), test)
        shuffled = train.sample(frac=1, random_state=0)
        stepped = (
            estimator(name).partial_fit(shuffled[:n], "label").partial_fit(shuffled[n:], "label")
            for n in _FIRST_BATCHES
        )
        return [
            name,
            f"{_shown(loss(model, test))}, {seconds:.1f} s",
            _agreeing_containers(name, train, _saved(model)),
            _shown(loss(network, test)),
            _shown(once),
            *(f"{loss(each, test) / once - 1:+.1%}" for each in stepped),
        ]

    heading = ["Data", "`fit`", "Same bytes", "`Network()`", "One pass"]
    return table([*heading, *(f"From {rows:,}" for rows in _FIRST_BATCHES)], map(row, TABLES))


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
        accuracy, seconds, peak = in_fresh_process("roads", "from_generator", rows, is_sorted)
        order = "sorted by label" if is_sorted else "shuffled"
        return [f"{rows:,}", order, f"{accuracy:.4f}", f"{seconds:.1f}", f"{peak:.0f}"]

    cases = ((4_000_000, True), (40_000_000, True), (40_000_000, False))
    return table(["Rows", "Order", "Accuracy", "Seconds", "Peak MB"], (row(*own) for own in cases))
