"""Tables, streams, matrices, labels and costs, from what users pass to what the core takes."""

from leveret._data.sources.recognition import VWText

__all__ = ["VWText"]  # see _pickles.py
