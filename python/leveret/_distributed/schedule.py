"""How many rows each worker learns in a round. Timing has no part in it, so runs repeat."""

from typing import NamedTuple

_ROWS_ALONE, _FEWEST_ROWS = 10_000, 100  # for the first model, and in a shard
# Limits on a shard, since two rounds' rows are in the cluster's memory at once.
_MOST_ROWS, _MOST_BYTES = 2**22, 2**29


class Schedule(NamedTuple):
    workers: int
    every: int | None  # None is automatic

    def alone(self) -> int:
        """The first rows, which one worker learns so that all have a model to start from."""
        return self.every or _ROWS_ALONE

    def each(self, learned: int, row_bytes: int) -> int:
        """The rows per worker. Early rounds are short, since the model changes most then."""
        if self.every:
            return self.every
        # A power of two, so that a small change in the size of rows does not change the model.
        most = min(_MOST_ROWS, _MOST_BYTES >> row_bytes.bit_length())
        # A round's rows as a share of those learned. With few workers, long rounds do little harm.
        growth = max(1 / 4, 8 / self.workers**2)
        return max(_FEWEST_ROWS, min(most, int(growth * learned / self.workers)))

    def shares(self, rows: int) -> list[int]:
        """The size of each shard, for a round of `rows` rows."""
        each = self.every or -(-rows // self.workers)
        return [each] * -(-rows // each) if rows else []
