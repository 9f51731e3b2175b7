"""`lv.train`: choosing the estimator, the learner and the encodings from the data."""
