"""The keyed hashes by which receipts recognise the originals of their copies."""

import hmac

from catalog_pipeline.crawl.connector import Connector
from catalog_pipeline.masks import MaskKey


class Hashes:
    """Keyed hashes of an original's path, times and bytes. Without the key, no guess can be tested."""

    def __init__(self, originals: Connector, key: MaskKey) -> None:
        self._originals, self._secret = originals, key.derive("receipts")

    def of(self, value: str | bytes) -> str:
        data = value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
        return hmac.new(self._secret, data, "sha256").hexdigest()[:32]

    def source(self) -> str:
        return self.of(self._originals.root)

    def stamp(self, file: str) -> str | None:
        stamp = self._originals.info(file).stamp
        return None if stamp is None else self.of(stamp)

    def modified(self, file: str) -> str | None:
        """Hash the time at which the file was written, which a rename keeps."""
        modified = self._originals.info(file).modified
        return None if modified is None else self.of(repr(modified))

    def content(self, file: str) -> str | None:
        digest = self._originals.digest(file)
        return None if digest is None else self.of(digest)
