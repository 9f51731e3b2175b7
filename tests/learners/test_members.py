"""`Network(n_estimators=...)`. test_every_estimator.py has what it shares with other learners."""

import _thread
import threading

import numpy as np
import pyarrow as pa
import pytest
from estimator_support import cut, state
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from test_network import TEST, TRAIN, rings

import leveret as lv
from leveret import _core

FOUR = lv.Network(32, n_estimators=4)


@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.BinaryClassifier])
@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from([1, 5, 17]))
def test_the_joined_network_scores_the_mean_of_its_members(kind, seed, count, units):
    """They meet the classes in different orders, and different words and largest values."""
    random, classes = np.random.default_rng(seed), 2 if kind is lv.BinaryClassifier else 3
    features = {"word": lv.Category(), "x": lv.Number()}

    def rows():
        return {
            "word": [f"w{n}" for n in random.integers(30, size=40)],
            "x": random.uniform(1, 3, 40),
        }

    members = [
        kind(lv.Network(units), features=features, random_state=nth, bits=20).partial_fit(
            rows(), (np.arange(40) + nth) % classes
        )
        for nth in range(count)
    ]
    cores = [each._trained.backend.model for each in members]
    network = {"hidden": units * count, "learning_rate": 0.5, "members": count}
    joined = _core.Model.join(cores, cores[0].options() | {"network": network}, (40, 0))
    test = [pa.record_batch(rows())]
    each = [core.predict(test, "scores", 1, None, None).values for core in [joined, *cores]]
    assert_allclose(each[0], np.mean(each[1:], axis=0), atol=1e-5)


def test_members_learn_an_interaction_with_true_probabilities():
    model = lv.OneAgainstAll(FOUR).fit(TRAIN, "side")
    result = model.evaluate(TEST, "side")
    assert (result.accuracy > 0.97, result.calibration_error < 0.02) == (True, True)
    assert (model.rows_learned_, sum(each["chosen"] for each in model.history_)) == (len(TRAIN), 1)
    assert model.learner_ == lv.Network(32, loss="softmax", n_estimators=4)
    parts = [
        model.explain(TEST.slice(0, 1), side)["contribution"].to_numpy() for side in ("in", "out")
    ]
    assert parts[1].sum() - parts[0].sum() == pytest.approx(
        model.decision_function(TEST)[0], abs=1e-3
    )
    assert model.compact().score(TEST, "side") > 0.96
    assert model.partial_fit(rings(seed=2), "side").score(TEST, "side") > 0.96


def test_they_are_not_fooled_by_noise():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(3000, 12)), random.integers(2, size=3000)
    model = lv.BinaryClassifier(FOUR).fit(X[:1500], y[:1500])
    assert model.evaluate(X[1500:], y[1500:]).log_loss < np.log(2) + 0.01


def test_threads_and_containers_change_nothing():
    def bytes_of(rows, threads):
        return state(lv.OneAgainstAll(FOUR, threads=threads).fit(rows, "side"))

    assert bytes_of(TRAIN, 1) == bytes_of(TRAIN, 9) == bytes_of(iter(cut(TRAIN, [5, 900])), 2)


def test_numbers_sets_and_an_eval_set():
    def target(table):
        return 50 + (table["x"].to_numpy() - 100) * table["y"].to_numpy() * 200

    def labels(table):
        return [[side, "any"] for side in table["side"].to_pylist()]

    assert (
        lv.Regressor(FOUR, exclude=["side"]).fit(TRAIN, target(TRAIN)).score(TEST, target(TEST))
        > 0.9
    )
    sets = lv.MultiLabel(FOUR, exclude=["side"]).fit(TRAIN, labels(TRAIN))
    assert sets.evaluate(TEST, labels(TEST)).micro_f1 > 0.97
    watched = lv.OneAgainstAll(FOUR).fit(TRAIN, "side", eval_set=(TEST, "side"))
    assert (watched.score(TEST, "side") > 0.96, len(watched.history_) > 1) == (True, True)


def test_a_bad_row_is_reported_whichever_fold_has_it():
    bad = pa.concat_tables(
        [TRAIN, pa.table({"x": [0.0], "y": [0.0], "side": [None]}, TRAIN.schema)]
    )
    with pytest.raises(lv.DataError, match="row 3000"):
        lv.OneAgainstAll(FOUR).fit(bad, "side")
    with pytest.warns(UserWarning, match="skipped 1 bad row"):
        model = lv.OneAgainstAll(FOUR, on_error="skip").fit(bad, "side")
    assert (model.rows_learned_, model.rows_skipped_) == (3000, 1)


def test_ctrl_c_stops_all_members():
    before, timer = threading.active_count(), threading.Timer(1, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        lv.OneAgainstAll(FOUR, passes=10**6).fit(TRAIN, "side")
    timer.join()
    assert threading.active_count() == before
