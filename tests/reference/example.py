"""What goes into a model and what comes out."""

from dataclasses import dataclass, field
from typing import Any

Feature = tuple[int, float]  # hash, value
Entry = tuple[int, float]  # slot, value
Groups = dict[str, list[Feature]]  # keyed by a namespace's first byte, or by a column's name


class InputError(ValueError):
    def __init__(self, reason: str, line: int | None = None):
        super().__init__(reason if line is None else f"line {line}: {reason}")
        self.reason = reason
        self.line = line


@dataclass
class Example:
    groups: Groups
    label: Any = None  # a number, a class, or {class: cost or None}
    importance: float = 1.0
    initial: float = 0.0
    tag: bytes = b""
    line: int | None = None


@dataclass
class Block:
    """One example with label-dependent features."""

    candidates: list[Example]
    shared: Example | None = None


@dataclass
class Prediction:
    """What a model said before it learned from the example."""

    scores: list[float]  # unclipped; one per entry of `classes`, or a single one
    answer: Any
    classes: list[Any] = field(default_factory=list)
    clipped: list[float] | None = None  # one-against-all only
    probabilities: list[float] | None = None  # one-against-all and ldf
    chosen: int | None = None  # ldf: the index of the winning candidate
    loss: float | None = None  # already times the importance; None without a label
    importance: float = 1.0


def known_costs(example: Example) -> dict[Any, float]:
    return {name: cost for name, cost in (example.label or {}).items() if cost is not None}
