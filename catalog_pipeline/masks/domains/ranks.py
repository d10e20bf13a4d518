"""A keyed permutation of the numbers below any limit."""

import numpy as np

from catalog_pipeline.masks.arrays import Numbers
from catalog_pipeline.masks.cipher import Cipher
from catalog_pipeline.masks.permutation import permute, permute_rows, walk

_DIGIT = 1 << 16


def permute_ranks(cipher: Cipher, ranks: Numbers, size: int) -> Numbers:
    """Permute Python or numpy integers from 0 up to, but without, the size."""
    if size < 2**63:
        return permute(cipher, ranks.astype(np.uint64), 0, size).astype(ranks.dtype)
    count = -(-(size - 1).bit_length() // 16)
    worth = np.array([_DIGIT**place for place in range(count)], object)
    radices = np.ones(-(-count // 8) * 8, np.uint32)
    radices[:count] = [*[_DIGIT] * (count - 1), -(-size // worth[-1])]

    def step(some: Numbers) -> Numbers:
        digits = np.zeros((len(some), len(radices)), np.uint32)
        digits[:, :count] = some[:, None] // worth % _DIGIT
        new = permute_rows(cipher, digits, np.tile(radices, (len(some), 1)))
        return np.asarray(new[:, :count].astype(object) @ worth)

    return walk(ranks, step, lambda new, _: new < size)
