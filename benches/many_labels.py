"""`LabelTree` beside its peers, and on up to a million labels."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from many_labels_data import catalogue
from measuring import VW, command, in_fresh_process, memory_megabytes, table

import leveret as lv

THREADS = os.cpu_count() or 1
Sets = list[list[int]]
# Trains on texts and their labels in a scratch folder. Gives the seconds, and what predicts.
Peer = Callable[[list[str], Sets, Path], tuple[float, Callable[[list[str]], tuple[float, Any]]]]


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def _vectoriser(**settings: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(**{"ngram_range": (1, 2), "dtype": np.float32} | settings)


def _sets(rows: Any) -> Sets:
    cells = rows.column(1).to_pylist()
    return [cell if isinstance(cell, list) else [cell] for cell in cells]


def _omikuji(texts: list[str], sets: Sets, scratch: Path) -> Any:
    import omikuji

    words = _vectoriser()
    X = words.fit_transform(texts)

    def pairs(matrix: Any) -> Iterator[list[tuple[int, float]]]:
        return (list(zip(row.indices.tolist(), row.data.tolist(), strict=True)) for row in matrix)

    with (scratch / "rows").open("w") as file:
        print(*X.shape, max(map(max, sets)) + 1, file=file)
        for labels, row in zip(sets, pairs(X), strict=True):
            print(
                ",".join(map(str, labels)), *(f"{at}:{x:.5f}" for at, x in sorted(row)), file=file
            )
    settings = omikuji.Model.default_hyper_param()
    settings.n_trees = 1
    seconds, model = _timed(
        lambda: omikuji.Model.train_on_data(str(scratch / "rows"), settings, THREADS)
    )
    model.save(str(scratch / "model"))

    def predict(texts: list[str]) -> Any:
        rows = list(pairs(words.transform(texts)))
        return _timed(lambda: [model.predict(row, top_k=1)[0][0] for row in rows])

    return seconds, predict


def _fasttext(texts: list[str], sets: Sets, scratch: Path) -> Any:
    import fasttext

    lines = (
        " ".join([*(f"__label__{n}" for n in own), text])
        for own, text in zip(sets, texts, strict=True)
    )
    (scratch / "rows").write_text("\n".join(lines) + "\n")
    settings = {"loss": "hs", "epoch": 25, "lr": 0.5, "wordNgrams": 2, "bucket": 500_000}
    seconds, model = _timed(
        lambda: fasttext.train_supervised(
            str(scratch / "rows"), thread=THREADS, verbose=0, **settings
        )
    )
    model.save_model(str(scratch / "model"))
    return seconds, lambda texts: _timed(
        lambda: [int(own[0][9:]) for own in model.predict(texts)[0]]
    )


def _vw(texts: list[str], sets: Sets, scratch: Path) -> Any:
    def written(name: str, texts: list[str], sets: Sets) -> Path:
        lines = (
            f"{','.join(map(str, own))} | {text}\n" for own, text in zip(sets, texts, strict=True)
        )
        (scratch / name).write_text("".join(lines))
        return scratch / name

    tree = ["--plt", max(map(max, sets)) + 1, "--kary_tree", 16, "--ngram", 2, "-b", 26]
    shared = ["--loss_function", "logistic", "--predict_only_model"]
    run = command(VW, [*tree, *shared, "-d", written("rows", texts, sets), "-f", scratch / "model"])

    def predict(texts: list[str]) -> Any:
        flags = ["-t", "-i", scratch / "model", "--top_k", 1, "-p", scratch / "answers", *shared]
        run = command(VW, [*flags, "-d", written("test", texts, [[0]] * len(texts))])
        return run.seconds, list(map(int, (scratch / "answers").read_text().split()))

    return run.seconds, predict


_PEERS: dict[str, Peer] = {
    "Omikuji, one tree": _omikuji,
    "fastText, hierarchical softmax": _fasttext,
    "VW, `--plt`, 16 branches": _vw,
}


def contend(name: str, stem: str) -> list[str]:
    """One contender's figures, in a process of its own."""
    train, test = (pq.read_table(f"{stem}.{part}.parquet") for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if name in _PEERS:
            seconds, predict = _PEERS[name](train["text"].to_pylist(), _sets(train), scratch)
            asking, answers = predict(test["text"].to_pylist())
        else:
            seconds, model = _timed(lambda: lv.LabelTree().fit(train, train.column_names[1]))
            asking, answers = _timed(lambda: model.top_k(test, 1)[:, 0])
            model.save(scratch / "model")
        size = sum(
            each.stat().st_size
            for each in scratch.rglob("*")
            if each.is_file() and "model" in str(each)
        )
    right = np.mean([answer in own for answer, own in zip(answers, _sets(test), strict=True)])
    peak = "" if name.startswith("VW") else f"{memory_megabytes('VmHWM'):.0f}"
    return [f"{right:.3f}", f"{seconds:.2f}", f"{asking:.2f}", peak, f"{size / 1e6:.0f}"]


def trees(folder: Path) -> str:
    def rows() -> Iterator[list[str]]:
        for data, peers in (("hypernyms", list(_PEERS)), ("ancestors", list(_PEERS)[:1])):
            texts = pq.read_table(folder / f"{data}.train.parquet")["text"].to_pylist()
            seconds, _ = _timed(lambda texts=texts: _vectoriser().fit_transform(texts))  # type: ignore[misc]
            yield [data, "scikit-learn's TF-IDF alone", "", f"{seconds:.2f}", "", "", ""]
            for name in ("leveret", *peers):
                stem = str(folder / data)
                yield [data, name, *in_fresh_process("many_labels", "contend", name, stem)]

    figures = ["Precision at 1", "Training, s", "Predicting, s", "Peak MB", "Model MB"]
    return table(["Data", "Contender", *figures], rows())


def simulated(count: int) -> list[float]:
    train, test = (
        catalogue(np.arange(3 * count) % count, 0),
        catalogue(np.arange(0, count, count // 2000), 1),
    )
    before = memory_megabytes("VmRSS")
    seconds, model = _timed(lambda: lv.LabelTree().fit(train, "label"))
    memory, rows = memory_megabytes("VmHWM") - before, test.select(["text"]).to_pylist()
    accuracy = float(np.mean(model.predict(test) == test["label"].to_numpy()))
    return [
        accuracy,
        seconds,
        memory,
        _timed(lambda: list(map(model.predict, rows)))[0] / len(rows),
    ]


def large_catalogues() -> str:
    def row(count: int) -> list[str]:
        accuracy, seconds, memory, one = in_fresh_process("many_labels", "simulated", count)
        return [
            f"{count:,}",
            f"{accuracy:.3f}",
            f"{seconds:.1f}",
            f"{memory:.0f}",
            f"{1000 * one:.2f}",
        ]

    heading = ["Labels", "Accuracy", "Training, s", "Added MB", "One row, ms"]
    return table(heading, map(row, (100_000, 1_000_000)))
