"""Headers and keys as people spell them."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from data_support import EXPECTED, MODEL, NEW, TRAIN, saved
from numpy.testing import assert_array_equal

import leveret as lv

ROWS = NEW.astype({"day": str}).to_dict("records")
FORMS = {
    "pandas": lambda frame: frame,
    "arrow": pa.table,
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "dataset": lambda frame: ds.dataset(pa.table(frame)),
    "generator": lambda frame: (frame[at : at + 9] for at in range(0, len(frame), 9)),
    "dicts": lambda frame: frame.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("respell", [str.upper, " {} ".format, "\ufeff{}".format])
def test_a_header_matches_where_only_one_column_can_be_meant(form, respell):
    assert_array_equal(MODEL.decision_function(form(NEW.rename(columns=respell))), EXPECTED)
    model = lv.OneAgainstAll(exclude=["zip"]).fit(form(TRAIN.rename(columns=respell)), "team")
    assert model.columns_["zip"] is None and model.n_features_in_ == 5
    assert model.score(NEW, "team") > 0.7


def test_two_candidates_are_no_match():
    with pytest.raises(lv.DataError, match=r"'amount'.*missing.*'Amount'"):
        MODEL.predict(NEW.rename(columns={"amount": "Amount"}).assign(AMOUNT=1))
    assert_array_equal(MODEL.decision_function(NEW.assign(Amount=0)), EXPECTED)


def with_key(key, at=5):
    rows = [row.copy() for row in ROWS]
    rows[at][key] = rows[at].pop("amount")
    return rows


def test_each_row_may_have_its_own_spelling(tmp_path):
    rows = with_key("Amount")
    lines = saved(tmp_path, "t.jsonl", "\n".join(map(json.dumps, rows)))
    for X in (rows, iter(rows), lines):
        assert_array_equal(MODEL.decision_function(X), EXPECTED)
    assert_array_equal(MODEL.decision_function(rows[5])[0], EXPECTED[5])


@pytest.mark.parametrize("slip", ["amounts", "amont", "amuont", "Amoumt"])
def test_a_misspelt_key_is_an_error(slip, tmp_path):
    rows = with_key(slip)
    lines = saved(tmp_path, "t.jsonl", "\n".join(map(json.dumps, rows)))
    for X, row in ((rows, 5), (iter(rows), 5), (lines, 5), (rows[5], 0)):
        with pytest.raises(lv.DataError, match=f"'amount', row {row}: .*'{slip}'"):
            MODEL.predict(X)


def test_other_keys_are_not():
    without = {name: cell for name, cell in ROWS[0].items() if name != "amount"}
    for key in ("id", "amount2", "account_id"):
        assert_array_equal(
            MODEL.decision_function(without | {key: 1}), MODEL.decision_function(without)
        )
    assert_array_equal(MODEL.decision_function([row | {"amounts": 1} for row in ROWS]), EXPECTED)
    rates = lv.Regressor().fit({"rate": [1, 2], "lat": [1, 2], "x": [1, 2]}, [1, 2])
    assert rates.predict({"x": 1, "date": "today", "alt": 3}) == rates.predict({"x": 1})
    words = [{f"word{chr(97 + n % 26)}{chr(97 + n // 26)}": 1} for n in range(300)]
    model = lv.OneAgainstAll().fit(words, np.arange(300) % 2)
    assert model.predict([{"wordba": 1, "wordaas": 1}]).tolist() == [1]
