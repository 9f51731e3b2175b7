"""This installation of leveret beside another, to see what a change did to speed and memory."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from command_line import WORKLOADS, prepare
from measuring import in_fresh_process, leveret_in, median_run, table

TIMING = ("Workload", "Other, ms", "This, ms", "This / other", "Range over the rounds")


def _alternate(repeats: int, contenders: Sequence[Callable[[], Any]]) -> tuple[list, list]:
    """The results of both. Who goes first alternates, since the second gets the first's memory."""
    results: tuple[list, list] = ([], [])
    for number in range(repeats):
        for side in (1, 0) if number % 2 else (0, 1):
            results[side].append(contenders[side]())
    return results


def _timing(name: str, other: Sequence[float], this: Sequence[float]) -> list[str]:
    ratios = [ours / theirs for ours, theirs in zip(this, other, strict=True)]
    return [
        name,
        *(f"{1000 * statistics.median(seconds):.1f}" for seconds in (other, this)),
        f"**{statistics.median(ratios):.2f}**",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
    ]


def _commands(pythons: Sequence[str], folder: Path, repeats: int) -> Iterator[list[str]]:
    for workload in WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            runners = [
                prepare(workload, leveret_in(python), folder, Path(scratch, str(side)))
                for side, python in enumerate(pythons)
            ]
            for name, flags in workload.variants():
                runs = _alternate(repeats, [partial(run, flags) for run in runners])
                other, this = map(median_run, runs)
                yield [
                    *_timing(name, *([run.seconds for run in side] for side in runs)),
                    f"{this.megabytes / other.megabytes:.2f}",
                    "equal" if this.loss == other.loss else f"{this.loss} against {other.loss}",
                ]


def _start(python: str) -> float:
    started = time.perf_counter()
    subprocess.run([python, "-m", "leveret", "--version"], check=True, capture_output=True)
    return time.perf_counter() - started


def _python(pythons: Sequence[str], folder: Path, repeats: int) -> Iterator[list[str]]:
    measure = partial(in_fresh_process, "tables", "own_seconds", str(folder))
    sides = _alternate(repeats, [partial(measure, python=python) for python in pythons])
    for name in sides[0][0]:
        yield _timing(name, *([found[name] for found in side] for side in sides))
    starts = _alternate(repeats, [partial(_start, python) for python in pythons])
    yield _timing("Starting the interpreter and the command", *starts)


def compare(other: str, folder: Path, repeats: int) -> None:
    """Prints the tables. A ratio is the median over the rounds, and below 1 this one is faster."""
    pythons = (other, sys.executable)
    table([*TIMING, "Memory, this / other", "Loss"], _commands(pythons, folder, repeats))
    print()
    table(TIMING, _python(pythons, folder, repeats))
