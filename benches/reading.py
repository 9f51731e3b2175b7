"""Answering the rows of large files, beside pyarrow's reading of them."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.json
from measuring import in_turns, table

import leveret as lv


def _orders(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    columns = {
        "text": random.choice(["card lost, sadly", 'a "refund" in the café', "no login"], rows),
        "day": (np.datetime64("2024-01-01") + random.integers(365, size=rows)).astype(str),
        "paid": random.random(rows) < 0.5,
        "count": random.integers(10, size=rows),
    }
    amounts = {f"x{at}": random.normal(size=rows).round(4) for at in range(9)}
    return pd.DataFrame(columns | amounts)


def large_files(repeats: int) -> str:
    wide = np.random.default_rng(0).normal(size=(500, 10_000)).round(3)
    files = {
        "long.csv": _orders(920_000),
        "wide.csv": pd.DataFrame(wide).add_prefix("x"),
        "long.jsonl": _orders(300_000),
    }

    def row(folder: str, name: str) -> list[str]:
        frame, path = files[name], Path(folder, name)
        if is_csv := name.endswith(".csv"):
            frame.to_csv(path, index=False)
        else:
            frame.to_json(path, orient="records", lines=True)
        read = partial(pyarrow.csv.read_csv if is_csv else pyarrow.json.read_json, path)
        rows = read().combine_chunks()
        model = lv.OneAgainstAll(passes=1).fit(rows[:200], np.arange(200) % 3)
        seconds = in_turns(
            repeats, partial(model.predict, path), partial(model.predict, rows), read
        )
        shape = f"{path.stat().st_size / 1e6:.0f} MB, {frame.shape[1]:,} columns"
        ratio = (seconds[0] - seconds[1]) / seconds[2]
        return [
            f"{'CSV' if is_csv else 'JSON Lines'}, {shape}",
            *(f"{own:.2f}" for own in seconds),
            f"{ratio:.2f}",
        ]

    heading = [
        "File",
        "From the path",
        "From a table",
        "pyarrow reads it",
        "(Path - table) / pyarrow",
    ]
    with tempfile.TemporaryDirectory() as folder:
        return table(heading, (row(folder, name) for name in files))
