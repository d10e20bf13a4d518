"""Zip files."""

import bz2
import errno
import lzma
import shutil
import stat
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO
from zipfile import (
    ZIP_BZIP2,
    ZIP_DEFLATED,
    ZIP_LZMA,
    ZIP_STORED,
    BadZipFile,
    ZipExtFile,
    ZipFile,
    ZipInfo,
)

from catalog_pipeline.formats.archives.archive import LINK, Archive, Entry, decoded_name
from catalog_pipeline.formats.container import Copy
from catalog_pipeline.formats.streams import generated
from catalog_pipeline.model.errors import CatalogError, InputError

_ENCRYPTED, _UTF_8 = 0x1, 0x800  # flags
_METHODS = (ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA)
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # its signature, and the lengths of the name and the extra fields
_BLOCK, _LZMA_BLOCK = 1 << 16, 1 << 12
_DAMAGE = (BadZipFile, EOFError, ValueError, NotImplementedError, struct.error, zlib.error, lzma.LZMAError)


class ZipArchive(Archive[ZipInfo]):
    def read_entries(self) -> Iterator[Entry[ZipInfo]]:
        with _reading("it is no zip file, or is damaged or cut short"), self.original.open() as stream:
            headers = ZipFile(stream).infolist()
        if len({header.header_offset for header in headers}) < len(headers):
            raise InputError("its members overlap")
        for header in headers:
            name = header.filename
            if not header.flag_bits & _UTF_8:
                name = decoded_name(name.encode("cp437", errors="replace"), "cp437")
            yield Entry(name, header.file_size, header, _refusal(header), name.endswith(("/", "\\")))

    def open(self, name: str) -> BinaryIO:
        return generated(partial(self._blocks, self.entries[name].header))

    def write(self, copies: Mapping[str, Copy], out: BinaryIO, scratch: Path) -> None:
        # Some tools need each member's size before its data, and to put it there takes a file that seeks.
        with ZipFile(path := scratch / "copy.zip", "w") as archive:
            for name, copy, old in self.in_order(copies):
                header = ZipInfo(name, old.date_time)
                if not copy:
                    header.external_attr = (stat.S_IFDIR | 0o755) << 16
                    archive.writestr(header, b"")
                    continue
                header.compress_type, header.file_size = old.compress_type, copy.size
                header.external_attr = (stat.S_IFREG | 0o644) << 16
                with copy.open() as masked, archive.open(header, "w") as member:
                    shutil.copyfileobj(masked, member)
        with path.open("rb") as whole:
            shutil.copyfileobj(whole, out)

    def _blocks(self, header: ZipInfo) -> Iterator[bytes]:
        """Unpack one member. `ZipFile` would read the whole directory again for each."""
        with _reading("its data in the zip file is damaged or cut short"), self.original.open() as stream:
            stream.seek(header.header_offset)
            signature, *lengths = _LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))
            if signature != b"PK\x03\x04":
                raise BadZipFile
            stream.read(sum(lengths))
            left = header.file_size
            # `ZipExtFile` unpacks all the bzip2 or LZMA that it reads at once, however much that gives.
            is_bzip2 = header.compress_type == ZIP_BZIP2
            plain = bz2.BZ2File(stream) if is_bzip2 else ZipExtFile(stream, "r", header)
            most = _LZMA_BLOCK if header.compress_type == ZIP_LZMA else _BLOCK
            while left and (block := plain.read(min(left, most))):
                left -= len(block)
                yield block
            if left or plain.read(1):
                raise BadZipFile


def _refusal(header: ZipInfo) -> str | None:
    if header.flag_bits & _ENCRYPTED:
        return "it is encrypted"
    if stat.S_IFMT(header.external_attr >> 16) in (stat.S_IFLNK, stat.S_IFCHR, stat.S_IFBLK):
        return LINK
    return None if header.compress_type in _METHODS else "its compression is not deflate, bzip2 or LZMA"


@contextmanager
def _reading(damage: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InputError(damage) from None
    except OSError as error:  # bzip2 raises it for bad data, and a seek for a place before the start
        if isinstance(error, CatalogError) or error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(damage) from None
