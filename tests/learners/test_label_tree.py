"""`LabelTree`, and `Text(idf=True)`."""

import _thread
import os
import pickle
import threading
import time
import zlib

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import label_tree as twin
from reference.svm import svm
from scipy import sparse

import leveret as lv


def catalogue(labels, seed=0):
    draws = np.random.default_rng(seed).integers(300, size=(len(labels), 3)).tolist()
    texts = [
        f"g{label // 50} s{label // 5} own{label if a % 4 else a} n{b} n{c}"
        for label, (a, b, c) in zip(labels.tolist(), draws, strict=True)
    ]
    return pa.table({"text": texts, "label": labels})


TRAIN, TEST = catalogue(np.arange(15_000) % 3000), catalogue(np.arange(3000), 1)
MODEL = lv.LabelTree().fit(TRAIN, "label")


def content(model, folder):
    model.save(folder / "model")
    return (folder / "model").read_bytes()


def test_one_label_per_row():
    answers, result = MODEL.predict(TEST), MODEL.evaluate(TEST, "label")
    accuracy = (answers == TEST["label"].to_numpy()).mean()
    assert accuracy > 0.7
    assert result.accuracy == result.precision_at_k[1] == pytest.approx(accuracy)
    assert MODEL.score(TEST, "label") == pytest.approx(accuracy)
    labels, chances = MODEL.top_k(TEST, 5, return_scores=True)
    assert_array_equal(labels[:, 0], answers)
    assert (np.diff(chances) <= 0).all()
    assert chances[:, 0].mean() == pytest.approx(accuracy, abs=0.06)
    assert sorted(MODEL.top_k(TEST[:1], 10**6)[0]) == list(range(3000))
    assert (MODEL.rows_learned_, MODEL.top_k(TEST[:0], 2).shape) == (15_000, (0, 2))


def test_lists_of_labels():
    def sets(table):
        return [
            [f"l{label}", f"g{label // 50}", f"l{label}"] for label in table["label"].to_pylist()
        ]

    model = lv.LabelTree(exclude=["label"]).fit(TRAIN, sets(TRAIN))
    assert set(model.predict({"text": "g1 s10 own51 n3 n4"})[0]) == {"l51", "g1"}
    assert model.score(TEST, sets(TEST)) > 0.8
    assert model.set_params(threshold=1).predict(TEST[:1]) in ([[]], [["g0"]])
    assert lv.LabelTree().fit(["oak", "elm"], [[1], [2]]).top_k(["elm"], 1).tolist() == [[2]]
    assert isinstance(lv.LabelTree().fit(["oak", "elm"], [[1], [2]]).predict(["elm"]), list)


def test_threads_batches_and_the_budget_have_no_say(tmp_path, monkeypatch):
    spool = tmp_path / "spool"
    spool.mkdir()
    monkeypatch.setenv("TMPDIR", str(spool))
    expected = content(MODEL, tmp_path)
    for model in (lv.LabelTree(threads=1), lv.LabelTree(threads=5, memory_budget=10_000)):
        assert content(model.fit(TRAIN.to_batches(777), "label"), tmp_path) == expected
    assert not os.listdir(spool)
    spool.rmdir()
    with pytest.raises(OSError, match="spool"):
        lv.LabelTree(memory_budget=0).fit(TRAIN, "label")


def test_saving_and_pickling(tmp_path):
    whole = content(MODEL, tmp_path)
    for copy in (lv.load(tmp_path / "model"), pickle.loads(pickle.dumps(MODEL))):
        assert content(copy, tmp_path) == whole
        assert_array_equal(
            copy.top_k(TEST, 3, return_scores=True), MODEL.top_k(TEST, 3, return_scores=True)
        )


