"""Public tables and texts: how each is split."""

from pathlib import Path

import pandas as pd

TABLES = (
    *("amazon_access", "clothing_reviews", "covertype", "hotel_bookings"),
    *("employee_salaries", "king_county", "flights", "electricity"),
)
IN_TIME_ORDER = ("electricity", "flights")
REGRESSIONS = ("employee_salaries", "king_county")


def split(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's own split, or else three quarters to learn: the earliest, if its rows have a time."""
    if (folder / "train.parquet").exists():
        return pd.read_parquet(folder / "train.parquet"), pd.read_parquet(folder / "test.parquet")
    rows = pd.read_parquet(folder / "data.parquet")
    # Its many repeated rows would be both learned and tested.
    rows = rows.drop_duplicates() if folder.name == "hotel_bookings" else rows
    rows = rows if folder.name in IN_TIME_ORDER else rows.sample(frac=1, random_state=0)
    rows, learned = rows.reset_index(drop=True), 3 * len(rows) // 4
    return rows[:learned], rows[learned:]


def as_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
