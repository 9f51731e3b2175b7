"""Labels as files hold them."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from data_support import EXPECTED, MODEL, NEW, TRAIN, saved
from numpy.testing import assert_array_equal

import leveret as lv

SETS = [["oak", "elm"], ["elm"], [], ["oak"], ["fig tree", "oak"], ["fig tree"]] * 20
TEXTS = [" ".join(labels) or "nothing" for labels in SETS]
CELLS = {
    "commas": ", ".join,
    "bars": "|".join,
    "semicolons": ";".join,
    "python": repr,
    "tuple": lambda labels: repr(tuple(labels)),
    "set": lambda labels: repr(set(labels)) if len(labels) < 2 else repr(labels),
    "numpy items": lambda labels: repr(list(np.array(labels))),
    "json": json.dumps,
    "numpy": lambda labels: str(np.array(labels)),
    "sql": lambda labels: "{" + ",".join(labels) + "}",
}


def answers(model):
    return model.classes_.tolist(), model.top_k(TEXTS, 3, return_scores=True)[1].tolist()


@pytest.mark.parametrize("make", [lv.MultiLabel, lv.LabelTree])
@pytest.mark.parametrize("write", CELLS.values(), ids=CELLS)
def test_several_labels_in_a_cell(make, write, tmp_path):
    clean = make().fit(TEXTS, SETS)
    frame = pd.DataFrame({"text": TEXTS, "tags": list(map(write, SETS))})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    for X in (frame, path, pd.read_csv(path)):
        model = make().fit(X, "tags")
        assert answers(model) == answers(clean) and model.predict(["elm"]) == [["elm"]]
        assert clean.score(X, "tags") == 1


def test_columns_of_0_and_1(tmp_path):
    names = ["elm", "fig tree", "oak"]
    frame = pd.DataFrame({"text": TEXTS} | {n: [int(n in own) for own in SETS] for n in names})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    expected = answers(lv.MultiLabel().fit(TEXTS, frame[names]))
    for X in (frame, path, frame.astype({"oak": bool})):
        model = lv.MultiLabel().fit(X, names)
        assert answers(model) == expected and model.score(X, names) == 1
    with pytest.raises(lv.DataError, match=r"'oak', row \d+: found 2; expected 0 or 1"):
        lv.MultiLabel().fit(frame.assign(oak=2 * frame["oak"]), names)


def test_a_comma_within_single_labels_splits_nothing():
    names = ["Smith, J", "Smith, A", "Lee, J"]
    assert lv.LabelTree().fit(["a", "b", "c"], names).predict(["b"]).tolist() == ["Smith, A"]
    model = lv.MultiLabel().fit(["a", "b", "c"], [[name] for name in names])
    assert model.score(["a", "b"], names[:2]) == 1


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["250.1", "250.10", "250"], None),
        (["NA", "EU", "None"], None),
        (["1" * 23, "2" * 23], None),
        (["007", "7"], None),
        (["yes", "no"], None),
        (["+1", "-1", "2.0"], [1, -1, 2]),
        (["TRUE", "False"], [True, False]),
    ],
)
def test_the_classes_of_a_file(cells, classes, tmp_path):
    rows = "".join(f"w{at},{cell}\n" for at, cell in enumerate(cells))
    path = saved(tmp_path, "t.csv", "x,y\n" + rows * 10)
    model = lv.OneAgainstAll().fit(path, "y")
    assert repr(model.predict(path).tolist()) == repr((classes or cells) * 10)
    assert model.score(path, "y") == 1


def test_labels_are_read_as_the_models_classes(tmp_path):
    path = saved(tmp_path, "t.csv", "x,y\na,1\nb,2\n")
    for classes in ([1, 2], ["1", "2"]):
        model = lv.OneAgainstAll().fit({"x": ["a", "b"]}, classes).partial_fit(path, "y")
        assert model.classes_.tolist() == classes and model.score(pd.read_csv(path), "y") == 1
    with pytest.raises(lv.DataError, match=r"'y', row 1: found 'NA'; expected a whole number"):
        lv.OneAgainstAll().fit(saved(tmp_path, "t.csv", "x,y\na,1\nb,NA\nc,2\n"), "y")


@pytest.mark.parametrize("respell", [" {} ".format, lambda own: unicodedata.normalize("NFD", own)])
def test_a_label_is_one_class_however_it_is_encoded(respell):
    mixed = TRAIN.assign(team=TRAIN["team"].mask(TRAIN.index % 2 == 0, TRAIN["team"].map(respell)))
    model = lv.OneAgainstAll().fit(mixed, "team")
    assert model.classes_.tolist() == MODEL.classes_.tolist()
    assert_array_equal(model.decision_function(NEW), EXPECTED)
    assert MODEL.score(mixed, "team") == MODEL.score(TRAIN, "team")
    assert len(model.partial_fit(mixed, "team").classes_) == 3


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_classes_keep_the_one_spelling_that_y_has(method):
    model = getattr(lv.OneAgainstAll(), method)(["a", "b"] * 9, [" <=50K", " >50K"] * 9)
    assert model.partial_fit(["a"], ["<=50K"]).predict(["a", "b"]).tolist() == [" <=50K", " >50K"]
    assert model.score(["a", "b"], ["<=50K", ">50K "]) == 1


def test_labels_that_differ_in_case_get_a_warning():
    with pytest.warns(UserWarning, match="'Oak', 'oak' differ only in case"):
        lv.OneAgainstAll().fit(["a", "b", "c"], ["oak", "Oak", "elm"])


def test_fasttexts_format(tmp_path):
    one = saved(tmp_path, "one.txt", "__label__oak acorn  cup\n\nleaf __label__elm\r\n" * 9)
    model = lv.OneAgainstAll().fit(one)
    expected = lv.OneAgainstAll().fit(["acorn cup", "leaf"] * 9, ["oak", "elm"] * 9)
    assert_array_equal(model.decision_function(one), expected.decision_function(one))
    assert model.predict(saved(tmp_path, "new.txt", "leaf\nacorn\n")).tolist() == ["elm", "oak"]
    with pytest.raises(lv.DataError, match="row 1: found null"):
        lv.OneAgainstAll().fit(saved(tmp_path, "gap.txt", "__label__a x\ny\n__label__b z\n"))
    several = saved(tmp_path, "several", "__label__a __label__b x\n__label__b y\n" * 9)
    for make in (lv.MultiLabel, lv.LabelTree):
        assert make().fit(str(several)).score(several) == 1


def test_svmlights_format(tmp_path):
    path = saved(tmp_path, "a1a", "# made up\n+1 1:0.5 3:1e0 # one\n-1 2:1\n-1\n" * 9)
    model = lv.BinaryClassifier().fit(path)
    assert model.predict(path).tolist() == [1, -1, -1] * 9
    assert model.predict({"features": {1: 0.5, 3: 1}}).tolist() == [1]
    sets = saved(tmp_path, "sets.txt", "27 3 3\n" + "0,2 0:1\n1 1:1\n 2:1\n" * 9)
    assert list(map(sorted, lv.MultiLabel().fit(sets).predict(sets)[:3])) == [[0, 2], [1], []]
    with pytest.raises(lv.DataError, match="line 2: found '1 a:b'"):
        lv.Regressor().fit(saved(tmp_path, "t.svm", "1 1:1\n1 a:b\n"))


def test_a_ranker_takes_svmlights_higher_grades_as_better(tmp_path):
    lines = (
        f"{grade} qid:{query} 1:{grade + query % 3}" for query in range(40) for grade in (1, 2, 0)
    )
    path = saved(tmp_path, "train.txt", "\n".join(lines))
    with pytest.raises(ValueError, match="use Ranker"):
        lv.CandidateRanker(group="qid").fit(path, "label")
    ranker = lv.train(path, verbose=False)
    assert ranker.rank(path).tolist() == [2, 1, 3] * 40 and ranker.feature_names_in_ == ["features"]


@pytest.mark.parametrize("wrap", [list, np.array])
def test_one_row_of_booleans_is_a_mask_and_not_the_classes_0_and_1(wrap):
    model = lv.OneAgainstAll().fit(["a", "b", "c"], [0, 1, 2])
    assert model.predict(["a", "c"], allowed=wrap([True, False, True])).tolist() == [0, 2]
    with pytest.raises(lv.DataError, match="found shape"):
        model.predict(["a"], allowed=wrap([True, False]))
