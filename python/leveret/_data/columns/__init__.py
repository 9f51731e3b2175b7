"""Finding each column's type and statistics from the first training data."""
