"""Protobuf messages, alone and in length-delimited files."""

from catalog_pipeline.formats.format import Format
from catalog_pipeline.model.schemas import Language

PROTOBUF = Format(
    "protobuf",
    [".pb", ".protobuf"],
    reader=f"{__name__}.reader:ProtobufReader",
    codec=f"{__name__}.codec:ProtobufCodec",
    media_types={"protobuf": ".pb"},
    default_for=Language.PROTOBUF,
    needs_schema=True,
)
