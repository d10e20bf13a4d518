"""Pseudorandom numbers for one value at a time."""

import hashlib
import struct
from collections.abc import Sequence

import pyarrow as pa

from catalog_pipeline.masks.cipher import Cipher

NO_SEED = b""  # always rolls zero, and so takes the first choice


def seeds_of(cipher: Cipher, texts: pa.Array) -> list[bytes]:
    return [mac.tobytes() for mac in cipher.of_texts(texts)]


def rolls(seed: bytes, count: int) -> Sequence[int]:
    """Return that many 32-bit numbers."""
    return struct.unpack(f"<{count}I", hashlib.shake_128(seed).digest(4 * count)) if seed else [0] * count


def roll(seed: bytes, limit: int) -> int:
    """Return a number from 0 up to, but without, a limit of any size."""
    return int.from_bytes(hashlib.shake_128(seed).digest(limit.bit_length() // 8 + 9)) % limit
