"""What holds for every estimator."""

import copy
import pickle

import numpy as np
import pyarrow as pa
import pytest
from estimator_support import COSTS, FEATURES, FRUITS, cut, orchard, state
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import leveret as lv

TABLE = orchard()
# After so many rows a model no longer revises its curves and units.
SETTLING = orchard(4096, seed=2)
COSTING = lv.Costing(n_estimators=3, max_weight=2)
# An estimator, its labels, and a score that it must beat.
SETUPS = {
    "oaa": (lv.OneAgainstAll(), "fruit", 0.95),
    "oaa-logistic": (lv.OneAgainstAll(lv.Linear("logistic", l1=1e-6, l2=1e-5)), "fruit", 0.95),
    "woaa": (lv.WeightedOneAgainstAll(class_weight={"lime": 2}), "fruit", 0.95),
    "woaa-costing": (lv.WeightedOneAgainstAll(COSTING, classes=FRUITS), "fruit", 0.95),
    "binary": (lv.BinaryClassifier(), "red", 0.95),
    "binary-costing": (lv.BinaryClassifier(COSTING), "red", 0.95),
    "csoaa": (lv.CostSensitiveOneAgainstAll(), COSTS, -0.1),
    "csoaa-labels": (lv.CostSensitiveOneAgainstAll(classes=FRUITS), "fruit", -0.05),
    "wap": (lv.WeightedAllPairs(), COSTS, -0.1),
    "wap-costing": (lv.WeightedAllPairs(COSTING, cost_scale=1), COSTS, -0.1),
    "regressor": (lv.Regressor(), "price", 0.9),
    **{
        f"ranker-{method}": (lv.CandidateRanker(group="basket", method=method), "price", -0.45)
        for method in ("regression", "classifier", "pairs")
    },
    "ranker-of-grades": (lv.Ranker(group="basket"), "price", 0.95),
    "oaa-ftrl": (lv.OneAgainstAll(lv.Linear("logistic", l1=0.01, ftrl=True)), "fruit", 0.95),
    "oaa-network": (lv.OneAgainstAll(lv.Network(20)), "fruit", 0.95),
    "wap-network": (lv.WeightedAllPairs(lv.Network(20)), COSTS, -0.1),
    "regressor-network": (lv.Regressor(lv.Network(20)), "price", 0.9),
    "oaa-members": (lv.OneAgainstAll(lv.Network(8, n_estimators=3)), "fruit", 0.95),
    "wap-members": (lv.WeightedAllPairs(lv.Network(8, n_estimators=2)), COSTS, -0.1),
    "ranker-members": (
        lv.CandidateRanker(lv.Network(8, n_estimators=2), group="basket"),
        "price",
        -0.45,
    ),
    "ranker-network": (lv.CandidateRanker(lv.Network(20), group="basket"), "price", -0.45),
}
pytestmark = pytest.mark.parametrize("setup", SETUPS)


def make(setup, **changes):
    estimator, y, _ = SETUPS[setup]
    return clone(estimator).set_params(features=FEATURES, **changes), y


def settled(setup, **changes):
    """With a plain number, which cannot be infinite."""
    model, y = make(setup, overrides={"size": lv.Number()}, **changes)
    return model.partial_fit(SETTLING, y, "weight"), y


def unit(setup):
    """The rows per example."""
    return 4 if "ranker" in setup else 1


def spoiled(column, row, value):
    values = TABLE[column].to_pylist()
    values[row] = value
    return TABLE.set_column(TABLE.column_names.index(column), column, pa.array(values))


