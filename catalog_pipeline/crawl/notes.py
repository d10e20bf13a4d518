"""A crawl's problems and warnings, with no personal value in a path."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.unread_names import UnreadNames
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.serial import Json
from catalog_pipeline.workspace.source import ConfiguredSource

if TYPE_CHECKING:
    from catalog_pipeline.store.catalog import Changes

_FILE_KEYS = ("file", "files", "orphans", "pruned")


def file_namer(platform: ConfiguredSource, datasets: Iterable[Dataset]) -> Callable[[str], str]:
    """Return a function that shows any of a source's paths with no personal value in it."""
    # A broken file has no dataset, so a partition that is personal anywhere is hidden everywhere.
    partitions = [node for dataset in datasets for node in dataset.leaves if node.get("partition")]
    fields = {node.path: node for node in sorted(partitions, key=lambda node: node.pii)}
    return partial(platform.names.show, dataset=Dataset("", "", "", "", fields))


def notes_json(platform: ConfiguredSource, crawl: Crawl) -> Json:
    """Return a crawl's problems and warnings, with no personal value in a path."""
    datasets = crawl.datasets.values()
    hide, unread = file_namer(platform, datasets), UnreadNames(platform, datasets)
    read = {file for dataset in datasets for file in dataset.files}
    unknown = {*crawl.problems, *(crawl.listing or ())} - read if crawl.problems or crawl.warnings else ()

    def show(file: str) -> str:
        return unread.show(hide(file)) if file in unknown else hide(file)

    def shown(notes: Iterable[Problem]) -> list[Json]:
        return [
            {"file": show(note.file), "message": platform.names.show_text(note.message)}
            | ({"transient": True} if note.transient else {})
            for note in sorted(notes)
        ]

    return {"problems": shown(crawl.problems.values()), "warnings": shown(crawl.warnings)}


def hide_personal_paths(platform: ConfiguredSource, catalog: "Changes", datasets: Iterable[Dataset]) -> None:
    """Rewrite the file names in a source's outcomes, after a value in them has become personal."""
    catalog.rewrite_outcomes(platform.name, partial(_rewritten, file_namer(platform, datasets)))


def _rewritten(show: Callable[[str], str], value: Any, is_file: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(show, each, key in _FILE_KEYS) for key, each in value.items()}
    if isinstance(value, list):
        return [_rewritten(show, each, is_file) for each in value]
    return show(value) if is_file and isinstance(value, str) else value
