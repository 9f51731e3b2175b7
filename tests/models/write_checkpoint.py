"""Writes the checkpoint of a distributed job that stopped in its third round.

Run it once per version, as `python write_checkpoint.py checkpoints/version-N.lv`.
"""

import sys
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from simulated_cluster import Cluster

import leveret as lv

TREES = ["oak", "elm", "fig"] * 200
ROWS = pa.table({"note": [f"{tree} {at % 7}" for at, tree in enumerate(TREES)], "tree": TREES})


class _Stopping(Cluster):
    def get(self, reference):
        if len(self.rounds) == 3:
            raise KeyboardInterrupt
        return super().get(reference)


def job(cluster, checkpoint, **arguments):
    model = lv.OneAgainstAll(lv.Linear(l2=1e-6), features={"note": lv.Text(ngrams=2)}, **arguments)
    return cluster.fit(model, "tree", 50, checkpoint=checkpoint)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        job(_Stopping([ROWS], 2), Path(sys.argv[1]))
