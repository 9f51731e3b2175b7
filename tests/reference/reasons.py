"""What each input adds to a score: its slope, summed along the line from a typical row.

For one hidden layer that is the same as sharing out each unit's change in proportion.
"""

STEPS = 400


def integrated_gradients(scores, typical: list[float], row: list[float]) -> list[float]:
    """`scores` gives the score of each of a list of rows."""

    def at(step: float) -> list[float]:
        return [
            start + (end - start) * step / STEPS for start, end in zip(typical, row, strict=True)
        ]

    parts = []
    for moved in range(len(row)):
        before, after = (
            scores(
                [
                    [*at(step + 0.5)[:moved], at(step + side)[moved], *at(step + 0.5)[moved + 1 :]]
                    for step in range(STEPS)
                ]
            )
            for side in (0, 1)
        )
        parts.append(sum(float(b) - float(a) for a, b in zip(before, after, strict=True)))
    return parts
