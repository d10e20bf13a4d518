"""Typed events as MessagePack."""

from collections.abc import Mapping
from decimal import Decimal
from typing import ClassVar

from catalog_pipeline.formats.msgpack.syntax import INTEGERS, MessagePackReader, to_timestamp
from catalog_pipeline.formats.tree.packed_codec import PackedCodec
from catalog_pipeline.model.types import Kind
from catalog_pipeline.schemas.json_values import Convert, show_moment


def _decimal(value: Decimal) -> int | str:
    is_integer = not value.as_tuple().exponent and int(value) in INTEGERS
    return int(value) if is_integer else f"{value:f}"


class MessagePackCodec(PackedCodec):
    """A codec that writes timestamps as extension -1, and decimals as text unless they fit an integer."""

    syntax = MessagePackReader.syntax
    spellings: ClassVar[Mapping[Kind, Convert]] = {
        Kind.TIMESTAMP: lambda value: to_timestamp(value) if value.tzinfo else show_moment(value),
        Kind.DATE: show_moment,
        Kind.TIME: show_moment,
        Kind.DECIMAL: _decimal,
    }
