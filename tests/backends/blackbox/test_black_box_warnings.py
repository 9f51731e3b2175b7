"""A run over a black box is diagnosed like any other."""

import numpy as np
import pytest
from toy_learners import Centroids, SparseSGD, blobs

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error")


def test_sorted_labels_matter_only_to_a_learner_that_goes_step_by_step():
    X, y = blobs(600)
    order = y.argsort()
    lv.OneAgainstAll(Centroids()).fit(X[order], y[order])
    lv.OneAgainstAll(SparseSGD()).partial_fit(X, y)
    model = lv.OneAgainstAll(SparseSGD())
    with pytest.warns(UserWarning, match="long runs of one class"):
        for rows in np.split(order, 12):
            model.partial_fit(X[rows], y[rows])


def test_unlabelled_lines_are_counted(tmp_path):
    (tmp_path / "trees.vw").write_text("1 | oak\n| fig\n2 | elm\n")
    with pytest.warns(UserWarning, match="1 example.* had no label") as caught:
        lv.OneAgainstAll(SparseSGD()).fit(lv.read_vw(tmp_path / "trees.vw"))
    assert caught[0].filename == __file__
