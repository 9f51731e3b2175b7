"""Training on a local Ray instance, beside one thread.

Ray starts only through the tests' guarded fixture, so `distributed.py` runs this file with pytest.
"""

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from measuring import in_turns

import leveret as lv

ROWS = 20_000_000


@pytest.fixture(scope="module")
def object_store_memory() -> None:
    """Ray's default."""


def _rows(folder: Path, name: str, split: str) -> Any:
    table = pq.read_table(folder / f"{name}.{split}.parquet")
    return table.drop_columns({"truth"} & set(table.column_names))


def _times(folder: Path, scratch: Path, repeats: int) -> list[list[float]]:
    """One thread and two workers: on rows in memory, on Parquet files, and on those shuffled."""
    import ray.data

    import leveret.ray

    table = _rows(folder, "topics", "train")
    copies = [table] * (ROWS // len(table))
    pq.write_table(table, scratch / "0.parquet")
    for copy in range(1, len(copies)):
        (scratch / f"{copy}.parquet").hardlink_to(scratch / "0.parquet")

    def alone(rows: Any, shuffle: bool) -> None:
        model = lv.OneAgainstAll(threads=1, passes=1)
        assert (model.fit if shuffle else model.partial_fit)(rows, "label").rows_learned_ == ROWS

    def shared(rows: Any, shuffle: bool) -> None:
        model = leveret.ray.fit(lv.OneAgainstAll(shuffle=shuffle), rows, "label")
        assert model.rows_learned_ == ROWS

    def from_files(shuffle: bool) -> list[float]:
        return in_turns(
            repeats,
            lambda: alone(ds.dataset(scratch), shuffle),
            lambda: shared(ray.data.read_parquet(str(scratch)), shuffle),
        )

    stored = ray.data.from_arrow(copies)
    in_memory = in_turns(repeats, partial(alone, copies, False), partial(shared, stored, False))
    del stored
    return [in_memory, from_files(False), from_files(True)]


def _quality(folder: Path, workers: int) -> list[float]:
    """Without workers, on one machine."""
    import ray.data

    import leveret.ray

    def result(model: Any, name: str) -> lv.Evaluation:
        if workers:
            rows = ray.data.from_arrow(_rows(folder, name, "train"))
            leveret.ray.fit(model, rows, "label", workers=workers)
        else:
            model.fit(_rows(folder, name, "train"), "label")
        found: lv.Evaluation = model.evaluate(_rows(folder, name, "test"), "label")
        return found

    topics, clicks = result(lv.OneAgainstAll(), "topics"), result(lv.BinaryClassifier(), "clicks")
    return [topics.accuracy, clicks.log_loss, clicks.roc_auc]


def test_measure(ray: object, tmp_path: Path) -> None:
    folder, repeats, target = json.loads(os.environ["BENCH_ARGUMENTS"])
    # First, so that Ray's processes are up when the clock runs.
    quality = [[workers, *_quality(Path(folder), workers)] for workers in (0, 2, 4, 16)]
    Path(target).write_text(json.dumps([quality, _times(Path(folder), tmp_path, repeats)]))
