"""Compact models, file objects, exported weights, and explanations by word."""

import io
import pickle
import re

import numpy as np
import pyarrow as pa
import pytest
from estimator_support import COSTS, FEATURES, orchard
from hypothesis import given
from hypothesis import strategies as st
from reference.pruned import linear_weights

import leveret as lv

TABLE = orchard(400)


def content(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def prose(rows, seed):
    """Zipf's law, with a few words per class that come more often."""
    random = np.random.default_rng(seed)
    labels = random.integers(20, size=rows)
    words = np.where(
        random.random((rows, 12)) < 0.15,
        labels[:, None] * 30 + random.integers(30, size=(rows, 12)),
        random.zipf(1.2, (rows, 12)),
    )
    return pa.table({"text": [" ".join(f"w{word}" for word in row) for row in words], "y": labels})


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lv.OneAgainstAll(), "fruit"),
        (lv.OneAgainstAll(lv.Linear(l1=1e-5, l2=1e-4)), "fruit"),
        (lv.OneAgainstAll(lv.Network(300)), "fruit"),
        (lv.WeightedOneAgainstAll(lv.Costing(n_estimators=100)), "fruit"),
        (lv.BinaryClassifier(), "red"),
        (lv.MultiLabel(), "fruit"),
        (lv.Regressor(), "price"),
        (lv.CostSensitiveOneAgainstAll(), COSTS),
        (lv.WeightedAllPairs(), COSTS),
        (lv.CandidateRanker(group="basket"), "price"),
        (lv.CandidateRanker(lv.Network(9), group="basket"), "price"),
    ],
    ids=repr,
)
def test_every_estimator_keeps_its_scores_and_stops_learning(model, y):
    before = content(model.set_params(features=FEATURES).fit(TABLE, y))
    small, scores = model.compact(), model.decision_function(TABLE)
    assert content(model) == before and len(content(small)) < len(before)
    np.testing.assert_allclose(
        small.decision_function(TABLE), scores, atol=0.02 * abs(scores).max()
    )
    parts = [own.explain(TABLE[:1]).sort_by("feature")["contribution"] for own in (small, model)]
    np.testing.assert_allclose(*parts, atol=0.02 * abs(scores).max())
    for revived in (
        lv.load(io.BytesIO(content(small))),
        pickle.loads(pickle.dumps(small)),
        small.compact(),
    ):
        assert (type(revived), revived.get_params()) == (type(model), model.get_params())
        np.testing.assert_array_equal(
            revived.decision_function(TABLE), small.decision_function(TABLE)
        )
    with pytest.raises(ValueError, match="only predicts"):
        small.partial_fit(TABLE, y)
    with pytest.raises(ValueError, match="only predicts"):
        lv.merge([small, small])


@pytest.mark.parametrize(
    "model",
    [lv.OneAgainstAll(), lv.OneAgainstAll(lv.Network(16), passes=2), lv.LabelTree()],
    ids=repr,
)
def test_a_size_is_met_or_the_smallest_is_named(model):
    model, unseen = model.fit(prose(20_000, 0), "y"), prose(4000, 1)
    whole, most = model.evaluate(unseen, "y"), len(content(model)) // 8
    small = model.compact(most)
    result = small.evaluate(unseen, "y")
    assert 0.9 * most < len(content(small)) <= most and result.accuracy > whole.accuracy - 0.01
    assert not result.calibration_error > whole.calibration_error + 0.02
    with pytest.raises(ValueError, match="smallest size") as caught:
        model.compact(100)
    smallest = int(re.findall(r"\d+", str(caught.value))[-1])
    assert len(content(model.compact(smallest))) == smallest
    with pytest.raises(ValueError, match="smallest size"):
        model.compact(smallest - 1)


def test_small_weights_of_large_numbers_and_a_large_intercept_survive():
    rows = prose(20_000, 0).append_column("area", [np.random.default_rng(0).random(20_000) * 1e9])
    prices = 1e6 + rows["area"].to_numpy() / 1e6
    model = lv.Regressor(exclude=["y"], overrides={"text": lv.Category()}).fit(rows, prices)
    assert model.compact(10_000).score(rows, prices) > 0.99
    plain = lv.BinaryClassifier(lv.Linear(), exclude=["y"], passes=2).fit(rows, prices > 1e6 + 500)
    assert plain.compact(20_000).score(rows, prices > 1e6 + 500) > 0.9


