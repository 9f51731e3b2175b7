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
    from leveret._automatic.training import train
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
    from leveret._estimators.ranker import CandidateRanker, Ranker
    from leveret._estimators.regressor import Regressor
    from leveret._evaluation.result import Evaluation
    from leveret._spec.columns import Category, Curve, Number, Text, Time, Vector
    from leveret._spec.learners import SVM, Costing, Linear, Network
else:
    # Imported on first use, so that the command line starts without numpy. A name comes from the
    # first of these modules that has it.
    _MODULES = (
        *("_spec.columns", "_spec.learners", "_spec.table_files"),
        *("_data.sources.recognition", "_data.sources.files.opening"),
        *("_evaluation.result", "_estimators.loading", "_automatic.training"),
    )
    _ONLY_IN_PICKLES = ("Increment", "TableFile", "VWText")

    def __getattr__(name):
        if name == "vw":
            return import_module("leveret.vw")
        for home in _MODULES if name in (*__all__, *_ONLY_IN_PICKLES) else ():
            if hasattr(module := import_module(f"leveret.{home}"), name):
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'leveret' has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "SVM",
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
    "Ranker",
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
    "train",
]
