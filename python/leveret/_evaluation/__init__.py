"""Measuring a model."""

from leveret._evaluation.result import Evaluation

__all__ = ["Evaluation"]  # see _pickles.py