@given(st.integers(2, 600), st.integers(1, 32), st.floats(0.3, 1), st.integers(0, 9))
def test_the_file_has_the_weights_that_score(classes, bits, share, seed):
    labels = np.random.default_rng(seed).integers(classes, size=150)
    texts = [f"w{label} r{row % 40}" for row, label in enumerate(labels)]
    model = lv.OneAgainstAll(lv.Linear(), bits=bits, passes=1, features={"text": lv.Text()}).fit(
        texts, labels
    )
    full, least = len(content(model.compact(10**9))), 0
    try:
        model.compact(0)
    except ValueError as error:
        least = int(re.findall(r"\d+", str(error))[-1])
    small = model.compact(int(least + share * (full - least)))

    def exported(own):
        table = own.weights().to_pydict()
        positions = own.classes_.searchsorted(table["label"]).tolist()
        return dict(zip(zip(table["slot"], positions, strict=True), table["weight"], strict=True))

    stored, whole = linear_weights(content(small)), exported(model)
    assert stored == exported(small)
    assert all(
        abs(weight - whole[key]) <= max(map(abs, whole.values())) / 120
        for key, weight in list(stored.items())[::37]
    )
    parts = small.explain(texts[:1], labels[0])["contribution"].to_numpy().sum()
    scores = small._predict(texts[:1], "scores").values[0]
    assert parts == pytest.approx(scores[small.classes_.searchsorted(labels[0])], abs=1e-4)


def test_damage_is_found():
    damaged = bytearray(content(lv.OneAgainstAll().fit(TABLE, "fruit").compact()))
    damaged[-40] ^= 1
    with pytest.raises(lv.ModelFileError, match="checksum"):
        lv.load(io.BytesIO(damaged))


def test_file_objects(tmp_path):
    class Trickle(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += bytes(data[:1000])
            return min(len(data), 1000)

    model, trickle = lv.OneAgainstAll().fit(TABLE, "fruit"), Trickle()
    model.save(tmp_path / "m")
    model.save(trickle)
    assert trickle.taken == (tmp_path / "m").read_bytes()
    with (tmp_path / "m").open() as text, pytest.raises(TypeError, match="'rb'"):
        lv.load(text)
    with pytest.raises(TypeError, match="'wb'"):
        model.save(io.StringIO())


def test_weights_are_those_of_explain():
    model = lv.OneAgainstAll(keep_names=True).fit(["oak tree", "elm tree"], ["a", "b"])
    exported = {
        (own["feature"], own["label"]): own["weight"] for own in model.weights().to_pylist()
    }
    for part in model.explain(["oak tree"], "b").to_pylist():
        assert exported[part["feature"], "b"] == part["weight"]
    nameless = lv.Regressor(target_scale=1).fit(["oak"], [1.0]).weights()
    assert (
        nameless.column_names == ["feature", "slot", "weight"]
        and nameless["feature"].null_count == 2
    )
    with pytest.raises(TypeError, match="only for linear"):
        lv.Regressor(lv.Network(2)).fit(["oak"], [1.0]).weights()


@pytest.mark.parametrize(
    "spec", [None, lv.Text(3), lv.Text(2, (3, 5)), lv.Text(0, 1), lv.Text(1, 4, idf=True)]
)
@pytest.mark.parametrize("kind", [lv.OneAgainstAll, lv.LabelTree])
def test_explain_by_word(kind, spec):
    rows = {"a^b": ["My card, my café!", "refund the fee"], "plan": ["x", "y"]}
    model = kind(features={"a^b": spec, "plan": lv.Category()}).fit(rows, [1, 2])
    row = {name: cells[0] for name, cells in rows.items()}
    words, parts = model.explain(row, by="word"), model.explain(row)
    assert sorted(words["feature"].to_pylist()) == [
        "Constant",
        "a^b^café",
        "a^b^card",
        "a^b^my",
        "plan^x",
    ]
    assert words["contribution"].to_numpy().sum() == pytest.approx(
        parts["contribution"].to_numpy().sum(), abs=1e-5
    )
