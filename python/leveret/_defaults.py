"""Defaults that the command line and the estimators share. Nothing here imports numpy."""

from typing import Any

_ROOMY_BITS = 22
_FULL_TABLE_BYTES = 4 << 30
_BYTES_PER_WEIGHT = 12


def default_bits(learners: int) -> int:
    """Log2 of the slots per class: 22, or fewer where a full table would pass 4 GiB."""
    slots = _FULL_TABLE_BYTES // (_BYTES_PER_WEIGHT * max(learners, 1))
    return min(_ROOMY_BITS, slots.bit_length() - 1)


def mode_defaults(*, adaptive: bool, normalized: bool) -> dict[str, Any]:
    """VW's learning rate and initial_t for a mode of the update rule."""
    return {
        "learning_rate": 0.5 if adaptive and normalized else 10.0,
        "initial_t": 0.0 if adaptive or normalized else 1.0,
    }


def crowding(slots_in_use: int, bits: int) -> str | None:
    """What to tell a user whose features collide often, if they do."""
    if 2 * slots_in_use <= 1 << bits:
        return None
    share = slots_in_use / (1 << bits)
    return f"{share:.0%} of the {1 << bits} slots per class are in use, so many features collide"
