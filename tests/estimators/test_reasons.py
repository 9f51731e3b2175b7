"""`explain(by="column")` and `feature_importances_`."""

import copy
import datetime

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from estimator_support import COSTS, FEATURES, cut, orchard
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference.reasons import integrated_gradients
from sklearn.linear_model import LogisticRegression

import leveret as lv

TABLE = orchard(400)
NETWORK, CROSSED = lv.Network(20), [("colour", "size"), ("note", "note", "size")]
MODELS = {
    "classes": (lv.OneAgainstAll(), "fruit"),
    "two classes": (lv.OneAgainstAll(NETWORK), "red"),
    "binary": (lv.BinaryClassifier(lv.Costing(NETWORK, 3)), "red"),
    "svm": (lv.OneAgainstAll(lv.SVM()), "fruit"),
    "costs": (lv.CostSensitiveOneAgainstAll(), COSTS),
    "number": (lv.Regressor(lv.Linear(l2=1e-4), interactions=CROSSED), "price"),
    "members": (lv.Regressor(lv.Network(8, n_estimators=2), interactions=CROSSED), "price"),
    "ranker": (lv.Ranker(NETWORK, group="basket"), "price"),
    "labels": (lv.MultiLabel(), "fruit"),
}


def totals(lines):
    return np.bincount(lines["row"], lines["contribution"])


def parts(model, X, *label):
    """The contributions as rows by columns, in the order of the model's columns."""
    lines = model.explain(X, *label, by="column").to_pandas()
    wide = lines.pivot(index="row", columns="column", values="contribution")
    return wide[list(model.columns_)].fillna(0).to_numpy()


