"""The suffixes that say how a file is compressed or encrypted, as in `people.csv.gz.gpg`."""

import posixpath
import re

COMPRESSIONS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
_SHORT_TARS = {".tgz": "gzip", ".tbz": "bzip2", ".tbz2": "bzip2", ".txz": "xz", ".tzst": "zstd"}
# `.asc` stands for plain text too, so it counts only after another suffix.
_ENCRYPTED = re.compile(r"(.+)\.(?:gpg|pgp)|(.+\.[a-z][a-z0-9]*)\.asc", re.IGNORECASE | re.DOTALL)
_ENCRYPTIONS = (".gpg", ".pgp", ".asc")

PACKING_SUFFIXES = {*COMPRESSIONS, *_SHORT_TARS, ".gpg", ".pgp"}


def decrypted_name(name: str) -> str:
    found = name.lower().endswith(_ENCRYPTIONS) and _ENCRYPTED.fullmatch(name)
    return found[1] or found[2] if found else name


def is_encrypted(name: str) -> bool:
    return decrypted_name(name) != name


def is_armoured(name: str) -> bool:
    return is_encrypted(name) and name.lower().endswith(".asc")


def compression_of(name: str) -> str | None:
    """Return the compression that a file has once it is decrypted."""
    suffix = posixpath.splitext(decrypted_name(name))[1].lower()
    return COMPRESSIONS.get(suffix) or _SHORT_TARS.get(suffix)


def is_gzipped(name: str) -> bool:
    """Tell whether a file's stored bytes are gzip data."""
    return compression_of(name) == "gzip" and not is_encrypted(name)


def unpacked_name(name: str) -> str:
    """Return the name that a file has once it is decrypted and decompressed."""
    stem, suffix = posixpath.splitext(decrypted_name(name))
    if suffix.lower() in _SHORT_TARS:
        return f"{stem}.tar"
    return stem if suffix.lower() in COMPRESSIONS else stem + suffix
