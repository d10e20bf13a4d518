"""Opens SQLite databases that are not to be trusted, from any stream, and never writes to them."""

import io
import itertools
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any, BinaryIO

import apsw

from catalog_pipeline.formats.container import Original
from catalog_pipeline.model.errors import InputError

_NAME = "/original"
_HOT_JOURNAL = bytes.fromhex("d9d505f920a163d7")
_NUMBERS = itertools.count()
# What a schema may make SQLite do: steps for each byte of the file, and more for any file.
_STEPS_PER_BYTE, _FREE_STEPS, _STEPS_PER_LOOK = 200, 20_000_000, 100_000
_CAUSES = {
    "no such function": "its schema needs a function that only its own application has",
    "unknown function": "its schema needs a function that only its own application has",
    "tokenizer": "its full-text index needs a tokenizer that only its own application has",
    "not a database": "it is not a SQLite database, or it is encrypted",
    "malformed": "the database is damaged or cut short",
    "interrupted": "its schema asks for too much work, for a database of its size",
    "too big": "its schema computes too large a value",
    "UNIQUE constraint": "the masked values would break a unique key: give its columns another mask",
    "constraint failed": "the masked values would break a constraint: give its columns another mask",
    "is full": "its copy would be too large, or the disk is full",
    "is locked": "another program has locked the database",
}


@contextmanager
def reading(original: Original) -> Iterator[apsw.Connection]:
    """Connect to a file, with the transactions that its `-wal` file holds."""
    if journal := original.files.get("-journal"):
        with journal() as stream:
            if stream.read(len(_HOT_JOURNAL)) == _HOT_JOURNAL:
                message = "its -journal file holds an unfinished transaction: open it once with SQLite"
                raise InputError(message, transient=True)
    with ExitStack() as stack, explained():
        files = {_NAME: _File(stack.enter_context(original.open()))}
        if log := original.files.get("-wal"):
            files[f"{_NAME}-wal"] = _File(stack.enter_context(log()))
        stack.callback((streams := _Streams(files)).unregister)
        # These files cannot be written. SQLite is not told, or its integrity check would skip each CHECK.
        database = stack.enter_context(closing(apsw.Connection(_NAME, vfs=streams.name)))
        database.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        database.execute("PRAGMA locking_mode = EXCLUSIVE")  # so the log's index needs no `-shm` file
        distrust(database, sum(file.xFileSize() for file in files.values()))
        database.execute("PRAGMA temp_store = MEMORY; PRAGMA query_only = ON")
        yield database


def distrust(database: apsw.Connection, size: int | None) -> None:
    """Let a schema run no trigger and reach no other file, and bound its work by the file's size."""
    for option, is_on in (
        (apsw.SQLITE_DBCONFIG_DEFENSIVE, 1),
        (apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0),
        (apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0),
        (apsw.SQLITE_DBCONFIG_ENABLE_FKEY, 0),
    ):
        database.config(option, is_on)
    database.limit(apsw.SQLITE_LIMIT_ATTACHED, 0)
    database.collation_needed(lambda own, name: own.create_collation(name, _refuse_to_compare))
    database.execute("PRAGMA cell_size_check = ON")
    if size is not None:
        database.limit(apsw.SQLITE_LIMIT_LENGTH, min(4 * size + (1 << 20), 10**9))
        looks, most = itertools.count(), (_FREE_STEPS + _STEPS_PER_BYTE * size) // _STEPS_PER_LOOK
        database.set_progress_handler(lambda: next(looks) > most, _STEPS_PER_LOOK)


def _refuse_to_compare(first: str, second: str) -> int:
    raise InputError("one of its indexes or checks needs a collation that only its own application has")


@contextmanager
def explained() -> Iterator[None]:
    """Turn SQLite's errors, which may quote values, into errors that name only the cause."""
    try:
        yield
    except apsw.Error as error:
        known = (cause for words, cause in _CAUSES.items() if words in str(error))
        message = next(known, f"SQLite cannot use the database ({type(error).__name__})")
        raise InputError(message, isinstance(error, apsw.BusyError | apsw.IOError)) from None
    except UnicodeDecodeError:
        raise InputError("its schema is not valid Unicode") from None


# ruff: noqa: N802, N815 - SQLite names the methods of a file system.


class _File:
    """A stream as SQLite sees a file. It has no way to write."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._size = stream, stream.seek(0, io.SEEK_END)

    def xRead(self, amount: int, offset: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(amount)

    def xFileSize(self) -> int:
        return self._size

    def _nothing(self, *_: object) -> bool:
        return False

    xLock = xUnlock = xCheckReservedLock = xFileControl = xDeviceCharacteristics = xSectorSize = _nothing
    xClose = _nothing


class _Streams(apsw.VFS):
    """A file system that holds only the files of one database."""

    def __init__(self, files: Mapping[str, _File]) -> None:
        self.name, self._files = f"catalog-pipeline-{next(_NUMBERS)}", files
        super().__init__(self.name, "")

    def xFullPathname(self, name: str) -> str:
        return name

    def xAccess(self, pathname: str, flags: int) -> bool:
        return pathname in self._files

    def xDelete(self, filename: str, syncdir: bool) -> None:
        """Leave the file where it is."""

    def xOpen(self, name: Any, flags: list[int]) -> Any:
        path = name.filename() if isinstance(name, apsw.URIFilename) else name
        return self._files.get(path) or _File(io.BytesIO())
