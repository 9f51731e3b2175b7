"""Distributed training: time and accuracy on Ray."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import table

HERE = Path(__file__).parent
TESTS = HERE.parent / "tests"
SOURCES = ("Memory, in order", "Parquet, in order", "Parquet, shuffled")


def on_ray(folder: Path, repeats: int) -> str:
    with tempfile.NamedTemporaryFile() as target:
        settings = {
            "BENCH_ARGUMENTS": json.dumps([str(folder), repeats, target.name]),
            "PYTHONPATH": str(TESTS),
        }
        # This takes longer than the tests' time limit.
        flags = ["--quiet", "--timeout=0", "-p", "conftest"]
        line = [sys.executable, "-m", "pytest", *flags, HERE / "on_ray.py"]
        subprocess.run(line, env=os.environ | settings, check=True)
        quality, seconds = json.load(target)
    times = (
        [source, f"{alone:.1f}", f"{shared:.1f}", f"{shared / alone:.2f}"]
        for source, (alone, shared) in zip(SOURCES, seconds, strict=True)
    )
    scores = (
        [workers or "`fit` on one machine", f"{accuracy:.4f}", f"{loss:.4f}", f"{area:.3f}"]
        for workers, accuracy, loss, area in quality
    )
    return "\n\n".join(
        [
            table(["20 million rows from", "One thread, s", "Two workers, s", "Ratio"], times),
            table(["Workers", "Topics: accuracy", "Clicks: log loss", "Clicks: ROC AUC"], scores),
        ]
    )
