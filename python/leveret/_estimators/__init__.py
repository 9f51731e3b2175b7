"""The scikit-learn surface. Estimators turn their arguments into requests for a backend."""
