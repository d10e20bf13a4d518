"""Scans and masks files of Protobuf messages. A copy leaves out whatever could not be scanned."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

from google.protobuf.message_factory import GetMessageClass

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.described import DescribedReader
from catalog_pipeline.formats.protobuf import frames
from catalog_pipeline.formats.protobuf.chunk import MessageChunk
from catalog_pipeline.formats.protobuf.marked import MarkedTrees
from catalog_pipeline.formats.tree.chunk import TreeChunk
from catalog_pipeline.schemas.protobuf.descriptors import root_message

_UNKNOWN = "some messages have fields that the schema lacks; they cannot be examined, so the copy omits them"


class ProtobufReader(DescribedReader):
    lacks_schema = (
        "a Protobuf file needs its schema: put a .proto or descriptor set of the same name beside it"
    )

    def payloads(self, opener: Opener) -> Iterator[bytes]:
        if not self._is_delimited:
            self.warn(frames.UNDELIMITED)
        return frames.payloads(opener, self._is_delimited)

    def decode(self, payloads: list[bytes], first: int) -> TreeChunk:
        messages = frames.parse_messages(self._kind, payloads, first)
        if frames.discard_all_unknown(messages, payloads):
            self.warn(_UNKNOWN)
        return MessageChunk(messages, self.layout, self._trees)

    def encode(self, chunk: TreeChunk) -> bytes:
        payloads = cast(MessageChunk, chunk).payloads()
        return b"".join(map(frames.delimited, payloads) if self._is_delimited else payloads)

    def fits(self) -> bool:
        """Return whether the schema accounts for every byte of the first messages."""
        return frames.fits(self._kind, self.opener, self._is_delimited)

    @cached_property
    def _kind(self) -> Any:
        return GetMessageClass(root_message(self.schema))

    @cached_property
    def _is_delimited(self) -> bool:
        return frames.is_delimited(self._kind, self.opener)

    @cached_property
    def _trees(self) -> MarkedTrees:
        return MarkedTrees(self.warn)
