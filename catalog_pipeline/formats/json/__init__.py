"""JSON and JSON Lines."""

from catalog_pipeline.formats.format import Format
from catalog_pipeline.model.schemas import Language

JSON = Format(
    "json",
    [".json"],
    settings={"records": str, "maps": list},
    reader=f"{__name__}.reader:JsonReader",
    codec=f"{__name__}.codec:JsonCodec",
    one_pass_codec=f"{__name__}.codec_one_pass:GuessingJsonCodec",
    media_types={"json": ".json"},
    default_for=Language.JSON,
    holds_raw=True,
)
JSON_LINES = Format(
    "jsonl",
    [".jsonl", ".ndjson"],
    settings=JSON.settings,
    reader=f"{__name__}.lines:JsonLinesReader",
    codec=f"{__name__}.codec:JsonLinesCodec",
    one_pass_codec=f"{__name__}.codec_one_pass:GuessingJsonLinesCodec",
    media_types=dict.fromkeys(("jsonl", "ndjson", "jsonlines"), ".jsonl"),
    holds_raw=True,
    in_matrix=False,
)