def test_it_learns_and_counts_rows_once(setup):
    model, y = make(setup)
    assert model.fit(TABLE, y).score(orchard(seed=1), y) > SETUPS[setup][2]
    assert (model.rows_learned_, model.rows_skipped_) == (len(TABLE) // unit(setup), 0)
    assert model.progressive_loss_ > 0
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (FEATURES, 3)


@settings(max_examples=8)
@given(points=st.lists(st.integers(0, len(TABLE)), max_size=6))
def test_any_cut_into_batches_gives_the_same_model(setup, points):
    whole, y = make(setup)
    streamed = clone(whole).partial_fit(iter(cut(TABLE, points)), y, "weight")
    assert state(whole.partial_fit(TABLE, y, "weight")) == state(streamed)
    whole, streamed, stepped = (clone(whole).partial_fit(SETTLING, y, "weight") for _ in range(3))
    whole.partial_fit(TABLE, y, "weight")
    streamed.partial_fit(iter(cut(TABLE, points)), y, "weight")
    for batch in cut(TABLE, [point - point % unit(setup) for point in points]):
        stepped.partial_fit(batch, y, "weight")
    assert state(whole) == state(streamed) == state(stepped)


def test_threads_do_not_change_the_model(setup):
    table, y = orchard(3000), SETUPS[setup][1]
    models = [make(setup, threads=count, passes=2)[0].fit(table, y) for count in (1, 2, 5)]
    assert len({state(model) for model in models}) == 1
    assert len({model.decision_function(table).tobytes() for model in models}) == 1


def test_fit_starts_afresh_and_follows_the_seed(setup):
    model, y = make(setup, random_state=1)
    first, scores = state(model.fit(TABLE, y)), model.decision_function(TABLE)
    assert state(model.fit(orchard(seed=5), y).fit(TABLE, y)) == first
    assert (model.set_params(random_state=2).fit(TABLE, y).decision_function(TABLE) != scores).any()


@pytest.mark.parametrize("way", ["file", "pickle", "deepcopy"])
def test_resuming_equals_not_stopping(setup, way, tmp_path):
    model, y = make(setup, interactions=[("colour", "note")], keep_names=True, bits=17)
    model.partial_fit(TABLE[:60], y)
    if way == "file":
        model.save(tmp_path / "model")
        revived = lv.load(tmp_path / "model")
    else:
        revived = copy.deepcopy(model) if way == "deepcopy" else pickle.loads(pickle.dumps(model))
    assert (type(revived), revived.get_params()) == (type(model), model.get_params())
    assert revived.progressive_loss_ == model.progressive_loss_
    assert state(revived.partial_fit(TABLE[60:], y)) == state(model.partial_fit(TABLE[60:], y))
    assert_array_equal(revived.predict(TABLE), model.predict(TABLE))


def test_using_a_model_does_not_change_it(setup):
    model, y = make(setup)
    before, unseen = state(model.fit(TABLE, y)), orchard(seed=9)
    assert model.evaluate(iter(cut(unseen, [7, 50])), y).rows == len(TABLE) // unit(setup)
    assert_array_equal(model.predict(iter(cut(unseen, [7, 50]))), model.predict(unseen))
    assert state(model) == before


def test_no_rows(setup):
    model, y = make(setup)
    with pytest.raises(lv.DataError, match="no rows"):
        model.fit(TABLE[:0], y)
    with pytest.raises(NotFittedError):
        model.partial_fit(TABLE[:0], y).predict(TABLE)
    model.fit(TABLE, y)
    for nothing in (TABLE[:0], [], iter([])):
        assert len(model.predict(nothing)) == 0
    assert len(model.decision_function(TABLE[:0])) == 0


@pytest.mark.parametrize(
    ("column", "value"), [("size", np.inf), ("size", -1e300), ("weight", -1.0), ("weight", None)]
)
def test_a_bad_row_is_named_and_the_rows_before_it_are_learned(setup, column, value):
    (model, y), (expected, _) = settled(setup), settled(setup)
    with pytest.raises(lv.DataError, match=f"column '{column}', row 40"):
        model.partial_fit(spoiled(column, 40, value), y, "weight")
    expected.partial_fit(TABLE[:40], y, "weight")
    assert state(model.partial_fit(TABLE, y)) == state(expected.partial_fit(TABLE, y))


def test_skipping_counts_bad_rows_and_learns_the_rest(setup):
    (model, y), (expected, _) = settled(setup, on_error="skip"), settled(setup)
    bad = spoiled("size", 40, np.inf)
    with pytest.warns(UserWarning, match="skipped 1 bad row.*row 40") as caught:
        model.partial_fit(bad, y)
        assert model.evaluate(bad, y).rows_skipped == model.rows_skipped_ == 1
    assert {warning.filename for warning in caught} == {__file__}
    expected.partial_fit([TABLE[:40], TABLE[40 + unit(setup) :]], y)
    assert_array_equal(model.decision_function(TABLE), expected.decision_function(TABLE))


def test_missing_and_retyped_columns(setup):
    model, y = make(setup)
    before = state(model.fit(TABLE, y))
    without = TABLE.drop_columns("size")
    for use in (model.predict, lambda table: model.partial_fit(table, y)):
        with pytest.raises(lv.DataError, match=r"column 'size', row 0.*missing"):
            use(without)
        with pytest.raises(
            lv.DataError, match=r"column 'size', row 0: found '.*; expected a number"
        ):
            use(without.append_column("size", TABLE["note"]))
    assert state(model) == before


def test_several_passes_over_a_one_shot_stream(setup):
    model, y = make(setup, passes=2)
    assert state(model.fit(iter(TABLE.to_batches()), y)) == state(clone(model).fit(TABLE, y))


@pytest.mark.parametrize(
    ("name", "value"),
    [("bits", 33), ("passes", 0), ("threads", 0), ("on_error", "no"), ("random_state", -1)],
)
def test_bad_arguments_are_named(setup, name, value):
    model, y = make(setup, **{name: value})
    with pytest.raises(ValueError, match=f"{name} is {value!r}"):
        model.fit(TABLE, y)


def test_structure_cannot_change_during_training(setup):
    model, y = make(setup)
    model.partial_fit(TABLE, y).partial_fit(TABLE, y).set_params(bits=10)
    with pytest.raises(ValueError, match="bits cannot change"):
        model.partial_fit(TABLE, y)
