"""`Network()` beside LightGBM, scikit-learn's `MLPClassifier` and VW's `--nn`."""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import defaults
import numpy as np
import pyarrow.parquet as pq
from measuring import LEVERET, VW, command, in_turns, median_run, table
from sklearn.neural_network import MLPClassifier

import leveret as lv
from reductions import CALL_COST, campaign, travel_errors

ACCURACY = 0.875
Row = tuple[str, str]


def six_tables(data: Path, repeats: int) -> str:
    contenders: defaults.Contenders = {
        "`Network()`": lambda X, y: lv.OneAgainstAll(lv.Network()).fit(X, y),
        "LightGBM": defaults.lightgbm,
        "`MLPClassifier`": lambda X, y: defaults.prepared_fit(MLPClassifier(random_state=0), X, y),
    }
    with warnings.catch_warnings(action="ignore"):
        return defaults.six_tables(data, repeats, contenders)


def _images(folder: Path, part: str) -> tuple[Any, Any]:
    rows = pq.read_table(folder / f"fashion.{part}.parquet")
    pixels = rows["pixels"].combine_chunks().flatten().to_numpy().astype(np.float32)
    return pixels.reshape(len(rows), -1), rows["label"].to_numpy()


def _streamed(learn: Callable[[], Any], unseen: Any, truth: Any) -> tuple[float, int]:
    """The seconds and the calls of `learn` until its model reaches the accuracy."""
    spent = 0.0
    for passes in range(1, 51):
        started = time.perf_counter()
        model = learn()
        spent += time.perf_counter() - started
        if model.score(unseen, truth) >= ACCURACY:
            return spent, passes
    raise RuntimeError(f"{model} does not reach an accuracy of {ACCURACY}")


def _fashion(folder: Path, repeats: int) -> Iterator[Row]:
    (X, y), (unseen, truth) = _images(folder, "train"), _images(folder, "test")
    new = partial(lv.OneAgainstAll, lv.Network())
    model, scaled, classes = new(), X / 255, np.unique(y)
    [seconds] = in_turns(1, lambda: model.fit(X, y))
    yield "Fashion-MNIST: accuracy", f"{model.score(unseen, truth):.4f} in {seconds:.1f} s"
    passes = next(
        n for n in range(2, 51) if new(passes=n).fit(X, y).score(unseen, truth) >= ACCURACY
    )
    rounds = [
        (
            _streamed(
                partial(MLPClassifier(random_state=0).partial_fit, scaled, y, classes=classes),
                unseen / 255,
                truth,
            ),
            _streamed(partial(new().partial_fit, X, y), unseen, truth),
            (*in_turns(1, lambda: new(passes=passes).fit(X, y)), passes),
        )
        for _ in range(repeats)
    ]
    (theirs, epochs), *own = np.median(rounds, axis=0)
    yield (
        f"Time to reach {ACCURACY} there, for `MLPClassifier`",
        f"{theirs:.2f} s in {epochs:.0f} passes",
    )
    for how, (ours, count) in zip(
        ("`partial_fit`", "`fit`, which also calibrates"), own, strict=True
    ):
        yield f"By {how}", f"{ours:.2f} s in {count:.0f} passes: {theirs / ours:.1f} times faster"


def _clicks(folder: Path) -> Row:
    train, test = (
        pq.read_table(folder / f"clicks.{part}.parquet").drop_columns("truth")
        for part in ("train", "test")
    )
    losses = [
        lv.BinaryClassifier(learner).fit(train, "label").evaluate(test, "label").log_loss
        for learner in (lv.Network(), None)
    ]
    return "Clicks: log loss", "{:.5f}; the default learner {:.5f}".format(*losses)


def _costs_and_ranks(data: Path) -> Iterator[Row]:
    errors = [travel_errors(data / "modecanada", learner=own)[1:] for own in (lv.Network(), None)]
    yield (
        "modecanada: error by regression, classifier and pairs",
        "; over `Linear` ".join(", ".join(f"{each:.3f}" for each in own) for own in errors),
    )
    clients, accepts, gain, held_out = campaign(data / "bank_marketing")
    costs = np.column_stack([accepts * gain, np.full(len(gain), CALL_COST)])
    for kind in (lv.CostSensitiveOneAgainstAll, lv.WeightedAllPairs):
        models = (
            kind(own).fit(clients.filter(~held_out), costs[~held_out])
            for own in (lv.Network(), None)
        )
        calls = (model.predict(clients.filter(held_out)) == 1 for model in models)
        spent = (np.where(called, CALL_COST, costs[held_out, 0]).mean() for called in calls)
        yield (
            f"bank_marketing: cost under `{kind.__name__}`",
            "{:.3f}; over `Linear` {:.3f}".format(*spent),
        )


def _beside_vw(folder: Path, repeats: int) -> Iterator[Row]:
    runs = {"clicks": ("-b 24", "--loss_function logistic"), "fashion": ("--oaa 10 -b 18", "")}
    for name, (flags, loss) in runs.items():
        train = f"--nn 10 {flags} {loss} -d {folder}/{name}.train.vw".split()
        rounds = [[command(program, train) for program in (LEVERET, VW)] for _ in range(repeats)]
        ours, theirs = (median_run(own).seconds for own in zip(*rounds, strict=True))
        losses = []
        for program in (LEVERET, VW):
            with tempfile.TemporaryDirectory() as scratch:
                command(program, [*train, "-f", f"{scratch}/m"])
                test = f"-t -i {scratch}/m {loss} -d {folder}/{name}.test.vw"
                losses.append(command(program, test.split()).loss)
        yield (
            f"`--nn 10` on {name}: test loss and time",
            f"{losses[0]:.4f}, {ours:.2f} s; VW {losses[1]:.4f}, {theirs:.2f} s: "
            f"{theirs / ours:.1f} times faster",
        )


def other_cases(folder: Path, data: Path | None, repeats: int) -> str:
    def rows() -> Iterator[Row]:
        yield from _fashion(folder, repeats)
        yield _clicks(folder)
        yield from _costs_and_ranks(data) if data else ()
        yield from _beside_vw(folder, repeats)

    return table(["Measure", "Result"], rows())
