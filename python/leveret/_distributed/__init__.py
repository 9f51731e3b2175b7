"""The parts of `leveret.ray`."""
