"""The stored outcomes of a source's last crawl and maskings."""

from functools import partial
from typing import TYPE_CHECKING, Any

from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.workspace.platforms import Platform
from catalog_pipeline.workspace.reports import file_namer

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from catalog_pipeline.store.catalog import Changes

_FILE_KEYS = ("file", "files", "orphans", "pruned")


def masking_job(target: str) -> str:
    """Return the name under which the outcome of a source's last masking is stored."""
    return f"masking {target}"


def hide_personal_paths(platform: Platform, catalog: "Changes", datasets: "Iterable[Dataset]") -> None:
    """Rewrite the file names in a source's outcomes, after a value in them has become personal."""
    catalog.rewrite_outcomes(platform.name, partial(_rewritten, file_namer(platform, datasets)))


def _rewritten(show: "Callable[[str], str]", value: Any, is_file: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(show, each, key in _FILE_KEYS) for key, each in value.items()}
    if isinstance(value, list):
        return [_rewritten(show, each, is_file) for each in value]
    return show(value) if is_file and isinstance(value, str) else value
