"""Models saved in each version of the format open whole."""

import json

import numpy as np
import pytest
from write_samples import FEATURES, FROM_PYTHON, HERE, observe, opened

import leveret as lv

SAMPLES = sorted([*HERE.glob("version-*/*.lv"), *HERE.glob("version-*/*.pickle")])


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_sample_predicts_and_resumes_as_it_did(path):
    found = observe(path)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-5, atol=1e-6, err_msg=name)
    if path.stem in FROM_PYTHON:
        kind, arguments, _ = FROM_PYTHON[path.stem]
        assert (
            opened(path).get_params()
            == kind(**{"features": FEATURES, "passes": 2} | arguments).get_params()
        )


def test_the_current_version_has_samples_with_names(tmp_path):
    lv.Regressor().fit([[1.0]], [1.0]).save(tmp_path / "new")
    version = int.from_bytes((tmp_path / "new").read_bytes()[8:12], "little")
    assert lv.load(HERE / f"version-{version}/oaa.lv").top_features("oak", 1)["feature"][0].as_py()
