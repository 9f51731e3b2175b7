"""Decisions, costs, probabilities, evaluation and inspection."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from estimator_support import COSTS, FEATURES, FRUITS, assert_close, cut, one_pass, orchard, state
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

import leveret as lv

TABLE, TEST = orchard(300), orchard(5000, seed=1)
COST_ARRAY = np.column_stack([TABLE[name] for name in COSTS])
# Without the colour there is little to learn, so mistakes and close calls are common.
VAGUE = ["note", "size"]
MODEL = lv.OneAgainstAll(features=VAGUE, keep_names=True, passes=1).fit(TABLE, "fruit")
SCORES = MODEL.decision_function(TEST)
MATRIX = np.array([[0, 1, 1], [5, 0, 1], [2, 3, 0]])
COST_SENSITIVE = pytest.mark.parametrize(
    "kind", [lv.CostSensitiveOneAgainstAll, lv.WeightedAllPairs]
)


def test_all_answers_follow_the_scores():
    order = MODEL.classes_[np.argsort(-SCORES, axis=1)]
    assert_array_equal(MODEL.predict(TEST), order[:, 0])
    assert_array_equal(MODEL.top_k(TEST, 2), order[:, :2])
    assert_array_equal(MODEL.top_k(TEST, 9), order)
    assert_array_equal(MODEL.predict_proba(TEST).argmax(axis=1), SCORES.argmax(axis=1))
    assert_allclose(MODEL.predict_proba(TEST).sum(axis=1), 1)


@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.WeightedOneAgainstAll, lv.BinaryClassifier])
@pytest.mark.parametrize("passes", [1, 5])
def test_probabilities_match_frequencies(kind, passes):
    random = np.random.default_rng(0)
    side = random.integers(2, size=8000)
    labels = side ^ (random.random(8000) < 0.2)
    model = kind(passes=passes).fit(np.eye(2)[side], labels)
    assert_allclose(model.predict_proba(np.eye(2)), [[0.8, 0.2], [0.2, 0.8]], atol=0.06)


def test_least_expected_cost():
    expected = MODEL.classes_[(MODEL.predict_proba(TEST) @ MATRIX).argmin(axis=1)]
    assert_array_equal(MODEL.predict(TEST, cost_matrix=MATRIX), expected)
    paid = (metrics.confusion_matrix(TEST["fruit"], expected) * MATRIX).sum() / len(TEST)
    assert MODEL.evaluate(TEST, "fruit", cost_matrix=MATRIX).mean_cost == pytest.approx(paid)
    with pytest.raises(ValueError, match="3 x 3"):
        MODEL.predict(TEST, cost_matrix=np.eye(2))


def test_allowed_classes():
    mask = np.random.default_rng(0).random(SCORES.shape) < 0.5
    mask[~mask.any(axis=1)] = True
    expected = MODEL.classes_[np.where(mask, SCORES, -np.inf).argmax(axis=1)]
    lists = [None if row.all() else MODEL.classes_[row].tolist() for row in mask]
    table = TEST.append_column("open", pa.array(lists))
    for allowed in (mask, mask.tolist(), lists, pa.array(lists), pd.Series(lists), "open"):
        assert_array_equal(MODEL.predict(table, allowed=allowed), expected)
    assert_array_equal(MODEL.predict(cut(table, [9]), allowed="open"), expected)
    assert_array_equal(MODEL.predict(table.to_pandas(), allowed="open"), expected)
    assert set(MODEL.predict(TEST, allowed=["lime", "cherry"])) == {"lime", "cherry"}


@pytest.mark.parametrize(
    ("allowed", "message"),
    [
        ([["lime"], []], "row 1: no class"),
        ([["lime"], ["plum"]], "row 1: found class 'plum'"),
        ([["lime"]], "shape"),
        ([["lime"], "lime"], "row 1.*expected a list"),
        ("absent", "column 'absent'"),
        ("colour", "column 'colour', row 0.*expected a list"),
    ],
)
def test_bad_allowed_classes(allowed, message):
    with pytest.raises(lv.DataError, match=message):
        MODEL.predict(TEST[:2], allowed=allowed)


def deciding(decision):
    return lv.OneAgainstAll(features=VAGUE, decision=decision, passes=1).fit(TABLE, "fruit")


def test_first_takes_the_first_positive_class():
    assert_array_equal(deciding("first").predict(TEST), MODEL.classes_[(SCORES > 0).argmax(axis=1)])


def test_vote_draws_among_the_positive_classes():
    model, positive = deciding("vote"), SCORES > 0
    answers = model.predict(TEST)
    chosen = np.searchsorted(model.classes_, answers)
    assert_array_equal(positive[np.arange(len(TEST)), chosen], positive.any(axis=1))
    tied = chosen[~positive.any(axis=1)]
    assert_allclose(np.bincount(tied) / len(tied), 1 / 3, atol=0.05)
    assert_array_equal(model.predict(TEST[100:]), answers[100:])
    assert model.score(TEST, "fruit") == metrics.accuracy_score(TEST["fruit"], answers)


@pytest.mark.parametrize("decision", ["vote", "first"])
@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (lv.WeightedOneAgainstAll, "fruit"),
        (lv.BinaryClassifier, "red"),
        (lv.WeightedAllPairs, "fruit"),
    ],
)
def test_costing_members_vote(kind, y, decision):
    model = kind(lv.Costing(n_estimators=5), features=FEATURES, decision=decision).fit(TABLE, y)
    assert model.predict(TEST).tolist() == TEST[y].to_pylist()
    assert (model.score(TEST, y) in (0, 1), len(model.predict(TEST[:0]))) == (True, 0)


def test_costing_refuses_a_weight_above_its_ceiling():
    model = lv.BinaryClassifier(lv.Costing(max_weight=2))
    with pytest.raises(lv.DataError, match=r"row 1.*max_weight"):
        model.partial_fit([[1], [2]], [0, 1], [2, 3])


def test_class_weights_are_sample_weights():
    for class_weight in ("balanced", {"lime": 3, "lemon": 0.5}):
        weights = compute_sample_weight(class_weight, TABLE["fruit"].to_pylist())
        by_class = one_pass(features=VAGUE, class_weight=class_weight).fit(TABLE, "fruit")
        by_row = one_pass(features=VAGUE).fit(TABLE, "fruit", weights)
        assert_close(by_class.decision_function(TEST), by_row.decision_function(TEST))
    with pytest.raises(ValueError, match="partial_fit never sees"):
        lv.OneAgainstAll(class_weight="balanced").partial_fit(TABLE, "fruit")
    with pytest.raises(ValueError, match="'plum'"):
        lv.OneAgainstAll(class_weight={"plum": 2}).fit(TABLE, "fruit")


def test_arguments_changed_between_batches_take_effect():
    learner, class_weight = lv.Linear(), {"lime": 1}
    model = lv.OneAgainstAll(learner, class_weight=class_weight, features=VAGUE)

    def learns(fruit):
        before = model.decision_function(TABLE)
        model.partial_fit(TABLE[:5], [fruit] * 5)
        return np.abs(model.decision_function(TABLE) - before).max() > 1e-4

    model.partial_fit(TABLE, "fruit")
    assert learns("lime")
    class_weight["lime"] = 0
    assert not learns("lime") and learns("lemon")
    learner.learning_rate = 1e-9
    assert not learns("cherry")
    model.set_params(learner__learning_rate=0.5)
    assert learns("cherry")


def test_fit_shuffles_tables_sorted_by_label():
    table = orchard(3000).sort_by("fruit")
    shuffled = lv.OneAgainstAll(features=VAGUE).fit(table, "fruit")
    assert set(shuffled.predict(TEST)) == set(FRUITS)
    with pytest.warns(UserWarning, match="shuffle them"):
        assert set(one_pass(features=VAGUE).fit(table, "fruit").predict(TEST)) == {"lime"}


@pytest.mark.parametrize(("rows", "passes"), [(40, 10), (50_000, 1)])
def test_automatic_passes_without_a_trial(rows, passes):
    X, y = (
        [f"w{word}" for word in np.random.default_rng(0).integers(9, size=rows)],
        np.arange(rows) % 3,
    )
    expected = lv.OneAgainstAll(passes=passes).fit(X, y).decision_function(X)
    assert_array_equal(lv.OneAgainstAll().fit(X, y).decision_function(X), expected)


@COST_SENSITIVE
def test_every_form_of_costs(kind):
    expected = kind(features=VAGUE).fit(TABLE, COSTS).decision_function(TEST)
    listed = TABLE.append_column("costs", pa.array(COST_ARRAY.tolist()))
    frame = TABLE.select(COSTS)
    for y in (COST_ARRAY, COST_ARRAY.tolist(), "costs", listed["costs"], frame, frame.to_pandas()):
        model = kind(features=VAGUE, classes=COSTS).fit(listed, y)
        assert_array_equal(model.decision_function(TEST), expected)
    assert kind(features=VAGUE).fit(TABLE, COST_ARRAY).classes_.tolist() == [0, 1, 2]
    backwards = kind(features=FEATURES, classes=FRUITS[::-1]).fit(TABLE, COST_ARRAY[:, ::-1])
    assert backwards.predict(TEST).tolist() == TEST["fruit"].to_pylist()


@COST_SENSITIVE
def test_a_cost_matrix_is_a_row_of_costs_per_label(kind):
    costs = MATRIX[np.searchsorted(FRUITS, TABLE["fruit"])]
    expected = kind(features=VAGUE, cost_scale=2).fit(TABLE, costs)
    for order in (slice(None), slice(None, None, -1)):
        model = kind(features=VAGUE, classes=FRUITS[order], cost_matrix=MATRIX[order, order])
        model.set_params(cost_scale=2).fit(TABLE, "fruit")
        assert_array_equal(model.decision_function(TEST), expected.decision_function(TEST))
        assert model.score(TABLE, "fruit") == pytest.approx(expected.score(TABLE, costs))


@COST_SENSITIVE
def test_mean_cost_is_that_of_the_best_class_with_a_cost(kind):
    costs = COST_ARRAY.copy()
    costs[::2, 0] = np.nan
    model = kind(features=VAGUE).fit(TABLE, costs)
    paid = costs[np.arange(len(costs)), model.predict(TABLE, allowed=~np.isnan(costs))]
    result = model.evaluate(TABLE, costs, "weight")
    assert result.mean_cost == pytest.approx(np.average(paid, weights=TABLE["weight"]))
    cheapest = paid == np.nanmin(costs, axis=1)
    assert result.accuracy == pytest.approx(np.average(cheapest, weights=TABLE["weight"]))


@COST_SENSITIVE
@pytest.mark.parametrize("costs", [[0, np.inf], [None, None], [0, 1, 2], None])
def test_bad_costs(kind, costs):
    with pytest.raises(lv.DataError, match="column 'y', row 1"):
        kind().fit([[1], [2]], [[0, 1], costs])


@pytest.mark.parametrize("kind", [lv.CostSensitiveOneAgainstAll, lv.Regressor, lv.CandidateRanker])
def test_a_classification_loss_is_refused_for_regression(kind):
    model = kind(lv.Linear("logistic"), features=VAGUE)
    if kind is lv.CandidateRanker:
        model.set_params(group="basket")
    with pytest.raises(ValueError, match=r"logistic.*classif"):
        model.fit(TABLE, COSTS if kind is lv.CostSensitiveOneAgainstAll else "price")


def test_evaluation_of_classes_agrees_with_scikit_learn():
    result = MODEL.evaluate(iter(cut(TEST, [11, 4000])), "fruit", "weight")
    truth, answers = TEST["fruit"].to_numpy(), MODEL.predict(TEST)
    weighted = {"sample_weight": TEST["weight"].to_numpy()}
    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, answers, **weighted))
    probabilities = MODEL.predict_proba(TEST)
    assert result.log_loss == pytest.approx(metrics.log_loss(truth, probabilities, **weighted))
    assert_allclose(result.confusion_matrix, metrics.confusion_matrix(truth, answers, **weighted))
    figures = [result.per_class[name] for name in ("precision", "recall", "f1", "support")]
    assert_allclose(figures, metrics.precision_recall_fscore_support(truth, answers, **weighted))


def test_evaluation_of_numbers_agrees_with_scikit_learn():
    model = lv.Regressor(features=VAGUE).fit(TABLE, "price")
    result, answers = model.evaluate(TEST, "price", "weight"), model.predict(TEST)
    for name, metric in [
        ("mean_squared_error", metrics.mean_squared_error),
        ("mean_absolute_error", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ]:
        expected = metric(TEST["price"], answers, sample_weight=TEST["weight"])
        assert getattr(result, name) == pytest.approx(expected, rel=1e-4)
    assert not any(hasattr(result, own) for own in ("confusion_matrix", "confusions", "per_class"))


def test_evaluation_speaks_up_about_unknown_classes():
    with pytest.warns(UserWarning, match="never saw, such as 'lime.'"):
        result = MODEL.evaluate(TEST[:2], ["lime.", "lime."])
    assert (result.accuracy, result.classes.tolist()) == (0, [*FRUITS, "lime."])


def test_ranks_choices_and_their_cost():
    model = lv.CandidateRanker(group="basket", features=VAGUE).fit(TABLE, "price")
    scores = model.decision_function(TEST).reshape(-1, 4)
    ranks = (-scores).argsort(axis=1, kind="stable").argsort(axis=1).ravel() + 1
    assert_array_equal(model.rank(TEST), ranks)
    assert_array_equal(model.predict(TEST), ranks == 1)
    assert model.score(TEST, "price") == pytest.approx(-TEST["price"].to_numpy()[ranks == 1].mean())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"visit": [1, 2, 2, 1], "user": list("abba")}, "column 'visit', row 3.*adjacent"),
        ({"visit": [1, 1, None, 2]}, "column 'visit', row 2"),
        ({"user": list("aabc")}, "column 'user', row 3.*same throughout"),
        ({"cost": [0, 1, 0, None]}, "column 'cost', row 3"),
    ],
)
def test_bad_groups(changes, message):
    offers = {"visit": [1, 1, 2, 2], "user": list("aabb"), "item": list("xyxy"), "cost": [0, 1] * 2}
    with pytest.raises(lv.DataError, match=message):
        lv.CandidateRanker(group="visit", shared=["user"]).fit(offers | changes, "cost")


def test_a_ranker_needs_its_groups():
    with pytest.raises(ValueError, match="needs group="):
        lv.CandidateRanker().fit(TABLE, "price")


def test_an_explanation_adds_up_to_the_score(tmp_path):
    MODEL.save(tmp_path / "model")
    model, row = lv.load(tmp_path / "model"), TEST[:1]
    sums = [model.explain(row, label)["contribution"].to_numpy().sum() for label in FRUITS]
    assert_close(sums, SCORES[0])
    assert model.explain(row) == MODEL.explain(row, MODEL.predict(row)[0])
    with pytest.raises(lv.DataError, match="one row"):
        model.explain(TEST[:2])


@pytest.mark.parametrize(
    ("kind", "y", "label"),
    [
        (lv.OneAgainstAll, "fruit", "cherry"),
        (lv.BinaryClassifier, "red", True),
        (lv.CostSensitiveOneAgainstAll, COSTS, "cost_a"),
        (lv.WeightedAllPairs, COSTS, "cost_a"),
    ],
)
def test_top_features_favour_their_class(kind, y, label):
    model = kind(features=FEATURES, keep_names=True).fit(TABLE, y)
    assert model.top_features(label, k=1)["feature"].to_pylist() == ["colour^red"]
    with pytest.raises(ValueError, match="not among"):
        model.top_features("plum")
    with pytest.raises(ValueError, match="keep_names=True"):
        kind(features=FEATURES).fit(TABLE, y).top_features(label)


def test_progress_bar(capsys):
    quiet = lv.OneAgainstAll(passes=2).fit(TABLE, "fruit")
    assert capsys.readouterr().err == ""
    assert state(lv.OneAgainstAll(passes=2, verbose=True).fit(TABLE, "fruit")) == state(quiet)
    assert "600/600" in capsys.readouterr().err


def test_a_crowded_table_is_reported():
    with pytest.warns(UserWarning, match="raise bits above 4"):
        lv.OneAgainstAll(bits=4).fit(TABLE, "fruit")


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_unit_of_counts_does_not_matter(unit):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y, model = np.exp(X.sum(1) / 2), lv.Regressor(lv.Linear("poisson"), passes=2)
    expected = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X, unit * y).predict(X) / unit, expected, rtol=1e-3)


def test_wild_rows_do_not_stop_a_network_on_counts():
    random = np.random.default_rng(0)
    X = random.lognormal(sigma=1.5, size=(6000, 6))
    y = 1e5 * X[:, :3].prod(1) ** 0.15
    model = lv.Regressor(lv.Network(loss="poisson")).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.8
    assert model.predict(1e6 * X[:50]).max() <= 2.001 * y[:4000].max()


def test_a_regressor_on_counts_predicts_their_rate():
    kinds = np.arange(4000) % 2
    counts = np.random.default_rng(0).poisson(np.where(kinds, 40, 0.5))
    model = lv.Regressor(lv.Linear("poisson")).fit({"kind": kinds == 1}, counts)
    np.testing.assert_allclose(model.predict({"kind": [False, True]}), [0.5, 40], rtol=0.15)
    with pytest.raises(lv.DataError, match="row 0: found label -1"):
        model.partial_fit({"kind": [True]}, [-1])
