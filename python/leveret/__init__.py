"""Multiclass, cost-sensitive and ranking models on one fast, hashed, online learner.

>>> import leveret as lv
>>> tickets = {"text": ["card lost", "refund please"], "team": ["cards", "billing"]}
>>> lv.OneAgainstAll().fit(tickets, "team").predict({"text": ["a refund"]})
array(['billing'], dtype=object)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from leveret._core import DataError, ModelFileError, __version__

if TYPE_CHECKING:
    from leveret._classifiers import BinaryClassifier, OneAgainstAll, WeightedOneAgainstAll
    from leveret._columns import Category, Number, Text, Vector
    from leveret._cost_sensitive import CostSensitiveOneAgainstAll, WeightedAllPairs
    from leveret._data import read_vw
    from leveret._evaluation import Evaluation
    from leveret._learners import Costing, Linear
    from leveret._ranker import CandidateRanker
    from leveret._regressor import Regressor
    from leveret._saved import load, merge
else:
    # Imported on first use, so that the command line starts without numpy.
    _HOMES = {
        "_classifiers": ("BinaryClassifier", "OneAgainstAll", "WeightedOneAgainstAll"),
        "_columns": ("Category", "Number", "Text", "Vector"),
        "_cost_sensitive": ("CostSensitiveOneAgainstAll", "WeightedAllPairs"),
        "_data": ("read_vw",),
        "_evaluation": ("Evaluation",),
        "_learners": ("Costing", "Linear"),
        "_ranker": ("CandidateRanker",),
        "_regressor": ("Regressor",),
        "_saved": ("load", "merge"),
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"leveret.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'leveret' has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "BinaryClassifier",
    "CandidateRanker",
    "Category",
    "CostSensitiveOneAgainstAll",
    "Costing",
    "DataError",
    "Evaluation",
    "Linear",
    "ModelFileError",
    "Number",
    "OneAgainstAll",
    "Regressor",
    "Text",
    "Vector",
    "WeightedAllPairs",
    "WeightedOneAgainstAll",
    "__version__",
    "load",
    "merge",
    "read_vw",
]
