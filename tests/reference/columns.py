"""Table cells to features. A column is a namespace of the same name."""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from .example import Example, Feature, InputError
from .features import ngrams
from .floats import to_float32
from .hashing import MASK, hash_namespace, murmur3

LONGEST_WHOLE_CELL = 32  # bytes
PLAIN_NUMBER_BITS = 22
UNSPACED = ("CJK ", "HIRAGANA", "THAI", "LAO", "KHMER", "MYANMAR")
SYMBOLS = "#$%&*+<=>@^|~"
ASCII_SIGN = re.compile(rf"[:;][-']?[()]|[{re.escape(SYMBOLS)}]+")


def _clusters(text: str) -> list[str]:
    """Characters with their marks and skin tones. Joined emoji and flags are not covered."""
    clusters: list[str] = []
    for character in text:
        extends = (
            unicodedata.category(character)[0] == "M" or "\U0001f3fb" <= character <= "\U0001f3ff"
        )
        if extends and clusters and clusters[-1] >= " ":
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _kind(cluster: str) -> str | None:
    first = cluster[0]
    if first != "_" and unicodedata.category(first)[0] not in "LNM":
        return None
    name = unicodedata.name(first, "")
    return "unspaced" if name.startswith(UNSPACED) else "kana" if "KATAKANA" in name else "letter"


def _composed(text: str) -> str:
    """No-break spaces and full-width letters and digits are their plain forms."""
    wide = "[\u00a0\u2007\u2009\u202f\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]"
    narrow = re.sub(wide, lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", narrow)


def _normalised(cell: str, lowercase: bool) -> str:
    text = re.sub("[\u00ad\ufe00-\ufe0f]", "", cell)
    if lowercase:
        text = "".join(character.lower() for character in text).replace("ς", "σ")  # noqa: RUF001
    return _composed(text)


def tokenise(cell: str, lowercase: bool = True) -> tuple[list[str], set[int], list[str]]:
    """The words, the numbers of those that are joined to the one before, and the signs."""
    words, joints, signs, before = [], set(), [], None
    for cluster in _clusters(_normalised(cell, lowercase)):
        kind = _kind(cluster)
        if kind == before == "unspaced":
            joints.add(len(words))
        if kind and kind == before != "unspaced":
            words[-1] += cluster
        elif kind:
            words.append(cluster)
        elif not cluster[0].isascii() and unicodedata.category(cluster[0])[0] == "S":
            signs.append(cluster)
        before = kind
    for found in ASCII_SIGN.finditer(cell):
        sign = found[0]
        if not sign.strip("+#") and not re.match(r"\w", cell[found.end() :], re.ASCII):
            sign = re.search(r"\w*\Z", cell[: found.start()], re.ASCII)[0] + sign
        signs.append(sign.lower() if lowercase else sign)
    return words, joints, signs


def _hash(name: str, seed: int) -> int:
    """Only small whole numbers, written the usual way, stand for their value."""
    if re.fullmatch("0|[1-9][0-9]*", name) and int(name) < 1 << PLAIN_NUMBER_BITS:
        return (int(name) + seed) & MASK
    return murmur3(name.encode(), seed)


def _whole(cell: str) -> str:
    blank = r"[\s\0- \ufeff]*"
    return _composed(re.sub(rf"\A{blank}|{blank}\Z", "", cell))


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
    across_words: bool = False

    def features(self, cell: str, seed: int) -> list[Feature]:
        words, joints, signs = tokenise(cell, self.lowercase)
        single = [(_hash(word, seed), 1.0) for word in words]
        features = single + ngrams(single, self.ngrams) if self.ngrams else []
        for length in range(self.ngrams + 1, 4) if self.ngrams else ():
            for start in range(len(words)):
                if joints.issuperset(range(start + 1, start + length)):
                    features.append(ngrams(single[start : start + length], length)[-1])
        features += [(_hash(sign, seed), 1.0) for sign in signs]
        if self.across_words:
            # Python counts the separators \x1c to \x1f as white space, but Unicode does not.
            parts = re.findall(r"[\S\x1c-\x1f]+", _normalised(cell, self.lowercase))
            words = [" ".join(parts)] if parts else []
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
        whole = _whole(cell)
        features = Text().features(whole, seed)
        one_word = len(tokenise(whole)[0]) == 1 and all(map(_kind, _clusters(whole)))
        if 1 <= len(whole.encode()) <= LONGEST_WHOLE_CELL and not one_word:
            features.append((_hash(whole, seed), 1.0))
        return features


@dataclass(frozen=True)
class Category:
    def features(self, cell: Any, seed: int) -> list[Feature]:
        items = cell if isinstance(cell, list | tuple) else [cell]
        names = [_whole(self._text(item)) for item in items if not _is_missing(item)]
        return [(_hash(name, seed), 1.0) for name in names if name]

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
            return _numbers([(_hash(_whole(key), seed), x) for key, x in cell.items()])
        return _numbers(list(enumerate(cell, start=seed)))


Spec = Text | Undeclared | Category | Number | Vector


def encode_row(
    row: dict[str, Any], specs: dict[str, Spec], label: Any = None, importance: float = 1.0
) -> Example:
    """Uses the columns of `specs`, in that order."""
    groups = {}
    for name, spec in specs.items():
        if not _is_missing(row[name]):
            numbered = isinstance(spec, Number)
            seed = hash_namespace(name.encode(), 0) if numbered else murmur3(name.encode(), 0)
            groups[name] = spec.features(row[name], seed)
    return Example({name: found for name, found in groups.items() if found}, label, importance)


def encode_dense_row(values: list[float], label: Any = None, importance: float = 1.0) -> Example:
    """A row of a matrix, which is the default namespace."""
    features = Vector().features(values, hash_namespace(b"", 0))
    return Example({" ": features} if features else {}, label, importance)
