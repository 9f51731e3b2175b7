"""Table cells to features. A column is a namespace of the same name."""

import math
import unicodedata
from dataclasses import dataclass
from typing import Any

from .example import Example, Feature, InputError
from .features import ngrams
from .floats import to_float32
from .hashing import BLANK_BYTES, MASK, hash_name, hash_namespace, murmur3

HAN_RANGES = ((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
LONGEST_WHOLE_CELL = 32  # bytes


def split_words(text: str) -> list[str]:
    words = [""]
    for character in text:
        if any(first <= ord(character) <= last for first, last in HAN_RANGES):
            words += [character, ""]
        elif character == "_" or unicodedata.category(character)[0] in "LNM":
            words[-1] += character
        else:
            words.append("")
    return [word for word in words if word]


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _numbers(values: list[tuple[int, Any]]) -> list[Feature]:
    features = []
    for feature_hash, cell in values:
        value = 0.0 if _is_missing(cell) else to_float32(cell)
        if math.isinf(value):
            raise InputError(f"{cell!r} is infinite in float32")
        if value != 0:
            features.append((feature_hash & MASK, value))
    return features


@dataclass(frozen=True)
class Text:
    ngrams: int = 1
    char_ngrams: tuple[int, int] | None = None
    lowercase: bool = True

    def features(self, cell: str, seed: int) -> list[Feature]:
        words = split_words(cell)
        if self.lowercase:
            # Not word.lower(), which treats a final sigma differently.
            words = ["".join(character.lower() for character in word) for word in words]
        features = [(hash_name(word.encode(), seed), 1.0) for word in words]
        features = features + ngrams(features, self.ngrams) if self.ngrams else []
        return features + [(murmur3(piece.encode(), seed + 1), 1.0) for piece in self._cut(words)]

    def _cut(self, words: list[str]) -> list[str]:
        if self.char_ngrams is None:
            return []
        shortest, longest = self.char_ngrams
        return [
            padded[start : start + length]
            for padded in (f" {word} " for word in words)
            for length in range(shortest, longest + 1)
            for start in range(len(padded) - length + 1)
        ]


@dataclass(frozen=True)
class Undeclared:
    """A string column with no spec: its words, and a short cell as a whole."""

    def features(self, cell: str, seed: int) -> list[Feature]:
        features = Text().features(cell, seed)
        trimmed = cell.encode().strip(BLANK_BYTES)
        if 1 <= len(trimmed) <= LONGEST_WHOLE_CELL and split_words(cell) != [trimmed.decode()]:
            features.append((hash_name(trimmed, seed), 1.0))
        return features


@dataclass(frozen=True)
class Category:
    def features(self, cell: Any, seed: int) -> list[Feature]:
        items = cell if isinstance(cell, list | tuple) else [cell]
        names = [self._text(item).encode() for item in items if not _is_missing(item)]
        return [(hash_name(name, seed), 1.0) for name in names if name.strip(BLANK_BYTES)]

    @staticmethod
    def _text(item: Any) -> str:
        if isinstance(item, bool):
            return "true" if item else "false"
        if isinstance(item, float) and item.is_integer():
            return str(int(item))
        return str(item)


@dataclass(frozen=True)
class Number:
    def features(self, cell: Any, seed: int) -> list[Feature]:
        return _numbers([(seed, cell)])


@dataclass(frozen=True)
class Vector:
    def features(self, cell: list | dict[str, float], seed: int) -> list[Feature]:
        if isinstance(cell, dict):
            return _numbers([(hash_name(key.encode(), seed), x) for key, x in cell.items()])
        return _numbers(list(enumerate(cell, start=seed)))


Spec = Text | Undeclared | Category | Number | Vector


def encode_row(
    row: dict[str, Any], specs: dict[str, Spec], label: Any = None, importance: float = 1.0
) -> Example:
    """Uses the columns of `specs`, in that order."""
    groups = {}
    for name, spec in specs.items():
        if not _is_missing(row[name]):
            groups[name] = spec.features(row[name], hash_namespace(name.encode(), 0))
    return Example({name: found for name, found in groups.items() if found}, label, importance)


def encode_dense_row(values: list[float], label: Any = None, importance: float = 1.0) -> Example:
    """A row of a matrix, which is the default namespace."""
    features = Vector().features(values, hash_namespace(b"", 0))
    return Example({" ": features} if features else {}, label, importance)
