"""Public tables and texts: how each is split, learned and scored."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import leveret as lv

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
    return quarter_off(rows.reset_index(drop=True))


def quarter_off(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    learned = 3 * len(rows) // 4
    return rows[:learned], rows[learned:]


def estimator(name: str, *learner: Any, **keywords: Any) -> Any:
    return (lv.Regressor if name in REGRESSIONS else lv.OneAgainstAll)(*learner, **keywords)


def loss(model: Any, test: pd.DataFrame) -> float:
    """The log loss, or for a regressor the root mean squared error."""
    result = model.evaluate(test, "label")
    is_regressor = isinstance(model, lv.Regressor)
    return float(np.sqrt(result.mean_squared_error) if is_regressor else result.log_loss)
