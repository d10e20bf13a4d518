"""The flows of a source, and how a user's own are loaded."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, BinaryIO

from catalog_pipeline.crawl.source import Source
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.extensions import load_object

GROUP = "catalog_pipeline.flows"
CUSTOM_FORMAT = "custom"

# A dataset's name, (schema, name) or (schema, name, format).
DatasetName = str | tuple[str, ...]


@dataclass(frozen=True)
class Flows:
    get_metadata: Callable[[Source], Iterable[Mapping[str, Any]]]
    get_files_list: Callable[[Source], Mapping[DatasetName, Iterable[str]]] | None = None
    get_data_snapshot: Callable[[Source, Dataset, str, int | None], Any] | None = None
    # The built-in one returns a quick way to count the records of its copy.
    write_masked_copy: Callable[[Source, Dataset, str, Callable[[Any], Any], BinaryIO], Any] | None = None
    # The part of the built-in Get Metadata that opens a dataset's files. An unchanged dataset is spared it.
    glance: Callable[[Source, Dataset], None] | None = None


FLOW_NAMES = [flow.name for flow in fields(Flows) if flow.name != "glance"]


def load_flows(spec: str | Mapping[str, str]) -> Flows:
    """From a module or class that has the flows, or from one dotted path for each."""
    if isinstance(spec, str):
        holder = load_object(spec, GROUP)
        holder = holder() if isinstance(holder, type) else holder
        found = {name: getattr(holder, name) for name in FLOW_NAMES if hasattr(holder, name)}
    else:
        found = {name: load_object(path, GROUP) for name, path in spec.items()}
    for name, flow in found.items():
        if name not in FLOW_NAMES:
            raise ConfigError(f"there is no flow '{name}'; the flows are {', '.join(FLOW_NAMES)}")
        if not callable(flow):
            raise ConfigError(f"{name} is not a function")
    if "get_metadata" not in found:
        raise ConfigError("get_metadata is mandatory")
    if "get_files_list" in found and "get_data_snapshot" not in found:
        raise ConfigError("get_data_snapshot is required whenever there is a get_files_list")
    if "get_files_list" not in found and len(found) > 1:
        raise ConfigError("get_data_snapshot and write_masked_copy need a get_files_list")
    return Flows(**found)
