"""Inputs that go wrong in Vowpal Wabbit. Figures are its own, where it avoids the fault."""

import numpy as np
import pytest
from estimator_support import COSTS, FEATURES, assert_close, one_pass, orchard
from numpy.testing import assert_array_equal

import leveret as lv

TREES = "1 | oak\n2 | elm\n3 | fig\n"


@pytest.fixture
def vw(tmp_path):
    def write(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.vw"
        path.write_text(text)
        return lv.read_vw(path)

    return write


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        model.save(tmp_path / "model")
        return lv.load(tmp_path / "model")

    return save_and_load


@pytest.mark.parametrize("ids", [(0, 1, 2), (1, 2, 3), (7, 8, 9)])
def test_candidate_identifiers_do_not_matter(vw, ids):
    block = "shared |u cold\n{}:1 |a tea\n{}:0 |a soup\n{}:2 |a ice\n\n".format(*ids)
    test = vw("shared |u cold\n{} |a tea\n{} |a soup\n{} |a ice\n".format(*ids))
    model = lv.CandidateRanker(interactions=[("u", "a")], cost_scale=1).partial_fit(vw(block * 2))
    assert_close(-model.decision_function(test), [1.081763, 0.296078, 1.327299])
    assert (model.rank(test).tolist(), model.progressive_loss_) == ([2, 1, 3], 0.5)


def test_classes_from_zero_survive_saving(vw, reloaded):
    model = reloaded(lv.OneAgainstAll().fit(vw("0 | oak\n1 | elm\n2 | fig\n" * 5)))
    assert model.predict(vw("| oak\n| elm\n| fig\n")).tolist() == [0, 1, 2]


def test_passes_equal_repeated_data(vw):
    text, learner = "1 | oak\n2 | elm\n", lv.Linear("logistic")
    passes = lv.OneAgainstAll(learner, passes=3, shuffle=False).fit(vw(text))
    repeated = lv.OneAgainstAll(learner).partial_fit(vw(text * 3))
    assert_array_equal(passes.decision_function(vw(text)), repeated.decision_function(vw(text)))


def test_a_cost_per_class(vw):
    model = lv.CostSensitiveOneAgainstAll(cost_scale=1).partial_fit(vw("1:2 2:0 3:1 | oak\n"))
    assert_close(model.predict_costs(vw("| oak\n")), [[0.595623, 0, 0.506931]])


def test_several_costs_on_a_candidate_are_refused(vw):
    with pytest.raises(lv.DataError, match=r"(line |:)1\b.*csoaa"):
        lv.CandidateRanker().fit(vw("1:0 2:1 3:2 |a tea\n"))


def test_weights_by_name(vw, reloaded):
    def weight_of_oak(model, label):
        return {row["feature"]: row["weight"] for row in model.top_features(label).to_pylist()}[
            "oak"
        ]

    model = reloaded(lv.OneAgainstAll(classes=[1, 2, 3], keep_names=True).partial_fit(vw(TREES)))
    # With the constant as a second feature, oak has half of the first score.
    first_score = lv.OneAgainstAll(classes=[1, 2, 3]).partial_fit(vw("1 | oak\n"))
    expected = first_score.decision_function(vw("| oak\n"))[0] / 2
    assert_close([weight_of_oak(model, label) for label in (1, 2, 3)], expected)
    longer = reloaded(lv.OneAgainstAll(keep_names=True, passes=3).fit(vw(TREES)))
    assert longer.top_features(2, k=1)["feature"].to_pylist() == ["elm"]


def test_text_is_only_text():
    row = {"note": ["meet 9:30 a|b\tc\nd"]}
    model = lv.Regressor(features={"note": lv.Text()}).fit(row, [1])
    found = {part["feature"]: part["value"] for part in model.explain(row).to_pylist()}
    words = {f"note^{word}": 1 for word in ("meet", "9", "30", "a", "b", "c", "d", "|")}
    assert (found, model.rows_learned_) == (words | {"Constant": 1}, 1)


@pytest.mark.parametrize(
    "model",
    [
        lv.CostSensitiveOneAgainstAll(),
        lv.WeightedAllPairs(),
        *[
            lv.CandidateRanker(group="basket", method=method)
            for method in ("regression", "classifier", "pairs")
        ],
    ],
    ids=repr,
)
def test_the_unit_of_cost_does_not_matter(model):
    table, model = orchard(400), model.set_params(features=FEATURES[1:])
    costs = np.column_stack([table[name] for name in COSTS])
    costs = costs[:, 0] if isinstance(model, lv.CandidateRanker) else costs

    def agreement(scale):
        model.set_params(cost_scale=scale)
        first, second = (model.fit(table, costs * unit).predict(table) for unit in (1, 100))
        return (first == second).mean()

    assert agreement("auto") == 1 > agreement(1)


def test_a_new_class_joins(reloaded):
    model = lv.OneAgainstAll().partial_fit(["oak", "fig"] * 5, ["nut", "pome"] * 5)
    for grown in (reloaded(model), model):
        grown.partial_fit(["elm"] * 9, ["key"] * 9)
        assert grown.classes_.tolist() == ["key", "nut", "pome"]
        assert grown.predict(["elm"]).tolist() == ["key"]


def test_a_new_class_is_refused_when_classes_are_given(reloaded):
    for model in (
        lv.OneAgainstAll(classes=["nut", "pome"]).partial_fit(["oak"], ["nut"]),
        lv.OneAgainstAll().partial_fit(["oak"], ["nut"], classes=["nut", "pome"]),
    ):
        with pytest.raises(lv.DataError, match=r"row 1.*key"):
            reloaded(model).partial_fit(["oak", "elm"], ["nut", "key"])


def test_damaged_model_files(tmp_path):
    path = tmp_path / "model"
    one_pass().fit(["oak", "elm"], [1, 2]).save(path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 3):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(lv.ModelFileError):
                lv.load(path)


def test_labels_that_touch_the_bar(vw):
    with pytest.raises(lv.DataError, match=r"no example had a label.*touches the bar"):
        lv.OneAgainstAll().fit(vw("1| a\n2| b\n"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("1:0 |a tea\nshared |u cold\n2:1 |a ice\n", 2),
        ("1:0 |a tea\n2 |a ice\n", 1),
        ("1:0 |a tea\n\n1:inf |a ice\n", 3),
    ],
)
def test_bad_blocks(vw, text, line):
    with pytest.raises(lv.DataError, match=rf"(line |:){line}\b"):
        lv.CandidateRanker().fit(vw(text))


def test_a_class_listed_twice(vw):
    with pytest.raises(lv.DataError, match=r"(line |:)1\b.*twice"):
        lv.CostSensitiveOneAgainstAll().fit(vw("1:0 1:2 | a\n"))
    with pytest.raises(ValueError, match="twice"):
        lv.CostSensitiveOneAgainstAll(classes=["a", "a"]).fit([[1]], [[0, 1]])


def test_text_has_its_own_labels(vw, tmp_path):
    with pytest.raises(ValueError, match="own labels"):
        lv.OneAgainstAll().fit(vw(TREES), [1, 2, 3])
    with pytest.raises(FileNotFoundError):
        lv.read_vw(tmp_path / "absent.vw")
