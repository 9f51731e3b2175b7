"""A small table with a column of each kind, and ways to compare what models make of it."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

import leveret as lv


def orders(rows=240, seed=0):
    random = np.random.default_rng(seed)
    kinds = random.integers(3, size=rows)
    return pd.DataFrame(
        {
            "note": np.array(["card lost, sadly", 'a "refund"; café', "no login"])[
                (kinds + (random.random(rows) < 0.2)) % 3
            ],
            "amount": (random.random(rows) * 3000 + 900 * kinds).round(2),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(700, size=rows), "D"),
            "zip": [f"{code:05}" for code in random.integers(995, 1005, size=rows)],
            "paid": random.random(rows) < 0.3 + 0.2 * kinds,
            "region": random.choice(["NA", "EU", "None"], rows),
            "team": np.array(["cards", "billing", "accès"])[kinds],
        }
    )


TRAIN, NEW = orders(), orders(40, seed=1)
MODEL = lv.OneAgainstAll().fit(TRAIN, "team")
EXPECTED = MODEL.decision_function(NEW)


def assert_as_clean(X):
    """`X` has the rows of `TRAIN`. It trains the same model, and gets the same answers."""
    model = lv.OneAgainstAll().fit(X, "team")
    assert model.classes_.tolist() == MODEL.classes_.tolist()
    assert_array_equal(model.decision_function(NEW), EXPECTED)
    assert_array_equal(MODEL.decision_function(X), MODEL.decision_function(TRAIN))
    return model


def saved(folder, name, content):
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path
