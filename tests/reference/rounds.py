"""Which rows are learned side by side in distributed training."""

import math


def rounds(
    count: int, workers: int, every: int | None, alone: int, fewest: int, most: int
) -> list[list[tuple[int, int]]]:
    """Per round, each worker's first row and the row after its last."""
    learned = min(count, every or alone)
    found = [[(0, learned)]]
    while learned < count:
        size = every
        if size is None:
            wanted = math.floor(max(0.25, 8 / workers**2) * learned / workers)
            size = min(max(fewest, min(wanted, most)), math.ceil((count - learned) / workers))
        end = min(count, learned + workers * size)
        found.append([(first, min(first + size, end)) for first in range(learned, end, size)])
        learned = end
    return found
