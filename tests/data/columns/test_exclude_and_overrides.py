"""`exclude` and `overrides` are short ways to write `features`."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error")

ROWS = {
    "id": list(range(60)),
    "zip": [10, 20, 30] * 20,
    "note": ["red oak", "elm"] * 30,
    "y": [0, 1, 1] * 20,
}
SHORT = {"exclude": ["id"], "overrides": {"zip": lv.Category()}}
LONG = {"features": {"zip": lv.Category(), "note": None}}
KINDS = [lv.OneAgainstAll, lv.BinaryClassifier, lv.WeightedAllPairs, lv.Regressor]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", [dict, pa.table, lambda rows: [pd.DataFrame(rows)]])
def test_they_equal_features_spelled_out(kind, form):
    short, long = (kind(**given).fit(form(ROWS), "y") for given in (SHORT, LONG))
    later = {name: ROWS[name] for name in ("zip", "note")}
    assert list(short.feature_names_in_) == ["zip", "note"]
    assert np.array_equal(short.decision_function(later), long.decision_function(later))


def test_the_ranker_takes_them():
    rows = ROWS | {"visit": np.arange(60) // 3}
    short, long = (lv.CandidateRanker(group="visit", **own).fit(rows, "y") for own in (SHORT, LONG))
    assert np.array_equal(short.decision_function(rows), long.decision_function(rows))


def test_they_are_saved_cloned_and_fixed_during_training(tmp_path):
    model = lv.OneAgainstAll(**SHORT).fit(ROWS, "y")
    model.save(tmp_path / "m")
    copies = [lv.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))]
    assert SHORT.items() <= clone(model).get_params().items()
    expected = model.partial_fit(ROWS, "y").decision_function(ROWS)
    for other in copies:
        assert SHORT.items() <= other.get_params().items()
        assert np.array_equal(other.partial_fit(ROWS, "y").decision_function(ROWS), expected)
    copies[0].exclude.append("note")
    copies[1].set_params(overrides__zip=lv.Number())
    for other, name in zip(copies, SHORT, strict=True):
        with pytest.raises(ValueError, match=f"{name} cannot change"):
            other.partial_fit(ROWS, "y")


def test_an_excluded_label_is_no_leak_and_an_overridden_index_is_a_feature():
    frame = pd.DataFrame(ROWS)
    table = pa.table(frame.set_index("note"))
    model = lv.OneAgainstAll(exclude=["y", "id"], overrides={"note": lv.Text()})
    assert list(model.fit(table, frame["y"]).feature_names_in_) == ["zip", "note"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"exclude": ["ids"]}, "named in exclude.*Did you mean 'id'"),
        ({"overrides": {"zipp": lv.Category()}}, "named in overrides.*Did you mean 'zip'"),
        ({"exclude": iter(["id"])}, "expected a list"),
        ({"overrides": {"zip": "category"}}, r"overrides\['zip'\] is 'category'"),
        ({"exclude": ["id"], "features": ["id", "zip"]}, "both in exclude and in features"),
        ({"exclude": ["id"], "overrides": {"id": lv.Number()}}, "both in exclude and in overrides"),
        ({"overrides": {"zip": lv.Number()}, **LONG}, r"Category\(\) in features, but Number"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        lv.OneAgainstAll(**given).fit(ROWS, "y")


@pytest.mark.parametrize("name", SHORT)
def test_arrays_have_no_names(name):
    with pytest.raises(lv.DataError, match="name columns, but X is an array"):
        lv.OneAgainstAll(**{name: SHORT[name]}).fit(np.eye(2), [0, 1])
