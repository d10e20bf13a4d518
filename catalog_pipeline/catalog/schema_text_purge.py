"""Screens the schema text that release 0.1 stored unscreened, in every place where the catalog holds it."""

from typing import Any

from catalog_pipeline.detect.lexicon import SCREEN
from catalog_pipeline.model.schema_text import screened
from catalog_pipeline.model.serial import Json
from catalog_pipeline.store.catalog import Changes
from catalog_pipeline.store.rewrites import rewrite_events, rewrite_fields

_DONE = ("", "schema text purge")  # its place among the outcomes


def purge_schema_text(catalog: Changes) -> None:
    """Screen the stored schema text, once for each catalog.

    No version is made, since the history must not show what was removed.
    """
    if catalog.outcome(*_DONE):
        return
    # The text of the other datasets comes from a registry or from a user's flow, and not from a file.
    of_files = [
        each for each in catalog.outlines().values() if each.kind == "files" and each.format != "custom"
    ]
    replaced: dict[str, str | None] = {}
    for old, new in rewrite_fields(catalog.connection, of_files, lambda node: screened(node, SCREEN)):
        if old.get("description") != new.get("description"):
            replaced[old.get("description")] = new.get("description")
    if replaced:
        rewrite_events(catalog.connection, lambda event: _with_descriptions(event, replaced))
    catalog.record_outcome(*_DONE, {"done": True})


def _with_descriptions(part: Any, replaced: dict[str, str | None]) -> Any:
    """Return a part of an OpenLineage event, with new descriptions in its schema facets."""
    if isinstance(part, list):
        return [_with_descriptions(item, replaced) for item in part]
    if not isinstance(part, dict):
        return part
    new: Json = {key: _with_descriptions(value, replaced) for key, value in part.items()}
    is_outdated = "ordinal_position" in new and new.get("description") in replaced
    if is_outdated and (description := replaced[new.pop("description")]):
        new["description"] = description
    return new
