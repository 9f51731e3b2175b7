"""What a black box is given, from each kind of input."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.linear_model import SGDClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from toy_learners import Centroids, OnlineSpy, SparseSGD, Spy, WeighingSpy, blobs

import leveret as lv
from leveret._backends.blackbox.backend import CHUNK_ROWS

FRUIT = pa.table({"colour": ["red", "yellow", "green"] * 9, "y": ["cherry", "lemon", "lime"] * 9})


def text(tmp_path, lines, name="data.vw"):
    (tmp_path / name).write_text(lines)
    return lv.read_vw(tmp_path / name)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csr_array])
def test_matrices_pass_through_untouched(calls, form):
    X, y = blobs()
    X = form(X)
    lv.OneAgainstAll(Spy()).fit(X, y)
    assert [call["X"] is X for call in calls] == [True] * 3


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix])
def test_a_stream_of_matrices_is_collected_as_it_is(calls, form):
    X, y = blobs()
    lv.BinaryClassifier(Spy()).fit((form(part) for part in np.split(X, [7, 50])), y == 0)
    assert type(calls[0]["X"]) is type(form(X))
    assert (calls[0]["X"] != form(X)).sum() == 0


@pytest.mark.parametrize(
    ("method", "bits", "width"),
    [("fit", None, 4), ("fit", 10, 2**10), ("partial_fit", None, 2**18), ("partial_fit", 9, 2**9)],
)
def test_tables_are_hashed(calls, method, bits, width):
    getattr(lv.OneAgainstAll(OnlineSpy(), bits=bits), method)(FRUIT, "y")
    X = calls[0]["X"]
    assert (X.format, X.shape) == ("csr", (27, width))
    assert sorted(np.unique(X.indices, return_counts=True)[1]) == [9, 9, 9, 27]  # and the constant


def test_features_unseen_in_fit_are_left_out():
    model = lv.OneAgainstAll(SparseSGD(), decision="score").fit(FRUIT, "y")
    scores = model.decision_function({"colour": ["red", "red blue", "blue", None]})
    assert scores[0].tolist() == scores[1].tolist() != scores[2].tolist() == scores[3].tolist()
    with pytest.warns(UserWarning, match="set bits"):
        model.partial_fit({"colour": ["blue"], "y": ["lime"]}, "y")


def test_a_pickled_model_predicts_alike_and_checks_columns(tmp_path):
    table = FRUIT.append_column("size", [np.arange(27.0)])
    model = lv.WeightedOneAgainstAll(lv.Costing(DecisionTreeClassifier(), 3)).fit(table, "y")
    copy = pickle.loads(pickle.dumps(model))
    assert copy.predict(table).tolist() == table["y"].to_pylist()
    assert (copy.predict_proba(table) == model.predict_proba(table)).all()
    with pytest.raises(lv.DataError, match="size"):
        copy.predict({"colour": ["red"], "size": ["large"]})
    with pytest.raises(TypeError, match="pickle"):
        model.save(tmp_path / "model.lv")


def test_streams_come_in_chunks_whatever_their_batches(calls):
    X, y = blobs(CHUNK_ROWS + 10, classes=2)
    model = lv.BinaryClassifier(OnlineSpy(), passes=2).fit(np.array_split(X, 7), y)
    assert [len(call["y"]) for call in calls] == [CHUNK_ROWS, 10] * 2
    assert all(call["partial"] for call in calls)
    assert (np.concatenate([call["X"] for call in calls[:2]]) == X).all()
    assert model.rows_learned_ == len(y)


def test_resuming_equals_not_stopping():
    X, y = blobs()

    def fresh():
        return lv.WeightedOneAgainstAll(lv.Costing(SparseSGD(), 3), decision="score")

    resumed = pickle.loads(pickle.dumps(fresh().partial_fit(X[:50], y[:50])))
    resumed.partial_fit(X[50:], y[50:])
    assert (resumed.decision_function(X) == fresh().partial_fit(X, y).decision_function(X)).all()


@pytest.mark.parametrize(
    ("kind", "classes"), [(lv.OneAgainstAll, [2, 0, 1]), (lv.BinaryClassifier, [1, 0])]
)
def test_classes_join_in_any_order(kind, classes):
    X, y = blobs(classes=len(classes))
    model = kind(SGDClassifier())
    for label in classes:
        model.partial_fit(X[y == label], y[y == label])
    assert model.partial_fit(X, y).score(X, y) > 0.95
    assert model.set_params(decision="score").predict(X).tolist() == y.tolist()


def test_weights_are_passed_only_when_unequal(calls):
    X, y = blobs(6, classes=2)
    for weights in ([3] * 6, [0, 3, 3, 3, 3, 3], [1, 2, 3, 4, 5, 6]):
        lv.BinaryClassifier(WeighingSpy()).fit(X, y, weights)
    assert [len(call["y"]) for call in calls] == [6, 5, 6]
    assert calls[0]["weights"] is calls[1]["weights"] is None
    assert calls[2]["weights"].tolist() == [1, 2, 3, 4, 5, 6]


def test_unset_seeds_follow_the_estimator(calls):
    learner, seeded = Spy(), Spy()
    seeded.random_state = 42
    for given, seed in [(learner, 1), (learner, 1), (learner, 2), (seeded, 1)]:
        lv.OneAgainstAll(given, random_state=seed, threads=1).fit(*blobs())
    seeds = [call["seed"] for call in calls]
    assert seeds[:3] == seeds[3:6]
    assert len(set(seeds[3:9])) == 6
    assert (seeds[9:], learner.random_state) == ([42] * 3, None)


def test_the_thread_count_changes_nothing():
    X, y = np.random.default_rng(0).normal(size=(1500, 5)), np.arange(1500) % 4
    learner = DecisionTreeClassifier(max_features=1, max_depth=3)
    one, two = (lv.OneAgainstAll(learner, threads=n).fit(X, y).predict_proba(X) for n in (1, 2))
    assert (one == two).all()
    assert not hasattr(learner, "tree_")


@pytest.mark.parametrize(
    "model",
    [
        lv.CostSensitiveOneAgainstAll(DecisionTreeRegressor()),
        lv.WeightedAllPairs(DecisionTreeClassifier()),
    ],
)
def test_text_lists_the_allowed_classes(tmp_path, model):
    train = text(tmp_path, "3:2 2:1 1:0 | a\n1:2 2:1 3:0 | b\n2:0 3:4 | c\n")
    test = text(tmp_path, "| a\n2 3 | a\n3 | a\n| b\n1 2 | b\n", "test.vw")
    assert model.fit(train).predict(test).tolist() == [1, 2, 3, 3, 2]
    assert model.evaluate(train).mean_cost == 0
    with pytest.raises(lv.DataError, match="line 2: class 1 is listed twice"):
        model.fit(text(tmp_path, "1:0 2:1 | a\n1:0 1:1 | b\n"))


def test_cost_matrix_follows_the_declared_order():
    model = lv.CostSensitiveOneAgainstAll(
        DecisionTreeRegressor(), classes=["b", "a"], cost_matrix=[[0, 10], [1, 0]]
    )
    model.fit([[1]] * 4, ["a", "a", "a", "b"])
    assert model.predict_costs([[1]]).tolist() == [[2.5, 0.75]]


def test_bad_rows_are_skipped_and_counted():
    X, y = blobs()
    X[3, 0], y[5] = np.inf, 9
    model = lv.OneAgainstAll(DecisionTreeClassifier(), classes=[0, 1, 2], on_error="skip")
    with pytest.warns(UserWarning, match="skipped 2 bad row.*row 3"):
        model.fit(X, y)
    assert (model.rows_learned_, model.rows_skipped_) == (118, 2)
    with pytest.warns(UserWarning, match="skipped 1 bad row"):
        assert model.score(X[:5], y[:5]) == 1


def test_rows_before_a_bad_one_are_learned(calls):
    model = lv.BinaryClassifier(OnlineSpy())
    with pytest.raises(lv.DataError, match="row 3: found class 'c'"):
        model.partial_fit(np.eye(5), ["a", "b", "a", "c", "b"])
    assert calls[0]["y"].tolist() == [0, 1, 0]
    assert (model.rows_learned_, model.classes_.tolist()) == (3, ["a", "b"])


def test_a_weight_above_the_ceiling_is_an_error():
    model = lv.BinaryClassifier(lv.Costing(Centroids(), max_weight=2))
    with pytest.raises(lv.DataError, match=r"row 2: found weight 3.*max_weight"):
        model.fit(np.eye(4), [0, 1, 0, 1], [1, 2, 3, 1])


@pytest.mark.parametrize("one_classifier", [False, True])
def test_missing_weights_point_to_costing(one_classifier):
    with pytest.raises(ValueError, match="wrap it in Costing"):
        lv.WeightedOneAgainstAll(Centroids(), one_classifier=one_classifier).fit(*blobs())


def test_weights_that_differ_between_calls_are_refused_before_learning(calls):
    X, y = blobs()
    model = lv.OneAgainstAll(OnlineSpy()).partial_fit(X, y)
    with pytest.raises(ValueError, match="wrap it in Costing"):
        model.partial_fit(X, y, np.full(len(y), 2))
    assert (len(calls), model.rows_learned_) == (3, len(y))


def test_partial_fit_needs_the_learners_own():
    with pytest.raises(ValueError, match="Centroids has none"):
        lv.OneAgainstAll(Centroids()).partial_fit(*blobs())


def test_the_learner_cannot_change_during_training():
    model = lv.OneAgainstAll(SparseSGD()).partial_fit(*blobs())
    with pytest.raises(ValueError, match="cannot change"):
        model.set_params(learner=SGDClassifier()).partial_fit(*blobs())


def test_nothing_to_learn_is_an_error(tmp_path):
    with pytest.raises(lv.DataError, match="no example had a label"):
        lv.OneAgainstAll(Centroids()).fit(text(tmp_path, "| a\n"))
    with pytest.raises(lv.DataError, match="weight is zero"):
        lv.OneAgainstAll(Centroids()).fit(np.eye(2), [0, 1], [0, 0])


def test_arrays_must_keep_their_form(tmp_path):
    model = lv.OneAgainstAll(Centroids()).fit(*blobs())
    for X, message in [
        (np.eye(2), "2 features"),
        (FRUIT, "named"),
        (text(tmp_path, "| a"), "text"),
    ]:
        with pytest.raises(lv.DataError, match=message):
            model.predict(X)
