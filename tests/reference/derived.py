"""Affixes and spellings: features that follow from the name of another."""

import re

from .example import Groups
from .hashing import MASK, hash_name
from .options import Options

AFFIXES, SPELLINGS = chr(132), chr(133)


def derive(groups: Groups, letter: str, seed: int, name: bytes, value: float, options: Options):
    for sign, length, own in reversed(re.findall(r"([-+]?)(\d)([^,]?)", options.affix)):
        if (own or " ") == letter and name:
            part = name[-int(length) :] if sign == "-" else name[: int(length)]
            factor = 13903957 + (2 * int(length) + (sign != "-")) * 27942141
            found = hash_name(part, seed, options.hash_all) * factor & MASK
            groups.setdefault(AFFIXES, []).append((found, value))
    if letter in {own[0].replace("_", " ") for own in options.spelling}:
        shape = re.sub(rb"[^0-9a-zA-Z.]", b"#", name)
        for pattern, stand_in in ((rb"[0-9]", b"0"), (rb"[a-z]", b"a"), (rb"[A-Z]", b"A")):
            shape = re.sub(pattern, stand_in, shape)
        groups.setdefault(SPELLINGS, []).append((hash_name(shape, seed, False), value))
