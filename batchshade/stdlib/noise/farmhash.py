"""The low word of FarmHash's portable 64-bit hash (Pike, 2014), which is what OSL gives for a string."""

from __future__ import annotations

import struct

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_SEED = 81
# Sums and products may grow past 64 bits, since only the steps that move bits downwards need them cut off.
_MASK = 2**64 - 1

Pair = tuple[int, int]


def string_hash(text: str) -> int:
    data = text.encode("utf-8", "surrogateescape")
    ways = ((16, _short), (32, _one_half_block), (96, _half_blocks), (256, _blocks))
    hashed = next((way for longest, way in ways if len(data) <= longest), _many_blocks)(data) if data else 0
    return (hashed + 2**31) % 2**32 - 2**31


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}Q", data)


def _down(x: int, count: int) -> int:
    return (x & _MASK) >> count


def _rotated(x: int, count: int) -> int:
    return (_down(x, count) | x << (64 - count)) & _MASK


def _folded(x: int) -> int:
    return (x ^ _down(x, 47)) & _MASK


def _joined(u: int, v: int, factor: int) -> int:
    return _folded((v ^ _folded((u ^ v) * factor)) * factor)


def _short(data: bytes) -> int:
    size = len(data)
    factor = _K2 + 2 * size
    if size >= 8:
        first, last = _words(data[:8] + data[-8:])
        first += _K2
        return _joined(_rotated(last, 37) * factor + first, (_rotated(first, 25) + last) * factor, factor) * factor
    if size >= 4:
        first, last = struct.unpack("<2I", data[:4] + data[-4:])
        return _joined(size + (first << 3), last, factor) * factor
    return _folded((data[0] + (data[size // 2] << 8)) * _K2 ^ (size + (data[-1] << 2)) * _K0) * _K2


def _half_block(data: bytes, factor: int, seeds: Pair = (0, 0)) -> int:
    a, b, d, c = _words(data[:16] + data[-16:])
    a, c = a * _K1, c * factor
    u = _rotated(a + b, 43) + _rotated(c, 30) + d * _K2
    return _joined(u + seeds[0], a + _rotated(b + _K2, 18) + c + seeds[1], factor)


def _one_half_block(data: bytes) -> int:
    factor = _K2 + 2 * len(data)
    return _half_block(data, factor) * factor


def _half_blocks(data: bytes) -> int:
    first_factor = _K2 - (30 if len(data) <= 64 else 114)
    factor = first_factor + 2 * len(data)
    first = _half_block(data[:32], first_factor)
    if len(data) <= 64:
        return (_half_block(data[-32:], factor) * factor + first) * factor
    second = _half_block(data[32:64], factor)
    return (9 * _half_block(data[-32:], factor, (first, second)) + (first >> 17) + (second >> 21)) * factor


def _absorbed(words: tuple[int, ...], a: int, b: int) -> Pair:
    a += words[0]
    total = a + words[1] + words[2]
    return (total + words[3]) & _MASK, (_rotated(b + a + words[3], 21) + _rotated(total, 44) + a) & _MASK


def _stirred(block: tuple[int, ...], x: int, y: int, z: int, v: Pair, w: Pair, factor: int) -> tuple[int, Pair, Pair]:
    """The end of a round: the new z, v and w."""
    z = _rotated(z + w[0], 33) * factor
    return z, _absorbed(block[:4], v[1] * factor, x + w[0]), _absorbed(block[4:], z + w[1], y + block[2])


def _leading_blocks(data: bytes) -> list[tuple[int, ...]]:
    """All but the last 1 to 64 bytes."""
    return [_words(data[start : start + 64]) for start in range(0, len(data) - 64, 64)]


def _blocks(data: bytes) -> int:
    def round_(block: tuple[int, ...], factor: int, weight: int) -> tuple[int, int, int, Pair, Pair]:
        new_x = _rotated(x + y + v[0] + block[1], 37) * factor ^ w[1] * weight
        new_y = _rotated(y + v[1] + block[6], 42) * factor + v[0] * weight + block[5]
        new_z, new_v, new_w = _stirred(block, new_x, new_y, z, v, w, factor)
        return new_z, new_y, new_x, new_v, new_w

    x, y = _SEED * _K2 + _words(data[:8])[0], _SEED * _K1 + 113
    z, v, w = _folded(y * _K2 + 113) * _K2, (0, 0), (0, 0)
    for block in _leading_blocks(data):
        x, y, z, v, w = round_(block, _K1, 1)
    factor, tail = _K1 + 2 * (z & 0xFF), w[0] + (len(data) - 1) % 64
    v, w = (v[0] + tail, v[1]), (v[0] + 2 * tail, w[1])
    x, y, z, v, w = round_(_words(data[-64:]), factor, 9)
    low = _joined(v[0], w[0], factor) * factor + _folded(y) * _K0 + z
    return _joined(low, _joined(v[1], w[1], factor) * factor + x, factor) * factor


def _many_blocks(data: bytes) -> int:
    def joined(a: int, b: int, count: int) -> int:
        return _rotated((b ^ _folded((a ^ b) * _K2)) * _K2, count) * _K2

    x, y, z = _SEED * _K2, 113, _folded(113 * _K2) * _K2
    v0, v1, w0, w1, u = _SEED, 0, 0, 0, _SEED - z
    factor = _K2 + (u & 0x82)
    for a in _leading_blocks(data):
        x = _rotated(x + a[0] + a[1], 26) * 9
        w1 += a[7]
        z = _rotated((z + a[3]) * factor, 32) + w1
        w0, w1 = ((w0 + a[6]) ^ x) * 9 + a[4], w1 + z + a[5] + a[6]
        v0, v1 = _rotated(v0 + a[4], 33) + a[2], _rotated(v1 + a[5] + a[1], 30) + a[3] + w0
        x, y, z, u = x + a[1], (u + a[7] + v0) & _MASK, _rotated(y + a[2], 29), 9 * z + a[0] + a[6]
        v0, w0, w1 = v0 + x - y, (w0 + v1) & _MASK, w1 + x - y
        x, w1 = x + w1, _rotated(w1, 34)
    last = _words(data[-64:])
    u = 9 * u + y
    y += u
    v, w = (_rotated(v0, 20), _rotated(v1, 28)), (w0 + (len(data) - 1) % 64, w1)
    x = _rotated(y - x + v[0] + last[1], 37) * factor ^ 9 * w[1]
    y = _rotated(y ^ v[1] ^ last[6], 42) * factor + v[0] + last[5]
    z, v, w = _stirred(last, x, y, z, v, w, factor)
    return joined(_joined(v[0] + x, w[0] ^ y, factor) * factor + z - u, joined(v[1] + y, w[1] + z, 30) ^ x, 31)
