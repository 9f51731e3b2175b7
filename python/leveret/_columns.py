"""How a column becomes features."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from leveret._parameters import whole

_LONGEST_GRAM = 10


@dataclass(frozen=True)
class Text:
    """Running text: a feature per word, a word being a run of letters, digits and underscores.

    Args:
        ngrams: Also use sequences of up to this many words. 0 leaves words out altogether.
        char_ngrams: Also use sequences of characters within each word: a length, or the
            shortest and longest. They help with typos and inflections.
        lowercase: Ignore case.

    >>> Text(ngrams=2, char_ngrams=(3, 5))
    Text(ngrams=2, char_ngrams=(3, 5), lowercase=True)
    """

    ngrams: int = 1
    char_ngrams: int | tuple[int, int] | None = None
    lowercase: bool = True

    def __post_init__(self) -> None:
        _encoding_of_text(self)


@dataclass(frozen=True)
class Category:
    """A feature for the cell's whole value, or for each item of a list.

    Use it for codes, and for numbers that are not amounts.

    >>> {"zip": Category()}
    {'zip': Category()}
    """


@dataclass(frozen=True)
class Number:
    """One feature with the cell's value. It needs no scaling.

    >>> {"amount": Number()}
    {'amount': Number()}
    """


@dataclass(frozen=True)
class Vector:
    """A feature per position of a list of numbers, or per key of a map to numbers.

    >>> {"embedding": Vector()}
    {'embedding': Vector()}
    """


ColumnSpec: TypeAlias = Text | Category | Number | Vector


def _encoding_of_text(text: Text) -> dict[str, Any]:
    lengths = None
    if text.char_ngrams not in (None, 0):
        given = text.char_ngrams
        pair = given if isinstance(given, tuple | list) else (given, given)
        lengths = [whole("char_ngrams", length, 1, _LONGEST_GRAM) for length in pair]
        if len(lengths) != 2 or lengths[0] > lengths[1]:
            raise ValueError(f"char_ngrams is {given!r}; expected a length or (shortest, longest)")
    ngrams = whole("ngrams", text.ngrams, 0 if lengths else 1, _LONGEST_GRAM)
    return {"ngrams": ngrams, "char_ngrams": lengths, "lowercase": bool(text.lowercase)}


def encoding_of(name: str, spec: object) -> Any:
    """A column's spec as the core takes it; `None` leaves it to be inferred."""
    if isinstance(spec, Text):
        return {"text": _encoding_of_text(spec)}
    if isinstance(spec, Category | Number | Vector):
        return type(spec).__name__.lower()
    if spec is not None:
        raise ValueError(
            f"features[{name!r}] is {spec!r}; expected Text(), Category(), Number() or Vector()"
        )
    return None
