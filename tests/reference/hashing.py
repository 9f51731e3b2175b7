"""Names to 32-bit hashes."""

MASK = 2**32 - 1
CONSTANT_HASH = 11650396
BLANK_BYTES = bytes(range(0x21))


def murmur3(data: bytes, seed: int) -> int:
    """MurmurHash3, x86 32-bit variant."""

    def rotate(value: int, places: int) -> int:
        return (value << places | value >> (32 - places)) & MASK

    def scramble(chunk: bytes) -> int:
        value = int.from_bytes(chunk, "little") * 0xCC9E2D51 & MASK
        return rotate(value, 15) * 0x1B873593 & MASK

    state = seed & MASK
    tail_start = len(data) // 4 * 4
    for start in range(0, tail_start, 4):
        state = (rotate(state ^ scramble(data[start : start + 4]), 13) * 5 + 0xE6546B64) & MASK
    state ^= scramble(data[tail_start:]) ^ len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & MASK
    return state ^ state >> 16


def hash_name(name: bytes, seed: int, hash_all: bool = False) -> int:
    if hash_all:
        return murmur3(name, seed)
    name = name.strip(BLANK_BYTES)
    if name.isdigit() or not name:
        return (int(name or b"0") + seed) & MASK
    return murmur3(name, seed)


def hash_namespace(name: bytes, seed: int, hash_all: bool = False) -> int:
    return hash_name(name, seed, hash_all) if name else murmur3(b"", seed)


def hash_sequence(hashes: list[int]) -> int:
    result = hashes[0]
    for following in hashes[1:]:
        result = (result * 27942141 + following) & MASK
    return result


def hash_interaction(hashes: list[int]) -> int:
    result = hashes[0]
    for following in hashes[1:]:
        result = (result * 16777619 ^ following) & MASK
    return result
