"""scikit-learn's estimator checks, over its own learners as black boxes."""

import pytest
from sklearn.linear_model import SGDRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import leveret as lv

# Faults: the estimator offers what its learner cannot do.
NO_PARTIAL_FIT = dict.fromkeys(
    [
        "check_estimators_partial_fit_n_features",
        "check_fit_score_takes_y",
        "check_n_features_in_after_fitting",
    ],
    "the estimator has partial_fit although its learner has none",
)
NO_NAN = {"check_estimators_pickle": "the tags allow NaN although the learner refuses it"}
NO_SPARSE = dict.fromkeys(
    [
        "check_estimator_sparse_tag",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "the tags allow sparse input although the learner refuses it",
)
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
    (lv.OneAgainstAll(TREE), NO_PARTIAL_FIT | TIES),
    (lv.OneAgainstAll(TREE, decision="score", one_classifier=True), NO_PARTIAL_FIT),
    (lv.WeightedOneAgainstAll(lv.Costing(TREE, 3)), NO_PARTIAL_FIT | TIES | NOT_REPEATS),
    (lv.BinaryClassifier(TREE), NO_PARTIAL_FIT),
    (lv.BinaryClassifier(GaussianNB()), NO_NAN | NO_SPARSE | HASHED),
    (lv.CostSensitiveOneAgainstAll(DecisionTreeRegressor()), NO_PARTIAL_FIT),
    (lv.WeightedAllPairs(DecisionTreeClassifier()), NO_PARTIAL_FIT),
    (lv.Regressor(DecisionTreeRegressor()), NO_PARTIAL_FIT | UNCLIPPED),
    (lv.Regressor(SGDRegressor(random_state=0)), NO_NAN | NOT_REPEATS | UNCLIPPED),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("estimator", "expected"), CASES, ids=[repr(each) for each, _ in CASES])
def test_exactly_the_expected_checks_fail(estimator, expected):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert {name: error for name, error in failed.items() if name not in expected} == {}
    assert [name for name in expected if name not in failed] == [], "these pass now"
    assert sum(result["status"] == "passed" for result in results) > 40
