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
    assert tested.get_ydata()[-1] == 0 < tested.get_ydata()[0]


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
