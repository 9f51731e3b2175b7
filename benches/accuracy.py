"""Test accuracy, time and memory on short text, beside VW and fastText.

Each contender runs in a process of its own. Its clock covers training and predicting the test
set, from data already in the form that it reads.
"""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from measuring import in_fresh_process, memory_megabytes, table

# Prepares, untimed, and gives the timed work, whose result is the predicted class numbers.
Contender = Callable[[Any, Any, Path], Callable[[], Any]]


def _columns(rows: Any) -> list[str]:
    return [name for name in rows.column_names if name != "label"]


def _texts(rows: Any) -> list[str]:
    return [" ".join(row.values()) for row in rows.select(_columns(rows)).to_pylist()]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def prepared_texts(rows: Any) -> list[str]:
    return [" ".join(_words(text)) for text in _texts(rows)]


def leveret(train: Any, test: Any, _: Path) -> Callable[[], Any]:
    import leveret as lv

    return lambda: lv.train(train, "label", verbose=False).predict(test)


def vw(flags: str, *, char_ngrams: bool = False) -> Contender:
    def tokens(text: str) -> Iterator[str]:
        for word in _words(text):
            yield word
            for size in (3, 4, 5) if char_ngrams else ():
                yield from (f"^{f'<{word}>'[at : at + size]}" for at in range(len(word) + 3 - size))

    def prepare(train: Any, test: Any, scratch: Path) -> Callable[[], Any]:
        from vowpalwabbit import Workspace

        for name, rows in (("train", train), ("test", test)):
            lines = (
                f"{row.pop('label')} "
                + " ".join(f"|{k} {' '.join(tokens(v))}" for k, v in row.items())
                for row in rows.to_pylist()
            )
            (scratch / name).write_text("\n".join(lines))

        def run() -> Any:
            count = max(train["label"].to_pylist())
            for line in (
                f"--oaa {count} {flags} -d {scratch}/train -f {scratch}/m",
                f"-t -i {scratch}/m -d {scratch}/test -p {scratch}/p",
            ):
                Workspace(f"{line} --quiet").finish()
            return np.loadtxt(scratch / "p")

        return run

    return prepare


def fast_text(**settings: float) -> Contender:
    def prepare(train: Any, test: Any, scratch: Path) -> Callable[[], Any]:
        import fasttext

        texts, held = prepared_texts(train), prepared_texts(test)
        lines = (
            f"__label__{y} {text}\n"
            for y, text in zip(train["label"].to_pylist(), texts, strict=True)
        )
        (scratch / "train").write_text("".join(lines))

        def run() -> Any:
            model = fasttext.train_supervised(
                str(scratch / "train"), thread=2, verbose=0, **settings
            )
            return [int(best[0].removeprefix("__label__")) for best in model.predict(held)[0]]

        return run

    return prepare


CONTENDERS: dict[str, dict[str, Contender]] = {
    "WordNet topics": {
        "`lv.train`": leveret,
        "VW, `--ngram 2 -b 26`": vw("--ngram 2 -b 26"),
        "fastText, bigrams, 10 epochs": fast_text(wordNgrams=2, epoch=10, lr=0.5),
    },
    "banking77": {
        "`lv.train`": leveret,
        "VW, logistic, character 3- to 5-grams, 5 passes": vw(
            "--loss_function logistic -b 25 --passes 5 -c --holdout_off", char_ngrams=True
        ),
        "fastText, bigrams, 50 epochs": fast_text(wordNgrams=2, epoch=50, lr=1.0),
    },
}


def read_pair(stem: str) -> tuple[Any, Any]:
    """The shuffled training rows and the test rows, with classes numbered from 1."""
    train, test = (pq.read_table(stem.format(split)) for split in ("train", "test"))
    names = np.unique(train["label"].to_numpy())
    train, test = (
        rows.drop_columns("label").append_column(
            "label", [1 + np.searchsorted(names, rows["label"].to_numpy())]
        )
        for rows in (train, test)
    )
    return train.take(np.random.default_rng(0).permutation(len(train))), test


def contend(data: str, stem: str, name: str) -> tuple[float, float, float]:
    train, test = read_pair(stem)
    with tempfile.TemporaryDirectory() as scratch:
        work = CONTENDERS[data][name](train, test, Path(scratch))
        started = time.perf_counter()
        answers = work()
        seconds = time.perf_counter() - started
    return float(np.mean(answers == test["label"].to_numpy())), seconds, memory_megabytes("VmHWM")


def stems(folder: Path, data: Path | None) -> dict[str, str]:
    return {"WordNet topics": f"{folder}/topics.{{}}.parquet"} | (
        {"banking77": f"{data}/banking77/{{}}.parquet"} if data else {}
    )


def beside_peers(folder: Path, data: Path | None, repeats: int) -> str:
    def rows() -> Iterator[list[str]]:
        for name, stem in stems(folder, data).items():
            rounds = [
                [
                    in_fresh_process("accuracy", "contend", name, stem, who)
                    for who in CONTENDERS[name]
                ]
                for _ in range(repeats)
            ]
            for who, (accuracy, seconds, megabytes) in zip(
                CONTENDERS[name], np.median(rounds, axis=0), strict=True
            ):
                yield [name, who, f"{accuracy:.4f}", f"{seconds:.2f}", f"{megabytes:.0f}"]

    return table(["Data", "Contender", "Test accuracy", "Seconds", "Peak MB"], rows())
