"""A temporary file that lets a download or an unpacked stream seek cheaply."""

import os
import tempfile
import weakref
from typing import BinaryIO

from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from catalog_pipeline.formats.streams import ranged

_BLOCK = 1 << 20
_CIPHER_BLOCK = 16


class Spool:
    """A stream's bytes in a file that has no name, encrypted with a key that lies only in memory."""

    def __init__(self, stream: BinaryIO) -> None:
        self._key, self.size = os.urandom(32), 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the spool
        weakref.finalize(self, self._file.close)
        cipher = self._cipher(0)
        while block := stream.read(_BLOCK):
            self.size += self._file.write(cipher.update(block))
        self._file.flush()

    def open(self) -> BinaryIO:
        return ranged(self._read_at, self.size)

    def _read_at(self, position: int, most: int) -> bytes:
        block, offset = divmod(position, _CIPHER_BLOCK)
        data = os.pread(self._file.fileno(), offset + most, position - offset)
        return self._cipher(block).update(data)[offset:]

    def _cipher(self, block: int) -> CipherContext:
        return Cipher(algorithms.AES(self._key), modes.CTR(block.to_bytes(_CIPHER_BLOCK))).encryptor()