@pytest.mark.parametrize("is_compact", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_they_add_up_to_the_score_and_find_the_column_that_matters(name, is_compact):
    model, y = MODELS[name]
    model = model.set_params(features=FEATURES).fit(TABLE, y)
    model = model.compact() if is_compact else model
    lines, scores = model.explain(TABLE, by="column"), model.decision_function(TABLE)
    assert_allclose(totals(lines), scores if scores.ndim == 1 else scores.max(1), atol=1e-4)
    if scores.ndim == 2:
        assert_array_equal(lines["label"][::4], model.classes_[scores.argmax(1)])
        second = model.explain(TABLE, model.classes_[1], by="column")
        assert_allclose(totals(second), scores[:, 1], atol=1e-4)
    shares = model.feature_importances_
    assert (shares.sum(), shares.argmax()) == (pytest.approx(1), FEATURES.index("colour"))
    assert shares.max() > 0.55


def test_a_ranker_with_shared_columns_and_a_label_tree():
    rows = TABLE.append_column("shop", pa.array(np.arange(400) // 4 % 3))
    ranker = lv.Ranker(group="basket", shared=["shop"], features=[*FEATURES, "shop"])
    lines = ranker.fit(rows, "price").explain(rows.drop_columns("basket"), by="column")
    assert_allclose(totals(lines), ranker.predict(rows), atol=1e-4)
    tree = lv.LabelTree(features=FEATURES).fit(TABLE, "fruit")
    by_feature = tree.explain(TABLE[:1])["contribution"].to_numpy().sum()
    assert totals(tree.explain(TABLE, by="column"))[0] == pytest.approx(by_feature, abs=1e-4)
    assert tree.feature_importances_.argmax() == 0


def test_each_line_has_its_cell_and_the_largest_comes_first():
    day = datetime.date(2024, 5, 17)
    rows = {"size": [1.5, None], "tags": [["a", "b"], []], "day": [day, day], "<b>": ["x, y", "z"]}
    model = lv.Regressor().fit({name: 30 * own for name, own in rows.items()}, [1, 5] * 30)
    lines = model.explain(rows, by="column")
    assert lines.column_names == ["row", "column", "value", "contribution"]
    first, second = (
        {own["column"]: own["value"] for own in part.to_pylist()} for part in cut(lines, [5])
    )
    cells = {"size": "1.5", "tags": "['a', 'b']", "day": "2024-05-17", "<b>": "x, y"}
    assert (first, second["size"]) == (cells | {"(baseline)": None}, None)
    sizes = np.abs(lines["contribution"][:4])
    assert (list(first)[-1], sizes.tolist()) == ("(baseline)", sorted(sizes, reverse=True))
    assert model.explain(iter(cut(pa.table(rows), [1])), by="column").equals(lines)
    assert model.explain(pa.table(rows)[:0], by="column").schema == lines.schema


@settings(max_examples=5)
@given(st.integers(0, 2**32), st.booleans())
def test_they_are_the_twins(seed, is_linear):
    random = np.random.default_rng(seed)
    # Each column has two values equally often, so that the typical row is known exactly.
    X = np.array([random.permutation(256) % 2 for _ in range(3)]).T * 2.0 + [1, -3, 0.5]
    model = lv.Regressor(lv.Network(12), features=dict.fromkeys("abc", lv.Number()), passes=3)
    if is_linear:
        model.set_params(learner=None)
    model.fit(dict(zip("abc", X.T, strict=True)), X[:, 0] * X[:, 1] + X[:, 2])

    def scores(rows):
        return model.decision_function(dict(zip("abc", np.array(rows).T, strict=True)))

    row = (X.mean(0) + random.normal(size=3)).tolist()
    expected = integrated_gradients(scores, X.mean(0).tolist(), row)
    assert_allclose(parts(model, dict(zip("abc", row, strict=True)))[0], expected, atol=0.01)


def customers(rows):
    random = np.random.default_rng(0)
    table = {
        "age": random.normal(40, 10, rows),
        "plan": np.array(["pay as you go", "flat rate", "family"])[np.arange(rows) % 3],
        "code": np.where(random.random(rows) < 0.004, "rare", "usual"),
        "late": 1.0 * (random.random(rows) < 0.05),
        "shop": random.integers(3000, size=rows).astype(str),
        "noise": random.normal(size=rows),
    }
    y = abs(table["age"] - 40) / 4 + 2 * (table["plan"] == "flat rate") + 3 * table["late"]
    return pa.table(table), y + 6 * (table["code"] == "rare") + random.normal(size=rows) / 4


@pytest.mark.parametrize("road", ["fit", "row by row at first", "merged", "network"])
def test_importance_is_the_spread_of_the_contributions(road):
    (X, y), overrides = customers(30_000), {"shop": lv.Category()}
    model = lv.Regressor(NETWORK if road == "network" else None, overrides=overrides)
    if road == "merged":
        other = lv.Regressor(overrides=overrides).fit(X[:9000], y[:9000])
        model = lv.merge([other, model.fit(X[9000:], y[9000:])])
    elif road == "row by row at first":
        model.partial_fit(X[:1], y[:1]).partial_fit(X[1:], y[1:])
    else:
        model.fit(X, y)
    found = parts(model, X)
    spread = np.sqrt((found**2).mean(0))
    assert_allclose(model.feature_importances_, spread / spread.sum(), atol=0.035)
    assert model.feature_importances_.argsort()[::-1][:3].tolist() == [0, 1, 3]
    if road != "network":
        assert_allclose(found.mean(0), 0, atol=0.1)


def test_an_increment_carries_what_the_importances_need():
    X, y = customers(9000)
    base = lv.Regressor().partial_fit(X[:5000], y[:5000])
    later = copy.deepcopy(base).partial_fit(X[5000:], y[5000:])
    merged = lv.merge([later.increment(base)], base)
    assert_allclose(merged.feature_importances_, later.feature_importances_, atol=1e-3)


def test_columns_that_matter_only_together_are_important():
    X = np.random.default_rng(0).normal(size=(4000, 4))
    model = lv.BinaryClassifier(NETWORK).fit(X, X[:, 1] * X[:, 3] > 0)
    assert model.feature_importances_[[1, 3]].min() > 3 * model.feature_importances_[[0, 2]].max()


@pytest.mark.parametrize("width", [5, 200])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_the_columns_of_a_matrix_go_by_their_numbers(width, form):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, width)) * (random.random((3000, width)) < 0.5)
    model = lv.Regressor().fit(form(X), 3 * X[:, 2] + X[:, 4])
    assert model.feature_importances_.argsort()[-2:].tolist() == [4, 2]
    lines = model.explain(form(X[:9]), by="column")
    assert_allclose(totals(lines), model.decision_function(form(X[:9])), atol=1e-4)
    cells = lines.drop_null().to_pydict()
    assert_array_equal(cells["value"], X[cells["row"], np.array(cells["column"], int)])


def test_codes_in_an_array_count_for_their_own_column():
    random = np.random.default_rng(0)
    X = random.integers(300, size=(9000, 3))
    model = lv.Regressor().fit(X, random.normal(size=300)[X[:, 1]])
    assert model.feature_importances_[1] > 0.85


def test_a_text_without_a_known_word_adds_up_too():
    model = lv.OneAgainstAll().fit(["oak tree", "elm tree", "fig", "oak"] * 5, [*"abca"] * 5)
    texts = ["oak", "", "unheard"]
    lines = model.explain(texts, "b", by="column")
    assert_allclose(totals(lines), model.decision_function(texts)[:, 1], atol=1e-5)


def test_what_has_no_reasons_says_why(tmp_path):
    (path := tmp_path / "trees.vw").write_text("1 | oak\n2 | elm\n")
    of_text = lv.OneAgainstAll().fit(lv.read_vw(path))
    boxed = lv.OneAgainstAll(LogisticRegression(), features=FEATURES).fit(TABLE, "fruit")
    for model, cause in ((of_text, "VW text"), (boxed, "built-in"), (lv.Regressor(), "not fitted")):
        with pytest.raises(AttributeError, match=cause):
            model.feature_importances_  # noqa: B018
    with pytest.raises(lv.DataError, match="VW text has no columns"):
        of_text.explain(lv.read_vw(path), by="column")
    with pytest.raises(lv.DataError, match=r"'size', row 1"):
        lv.Regressor(features=["size"]).fit(TABLE, "price").explain(
            {"size": ["1", "big"]}, by="column"
        )
