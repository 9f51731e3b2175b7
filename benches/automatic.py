"""`lv.train` with nothing set, beside boosted trees on tables and LinearSVC on text."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import real_tables
from measuring import table
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.svm import LinearSVC

import leveret as lv

TEXTS = ("language_id", "thucnews", "banking77", "topics", "cooking", "goemotions", "hypernyms")
train = partial(lv.train, verbose=False)


def _timed(clock: Callable[[], float], work: Callable[..., Any], *given: Any) -> tuple[Any, float]:
    started = clock()
    return work(*given), clock() - started


def _catboost(X: pd.DataFrame, y: Any, *, regresses: bool) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    strings = list(X.select_dtypes(exclude="number"))
    kind = CatBoostRegressor if regresses else CatBoostClassifier
    filled = FunctionTransformer(
        lambda own: own.assign(**{name: own[name].astype(str).fillna("") for name in strings})
    )
    trees = kind(cat_features=strings, verbose=False, allow_writing_files=False)
    return make_pipeline(filled, trees).fit(X, y)


def _lightgbm(X: pd.DataFrame, y: Any, *, regresses: bool) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    trees = (LGBMRegressor if regresses else LGBMClassifier)(reg_lambda=1, verbose=-1, n_jobs=1)
    return make_pipeline(FunctionTransformer(real_tables.as_categories), trees).fit(X, y)


def _skrub(X: pd.DataFrame, y: Any, *, regresses: bool) -> Any:
    from skrub import tabular_pipeline

    return tabular_pipeline("regressor" if regresses else "classifier").fit(X, y)


def tables(data: Path) -> str:
    def ours(X: pd.DataFrame, y: Any, *, regresses: bool) -> Any:
        return train(X, y.to_numpy(), threads=1)

    contenders = {"`lv.train`": ours, "CatBoost": _catboost, "LightGBM": _lightgbm, "skrub": _skrub}

    def rows() -> Iterator[list[str]]:
        totals = dict.fromkeys(contenders, 0.0)
        for name in real_tables.TABLES:
            (X, test), regresses = real_tables.split(data / name), name in real_tables.REGRESSIONS
            y, truth, cells = X.pop("label"), test.pop("label"), [name]
            drifts = name in real_tables.IN_TIME_ORDER
            for key, fit in contenders.items():
                if drifts and fit is _catboost:
                    cells.append("")
                    continue
                model, seconds = _timed(time.process_time, partial(fit, regresses=regresses), X, y)
                totals[key] += 0 if drifts else seconds
                if regresses:
                    loss = f"{root_mean_squared_error(truth, model.predict(test)):,.0f}"
                else:
                    loss = f"{log_loss(truth, model.predict_proba(test)):.4f}"
                cells.append(f"{loss}, {seconds:.1f} s")
            yield cells
        yield ["The first six together", *(f"{seconds:.1f} s" for seconds in totals.values())]

    with warnings.catch_warnings(action="ignore"):
        return table(["Data", *contenders], rows())


def _text(name: str, folder: Path, data: Path) -> list[pd.DataFrame]:
    if (data / name).exists():
        parts = real_tables.split(data / name)
    else:
        parts = [pd.read_parquet(folder / f"{name}.{part}.parquet") for part in ("train", "test")]
    return [own.rename(columns={"labels": "label"}) for own in parts]


def _linear_svc(rows: pd.DataFrame, test: pd.DataFrame, *, has_sets: bool) -> tuple[float, float]:
    """The share of test rows whose best label is right, and the seconds of training."""
    texts = [own.drop(columns="label").agg(" ".join, axis=1) for own in (rows, test)]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3), sublinear_tf=True)
    svms, sets = OneVsRestClassifier(LinearSVC(), n_jobs=-1), MultiLabelBinarizer()
    y = sets.fit_transform(rows["label"]) if has_sets else rows["label"]
    model = make_pipeline(make_union(words, grams), svms)
    _, seconds = _timed(time.perf_counter, model.fit, texts[0], y)
    best = (sets if has_sets else svms).classes_[model.decision_function(texts[1]).argmax(axis=1)]
    pairs = zip(best, test["label"], strict=True)
    return float(
        np.mean([own in truth if has_sets else own == truth for own, truth in pairs])
    ), seconds


def texts(folder: Path, data: Path) -> str:
    def rows() -> Iterator[list[str]]:
        totals = np.zeros(2)
        for name in TEXTS:
            learned, test = _text(name, folder, data)
            model, seconds = _timed(time.perf_counter, train, learned, "label")
            result, has_sets = model.evaluate(test, "label"), learned["label"].dtype == object
            ranks = isinstance(model, lv.LabelTree | lv.MultiLabel)
            right, peer = result.precision_at_k[1] if ranks else result.accuracy, ""
            if len(model.classes_) < 1000:
                theirs, spent = _linear_svc(learned, test, has_sets=has_sets)
                totals, peer = totals + np.array([seconds, spent]), f"{theirs:.4f}, {spent:.1f} s"
            yield [
                name,
                f"`{model.learner or type(model).__name__}`",
                f"{right:.4f}, {seconds:.1f} s",
                peer,
            ]
        yield ["The first six together", "", *(f"{seconds:.1f} s" for seconds in totals)]

    with warnings.catch_warnings(action="ignore"):
        return table(["Data", "It chose", "`lv.train`", "TF-IDF and LinearSVC"], rows())
