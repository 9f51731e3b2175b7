"""New pickles survive any move of the code, and say which version they are."""

import copy
import io
import os
import pickle

import pytest
from estimator_support import FEATURES, orchard
from sklearn.tree import DecisionTreeClassifier

import leveret as lv

TABLE = orchard()


def trained(learner=None, **arguments):
    features = dict.fromkeys(FEATURES) | {"note": lv.Text()}
    return lv.OneAgainstAll(learner, features=features, **arguments).fit(TABLE, "fruit")


def test_only_the_package_itself_is_named():
    model, modules = trained(lv.Linear()), set()
    boxed = trained(lv.Costing(DecisionTreeClassifier(), 2), one_classifier=True)
    results = [model.increment(model), model.evaluate(TABLE, "fruit"), lv.read_vw(os.devnull)]

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps([model, boxed, results]))).load()
    assert {module for module in modules if module.startswith("leveret")} == {"leveret"}


def test_a_pickle_from_a_newer_release_says_so():
    state = trained().__getstate__()
    state["_version"] += 1
    with pytest.raises(lv.ModelFileError, match="newer release"):
        lv.OneAgainstAll().__setstate__(state)


def test_a_shallow_copy_shares_the_model():
    model = trained()
    copy.copy(model).partial_fit(TABLE, "fruit")
    assert model.rows_learned_ == 2 * len(TABLE)
