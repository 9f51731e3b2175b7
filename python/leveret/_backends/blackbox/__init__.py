"""Reductions over black-box learners: any object with `fit` and `predict`."""
