"""What is particular to `Network`. test_every_estimator.py has the rest."""

import copy

import numpy as np
import pyarrow as pa
import pytest
from estimator_support import state

import leveret as lv


def rings(rows=3000, seed=0):
    """No sum of one curve per column tells the classes apart."""
    x, y = np.random.default_rng(seed).normal(size=(2, rows))
    return pa.table({"x": 100 + 5 * x, "y": y / 1000, "side": np.where(x * y > 0, "in", "out")})


TRAIN, TEST = rings(), rings(seed=1)


@pytest.fixture(scope="module")
def fitted():
    return lv.OneAgainstAll(lv.Network()).fit(TRAIN, "side")


def test_fit_finds_an_interaction_and_true_probabilities(fitted):
    result = fitted.evaluate(TEST, "side")
    assert result.accuracy > 0.97 > 0.6 > lv.OneAgainstAll().fit(TRAIN, "side").score(TEST, "side")
    assert result.calibration_error < 0.02
    assert sum(entry["chosen"] for entry in fitted.history_) == 1
    assert fitted.rows_learned_ == len(TRAIN)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_regression_in_any_unit(unit):
    def target(table):
        return unit * (50 + (table["x"].to_numpy() - 100) * table["y"].to_numpy() * 200)

    model = lv.Regressor(lv.Network(), exclude=["side"]).fit(TRAIN, target(TRAIN))
    assert model.score(TEST, target(TEST)) > 0.9


def test_sets_of_labels():
    def labels(table):
        return [[side, "any"] for side in table["side"].to_pylist()]

    model = lv.MultiLabel(lv.Network(), exclude=["side"]).fit(TRAIN, labels(TRAIN))
    assert model.evaluate(TEST, labels(TEST)).micro_f1 > 0.97


def test_fit_reports_a_bad_row_although_a_trial_came_first():
    bad = pa.concat_tables(
        [TRAIN, pa.table({"x": [0.0], "y": [0.0], "side": [None]}, TRAIN.schema)]
    )
    with pytest.raises(lv.DataError, match="row 3000"):
        lv.OneAgainstAll(lv.Network(8)).fit(bad, "side")
    with pytest.warns(UserWarning, match="skipped 1 bad row"):
        assert lv.OneAgainstAll(lv.Network(8), on_error="skip").fit(bad, "side").rows_skipped_ == 1


def test_eval_set_chooses_the_pass():
    model = lv.OneAgainstAll(lv.Network(32)).fit(TRAIN, "side", eval_set=(TEST, "side"))
    best = min(entry["validation_loss"] for entry in model.history_)
    assert model.evaluate(TEST, "side").log_loss == pytest.approx(best, rel=1e-3)


def test_explain_adds_up_to_the_score(fitted):
    for row in range(5):
        parts = [fitted.explain(TEST.slice(row, 1), side)["contribution"] for side in ("in", "out")]
        total = parts[1].to_numpy().sum() - parts[0].to_numpy().sum()
        assert total == pytest.approx(fitted.decision_function(TEST.slice(row, 1))[0], abs=1e-3)
    with pytest.raises(TypeError, match="use explain"):
        fitted.top_features("in")


@pytest.mark.filterwarnings("ignore:the latest rows")
def test_new_classes_join_in_a_new_bank():
    model = lv.OneAgainstAll(lv.Network(16)).partial_fit(["a", "b"] * 50, [0, 1] * 50)
    words = [f"w{number}" for number in range(40)]
    model.partial_fit(words * 100, list(range(40)) * 100)
    assert model.predict(words).tolist() == list(range(40))


def test_copies_of_a_base_merge():
    start = lv.OneAgainstAll(lv.Network(), overrides={"x": lv.Curve(), "y": lv.Curve()})
    base = start.partial_fit(TRAIN[:300], "side")
    parts = [copy.deepcopy(base).partial_fit(rings(5000, seed), "side") for seed in (2, 3, 4)]
    merged = lv.merge(parts, base)
    assert merged.score(TEST, "side") > max(0.94, base.score(TEST, "side"))
    assert state(lv.merge([part.increment(base) for part in parts], base)) == state(merged)
    later = copy.deepcopy(parts[0]).partial_fit(TRAIN, "side")
    assert state(lv.merge([later], parts[0])) == state(later)
    with pytest.raises(ValueError, match="trained apart from the start"):
        lv.merge(parts)
    with pytest.raises(ValueError, match="differ in"):
        lv.merge([base, lv.OneAgainstAll().partial_fit(TRAIN, "side")])


def test_the_rate_may_change_but_not_the_units(fitted):
    model = copy.deepcopy(fitted).set_params(learner__learning_rate=0.0)
    before = model.decision_function(TEST)
    np.testing.assert_allclose(model.partial_fit(TRAIN, "side").decision_function(TEST), before)
    with pytest.raises(ValueError, match="hidden = 128"):
        model.set_params(learner__hidden=3).partial_fit(TRAIN, "side")
    with pytest.raises(ValueError, match="learner cannot change"):
        model.set_params(learner=lv.Linear()).partial_fit(TRAIN, "side")


def test_a_layer_too_wide_is_refused_before_its_memory_is_taken():
    with pytest.raises(ValueError, match="hidden is 100000"):
        lv.OneAgainstAll(lv.Network(100_000)).fit(TRAIN, "side")
    words = " ".join(f"w{number}" for number in range(3_000_000))
    with pytest.raises(MemoryError, match="fewer hidden units"):
        lv.OneAgainstAll(lv.Network(65_536)).partial_fit([words], [1])


@pytest.mark.parametrize("members", [1, 3])
def test_rare_codes_do_not_make_it_worse_than_a_constant(members):
    random = np.random.default_rng(0)
    codes = {f"f{at}": (random.zipf(1.15, 60_000) % 10**6).astype(str) for at in range(12)}
    chances = np.where(codes["f0"] == "1", 0.08, 0.01)
    rows = pa.table(codes | {"label": random.random(60_000) < chances})
    model = lv.BinaryClassifier(
        lv.Network(n_estimators=members), features=dict.fromkeys(codes, lv.Category())
    )
    rate = chances.mean()
    constant = -(rate * np.log(rate) + (1 - rate) * np.log(1 - rate))
    model.fit(rows[:30_000], "label")
    assert model.evaluate(rows[30_000:], "label").log_loss < constant
