"""Multiclass, cost-sensitive and ranking models on one fast, hashed, online learner.

>>> import leveret as lv
>>> tickets = {"text": ["card lost", "refund please"], "team": ["cards", "billing"]}
>>> lv.OneAgainstAll().fit(tickets, "team").predict({"text": ["a refund"]})
array(['billing'], dtype=object)
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from leveret._core import __version__
from leveret._errors import DataError, ModelFileError
from leveret._pickles import register_old_modules as _register_old_modules

_register_old_modules(sys.modules[__name__])

if TYPE_CHECKING:
    from leveret._data.sources.files.opening import read_table
    from leveret._data.sources.recognition import read_vw
    from leveret._estimators.cost_sensitive import CostSensitiveOneAgainstAll, WeightedAllPairs
    from leveret._estimators.loading import load, merge
    from leveret._estimators.multilabel import LabelTree, MultiLabel
    from leveret._estimators.one_against_all import (
        BinaryClassifier,
        OneAgainstAll,
        WeightedOneAgainstAll,
    )
    from leveret._estimators.ranker import CandidateRanker
    from leveret._estimators.regressor import Regressor
    from leveret._evaluation.result import Evaluation
    from leveret._spec.columns import Category, Curve, Number, Text, Time, Vector
    from leveret._spec.learners import Costing, Linear, Network
else:
    # Imported on first use, so that the command line starts without numpy. Names that are not in
    # __all__ are here for pickles.
    _HOMES = {
        "_estimators.one_against_all": (
            "BinaryClassifier",
            "OneAgainstAll",
            "WeightedOneAgainstAll",
        ),
        "_spec.columns": ("Category", "Curve", "Number", "Text", "Time", "Vector"),
        "_estimators.cost_sensitive": ("CostSensitiveOneAgainstAll", "WeightedAllPairs"),
        "_data.sources.recognition": ("read_vw", "VWText"),
        "_data.sources.files.opening": ("read_table",),
        "_spec.table_files": ("TableFile",),
        "_estimators.increment": ("Increment",),
        "_evaluation.result": ("Evaluation",),
        "_spec.learners": ("Costing", "Linear", "Network"),
        "_estimators.ranker": ("CandidateRanker",),
        "_estimators.regressor": ("Regressor",),
        "_estimators.multilabel": ("LabelTree", "MultiLabel"),
        "_estimators.loading": ("load", "merge"),
    }

    def __getattr__(name):
        if name == "vw":
            return import_module("leveret.vw")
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
    "Curve",
    "DataError",
    "Evaluation",
    "LabelTree",
    "Linear",
    "ModelFileError",
    "MultiLabel",
    "Network",
    "Number",
    "OneAgainstAll",
    "Regressor",
    "Text",
    "Time",
    "Vector",
    "WeightedAllPairs",
    "WeightedOneAgainstAll",
    "__version__",
    "load",
    "merge",
    "read_table",
    "read_vw",
]
