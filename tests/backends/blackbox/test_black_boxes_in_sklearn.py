"""scikit-learn's estimator checks, over its own learners as black boxes."""

import pytest
from sklearn.linear_model import SGDRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import leveret as lv

# By design.
TIES = {"check_classifiers_train": "tied votes are drawn at random, not given to the first class"}
NOT_REPEATS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "under sampling or online learning, a weight of 2 is not a row repeated",
)
HASHED = dict.fromkeys(
    ["check_classifier_data_not_an_array", "check_sample_weights_pandas_series"],
    "a data frame is hashed to a sparse matrix, which the learner refuses",
)
UNCLIPPED = {"check_regressors_no_decision_function": "Regressor has one"}

# The check of class weights sets this on trees that it can see.
TREE = DecisionTreeClassifier(min_weight_fraction_leaf=0.01)
CASES = [
    (lv.OneAgainstAll(TREE), TIES),
    (lv.OneAgainstAll(TREE, decision="score", one_classifier=True), {}),
    (lv.WeightedOneAgainstAll(lv.Costing(TREE, 3)), TIES | NOT_REPEATS),
    (lv.BinaryClassifier(TREE), {}),
    (lv.BinaryClassifier(GaussianNB()), HASHED),
    (lv.CostSensitiveOneAgainstAll(DecisionTreeRegressor()), {}),
    (lv.WeightedAllPairs(DecisionTreeClassifier()), {}),
    (lv.Regressor(DecisionTreeRegressor()), UNCLIPPED),
    (lv.Regressor(SGDRegressor(random_state=0)), NOT_REPEATS | UNCLIPPED),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("estimator", "expected"), CASES, ids=[repr(each) for each, _ in CASES])
def test_exactly_the_expected_checks_fail(estimator, expected):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert {name: error for name, error in failed.items() if name not in expected} == {}
    assert [name for name in expected if name not in failed] == [], "these pass now"
    assert sum(result["status"] == "passed" for result in results) > 40


def test_partial_fit_is_offered_only_if_the_learner_has_it():
    assert not hasattr(lv.OneAgainstAll(TREE), "partial_fit")
    assert not hasattr(lv.OneAgainstAll(lv.Costing(TREE)), "partial_fit")
    assert not hasattr(lv.Regressor(DecisionTreeRegressor()), "partial_fit")
    assert hasattr(lv.OneAgainstAll(TREE).set_params(learner=GaussianNB()), "partial_fit")
