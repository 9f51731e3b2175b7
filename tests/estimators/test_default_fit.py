"""What `fit` makes of tables when nothing is spelled out."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimator_support import state
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import leveret as lv


def bent(rows, seed=0):
    """Middling years are positive, which no straight line can tell."""
    random = np.random.default_rng(seed)
    year = random.uniform(1950, 2020, rows)
    columns = {"year": year, "income": random.lognormal(10, 1, rows)}
    return pa.table(columns | {"kind": random.choice([*"abc"], rows), "y": abs(year - 1985) < 15})


TRAIN, TEST = bent(3000), bent(1000, 1)
MODEL = lv.OneAgainstAll(keep_names=True).fit(TRAIN, "y")


def as_array(table):
    return np.column_stack([table["year"], table["income"]])


@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.BinaryClassifier, lv.WeightedOneAgainstAll])
def test_a_bent_effect_is_learned_from_tables_arrays_and_streams(kind):
    assert kind().fit(TRAIN, "y").score(TEST, "y") > 0.95
    assert kind().fit(iter(TRAIN.to_batches(100)), "y").score(TEST, "y") > 0.9
    assert kind().fit(as_array(TRAIN), TRAIN["y"]).score(as_array(TEST), TEST["y"]) > 0.95


def test_a_declared_number_stays_straight():
    numbers = dict.fromkeys(["year", "income"], lv.Number())
    assert lv.OneAgainstAll(features=numbers).fit(TRAIN, "y").score(TEST, "y") < 0.7


def test_every_form_of_a_matrix_gets_the_same_scores():
    X = as_array(TRAIN) * (np.arange(3000) % 7 > 0)[:, None]
    model = lv.OneAgainstAll().fit(X, TRAIN["y"])
    for same in (
        sparse.csr_matrix(X),
        [X[:9], X[9:]],
        [sparse.csr_matrix(X)],
        np.asfortranarray(X),
    ):
        assert_array_equal(model.decision_function(same), model.decision_function(X))
    assert_array_equal(*model.decision_function(np.array([[1.0, np.inf], [1.0, 1e300]])))


def test_threads_and_batch_boundaries_have_no_say():
    cut = pa.Table.from_batches(TRAIN.to_batches(77))
    assert state(lv.OneAgainstAll(keep_names=True, threads=1).fit(cut, "y")) == state(MODEL)
    first, second = (lv.OneAgainstAll().fit(iter(TRAIN.to_batches(n)), "y") for n in (33, 1000))
    assert state(first) == state(second)


def test_knots_cost_nothing_where_the_truth_is_linear():
    random = np.random.default_rng(0)
    X = random.normal(size=(4500, 15))
    y = (X @ random.normal(size=(15, 3)) / 2 + random.gumbel(size=(4500, 3))).argmax(axis=1)
    X = X * 10.0 ** random.uniform(-3, 3, 15) + 2000
    scaled = StandardScaler().fit_transform(X)
    theirs = LogisticRegression().fit(scaled[:500], y[:500]).score(scaled[500:], y[500:])
    assert lv.OneAgainstAll().fit(X[:500], y[:500]).score(X[500:], y[500:]) > theirs - 0.01


def test_one_outlier_costs_nothing():
    wild = pa.table(
        {"year": [999_999_999.0], "income": [999_999_999.0], "kind": ["a"], "y": [True]}
    )
    before = MODEL.score(TEST, "y")
    later = pickle.loads(pickle.dumps(MODEL)).partial_fit(wild, "y")
    among = lv.OneAgainstAll().fit(pa.concat_tables([TRAIN, wild]), "y")
    assert min(later.score(TEST, "y"), among.score(TEST, "y")) > before - 0.01


def test_being_missing_has_an_effect_of_its_own():
    random = np.random.default_rng(0)
    missing = random.random(1000) < 0.3
    table = {"x": np.where(missing, np.nan, random.normal(size=1000))}
    model = lv.BinaryClassifier().fit(table, missing)
    assert model.score(table, missing) == 1
    assert model.predict({"x": None}).tolist() == model.predict({"x": [np.nan]}).tolist() == [True]


@pytest.mark.parametrize("rows", [1, 2, 30, 3000])
def test_degenerate_columns_and_a_class_with_one_row(rows):
    table = TRAIN[:rows].to_pydict() | {"constant": [7] * rows, "empty": [None] * rows}
    table |= {"nan": [np.nan] * rows, "once": [5.0] + [None] * (rows - 1)}
    table["y"] = ["alone", *map(str, table["y"][1:])]
    model = lv.OneAgainstAll().fit(table, "y")
    assert "alone" in model.classes_
    assert_allclose(model.predict_proba(table).sum(axis=1), 1)
    assert rows < 3000 or model.score(table, "y") > 0.95


def test_a_stream_whose_first_rows_are_all_null():
    late = bent(20_000).to_batches(1000)
    empty = pa.record_batch(
        [pa.nulls(12_000)] * 3 + [np.arange(12_000) % 2 > 0], TRAIN.column_names
    )
    assert lv.OneAgainstAll().fit(iter([empty, *late]), "y").score(TEST, "y") > 0.55
    signs = [
        pa.record_batch({"x": each["year"].to_numpy() - 1985, "y": each["y"]}) for each in late
    ]
    blank = pa.record_batch({"x": pa.nulls(12_000), "y": np.arange(12_000) % 2 > 0})
    assert lv.OneAgainstAll().fit(iter([blank, *signs]), "y").score(signs, "y") > 0.9


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_the_unit_of_the_weights_has_no_say(unit):
    weighted = lv.OneAgainstAll().fit(TRAIN, "y", np.full(3000, unit))
    assert_allclose(weighted.predict_proba(TEST), MODEL.predict_proba(TEST), atol=1e-3)


def test_regression_far_from_zero():
    def price(table):
        return 1e6 + 100 * abs(table["year"].to_numpy() - 1985)

    model = lv.Regressor(features=["year", "income"]).fit(TRAIN, price(TRAIN))
    assert model.score(TEST, price(TEST)) > 0.99


def test_saving_resuming_and_changing_the_learner(tmp_path):
    MODEL.save(tmp_path / "model")
    loaded, copied = lv.load(tmp_path / "model"), pickle.loads(pickle.dumps(MODEL))
    assert loaded.history_ == MODEL.history_ != []
    assert state(loaded.partial_fit(TEST, "y")) == state(copied.partial_fit(TEST, "y"))
    for change in ({"learner__learning_rate": 0.05}, {"class_weight": {True: 2}}):
        assert loaded.set_params(**change).partial_fit(TRAIN, "y").score(TEST, "y") > 0.95


def test_leaving_the_softmax_trains_every_bank():
    X = np.arange(2000.0).reshape(-1, 1) % 40
    model = lv.OneAgainstAll(passes=1).fit(X, X[:, 0].astype(int))
    before = model.decision_function(X)
    model.set_params(learner=lv.Linear("logistic")).partial_fit(X, X[:, 0].astype(int))
    assert (model.decision_function(X) != before).any(axis=0).all()


@pytest.mark.parametrize("learner", [None, lv.Linear(), lv.Linear(l2=1e-5)])
@pytest.mark.parametrize("view", [lambda table: table.drop_columns("y"), as_array])
def test_models_fitted_apart_merge(learner, view):
    shards = [bent(rows, seed) for seed, rows in enumerate([2500, 4000, 150], 5)]
    parts = [lv.OneAgainstAll(learner).fit(view(shard), shard["y"]) for shard in shards]
    merged = lv.merge(parts)
    assert merged.score(view(TEST), TEST["y"]) > 0.93
    assert merged.partial_fit(view(TRAIN), TRAIN["y"]).score(view(TEST), TEST["y"]) > 0.93


def test_other_knots_keep_the_scores():
    wide = pa.table({"x": [-1e4, -3, 0.3, 2, 7, 50, None]})
    rows = {"x": [0.0, 1.0, None, 4.0, 9.0] * 40, "y": [0, 1, 1, 0, 1] * 40}
    trained = lv.BinaryClassifier(features={"x": lv.Curve([0, 1, 5])}).fit(rows, "y")
    other = lv.BinaryClassifier(features={"x": lv.Curve([-2, 3, 30])}).fit(rows, "y")
    other._trained.backend.model.scale_scores(0, [0.5, 0.5])
    # Beside a model that scores 0, the curve is the first one's times its share of the gradients.
    own, merged = (model.decision_function(wide) for model in (trained, lv.merge([trained, other])))
    shares = (merged[1:] - merged[0]) / (own[1:] - own[0])
    assert 0.1 < shares[0] < 0.9
    assert_allclose(shares, shares[0], rtol=1e-3)


def test_crossed_curves():
    random = np.random.default_rng(0)
    table = {"x": random.uniform(0, 3, 4000), "side": random.choice(["l", "r"], 4000)}
    y = (abs(table["x"] - 1.5) < 0.75) == (table["side"] == "l")

    def fitted(spec, rows=slice(None)):
        model = lv.BinaryClassifier(
            features={"x": spec, "side": None}, interactions=[("x", "side")]
        )
        return model.fit({name: column[rows] for name, column in table.items()}, y[rows])

    assert fitted(lv.Curve(12)).score(table, y) > 0.93
    halves = (slice(2000), slice(2000, None))
    with pytest.raises(ValueError, match=r"differ much in column 'x'.*Curve\(knots="):
        lv.merge([fitted(lv.Curve(12), rows) for rows in halves])
    assert (
        lv.merge([fitted(lv.Curve(np.linspace(0, 3, 13)), r) for r in halves]).score(table, y) > 0.9
    )
    assert lv.merge([fitted(None, rows) for rows in halves]).rows_learned_ == 4000


@pytest.mark.parametrize("knots", [-1, 2.5, "many", [], [np.nan], 10_000])
def test_bad_knots(knots):
    with pytest.raises(ValueError, match="knot"):
        lv.Curve(knots)


def test_explanations_speak_of_columns():
    row = {"year": 1985.5, "income": None, "kind": "a"}
    parts = MODEL.explain(row, True).to_pydict()
    assert sorted(parts["feature"]) == ["Constant", "income", "income^missing", "kind^a", "year"]
    against = sum(MODEL.explain(row, False)["contribution"].to_pylist())
    assert sum(parts["contribution"]) - against == pytest.approx(
        MODEL.decision_function(row)[0], 1e-4
    )
    names = MODEL.top_features(False)["feature"].to_pylist()
    assert names[0].startswith("year near ")
    assert abs(float(names[0].split()[-1]) - 1985) > 15
    assert sum("year" in name for name in names) == 1


def test_vw_text_for_a_model_with_curves_gets_a_warning(tmp_path):
    (tmp_path / "rows.vw").write_text("|year 0:1985 |kind a\n")
    with pytest.warns(UserWarning, match="'year' through a curve"):
        MODEL.predict(lv.read_vw(tmp_path / "rows.vw"))


def test_held_out_rows_choose_the_passes():
    (chosen,) = (entry for entry in MODEL.history_ if entry["chosen"])
    assert chosen["validation_loss"] == min(entry["validation_loss"] for entry in MODEL.history_)
    assert MODEL.rows_learned_ == 3000
    assert lv.OneAgainstAll().partial_fit(TRAIN, "y").history_ == []


def test_eval_set_ends_with_the_best_pass():
    random = np.random.default_rng(0)
    noise, other = ({"code": random.integers(300, size=900).astype(str)} for _ in range(2))
    labels = random.integers(2, size=900)
    model = lv.OneAgainstAll(features={"code": lv.Category()})
    model.fit(noise, labels, eval_set=(other, labels))
    assert [entry["chosen"] for entry in model.history_] == [True, False, False, False]
    loss = model.evaluate(other, labels).log_loss
    assert loss == pytest.approx(model.history_[0]["validation_loss"], 1e-3)
    assert model.rows_learned_ == 900


@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.Regressor, lv.CostSensitiveOneAgainstAll])
def test_with_passes_given_eval_set_only_watches(kind):
    watched = kind(passes=3).fit(TRAIN, "y", eval_set=[(iter(TEST.to_batches(99)), "y")])
    assert [(entry["pass"], entry["rows"]) for entry in watched.history_] == [
        (n, 3000 * n) for n in (1, 2, 3)
    ]
    unwatched = kind(passes=3).fit(TRAIN, "y")
    assert_array_equal(watched.decision_function(TEST), unwatched.decision_function(TEST))


def test_bad_eval_sets():
    with pytest.raises(TypeError, match=r"one \(X, y\)"):
        lv.OneAgainstAll().fit(TRAIN, "y", eval_set=TEST)
    with pytest.raises(lv.DataError, match="'year'"):
        lv.OneAgainstAll().fit(TRAIN, "y", eval_set=(TEST.drop_columns("year"), "y"))


MOMENTS = pd.Series(
    pd.Timestamp("2023-01-01", tz="UTC")
    + pd.to_timedelta(np.random.default_rng(0).integers(0, 730 * 86400, 4000), "s")
).dt.tz_convert("America/New_York")


@pytest.mark.parametrize(
    "truth",
    [
        MOMENTS.dt.hour.between(9, 16),
        MOMENTS.dt.day_of_week > 4,
        MOMENTS.dt.month == 7,
        MOMENTS.dt.year > 2023,
    ],
)
def test_times_are_read_in_their_own_zone(truth):
    frame = pd.DataFrame({"when": MOMENTS})
    model = lv.BinaryClassifier().fit(frame, truth)
    assert model.score(frame, truth) > 0.99
    elsewhere = frame.assign(when=MOMENTS.dt.tz_convert("Asia/Tokyo").dt.as_unit("ms"))
    naive = frame.assign(when=MOMENTS.dt.tz_localize(None))
    for same in (
        elsewhere,
        naive,
        pl.from_pandas(frame),
        pa.table(elsewhere),
        frame.to_dict("records"),
    ):
        assert_array_equal(model.decision_function(same), model.decision_function(frame))


def test_dates_times_of_day_and_durations():
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(day) for day in range(700)]
    weekend = [day.weekday() > 4 for day in days]
    model = lv.BinaryClassifier().fit({"day": days}, weekend)
    assert model.score({"day": pd.to_datetime(days)}, weekend) == 1
    hours = np.arange(700) % 24
    for cell in (datetime.time, lambda hour: datetime.timedelta(hours=hour)):
        table = {"x": [cell(hour) for hour in hours.tolist()]}
        assert lv.BinaryClassifier().fit(table, hours > 11).score(table, hours > 11) > 0.95
    with pytest.raises(lv.DataError, match=r"column 'day'.*found 'Monday'; expected a date"):
        model.predict({"day": ["Monday"]})
    with pytest.raises(lv.DataError, match="found dates or timestamps; expected numbers"):
        lv.OneAgainstAll().fit({"x": range(700), "day": days}, "day")


@pytest.mark.parametrize("kind", [pa.date32(), pa.date64(), *map(pa.timestamp, ("s", "ms", "ns"))])
def test_every_type_of_date_is_read_alike(kind):
    days = pa.array([None, *range(-400, 400)], pa.int32()).cast(pa.date32())
    labels = np.arange(801) % 7 < 2
    model = lv.BinaryClassifier().fit({"day": days}, labels)
    other = pa.table({"day": days.cast(kind)})
    assert state(lv.BinaryClassifier().fit(other, labels)) == state(model)
    assert_array_equal(
        model.decision_function(other[3:]), model.decision_function({"day": days})[3:]
    )


def test_a_loss_of_zero_leaves_the_weights_alone():
    model = lv.Regressor().fit(as_array(TRAIN), np.full(3000, 5.0))
    assert_allclose(model.predict(as_array(TEST)), 5)


def test_knots_are_a_nested_parameter():
    model = lv.OneAgainstAll(overrides={"year": lv.Curve()}).set_params(overrides__year__knots=4)
    assert model.set_params(**model.get_params()).overrides == {"year": lv.Curve(4)}
    with pytest.raises(ValueError, match="no parameter ngrams"):
        model.set_params(overrides__year__ngrams=2)


def test_a_straight_effect_is_listed_by_its_end_and_not_by_a_made_up_value():
    table = {"age": [20, 30, 40, 50] * 5, "y": ["young", "young", "old", "old"] * 5}
    model = lv.BinaryClassifier(features={"age": lv.Curve(0)}, keep_names=True).fit(table, "y")
    names = [model.top_features(label, 1)["feature"][0].as_py() for label in ("young", "old")]
    assert names == ["age low", "age high"]
