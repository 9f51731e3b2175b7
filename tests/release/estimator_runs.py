"""Ways to train an estimator whose model files are pinned."""

import copy
import gzip
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pinned_data as data
import polars as pl
import pyarrow as pa
import pyarrow.dataset
from digests import of_model
from pinned_data import COSTS

import leveret as lv

ROWS = 240
TABLE, LATER, WIDE = data.table(1, ROWS), data.table(2, 60, kinds=4), data.table(3, 5000, kinds=40)
COLUMNS = ["note", "soil", "height", "age", "wild", "tags", "rings"]
MATRIX = [[0, 1, 4], [2, 0, 1], [8, 1, 0]]


def _spelled(kind, **own):
    """With the learner and passes given, `fit` has nothing to improve on."""
    return partial(kind, learner=lv.Linear(), passes=10, **own)


Oaa, Woaa, Binary = map(_spelled, (lv.OneAgainstAll, lv.WeightedOneAgainstAll, lv.BinaryClassifier))
Csoaa, Wap, Regressor = map(
    _spelled, (lv.CostSensitiveOneAgainstAll, lv.WeightedAllPairs, lv.Regressor)
)
Ranker = _spelled(lv.CandidateRanker, group="visit", shared=["soil"])

# By name: the estimator, its `y` in a table, and the kind of VW text that it reads.
ESTIMATORS = {
    "oaa": (Oaa, "tree", "classes"),
    "woaa": (Woaa, "kind", "from_zero"),
    "binary": (Binary, "is_oak", "signs"),
    "regression": (Regressor, "price", "numbers"),
    "csoaa": (Csoaa, COSTS, "costs"),
    "wap": (Wap, COSTS, "costs"),
    "ranker": (Ranker, "axe", "blocks"),
    "ranker by classifier": (partial(Ranker, method="classifier"), "axe", "blocks"),
    "ranker by pairs": (partial(Ranker, method="pairs"), "axe", "blocks"),
}
_SHARED_OPTIONS = {
    "defaults": {},
    "penalties": {"learner": lv.Linear(learning_rate=0.2, l1=1e-4, l2=1e-3), "passes": 2},
    "plain steps": {
        "learner": lv.Linear(learning_rate=1e-4, adaptive=False, normalized=False, invariant=False)
    },
    "crossed": {"interactions": [("note", "soil"), ("soil", "tags", "rings")], "bits": 12},
    "in order, named": {"shuffle": False, "passes": 3, "keep_names": True},
    "seeded": {"random_state": 5, "threads": 3},
}
_OWN_OPTIONS = {
    "oaa": {
        "logistic": {"learner": lv.Linear("logistic")},
        "hinge": {"learner": lv.Linear("hinge", power_t=0.3, initial_t=2.0)},
        "not adaptive": {"learner": lv.Linear(adaptive=False)},
        "not normalized": {"learner": lv.Linear(normalized=False, learning_rate=0.05)},
        "not invariant": {"learner": lv.Linear(invariant=False)},
        "costing": {"learner": lv.Costing(n_estimators=3), "class_weight": {"fig": 3}},
        "balanced": {"class_weight": "balanced"},
        "classes": {"classes": ["yew", "oak", "fig", "elm"], "decision": "vote"},
        "grams": {"features": {"note": lv.Text(ngrams=3, char_ngrams=(2, 4))}},
        "letters": {"features": {"note": lv.Text(0, 3, lowercase=False)}},
        "kinds": {
            "features": {
                **dict.fromkeys(["note", "age", "tags"], lv.Category()),
                **dict.fromkeys(["height", "wild"], lv.Number()),
                "rings": lv.Vector(),
            }
        },
    },
    "woaa": {"costing": {"learner": lv.Costing(lv.Linear("logistic"), 4, max_weight=3.0)}},
    "binary": {
        "logistic": {"learner": lv.Linear("logistic"), "class_weight": {True: 2.0}},
        "costing": {"learner": lv.Costing(n_estimators=20), "class_weight": "balanced"},
    },
    "regression": {
        "quantile": {"learner": lv.Linear("quantile", quantile_tau=0.9)},
        "scaled": {"target_scale": 50},
    },
    "csoaa": {"scaled": {"cost_scale": 1}},
    "wap": {"scaled": {"cost_scale": 2.0}, "costing": {"learner": lv.Costing(n_estimators=3)}},
    "ranker": {"scaled": {"cost_scale": 1}, "nothing shared": {"shared": ()}},
}


def _batches(columns, size=70):
    return pa.table(columns).to_batches(size)


def _fit(kind, y, options, folder):
    return kind(**{"features": COLUMNS} | copy.deepcopy(options)).fit(TABLE, y)


def _weighted(kind, y, text, folder):
    return kind(features=COLUMNS).fit(TABLE, y, "weight")


def _streamed(kind, y, text, folder):
    return kind(features=COLUMNS, passes=2, shuffle=False).fit(_batches(TABLE), y)


def _resumed_at_another_rate(kind, y, text, folder):
    kind(features=COLUMNS).partial_fit(TABLE, y).save(folder / "half")
    return lv.load(folder / "half").set_params(learner__learning_rate=0.1).partial_fit(LATER, y)


