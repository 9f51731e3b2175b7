"""Trained models behind one interface. Nothing here knows of an estimator."""
