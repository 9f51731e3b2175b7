"""Curves, times, the softmax loss and averaging, against the plain Python twin."""

import datetime

import numpy as np
import pyarrow as pa
import pytest
from estimator_support import cut
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import curves

import leveret as lv

PLACES = [-1.0, 0.0, 2.5, 10.0]
SCHEMA = pa.schema({"x": "double", "when": pa.timestamp("us")})
numbers = st.none() | st.sampled_from([*PLACES, 1e9, float("nan")]) | st.floats(-20, 30, width=16)
moments = st.none() | st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2100, 1, 1))
rows = st.lists(
    st.tuples(numbers, moments, st.integers(0, 2), st.sampled_from([1.0, 0.5, 30.0])),
    min_size=1,
    max_size=15,
)


def softmax(**more):
    return lv.Linear("softmax", 0.3, normalized=False, initial_t=1, **more)


def table_of(given):
    return pa.table([list(column) for column in zip(*given, strict=True)][:2], schema=SCHEMA)


def features_of(x, when, codes):
    return curves.through("x", x, PLACES, codes) | curves.time_features("when", when)


@pytest.mark.parametrize("class_count", [3, 40])
@given(rows, st.lists(st.integers(0, 15), max_size=3), st.booleans())
def test_softmax_over_a_curve_and_a_time(class_count, given, points, codes):
    given = sorted(given, key=lambda row: row[1] or datetime.datetime.min)  # for a given trend
    classes, table = range(class_count), table_of(given)
    labels, weights = [(class_count - 1) * row[2] // 2 for row in given], [row[3] for row in given]
    features = {"x": lv.Curve(PLACES, codes=codes), "when": lv.Time()}
    model = lv.OneAgainstAll(softmax(), features=features, classes=classes)
    model.partial_fit(cut(table, [min(at, len(table)) for at in points]), labels, weights)
    twin, examples = curves.Softmax(classes, 0.3, 1.0), [features_of(*r[:2], codes) for r in given]
    for example, label, weight in zip(examples, labels, weights, strict=True):
        twin.learn(example, label, weight / np.mean(weights))
    assume(twin.nearest_jump > 1e-6)
    assert_allclose(model.predict_proba(table), list(map(twin.probabilities, examples)), atol=2e-4)


@given(st.integers(0, 2**32), st.lists(numbers | st.floats(-3000, 3000), min_size=1, max_size=8))
def test_regression_over_a_learned_curve(seed, later):
    random = np.random.default_rng(seed)
    first = random.lognormal(size=4096)  # enough to settle the curve
    x, y = [*first, *later], random.normal(size=len(first) + len(later)) * 50
    y[: len(first)] += 20 * first
    model = lv.Regressor().partial_fit({"x": first}, y[: len(first)])
    model.partial_fit({"x": pa.array(later, "double")}, y[len(first) :])

    backend = model._trained.backend
    curve = backend.layout()["columns"][0]["encoding"]
    shape = [curve[name] for name in ("centre", "scale", "knots", "limits")]
    twin = curves.LeastSquares(0.15, 1.0, *backend.status().target_unit)
    examples = [curves.curve_features("x", number, *shape) for number in x]
    for example, target in zip(examples, y, strict=True):
        twin.learn(example, target)
    found = model.decision_function({"x": pa.array(x[-20:], "double")})
    assert_allclose(found, list(map(twin.score, examples[-20:])), rtol=2e-3, atol=0.2)


@pytest.mark.parametrize(
    ("passes", "averaged"), [(1, [1]), (2, [1, 2]), (3, [2, 3]), (6, [4, 5, 6])]
)
def test_averaging_takes_the_mean_of_the_later_passes(passes, averaged):
    X, y = np.random.default_rng(0).normal(size=(48, 3)), np.arange(48) % 3

    def scores(passes, average):
        model = lv.OneAgainstAll(softmax(average=average), passes=passes)
        return model.fit(X, y).decision_function(X)

    expected = np.mean([scores(each, False) for each in averaged], axis=0)
    assert_allclose(scores(passes, True), expected, atol=1e-5)
