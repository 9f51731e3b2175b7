"""The Python estimators on tables and arrays, beside VW and scikit-learn."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from measuring import VW, command, in_fresh_process, in_turns, memory_megabytes, table

import leveret as lv

Row = tuple[str, str, str]


def _verdict(target: str, met: bool) -> str:
    return target if met else f"{target}, missed"


def _faster(what: str, theirs: float, ours: float, target: int) -> Row:
    figure = f"{theirs / ours:.1f} times faster ({ours:.2f} s against {theirs:.2f} s)"
    return what, figure, _verdict(str(target), theirs / ours >= target)


def _one_pass(folder: Path, repeats: int) -> Iterator[Row]:
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import SGDClassifier
    from vowpalwabbit import Workspace

    topics = pq.read_table(folder / "topics.train.parquet").combine_chunks()
    batches = topics.to_batches(1024)
    lines = (folder / "topics.train.vw").read_text().splitlines()
    texts = [f"{row['lemmas']} {row['gloss']}" for row in topics.to_pylist()]
    labels = topics["label"].to_numpy()
    new = partial(lv.OneAgainstAll, classes=range(1, 46))

    def vw_loop() -> Any:
        workspace = Workspace("--oaa 45 -b 24 --quiet")
        for line in lines:
            workspace.learn(line)
        return workspace

    def scikit_learn() -> None:
        hashed = HashingVectorizer(n_features=2**18).transform(texts)
        SGDClassifier(n_jobs=-1).partial_fit(hashed, labels, classes=np.arange(1, 46))

    def call_by_call() -> None:
        model = new()
        for batch in batches:
            model.partial_fit(batch, "label")

    whole, vw, sklearn, streamed, called = in_turns(
        repeats,
        lambda: new().partial_fit(topics, "label"),
        vw_loop,
        scikit_learn,
        lambda: new().partial_fit(iter(batches), "label"),
        call_by_call,
    )
    yield _faster("topics from an Arrow table, beside VW's Python loop", vw, whole, 12)
    yield _faster("The same, beside HashingVectorizer and SGDClassifier", sklearn, whole, 15)
    for how, seconds in (("as one stream", streamed), ("a call each", called)):
        share = whole / seconds
        yield (
            f"Batches of 1,024 rows, {how}",
            f"{share:.0%} of the whole table's throughput",
            _verdict("60%", share >= 0.6),
        )

    model, workspace, count = new().partial_fit(topics, "label"), vw_loop(), 5000
    rows = topics.select(["lemmas", "gloss"]).slice(0, count).to_batches(1)
    records = [row.to_pylist()[0] for row in rows]
    unlabelled = [line[line.index("|") :] for line in lines[:count]]
    theirs, *ours = in_turns(
        repeats,
        lambda: [workspace.predict(line) for line in unlabelled],
        lambda: [model.predict(record) for record in records],
        lambda: [model.predict(row) for row in rows],
    )
    for form, seconds in zip(("a dict", "an Arrow batch"), ours, strict=True):
        figure = f"{1e6 * seconds / count:.1f} µs against {1e6 * theirs / count:.1f} µs"
        what = f"Predicting one row from {form}, beside VW's Python `predict`"
        yield what, figure, _verdict("less", seconds < theirs)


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
        yield _faster(
            "fashion from a float32 array, beside VW from its cache",
            float(np.median(theirs)),
            ours,
            5,
        )
        np.save(f"{scratch}/pixels.npy", pixels)
        np.save(f"{scratch}/labels.npy", labels)
        extra, size = in_fresh_process("tables", "extra_memory", scratch), pixels.nbytes / 1e6
    yield (
        "Its extra memory",
        f"{extra:.0f} MB for an array of {size:.0f} MB",
        _verdict("a quarter", extra < size / 4),
    )


def stream_peak(path: str, copies: int) -> float:
    batches = (batch for _ in range(copies) for batch in pq.ParquetFile(path).iter_batches(10_000))
    lv.OneAgainstAll().fit(batches, "label")
    return memory_megabytes("VmHWM")


def _stream(folder: Path) -> Row:
    short, long = (
        in_fresh_process("tables", "stream_peak", str(folder / "topics.train.parquet"), copies)
        for copies in (10, 100)
    )
    figure = f"{long:.0f} MB against {short:.0f} MB"
    return (
        "Peak memory for a stream of 10 million rows, beside 1 million",
        figure,
        _verdict("within 10%", long <= 1.1 * short),
    )


def calibration_error(probabilities: Any, right: Any, bins: int = 15) -> float:
    """The gap between confidence and accuracy, averaged over bins of confidence."""
    confidence = probabilities.max(axis=1)
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - right)).sum() / len(right))


def _defaults(name: str, train: Path, test: Path, target: float) -> Iterator[Row]:
    model, held = lv.OneAgainstAll().fit(pq.read_table(train), "label"), pq.read_table(test)
    right = model.predict(held) == held["label"].to_numpy()
    yield (
        f"Test accuracy on {name}, all defaults",
        f"{right.mean():.4f}",
        _verdict(str(target), right.mean() >= target),
    )
    error = calibration_error(model.predict_proba(held), right)
    yield (
        "Its calibration error (15 bins)",
        f"{error:.3f}",
        _verdict("0.07", error <= 0.07) if name == "topics" else "",
    )


def estimators(folder: Path, data: Path | None, repeats: int) -> str:
    def rows() -> Iterator[Row]:
        yield from _one_pass(folder, repeats)
        yield from _dense(folder, repeats)
        yield _stream(folder)
        yield from _defaults(
            "topics", folder / "topics.train.parquet", folder / "topics.test.parquet", 0.742
        )
        if data:
            yield from _defaults(
                "banking77",
                data / "banking77/train.parquet",
                data / "banking77/test.parquet",
                0.885,
            )

    return table(["Measure", "Result", "Target"], rows())
