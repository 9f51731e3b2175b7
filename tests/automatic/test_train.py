"""`lv.train`, and holding out the latest rows."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from estimator_support import COSTS, FEATURES, cut, orchard, state
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import leveret as lv

TABLE = orchard(400)
FRUIT = TABLE["fruit"].to_pylist()
KINDS = np.unique(FRUIT, return_inverse=True)[1]


def train(*given, **keywords):
    return lv.train(*given, verbose=False, **keywords)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        ("fruit", lv.OneAgainstAll),
        (KINDS, lv.OneAgainstAll),
        (pd.Series(FRUIT, dtype="category"), lv.OneAgainstAll),
        ("red", lv.BinaryClassifier),
        ("price", lv.Regressor),
        (KINDS * 1000 + np.arange(400) % 50, lv.Regressor),
        (COSTS, lv.CostSensitiveOneAgainstAll),
        (TABLE.select(COSTS).to_pandas(), lv.CostSensitiveOneAgainstAll),
        (TABLE.select(COSTS).to_pandas().to_numpy(), lv.CostSensitiveOneAgainstAll),
        ([[name, "food"] for name in FRUIT], lv.MultiLabel),
        ([{name} for name in FRUIT], lv.MultiLabel),
        (np.eye(3, dtype=int)[KINDS], lv.MultiLabel),
        (scipy.sparse.csr_array(np.eye(3)[KINDS]), lv.MultiLabel),
    ],
    ids=lambda own: type(own).__name__,
)
def test_the_target_tells_the_problem(y, kind):
    model = train(TABLE, y, "weight", features=FEATURES)
    assert type(model) is kind
    assert model.score(TABLE, y) > (-0.1 if kind is lv.CostSensitiveOneAgainstAll else 0.9)


def test_numbers_that_may_be_classes_or_amounts():
    random = np.random.default_rng(0)
    X, ages = (
        random.normal(size=(4000, 2)),
        random.triangular(0, 10, 40, 4000).astype(int).clip(0, 35),
    )
    with pytest.raises(ValueError, match='pass problem="classes" or problem="number"'):
        train(X, ages)
    assert type(train(X, random.integers(26, size=4000), passes=1)) is lv.OneAgainstAll
    ids = np.flatnonzero(np.arange(500) % 5).repeat(3)
    assert type(train(reviews(len(ids), 3)["text"].to_pylist(), ids)) is lv.LabelTree


def test_problem_overrules_it():
    assert type(train(TABLE, KINDS, problem="number", features=FEATURES)) is lv.Regressor
    with pytest.raises(ValueError, match="problem is 'ranks'"):
        train(TABLE, KINDS, problem="ranks")


def crossed(rows, seed=0):
    x, y = np.random.default_rng(seed).normal(size=(2, rows))
    return pa.table({"x": x, "y": y, "label": x * y > 0})


def reviews(rows, classes):
    random = np.random.default_rng(0)
    y = np.arange(rows) % classes
    text = [
        " ".join([f"topic{own}", *(f"w{n}" for n in random.integers(200, size=8))]) for own in y
    ]
    return pa.table({"text": text, "label": [f"c{own}" for own in y]})


@pytest.mark.parametrize(
    ("rows", "kind", "learner"),
    [
        (crossed(800), lv.BinaryClassifier, lv.Network),
        (crossed(6000), lv.BinaryClassifier, lv.Network),
        (reviews(600, 5), lv.OneAgainstAll, lv.SVM),
        (reviews(2400, 300), lv.LabelTree, type(None)),
    ],
    ids=["small table", "large table", "text", "many classes"],
)
def test_its_repr_trains_the_same_model_from_any_container(rows, kind, learner, tmp_path):
    model = train(rows, "label")
    assert (type(model), type(model.learner)) == (kind, learner)
    assert model.score(rows, "label") > 0.95
    again = eval(repr(model), {name: getattr(lv, name) for name in lv.__all__})
    assert state(again.fit(rows, "label")) == state(clone(model).fit(rows, "label")) == state(model)
    assert state(train(iter(cut(rows, [7, 100])), "label", threads=1)) == state(model)
    rows.to_pandas().to_csv(tmp_path / "rows.csv", index=False)
    assert train(tmp_path / "rows.csv", "label").score(rows, "label") > 0.95


@pytest.mark.parametrize("rows", [100, 400, 1500])
def test_on_a_small_noisy_table_it_is_as_good_as_logistic_regression(rows):
    random, ours, theirs = np.random.default_rng(rows), [], []
    for _ in range(3):
        X = random.normal(size=(rows + 4000, 8))
        y = X[:, :3].sum(1) / 2 + random.logistic(size=len(X)) > 0
        ours.append(train(X[:rows], y[:rows]).evaluate(X[rows:], y[rows:]).log_loss)
        peer = LogisticRegression().fit(X[:rows], y[:rows])
        theirs.append(log_loss(y[rows:], peer.predict_proba(X[rows:])))
    assert np.mean(ours) < np.mean(theirs) + 0.01


@pytest.mark.parametrize("rows", [60, 150, 600, 6000])
def test_on_pure_noise_it_is_about_a_constant(rows):
    random, allowed = np.random.default_rng(rows), 0.01 + 10 / rows
    X, y = random.normal(size=(rows + 4000, 20)), random.normal(size=rows + 4000)
    assert train(X[:rows], y[:rows]).score(X[rows:], y[rows:]) > -allowed
    loss = train(X[:rows], y[:rows] > 0).evaluate(X[rows:], y[rows:] > 0).log_loss
    assert loss < (1 + allowed) * np.log(2)


def homes(rows, effect):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 5))
    return X, effect(X) * random.gamma(400, 1 / 400, rows)


@pytest.mark.parametrize("rows", [3000, 9000])
def test_effects_that_multiply_get_a_log_link_in_any_unit(rows):
    X, y = homes(rows + 3000, lambda X: np.exp(0.35 * X.sum(1)))
    for unit in (1e-2, 3e5):
        model = train(X[:rows], unit * y[:rows])
        assert model.learner.loss == "poisson"
        errors = model.predict(X[rows:]) / (unit * y[rows:]) - 1
        assert np.abs(errors).mean() < 0.06  # the noise alone gives 0.04


def test_a_skewed_sum_keeps_the_squared_loss():
    X, y = homes(9000, lambda X: (X.clip(1) - 1).sum(1) + 0.01)
    assert train(X, y).learner_.loss == "squared"


def test_it_says_what_it_read_tried_and_chose(capsys):
    model = lv.train(crossed(400).append_column("row_id", pa.array(range(400))), "label")
    read, *tried, chose = capsys.readouterr().err.splitlines()
    assert read.startswith("read 400 rows and 2 columns, to predict 2 classes; ")
    assert read.endswith("left out the identifiers ['row_id']")
    assert [line.split("(")[0] for line in tried] == ["tried Linear", "tried Network"]
    assert chose == f"chose {model!r}"
    train(crossed(400), "label")
    assert capsys.readouterr().err == ""


def test_what_keywords_set_is_not_chosen():
    assert train(crossed(800), "label", learner=lv.Linear("hinge")).learner == lv.Linear("hinge")
    own = {"text": lv.Text(3)}
    assert train(reviews(600, 5), "label", overrides=own).overrides == own
    assert type(train(reviews(2400, 300), "label", class_weight="balanced")) is lv.OneAgainstAll


def test_two_columns_of_short_strings_may_interact():
    left, right = np.random.default_rng(0).choice(["up", "down"], (2, 800))
    rows = {"left": left, "right": right, "label": left == right}
    assert train(rows, "label").score(rows, "label") == 1


def test_a_trial_hides_no_fault_and_makes_none():
    labels = ["quince", *FRUIT[1:]]
    assert "quince" in train(TABLE, labels, features=FEATURES, class_weight={"quince": 2}).classes_
    assert train(TABLE, "fruit", 1.0 * (np.arange(400) < 2), features=FEATURES).rows_learned_ == 400
    with pytest.raises(lv.DataError, match="row 7:"):
        train(TABLE, [None if at == 7 else own for at, own in enumerate(FRUIT)])


DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(n) for n in range(400)]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (TABLE, ["same"] * 400, "only the value 'same'.*pass a target that varies"),
        (TABLE, [np.nan] * 399 + [2.5], "only the value 2.5"),
        (TABLE, DAYS, "dates or times.*pass a number"),
        (TABLE, [f"name {n}" for n in range(400)], 'nearly every value.*problem="classes"'),
        (TABLE, None, "train needs y"),
        (TABLE, "fruits", "fruits"),
        ({"id": range(400), "one": [1.0] * 400, "none": [None] * 400}, FRUIT, "no column to learn"),
        (TABLE.select(["fruit"]), "fruit", "column"),
    ],
    ids=lambda own: own if isinstance(own, str) else "",
)
def test_what_cannot_be_learned_gets_a_message(X, y, message):
    with pytest.raises(ValueError, match=message):
        train(X, y)


def test_vw_text_needs_its_problem(tmp_path):
    (path := tmp_path / "trees.vw").write_text("1 | oak\n2 | elm\n3 | fig\n")
    with pytest.raises(ValueError, match="pass problem="):
        train(lv.read_vw(path))
    assert train(lv.read_vw(path), problem="classes").predict(lv.read_vw(path)).tolist() == [
        1,
        2,
        3,
    ]


def drifting(rows=12_000):
    """What each shop's rows have in common changes every few hundred rows."""
    random, step = np.random.default_rng(0), np.arange(rows)
    shop, x = random.integers(3, size=rows), random.normal(size=rows)
    moods = random.normal(size=(rows // 400, 3)) * 3
    y = moods[step // 400, shop] + x + random.logistic(size=rows) > 0
    start = datetime.datetime(2024, 1, 1)
    when = [start + datetime.timedelta(hours=int(n)) for n in step]
    return pa.table({"when": when, "shop": np.array(list("abc"))[shop], "x": x, "label": y})


PAST, FUTURE = drifting()[:9600], drifting()[9600:]


@pytest.mark.parametrize("learner", [None, lv.Network(32), lv.Network(32, n_estimators=2)])
@pytest.mark.parametrize("passes", ["auto", 1, 3])
def test_with_time_a_model_of_drifting_rows_is_not_too_sure(learner, passes):
    model = lv.BinaryClassifier(learner, time="when", passes=passes).fit(PAST, "label")
    assert model.evaluate(FUTURE, "label").log_loss < np.log(2) + 0.02
    assert model.rows_learned_ == len(PAST)


def test_train_notices_the_order_of_time():
    model, unaware = train(PAST, "label"), lv.BinaryClassifier(lv.Network()).fit(PAST, "label")
    assert model.time == "when"
    losses = [each.evaluate(FUTURE, "label").log_loss for each in (model, unaware)]
    assert losses[0] < np.log(2) + 0.02 < losses[1]
    assert train(PAST.take(np.random.default_rng(0).permutation(len(PAST))), "label").time is None


@pytest.mark.parametrize(
    ("name", "is_time"),
    [("createdTime", True), ("TIMESTAMP", True), ("ts", True), ("sentiment", False)],
)
def test_a_rising_number_is_a_time_only_by_a_whole_word_of_its_name(name, is_time):
    rows = PAST[:1000].set_column(0, name, [np.arange(1000) / 7])
    assert train(rows, "label").time == (name if is_time else None)


def test_the_time_may_be_strings_in_a_stream_and_need_not_be_a_feature():
    model = lv.BinaryClassifier(time="when", exclude=["when"])
    expected = clone(model).fit(PAST, "label").predict_proba(FUTURE)
    strings = PAST.set_column(0, "when", PAST["when"].cast("string"))
    found = model.fit(iter(cut(strings, [50])), "label").predict_proba(FUTURE.drop_columns("when"))
    assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        (lv.BinaryClassifier(time="then"), {}, "then"),
        (lv.BinaryClassifier(time="shop"), {}, "no date or number"),
        (lv.BinaryClassifier(lv.SVM(), time="when"), {}, "time has no effect"),
        (lv.BinaryClassifier(time="when"), {"eval_set": (FUTURE, "label")}, "time has no effect"),
    ],
)
def test_a_time_that_cannot_serve_is_refused(model, keywords, message):
    with pytest.raises(ValueError, match=message):
        model.fit(PAST, "label", **keywords)
