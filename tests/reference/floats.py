"""Reading numbers, correctly rounded to float32."""

import math
import re
from decimal import Decimal
from fractions import Fraction

DECIMAL = re.compile(rb"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
HEXADECIMAL = re.compile(rb"[+-]?0x[0-9a-f]+", re.IGNORECASE)
NOT_FINITE = re.compile(rb"[+-]?(inf|infinity|nan)", re.IGNORECASE)


def to_float32(value: float | int | Decimal) -> float:
    """The nearest float32, ties to even. Going through float64 would round twice."""
    rough = float(Decimal(value))
    if rough == 0 or not math.isfinite(rough):
        return rough
    spacing = Fraction(2) ** max(math.frexp(rough)[1] - 24, -149)
    nearest = round(Fraction(value) / spacing) * spacing
    return float(nearest) if abs(nearest) < 2**128 else math.copysign(math.inf, rough)


def read_number(token: bytes) -> float | None:
    """The value of a token that is a number from end to end, else None."""
    if DECIMAL.fullmatch(token):
        rough = float(token)
        # Decimal refuses the most extreme exponents.
        return rough if rough == 0 or math.isinf(rough) else to_float32(Decimal(token.decode()))
    if HEXADECIMAL.fullmatch(token):
        return to_float32(int(token, 16))
    if NOT_FINITE.fullmatch(token):
        return float(token)
    return None
