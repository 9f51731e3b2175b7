"""What a release pickled opens whole: it answers, and goes on training, as it did then."""

import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from write_pickles import CASES, FILES, INCREMENTS, observe, train, values

import leveret as lv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Samples:
    def __init__(self, folder):
        self.folder, self.answers = folder, json.loads((folder / "answers.json").read_text())
        # The calibrator of format 1 answers as it did, but is no longer trained or merged.
        self.after_training = ("resumed",) if folder.name == "pickles-1" else ()
        self.after_merging = self.after_training and ("loaded", "resumed")

    def unpickle(self, name):
        return pickle.loads((self.folder / f"{name}.pickle").read_bytes())


@pytest.fixture(
    scope="module", params=sorted(Path(__file__).parent.glob("pickles-*")), ids=lambda at: at.name
)
def samples(request):
    return Samples(request.param)


def assert_as_recorded(found, recorded, recalibrated=()):
    """In the `recalibrated` stages, probabilities need only keep the order that they had."""
    for stage, answers in recorded.items():
        for name, expected in answers.items():
            actual, where = found[stage][name], f"{name}, {stage}"
            if name == "predict_proba" and stage in recalibrated:
                np.testing.assert_array_equal(np.argmax(actual, 1), np.argmax(expected, 1), where)
                np.testing.assert_allclose(np.sum(actual, 1), 1, rtol=1e-6)
            elif np.asarray(expected).dtype.kind == "f":
                # A release may add up its terms in another order, which training then amplifies.
                tolerance = 1e-5 if stage == "resumed" else 1e-6
                np.testing.assert_allclose(
                    actual, expected, rtol=tolerance, atol=tolerance / 10, err_msg=where
                )
            else:
                assert repr(actual) == repr(expected), where


def arguments(model):
    """Black boxes have no equality, so a learner counts by its type and its own arguments."""
    return {
        name: type(value) if name.endswith("learner") else repr(value)
        for name, value in model.get_params().items()
    }


@pytest.mark.parametrize("name", CASES)
def test_an_estimator_answers_and_resumes(samples, name, tmp_path):
    model = samples.unpickle(name)
    assert type(model) is type(CASES[name].model)
    assert arguments(model) == arguments(CASES[name].model)
    again = pickle.loads(pickle.dumps(model))
    expected = samples.answers[name]
    if not CASES[name].start:  # it is trained only now, under today's defaults
        expected = observe(name, train(name, tmp_path), tmp_path)
    assert_as_recorded(observe(name, model, tmp_path), expected, samples.after_training)
    assert_as_recorded(observe(name, again, tmp_path), expected, samples.after_training)


@pytest.mark.parametrize("name", FILES)
def test_a_file_keeps_its_way_of_reading_also_when_saved_again(samples, name, tmp_path):
    samples.unpickle(name).save(tmp_path / "from_pickle")
    lv.load(samples.folder / f"{name}.lv").save(tmp_path / "from_file")
    for path in (samples.folder / f"{name}.lv", tmp_path / "from_pickle", tmp_path / "from_file"):
        assert_as_recorded(
            observe(name, lv.load(path), tmp_path), samples.answers[name], samples.after_training
        )


@pytest.mark.parametrize("name", INCREMENTS)
def test_an_increment_merges_into_its_base(samples, name, tmp_path):
    merged = lv.merge([samples.unpickle(f"{name}.increment")] * 2, samples.unpickle(name))
    assert_as_recorded(
        observe(name, merged, tmp_path), samples.answers[f"{name}.increment"], samples.after_merging
    )


@pytest.mark.parametrize(
    "name", [name for name in CASES if "box" in name and "unusual" not in name]
)
def test_a_black_box_trained_afresh_equals_its_sample(samples, name, tmp_path):
    assert_as_recorded(observe(name, train(name, tmp_path), tmp_path), samples.answers[name])


def test_learners_column_kinds_and_results_open(samples):
    found, expected = samples.unpickle("values"), values()
    for name in ("linear", "costing", "kinds", "text"):
        assert found[name] == expected[name]
    assert [(type(error), str(error)) for error in found["errors"]] == [
        (lv.DataError, "row 3: no label"),
        (lv.ModelFileError, "damaged"),
    ]
    result = found["evaluation"]
    assert type(result) is lv.Evaluation
    assert (result.rows, result.accuracy, result.classes.tolist()) == (2, 0.5, ["a", "b"])
    assert result.confusion_matrix.tolist() == [[1, 0], [1, 0]]
    assert result.per_class["recall"].to_pylist() == [1, 0]


def test_the_samples_do_not_depend_on_the_versions_of_other_libraries(samples):
    strings = {
        value.partition(".")[0]
        for path in samples.folder.glob("*.pickle")
        for _, value, _ in pickletools.genops(path.read_bytes())
        if isinstance(value, str)
    }
    assert "leveret" in strings
    assert not strings & {"pandas", "pyarrow", "scipy", "sklearn"}
