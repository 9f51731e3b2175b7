"""The time that each step of the pipeline takes, and the ceiling that the steps in order imply."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from measuring import table

from leveret import _core
from leveret._types import Options, TextInput

STEPS = ("Read", "Decode", "Plan", "Learn", "Report")
_LOGISTIC: Options = {"bits": 24, "rule": {"loss": "logistic"}}
_PAIRS: Options = {"features": {"interactions": {"letters": [list(b"::")]}}}
_CROSSED: Options = {"features": {"interactions": {"letters": [list(b"gc"), list(b"lc")]}}}
# The data, the options, the number of classes, and how many of them a thread takes at a time.
_RUNS: dict[str, tuple[str, Options, int, int]] = {
    "Text, 45 classes": ("topics5", {"reduction": "oaa", "bits": 18}, 45, 16),
    "Text, 1,000 classes": ("parents", {"reduction": "oaa", "bits": 16}, 1000, 16),
    "Clicks": ("clicks", _LOGISTIC, 0, 1),
    "Clicks, all pairs of fields": ("clicks", _LOGISTIC | _PAIRS, 0, 1),
    "Images, 10 classes": ("fashion", {"reduction": "oaa", "bits": 14}, 10, 4),
    "Ranking by regression": (
        "ranking",
        {"reduction": "ldf_regression", "bits": 24} | _CROSSED,
        0,
        1,
    ),
}


def _seconds(path: Path, options: Options, classes: int) -> list[float]:
    names = list(range(1, classes + 1))
    model = _core.Model(options, {"policy": "fixed" if names else "open", "names": names})
    return list(model.train(TextInput(str(path)), {"threads": 1}, None).step_seconds)


def ceilings(folder: Path, repeats: int) -> str:
    def rows() -> Iterator[list[str]]:
        for name, (data, options, classes, shard) in _RUNS.items():
            runs = [_seconds(folder / f"{data}.train.vw", options, classes) for _ in range(repeats)]
            seconds = [statistics.median(step) for step in zip(*runs, strict=True)]
            read, _, plan, learn, report = seconds
            longest = max(read, plan, learn * min(1, shard / max(classes, 1)), report)
            yield [
                name,
                *(f"{1000 * step:.0f}" for step in seconds),
                f"{sum(seconds) / longest:.1f}",
            ]

    return table(["Workload", *(f"{step}, ms" for step in STEPS), "Ceiling"], rows())
