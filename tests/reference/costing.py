"""Costing (Zadrozny, Langford and Abe, 2003): rejection sampling in place of weights."""

MASK = 2**64 - 1


def mix(state: int) -> int:
    """One step of SplitMix64."""
    state = (state + 0x9E3779B97F4A7C15) & MASK
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & MASK
    state = (state ^ state >> 27) * 0x94D049BB133111EB & MASK
    return state ^ state >> 31


def draw(seed: int, row: int, member: int) -> float:
    """Uniform on [0, 1), with no state, so batch boundaries and threads cannot change it."""
    return (mix(mix(mix(seed) + row) + member) >> 40) / 2**24
