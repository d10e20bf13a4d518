"""Typed events as CBOR or MessagePack."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, ClassVar

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.tree.described import DescribedCodec
from catalog_pipeline.formats.tree.layout import Layout, left_out, records_path
from catalog_pipeline.formats.tree.packed import Syntax
from catalog_pipeline.formats.tree.packed_cutter import Cutter, Member
from catalog_pipeline.formats.tree.packed_envelope import packed_envelope
from catalog_pipeline.formats.tree.tags import Opening, rekey
from catalog_pipeline.model.events import Events, OnReject
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.types import EventType, Kind
from catalog_pipeline.schemas.conformer import conformer
from catalog_pipeline.schemas.conversions import refuse
from catalog_pipeline.schemas.json_values import Convert, json_view

_spell = conformer(EventType(Kind.STRING), convert=True)


_HELD_BYTES = 16 << 20  # of an output whose length is not yet known; the rest waits in a file


@dataclass
class _Frame:
    """The parts that a file has before its first record and after its last."""

    before: list[bytes] = field(default_factory=list)
    after: list[bytes] = field(default_factory=list)
    records: int = 0
    is_broken: bool = False  # it also has some between them, as between pages

    def add(self, part: bytes) -> None:
        if type(part) is bytes:
            self.is_broken |= bool(self.after)
            self.records += 1
            self.after.clear()
        else:
            (self.after if self.records else self.before).append(
                part.own(part) if type(part) is Member else part
            )


class PackedCodec(DescribedCodec):
    """A codec that writes a sequence of items, or the wrapper that its input had around its events."""

    syntax: ClassVar[Syntax]
    spellings: ClassVar[Mapping[Kind, Convert]]  # of the kinds that the library would not write as they are
    _frame: _Frame | None = None  # of the file that is read, if its writer has a use for it

    @classmethod
    def envelope(cls, opener: Opener, options: ReadOptions) -> FieldPath:
        return packed_envelope(cls.syntax, opener, Layout(options))

    def parse(self, payload: bytes) -> Any:
        opening = Opening(self.syntax, payload, for_copy=False)
        for owner in opening.odd_keys:
            rekey(owner, list(map(self._as_text, owner)))
        for lost in () if self.rewrite else opening.lost:
            self.warn(f"{lost} has no counterpart in typed events, so only what it holds is kept")
        return opening.value

    def decode(self, payload: bytes) -> Any:
        self.syntax.check_whole(payload)
        return self.valid(payload)

    def dumper(self, type: EventType) -> Callable[[Any], bytes]:
        view = json_view(type, {**self.spellings, Kind.FLOAT32: self.syntax.float32})
        return lambda value: self.syntax.dumps(view(value))

    def split(self, item: bytes) -> list[bytes]:
        item = item.removeprefix(self.syntax.tags(item))
        if not (head := self.syntax.container(item)):
            return []
        inside = item[head.size : -1 if head.items is None else None]
        return [inside[start:end] for start, end in pairwise([0, *self.syntax.ends(inside, 0)])]

    def join(self, parts: list[bytes], is_map: bool, like: bytes) -> bytes:
        return self.syntax.tags(like) + self.syntax.head(len(parts) >> is_map, is_map) + b"".join(parts)

    def key_name(self, key: bytes) -> str:
        return self._as_text(Opening(self.syntax, key, for_copy=False).value)

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        wrapper = self._wrapper(opener)
        frame = self._frame = _Frame() if self.keeps_frame(wrapper) else None
        has_outside = False
        with opener() as stream:
            for part in Cutter(self.syntax, stream, wrapper).parts(self.type.kind is Kind.ARRAY):
                if frame:
                    frame.add(part)
                has_outside |= type(part) is Member and not part.opens
                if type(part) is bytes:
                    yield part
        if has_outside and (frame is None or frame.is_broken):
            self.warn(left_out(wrapper))

    def write(self, batches: Iterable[Events], out: BinaryIO, reject: OnReject) -> None:
        items = chain.from_iterable(self.encoded(batch, reject) for batch in batches)
        first = list(islice(items, 2))  # makes the reader start, which finds the frame
        source = self.rewrite.readers[0] if self.rewrite else None
        if isinstance(source, PackedCodec) and source._frame and source._frame.before:
            self._write_framed(chain(first, items), source._frame, out)
            return
        # An event that is an array, and would be taken for the list of records, is put in such a list.
        is_taken = self.syntax.opens_arrays(b"".join(first), self.type.kind is Kind.ARRAY)
        before = self.syntax.ARRAY_OF_ONE if is_taken else b""
        items = chain(first, items)
        while some := list(islice(items, 256)):
            out.write(before + before.join(some))

    def _write_framed(self, items: Iterable[bytes], frame: _Frame, out: BinaryIO) -> None:
        """Write the items inside the frame. They are held back, since an array starts with its length."""
        with SpooledTemporaryFile(_HELD_BYTES) as held:
            count = sum(1 for _ in map(held.write, items))
            *before, opening = frame.before
            head, after = self.syntax.container(opening) if frame.records else None, frame.after
            if frame.is_broken or (head and head.is_map):
                before, opening, after = [], self.syntax.head(count, is_map=False), []
            elif head and head.items not in (None, count):
                opening = self.syntax.tags(opening) + self.syntax.head(count, is_map=False)
            out.writelines([*before, opening])
            held.seek(0)
            shutil.copyfileobj(held, out)
            out.writelines(after)

    def _wrapper(self, opener: Opener) -> FieldPath:
        """Return the path of the events, which is () if the schema describes the whole envelope."""
        if "records" in self.options.settings or self.type.kind is not Kind.RECORD:
            return records_path(self.options)
        found = self.envelope(opener, self.options)
        return () if found and found[0] in self.type.members else found

    def _as_text(self, key: Any) -> str:
        if type(key) is str:
            return key
        if not self.rewrite:
            self.warn("the keys of a map are text in typed events, so those of other types were spelled out")
        try:
            return key.decode() if type(key) is bytes else str(_spell(key))
        except ValueError:
            refuse("a map has a key of bytes that are not text")
