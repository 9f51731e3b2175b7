"""The Python estimators on tables and arrays, beside VW and scikit-learn."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import real_tables
from measuring import VW, command, in_fresh_process, in_turns, memory_megabytes, table

import leveret as lv

Row = tuple[str, str]

SINGLE_ROWS = 5000
WHOLE = "Text, 45 classes, from an Arrow table"
STREAMED, CALLED = (f"Batches of 1,024 rows, {how}" for how in ("as one stream", "a call each"))
IMAGES = "Images, 10 classes, from a float32 array"


def _faster(what: str, theirs: float, ours: float) -> Row:
    return what, f"{theirs / ours:.1f} times faster ({ours:.2f} s against {theirs:.2f} s)"


def _topics(folder: Path) -> Any:
    return pq.read_table(folder / "topics.train.parquet").combine_chunks()


_new = partial(lv.OneAgainstAll, classes=range(1, 46))


def _training(topics: Any) -> dict[str, Callable[[], object]]:
    batches = topics.to_batches(1024)

    def call_by_call() -> None:
        model = _new()
        for batch in batches:
            model.partial_fit(batch, "label")

    return {
        WHOLE: lambda: _new().partial_fit(topics, "label"),
        STREAMED: lambda: _new().partial_fit(iter(batches), "label"),
        CALLED: call_by_call,
    }


def _single_rows(model: Any, topics: Any) -> dict[str, Callable[[], object]]:
    rows = topics.select(["lemmas", "gloss"]).slice(0, SINGLE_ROWS).to_batches(1)
    records = [row.to_pylist()[0] for row in rows]
    return {
        "Predicting one row from a dict": lambda: [model.predict(record) for record in records],
        "Predicting one row from an Arrow batch": lambda: [model.predict(row) for row in rows],
    }


def own_seconds(folder: str) -> dict[str, float]:
    """leveret's side of the timed measures and a few more, to compare two installations."""
    topics, (pixels, labels) = _topics(Path(folder)), _images(Path(folder))
    model = _new().partial_fit(topics, "label")
    single, small = _single_rows(model, topics), model.compact()
    tree, some = lv.LabelTree().fit(topics, "label"), topics.slice(0, 20_000)
    work = {
        **_training(topics),
        "The table with `fit` and all defaults": lambda: lv.OneAgainstAll().fit(topics, "label"),
        "Predicting the table": lambda: model.predict(topics),
        "Its best three classes": lambda: model.top_k(topics, 3),
        "Predicting with a compact model": lambda: small.predict(topics),
        "Saving and loading": lambda: pickle.loads(pickle.dumps(model)),
        "Growing a label tree": lambda: lv.LabelTree().fit(topics, "label"),
        "Predicting with it": lambda: tree.predict(topics),
        "A network, on 20,000 rows": lambda: lv.OneAgainstAll(lv.Network()).fit(some, "label"),
        "Evaluating the table": lambda: model.evaluate(topics, "label"),
        **{f"{name}, {SINGLE_ROWS:,} times": call for name, call in single.items()},
        IMAGES: lambda: lv.OneAgainstAll().partial_fit(pixels, labels),
    }
    return dict(zip(work, in_turns(3, *work.values()), strict=True))


def _one_pass(folder: Path, repeats: int) -> Iterator[Row]:
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import SGDClassifier
    from vowpalwabbit import Workspace

    topics = _topics(folder)
    lines = (folder / "topics.train.vw").read_text().splitlines()
    texts = [f"{row['lemmas']} {row['gloss']}" for row in topics.to_pylist()]
    labels = topics["label"].to_numpy()

    def vw_loop() -> Any:
        workspace = Workspace("--oaa 45 -b 24 --quiet")
        for line in lines:
            workspace.learn(line)
        return workspace

    def scikit_learn() -> None:
        hashed = HashingVectorizer(n_features=2**18).transform(texts)
        SGDClassifier(n_jobs=-1).partial_fit(hashed, labels, classes=np.arange(1, 46))

    own = _training(topics)
    whole, vw, sklearn, streamed, called = in_turns(
        repeats, own[WHOLE], vw_loop, scikit_learn, own[STREAMED], own[CALLED]
    )
    yield _faster(f"{WHOLE}, beside VW's Python loop", vw, whole)
    yield _faster("The same, beside HashingVectorizer and SGDClassifier", sklearn, whole)
    for name, seconds in ((STREAMED, streamed), (CALLED, called)):
        yield name, f"{whole / seconds:.0%} of the whole table's throughput"

    single, workspace = _single_rows(own[WHOLE](), topics), vw_loop()
    unlabelled = [line[line.index("|") :] for line in lines[:SINGLE_ROWS]]
    times = in_turns(
        repeats, lambda: [workspace.predict(line) for line in unlabelled], *single.values()
    )
    theirs, *ours = (f"{1e6 * seconds / SINGLE_ROWS:.1f} µs" for seconds in times)
    for name, figure in zip(single, ours, strict=True):
        yield f"{name}, beside VW's Python `predict`", f"{figure} against {theirs}"


