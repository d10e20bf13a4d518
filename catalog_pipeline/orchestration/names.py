"""Names that Dagster accepts. One invalid name would break the whole code location."""

import hashlib
import re
import unicodedata

from dagster import AssetKey

from catalog_pipeline.model.datasets import Dataset

_LONGEST = 48


def slug(name: str) -> str:
    """The name if it is valid. Otherwise a likeness with a hash, so that two names never share a slug."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^A-Za-z0-9_]+", "_", plain)[:_LONGEST]
    if plain == name:
        return name
    return f"{plain.strip('_')}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def stage_key(platform: str, stage: str) -> AssetKey:
    return AssetKey([slug(platform), stage])


def dataset_key(dataset: Dataset) -> AssetKey:
    return AssetKey(
        [slug(dataset.platform), slug(dataset.schema), f"{slug(dataset.name)}_{slug(dataset.format)}"]
    )


def schema_key(dataset: Dataset) -> AssetKey:
    return AssetKey([slug(dataset.platform), slug(dataset.schema), slug(dataset.schema)])


def copy_key(original: AssetKey, target: str) -> AssetKey:
    # A node shows only the last part of its key.
    return AssetKey([*original.path[:-1], slug(target), f"{original.path[-1]}_masked"])
