"""The command on tables, which goes through the estimators."""
