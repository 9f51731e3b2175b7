"""A simulated click log, as VW text and as Parquet.

Twelve categorical fields, a to l, have Zipf-distributed values. The chance of a click follows a
logistic model of all twelve and of two pairs, and about one row in seventy is a click. The Parquet
files also hold that chance, as `truth`, which is not a feature.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SIZES = dict(
    zip("abcdefghijkl", (8, 24, 50, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6), strict=True)
)
PAIRS = (("a", "c"), ("b", "d"))
SPLITS = {"train": slice(1_000_000), "test": slice(1_000_000, 1_200_000)}
ROWS = 1_200_000


def simulate() -> pa.Table:
    rng = np.random.default_rng(0)
    sizes = {name: int(size) for name, size in SIZES.items()}
    codes = {name: (size ** rng.random(ROWS)).astype(int) - 1 for name, size in sizes.items()}
    logit = np.full(ROWS, -4.6)
    for name, size in sizes.items():
        logit += rng.normal(0, 0.35, size)[codes[name]]
    for left, right in PAIRS:
        logit += rng.normal(0, 0.6, (sizes[left], sizes[right]))[codes[left], codes[right]]
    truth = 1 / (1 + np.exp(-logit))
    fields = {name: np.char.add(name, code.astype(str)) for name, code in codes.items()}
    return pa.table({"label": rng.random(ROWS) < truth, **fields, "truth": truth})


def write_text(path: Path, table: pa.Table) -> None:
    with path.open("w") as out:
        for batch in table.to_batches(50_000):
            for row in batch.to_pylist():
                fields = " ".join(f"|{name} {row[name]}" for name in SIZES)
                out.write(f"{1 if row['label'] else -1} {fields}\n")


def write(folder: Path) -> None:
    clicks = simulate()
    for split, rows in SPLITS.items():
        write_text(folder / f"clicks.{split}.vw", clicks[rows])
        pq.write_table(clicks[rows], folder / f"clicks.{split}.parquet")
