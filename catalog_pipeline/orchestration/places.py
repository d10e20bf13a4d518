"""The paths and URLs that nodes show for their data, with no credential and no personal value."""

import posixpath
from collections.abc import Sequence
from itertools import takewhile

from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.formats.registry import format_of
from catalog_pipeline.sources.files.urls import is_url
from catalog_pipeline.workspace.workspace import Workspace

URI = "dagster/uri"


def source_place(platform: Platform, files: Sequence[str] = ()) -> str:
    """Return the path or URL of a source, narrowed to these files of it."""
    root = platform.connector.url
    outermost = {file.partition("/")[0] for file in files}  # a container stands for its members
    is_the_file = outermost == {platform.names.show(posixpath.basename(root))} and _is_file(platform, root)
    return _narrowed(platform, root, () if is_the_file else files)


def target_place(platform: Platform, target: str, files: Sequence[str] = ()) -> str:
    """Return the path or URL of these copies, or else of the source's folder in the target."""
    workspace = platform.workspace
    root = workspace.path_or_url(workspace.config.masking.targets[target].path)
    return _narrowed(platform, root, files or [f"{platform.name}/"])


def registry_place(workspace: Workspace, registry: str) -> str | None:
    """Return a registry's folder or URL. The built-in repository has none, and Glue may have none."""
    config = workspace.config.registries[registry]
    place = config.url.get_secret_value() if config.url else config.path
    return workspace.path_or_url(place) if place else None


def _is_file(platform: Platform, root: str) -> bool:
    return format_of(root, platform.config.suffixes) is not None


def _narrowed(platform: Platform, root: str, files: Sequence[str]) -> str:
    """Add the one file, or the folder that holds them all. It ends above any partition's value."""
    common = files[0] if len(files) == 1 else posixpath.commonpath(files) if files else ""
    inside = "/".join(takewhile(lambda part: "=" not in part, common.split("/")))
    place = posixpath.join(root, inside).rstrip("/")
    origin = "/".join(place.split("/")[:3]) if is_url(place) else ""
    return origin + platform.names.show(place.removeprefix(origin))
