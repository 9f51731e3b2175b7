"""Multiclass, cost-sensitive and ranking models on one fast, hashed, online learner."""

from leveret._core import DataError, ModelFileError, __version__

__all__ = ["DataError", "ModelFileError", "__version__"]
