"""Tables of pruned 8-bit weights, as docs/model-format.md describes them."""

import json
import struct
from itertools import pairwise

from .hashing import CONSTANT_HASH


def read_table(content: bytes, at: int) -> tuple[dict[int, dict[int, float]], int]:
    """The weights by slot and output, and where the table ends."""
    width, bits, remainder_bits, length = struct.unpack_from("<4I", content, at)
    buckets, size = 2 ** (bits - remainder_bits), -(-remainder_bits // 8)
    directory = struct.unpack_from(f"<{buckets + 1}I", content, at + 16)
    first, weights = at + 16 + 4 * len(directory), {}
    for bucket, (at, end) in enumerate(pairwise(first + place for place in directory)):
        while at < end:
            key = bucket * 2**remainder_bits + int.from_bytes(content[at : at + size], "little")
            exponent, count = content[at + size : at + size + 2]
            layout = "<" + ("Bb" * count or "b" * width)
            numbers = struct.unpack_from(layout, content, at + size + 2)
            pairs = zip(numbers[::2], numbers[1::2], strict=True) if count else enumerate(numbers)
            slot = key * pow(0x9E3779B1, -1, 2**32) % 2**bits
            weights[slot] = {output: byte * 2.0 ** (exponent - 127) for output, byte in pairs}
            at += size + 2 + len(numbers)
    return weights, first + length


def linear_weights(content: bytes) -> dict[tuple[int, int], float]:
    """Those of a compact linear model with classes that are not 0, by slot and class position."""
    (length,) = struct.unpack_from("<I", content, 12)
    header = json.loads(content[16 : 16 + length])
    lanes, constant = (
        len(header["labels"]["classes"]["names"]),
        CONSTANT_HASH % 2 ** header["options"]["bits"],
    )
    biases, at = struct.unpack_from(f"<{lanes}f", content, 16 + length), 16 + length + 4 * lanes
    found = {(constant, lane): bias for lane, bias in enumerate(biases)}
    for first in range(0, lanes, 256):
        table, at = read_table(content, at)
        found |= {(slot, first + lane): w for slot, row in table.items() for lane, w in row.items()}
    return {key: weight for key, weight in found.items() if weight}
