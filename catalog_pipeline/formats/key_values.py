"""The custom key-value metadata of an Avro header, a Parquet file or one of its fields."""

import json
from collections.abc import Mapping
from typing import Any

from catalog_pipeline.model.screen import Screen

KEY_VALUES_DROPPED = "some custom metadata could hold personal values, so the copy omits it"


def screened_key_values(entries: Mapping[bytes, bytes], screen: Screen) -> dict[bytes, bytes]:
    """Return the entries that pass the screen unchanged, since a partly redacted one may be unreadable."""
    return {key: value for key, value in entries.items() if _passes(key, value, screen)}


def _passes(key: bytes, value: bytes, screen: Screen) -> bool:
    try:
        text = value.decode()
        is_json = text.startswith(("{", "["))
        entry = {key.decode(): json.loads(text, object_pairs_hook=_distinct) if is_json else text}
    except (ValueError, RecursionError):
        return False
    return screen.attributes(entry) == entry


def _distinct(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(members)) < len(members):
        raise ValueError("a repeated key hides a value")
    return found
