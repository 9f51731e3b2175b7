"""Wide arrays are learned as dense rows. That changes the speed, and results only by rounding."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import reference
from estimator_support import cut, dense_columns, state
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import curves
from reference.network import HiddenLayer, learn_lanes
from vector_levels import LEVELS

import leveret as lv
from leveret import _core
from leveret._types import Array, TableInput

# The rows that follow these are learned with settled curves.
YOUNG = 4096
seeds = st.integers(0, 2**32)


def images(rows, width=70, seed=0, spoiled=False):
    """Rows of three classes. Spoiled ones have some missing numbers and some outliers."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    X = random.normal(size=(rows, width)) + (np.arange(width) % 3 == y[:, None]) * 0.4
    for value in (np.nan, 1e6, -7.0) if spoiled else ():
        X[random.random(X.shape) < 0.001 * 70 / width] = value
    return X.astype(np.float32), y


def as_table(X):
    return pa.table({"pixels": pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])})


def trained_core(X, y, options, names, **curve):
    """A model in the core, whose curves are given rather than learned."""
    curve = {"centre": 0.25, "scale": 1.5, "knots": [], "marks_missing": True} | curve
    model = _core.Model(options, {"policy": "fixed" if names else "open", "names": names})
    layout, kind = {"curves": {"each": [curve] * X.shape[1]}}, "classes" if names else "numbers"
    model.train(TableInput(X, layout, kind, [Array("y", y)]), {}, None)
    assert dense_columns(model.to_bytes()) == X.shape[1]
    return model


@given(seeds, st.sampled_from([64, 70, 97]), st.sampled_from([3, 6]))
def test_softmax_against_the_twin(seed, width, class_count):
    X, y = images(30, width, seed)
    X[np.random.default_rng(seed).random(X.shape) < 0.01] = np.nan
    X[7, 5], y, classes, limits = 1e6, y * (class_count - 1) // 2, range(class_count), [-2.0, 3.0]
    rule = {"loss": "softmax", "learning_rate": 0.3, "initial_t": 1.0, "normalized": False}
    options = {"reduction": "oaa", "bits": 30, "rule": rule}
    model = trained_core(X, y, options, list(classes), limits=limits)

    def features(row):
        each = (curves.curve_features(at, x, 0.25, 1.5, [], limits) for at, x in enumerate(row))
        return {name: value for own in each for name, value in own.items()}

    twin, examples = curves.Softmax(classes, 0.3, 1.0), list(map(features, X.tolist()))
    for example, label in zip(examples, y, strict=True):
        twin.learn(example, label, 1.0)
    assume(twin.nearest_jump > 1e-6)
    found = model.predict(X, "scores", None, None, None).values
    assert_allclose(found, np.ravel(list(map(twin.scores, examples))), rtol=2e-3, atol=2e-3)


# Two batches and a part of a third. From 384 columns on there are several tiles.
@pytest.mark.parametrize(("width", "units"), [(64, 17), (70, 5), (390, 3)])
def test_a_hidden_layer_against_the_twin(width, units):
    X, y = images(140, width)
    y, rule = np.where(y > 0, 1.0, -1.0), {"loss": "logistic"}
    network = {"hidden": units, "learning_rate": 0.5}
    model = trained_core(X, y, {"bits": 24, "rule": rule, "network": network}, [])

    scanned = []
    model.scan(X, 1, scanned.append, features=True)
    slots, values = (
        np.concatenate([getattr(each, name) for each in scanned]).reshape(len(X), -1).tolist()
        for name in ("slots", "values")
    )
    examples = [list(zip(*own, strict=True)) for own in zip(slots, values, strict=True)]
    twin = reference.new_model("--loss_function logistic -l 0.25")
    layer, (learner,) = HiddenLayer(units, dense=slots[0][:-1]), twin.learners["output"]
    for entries, label in zip(examples, y, strict=True):
        learn_lanes(twin, layer, [learner], [entries], {0: label})
    layer.end_batch()
    added = [layer.output(layer.activity(entries), 0) for entries in examples]
    expected = list(map(learner.score, examples, added))
    assert np.std(added) > 0.01
    assert_allclose(model.predict(X, "scores", None, None, None).values, expected, atol=1e-4)


LEARNERS = {
    "softmax": lv.Linear(),
    "squared": lv.Linear("squared"),
    "penalised": lv.Linear("logistic", l1=1e-6, l2=1e-5),
    "costing": lv.Costing(n_estimators=2),
    "network": lv.Network(20),
}
every_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
X, Y = images(YOUNG + 900, 400, spoiled=True)
TEST, TEST_Y = images(300, 400, seed=1)


