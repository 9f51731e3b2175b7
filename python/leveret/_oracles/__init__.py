"""Reductions over black-box learners: any object with `fit` and `predict`."""

from leveret._oracles.model import Oracles

__all__ = ["Oracles"]
