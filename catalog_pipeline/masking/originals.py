"""The files that are copied, and the keyed hashes by which receipts recognise them."""

import hmac
from collections.abc import Callable
from typing import Protocol

from catalog_pipeline.masks import MaskKey
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field
from catalog_pipeline.sources.files.location import FileInfo, Location

_HEAD_BYTES = 64 << 10


class Originals(Protocol):
    """A source's files. One that was not listed has no stamp or digest, and is masked every time."""

    @property
    def location(self) -> Location: ...

    def info(self, file: str) -> FileInfo: ...

    def digest(self, file: str) -> bytes | None: ...

    def has_changed(self, file: str) -> bool: ...

    def rename(self, file: str, dataset: Dataset, replace: Callable[[str, Field], str | None]) -> str: ...


class Hashes:
    """Hashes what a receipt says of an original. Without the key, nobody can test a guess against them."""

    def __init__(self, originals: Originals, key: MaskKey) -> None:
        self._originals, self._secret = originals, key.derive("receipts")

    def of(self, value: str | bytes) -> str:
        data = value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
        return hmac.new(self._secret, data, "sha256").hexdigest()[:32]

    def source(self) -> str:
        return self.of(self._originals.location.root)

    def stamp(self, file: str) -> str | None:
        stamp = self._originals.info(file).stamp
        return None if stamp is None else self.of(stamp)

    def modified(self, file: str) -> str | None:
        """Hash the time at which the file was written, which a rename keeps."""
        modified = self._originals.info(file).modified
        return None if modified is None else self.of(repr(modified))

    def content(self, file: str) -> str | None:
        """Hash the file's bytes. Where that would take a download, its stamp and start stand for them."""
        if (digest := self._originals.digest(file)) is not None:
            return self.of(digest)
        stamp, location = self._originals.info(file).stamp, self._originals.location
        if stamp is None:
            return None
        with location.open(file) as stream:
            return self.of(stamp.encode() + stream.read(_HEAD_BYTES))
