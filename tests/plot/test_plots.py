from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import leveret as lv

matplotlib.use("Agg")
from leveret import plot

# As mathtext, the first of these would fail to draw.
CLASSES = ["$\\nothing$", "elm", "fig"]
ROWS = {"text": ["oak acorn", "elm leaf", "fig fruit"] * 50, "tree": CLASSES * 50}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    matplotlib.pyplot.close("all")


@pytest.mark.filterwarnings("error")
def test_the_curve_ends_at_the_loss_of_one_pass_and_leaves_the_model_alone():
    model = lv.OneAgainstAll()
    progressive, tested = plot.learning_curve(model, ROWS, "tree", test=ROWS).lines
    assert not hasattr(model, "classes_")
    model.partial_fit(ROWS, "tree")
    assert progressive.get_xydata()[-1].tolist() == [150, model.progressive_loss_]
    assert tested.get_ydata()[-1] == model.evaluate(ROWS, "tree").log_loss
    assert tested.axes.get_ylabel() == "Log loss"


def test_the_curve_cuts_between_groups():
    rows = {"visit": np.arange(210) // 7, "dish": list("abcdefg") * 30, "cost": [*range(7)] * 30}
    ax = plot.learning_curve(lv.CandidateRanker(group="visit"), rows, "cost")
    assert set(ax.lines[0].get_xdata() % np.int64(7)) == {0}


def test_the_confusion_matrix_shows_shares_and_names_as_they_are():
    model = lv.OneAgainstAll().fit(ROWS, "tree")
    ax = plot.confusion_matrix(
        model.evaluate({"text": ["oak", "elm", "fig"]}, ["elm", "elm", "fig"])
    )
    ax.figure.canvas.draw()
    assert ax.images[0].get_array().tolist() == [[0, 0, 0], [0.5, 0.5, 0], [0, 0, 1]]
    assert [label.get_text() for label in ax.get_yticklabels()] == CLASSES


def test_top_features_are_the_models():
    model = lv.OneAgainstAll(keep_names=True).fit(ROWS, "tree")
    ax, expected = plot.top_features(model, CLASSES[0], 3), model.top_features(CLASSES[0], 3)
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches] == expected["weight"].to_pylist()
    assert [label.get_text() for label in ax.get_yticklabels()] == expected["feature"].to_pylist()


def test_control_characters_do_not_break_an_svg(tmp_path):
    rows = {"no\x02te": ["oak", "elm"], "tree": ["a\x1b", "b\x00"]}
    model = lv.OneAgainstAll(keep_names=True).fit(rows, "tree")
    for ax in (
        plot.confusion_matrix(model.evaluate(rows, "tree")),
        plot.top_features(model, "a\x1b"),
    ):
        ax.figure.savefig(tmp_path / "plot.svg")
        ElementTree.parse(tmp_path / "plot.svg")
        assert r"a\x1b" in (tmp_path / "plot.svg").read_text()


X = np.random.default_rng(0).uniform(-3, 3, 3000)
BENT = {"$x": X, "y": abs(X) < 1}
BENT_MODEL = lv.OneAgainstAll().fit(BENT, "y")


def test_an_effect_is_the_change_in_the_score():
    ax = plot.effect(BENT_MODEL, "$x")
    ax.figure.canvas.draw()
    places, effects = ax.lines[0].get_data()
    scores = BENT_MODEL.decision_function({"$x": places})
    np.testing.assert_allclose(np.diff(effects), np.diff(scores), atol=1e-4)
    assert abs(places[np.argmax(effects)]) < 1
    with pytest.raises(ValueError, match=r"no column 'z'.*\$x"):
        plot.effect(BENT_MODEL, "z")


def test_effects_of_arrays_many_classes_and_dates():
    ax = plot.effect(lv.OneAgainstAll().fit(X[:, None], X.round().astype(int)), 0)
    assert len(ax.lines) == 7
    days = {"day": np.datetime64("2020-01-01") + np.arange(3000)}
    places, effects = (
        plot.effect(lv.Regressor().fit(days, np.arange(3000)), "day").lines[0].get_data()
    )
    assert np.diff(effects) / (np.diff(places) / np.timedelta64(1, "D")) == pytest.approx(1, 0.1)


def test_reliability_coverage_and_history_draw_their_tables():
    result = BENT_MODEL.evaluate(BENT, "y")
    three = lv.OneAgainstAll().fit(ROWS, "tree").evaluate(ROWS, "tree")
    for ax, expected in (
        (plot.reliability(result), result.positive_rates["rate"]),
        (plot.reliability(three), three.reliability["accuracy"]),
        (plot.coverage(result), result.coverage["accuracy"]),
        (plot.precision_recall(result), result.by_threshold["precision"]),
    ):
        assert ax.lines[0].get_ydata().tolist() == expected.to_pylist()
    across, up = plot.roc(result).lines[0].get_data()
    assert (np.diff(across) * (up[1:] + up[:-1]) / 2).sum() == pytest.approx(result.roc_auc)
    with pytest.raises(AttributeError, match="two classes"):
        plot.roc(three)
    losses = [entry["validation_loss"] for entry in BENT_MODEL.history_]
    assert plot.history(BENT_MODEL).lines[0].get_ydata().tolist() == losses
    with pytest.raises(ValueError, match="eval_set"):
        plot.history(lv.OneAgainstAll(passes=1).fit(ROWS, "tree"))


def test_many_classes_show_the_most_confused_pairs():
    words = [f"w{number}" for number in range(40)]
    model = lv.OneAgainstAll().fit(words, words)
    result = model.evaluate([*words, "w1", "w2", "w2"], [*words, "w7", "w9", "w9"])
    ax = plot.confusion_matrix(result)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["w9 → w2", "w7 → w1"]
    assert [bar.get_width() for bar in ax.patches] == [2, 1]


SHOPS = {"x": X, "$shop": np.where(np.arange(3000) % 3, "$a$", "b")}
SALES = abs(X) + 2 * (SHOPS["$shop"] == "b")


@pytest.mark.parametrize("rows", [None, SHOPS])
def test_a_networks_effect_is_drawn_over_where_the_rows_lie(rows):
    ax = plot.effect(lv.Regressor(lv.Network(16)).fit(SHOPS, SALES), "x", X=rows)
    places, effects = ax.lines[0].get_data()
    assert np.ptp(effects - abs(places)) < 0.3
    across = ax.collections[-1].get_paths()[0].vertices[:, 0]
    assert [across.min(), across.max()] == pytest.approx([-3, 3], abs=0.3)


def test_categories_and_importances_are_bars():
    model = lv.Regressor().fit(SHOPS, SALES)
    ax = plot.effect(model, "$shop", X=SHOPS)
    ax.figure.canvas.draw()
    assert [own.get_text() for own in ax.get_yticklabels()] == [
        "b (1,000)",
        "$a$ (2,000)",
    ]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([4 / 3, -2 / 3], abs=0.1)
    with pytest.raises(ValueError, match="pass some rows as X="):
        plot.effect(model, "$shop")
    bars = plot.importance(model).patches
    assert [bar.get_width() for bar in bars] == sorted(model.feature_importances_, reverse=True)
