"""How many rows each worker learns in a round. It follows from the rows, never from the clock."""

from typing import NamedTuple

# The look that settles columns, curves and IDF.
ROWS_SAMPLED = 50_000
_ROWS_ALONE, _FEWEST_ROWS = 10_000, 100
# Two rounds' rows are in the cluster's memory at once.
_MOST_ROWS, _MOST_BYTES = 2**22, 2**29


class Schedule(NamedTuple):
    workers: int
    every: int | None  # None is automatic

    def alone(self) -> int:
        """The first rows, which one worker learns so that all have a model to start from."""
        return self.every or _ROWS_ALONE

    def each(self, learned: int, row_bytes: int) -> int:
        """Early rows change a model most, so workers may drift apart only a little then."""
        if self.every:
            return self.every
        # A power of two, so that a byte more or less changes nothing.
        most = min(_MOST_ROWS, _MOST_BYTES >> row_bytes.bit_length())
        # The share that a round adds to the rows learned. Few workers lose little by a long round.
        growth = max(1 / 4, 8 / self.workers**2)
        return max(_FEWEST_ROWS, min(most, int(growth * learned / self.workers)))

    def shares(self, rows: int) -> list[int]:
        """A round's shards, if so many rows are at hand."""
        each = self.every or -(-rows // self.workers)
        return [each] * -(-rows // each) if rows else []
