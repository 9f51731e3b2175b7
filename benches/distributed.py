"""Distributed training: time and accuracy on Ray, and traffic on a simulated cluster."""

import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from measuring import table

import leveret as lv

HERE = Path(__file__).parent
TESTS = HERE.parent / "tests"
COPIES = 10


def on_ray(folder: Path, repeats: int) -> str:
    with tempfile.NamedTemporaryFile() as target:
        settings = {
            "BENCH_ARGUMENTS": json.dumps([str(folder), repeats, target.name]),
            "PYTHONPATH": str(TESTS),
        }
        line = [sys.executable, "-m", "pytest", "--quiet", "-p", "conftest", HERE / "on_ray.py"]
        subprocess.run(line, env=os.environ | settings, check=True)
        quality, seconds = json.load(target)
    times = (
        [source, f"{alone:.1f}", f"{shared:.1f}", f"{shared / alone:.2f}"]
        for source, (alone, shared) in {"Memory": seconds[:2], "Parquet": seconds[2:]}.items()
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


def traffic(folder: Path) -> str:
    simulation = runpy.run_path(str(TESTS / "simulated_cluster.py"))
    blocks = [pq.read_table(folder / "topics.train.parquet")] * COPIES

    def row(workers: int) -> list[object]:
        cluster = simulation["Cluster"](blocks, workers)
        cluster.fit(lv.OneAgainstAll(), "label")
        driver = [nodes.pop(simulation["DRIVER"]) for nodes in cluster.traffic]
        busiest = max(max(nodes.values()) for nodes in cluster.traffic)
        sizes = (f"{size / 1e6:.0f}" for size in (max(driver), busiest))
        return [workers, len(driver), *sizes]

    heading = ["Workers", "Rounds", "Through the driver, MB", "Through the busiest worker, MB"]
    return table(heading, map(row, (4, 16, 64)))
