"""Ten rounds of merging over one pass of topics, with the workers simulated in one process."""

import copy
import pickle
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from measuring import table

import leveret as lv

ROUNDS = 10


def rounds(folder: Path) -> str:
    train, test = (pq.read_table(folder / f"topics.{split}.parquet") for split in ("train", "test"))

    def row(workers: int) -> list[object]:
        model, size = lv.OneAgainstAll(classes=range(1, 46)), len(train) // (ROUNDS * workers)
        sent, returned, merging = [], [], []
        for number in range(ROUNDS):
            base, starts = model, (size * (number * workers + worker) for worker in range(workers))
            parts = [
                copy.deepcopy(base).partial_fit(train.slice(at, size), "label") for at in starts
            ]
            if not number:
                model = lv.merge(parts)
                continue
            increments = [part.increment(base) for part in parts]
            started = time.perf_counter()
            model = lv.merge(increments, base)
            update = model.increment(base)
            merging.append(time.perf_counter() - started)
            sent.append(sum(len(pickle.dumps(increment)) for increment in increments))
            returned.append(len(pickle.dumps(update)))
        sizes = (
            f"{np.mean(each) / 1e6:.1f}" for each in (sent, returned, len(pickle.dumps(model)))
        )
        return [
            workers,
            f"{size:,}",
            f"{model.score(test, 'label'):.4f}",
            *sizes,
            f"{np.mean(merging):.2f}",
        ]

    heading = [
        "Workers",
        "Rows each per round",
        "Test accuracy",
        "MB sent per round, by all",
        "MB sent back, to each",
        "Model, MB",
        "Driver, s per round",
    ]
    return table(heading, map(row, (1, 4, 16)))
