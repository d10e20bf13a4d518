"""MessagePack."""

from catalog_pipeline.formats.format import Format

MESSAGE_PACK = Format(
    "msgpack",
    [".msgpack", ".mpk"],
    settings={"records": str, "maps": list},
    reader=f"{__name__}.syntax:MessagePackReader",
    codec=f"{__name__}.codec:MessagePackCodec",
    media_types={"msgpack": ".msgpack"},
)
