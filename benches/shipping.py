"""Compact models beside whole ones and fastText's quantised ones."""

import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import accuracy
import numpy as np
from measuring import in_fresh_process, in_turns, memory_megabytes, table

import leveret as lv

MEGABYTE = 1_000_000
# Vectors, and features kept. The best on held-out rows that fits is taken.
_FASTTEXT_SIZES = ((16, 45_000), (32, 30_000), (64, 18_000))
_FASTTEXT_TRAINING = {
    "WordNet topics": {"epoch": 10, "lr": 0.5},
    "banking77": {"epoch": 50, "lr": 1.0},
}


def added_by_loading(path: str) -> float:
    """Megabytes, once a first model has brought in the code."""
    with tempfile.TemporaryDirectory() as scratch:
        lv.OneAgainstAll().fit(["a", "b"], [1, 2]).compact().save(f"{scratch}/m")
        lv.load(f"{scratch}/m")
    before, model = memory_megabytes("VmRSS"), lv.load(path)
    assert model.rows_learned_
    return memory_megabytes("VmRSS") - before


def _quantised(
    name: str, train: Any, test: Any, size: tuple[int, int], scratch: Path
) -> tuple[float, int]:
    import fasttext

    texts, held = accuracy.prepared_texts(train), accuracy.prepared_texts(test)
    lines = map("__label__{} {}\n".format, train["label"].to_pylist(), texts)
    (scratch / "train").write_text("".join(lines))
    common = {"input": str(scratch / "train"), "thread": 2, "verbose": 0} | _FASTTEXT_TRAINING[name]
    model = fasttext.train_supervised(wordNgrams=2, dim=size[0], bucket=500_000, **common)
    model.quantize(cutoff=size[1], retrain=True, qnorm=True, **common)
    model.save_model(str(scratch / "ftz"))
    answers = [int(best[0].removeprefix("__label__")) for best in model.predict(held)[0]]
    return float(np.mean(answers == test["label"].to_numpy())), (scratch / "ftz").stat().st_size


def _fasttext(name: str, train: Any, test: Any, scratch: Path) -> tuple[float, int]:
    cut = len(train) * 4 // 5
    tried = {
        size: _quantised(name, train[:cut], train[cut:], size, scratch) for size in _FASTTEXT_SIZES
    }
    best = max(tried, key=lambda size: (tried[size][1] <= MEGABYTE, tried[size][0]))
    return _quantised(name, train, test, best, scratch)


def _rows_of(name: str, stem: str, repeats: int, scratch: Path) -> Iterator[list[str]]:
    train, test = accuracy.read_pair(stem)
    whole = lv.train(train, "label", verbose=False)
    models = {
        "Whole": whole,
        "`compact()`": whole.compact(),
        "At most 1 MB": whole.compact(MEGABYTE),
    }
    paths, row = [scratch / str(at) for at in range(len(models))], test.slice(0, 1).to_pylist()[0]
    for model, path in zip(models.values(), paths, strict=True):
        model.save(path)
    times = [
        in_turns(5 * repeats, *(lambda path=path: lv.load(path) for path in paths)),
        in_turns(
            5 * repeats,
            *(
                lambda m=m: timeit.timeit(lambda: m.predict(row), number=1000)
                for m in models.values()
            ),
        ),
        in_turns(5 * repeats, *(lambda m=m: m.predict(test) for m in models.values())),
    ]
    for (kind, model), path, *seconds in zip(models.items(), paths, *times, strict=True):
        result, added = (
            model.evaluate(test, "label"),
            in_fresh_process("shipping", "added_by_loading", str(path)),
        )
        yield [
            f"{name}: {kind}",
            f"{result.accuracy:.4f}",
            f"{result.calibration_error:.3f}",
            f"{path.stat().st_size / MEGABYTE:.2f}",
            f"{added:.1f}",
            *(f"{1000 * each:.1f}" for each in seconds),
        ]
    score, size = _fasttext(name, train, test, scratch)
    yield [f"{name}: fastText, quantised", f"{score:.4f}", "", f"{size / MEGABYTE:.2f}", *[""] * 4]


def compact_models(folder: Path, data: Path | None, repeats: int) -> str:
    heading = [
        "Model",
        "Accuracy",
        "Calibration error",
        "File, MB",
        "Memory, MB",
        "Load, ms",
        "One row, µs",
        "Test set, ms",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        stems = accuracy.stems(folder, data).items()
        return table(
            heading,
            (row for name, stem in stems for row in _rows_of(name, stem, repeats, Path(scratch))),
        )
