"""The names of a workspace's definitions. One that Dagster refuses would break the whole code location."""

import re
from dataclasses import dataclass

from dagster import AssetKey

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.views.asset_names import slug
from catalog_pipeline.workspace.workspace import Workspace

_TAG = re.compile(r"[A-Za-z0-9_.-]{1,63}")
_EMAIL = re.compile(r"[A-Za-z0-9][\w.%+-]*@[A-Za-z0-9.-]+\.[A-Za-z]{2,7}", re.ASCII)


@dataclass(frozen=True)
class Names:
    """The names and keys of a workspace, each with its key prefix, so that a project can hold several."""

    workspace: Workspace

    def name(self, name: str) -> str:
        """Return the name of a group, op, job, schedule, sensor or resource."""
        return "__".join([*(part.replace("-", "_") for part in self.workspace.key_prefix), name])

    def group(self, owner: str) -> str:
        return self.name(slug(owner))

    def run_tag(self, name: str) -> str:
        """Return the value of the tag by which a sensor finds the runs of a source or registry."""
        return "/".join([*self.workspace.key_prefix, name])

    @property
    def step_outputs(self) -> str:
        """Return the key of our IO manager."""
        return self.name("catalog_pipeline_step_outputs")

    @property
    def mappings_key(self) -> AssetKey:
        return self._key("registries", "mappings")

    @property
    def lineage_key(self) -> AssetKey:
        return self._key("registries", "lineage")

    def stage_key(self, source: str, stage: str) -> AssetKey:
        return self._key(slug(source), stage)

    def dataset_key(self, dataset: Dataset) -> AssetKey:
        label = f"{slug(dataset.name)}_{slug(dataset.format)}"
        return self._key(slug(dataset.platform), slug(dataset.schema), label)

    def schema_key(self, dataset: Dataset) -> AssetKey:
        return self._key(slug(dataset.platform), slug(dataset.schema), slug(dataset.schema))

    def registry_key(self, registry: str) -> AssetKey:
        return self._key(slug(registry), f"{slug(registry)}_registry")

    def subject_key(self, subject: Dataset) -> AssetKey:
        return self._key(slug(subject.platform), "subjects", slug(subject.name))

    def pipeline_key(self, pipeline: str, end: str) -> AssetKey:
        return self._key(slug(pipeline), f"{slug(pipeline)}_{end}")

    def _key(self, *parts: str) -> AssetKey:
        return AssetKey([*self.workspace.key_prefix, *parts])


def copy_key(original: AssetKey, target: str, is_first: bool) -> AssetKey:
    """Return a copy's key. Its last part is the node's label, and names every target but the first."""
    label = f"{original.path[-1]}_masked" + ("" if is_first else f"_{slug(target)}")
    return AssetKey([*original.path[:-1], slug(target), label])


def tag_text(text: str) -> str:
    """Return the text in a form that Dagster accepts as the key or value of an asset's tag."""
    return text if _TAG.fullmatch(text) else slug(text) or "_"


def owner(name: str) -> str:
    """Return an email address or a team, which are the only owners that Dagster accepts."""
    return name if _EMAIL.fullmatch(name) else f"team:{name.removeprefix('team:').strip() or '_'}"
