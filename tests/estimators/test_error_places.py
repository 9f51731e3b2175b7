"""A `DataError` has its place as attributes, whichever layer raises it."""

import pickle

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import leveret as lv

ROWS = {"x": [1.0, 2.0, 3.0], "y": ["a", "b", "a"]}


def place(error):
    return error.path, error.line, error.column, error.row


@pytest.mark.parametrize("learner", [None, DecisionTreeClassifier()])
@pytest.mark.parametrize(
    ("use", "column", "row"),
    [
        (lambda model: model.fit(ROWS | {"x": [[1.0, 2.0], [np.inf], []]}, "y"), "x", 1),
        (lambda model: model.fit(ROWS | {"x": [1.0, 2.0, b"three"]}, "y"), "x", 2),
        (lambda model: model.fit([{"x": 1}, 5], ["a", "b"]), None, 1),
        (lambda model: model.set_params(interactions=[("x", "z")]).fit(ROWS, "y"), "z", None),
        (lambda model: model.fit(ROWS, "y").evaluate(ROWS | {"y": ["a", None, "b"]}, "y"), "y", 1),
        (lambda model: model.fit(ROWS, "y").predict(ROWS, allowed=[["a"], [], []]), "allowed", 1),
    ],
)
def test_a_table_has_columns_and_rows(learner, use, column, row):
    with pytest.raises(lv.DataError) as caught:
        use(lv.OneAgainstAll(learner))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert place(caught.value) == place(copy) == (None, None, column, row)
    assert str(copy).endswith(f": {caught.value.cause}")


@pytest.mark.parametrize("learner", [None, DecisionTreeClassifier()])
@pytest.mark.parametrize(("text", "line"), [("1 | a\n3 | b\n", 2), ("| a\n", None)])
def test_a_file_has_a_path_and_lines(learner, text, line, tmp_path):
    path = tmp_path / "trees.vw"
    path.write_text(text)
    with pytest.raises(lv.DataError) as caught:
        lv.OneAgainstAll(learner, classes=[1, 2]).fit(lv.read_vw(path))
    assert place(caught.value) == (str(path), line, None, None)
