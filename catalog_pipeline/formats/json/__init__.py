"""JSON and JSON Lines."""

from catalog_pipeline.formats.format import Format
from catalog_pipeline.model.schemas import Language

JSON = Format(
    "json",
    [".json"],
    settings={"records": str, "maps": list},
    reader=f"{__name__}.reader:JsonReader",
    codec=f"{__name__}.codec:JsonCodec",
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
    media_types=dict.fromkeys(("jsonl", "ndjson", "jsonlines"), ".jsonl"),
    holds_raw=True,
    in_matrix=False,
)
