"""The time that each step of the pipeline takes, and the ceiling that the steps in order imply."""

import math
import statistics
from collections.abc import Iterator
from pathlib import Path

from measuring import table

from leveret import _core
from leveret._types import Options, TextInput

STEPS = ("Read", "Decode", "Plan", "Learn", "Report")
_LOGISTIC: Options = {"bits": 24, "rule": {"loss": "logistic"}}
_PAIRS: Options = {"features": {"interactions": {"letters": [list(b"::")]}}}
# The data, the options and the number of classes.
_RUNS: dict[str, tuple[str, Options, int]] = {
    "Text, 45 classes": ("topics5", {"reduction": "oaa", "bits": 18}, 45),
    "Text, 1,000 classes": ("parents", {"reduction": "oaa", "bits": 16}, 1000),
    "Clicks": ("clicks", _LOGISTIC, 0),
    "Clicks, all pairs of fields": ("clicks", _LOGISTIC | _PAIRS, 0),
    "Images, 10 classes": ("fashion", {"reduction": "oaa", "bits": 14}, 10),
}


def _seconds(path: Path, options: Options, classes: int) -> list[float]:
    names = list(range(1, classes + 1))
    model = _core.Model(options, {"policy": "fixed" if names else "open", "names": names})
    return list(model.train(TextInput(str(path)), {"threads": 1}, None).step_seconds)


def ceilings(folder: Path, repeats: int) -> str:
    def rows() -> Iterator[list[str]]:
        for name, (data, options, classes) in _RUNS.items():
            runs = [_seconds(folder / f"{data}.train.vw", options, classes) for _ in range(repeats)]
            seconds = [statistics.median(step) for step in zip(*runs, strict=True)]
            read, _, plan, learn, report = seconds
            longest = max(read, plan, learn / max(1, math.ceil(classes / 16)), report)
            yield [
                name,
                *(f"{1000 * step:.0f}" for step in seconds),
                f"{sum(seconds) / longest:.1f}",
            ]

    return table(["Workload", *(f"{step}, ms" for step in STEPS), "Ceiling"], rows())
