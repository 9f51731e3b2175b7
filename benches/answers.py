"""Rankings, intervals, reasons and drifting streams, beside LightGBM."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import real_tables
from lightgbm import LGBMClassifier, LGBMRanker, LGBMRegressor
from measuring import in_turns, table
from sklearn.metrics import log_loss, ndcg_score

import leveret as lv

train = partial(lv.train, verbose=False)
ROWS_PER_DAY = {"flights": 900, "electricity": 48}


def _ndcg(test: pd.DataFrame, scores: Any) -> str:
    groups = (own for _, own in test.assign(score=scores).groupby("group") if own["label"].any())
    each = [ndcg_score([2 ** own["label"] - 1], [own["score"]], k=10) for own in groups]
    return f"{np.mean(each):.4f}"


def rankings(data: Path) -> str:
    def rows() -> Iterator[list[str]]:
        for name in ("mq2008", "lgbm_rank"):
            learned, test = real_tables.split(data / name)
            ours = (
                train(learned, "label", group="group"),
                lv.Ranker(group="group").fit(learned, "label"),
            )
            X, unseen = (own.drop(columns=["group", "label"]) for own in (learned, test))
            sizes = learned.groupby("group", sort=False).size()
            trees = LGBMRanker(verbose=-1).fit(X, learned["label"], group=sizes)
            yield [name, *(_ndcg(test, own.predict(unseen)) for own in (*ours, trees))]

    return table(["Data", "`lv.train`", "`Ranker()`", "LGBMRanker"], rows())


def _with_categories(learned: pd.DataFrame, test: pd.DataFrame) -> tuple[Any, Any]:
    both = real_tables.as_categories(pd.concat([learned, test]).drop(columns="label"))
    return both[: len(learned)], both[len(learned) :]


def _judged(intervals: Callable[[float], Any], y: Any) -> str:
    cells = []
    for coverage in (0.8, 0.95):
        low, high = intervals(coverage).T
        misses = (low - y).clip(0) + (y - high).clip(0)
        cells.append(f"{(misses == 0).mean():.1%}")
        if coverage == 0.8:
            score = np.mean(high - low + 2 / (1 - coverage) * misses)
    return f"{cells[0]}, {cells[1]}, {score:,.0f}"


def _quantile_trees(X: Any, y: Any, unseen: Any, coverage: float) -> Any:
    ends = (0.5 - coverage / 2, 0.5 + coverage / 2)
    trees = (LGBMRegressor(objective="quantile", alpha=own, verbose=-1) for own in ends)
    return np.column_stack([own.fit(X, y).predict(unseen) for own in trees])


def intervals(data: Path) -> str:
    def rows() -> Iterator[list[str]]:
        for name in real_tables.REGRESSIONS:
            learned, test = real_tables.split(data / name)
            ours = train(learned, "label"), lv.Regressor().fit(learned, "label")
            X, unseen = _with_categories(learned, test)
            every = [partial(own.predict_interval, test) for own in ours]
            every.append(partial(_quantile_trees, X, learned["label"], unseen))
            yield [name, *(_judged(own, test["label"].to_numpy()) for own in every)]

    return table(["Data", "`lv.train`", "`Regressor()`", "LightGBM's quantiles"], rows())


def reasons(data: Path, repeats: int) -> str:
    learned, test = real_tables.split(data / "hotel_bookings")
    test, random = test[:10_000], np.random.default_rng(0)
    X, unseen = _with_categories(learned, test)
    trees = LGBMClassifier(reg_lambda=1, verbose=-1).fit(X, learned["label"])

    def rows() -> Iterator[list[str]]:
        models = {"`lv.train`": train(learned, "label")}
        models["`BinaryClassifier()`"] = lv.BinaryClassifier().fit(learned, "label")
        for name, model in models.items():
            names = model.feature_names_in_
            shuffled = (test.assign(**{own: random.permutation(test[own])}) for own in names)
            losses = [model.evaluate(own, "label").log_loss for own in shuffled]
            best = [set(np.argsort(own)[-5:]) for own in (model.feature_importances_, losses)]
            ours, theirs = in_turns(
                repeats,
                partial(model.explain, test, by="column"),
                partial(trees.predict, unseen, pred_contrib=True),
            )
            yield [name, f"{len(best[0] & best[1])} of 5", f"{ours:.3f}", f"{theirs:.2f}"]

    return table(["Model", "Columns in common", "`explain`, s", "`pred_contrib`, s"], rows())


def _next_days(rows: pd.DataFrame, day: int, model: Any, rate_at: Callable[[int], float]) -> str:
    batches, first, chances = (
        pa.Table.from_pandas(rows, preserve_index=False),
        5000 // day * day,
        [],
    )
    model.partial_fit(batches[:first], "label")
    for start in range(first, len(rows), day):
        chances.append(model.predict_proba(batches[start : start + day])[:, 1])
        model.set_params(learner__learning_rate=rate_at(start))
        model.partial_fit(batches[start : start + day], "label")
    return f"{log_loss(rows['label'][first:], np.concatenate(chances)):.4f}"


def drift(data: Path) -> str:
    ways: dict[str, tuple[float, Callable[[int], float]]] = {
        "Nothing set": (0, lambda _: 0.2),
        "`l2=1e-4`": (1e-4, lambda _: 0.2),
        "Steps that stop shrinking after 10,000 rows": (
            0,
            lambda rows: 0.2 * max(1, rows / 1e4) ** 0.5,
        ),
    }

    def rows() -> Iterator[list[str]]:
        for name, day in ROWS_PER_DAY.items():
            stream = pd.concat(real_tables.split(data / name))
            models = ((lv.BinaryClassifier(lv.Linear(l2=l2)), rate) for l2, rate in ways.values())
            yield [name, *(_next_days(stream, day, *own) for own in models)]

    with warnings.catch_warnings(action="ignore"):
        return table(["Data", *ways], rows())
