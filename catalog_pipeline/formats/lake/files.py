"""The files of a table. A path in its metadata is only looked up among them, and never followed."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.model.errors import CatalogError, InputError

_MOST_METADATA_BYTES = 256 << 20
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?=/)", re.I)


class TableFiles:
    def __init__(self, files: Mapping[str, Opener], places: Iterable[str]) -> None:
        """`places` are the paths or URLs at which the table's folder lies, or once lay."""
        self._files = files
        self._places = sorted({posixpath.join(_bare(place), "") for place in places}, reverse=True)

    def name_of(self, location: str) -> str | None:
        """Return a file's path in the table's folder, or None if it lies outside."""
        path = _bare(location)
        return next((path[len(place) :] for place in self._places if path.startswith(place)), None)

    def opener(self, location: str) -> Opener:
        name = self.name_of(location)
        if name is None:
            raise InputError(
                "its metadata names a file outside the table's folder, as a shallow clone's does; "
                "such files are never read"
            )
        if name not in self._files:
            raise InputError("a file of its current snapshot is missing, or is a link")
        return self._files[name]


def is_absolute(location: str) -> bool:
    return location.startswith("/") or bool(_SCHEME.match(location))


def read_whole(stream: BinaryIO) -> bytes:
    data = bytearray()
    while block := stream.read(1 << 20):
        data += block
        if len(data) > _MOST_METADATA_BYTES:
            raise InputError(f"a file of its metadata is larger than {_MOST_METADATA_BYTES >> 20} MiB")
    return bytes(data)


@contextmanager
def parsing(kind: str, what: str) -> Iterator[None]:
    """Name the kind of table in a refusal. A library's error counts as damage, and its words are dropped."""
    try:
        yield
    except Exception as error:
        if type(error) is InputError and not error.transient:
            raise InputError(f"{kind} table: {error}") from None
        if isinstance(error, CatalogError | MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(
            f"{kind} table: {what} is damaged, or written in a way that is not supported"
        ) from None


def unsupported(kind: str, name: object) -> InputError:
    """Return the refusal of a feature, which is named if its name looks like a feature's."""
    shown = f" {name}" if re.fullmatch(r"[A-Za-z0-9][\w-]{0,40}", str(name), re.ASCII) else ""
    return InputError(f"it uses the {kind}{shown}, which is not supported; export its rows as plain Parquet")


def _bare(location: str) -> str:
    """Drop the scheme, as `s3a://` and `s3://`, or `file:/` and `file:///`, name the same place."""
    scheme = _SCHEME.match(location)
    return posixpath.normpath("/" + location[scheme.end() if scheme else 0 :].lstrip("/"))
