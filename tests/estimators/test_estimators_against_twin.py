"""Tables, their VW text and the plain Python twin give the same models."""

import numpy as np
import pyarrow as pa
import pytest
import reference as ref
from estimator_support import FRUITS, as_in_vw, assert_close, cut, one_pass, orchard, twin_scores
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reference.calibration import Calibration
from reference.costing import draw
from reference.features import entries
from reference.priors import blank_scores
from scipy import sparse

import leveret as lv

words = st.lists(st.sampled_from(["oak", "elm", "fig", "née", "42"]), max_size=4).map(" ".join)
amounts = st.sampled_from([0.0, 0.5, -1.25, 3.0, 100.0])
cells = {
    "text": st.none() | words,
    "kind": st.sampled_from([None, "a", "B+", "7"]),
    "amount": st.none() | amounts,
    "vector": st.none() | st.lists(amounts, max_size=3),
}
SCHEMA = pa.schema(
    {"text": "string", "kind": "string", "amount": "double", "vector": pa.map_("int8", "float")}
)
SPECS = {"text": lv.Text(), "kind": lv.Category(), "amount": lv.Number(), "vector": lv.Vector()}
TWIN_SPECS = {name: getattr(ref, type(spec).__name__)() for name, spec in SPECS.items()}
costs = st.sampled_from([0.0, 0.25, 1.0, 3.0])
cost_rows = st.tuples(costs, st.none() | costs, st.none() | costs)
learners = st.fixed_dictionaries(
    {"loss": st.sampled_from(["squared", "logistic", "hinge"]), "l2": st.sampled_from([0, 1e-3])}
)


def labelled(labels):
    row = st.tuples(st.fixed_dictionaries(cells), labels, st.sampled_from([1.0, 0.5, 2.0]))
    return st.lists(row, min_size=1, max_size=12).map(
        lambda rows: [*map(list, zip(*rows, strict=True))]
    )


def table_of(rows):
    """Lists of one length would get curves, so the vector is a map from positions."""
    maps = [row | {"vector": list(enumerate(row["vector"] or ()))} for row in rows]
    return pa.Table.from_pylist(maps, SCHEMA)


def relative(weights):
    """A table's weights count relative to their mean, and those of VW text as they are."""
    return (np.float32(weights) / np.float32(np.mean(weights))).tolist()


def as_text(row):
    vector = " ".join(f"{at}:{x}" for at, x in enumerate(row["vector"] or ()))
    return (
        f"|text {row['text'] or ''} |kind {row['kind'] or ''} "
        f"|amount 0:{row['amount'] or 0} |vector {vector}"
    )


def text_file(folders, lines):
    path = folders.mktemp("text") / "data.vw"
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return lv.read_vw(path)


def trained_twin(rows, labels, weights, **options):
    twin = ref.new_model(ref.Options(**options))
    for row, label, weight in zip(rows, labels, weights, strict=True):
        twin.learn(ref.encode_row(row, TWIN_SPECS, label, weight))
    return twin, [ref.encode_row(row, TWIN_SPECS) for row in rows]


@pytest.mark.parametrize(
    ("kind", "reduction"), [(lv.OneAgainstAll, "oaa"), (lv.WeightedOneAgainstAll, "woaa")]
)
@given(labelled(st.integers(1, 4)), learners, st.sampled_from([None, (1, 2, 3, 4)]))
def test_one_against_all(tmp_path_factory, kind, reduction, data, rule, classes):
    rows, labels, weights = data
    table, data = table_of(rows), (rows, labels, relative(weights))
    text = text_file(
        tmp_path_factory, [f"{y} {w} {as_text(row)}" for row, y, w in zip(*data, strict=True)]
    )
    model = kind(lv.Linear(**rule), features=SPECS, classes=classes)
    scores = model.partial_fit(table, labels, weights).decision_function(table)
    from_text = kind(lv.Linear(**rule), classes=classes).partial_fit(text)
    assert_array_equal(from_text.decision_function(text), scores)
    assert_array_equal(model.decision_function(text), scores)
    twin, examples = trained_twin(*data, reduction=reduction, classes=classes, **rule)
    assert_close(scores, twin_scores(twin, examples), twin)


