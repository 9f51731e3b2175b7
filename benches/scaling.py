"""Time and memory at ten times the rows, the classes and the line length."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import LEVERET, Run, command, median_run, table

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
