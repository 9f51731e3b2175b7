"""`leveret.vw.Workspace` beside VW's, a line at a time."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import vowpalwabbit
from measuring import in_turns, table

import leveret.vw

LINES = 20_000
PROBLEMS = {
    "Clicks": ("clicks", "--loss_function logistic"),
    "Text, 45 classes": ("topics", "--oaa 45"),
}


def line_by_line(folder: Path, repeats: int) -> str:
    def rows() -> Iterator[list[str]]:
        for name, (data, flags) in PROBLEMS.items():
            with (folder / f"{data}.train.vw").open() as file:
                lines = list(islice(file, LINES))
            both = [kind.Workspace(f"{flags} -b 24 --quiet") for kind in (vowpalwabbit, leveret.vw)]
            for method in ("learn", "predict"):
                calls = (partial(_each, getattr(own, method), lines) for own in both)
                seconds = in_turns(repeats, *calls)
                yield [name, f"`{method}`", *(f"{own / LINES * 1e6:.1f}" for own in seconds)]

    return table(["Data", "Call", "VW, µs", "leveret, µs"], rows())


def _each(call: Any, lines: list[str]) -> None:
    deque(map(call, lines), maxlen=0)
