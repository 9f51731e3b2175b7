"""The label words at the start of a line of VW text."""

import math
from typing import Any

from .example import InputError
from .floats import read_number
from .hashing import hash_name
from .options import LDF_REDUCTIONS, Options

SHARED = object()


def read_label(words: list[bytes], options: Options) -> dict[str, Any]:
    """The fields of an `Example` that the words set."""
    if not words:
        return {}
    if options.reduction in ("regression", "binary"):
        return _simple_label(words)
    if options.reduction in ("oaa", "woaa"):
        return _multiclass_label(words, options)
    if options.reduction in LDF_REDUCTIONS:
        return {"label": _ldf_label(words, options)}
    return {"label": _cost_list(words, options)}


def _finite(word: bytes, role: str) -> float:
    value = read_number(word)
    if value is None or not math.isfinite(value):
        raise InputError(f"the {role} {word!r} is not a finite number")
    return value


def _importance(word: bytes) -> float:
    value = _finite(word, "importance")
    if value < 0:
        raise InputError(f"the importance {word!r} is negative")
    return value


def _class(word: bytes, options: Options) -> int | str:
    if options.named_labels is not None:
        name = word.decode(errors="surrogateescape")
        if name not in options.named_labels:
            raise InputError(f"{word!r} is not one of the named labels")
        return name
    if word.isdigit():
        return int(word)
    if options.reduction in LDF_REDUCTIONS and read_number(word) is None:
        return hash_name(word, 0)
    value = _finite(word, "class")
    if not value.is_integer():
        raise InputError(f"the class {word!r} is not a whole number")
    return int(value)


def _simple_label(words: list[bytes]) -> dict[str, Any]:
    if len(words) > 3:
        raise InputError("a simple label has at most three words")
    label, importance, initial = words + [b"", b"1", b"0"][len(words) :]
    return {
        "label": _finite(label, "label"),
        "importance": _importance(importance),
        "initial": _finite(initial, "initial score"),
    }


def _multiclass_label(words: list[bytes], options: Options) -> dict[str, Any]:
    if len(words) > 2:
        raise InputError("a multiclass label has at most two words")
    label = _class(words[0], options)
    importance = _importance(words[1]) if len(words) == 2 else 1.0
    return {"label": None if label == -1 else label, "importance": importance}


def _cost_list(words: list[bytes], options: Options) -> dict[Any, float | None]:
    costs = {}
    for word in words:
        pieces = [piece for piece in word.split(b":") if piece]
        if len(pieces) not in (1, 2):
            raise InputError(f"{word!r} is not a class with an optional cost")
        class_word, *cost_words = pieces
        name = _class(class_word, options)
        if name in costs:
            raise InputError(f"class {name} is listed twice")
        costs[name] = _finite(cost_words[0], "cost") if cost_words else None
    return costs


def _ldf_label(words: list[bytes], options: Options) -> Any:
    if len(words) > 1:
        raise InputError("an ldf line has one class")
    shared, definition = (
        (b"***shared***", b"***label***") if options.named_labels else (b"shared", b"label")
    )
    if words == [shared]:
        return SHARED
    if words[0].partition(b":")[0] in (shared, definition):
        raise InputError(f"{words[0]!r} is not supported")
    return _cost_list(words, options)