@given(labelled(st.integers(1, 3)), st.integers(0, 2**64 - 1), st.sampled_from(["oaa", "woaa"]))
def test_costing_with_class_weights_and_interactions(data, seed, reduction):
    table, terms = table_of(data[0]), (("kind", "text"), ("vector", "vector"))
    model = (lv.OneAgainstAll if reduction == "oaa" else lv.WeightedOneAgainstAll)(
        lv.Costing(n_estimators=3, max_weight=3),
        features=SPECS,
        interactions=terms,
        classes=[3, 1, 2],
        class_weight={2: 1.5},
        random_state=seed,
    ).partial_fit(table, *data[1:])
    twin, examples = trained_twin(
        *data,
        reduction=reduction,
        classes=(1, 2, 3),
        class_weights={2: 1.5},
        column_interactions=terms,
        costing_members=3,
        max_weight=3,
        seed=seed,
    )
    assert_close(model.decision_function(table), twin_scores(twin, examples), twin)


def test_costing_keeps_a_row_with_probability_weight_over_largest():
    # With a feature per row, a row's weight is above zero in just the members that kept it.
    count, weights = 3000, np.tile([1.0, 4.0, 10.0], 1000)
    table = {"id": [f"r{row}" for row in range(count)]}
    learner = lv.Costing(lv.Linear(learning_rate=1e-4), n_estimators=1)
    model = one_pass(lv.BinaryClassifier, learner, classes=[0, 1], random_state=3, bits=26)
    model.set_params(features={"id": lv.Category()})
    scores = model.fit(table, [1] * count, weights).decision_function(table)
    kept = scores > model.decision_function({"id": None})
    assert kept.tolist() == [draw(3, row, 0) < weights[row] / 10 for row in range(count)]
    np.testing.assert_allclose(kept.reshape(-1, 3).mean(axis=0), [0.1, 0.4, 1], atol=0.04)


@pytest.mark.parametrize("binary", [False, True])
@given(labelled(st.sampled_from([-1, 1])))
def test_one_output(binary, data):
    table = table_of(data[0])
    model = lv.BinaryClassifier(classes=[-1, 1]) if binary else lv.Regressor(target_scale=1)
    model.set_params(features=SPECS).partial_fit(table, *data[1:])
    twin, examples = trained_twin(
        *data[:2], relative(data[2]), reduction="binary" if binary else "regression"
    )
    expected = [twin.predict(example).scores[0] for example in examples]
    assert_close(model.decision_function(table), expected, twin)


@pytest.mark.parametrize(
    ("kind", "reduction", "sign"),
    [(lv.CostSensitiveOneAgainstAll, "csoaa", -1), (lv.WeightedAllPairs, "wap", 1)],
)
@given(labelled(cost_rows), st.sampled_from(["auto", 1, 2.5]))
def test_costs(tmp_path_factory, kind, reduction, sign, data, scale):
    rows, labels, _ = data
    table, classes = table_of(rows), (1, 2, 3)
    listed = [{at + 1: c for at, c in enumerate(row) if c is not None} for row in labels]
    heads = [" ".join(f"{name}:{cost}" for name, cost in row.items()) for row in listed]
    lines = [f"{head} {as_text(row)}" for head, row in zip(heads, rows, strict=True)]
    text = text_file(tmp_path_factory, lines)
    model = kind(features=SPECS, classes=classes, cost_scale=scale)
    scores = model.partial_fit(table, labels).decision_function(table)
    from_text = kind(classes=classes, cost_scale=scale).partial_fit(text)
    options = {"reduction": reduction, "classes": classes, "cost_scale": scale}
    if reduction == "wap" or scale != "auto":  # which for VW text measures no unit
        assert_array_equal(from_text.decision_function(text), scores)
    twin, examples = trained_twin(rows, listed, [1] * len(rows), **options)
    assert_close(scores, sign * twin_scores(twin, examples), twin)


candidates = st.lists(st.tuples(words, costs), min_size=1, max_size=4)


