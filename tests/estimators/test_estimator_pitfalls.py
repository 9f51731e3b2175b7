"""Ordinary mistakes that would give a wrong model without a word."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from estimator_support import FEATURES, orchard
from numpy.testing import assert_array_equal

import leveret as lv

pytestmark = pytest.mark.filterwarnings("error")

HOUSES = pa.table({"rooms": [1, 2, 3, 4] * 200, "price": [1e5, 2e5, 3e5, 4e5] * 200})
PAYMENTS = {"kind": ["card"] * 100, "verdict": ["ok"] * 90 + ["fraud"] * 10}
LOSSES = pd.DataFrame([[0, 1], [50, 0]], index=["ok", "fraud"], columns=["ok", "fraud"])


@pytest.mark.parametrize(
    "arguments", [{}, {"passes": 10}, {"learner": lv.Linear(learning_rate=0.4)}]
)
def test_fit_scales_large_targets_whatever_is_tuned(arguments):
    assert lv.Regressor(**arguments).fit(HOUSES, "price").score(HOUSES, "price") > 0.99


@pytest.mark.parametrize("scale", ["auto", 3e5])
def test_large_targets_in_a_stream(scale):
    model = lv.Regressor(target_scale=scale).partial_fit(HOUSES, "price")
    assert model.score(HOUSES, "price") > 0.99


@pytest.mark.parametrize(
    "losses",
    [LOSSES, LOSSES[["fraud", "ok"]], LOSSES.reset_index(drop=True), LOSSES.to_dict("index")],
)
def test_a_cost_matrix_keeps_its_labels(losses, tmp_path):
    one = {"kind": "card"}
    plain = lv.OneAgainstAll().fit(PAYMENTS, "verdict")
    assert [*plain.predict(one), *plain.predict(one, cost_matrix=losses)] == ["ok", "fraud"]
    lv.CostSensitiveOneAgainstAll(cost_matrix=losses).fit(PAYMENTS, "verdict").save(tmp_path / "m")
    loaded = lv.load(tmp_path / "m")
    assert [*loaded.predict(one), *loaded.fit(PAYMENTS, "verdict").predict(one)] == ["fraud"] * 2
    with pytest.raises(ValueError, match="no cost for predicting 'fraud'"):
        plain.predict(one, cost_matrix=LOSSES.rename(columns={"fraud": "Fraud"}))


def test_a_misspelt_cost_column_is_not_matched_by_position():
    orders = {"size": ["small"], "van": [1.0], "Post": [9.0]}
    with pytest.raises(lv.DataError, match="column 'Post'"):
        lv.CostSensitiveOneAgainstAll(classes=["post", "van"]).fit(orders, ["van", "Post"])


@pytest.fixture
def trees(tmp_path):
    (tmp_path / "trees.vw").write_text("1 | oak\n2 | elm\n")
    return lv.read_vw(tmp_path / "trees.vw")


def test_text_and_tables_that_share_no_feature(trees):
    from_text, from_table = (
        lv.OneAgainstAll().fit(trees),
        lv.OneAgainstAll().fit(["oak", "elm"], [1, 2]),
    )
    assert from_text.predict({"": ["oak", "elm"]}).tolist() == [1, 2]
    for use in (lambda: from_text.predict(["oak", "elm"]), lambda: from_table.evaluate(trees)):
        with pytest.warns(UserWarning, match="next to none"):
            use()


def test_settings_that_vw_text_would_lose(trees, tmp_path):
    with pytest.warns(UserWarning, match="no effect on VW text"):
        lv.OneAgainstAll(features=["a"]).fit(trees)
    command = [sys.executable, "-m", "leveret", "--oaa=2", "--ngram=2", trees.path]
    subprocess.run([*command, "-f", tmp_path / "m"], check=True)
    model = lv.load(tmp_path / "m").partial_fit(trees)
    with pytest.warns(UserWarning, match="without the flags"):
        model.fit(trees)


def test_a_row_in_any_form_is_one_row():
    table = orchard().select([*FEATURES, "fruit"])
    model, first = lv.OneAgainstAll().fit(table, "fruit"), table.slice(0, 1)
    for row in (first.to_pandas().iloc[0], first.to_pylist()[0], first.to_pylist()):
        assert_array_equal(model.decision_function(row), model.decision_function(first))


@pytest.mark.parametrize(
    "library", [pa.table, pl.DataFrame, pa.Table.to_pandas, pa.Table.to_pydict]
)
def test_labels_and_weights_left_among_the_features(library):
    table = orchard(300).select(["colour", "fruit", "weight"])
    with pytest.warns(UserWarning, match="y is also the column 'fruit'"):
        lv.OneAgainstAll().fit(library(table), np.array(table["fruit"]))
    with pytest.warns(UserWarning, match="sample_weight is also the column 'weight'"):
        lv.OneAgainstAll().fit(library(table), "fruit", table["weight"])
    lv.OneAgainstAll().fit(library(table.drop(["fruit"])), table["fruit"])


def test_sorted_labels_are_noticed_across_small_batches():
    model, table = lv.OneAgainstAll(), orchard(900).sort_by("fruit")
    with warnings.catch_warnings(record=True, action="always") as caught:
        for batch in table.to_batches(50):
            model.partial_fit(batch, "fruit")
    assert "shuffle them" in str(caught[0].message)
    model = lv.OneAgainstAll()
    for batch in orchard(900).to_batches(1):
        model.partial_fit(batch, "fruit")


@pytest.mark.parametrize("name", ["shuffle", "keep_names"])
def test_a_switch_is_true_or_false(name):
    with pytest.raises(ValueError, match=f"{name} is 'no'"):
        lv.OneAgainstAll(**{name: "no"}).fit(["oak"], [1])
