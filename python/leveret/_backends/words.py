"""Summing the contributions of a text's n-grams by word, for `explain(by="word")`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from leveret._core import Model


def word_totals(names: list[str], parts: list[float], model: Model) -> dict[str, float]:
    """An n-gram of words is shared evenly among them. Other features keep their names."""
    columns = (model.layout() or {}).get("columns", ())
    kinds = {own["name"]: (own["encoding"] or {}).get("kind") for own in columns}
    texts = [name for name, kind in kinds.items() if kind in ("text", "words")]
    prefixes = sorted((f"{name}^" if name else "" for name in texts), key=len, reverse=True)
    others = tuple(f"{name}^" for name in kinds if name not in texts)
    has_ngrams = bool(model.options()["features"]["ngram"])
    known = set(names)
    totals: dict[str, float] = defaultdict(float)
    grams: list[tuple[str, str, float]] = []
    for name, part in zip(names, parts, strict=True):
        prefix = next((own for own in prefixes if name.startswith(own)), None)
        if has_ngrams and not columns:
            prefix = _namespace_of(name, known)
        words = (rest := name.removeprefix(prefix or "")).split("^")
        if prefix is None or "*" in rest or not all(words) or name.startswith(others):
            totals[name] += part
        elif _is_character_gram(words[0]) and len(words) == 1:
            grams.append((prefix, words[0][1:-1], part))
        else:
            # A short cell is also one feature as a whole, which is split into its words here.
            words = [word for own in words for word in _words_of(own, prefix, known)]
            for word in words:
                totals[prefix + word] += part / len(words)
    for name, part in _by_word(grams):
        totals[name] += part
    return totals


def _is_character_gram(text: str) -> bool:
    return len(text) > 2 and text[0] + text[-1] == "[]" and " " not in text[2:-2]


def _namespace_of(name: str, names: set[str]) -> str:
    """In VW text, `a^b` is an n-gram of the default namespace if `a` is itself a feature."""
    first, caret, _ = name.partition("^")
    return "" if first in names else first + caret


def _words_of(text: str, prefix: str, names: set[str]) -> list[str]:
    words = re.findall(r"\w+", text.lower())
    return words if words and all(prefix + word in names for word in words) else [text]


def _by_word(grams: list[tuple[str, str, float]]) -> Iterator[tuple[str, float]]:
    """Rebuilds words from their character n-grams, and sums those. A word's n-grams are adjacent,
    and the shortest come first: " ca", "cat", "at " spell " cat "."""
    name, spelled, shortest, total = "", "", 0, 0.0
    for prefix, gram, part in grams:
        is_whole = len(spelled) > 1 and spelled.endswith(" ")
        if not spelled or prefix != name or (is_whole and len(gram) <= shortest):
            if spelled:
                yield name + spelled.strip(), total
            name, spelled, shortest, total = prefix, gram, len(gram), 0.0
        elif not is_whole:
            spelled += gram[-1]
        total += part
    if spelled:
        yield name + spelled.strip(), total
