"""Results may improve, but VW's arithmetic stays and the defaults do not fall behind."""

import json
from pathlib import Path

import pinned_data
import pytest
import snapshots
from pinned_data import COSTS

import leveret as lv

RECORDED = json.loads((Path(__file__).parent / "snapshots.json").read_text())
COLUMNS = ["note", "soil", "height", "age", "wild", "tags", "rings"]


@pytest.mark.parametrize("run", snapshots.RUNS)
def test_the_command_scores_as_recorded(run, tmp_path):
    assert len(RECORDED[run]) == 12
    assert snapshots.raw_scores(run, tmp_path) == pytest.approx(RECORDED[run], rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "y", "floor"),
    [
        (lv.OneAgainstAll(features=COLUMNS), "tree", 0.94),
        (lv.OneAgainstAll(features=["note"]), "tree", 0.77),
        (lv.OneAgainstAll(lv.Network(16), features=COLUMNS), "tree", 0.96),
        (lv.WeightedOneAgainstAll(features=COLUMNS), "tree", 0.94),
        (lv.BinaryClassifier(features=COLUMNS), "is_oak", 0.96),
        (lv.Regressor(features=COLUMNS), "price", 0.81),
        (lv.CostSensitiveOneAgainstAll(features=COLUMNS), COSTS, -0.63),
        (lv.WeightedAllPairs(features=COLUMNS), COSTS, -0.62),
        (lv.CandidateRanker(features=COLUMNS, group="visit"), "axe", -0.93),
        (lv.LabelTree(features=COLUMNS), "tree", 0.95),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "",
)
def test_the_defaults_reach_their_floor(model, y, floor):
    assert model.fit(pinned_data.table(1, 1500), y).score(pinned_data.table(2, 900), y) >= floor
