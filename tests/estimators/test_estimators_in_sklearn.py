"""scikit-learn's tools take the estimators, which do not need it."""

import subprocess
import sys

import pytest
from estimator_support import FEATURES, orchard
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import leveret as lv

FRAME = orchard().to_pandas()
ONLINE = "an online learner depends on the order of rows, so a weight of 2 is not a row repeated"
EXEMPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": ONLINE,
    "check_sample_weight_equivalence_on_sparse_data": ONLINE,
    "check_regressors_no_decision_function": "Regressor has one, for unclipped predictions",
}
ESTIMATORS = [
    lv.OneAgainstAll(),
    lv.WeightedOneAgainstAll(),
    lv.WeightedOneAgainstAll(lv.Costing(n_estimators=3)),
    lv.BinaryClassifier(),
    lv.CostSensitiveOneAgainstAll(),
    lv.WeightedAllPairs(),
    lv.Regressor(),
]
with_public_checks = pytest.mark.skipif(
    not hasattr(estimator_checks, "estimator_checks_generator"),
    reason="before 1.6, scikit-learn lacks these checks and their exemptions",
)


@with_public_checks
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    results = estimator_checks.check_estimator(
        estimator, expected_failed_checks=EXEMPTIONS, on_fail=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed, "\n".join(f"{name}: {error!r}" for name, error in failed.items())
    assert sum(result["status"] == "passed" for result in results) > 40


@with_public_checks
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_valid_tag_types",
    ],
)
def test_the_checks_that_a_ranker_can_take(check):
    # The other checks fit on bare arrays, which have no column of groups.
    getattr(estimator_checks, check)("CandidateRanker", lv.CandidateRanker())


def test_pipeline():
    pipeline = make_pipeline(TfidfVectorizer(), lv.OneAgainstAll())
    texts = FRAME["colour"] + " " + FRAME["note"]
    assert cross_val_score(pipeline, texts, FRAME["fruit"], cv=3).min() == 1


def test_grid_search_reaches_the_default_learner():
    grid = {"learner__learning_rate": [1e-6, 0.5], "passes": [1, 3]}
    search = GridSearchCV(lv.OneAgainstAll(), grid, cv=2, scoring="neg_log_loss")
    search.fit(FRAME[FEATURES], FRAME["fruit"])
    assert search.best_params_ == {"learner__learning_rate": 0.5, "passes": 3}
    assert search.best_estimator_.learner == lv.Linear(learning_rate=0.5)


def test_arrays_need_neither_scikit_learn_nor_data_frames():
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "polars"]))
import leveret as lv
model = lv.OneAgainstAll()
try:
    model.predict([[1, 0]])
except ValueError as error:
    print(error)
print(model.fit([[1, 0], [0, 1]], [5, 6]).predict([[0, 1]]))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "not fitted" in run.stdout and "[6]" in run.stdout
