import copy
import pickle

import numpy as np
import pytest
import reference as ref
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse

import leveret as lv
from leveret._estimators.loading import merge_estimators

WIDTH = 5
PROBE = np.eye(WIDTH + 1, WIDTH)
MODES = [
    {},
    {"l1": 0.01, "l2": 0.05},
    {"loss": "logistic", "initial_t": 0.0},
    {"adaptive": False, "learning_rate": 0.3},
    {"normalized": False, "learning_rate": 0.3},
    {"adaptive": False, "normalized": False, "invariant": False, "learning_rate": 0.01},
]


def sample(seed, classes, count=12):
    """Sparse rows whose scale differs from sample to sample."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, WIDTH)) * (random.random((count, WIDTH)) < 0.5)
    labels = np.resize(classes, count)
    return sparse.csr_array(rows * random.uniform(0.3, 3), dtype=np.float32), labels


def teach(twin, rows, labels):
    for row, label in zip(rows.toarray().tolist(), labels.tolist(), strict=True):
        twin.learn(ref.encode_dense_row(row, label))
    return twin


@given(
    seed=st.integers(0, 10**6),
    mode=st.sampled_from(MODES),
    with_base=st.booleans(),
    class_sets=st.lists(st.sampled_from([[0, 1, 2], [2, 1, 0], [3, 1, 2]]), min_size=2, max_size=3),
)
def test_merging_and_training_on_equal_the_twin(seed, mode, with_base, class_sets):
    base = lv.OneAgainstAll(lv.Linear(**mode))
    twin_base = ref.new_model(ref.Options(reduction="oaa", **mode))
    if with_base:
        base.partial_fit(*sample(seed, [1, 0, 2]))
        teach(twin_base, *sample(seed, [1, 0, 2]))
    samples = [sample(seed + 1 + at, classes) for at, classes in enumerate(class_sets)]
    twins = [teach(twin_base.copy(), *each) for each in samples]
    merged = lv.merge([copy.deepcopy(base).partial_fit(*each) for each in samples], base)
    twin = ref.merge(twins, twin_base)
    for _ in range(2):
        assume(min(each.closest_call for each in [twin, *twins]) > 1e-4)
        expected = [twin.predict(ref.encode_dense_row(row)) for row in PROBE.tolist()]
        scores = np.array([each.scores for each in expected])[:, np.argsort(expected[0].classes)]
        np.testing.assert_allclose(merged.decision_function(PROBE), scores, rtol=2e-3, atol=2e-3)
        merged.partial_fit(*sample(seed + 9, [0, 1, 2]))
        teach(twin, *sample(seed + 9, [0, 1, 2]))


@given(seed=st.integers(0, 10**6), mode=st.sampled_from([m for m in MODES if "loss" not in m]))
def test_in_rounds_one_value_is_merged_by_importance_as_by_the_twin(seed, mode):
    first, *others = (sample(seed + at, [1, -1, -1], 6 + 5 * at) for at in range(3))
    base = lv.Regressor(lv.Linear(**mode), target_scale=1).partial_fit(*first)
    twin_base = teach(ref.new_model(ref.Options(**mode)), *first)
    parts = [copy.deepcopy(base).partial_fit(*each) for each in others]
    twin = ref.merge([teach(twin_base.copy(), *each) for each in others], twin_base, True)
    assume(twin.closest_call > 1e-4)
    expected = [twin.predict(ref.encode_dense_row(row)).scores[0] for row in PROBE.tolist()]
    found = merge_estimators(parts, base, in_rounds=True).decision_function(PROBE)
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)


def table(seed, rows=60):
    random = np.random.default_rng(seed)
    kinds = random.integers(3, size=rows)
    return {
        "text": [f"k{kind} w{random.integers(40)}" for kind in kinds],
        "size": random.random(rows) * (1 + seed),
        "label": kinds,
        "flag": kinds == seed % 3,
        "visit": np.arange(rows) // 3,
    }


FEATURES = {"features": ["text", "size"], "keep_names": True}
ESTIMATORS = [
    pytest.param(lv.OneAgainstAll(lv.Linear(l1=1e-3, l2=1e-2), **FEATURES), "label", id="oaa"),
    pytest.param(
        lv.WeightedOneAgainstAll(lv.Costing(n_estimators=7), **FEATURES), "label", id="woaa"
    ),
    pytest.param(lv.BinaryClassifier(**FEATURES), "flag", id="binary"),
    pytest.param(lv.Regressor(lv.Linear(adaptive=False), **FEATURES), "label", id="regression"),
    pytest.param(lv.CostSensitiveOneAgainstAll(**FEATURES), "label", id="csoaa"),
    pytest.param(lv.WeightedAllPairs(**FEATURES), "label", id="wap"),
    pytest.param(lv.CandidateRanker(group="visit", **FEATURES), "label", id="ranker"),
]


def trained_on(model, seed, y):
    return copy.deepcopy(model).partial_fit(table(seed), y)


@pytest.mark.parametrize(("estimator", "y"), ESTIMATORS)
@pytest.mark.parametrize("rows", [60, 15_000])
def test_merging_one_model_changes_nothing(estimator, y, rows):
    base = copy.deepcopy(estimator).partial_fit(table(0, rows), y)
    part = trained_on(base, 1, y)
    for merged in (
        lv.merge([part]),
        lv.merge([part], base),
        lv.merge([part.increment(base)], base),
    ):
        if rows > 60:  # or else the part has revised the curves of its base
            assert (
                merged._trained.backend.model.to_bytes() == part._trained.backend.model.to_bytes()
            )
        scores = [trained_on(each, 2, y).decision_function(table(3)) for each in (merged, part)]
        np.testing.assert_allclose(*scores, atol=1e-5)


@pytest.mark.parametrize(("estimator", "y"), ESTIMATORS)
def test_order_does_not_matter_and_increments_equal_models(estimator, y):
    base = trained_on(estimator, 0, y)
    parts = [trained_on(base, seed, y) for seed in (1, 2, 3)]
    increments = pickle.loads(pickle.dumps([part.increment(base) for part in parts]))
    merged, backwards, light = (lv.merge(each, base) for each in (parts, parts[::-1], increments))
    scores = merged.decision_function(table(4))
    np.testing.assert_allclose(backwards.decision_function(table(4)), scores, atol=1e-5)
    np.testing.assert_array_equal(light.decision_function(table(4)), scores)
    assert merged.rows_learned_ == 4 * base.rows_learned_


def test_binary_models_agree_whichever_class_they_met_first():
    first = lv.BinaryClassifier().partial_fit(["spam offer", "ham lunch"] * 9, ["bad", "good"] * 9)
    second = lv.BinaryClassifier().partial_fit(["ham tea", "spam prize"] * 9, ["good", "bad"] * 9)
    for parts in ([first, second], [second, first]):
        assert (
            lv.merge(parts).predict(["offer", "prize", "lunch", "tea"]).tolist()
            == ["bad"] * 2 + ["good"] * 2
        )


def test_names_and_calibration_come_from_all_parts():
    noisy = lv.OneAgainstAll(keep_names=True).partial_fit(
        ["oak"] * 400, np.random.default_rng(0).integers(3, size=400)
    )
    sure = lv.OneAgainstAll(keep_names=True).partial_fit(
        ["elm", "fig", "yew"] * 133, [0, 1, 2] * 133
    )
    merged = lv.merge([noisy, sure])
    assert {"text^oak", "text^elm"} <= set(merged.top_features(0)["feature"].to_pylist())

    def confidence(model):
        return model.predict_proba(["elm"])[0, 0]

    assert confidence(noisy) < confidence(merged) < confidence(sure)


def test_an_increment_follows_the_rows_touched():
    base = lv.OneAgainstAll().partial_fit([f"w{n}" for n in range(50_000)], np.arange(50_000) % 3)
    part = copy.deepcopy(base).partial_fit(["w1 new"], [2])
    assert 100 * len(pickle.dumps(part.increment(base))) < len(pickle.dumps(part))
    with pytest.raises(ValueError, match="base is not the model"):
        lv.merge([part.increment(base)])


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (lv.OneAgainstAll(bits=10), "bits"),
        (lv.OneAgainstAll(lv.Linear(learning_rate=0.1)), "learning_rate: 0.5 and 0.1"),
        (lv.OneAgainstAll(lv.Costing()), "costing"),
        (lv.OneAgainstAll(features={"text": lv.Text(ngrams=2)}), "features"),
        (lv.OneAgainstAll(classes=[0, 1, 2, 7]), "classes"),
        (lv.WeightedOneAgainstAll(), "reduction"),
    ],
)
def test_other_options_are_refused_by_name(other, named):
    texts, labels = ["a", "b", "c"], [0, 1, 2]
    with pytest.raises(ValueError, match=f"differ in {named}"):
        lv.merge([lv.OneAgainstAll(classes=labels).fit(texts, labels), other.fit(texts, labels)])


def test_a_base_is_known_by_its_content():
    def learned(words, labels, start=None):
        return (copy.deepcopy(start) or lv.OneAgainstAll()).partial_fit(words, labels)

    base = learned(["oak", "elm"], [1, 2])
    part = learned(["fig"], [1], base)
    assert lv.merge([part.increment(base)], copy.deepcopy(base)).rows_learned_ == 3
    with pytest.raises(ValueError, match="base is not the model"):
        lv.merge([part.increment(base)], learned(["oak", "elm"], [1, 1]))
    with pytest.raises(ValueError, match="base is not the model"):
        lv.merge([part], learned(["ash", "yew"], [1, 2]))


def test_default_models_merge_though_their_bits_differ():
    def fitted(first, count, **keywords):
        names = [f"name{number}" for number in range(first, first + count)]
        return lv.OneAgainstAll(**keywords).fit(names, names)

    merged = lv.merge([fitted(0, 85), fitted(40, 86)])
    assert merged.predict(merged.classes_.tolist()).tolist() == merged.classes_.tolist()
    with pytest.raises(ValueError, match="differ in bits"):
        lv.merge([fitted(0, 85), fitted(0, 85, bits=21)])
