"""Sets of labels that come as a matrix of 0 and 1, as scikit-learn has them."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

import leveret as lv

X = np.random.default_rng(0).normal(size=(900, 3))
Y = 1 * (X > [0, 0.5, -0.5])
FRAME = pd.DataFrame(Y, columns=["rust", "go", "python"])


@pytest.mark.parametrize(
    "scoring", ["f1_micro", "f1_macro", "accuracy", "roc_auc", "average_precision"]
)
@pytest.mark.parametrize("y", [Y, FRAME], ids=["array", "frame"])
def test_scikit_learns_scorers_work(y, scoring):
    scores = cross_val_score(lv.MultiLabel(), X, y, scoring=scoring, cv=2, error_score="raise")
    assert scores.min() > 0.85


@pytest.mark.parametrize("kind", [lv.MultiLabel, lv.LabelTree])
def test_a_matrix_comes_back_with_its_own_columns(kind, tmp_path):
    kind().fit(X, FRAME).save(tmp_path / "model")
    model = lv.load(tmp_path / "model")
    found, lists = model.predict(X), model.predict(X, lists=True)
    assert (model.classes_.tolist(), (found == Y).mean() > 0.95) == (list(FRAME), True)
    assert [set(model.classes_[own > 0]) for own in found] == list(map(set, lists))
    assert model.score(X, FRAME) == model.score(X, Y) > 0.95
    sparse = kind().fit(X, scipy.sparse.csr_array(Y)).predict(X)
    assert_array_equal(sparse.toarray(), kind().fit(X, Y).predict(X))
