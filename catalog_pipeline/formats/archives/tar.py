"""Tar files, which arrive here unpacked."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from tarfile import BLOCKSIZE, DIRTYPE, PAX_FORMAT, TarError, TarFile, TarInfo
from typing import BinaryIO

from catalog_pipeline.formats.archives.archive import LINK, Archive, Entry, decoded_name
from catalog_pipeline.formats.container import Copy
from catalog_pipeline.formats.streams import sliced
from catalog_pipeline.model.errors import InputError

_DAMAGED = "it is no tar file, or is damaged or cut short"


class TarArchive(Archive[TarInfo]):
    def read_entries(self) -> Iterator[Entry[TarInfo]]:
        try:
            with self.original.open() as stream, TarFile(fileobj=stream, encoding="utf-8") as archive:
                for header in archive:
                    if header.size < 0:
                        raise InputError(_DAMAGED)
                    name = decoded_name(header.name.encode(errors="surrogateescape"), "cp1252")
                    yield Entry(name, header.size, header, _refusal(header), header.isdir())
                # `tarfile` takes a damaged header for the end, which is marked with zeros.
                stream.seek(archive.offset)
                if stream.read(BLOCKSIZE) != bytes(BLOCKSIZE):
                    raise InputError(_DAMAGED)
        except (TarError, ValueError, OverflowError, RecursionError, MemoryError, IndexError):
            raise InputError(_DAMAGED) from None

    def open(self, name: str) -> AbstractContextManager[BinaryIO]:
        header = self.entries[name].header
        return sliced(self.original.open, header.offset_data, header.size)

    def write(self, copies: Mapping[str, Copy], out: BinaryIO, scratch: Path) -> None:
        with TarFile.open(fileobj=out, mode="w|", format=PAX_FORMAT, encoding="utf-8") as archive:
            for name, copy, old in self.in_order(copies):
                header = TarInfo(name)
                header.mtime = int(old.mtime)
                if copy:
                    header.size = copy.size
                    with copy.open() as masked:
                        archive.addfile(header, masked)
                else:
                    header.type, header.mode = DIRTYPE, 0o755
                    archive.addfile(header)


def _refusal(header: TarInfo) -> str | None:
    if header.issparse():
        return "it is stored as a sparse file"
    return None if header.isreg() else LINK
