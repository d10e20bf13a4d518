"""Typed events as CBOR."""

from collections.abc import Mapping
from typing import ClassVar

from cbor2 import CBORTag

from catalog_pipeline.formats.cbor.syntax import CborReader
from catalog_pipeline.formats.tree.packed_codec import PackedCodec
from catalog_pipeline.model.types import Kind
from catalog_pipeline.schemas.json_values import Convert, show_moment


class CborCodec(PackedCodec):
    """A codec that writes a timestamp with tag 0, a date with tag 1004 and a decimal with tag 4."""

    syntax = CborReader.syntax
    spellings: ClassVar[Mapping[Kind, Convert]] = {
        Kind.TIMESTAMP: lambda value: CBORTag(0, show_moment(value)) if value.tzinfo else show_moment(value),
        Kind.TIME: show_moment,
        Kind.DECIMAL: lambda value: value if value.as_tuple().exponent else int(value),
    }
