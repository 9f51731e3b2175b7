"""Splits the command's words into flags and files, as VW does."""

import os
import re
from collections import deque
from contextlib import suppress

from leveret._cli import values
from leveret._cli.console import UsageError
from leveret._cli.flags import Flag, Given, Table


def parse(words: list[str], table: Table) -> tuple[Given, list[str]]:
    """The flags' values, and the words that belong to no flag."""
    known = {name: flag for flags in table.values() for flag in flags for name in flag.spellings}
    given: Given = {}
    files: list[str] = []
    rest = deque(words)
    while rest:
        word = rest.popleft()
        if word == "--":
            return given, [*files, *rest]
        if word == "-" or not word.startswith("-"):
            files.append(word)
            continue
        spelling, attached = _split(word)
        if spelling not in known:
            raise UsageError(_refusal(spelling, word, known))
        flag = known[spelling]
        if flag.read is None:
            if attached is not None:
                rest.appendleft(_further_switches(word, spelling, attached, known))
            given[flag.name] = True
            continue
        if attached is None and (not rest or _is_flag(rest[0], known)):
            raise UsageError(f"{spelling} needs a value, as in {flag.spelling.split(' --')[-1]}")
        text = rest.popleft() if attached is None else attached
        try:
            value = flag.read(text)
        except ValueError as expected:
            raise UsageError(f"{spelling}: found {text!r}; expected {expected}") from None
        if flag.repeats:
            given.setdefault(flag.name, []).extend([value, *_further_values(flag, rest)])
        elif given.setdefault(flag.name, value) != value:
            raise UsageError(f"{spelling} is given twice, with different values")
    return given, files


def _split(word: str) -> tuple[str, str | None]:
    if word.startswith("--"):
        spelling, equals, value = word.partition("=")
        return spelling, value if equals else None
    return word[:2], word[2:] or None


def _is_flag(word: str, known: dict[str, Flag]) -> bool:
    return word.startswith("--") or word in known


def _further_switches(word: str, spelling: str, attached: str, known: dict[str, Flag]) -> str:
    """The rest of a cluster of short switches: -k, after the -c of -ck."""
    if spelling.startswith("--"):
        raise UsageError(f"{spelling} takes no value")
    if f"-{attached[0]}" not in known or f"-{word}" in known:
        raise UsageError(_refusal(word, word, known))
    return f"-{attached}"


def _further_values(flag: Flag, rest: deque[str]) -> list[object]:
    """VW reads `-q ab cd` as two terms. A word that may be the data file is left alone."""
    found = []
    with suppress(ValueError):
        while flag.read and flag.read is not values.path and rest:
            if os.path.exists(rest[0]) or re.search(r"^-(?![0-9])|/|\.(?![0-9])", rest[0]):
                break
            found.append(flag.read(rest[0]))
            rest.popleft()
    return found


def _refusal(spelling: str, word: str, known: dict[str, Flag]) -> str:
    from difflib import get_close_matches

    from leveret._cli.vw_only import NEAREST, VW_ONLY

    if "--oaa" in known and spelling in VW_ONLY:
        nearest = f"; {NEAREST[spelling]}" if spelling in NEAREST else ""
        return f"{spelling} is a Vowpal Wabbit flag that leveret does not support{nearest}"
    typed = word.partition("=")[0]
    close = get_close_matches("--" + typed.lstrip("-"), known, n=1, cutoff=0.75)
    return f"unknown flag {typed}; " + (f"did you mean {close[0]}?" if close else "see --help")