def _images(folder: Path) -> tuple[Any, Any]:
    images = pq.read_table(folder / "fashion.train.parquet")
    return images["pixels"].combine_chunks().flatten().to_numpy().reshape(-1, 784), images[
        "label"
    ].to_numpy()


def extra_memory(scratch: str) -> float:
    pixels, labels = np.load(f"{scratch}/pixels.npy"), np.load(f"{scratch}/labels.npy")
    model, before = lv.OneAgainstAll(), memory_megabytes("VmRSS")
    model.partial_fit(pixels, labels)
    return memory_megabytes("VmHWM") - before


def _dense(folder: Path, repeats: int) -> Iterator[Row]:
    pixels, labels = _images(folder)
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--oaa", 10, "-d", folder / "fashion.train.vw", "--cache_file", f"{scratch}/cache"]
        command(VW, flags)
        theirs: list[float] = []
        ours, _ = in_turns(
            repeats,
            lambda: lv.OneAgainstAll().partial_fit(pixels, labels),
            lambda: theirs.append(command(VW, flags).seconds),
        )
        yield _faster(f"{IMAGES}, beside VW from its cache", float(np.median(theirs)), ours)
        np.save(f"{scratch}/pixels.npy", pixels)
        np.save(f"{scratch}/labels.npy", labels)
        extra, size = in_fresh_process("tables", "extra_memory", scratch), pixels.nbytes / 1e6
    yield "Its extra memory", f"{extra:.0f} MB for an array of {size:.0f} MB"


def _service(data: Path, repeats: int) -> Row:
    from lightgbm import LGBMClassifier

    train, test = real_tables.split(data / "hotel_bookings")
    parts = [f"arrival_date_{part}" for part in ("year", "month", "day_of_month")]
    dates = (pd.to_datetime(own[parts].astype(str).agg(" ".join, axis=1)) for own in (train, test))
    rows = pd.concat([train, test]).assign(arrival=pd.concat(dates).dt.date)
    y, cut = rows.pop("label")[: len(train)], len(train)
    model = lv.BinaryClassifier().fit(rows[:cut], y)
    records = rows[cut:][:SINGLE_ROWS].to_dict("records")
    coded = {
        name: pd.factorize(rows[name], sort=True)[0]
        for name in rows.select_dtypes(exclude="number")
    }
    matrix = rows.assign(**coded).to_numpy(np.float64)
    booster = LGBMClassifier(verbose=-1).fit(matrix[:cut], y).booster_
    arrays = list(np.ascontiguousarray(matrix[cut:][:SINGLE_ROWS, None]))
    times = in_turns(
        repeats,
        lambda: [model.predict_proba(record) for record in records],
        lambda: [booster.predict(array, num_threads=1) for array in arrays],
    )
    ours, theirs = (1e6 * seconds / SINGLE_ROWS for seconds in times)
    return (
        "One dict row of hotel_bookings with a date, beside LightGBM's booster on a ready array",
        f"{theirs / ours:.1f} times faster ({ours:.1f} µs against {theirs:.1f} µs)",
    )


def estimators(folder: Path, data: Path | None, repeats: int) -> str:
    def rows() -> Iterator[Row]:
        yield from _one_pass(folder, repeats)
        if data:
            yield _service(data, repeats)
        yield from _dense(folder, repeats)

    return table(["Measure", "Result"], rows())
