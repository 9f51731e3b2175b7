"""Data and comparisons that the tests of the estimators share."""

import json
from itertools import pairwise

import duckdb
import numpy as np
import pyarrow as pa
from hypothesis import assume

import leveret as lv

FRUITS = ["cherry", "lemon", "lime"]
COLOURS = ["red", "yellow", "green"]
COSTS = ["cost_a", "cost_b", "cost_c"]
FEATURES = ["colour", "note", "size"]
# Older relations do not keep their connection open.
DUCKDB = duckdb.connect(config={"autoinstall_known_extensions": False})


def orchard(rows=120, seed=0):
    """A table with every kind of label, each of which follows from the colour."""
    random = np.random.default_rng(seed)
    kinds = np.concatenate([np.arange(3), random.integers(3, size=rows - 3)])
    costs = {name: (kinds != at) + random.random(rows) / 10 for at, name in enumerate(COSTS)}
    return pa.table(
        {
            "colour": [COLOURS[kind] for kind in kinds],
            "note": [f"crate w{a} w{b}" for a, b in random.integers(30, size=(rows, 2))],
            "size": random.random(rows),
            "fruit": [FRUITS[kind] for kind in kinds],
            "red": kinds == 0,
            "price": kinds + random.random(rows) / 10,
            "basket": np.arange(rows) // 4,
            "weight": random.integers(1, 5, size=rows) / 4,
            **costs,
        }
    )


def as_in_vw(loss="squared", learning_rate=0.5, **more):
    """The learner whose arithmetic is VW's, whatever the columns."""
    return lv.Linear(loss, learning_rate, normalized=True, initial_t=0, average=False, **more)


def one_pass(kind=lv.OneAgainstAll, *args, **keywords):
    """An estimator whose `fit` goes once through the rows in their order, under VW's rule."""
    spelled = {"passes": 1, "shuffle": False} | ({} if args else {"learner": as_in_vw()})
    return kind(*args, **spelled | keywords)


def cut(table, points):
    edges = [0, *sorted(points), len(table)]
    return [table.slice(start, end - start) for start, end in pairwise(edges)]


def state(model):
    """Everything that the model file would hold."""
    return model._trained.backend.model.to_bytes()


def dense_columns(content):
    """How many dense columns the model with these bytes has."""
    length = int.from_bytes(content[12:16], "little")
    return json.loads(content[16 : 16 + length]).get("dense", 0)


def assert_close(found, expected, twin=None):
    if twin is not None:
        # At a jump of the update rule, float32 and float64 may take different sides.
        assume(twin.closest_call > 1e-4)
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)


def twin_scores(twin, examples):
    """The twin's scores in the shape of `decision_function`, before any change of sign."""
    predictions = [twin.predict(example) for example in examples]
    scores = np.array([p.scores for p in predictions])[:, np.argsort(predictions[0].classes)]
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
