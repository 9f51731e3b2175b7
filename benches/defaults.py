"""`fit` with nothing set, beside a prepared logistic regression and LightGBM."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from measuring import in_fresh_process, in_turns, memory_megabytes, table
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import leveret as lv

TABLES = ("adult", "bank_marketing", "hypothyroid", "letter", "pendigits", "satimage")
Row = tuple[str, str]


def split(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table's own split, or else a stratified 30% held out."""
    if (folder / "train.parquet").exists():
        train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
        if folder.name == "adult":  # its test labels end in a full stop
            test["label"] = test["label"].str.rstrip(".")
        return train, test
    whole = pd.read_parquet(folder / "data.parquet")
    train, test = train_test_split(whole, test_size=0.3, random_state=0, stratify=whole["label"])
    return train, test


def prepared_fit(classifier: Any, X: pd.DataFrame, y: Any) -> Any:
    numbers = list(X.select_dtypes("number"))
    filled = SimpleImputer(add_indicator=True, keep_empty_features=True)
    prepared = make_column_transformer(
        (make_pipeline(filled, StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), [name for name in X if name not in numbers]),
    )
    return make_pipeline(prepared, classifier).fit(X, y)


def _logistic(X: pd.DataFrame, y: Any) -> Any:
    # On matrices this small, a second BLAS thread makes it several times slower.
    with threadpool_limits(1):
        return prepared_fit(LogisticRegression(max_iter=1000), X, y)


def as_categories(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


def lightgbm(X: pd.DataFrame, y: Any) -> Any:
    from lightgbm import LGBMClassifier
    from sklearn.preprocessing import FunctionTransformer

    trees = LGBMClassifier(reg_lambda=1, verbose=-1)
    return make_pipeline(FunctionTransformer(as_categories), trees).fit(X, y)


def _ours(X: Any, y: Any) -> Any:
    return lv.OneAgainstAll().fit(X, y)


Contenders = dict[str, Callable[[Any, Any], Any]]
_CONTENDERS: Contenders = {
    "leveret": _ours,
    "Logistic regression": _logistic,
    "LightGBM": lightgbm,
}


def six_tables(data: Path, repeats: int, contenders: Contenders = _CONTENDERS) -> str:
    def rows() -> Iterator[list[str]]:
        totals, accuracies = np.zeros((2, len(contenders)))
        for name in TABLES:
            train, test = split(data / name)
            y, truth, models = train.pop("label"), test.pop("label"), {}

            def fit(key: str, X: Any = train, y: Any = y, models: Any = models) -> None:
                models[key] = contenders[key](X, y)

            seconds = in_turns(repeats, *(partial(fit, key) for key in contenders))
            totals += seconds
            accuracies += [model.score(test, truth) / len(TABLES) for model in models.values()]
            yield [
                name,
                *(
                    f"{model.score(test, truth):.4f}, "
                    f"{log_loss(truth, model.predict_proba(test), labels=model.classes_):.3f}, "
                    f"{time:.2f} s"
                    for model, time in zip(models.values(), seconds, strict=True)
                ),
            ]
        yield ["Mean accuracy, total time", *map("{:.4f}, {:.2f} s".format, accuracies, totals)]

    return table(["Data", *contenders], rows())


def _linear_truth(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, columns))
    logits = X @ random.normal(size=(columns, classes)) * 2 / np.sqrt(columns)
    return X * 10 ** random.uniform(-2, 3, columns), (
        logits + random.gumbel(size=logits.shape)
    ).argmax(1)


def _small_tables() -> Iterator[Row]:
    tables = {
        "scikit-learn's wine": datasets.load_wine(return_X_y=True),
        "Its breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "A linear truth, 300 rows": _linear_truth(300, 10, 2),
        "A linear truth, 2,000 rows": _linear_truth(2000, 20, 4),
    }
    for name, (X, y) in tables.items():
        splits = [
            train_test_split(pd.DataFrame(X).add_prefix("x"), y, test_size=0.3, random_state=n)
            for n in range(10)
        ]
        ours, theirs = (
            np.mean(
                [fit(train, labels).score(test, truth) for train, test, labels, truth in splits]
            )
            for fit in (_ours, _logistic)
        )
        yield f"{name}: accuracy over ten splits", f"{ours:.3f}; logistic regression {theirs:.3f}"


def _clicks(folder: Path) -> Iterator[Row]:
    train, test = (
        pq.read_table(folder / f"clicks.{part}.parquet").drop_columns("truth")
        for part in ("train", "test")
    )
    model = lv.BinaryClassifier().fit(train, "label")
    chances, result = model.predict_proba(test)[:, 1], model.evaluate(test, "label")
    top = np.argsort(chances)[-len(test) // 100 :]
    rate = (test["label"].to_numpy()[top] == model.classes_[1]).mean()
    yield "Clicks: log loss and ROC AUC", f"{result.log_loss:.4f}, {result.roc_auc:.3f}"
    yield "Its top 1% of rows", f"predicted {chances[top].mean():.3f}, real {rate:.3f}"


def _outlier(data: Path) -> Row:
    train, test = split(data / "adult")
    wild = train[:1].assign(**dict.fromkeys(train.select_dtypes("number"), 999_999_999))
    model = _ours(train, "label")
    before, after = (
        model.score(test, "label"),
        model.partial_fit(wild, "label").score(test, "label"),
    )
    return "adult: accuracy before and after a row of 999,999,999s", f"{before:.4f}, {after:.4f}"


def from_partitions(path: str, test: str) -> tuple[float, float]:
    model = _ours(ds.dataset(path, partitioning="hive"), "label")
    return memory_megabytes("VmHWM"), model.score(pq.read_table(test), "label")


def _partitions(folder: Path) -> Iterator[Row]:
    topics = pq.read_table(folder / "topics.train.parquet")
    for copies in (1, 10, 40):
        with tempfile.TemporaryDirectory() as scratch:
            pq.write_to_dataset(pa.concat_tables([topics] * copies), scratch, ["label"])
            peak, accuracy = in_fresh_process(
                "defaults", "from_partitions", scratch, str(folder / "topics.test.parquet")
            )
        name = f"WordNet topics as Parquet partitioned by label, {copies * len(topics):,} rows"
        yield name, f"accuracy {accuracy:.4f}, peak {peak:.0f} MB"


def other_cases(folder: Path, data: Path | None) -> str:
    def rows() -> Iterator[Row]:
        yield from _small_tables()
        yield from _clicks(folder)
        if data:
            yield _outlier(data)
        yield from _partitions(folder)

    with warnings.catch_warnings(action="error", category=UserWarning):
        return table(["Measure", "Result"], rows())
