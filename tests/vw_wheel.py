"""Runs the `vowpalwabbit` wheel, and reads output in its formats."""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class VwOutput:
    raw_lines: list[str]
    answer_lines: list[str]
    average_loss: float


def run_vw(folder: Path, text: str, flags: str) -> VwOutput:
    (folder / "data").write_bytes(text.encode())
    files = "-d data -r raw -p answers" + (" -c -k" if "--passes" in flags else "")
    command = [sys.executable, "-m", "vowpalwabbit", *shlex.split(f"{files} {flags}")]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return VwOutput(
        (folder / "raw").read_text().splitlines(),
        (folder / "answers").read_text().splitlines(),
        float(re.search(r"average loss = (\S+)", finished.stderr)[1]),
    )


def pair_values(lines: list[str]) -> list[float]:
    return [float(value) for line in lines for value in re.findall(r":(\S+)", line)]


def first_words(lines: list[str]) -> list[str]:
    return [line.split()[0] for line in lines if line]


def flattened(rows: list[list[float]]) -> list[float]:
    return [value for row in rows for value in row]
