"""A dump as a container. Its members are its tables, and `_script` for the text around them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from os.path import commonprefix
from pathlib import Path
from typing import BinaryIO

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.container import Copy, FileContainer, Member
from catalog_pipeline.formats.sql.charsets import declared_encoding, detected_encoding
from catalog_pipeline.formats.sql.dialect import Dialect, likely_dialects
from catalog_pipeline.formats.sql.lexer import BLOCK
from catalog_pipeline.formats.sql.renames import Renames
from catalog_pipeline.formats.sql.runs import framed, next_frame
from catalog_pipeline.formats.sql.scanner import SCRIPT_MEMBER, Scanner
from catalog_pipeline.formats.sql.schema import Schema
from catalog_pipeline.formats.sql.script import SCRIPT, script_field
from catalog_pipeline.formats.sql.spelling import UTF8
from catalog_pipeline.formats.streams import generated
from catalog_pipeline.model.errors import InputError

_OF_DATA = re.compile(
    r"(?i)(?<![a-z])(?:data|dml|fixtures?|inserts?|load|populate|rows|seeds?)(?![a-z])|\.dump"
)
_OF_SCHEMA = re.compile(r"(?i)schema|structure|ddl|create|tables|constraints")
_MOST_CONSULTED = 4
_MOST_OPEN = 64


class SqlDump(FileContainer):
    @classmethod
    def consults(cls, name: str, beside: Sequence[str]) -> list[str]:
        """Return the files that, by their names, most likely declare the tables of this one."""
        if _OF_SCHEMA.search(name) and not _OF_DATA.search(name):
            return []
        is_data = bool(_OF_DATA.search(name))
        likely = [
            each
            for each in beside
            if each != name and (_OF_SCHEMA.search(each) or (is_data and not _OF_DATA.search(each)))
        ]
        likely.sort(
            key=lambda each: (-len(commonprefix([name, each])), not _OF_SCHEMA.search(each), len(each), each)
        )
        return likely[:_MOST_CONSULTED]

    def members(self) -> list[Member]:
        return [member for _, member in self._members.values()]

    def open(self, name: str) -> BinaryIO:
        def frames() -> Iterator[bytes]:
            with self.original.open() as dump:
                yield from framed(self._scanner.index.read(self._members[name][0], dump))

        return generated(frames)

    def write(self, copies: Mapping[str, Copy], out: BinaryIO, scratch: Path) -> None:
        index = self._scanner.index
        renames = Renames(self._scanner.schema, {name: copy.name for name, copy in copies.items()})
        self.warn(*renames.warnings)
        masked = _Copies({self._members[name][0]: copy.open for name, copy in copies.items()})
        with self.original.open() as dump, closing(masked):
            for number, member in enumerate(index.members):
                _pass_on(dump, index.starts[number], out, renames)
                detail = index.detail(number)
                out.write(
                    detail if isinstance(detail, bytes) else renames.in_run(masked.next_run(member), detail)
                )
                dump.seek(index.ends[number])
            _pass_on(dump, None, out, renames)

    @cached_property
    def _members(self) -> dict[str, tuple[int, Member]]:
        """Return the members by name, each with its number in the index."""
        scanner = self._scanner
        index, members = scanner.index, {}
        has_rows = any(each.has_rows for each in scanner.schema.relations)
        for relation, name, fields in scanner.schema.declared(scanner.dialect.name) if has_rows else ():
            while name in members or name in ("", SCRIPT):
                name += "_"
            size = sum(index.ends[run] - index.starts[run] for run in index.runs_of.get(relation.number, ()))
            members[name] = relation.number, Member(name, size, "sql", {}, fields, relation.table.comment)
        if scanner.script_columns or not members:
            fields = list(map(script_field, scanner.script_columns))
            members[SCRIPT] = SCRIPT_MEMBER, Member(SCRIPT, 0, "sql", {}, fields)
        return members

    @cached_property
    def _scanner(self) -> Scanner:
        with self.original.open() as stream:
            _check_is_text(head := stream.read(BLOCK))
        dialects = likely_dialects(head)
        encoding = declared_encoding(head, dialects[0].name) or detected_encoding(self.original.open)
        try:
            scanner = self._scan(dialects[0], encoding)
        except InputError as error:
            try:
                scanner = self._scan(dialects[1], encoding)
            except InputError:
                raise error from None
        self.warn(*scanner.warnings)
        return scanner

    def _scan(self, dialect: Dialect, encoding: str) -> Scanner:
        scanner = Scanner(Schema(self.is_personal, self._consult), self.screen, dialect, encoding)
        with self.original.open() as stream:
            scanner.scan(stream)
        return scanner

    def _consult(self, schema: Schema) -> None:
        """Read the declarations of the files beside this one, the likeliest last."""
        for name in reversed(self.consults(self.original.name, list(self.original.files))):
            try:
                with self.original.files[name]() as stream:
                    dialect = likely_dialects(stream.read(BLOCK))[0]
                with self.original.files[name]() as stream:
                    Scanner(schema, self.screen, dialect, UTF8).scan(stream)
            except InputError:
                self.warn("a schema file beside it cannot be read, so columns may be named by their places")


class _Copies:
    """Gives out the masked runs of each member in turn, with few of their files open at once."""

    def __init__(self, openers: Mapping[int, Opener]) -> None:
        self._openers, self._stack = openers, ExitStack()
        self._streams: dict[int, BinaryIO] = {}
        self._places: dict[int, int] = {}

    def next_run(self, member: int) -> bytes:
        if member not in self._streams:
            if len(self._streams) >= _MOST_OPEN:
                self.close()
            self._streams[member] = self._stack.enter_context(self._openers[member]())
            self._streams[member].seek(self._places.get(member, 0))
        if not (frame := next_frame(self._streams[member])):
            raise InputError("the copy of a table lacks rows")
        return frame[2]

    def close(self) -> None:
        self._places |= {member: stream.tell() for member, stream in self._streams.items()}
        self._streams.clear()
        self._stack.close()


def _pass_on(dump: BinaryIO, end: int | None, out: BinaryIO, renames: Renames) -> None:
    """Copy the dump up to a place, or to its end, in pieces that end with a line."""
    while text := dump.read(BLOCK if end is None else min(BLOCK, end - dump.tell())):
        if len(text) == BLOCK:
            text += dump.readline(BLOCK if end is None else min(BLOCK, end - dump.tell()))
        out.write(renames.in_code(text))


def _check_is_text(head: bytes) -> None:
    if head.startswith(b"PGDMP") or head.startswith(b"toc.dat\0"):
        raise InputError("it is an archive of pg_dump; make it plain SQL with `pg_restore --file dump.sql`")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("the dump is in UTF-16, which no client restores; save it as UTF-8")
    if b"\0" in head[:16]:
        raise InputError("it is no SQL text")