@given(st.data())
def test_a_damaged_tree_is_refused_or_answers(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("damaged")
    body = bytearray(content(SMALL, folder)[:-4])
    start = 16 + int.from_bytes(body[12:16], "little")
    body[data.draw(st.integers(start, min(start + 1800, len(body) - 1)))] ^= data.draw(
        st.integers(1, 255)
    )
    (folder / "model").write_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
    try:
        model = lv.load(folder / "model")
    except lv.ModelFileError:
        return
    assert sorted(model.top_k(MATRIX[:1], 400)[0]) == list(range(400))


MATRIX = sparse.random(1200, 300, 0.03, "csr", random_state=0) + sparse.eye(1200, 300)
SMALL = lv.LabelTree().fit(MATRIX, np.arange(1200) % 400)


def test_the_beam_search_is_the_twins(tmp_path):
    labels = np.arange(6000) % 2500
    columns = np.column_stack([labels // 100, 25 + labels // 10, 300 + np.arange(6000) * 7 % 500])
    X = sparse.csr_matrix((np.ones(18_000), columns.ravel(), np.arange(0, 18_001, 3)))
    model = lv.LabelTree().fit(X, labels)
    tree, rows = twin.Tree(content(model, tmp_path)), X[:20] + 0.5 * X[777:797]
    assert max(len(node.biases) for node in tree.nodes) <= 128 < len(tree.labels) / 16
    for row, best in zip(rows, model.top_k(rows, 30), strict=True):
        found = tree.search(dict(zip(row.indices.tolist(), row.data, strict=True)))
        expected = sorted(found.values(), reverse=True)[:30]
        assert_allclose([found[label] for label in best], expected, atol=1e-4)


cells = st.lists(st.sampled_from([0.0, 0.0, 1.0, -2.0, 0.5]), min_size=4, max_size=4)


@given(st.lists(st.tuples(cells, st.sets(st.integers(0, 19), max_size=3)), max_size=8))
def test_the_solver_is_the_twins(tmp_path_factory, given_rows):
    X, sets = zip(([1.0, 0, 0, 0], {0, 19}), *given_rows, strict=True)
    model = lv.LabelTree(classes=range(20), passes=300).fit(
        sparse.csr_matrix(np.array(X)), list(sets)
    )
    tree = twin.Tree(content(model, tmp_path_factory.mktemp("solver")))
    assert tree.gain == pytest.approx(1 / np.mean([n for n in np.linalg.norm(X, axis=1) if n]))
    rows = [{at: tree.gain * x for at, x in enumerate(row)} for row in X]
    for label in (0, 5, 19):
        weights, bias = svm(rows, [1 if label in own else -1 for own in sets], 1.0)
        (node,) = tree.nodes
        ours = [node.weights.get(at, {}).get(label, 0) for at in range(4)]
        assert_allclose(
            [*ours, node.biases[label]], [*map(weights.get, range(4)), bias], atol=0.025
        )


def test_tables_arrays_streams_and_text_files(tmp_path):
    x = np.random.default_rng(0).uniform(1900, 2000, 3000)
    y = abs(x - 1950) < 25
    for X in (pa.table({"year": x}), x[:, None]):
        assert lv.LabelTree().fit(X, y).score(X, y) > 0.9
    assert lv.LabelTree().fit(iter(TRAIN.to_batches(999)), "label").score(TEST, "label") > 0.7
    (tmp_path / "rows.vw").write_text("0,2 | oak oak\n1 | elm\n| fig\n" * 9)
    with pytest.warns(UserWarning, match="9 examples had no label"):
        model = lv.LabelTree().fit(lv.read_vw(tmp_path / "rows.vw"))
    assert [sorted(own) for own in model.predict(lv.read_vw(tmp_path / "rows.vw"))[:2]] == [
        [0, 2],
        [1],
    ]


def test_weights_count():
    for weights, winner in (([9, 1], "a"), ([1, 9], "b")):
        assert lv.LabelTree().fit(["same"] * 2, ["a", "b"], weights).predict(["same"]) == [winner]


def test_explain_names_the_telling_word():
    parts = MODEL.explain({"text": "g1 s10 own51 n3 n4"}).to_pydict()
    assert parts["feature"][np.argmax(parts["contribution"])] == "text^own51"


def test_what_a_tree_cannot_do():
    for attempt in (
        lambda: MODEL.partial_fit,
        lambda: lv.merge([MODEL, MODEL]),
        lambda: MODEL.increment(MODEL),
    ):
        with pytest.raises(TypeError, match="grown from all rows at once"):
            attempt()
    with pytest.raises(TypeError, match="has its own"):
        lv.LabelTree(lv.Linear()).fit(TRAIN, "label")


def test_ctrl_c_stops_the_growing():
    model, started = lv.LabelTree(passes=10**6), time.monotonic()
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(TRAIN, "label")
    assert time.monotonic() - started < 30
    assert not model.__sklearn_is_fitted__()


def test_too_many_classes_point_to_the_tree():
    with pytest.raises(ValueError, match="LabelTree"):
        lv.OneAgainstAll(classes=range(300_000)).fit([[1.0]], [0])


texts = st.lists(st.sampled_from(["oak", "elm", "fig", "yew"]), min_size=1, max_size=5).map(
    " ".join
)


@given(st.lists(texts, min_size=1, max_size=9), texts)
def test_idf_is_the_twins(known, text):
    model = lv.Regressor(features={"text": lv.Text(idf=True)}).fit(known, [1.0] * len(known))
    values = {}
    for part in pickle.loads(pickle.dumps(model)).explain([text]).to_pylist():
        values[part["feature"]] = values.get(part["feature"], 0) + part["value"]
    expected = {f"text^{word}": value for word, value in twin.tf_idf(known, text).items()}
    assert values == pytest.approx(expected | {"Constant": 1}, abs=1e-5)


def test_a_tree_of_single_labels_is_measured_as_any_classifier():
    model = lv.LabelTree().fit(["oak acorn", "elm leaf", "fig fruit"], ["oak", "elm", "fig"])
    rows, truth = ["acorn", "leaf", "fruit", "fruit", "leaf"], ["oak", "elm", "fig", "oak", "yew"]
    result = model.evaluate(rows, truth, [1, 1, 1, 2, 1])
    assert result.confusions.to_pylist() == [
        {"true": "oak", "predicted": "fig", "weight": 2},
        {"true": "yew", "predicted": "elm", "weight": 1},
    ]
    assert result.per_class["recall"].to_pylist() == [1, 1, 1 / 3, 0]
    assert result.coverage.to_pylist()[-1]["accuracy"] == result.accuracy == 0.5
    lowest = model.top_k(rows, 1, return_scores=True)[1].min()
    assert result.coverage.to_pylist()[-1]["threshold"] == lowest
    assert result.top_k_accuracy[3] == 5 / 6
    assert not hasattr(model.evaluate(rows[:1], [["oak", "elm"]]), "confusions")


def test_a_tree_keeps_names_also_in_its_file(tmp_path):
    rows = ["oak acorn", "elm leaf", "fig fruit", "acorn cup"]
    model = lv.LabelTree(keep_names=True).fit(rows, ["oak", "elm", "fig", "oak"])
    model.save(tmp_path / "tree")
    for each in (model, lv.load(tmp_path / "tree")):
        assert each.top_features("oak", 1)["feature"][0].as_py().endswith("acorn")


def test_a_tree_that_may_not_shuffle_warns_of_sorted_rows():
    rows, labels = [f"w{at % 7} v{at // 200}" for at in range(600)], np.arange(600) // 200
    with pytest.warns(UserWarning, match="long runs of one class"):
        in_order = lv.LabelTree(shuffle=False).fit(rows, labels)
    both = [
        each.top_k(rows, 2, return_scores=True)[1]
        for each in (in_order, lv.LabelTree().fit(rows, labels))
    ]
    assert (both[0] != both[1]).any()
