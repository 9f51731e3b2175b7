"""Readers of flag values. Each raises a ValueError that says what it expected."""

import os
import re
from collections.abc import Callable

from leveret._core import affixes
from leveret._types import Affix

Reader = Callable[[str], object]

LARGEST_COUNT = 2**63 - 1
LARGEST_FLOAT = 3.4e38
_WHOLE = r"[+-]?[0-9]{1,30}"
_DECIMAL = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


def is_whole(text: str) -> bool:
    return re.fullmatch(_WHOLE, text) is not None


def whole(low: int, high: int = LARGEST_COUNT) -> Callable[[str], int]:
    def read(text: str) -> int:
        if is_whole(text) and low <= int(text) <= high:
            return int(text)
        span = f", {low} or more" if high == LARGEST_COUNT else f" from {low} to {high}"
        raise ValueError(f"a whole number{span}")

    return read


def number(low: float, high: float) -> Callable[[str], float]:
    def read(text: str) -> float:
        if re.fullmatch(_DECIMAL, text) and low <= float(text) <= high:
            return float(text)
        raise ValueError(f"a number from {low:g} to {high:g}")

    return read


def choice(*names: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in names:
            raise ValueError(f"one of {', '.join(names)}")
        return text

    return read


def ldf_method(text: str) -> str:
    text = choice("m", "multiline", "mc", "multiline-classifier")(text)
    return "ldf_regression" if text in ("m", "multiline") else "ldf_classifier"


def path(text: str) -> str:
    if not text:
        raise ValueError("a file name")
    return text


def column(text: str) -> str:
    if not text:
        raise ValueError("the name of a column")
    return text


def size(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([kmg]?)b?", text.lower())
    if not found:
        raise ValueError("a number of bytes, perhaps with kB, MB or GB")
    return int(float(found[1]) * 1000 ** ["", "k", "m", "g"].index(found[2]))


def output_path(text: str) -> str:
    return "/dev/stdout" if text in ("stdout", "-") else path(text)


def _unescaped(text: str) -> bytes:
    return re.sub(
        rb"\\x([0-9a-fA-F]{2})", lambda code: bytes([int(code[1], 16)]), os.fsencode(text)
    )


def letters(fewest: int, most: int) -> Callable[[str], list[int]]:
    """Reads namespaces, each given by its first byte, as in `-q ab`."""

    def read(text: str) -> list[int]:
        found = _unescaped(text)
        if not fewest <= len(found) <= most:
            count = fewest if fewest == most else f"from {fewest} to {most}"
            raise ValueError(f"{count} first letters of namespaces, one byte or \\xNN each")
        return list(found)

    return read


def affix_list(text: str) -> list[Affix]:
    if not (found := affixes(_unescaped(text))):
        raise ValueError(
            "a list of + or -, a length from 1 to 7 and perhaps a namespace's letter, as in +2a,-3"
        )
    return found


def gram_size(low: int, high: int) -> Callable[[str], dict[str, int | None]]:
    """`2` for all namespaces, or `a2` for those that start with a."""

    def read(text: str) -> dict[str, int | None]:
        found = re.fullmatch(rb"([^0-9-]?)([0-9]{1,9})", _unescaped(text))
        if not found or not low <= int(found[2]) <= high:
            raise ValueError(f"a number from {low} to {high}, or a namespace's letter and one")
        return {"group": found[1][0] if found[1] else None, "size": int(found[2])}

    return read


def names(text: str) -> list[str]:
    listed = text.split(",")
    usable = all(name and not re.search("[ \t\r\n|\ud800-\udfff]", name) for name in listed)
    if not usable or len(set(listed)) < len(listed):
        raise ValueError("different UTF-8 names without spaces or bars, separated by commas")
    return listed


def class_weights(text: str) -> list[tuple[str, float]]:
    pairs = [pair.rpartition(":") for pair in text.split(",")]
    try:
        return [(path(name), number(0, LARGEST_FLOAT)(weight)) for name, _, weight in pairs]
    except ValueError:
        raise ValueError("class:weight[,class:weight...], with weights of 0 or more") from None


def interval(text: str) -> dict[str, float]:
    if is_whole(text) and int(text) >= 1:
        return {"add": float(text)}
    if not is_whole(text) and re.fullmatch(_DECIMAL, text) and 1 < float(text) <= LARGEST_FLOAT:
        return {"multiply": float(text)}
    raise ValueError("a whole number to add, 1 or more, or a decimal above 1.0 to multiply by")
