"""What every supported version of scikit-learn expects."""

import pickle

import numpy as np
import pytest
import sklearn
from estimator_support import orchard
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import leveret as lv

X, Y = load_iris(return_X_y=True)
WEIGHTS = np.where(Y == 1, 20.0, 1.0)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_the_kind_of_estimator_is_seen():
    assert is_classifier(lv.WeightedAllPairs()) and is_regressor(lv.Regressor())
    assert not is_classifier(lv.CandidateRanker())
    assert cross_val_score(lv.OneAgainstAll(), X, Y, cv=3).min() > 0.6


def test_routing_through_a_pipeline(routing):
    assert make_pipeline(StandardScaler(), lv.OneAgainstAll()).fit(X, Y).score(X, Y) > 0.7
    with pytest.raises(UnsetMetadataPassedError):
        make_pipeline(lv.OneAgainstAll()).fit(X, Y, sample_weight=WEIGHTS)
    model = lv.OneAgainstAll().set_fit_request(sample_weight="w").set_predict_request(allowed=True)
    pipeline = clone(make_pipeline(pickle.loads(pickle.dumps(model)))).fit(X, Y, w=WEIGHTS)
    direct = lv.OneAgainstAll().fit(X, Y, WEIGHTS)
    assert_array_equal(pipeline.predict_proba(X), direct.predict_proba(X))
    assert set(pipeline.predict(X, allowed=[2])) == {2}


def test_calibration_passes_the_weights_on(routing):
    def calibrated(model):
        fitted = CalibratedClassifierCV(model, method="isotonic", cv=2).fit(
            X, Y, sample_weight=WEIGHTS
        )
        return fitted.predict_proba(X)

    routed = calibrated(lv.OneAgainstAll().set_fit_request(sample_weight=True))
    with sklearn.config_context(enable_metadata_routing=False):
        assert_array_equal(routed, calibrated(lv.OneAgainstAll()))


def test_requests_are_checked():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        lv.Regressor().set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True), pytest.raises(TypeError):
        lv.Regressor().set_score_request(groups=True)


def test_grid_search_reaches_the_specs_of_columns():
    frame, features = orchard().to_pandas(), {"colour": lv.Text()}
    frame["colour"] = frame["colour"].map({"red": "a b", "yellow": "b a", "green": "c"})
    grid = {"features__colour__ngrams": [1, 2]}
    search = GridSearchCV(lv.OneAgainstAll(features=features), grid, cv=2).fit(
        frame, frame["fruit"]
    )
    assert search.best_estimator_.features == {"colour": lv.Text(ngrams=2)}
    assert features == {"colour": lv.Text()}


def test_nested_parameters_of_features():
    model = lv.Regressor(features=["a__b", "zip"])
    model.set_params(
        features__a__b__ngrams=0, features__a__b__char_ngrams=3, features__zip=lv.Category()
    )
    assert model.features == {"a__b": lv.Text(0, 3), "zip": lv.Category()}
    assert model.get_params()["features__a__b__char_ngrams"] == 3
    assert clone(model).set_params(**model.get_params()).features == model.features
    for name in ("features__zip__ngrams", "features__a__ngrams", "features__a__b__grams"):
        with pytest.raises(ValueError, match="no parameter"):
            model.set_params(**{name: 2})
    with pytest.raises(ValueError, match="columns to be listed"):
        lv.Regressor().set_params(features__text__ngrams=2)
