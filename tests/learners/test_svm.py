"""`SVM`: its solution, and the ordinary linear model that it leaves."""

import copy
import io
import pickle

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from estimator_support import COSTS, cut, orchard, state
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.svm import svm
from sklearn.base import clone

import leveret as lv


def posts(rows, classes=20, seed=0):
    """Each has two words of its class, unless noise replaces them, and six common ones."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    hints = np.where(
        random.random((rows, 2)) < 0.6, y[:, None], random.integers(classes, size=(rows, 2))
    )
    text = [
        " ".join(
            [
                *(f"t{own}x{random.integers(4)}" for own in two),
                *(f"w{n}" for n in random.integers(300, size=6)),
            ]
        )
        for two in hints
    ]
    return pa.table({"text": text, "label": y})


TRAIN, TEST = posts(8000), posts(4000, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return lv.OneAgainstAll(lv.SVM(0.3), keep_names=True).fit(TRAIN, "label")


@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.WeightedOneAgainstAll, lv.BinaryClassifier])
@given(st.integers(0, 2**32), st.sampled_from([0.2, 1.0, 3.0]), st.sampled_from([1e-3, 1, 50]))
def test_it_converges_to_the_twins_solution(kind, seed, cost, unit):
    random, count = np.random.default_rng(seed), 2 if kind is lv.BinaryClassifier else 4
    X = random.normal(size=(12, 5)) * (random.random((12, 5)) < 0.7) + np.eye(12, 5)
    y, weights = np.arange(12) % count, random.choice([0.5, 1, 4], 12)
    matrix = scipy.sparse.csr_array(X * unit)
    model = kind(lv.SVM(cost), passes=300).fit(matrix, y, weights)

    lengths = np.linalg.norm(X, axis=1)
    rows = [dict(enumerate(row)) for row in (X / lengths[lengths > 0].mean()).tolist()]
    own = 2 * (count - 1) / count if kind is lv.WeightedOneAgainstAll else 1
    expected = []
    for label in range(count):
        relative = weights / weights.mean() * np.where(y == label, own, 1)
        found, bias = svm(rows, np.where(y == label, 1, -1), cost, 100, relative.tolist())
        expected.append([bias + sum(found[at] * x for at, x in row.items()) for row in rows])
    scores = np.transpose(expected)
    assert_allclose(
        model.decision_function(matrix), scores[:, 1] if count == 2 else scores, atol=0.02
    )


def test_it_is_accurate_and_its_probabilities_are_true(fitted):
    result, online = fitted.evaluate(TEST, "label"), lv.OneAgainstAll().fit(TRAIN, "label")
    assert result.accuracy > max(0.57, online.score(TEST, "label") - 0.01)
    assert result.calibration_error < 0.06
    assert result.log_loss < online.evaluate(TEST, "label").log_loss + 0.02
    assert (fitted.rows_learned_, fitted.learner_) == (len(TRAIN), lv.SVM(pytest.approx(0.3)))


def test_copies_of_rows_do_not_make_it_too_sure():
    model = lv.OneAgainstAll(lv.SVM()).fit(pa.concat_tables([TRAIN[:3000]] * 4), "label")
    assert model.evaluate(TEST, "label").calibration_error < 0.08


def test_threads_and_containers_change_nothing():
    def bytes_of(rows, threads):
        return state(lv.OneAgainstAll(lv.SVM(), threads=threads).fit(rows, "label"))

    assert bytes_of(TRAIN, 1) == bytes_of(TRAIN, 3) == bytes_of(iter(cut(TRAIN, [5, 900])), 2)


def test_it_explains_compacts_and_decides_by_costs(fitted):
    assert all(
        name.startswith("text^t7x") for name in fitted.top_features(7, 4)["feature"].to_pylist()
    )
    parts = fitted.explain(TEST.slice(0, 1), 3)["contribution"].to_numpy()
    assert parts.sum() == pytest.approx(fitted.decision_function(TEST)[0, 3], abs=1e-4)
    assert fitted.compact().score(TEST, "label") > fitted.score(TEST, "label") - 0.01
    costs = 1 - np.eye(20)
    costs[:, 0] *= 50
    assert np.mean(fitted.predict(TEST, cost_matrix=costs) == 0) < 0.005


def test_it_goes_on_learning_with_new_classes_and_keeps_the_old(fitted):
    later, more = posts(3000, 22, seed=2), posts(4000, 22, seed=3)
    model, file = copy.deepcopy(fitted).partial_fit(later, "label"), io.BytesIO()
    assert model.rows_learned_ == len(TRAIN) + len(later)
    assert model.score(TEST, "label") > fitted.score(TEST, "label") - 0.04
    new = more.filter(np.asarray(more["label"]) >= 20)
    assert model.score(new, "label") > 0.4
    fitted.save(file)
    for reopened in (lv.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(fitted))):
        assert repr(reopened) == repr(fitted)
        assert state(reopened.partial_fit(later, "label")) == state(model)


def test_a_first_partial_fit_solves_its_rows_and_copies_merge():
    base = lv.OneAgainstAll(lv.SVM(), bits=22).partial_fit(TRAIN, "label")
    solved = lv.OneAgainstAll(lv.SVM(), bits=22).fit(TRAIN, "label")
    assert_array_equal(base.decision_function(TEST), solved.decision_function(TEST))
    parts = [copy.deepcopy(base).partial_fit(posts(1000, seed=seed), "label") for seed in (4, 5)]
    assert lv.merge(parts, base).score(TEST, "label") > base.score(TEST, "label") - 0.01


def test_sets_of_labels():
    def tagged(table):
        return [[f"a{n % 4}", f"b{n // 4}"] for n in table["label"].to_pylist()]

    model = lv.MultiLabel(lv.SVM(0.3), features=["text"]).fit(TRAIN, tagged(TRAIN))
    assert model.evaluate(TEST, tagged(TEST)).micro_f1 > 0.6
    chances = model.predict_proba(TEST)
    truth = np.array([[name in own for name in model.classes_] for own in tagged(TEST)])
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 1)):
        band = (low <= chances) & (chances < high)
        assert truth[band].mean() == pytest.approx(chances[band].mean(), abs=0.03)


def test_vw_text(tmp_path):
    lines = (f"{row['label'] + 1} | {row['text']}\n" for row in TRAIN.to_pylist())
    (path := tmp_path / "posts.vw").write_text("".join(lines))
    assert lv.OneAgainstAll(lv.SVM(0.3)).fit(lv.read_vw(path)).score(lv.read_vw(path)) > 0.6


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (lv.Regressor(lv.SVM()), "price", "SVM .* only classes or sets"),
        (lv.CostSensitiveOneAgainstAll(lv.SVM()), COSTS, "SVM .* only classes or sets"),
        (lv.OneAgainstAll(lv.Costing(lv.SVM())), "fruit", "no Costing"),
        (lv.OneAgainstAll(lv.SVM(0)), "fruit", "C must be"),
    ],
)
def test_what_it_cannot_do_is_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        clone(model).set_params(features=["note"]).fit(orchard(), y)


def test_c_cannot_change_once_it_is_solved(fitted):
    with pytest.raises(ValueError, match=r"C = 0\.3"):
        copy.deepcopy(fitted).set_params(learner__C=2).partial_fit(TEST, "label")


def test_a_bad_row_is_reported_or_skipped():
    table = {"text": ["oak", "elm", "fig", "oak"], "label": ["a", "b", None, "a"]}
    with pytest.raises(lv.DataError, match="row 2"):
        lv.OneAgainstAll(lv.SVM()).fit(table, "label")
    with pytest.warns(UserWarning, match="skipped 1 bad row"):
        model = lv.OneAgainstAll(lv.SVM(), on_error="skip").fit(table, "label")
    assert (model.rows_skipped_, model.predict({"text": "elm"})[0]) == (1, "b")
