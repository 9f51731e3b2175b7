"""Time and memory at ten times the rows, the classes, the line length and other sizes."""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import growth_of_inputs
import numpy as np
from measuring import LEVERET, Run, command, in_fresh_process, median_run, memory_megabytes, table

import leveret as lv

Work = Callable[[], object]

ROWS, CLASSES, WORDS = 100_000, 48, 20
VOCABULARY = [f"w{number}" for number in range(20_000)]


def _measure(rows: int, classes: int, words: int, repeats: int) -> Run:
    draw = random.Random(0)
    lines = (
        f"{draw.randint(1, classes)} | {' '.join(draw.choices(VOCABULARY, k=words))}\n"
        for _ in range(ROWS // 5)
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "data.vw")
        path.write_text("".join(lines) * (5 * rows // ROWS))
        return median_run(
            [command(LEVERET, ["--oaa", classes, "-d", path]) for _ in range(repeats)]
        )


def growth(repeats: int) -> str:
    def rows() -> Iterator[list[str]]:
        base = _measure(ROWS, CLASSES, WORDS, repeats)
        yield [
            f"{ROWS:,} rows, {CLASSES} classes, {WORDS} words",
            f"{base.seconds:.2f} s",
            f"{base.megabytes:.0f} MB",
        ]
        sizes = {
            "rows": (10 * ROWS, CLASSES, WORDS),
            "classes": (ROWS, 10 * CLASSES, WORDS),
            "words": (ROWS, CLASSES, 10 * WORDS),
        }
        for name, size in sizes.items():
            run = _measure(*size, repeats)
            yield [
                f"10 times the {name}",
                f"{run.seconds / base.seconds:.1f} times",
                f"{run.megabytes / base.megabytes:.1f} times",
            ]

    return table(["Input", "Time", "Peak memory"], rows())


def _trained(classes: int, rows: int) -> tuple[lv.OneAgainstAll, np.ndarray]:
    X = np.random.default_rng(0).random((rows, 8), np.float32)
    return lv.OneAgainstAll(passes=1).fit(X[:2000], np.arange(2000) % classes), X


def _top_k(scale: int) -> Work:
    model, X = _trained(200, 20_000 * scale)
    return lambda: model.top_k(X, 3)


def _allowed_and_costs(scale: int) -> Work:
    model, X = _trained(200, 20_000 * scale)
    return lambda: model.predict(X, allowed=range(100), cost_matrix=1 - np.eye(200))


def _balanced(scale: int) -> Work:
    X, y = np.ones((20_000, 1)), np.arange(20_000) % (1000 * scale)
    return lambda: lv.OneAgainstAll(class_weight="balanced", passes=1).fit(X, y)


def _pair_votes(scale: int) -> Work:
    random = np.random.default_rng(0)
    X, costs = random.random((5000, 8)), random.random((10, 50 * scale))
    model = lv.WeightedAllPairs(decision="vote", passes=1).fit(X[:10], costs)
    return lambda: model.predict(X)


def _long_cell(scale: int) -> Work:
    cell = "the quick brown fox " * (236_000 * scale)
    return lambda: lv.OneAgainstAll(passes=1).fit([cell, "oak"], [0, 1])


# Each makes its input at `scale` times the base size, and gives the work to measure.
CASES: dict[str, Callable[[int], Work]] = growth_of_inputs.CASES | {
    "`top_k` of 200 classes, 20,000 rows": _top_k,
    "`allowed` and `cost_matrix` on those rows": _allowed_and_costs,
    '`class_weight="balanced"`, 1,000 classes': _balanced,
    "votes of all pairs, 50 classes": _pair_votes,
    "a text cell of 4.5 MiB": _long_cell,
}


def cost_of(case: str, scale: int, repeats: int) -> tuple[float, float]:
    """The median seconds, and the megabytes that the work adds to the process at its peak."""
    lv.OneAgainstAll().fit(["imports", "come first"], [0, 1])
    work, times = CASES[case](scale), []
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, added = memory_megabytes("VmRSS"), 0.0
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
        added = added or memory_megabytes("VmHWM") - before
    return float(np.median(times)), added


def growth_in_python(repeats: int) -> str:
    def rows() -> Iterator[list[str]]:
        for case in CASES:
            base, large = (
                in_fresh_process("scaling", "cost_of", case, n, repeats) for n in (1, 10)
            )
            yield [
                case,
                f"{base[0]:.3f} s, {base[1]:.0f} MB",
                f"{large[0]:.3f} s, {large[1]:.0f} MB",
                f"{large[0] / base[0]:.1f} times",
            ]

    return table(["Case", "Time, added memory", "At 10 times the size", "Time grows"], rows())
