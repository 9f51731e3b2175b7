"""Pictures of a model. Needs matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from importlib import import_module as _import

try:
    _import("matplotlib")
except ImportError as error:
    raise ImportError(
        "leveret.plot needs matplotlib; install it with: pip install matplotlib"
    ) from error

from leveret.plot._effects import effect
from leveret.plot._evaluations import confusion_matrix, coverage, precision_recall, reliability, roc
from leveret.plot._models import history, importance, learning_curve, top_features

__all__ = [
    "confusion_matrix",
    "coverage",
    "effect",
    "history",
    "importance",
    "learning_curve",
    "precision_recall",
    "reliability",
    "roc",
    "top_features",
]
