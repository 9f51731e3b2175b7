"""Models that older releases of VW wrote from our own made-up rows, with their predictions."""

from pathlib import Path

import numpy as np
import pytest

import leveret as lv

FOLDER = Path(__file__).parent / "vw"
ROWS = lv.read_vw(FOLDER / "rows.vw")
# What each was trained with.
FLAGS = {
    "8.2.1-0": "",
    "8.2.1-1": "--save_resume",
    "9.0.1-42": "--ftrl",
    "8.2.1-97": "-q ba -q ab",
    "8.2.1-98": "-q b: -q a:",
    "8.9.0-13": "--cubic a::",
    "8.9.0-97": "-q ba -q ab",
    "8.10.2-97": "-q ba -q ab",
    "9.0.1-97": "-q ba -q ab",
    "9.0.1-105": "--min_prediction 1 --max_prediction 5",
}


@pytest.mark.parametrize("name", FLAGS, ids=[" ".join(each) for each in FLAGS.items()])
def test_they_predict_what_their_release_did(name, tmp_path):
    expected = np.loadtxt(FOLDER / f"{name}.predictions")
    lv.load(FOLDER / f"{name}.model").save(tmp_path / "ours")
    for path in (FOLDER / f"{name}.model", tmp_path / "ours"):
        np.testing.assert_allclose(lv.load(path).predict(ROWS), expected, atol=1e-4)


def test_ftrl_goes_on_with_the_defaults_of_its_release():
    learner = lv.load(FOLDER / "9.0.1-42.model").learner_
    assert (learner.ftrl_alpha, learner.ftrl_beta) == pytest.approx((0.005, 0.1))


def test_a_pair_that_its_release_counted_twice_is_refused():
    with pytest.raises(lv.ModelFileError, match="twice beside -q ::"):
        lv.load(FOLDER / "8.10.2-100.model")
