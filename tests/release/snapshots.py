"""Command lines on VW text, whose arithmetic is fixed, and the raw scores that they give."""

import re
import subprocess
import sys

from pinned_data import vw_text

# Each is a kind of text, a colon, and the flags for training.
RUNS = [
    "numbers:",
    "numbers:-q ab --cubic abc --ngram 2 -b 14",
    "numbers:--l1 1e-4 --l2 1e-3 --learning_rate 0.2",
    "numbers:--sgd -l 0.01 --power_t 0.3 --initial_t 5",
    "numbers:--loss_function quantile --quantile_tau 0.8 --passes 3 --holdout_off",
    "signs:--binary --loss_function logistic --costing 5 --random_seed 3",
    "signs:--ftrl --loss_function logistic",
    "classes:--oaa 4 --classweight 1:2,3:0.5",
    "classes:--woaa 4 --loss_function hinge",
    "classes:--oaa 4 --nn 8",
    "costs:--csoaa 4",
    "costs:--wap 4",
    "blocks:--csoaa_ldf mc -q sd",
    "blocks:--wap_ldf m -q sd",
]


def raw_scores(run, folder):
    """The first twelve scores of a test file."""
    kind, _, flags = run.partition(":")
    for name, seed, rows in (("train.vw", 1, 200), ("test.vw", 2, 30)):
        (folder / name).write_bytes(vw_text(kind, seed, rows).encode())
    for line in (f"{flags} -d train.vw -f model", "-t -i model -d test.vw -r raw"):
        command = [sys.executable, "-m", "leveret", "--quiet", *line.split()]
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)
    scores = re.findall(r"(?<!\S)(?:\d+:)?(-?\d[\d.e-]*)(?!\S)", (folder / "raw").read_text())
    return [float(score) for score in scores[:12]]
