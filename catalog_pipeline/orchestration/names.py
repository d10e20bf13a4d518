"""Names that Dagster accepts. One invalid name would break the whole code location."""

import re

from dagster import AssetKey

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.views.asset_names import slug

MAPPINGS_KEY = AssetKey(["registries", "mappings"])
LINEAGE_KEY = AssetKey(["registries", "lineage"])

_TAG = re.compile(r"[A-Za-z0-9_.-]{1,63}")
_EMAIL = re.compile(r"[A-Za-z0-9][\w.%+-]*@[A-Za-z0-9.-]+\.[A-Za-z]{2,7}", re.ASCII)


def tag_text(text: str) -> str:
    """As the key or value of an asset's tag."""
    return text if _TAG.fullmatch(text) else slug(text) or "_"


def owner(name: str) -> str:
    """Dagster knows email addresses and teams."""
    return name if _EMAIL.fullmatch(name) else f"team:{name.removeprefix('team:').strip() or '_'}"


def stage_key(platform: str, stage: str) -> AssetKey:
    return AssetKey([slug(platform), stage])


def dataset_key(dataset: Dataset) -> AssetKey:
    return AssetKey(
        [slug(dataset.platform), slug(dataset.schema), f"{slug(dataset.name)}_{slug(dataset.format)}"]
    )


def schema_key(dataset: Dataset) -> AssetKey:
    return AssetKey([slug(dataset.platform), slug(dataset.schema), slug(dataset.schema)])


def registry_key(registry: str) -> AssetKey:
    return AssetKey([slug(registry), f"{slug(registry)}_registry"])


def subject_key(subject: Dataset) -> AssetKey:
    return AssetKey([slug(subject.platform), "subjects", slug(subject.name)])


def pipeline_key(pipeline: str, end: str) -> AssetKey:
    return AssetKey([slug(pipeline), f"{slug(pipeline)}_{end}"])


def copy_key(original: AssetKey, target: str, is_first: bool) -> AssetKey:
    """A node's label is the last part of its key, so that names every target but the first."""
    label = f"{original.path[-1]}_masked" + ("" if is_first else f"_{slug(target)}")
    return AssetKey([*original.path[:-1], slug(target), label])
