"""AES and AES-CMAC over a whole column: each call into OpenSSL encrypts one block of every row."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from cryptography.hazmat.primitives import ciphers
from cryptography.hazmat.primitives.cmac import CMAC

from catalog_pipeline.masks.arrays import Numbers, buffers

BLOCK = 16
WORD = np.dtype("<u8")  # a block is a row of two of these
_LONG = 32 * BLOCK  # beyond this, a call per value costs less than a call per block


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._aes = ciphers.algorithms.AES(key)
        self._ecb = ciphers.Cipher(self._aes, ciphers.modes.ECB())
        whole_key = _doubled(self.encryptor()(np.zeros((1, 2), WORD)).tobytes())
        # By the number of bytes that a value has left: which of a block to keep, and what CMAC adds.
        # The last row stands for more than a block.
        self._kept = (np.tri(BLOCK + 2, BLOCK, -1, np.uint8) * np.uint8(0xFF)).view(WORD)
        padding = np.eye(BLOCK + 2, BLOCK, dtype=np.uint8) * np.uint8(0x80)
        subkeys = np.frombuffer(_doubled(whole_key) * BLOCK + whole_key + bytes(BLOCK), WORD).reshape(-1, 2)
        self._added = padding.view(WORD) ^ subkeys

    def encryptor(self) -> Callable[[Numbers], Numbers]:
        """Return a function that encrypts an array of blocks. Threads must not share it."""
        context = self._ecb.encryptor()

        def encrypt(blocks: Numbers) -> Numbers:
            out = np.empty((len(blocks) + 1, 2), WORD)  # the library asks for a spare block
            context.update_into(blocks.ravel().view(np.uint8).data, out.ravel().view(np.uint8).data)
            return out[:-1]

        return encrypt

    def of_numbers(self, numbers: Numbers) -> Numbers:
        """Return the encrypted block of each integer."""
        blocks = np.zeros((len(numbers), 2), WORD)
        blocks[:, 0] = numbers
        return self.encryptor()(blocks)

    def of_texts(self, texts: pa.Array) -> Numbers:
        """Return the CMAC of each value."""
        data, offsets = buffers(texts)
        padded = np.concatenate([data, np.zeros(BLOCK, np.uint8)])
        block_at: Numbers = np.ndarray(len(data) + 1, "V16", padded, strides=(1,))
        encrypt = self.encryptor()
        sizes = np.diff(offsets)
        macs = np.empty(len(texts), "V16")
        for row in np.flatnonzero(sizes > _LONG):
            macs[row] = self._of_bytes(data[offsets[row] : offsets[row + 1]])

        rows = np.flatnonzero(sizes <= _LONG)
        starts, left = offsets.take(rows).astype(np.intp), sizes.take(rows).astype(np.intp)
        state: Numbers = np.zeros((len(rows), 2), WORD)
        while len(rows):
            blocks = block_at[starts].view(WORD).reshape(-1, 2)
            some_end = left.min() <= BLOCK
            if some_end:
                blocks &= self._kept.take(left, axis=0, mode="clip")
                blocks ^= self._added.take(left, axis=0, mode="clip")
            blocks ^= state
            state = encrypt(blocks)
            if some_end:
                macs.put(rows, state.view("V16"))
                going = np.flatnonzero(left > BLOCK)
                rows, starts, left, state = (each.take(going, axis=0) for each in (rows, starts, left, state))
            starts += BLOCK
            left -= BLOCK
        return macs.view(WORD).reshape(-1, 2)

    def of_rows(self, words: Numbers) -> Numbers:
        """Return the CMAC of each row of a matrix that is a whole number of blocks wide."""
        if words.shape[1] * WORD.itemsize > _LONG:
            return np.frombuffer(b"".join(map(self._of_bytes, words)), WORD).reshape(-1, 2)
        encrypt = self.encryptor()
        blocks = words.view("V16").T.copy().view(WORD).reshape(-1, len(words), 2)
        blocks[-1] ^= self._added[BLOCK]
        state = np.zeros((len(words), 2), WORD)
        for block in blocks:
            state = encrypt(state ^ block)
        return state

    def stretch(self, seeds: Numbers, count: int) -> Numbers:
        """Derive `count` pseudorandom 32-bit numbers from each seed block."""
        blocks = np.repeat(seeds, -(-count // 4), axis=0).reshape(len(seeds), -1, 2)
        blocks[:, :, 0] ^= np.arange(blocks.shape[1], dtype=WORD)
        return self.encryptor()(blocks.reshape(-1, 2)).view("<u4").reshape(len(seeds), -1)[:, :count]

    def _of_bytes(self, data: Numbers) -> bytes:
        mac = CMAC(self._aes)
        mac.update(data.tobytes())
        return mac.finalize()


def below(words: Numbers, limit: Numbers | int) -> Numbers:
    """Reduce pseudorandom words to signed integers from 0 up to, but without, the limit."""
    return (words % np.asarray(limit, np.uint64)).astype(np.int64)


def _doubled(block: bytes) -> bytes:
    """Multiply a block by two in CMAC's field."""
    number = int.from_bytes(block) << 1
    return (number ^ (1 << 128 | 0x87) if number >> 128 else number).to_bytes(BLOCK)
