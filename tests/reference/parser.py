"""VW text to examples."""

import math
import re
from collections.abc import Iterator

from .derived import derive
from .example import Block, Example, Feature, Groups, InputError
from .floats import read_number, to_float32
from .hashing import MASK, hash_name, hash_namespace
from .labels import SHARED, read_label
from .options import LDF_REDUCTIONS, Options

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
WORD = re.compile(rb"[^ \t]+")
# A name, and after a colon any spaces and the next word.
FEATURE = re.compile(rb"(?=[^ \t])([^ \t:]*)(?:(:[ \t]*)([^ \t]*))?")


def parse(text: str | bytes, options: Options) -> Iterator[Example | Block]:
    """Yields lazily, so everything before a bad line can be learned."""
    lines = _lines(text.encode() if isinstance(text, str) else text, options)
    if options.reduction in LDF_REDUCTIONS:
        return _blocks(lines)
    return (example for example in lines if example is not None)


def _lines(text: bytes, options: Options) -> Iterator[Example | None]:
    """None stands for a blank line."""
    for number, line in enumerate(text.split(b"\n"), start=1):
        line = line.removeprefix(BYTE_ORDER_MARK).removesuffix(b"\r")
        try:
            yield _example(line, number, options) if WORD.search(line) else None
        except InputError as error:
            raise InputError(error.reason, number) from None


def _blocks(lines: Iterator[Example | None]) -> Iterator[Block]:
    block = Block([])
    for example in lines:
        if example is None:
            yield from _finished(block)
            block = Block([])
        elif example.label is not SHARED:
            block.candidates.append(example)
        elif block.candidates or block.shared:
            raise InputError("a shared line must be the first of its block", example.line)
        else:
            example.label = None
            block.shared = example
    yield from _finished(block)


def _finished(block: Block) -> Iterator[Block]:
    if block.candidates:
        yield block
    elif block.shared:
        raise InputError("a shared line has no candidates", block.shared.line)


def _example(line: bytes, number: int, options: Options) -> Example:
    if b"\r" in line or b"\0" in line:
        raise InputError("a carriage return or NUL byte is inside the line")
    head, *sections = line.split(b"|")
    words = WORD.findall(head)
    tag = b""
    if words and (words[-1].startswith(b"'") or head.endswith(words[-1])):
        tag = words.pop().removeprefix(b"'")
    label_fields = read_label(words, options)

    groups: Groups = {}
    derived: Groups = {}
    for section in sections:
        letter, features = _namespace(section, derived, options)
        if features:
            groups.setdefault(letter, []).extend(features)
    return Example(groups | dict(sorted(derived.items())), tag=tag, line=number, **label_fields)


def _namespace(section: bytes, derived: Groups, options: Options) -> tuple[str, list[Feature]]:
    words = [
        (name, colon, value or (b"1" if colon == b":" else b"0"))
        for name, colon, value in FEATURE.findall(section)
    ]
    name, scale = b"", 1.0
    if WORD.match(section):
        name, colon, scale_word = words.pop(0)
        if colon:
            scale = read_number(scale_word)
        if not name or scale is None or math.isinf(scale):
            raise InputError("a namespace is a name with an optional finite scale")
    seed = hash_namespace(name, options.hash_seed, options.hash_all)
    letter, features = (
        chr(name[0]) if name else " ",
        _features(words, seed, scale, options.hash_all),
    )
    for name, (_, value) in features:
        derive(derived, letter, seed, name, value, options)
    return letter, [feature for _, feature in features]


def _features(
    words: list[tuple[bytes, bytes, bytes]], seed: int, scale: float, hash_all: bool
) -> list[tuple[bytes, Feature]]:
    features = []
    anonymous_count = 0
    for name, colon, written in words:
        feature_hash = hash_name(name, seed, hash_all)
        number = read_number(written) if colon else 1.0
        if number is None:
            feature_hash, number = hash_name(written, feature_hash, hash_all), 1.0
        elif not name:
            feature_hash = (seed + anonymous_count) & MASK
            anonymous_count += 1
        value = to_float32(scale * number)
        if math.isinf(number) or math.isinf(value):
            raise InputError(f"the feature {name!r} is infinite")
        if value != 0 and not math.isnan(value):
            features.append((name, (feature_hash, value)))
    return features
