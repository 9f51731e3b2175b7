"""One learner on prefixed features equals a learner per sub-problem."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from toy_learners import SparseSGD, Spy, blobs

import leveret as lv

PENALTIES = st.sampled_from([0.0, 0.01, 0.3])
KINDS = [lv.OneAgainstAll, lv.WeightedOneAgainstAll, lv.WeightedAllPairs]


@given(
    kind=st.sampled_from([*KINDS, lv.CostSensitiveOneAgainstAll]),
    l1=PENALTIES,
    l2=PENALTIES,
    costing=st.booleans(),
    form=st.sampled_from([np.array, scipy.sparse.csr_matrix, scipy.sparse.csr_array]),
    method=st.sampled_from(["fit", "partial_fit"]),
)
def test_equals_separate_learners(kind, l1, l2, costing, form, method):
    X, y = blobs(60, classes=4)
    X, weights = form(X * (np.abs(X) > 0.2)), np.linspace(0.5, 1, 60)

    def scores(one_classifier):
        learner = SparseSGD(l1, l2)
        if kind is lv.CostSensitiveOneAgainstAll:
            learner.predict = learner.decision_function
        elif costing:
            learner = lv.Costing(learner, 2)
        model = kind(learner, one_classifier=one_classifier, decision="score")
        return getattr(model, method)(X, y, weights).decision_function(X)

    separate = scores(False)
    assert np.ptp(separate) > 0.1
    assert scores(True) == pytest.approx(separate, abs=1e-12)


@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (1e-3, 0), (0, 1e-2), (1e-3, 1e-2)])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_lanes_of_linear_equal_binary_classifiers(loss, l1, l2):
    X, y = blobs(200, classes=5)
    # A binary model clips scores at 0 until it has seen both labels. With no negative feature,
    # its scores stay on the side of the one label, so that makes no difference.
    X, learner = scipy.sparse.csr_array(np.abs(X)), lv.Linear(loss, l1=l1, l2=l2)
    lanes = lv.OneAgainstAll(learner).partial_fit(X, y, classes=range(5)).decision_function(X)
    for label in range(5):
        alone = lv.BinaryClassifier(learner).partial_fit(X, y == label, classes=[False, True])
        # A single learner adds its terms in another order.
        assert lanes[:, label] == pytest.approx(alone.decision_function(X), abs=1e-5)


def test_rows_are_example_major_with_no_column_added(calls):
    lv.OneAgainstAll(Spy(), one_classifier=True).fit([[1, 2], [3, 4]], ["b", "a"])
    (call,) = calls
    assert call["X"].tolist() == [[1, 2, 0, 0], [0, 0, 1, 2], [3, 4, 0, 0], [0, 0, 3, 4]]
    assert call["y"].tolist() == [0, 1, 1, 0]


def test_huge_dense_features_become_sparse(calls):
    X, y = blobs(400, classes=50)
    lv.OneAgainstAll(Spy(), one_classifier=True).fit(X, y)
    assert scipy.sparse.issparse(calls[0]["X"])
    assert calls[0]["X"].shape == (400 * 50, 50 * 50)


def test_a_class_cannot_join():
    X, y = blobs()
    model = lv.OneAgainstAll(SparseSGD(), one_classifier=True).partial_fit(X[y < 2], y[y < 2])
    with pytest.raises(ValueError, match="give all classes"):
        model.partial_fit(X, y)
    assert model.partial_fit(X[y < 2], y[y < 2]).classes_.tolist() == [0, 1]
