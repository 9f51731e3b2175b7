"""What a notebook shows."""

from xml.etree import ElementTree

import numpy as np
import pytest
from estimator_support import COSTS, FEATURES, orchard
from sklearn.linear_model import LogisticRegression

import leveret as lv

SCRIPT = '<script>alert("$1 & $2")</script>'


def cells(shown):
    root = ElementTree.fromstring(shown._repr_html_())
    assert {each.tag for each in root.iter()} <= {
        "div",
        "p",
        "code",
        "span",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    return [["".join(cell.itertext()) for cell in row] for row in root.iter("tr")]


def test_users_text_stays_text():
    rows = {"noise": np.arange(90) % 7 / 2, SCRIPT: ["a", "b\x00"] * 45, "y": [SCRIPT, "\x1b"] * 45}
    model = lv.OneAgainstAll(overrides={SCRIPT: lv.Category()}).fit(rows, "y")
    *_, header, first, second = cells(model)
    assert (header[0], first[:2], second[0]) == ("Column", [SCRIPT, "Category"], "noise")
    assert float(first[2]) == pytest.approx(model.feature_importances_[1], abs=1e-3)
    found = cells(model.evaluate(rows, "y"))
    assert (["accuracy", "1"] in found, [SCRIPT, "45", "1", "1", "1"] in found) == (True, True)
    assert cells(lv.Regressor(exclude=[SCRIPT])) == []


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lv.Regressor(), "price"),
        (lv.Ranker(group="basket"), "price"),
        (lv.WeightedAllPairs(), COSTS),
        (lv.LabelTree(), "fruit"),
        (lv.MultiLabel(), "fruit"),
        (lv.OneAgainstAll(LogisticRegression()), "fruit"),
    ],
)
def test_every_kind_has_a_view(model, y):
    model.set_params(features=FEATURES).fit(table := orchard(), y)
    assert {row[0] for row in cells(model)} >= {"Rows learned", *FEATURES}
    assert ["rows", str(model.rows_learned_)] in cells(model.evaluate(table, y))