@pytest.mark.parametrize("method", ["regression", "classifier", "pairs"])
@given(
    st.lists(st.tuples(words, candidates), min_size=1, max_size=6),
    st.sampled_from(["auto", 1]),
    st.lists(st.integers(0, 24), max_size=4),
)
def test_candidates(tmp_path_factory, method, groups, scale, points):
    table = pa.Table.from_pylist(
        [
            {"visit": visit, "user": user, "item": item, "cost": cost}
            for visit, (user, offers) in enumerate(groups)
            for item, cost in offers
        ]
    )
    batches = cut(table, [min(point, len(table)) for point in points])
    shared = {"method": method, "cost_scale": scale, "shared": ["user"]}
    model = lv.CandidateRanker(group="visit", **shared).set_params(
        features={"user": lv.Text(), "item": lv.Text()}
    )
    scores = model.partial_fit(iter(batches), "cost").decision_function(iter(batches))

    lines = []
    for user, offers in groups:
        own = [f"{at}:{cost} |item {item}" for at, (item, cost) in enumerate(offers, start=1)]
        lines += [f"shared |user {user}", *own, ""]
    text = text_file(tmp_path_factory, lines)
    from_text = lv.CandidateRanker(interactions=[("user", "item")], **shared).partial_fit(text)
    if method != "regression" or scale == 1:
        assert_array_equal(from_text.decision_function(text), scores)
        assert_array_equal(from_text.rank(text), model.rank(table))

    options = ref.Options(
        f"ldf_{method}",
        cost_scale=scale,
        column_interactions=(("user", "item"),),
    )
    twin = ref.new_model(options)
    blocks = [
        ref.Block(
            [ref.encode_row({"item": i}, {"item": ref.Text()}, {1: cost}) for i, cost in offers],
            ref.encode_row({"user": user}, {"user": ref.Text()}),
        )
        for user, offers in groups
    ]
    for block in blocks:
        twin.learn(block)
    assert_close(-scores, [s for block in blocks for s in twin.predict(block).scores], twin)


@pytest.mark.parametrize(
    ("spec", "twin_spec"),
    [
        (None, ref.Undeclared()),
        (lv.Category(), ref.Category()),
        (lv.Text(3, lowercase=False), ref.Text(3, lowercase=False)),
        (lv.Text(2, (2, 4)), ref.Text(2, (2, 4))),
        (lv.Text(0, 3), ref.Text(0, (3, 3))),
        (lv.Text(1, (1, 3), across_words=True), ref.Text(1, (1, 3), across_words=True)),
    ],
)
@given(st.lists(st.text("aB7_ +|:\t\nÉΣİß漢字́🙂", max_size=40), min_size=1, max_size=5))
def test_any_string(spec, twin_spec, texts):
    labels = [row % 3 for row in range(len(texts))]
    model = lv.OneAgainstAll(as_in_vw(), features={"text": spec}, classes=[0, 1, 2])
    model.partial_fit(texts, labels)
    twin = ref.new_model(ref.Options("oaa", classes=(0, 1, 2)))
    examples = [
        ref.encode_row({"text": text}, {"text": twin_spec}, label)
        for text, label in zip(texts, labels, strict=True)
    ]
    for example in examples:
        twin.learn(example)
    expected = twin_scores(twin, examples)
    if spec != lv.Category():
        blanks = [len(entries(example, twin.options)) == 1 for example in examples]
        expected[blanks] = blank_scores(range(3), labels, blanks)
    assert_close(model.decision_function(texts), expected, twin)


@given(st.lists(st.tuples(amounts, amounts, st.just(np.nan) | amounts), min_size=1, max_size=9))
def test_a_sparse_matrix_is_the_default_namespace(rows):
    labels, twin = [row % 3 for row in range(len(rows))], ref.new_model("--oaa 3")
    matrix = sparse.csr_array(np.array(rows))
    model = lv.OneAgainstAll(classes=[0, 1, 2]).partial_fit(matrix, labels)
    examples = [ref.encode_dense_row(row, y) for row, y in zip(rows, labels, strict=True)]
    for example in examples:
        twin.learn(example)
    assert_close(model.decision_function(matrix), twin_scores(twin, examples), twin)


@pytest.mark.parametrize("rows", [5, 200, 2500])
def test_probabilities(rows):
    table, calibration = orchard(rows).select(["note", "colour"]), Calibration()
    noise = np.random.default_rng(0).random(rows) < 0.3
    labels = np.where(noise, "lime", orchard(rows)["fruit"]).tolist()
    weights = [1.0, *orchard(rows)["weight"].to_pylist()[1:]]
    model = lv.OneAgainstAll(classes=FRUITS)
    for ordinal, (label, weight) in enumerate(zip(labels, weights, strict=True)):
        row = table.slice(ordinal, 1)
        scores = model.decision_function(row)[0].tolist() if ordinal else [0.0] * 3
        calibration.observe(ordinal, weight, scores, FRUITS.index(label))
        model.partial_fit(row, [label], [weight] if ordinal else None)
    expected = calibration.probabilities(model.decision_function(table).tolist())
    np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-4)
