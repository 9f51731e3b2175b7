"""A look at a stream's first rows leaves the stream as it was."""

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from leveret import DataError
from leveret._data.sources.recognition import open_data
from leveret._data.sources.tables import Roles

TABLE = pa.table({"x": range(50), "y": range(50)})


def values(batches):
    return [value for batch in batches for value in batch["x"].to_pylist()]


@pytest.mark.parametrize("form", [list, iter, ds.dataset])
@pytest.mark.parametrize("size", [1, 7, 50])
def test_exactly_the_first_rows(form, size):
    stream, seen = open_data(form(TABLE.to_batches(size))), []
    stream.watcher = stream.on_batch = seen.append
    for count in (20, 0, 3, 99):
        assert values(stream.leading(["x"], Roles(), count)) == list(range(min(count, 50)))
    assert not seen
    assert [row for batch in stream.batches(["y"]) for row in batch["y"].to_pylist()] == [
        *range(50)
    ]


@pytest.mark.parametrize("fault", [KeyError, DataError])
def test_a_fault_waits_for_its_turn(fault):
    def batches():
        buffer = np.zeros(2, np.int64)
        for start in (0, 2):
            buffer[:] = start, start + 1
            yield {"x": buffer}
        if fault is KeyError:
            raise KeyError("lost")
        yield {"x": [1, "a"]}

    stream = open_data(batches())
    for _ in range(2):
        assert values(stream.leading(["x"], Roles(), 10)) == [0, 1, 2, 3]
    reading = iter(stream.batches(["x"]))
    assert values([next(reading), next(reading)]) == [0, 1, 2, 3]
    with pytest.raises(fault, match=r"lost|row 5"):
        next(reading)
