"""The values of LEVERET_SIMD that this processor has."""

from leveret import _core

_FAMILY = ["portable", "neon"] if _core.SIMD == "neon" else ["portable", "avx2", "avx512"]
LEVELS = _FAMILY[: _FAMILY.index(_core.SIMD) + 1]
