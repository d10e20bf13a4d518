"""Opens what is encoded inside cells, such as base64, gzip or a PHP array, and packs it again."""

from catalog_pipeline.formats.encodings.unpacked import Unpacked, unpack

__all__ = ["Unpacked", "unpack"]
