"""What the decoder and the encoder know of bits.

A code is the bytes of a string, data or float, or else an integer. `codes.py` says what it means.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from catalog_pipeline.schemas.cbc.layout import MAX_MESSAGE_BYTES, Part

# Gives the function that turns the codes of a leaf into values, or its values into codes.
Translate = Callable[[Part], Callable[[Any], Any]]

OF_BYTES = ("string", "data", "float")
KEY_BITS = 16
LONG = 0x80  # from this length, Viasat takes two bytes for it
TOO_LONG = f"the message has more than {MAX_MESSAGE_BYTES >> 10} KiB"

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# For each byte, what it adds to the windows that start in it, and to those that start in the byte before.
_HEADS, _TAILS = (
    ((np.arange(256)[:, None] << np.arange(8) >> shift) & 0xFF).astype(np.uint8).view(np.uint64).ravel()
    for shift in (0, 8)
)


def windows(data: bytes) -> bytes:
    """Return, for each bit of the data, the byte that starts at it.

    So `windows(data)[start:end:8]` are the bytes between any two bits, with no shifting.
    """
    found = np.frombuffer(data + b"\0", np.uint8)
    return bytes((_HEADS.take(found[:-1]) | _TAILS.take(found[1:])).data)


def mirrored(number: int, bits: int) -> int:
    """Return a number with its bits in the opposite order."""
    return int.from_bytes(number.to_bytes((bits + 7) // 8, "little").translate(_MIRRORED)) >> -bits % 8