def _merged(kind, y, text, folder):
    base = kind(features=COLUMNS).fit(TABLE, y)
    east, west = (copy.deepcopy(base).partial_fit(rows, y) for rows in (LATER, data.table(4, 60)))
    return lv.merge([east, west.increment(base)], base)


def _from_text(kind, y, text, folder):
    (folder / "text.gz").write_bytes(gzip.compress(data.vw_text(text, 1, ROWS).encode()))
    return kind(passes=2).fit(lv.read_vw(folder / "text.gz"))


_USES = (_weighted, _streamed, _resumed_at_another_rate, _merged, _from_text)


def _typed():
    table = pa.table(TABLE)
    return {
        "note": table["note"].cast(pa.large_string()),
        "soil": table["soil"].dictionary_encode(),
        "age": table["age"].cast(pa.uint8()),
        "height": table["height"].cast(pa.float32()),
        "money": table["age"].cast(pa.decimal128(21, 2)),
        "rings": table["rings"].cast(pa.list_(pa.float32(), 3)),
        "counts": pa.array(
            [[(tags[0], age)] for tags, age in zip(TABLE["tags"], TABLE["age"], strict=True)],
            pa.map_(pa.string(), pa.int64()),
        ),
    }


_X = {name: TABLE[name] for name in COLUMNS}
_DENSE = data.dense(1, ROWS)
_INPUTS = {
    "arrow": lambda: pa.table(_X),
    "arrow types": lambda: pa.table(_typed()),
    "pandas": lambda: pd.DataFrame(_X),
    "polars": lambda: pl.DataFrame(_X),
    "records": lambda: pa.table(_X).to_pylist(),
    "strings": lambda: TABLE["note"],
    "float64": lambda: _DENSE,
    "float32 by columns": lambda: np.asfortranarray(_DENSE, np.float32),
    "integers": lambda: _DENSE.astype(np.int64),
    "csr": lambda: data.csr(1, ROWS),
    "csc": lambda: data.csr(1, ROWS).tocsc(),
    "matrices": lambda: [_DENSE[:100], _DENSE[100:]],
    "generator": lambda: iter(_batches(_X)),
    "dataset": lambda: pyarrow.dataset.dataset(pa.table(_X)),
}
_OTHERS = {
    "oaa, many classes": lambda: Oaa(features=COLUMNS).fit(WIDE, "tree"),
    "woaa, many classes joining": lambda: Woaa(features=COLUMNS, passes=1, shuffle=False).fit(
        _batches(WIDE, 900), "kind"
    ),
    "wap, many classes": lambda: Wap(features=COLUMNS, passes=1).fit(WIDE, "kind"),
    "csoaa, cost matrix": lambda: Csoaa(features=COLUMNS, cost_matrix=MATRIX).fit(TABLE, "tree"),
    "wap, cost matrix": lambda: Wap(features=COLUMNS, cost_matrix=MATRIX).fit(TABLE, "kind"),
    "csoaa, cost array": lambda: Csoaa().fit(_DENSE, np.array([TABLE[c] for c in COSTS], float).T),
    "regression, crossed matrix": lambda: Regressor(interactions=[("", "")]).fit(
        _DENSE, TABLE["price"]
    ),
    "oaa, bad rows skipped": lambda: Oaa(on_error="skip").fit(
        _X, [None if row % 9 == 0 else tree for row, tree in enumerate(TABLE["tree"])]
    ),
    "oaa, merged without a base": lambda: lv.merge(
        [Oaa(features=COLUMNS).fit(rows, "tree") for rows in (TABLE, LATER)]
    ),
    "unusual, inferred": lambda: Oaa(features=["note", "größe", "code", "digits"]).fit(
        data.unusual(1, 60), "tree"
    ),
    "unusual, text": lambda: Oaa(features={"note": lv.Text(2, 3)}).fit(data.unusual(1, 60), "tree"),
    "unusual, categories": lambda: Oaa(
        features=dict.fromkeys(["größe", "code", "digits", "codes", "unsigned"], lv.Category())
    ).fit(data.unusual(1, 60), "tree"),
    "unusual, index column": lambda: Oaa().fit(data.with_index_column(1, 60), "tree"),
}


def _runs():
    for name, (kind, y, text) in ESTIMATORS.items():
        for variant, options in (_SHARED_OPTIONS | _OWN_OPTIONS.get(name, {})).items():
            yield f"{name}, {variant}", partial(_fit, kind, y, options)
        for use in _USES:
            yield f"{name},{use.__name__.replace('_', ' ')}", partial(use, kind, y, text)
    for name, make in _INPUTS.items():
        kind = (
            partial(Oaa, passes=1, shuffle=False)
            if name in ("matrices", "generator", "dataset")
            else Oaa
        )
        yield f"oaa, from {name}", lambda _, make=make, kind=kind: kind().fit(make(), TABLE["tree"])
    for name, train in _OTHERS.items():
        yield name, lambda _, train=train: train()


RUNS = dict(_runs())


def observe(run, folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        RUNS[run](folder).save(folder / "model")
    return of_model(folder / "model")