@every_learner
def test_threads_containers_and_names_change_nothing(learner):
    def scores(rows=X, test=TEST, **arguments):
        model = lv.OneAgainstAll(learner, passes=2, **arguments).fit(rows, Y)
        assert dense_columns(state(model)) == X.shape[1]
        assert model.score(test, TEST_Y) > 0.9
        return model.decision_function(test)

    expected = scores(threads=1)
    assert_array_equal(scores(threads=3), expected)
    assert_array_equal(scores(keep_names=True), expected)
    assert_array_equal(scores(np.asfortranarray(X, np.float64)), expected)
    expected = scores(as_table(X), as_table(TEST))
    assert_array_equal(scores(cut(as_table(X), [1, 77, 3000]), as_table(TEST)), expected)


@every_learner
def test_stopping_anywhere_equals_not_stopping(learner):
    base = lv.OneAgainstAll(learner).partial_fit(X[:YOUNG], Y[:YOUNG])
    whole = copy.deepcopy(base).partial_fit(X[YOUNG:], Y[YOUNG:])
    for rows in np.split(np.arange(YOUNG, len(X)), [1, 2, 44, 45, 170, 600]):
        base = pickle.loads(pickle.dumps(base.partial_fit(X[rows], Y[rows])))
        base.predict(TEST)
    assert state(base) == state(whole)


_TRAIN = """
import pickle, sys
model, X, y = pickle.load(sys.stdin.buffer)
pickle.dump(model.partial_fit(X, y), sys.stdout.buffer)
"""


@every_learner
@pytest.mark.parametrize("level", LEVELS)
def test_any_vector_width(learner, level):
    task, env = (lv.OneAgainstAll(learner), X[:500], Y[:500]), os.environ | {"LEVERET_SIMD": level}
    there = subprocess.check_output(
        [sys.executable, "-c", _TRAIN], input=pickle.dumps(task), env=env
    )
    assert state(pickle.loads(there)) == state(task[0].partial_fit(*task[1:]))


@every_learner
def test_one_row_scores_as_in_a_batch_and_explains_its_score(learner):
    model = lv.OneAgainstAll(learner).partial_fit(X, Y)
    scores = model.decision_function(X[:40])
    assert_array_equal([model.decision_function(X[at : at + 1])[0] for at in range(40)], scores)
    parts = model.explain(X[:1], 2)["contribution"].to_numpy()
    assert parts.sum() == pytest.approx(scores[0, 2], abs=1e-3)


@every_learner
def test_merged_and_compact_models(learner):
    base = lv.OneAgainstAll(learner).partial_fit(X[:YOUNG], Y[:YOUNG])
    parts = [copy.deepcopy(base).partial_fit(*images(500, 400, seed)) for seed in (2, 3)]
    merged = lv.merge(parts, base)
    assert state(lv.merge([part.increment(base) for part in parts], base)) == state(merged)
    alone = lv.merge(parts[:1], base).decision_function(TEST)
    assert_allclose(alone, parts[0].decision_function(TEST), atol=1e-4)
    assert dense_columns(state(merged)) == X.shape[1]
    small = merged.compact()
    assert np.mean(small.predict(TEST) == merged.predict(TEST)) > 0.98
    assert small.score(TEST, TEST_Y) > 0.9
    reopened = pickle.loads(pickle.dumps(small))
    assert_array_equal(reopened.decision_function(TEST), small.decision_function(TEST))


def test_other_columns_and_late_classes_join_dense_ones():
    """Only the word tells the two halves of each class apart."""
    half = np.random.default_rng(0).integers(2, size=len(X))
    table = as_table(X).append_column("word", pa.array(np.array(["oak", "elm"])[half]))
    y, early = Y + 3 * half, np.flatnonzero(Y < 2)[:300]
    model = lv.OneAgainstAll().partial_fit(table.take(early), y[early])
    for _ in range(3):
        model.partial_fit(table, y)
    assert dense_columns(state(model)) == X.shape[1]
    assert model.score(table, y) > 0.9


def test_classes_that_are_known_to_be_many_keep_their_banks():
    rows, y = X[:600, :130], np.arange(600) % 50
    known, met = (lv.OneAgainstAll(classes=classes) for classes in (range(50), None))
    for _ in range(2):
        assert dense_columns(state(known.partial_fit(rows, y))) == 0
        assert dense_columns(state(met.partial_fit(rows, y))) == 130
