"""Warnings about calls that go through, but not as they were meant."""

import pickle
import warnings

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error")

OLD = np.random.default_rng(0).integers(8, size=800)
SENTENCES = ["Where is my card?", "Please refund the fee, now."]


def rows_of(labels):
    return np.eye(10)[labels], labels


def messages(work):
    with warnings.catch_warnings(record=True, action="always") as caught:
        work()
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("learner", [None, SGDClassifier()], ids=["linear", "black box"])
@pytest.mark.parametrize("revived", [False, True])
@pytest.mark.parametrize(("new", "calls"), [([8] * 60, 1), ([8, 9] * 65, 1), ([8] * 100, 20)])
def test_a_few_new_classes_on_their_own(learner, revived, new, calls):
    model = lv.OneAgainstAll(learner).fit(*rows_of(OLD))
    model = pickle.loads(pickle.dumps(model)) if revived else model
    said = messages(
        lambda: [model.partial_fit(*rows_of(y)) for y in np.split(np.array(new), calls)]
    )
    assert len(said) == 1 and "replay old rows" in said[0]


def test_replay_and_skewed_streams_are_fine():
    random = np.random.default_rng(1)
    replayed = random.permutation([*OLD[:240], *[8] * 60])
    lv.OneAgainstAll().fit(*rows_of(OLD)).partial_fit(*rows_of(replayed))
    model = lv.OneAgainstAll()
    for labels in np.split(random.choice(3, 3000, p=[0.97, 0.02, 0.01]), 100):
        model = pickle.loads(pickle.dumps(model.partial_fit(*rows_of(labels))))


def test_sorted_labels_under_a_cost_matrix_are_reported_once():
    model = lv.CostSensitiveOneAgainstAll(classes=range(8))
    said = messages(lambda: [model.partial_fit(*rows_of(np.sort(OLD))) for _ in range(2)])
    assert len(said) == 1 and "long runs" in said[0]


def test_classes_in_the_place_of_weights():
    X = [[0.0], [1.0]]
    for given in ([0, 1], np.array([1, 0])):
        with pytest.warns(UserWarning, match="looks like the classes"):
            lv.OneAgainstAll().partial_fit(X, [0, 1], given)
    with pytest.warns(UserWarning, match="looks like the classes"):
        lv.OneAgainstAll().partial_fit({"x": [0, 1], "y": [2, 2]}, "y", [1, 2])
    for y, given in (([0, 1], [0, 1, 2]), (["a", "b"], ["a", "b"])):
        with pytest.raises(lv.DataError, match="classes="):
            lv.OneAgainstAll().partial_fit(X, y, given)
    lv.OneAgainstAll().partial_fit(X, [0, 1], sample_weight=[0, 1])
    lv.OneAgainstAll().partial_fit(X, [0, 1], [1, 2])
    lv.Regressor().partial_fit(X, [1, 2], [1, 2])


@pytest.mark.parametrize("learner", [None, SGDClassifier()], ids=["linear", "black box"])
@pytest.mark.parametrize("spec", [None, lv.Text(), lv.Text(ngrams=2)])
def test_raw_sentences_as_vw_text(learner, spec, tmp_path):
    model = lv.OneAgainstAll(learner, features={"text": spec}).fit(SENTENCES, [1, 2])
    (tmp_path / "raw.vw").write_text(f"1 |text {SENTENCES[0]}\n2 |text {SENTENCES[1]}\n")
    for use in (model.predict, model.evaluate, model.partial_fit):
        with warnings.catch_warnings(record=True, action="always") as caught:
            use(lv.read_vw(tmp_path / "raw.vw"))
        assert "taken as written" in str(caught[0].message)
    if spec != lv.Text(ngrams=2):
        (tmp_path / "words.vw").write_text("1 |text where is my card\n")
        assert model.predict(lv.read_vw(tmp_path / "words.vw")).tolist() == [1]


def test_control_characters_in_names_are_escaped():
    name = "a\x1b[2J\x07\u202e"
    with pytest.raises(lv.DataError) as caught:
        lv.Regressor().fit({name: [b"bytes"]}, [0])
    assert caught.value.column == name
    leak = messages(lambda: lv.OneAgainstAll().fit({name: OLD}, OLD))
    for text in (str(caught.value), *leak, repr(lv.Regressor(features=[name]))):
        assert text.isprintable() and r"a\x1b[2J\x07\u202e" in text
    assert leak
