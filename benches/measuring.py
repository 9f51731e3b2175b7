"""Timing in turns, running in a fresh process, and Markdown tables."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

# Run in a fresh process. The clock starts once the interpreter is up and the program imported.
_COMMAND = """
import importlib, json, sys, time
module, function = sys.argv.pop(1).split(":")
main = getattr(importlib.import_module(module), function)
started = time.perf_counter()
status = main()
seconds = time.perf_counter() - started
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) * 1024 / 1e6]))
sys.exit(status)
"""
_ENTRY_POINT = """
from importlib.metadata import entry_points
print(entry_points(group="console_scripts")["leveret"].value)
"""


class Program(NamedTuple):
    python: str
    entry_point: str


@cache
def leveret_in(python: str) -> Program:
    """The `leveret` command of an interpreter's environment."""
    return Program(python, subprocess.check_output([python, "-c", _ENTRY_POINT], text=True).strip())


LEVERET, VW = leveret_in(sys.executable), Program(sys.executable, "vowpalwabbit.__main__:main")


class Run(NamedTuple):
    seconds: float
    megabytes: float
    loss: float


def command(program: Program, arguments: Sequence[object]) -> Run:
    """Run leveret's or VW's command line once."""
    line = [program.python, "-c", _COMMAND, program.entry_point, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    losses = [line for line in done.stderr.splitlines() if line.startswith("average loss = ")]
    if done.returncode or not losses:
        raise RuntimeError(f"{program} {arguments} failed:\n{done.stderr}")
    seconds, megabytes = json.loads(done.stdout.splitlines()[-1])
    return Run(seconds, megabytes, float(losses[0].split()[3]))


def median_run(runs: Iterable[Run]) -> Run:
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def in_turns(repeats: int, *contenders: Callable[[], object]) -> list[float]:
    """The median seconds of each contender. They alternate, so that noise hits all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(repeats):
        for own, contender in zip(times, contenders, strict=True):
            started = time.perf_counter()
            contender()
            own.append(time.perf_counter() - started)
    return [statistics.median(own) for own in times]


def memory_megabytes(field: str) -> float:
    """A line of Linux's /proc/self/status: VmRSS for now, VmHWM for the peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def in_fresh_process(
    module: str, function: str, *arguments: object, python: str = sys.executable
) -> Any:
    """What a function of a benchmark module returns in a process of its own."""
    code = f"import json, {module}; print(json.dumps({module}.{function}(*{arguments!r})))"
    printed = subprocess.check_output([python, "-c", code], cwd=Path(__file__).parent)
    return json.loads(printed.splitlines()[-1])


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown. Rows are also printed as they come, since each takes a while."""
    lines = []
    for source in ([heading, ["---"] * len(heading)], rows):
        for row in source:
            lines.append(f"| {' | '.join(map(str, row))} |")
            print(lines[-1], flush=True)
    return "\n".join(lines)
