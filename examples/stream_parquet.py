"""Train on Parquet files without loading them, then save, load and keep learning."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import leveret as lv


def day_of_orders(seed: int, count: int = 20_000) -> pa.Table:
    """Made-up orders, where the best carrier depends on region and weight class together."""
    random = np.random.default_rng(seed)
    region, heavy = random.integers(0, 6, count), random.random(count) < 0.3
    carrier = np.array(["post", "van", "rail"])[(region + heavy) % 3]
    return pa.table({"region": region, "heavy": heavy, "carrier": carrier})


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "orders").mkdir()
        for day in range(5):
            pq.write_table(day_of_orders(day), folder / "orders" / f"day{day}.parquet")

        model = lv.OneAgainstAll(
            features={"region": lv.Category(), "heavy": lv.Category()},
            interactions=[("region", "heavy")],
        )
        model.fit(ds.dataset(folder / "orders"), "carrier")
        model.save(folder / "carriers.lv")

        model = lv.load(folder / "carriers.lv").partial_fit(day_of_orders(5), "carrier")
        print(f"{model.rows_learned_:,} rows:", model.evaluate(day_of_orders(6), "carrier"))


if __name__ == "__main__":
    main()
