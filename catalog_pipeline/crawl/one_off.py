"""The discovery of any path, for `scan` and `mask`. Nothing is stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast
from urllib.parse import quote

from catalog_pipeline.catalog.reports import dataset_json
from catalog_pipeline.crawl.dataset_scan import DatasetScan, Scanner
from catalog_pipeline.crawl.discovery import Discovery
from catalog_pipeline.crawl.notes import notes_json
from catalog_pipeline.crawl.personal_names import hide_sampled_names
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.source import Source
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import Decision, DecisionsOf, protects
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.plugins.declared_references import check_references
from catalog_pipeline.sources.databases.urls import is_database
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.files.paths import AnyPath, absent, is_within, path_of
from catalog_pipeline.sources.files.urls import shown
from catalog_pipeline.workspace.config.sources import DatabaseConfig, DatasetConfig, SourceConfig, TableFormat
from catalog_pipeline.workspace.workspace import Workspace

_PLATFORM, _DATABASE = "files", "database"
_QUIET_SECONDS = 1


def discovery_of(
    workspace: Workspace,
    path: str | Path,
    full: bool = False,
    out: AnyPath | None = None,
    copies: TableFormat | None = None,
) -> tuple[Discovery, Location | None]:
    """Prepare the discovery of a database, or of a path that exists. `out` is a folder to leave out."""
    if is_database(str(path)):
        name, source = _database_source(workspace, str(path), copies)
        platform = Platform(workspace, name, source.model_copy(update={"full": full}))
        return Discovery(platform, platform.connect(), _decisions(platform)), None
    if copies:
        raise ConfigError("only the copies of a live database have a choice of format")
    given = path_of(path)
    location = Location(workspace.reach(given), [*workspace.own_files, *([out] if out else [])])
    if not location.exists():
        raise absent(given, location.absence)
    name, source = source_for(workspace, location)
    return discovery_at(workspace, location, name, source.model_copy(update={"full": full})), location


def discovery_at(workspace: Workspace, location: Location, name: str, source: SourceConfig) -> Discovery:
    """Prepare the discovery of a location's files, with the settings of a source."""
    platform = Platform(workspace, name, source)
    connector = cast(Source, platform.connect())
    location.decrypter = workspace.decrypter(source)
    connector.location = location
    return Discovery(platform, connector, _decisions(platform))


def discover(discovery: Discovery, progress: Progress) -> list[DatasetScan]:
    """Read every dataset. In a workspace's own source, what awaits approval or was personal stays so."""
    platform = discovery.platform
    progress.start("Listing", 0)
    scans = _scans(discovery, progress)
    discovery.merge(scans)
    if platform.name not in platform.workspace.config.sources or not platform.workspace.has_store:
        check_references(platform, discovery.datasets)
        return scans
    with platform.workspace.store.reading() as catalog:
        stored = list(map(platform.renamed, catalog.datasets(platform.name, with_removed=True).values()))
    for old in stored:
        if old.key in discovery.crawl.datasets and not old.get("removed"):
            discovery.carry_over(old, discovery.crawl.datasets[old.key])
    discovery.conclude()
    discovery.link_with(stored)
    return scans


def _scans(discovery: Discovery, progress: Progress) -> list[DatasetScan]:
    """Scan the datasets, and again those that change once the known values in their names are hidden."""
    platform = discovery.platform
    done: dict[tuple[str, ...], DatasetScan] = {}
    while True:
        planned = {(scan.dataset.key, *scan.dataset.files): scan for scan in discovery.plan()}
        due = [scan for place, scan in planned.items() if place not in done]
        Scanner(platform, progress, discovery.connector).run(due)
        done, before = (
            {place: done.get(place, scan) for place, scan in planned.items()},
            platform.names.hidden,
        )
        if not hide_sampled_names(platform, list(done.values()), discovery.crawl):
            return list(done.values())
        if platform.names.hidden.in_fields != before.in_fields or any(s.must_see_all for s in platform.steps):
            done = {}
            del platform.steps  # so that new plugins see each dataset once


def source_for(workspace: Workspace, location: Location) -> tuple[str, SourceConfig]:
    """Return the workspace's source that holds the path. Elsewhere, only what is said of fields applies."""
    for name, source in workspace.config.sources.items():
        own = workspace.source_location(source)
        root = own.folder if own.is_local else own.path  # no store is asked about another source
        if not (root == location.path or is_within(location.folder, root)):
            continue
        connector = Platform(workspace, name).connector
        if root in (location.folder, location.path) and isinstance(connector, Source):
            return name, source
        if connector.has_formats:
            return name, source.model_copy(update={"layout": "auto", "include": [], "exclude": []})
    source = SourceConfig(path=location.root, settle_seconds=_QUIET_SECONDS, datasets=_decided(workspace))
    return _PLATFORM, source


def _database_source(workspace: Workspace, url: str, copies: TableFormat | None) -> tuple[str, SourceConfig]:
    """Return the workspace's source that has this URL, whose login serves where the URL has none."""
    if url.startswith("sqlite") and "////" not in url:
        url = url.replace(":///", f":///{quote(Path.cwd().as_posix())}/", 1)
    place = shown(url)
    found = ((name, each) for name, each in workspace.config.sources.items() if shown(each.path) == place)
    name, source = next(found, (_DATABASE, SourceConfig(path=place, datasets=_decided(workspace))))
    settings = (source.database or DatabaseConfig()).model_copy(update={"copies": copies} if copies else {})
    return name, source.model_copy(
        update={"path": source.path if url == place else url, "database": settings}
    )


def _decided(workspace: Workspace) -> dict[str, DatasetConfig]:
    return {
        pattern: DatasetConfig(fields=dataset.fields, references=dataset.references)
        for source in workspace.config.sources.values()
        for pattern, dataset in source.datasets.items()
    }


def _decisions(platform: Platform) -> DecisionsOf:
    """Return a function that finds a dataset's reviews, by its key or else by its name alone."""
    if not platform.workspace.has_store:
        return lambda _: ()
    with platform.workspace.store.reading() as catalog:
        keys, decisions = catalog.keys(), catalog.decisions()
        reviewed = catalog.datasets_at(list(decisions), with_fields=False).values()

    def by_former_names(dataset: Dataset) -> list[Decision]:
        """Return what protects the fields of stored datasets whose names are hidden in this one's."""
        renamed = ((old, platform.renamed(old)) for old in reviewed if "<" in dataset.id)
        former = [old for old, new in renamed if old.key != new.key and _name(new.key) == _name(dataset.key)]
        return [each for old in former for each in decisions[old.key] if protects(each.name, each.value)]

    def decisions_of(dataset: Dataset) -> Sequence[Decision]:
        name = _name(dataset.key)
        namesakes = [dataset.key] if dataset.key in keys else [key for key in keys if key.endswith(name)]
        found = [decision for key in namesakes for decision in decisions.get(key, ())]
        # With several datasets of that name, only the decisions that protect a field apply.
        applied = [each for each in found if len(namesakes) == 1 or protects(each.name, each.value)]
        return applied + by_former_names(dataset)

    return decisions_of


def _name(key: str) -> str:
    return "/" + key.rpartition("/")[2]


def scan_report(discovery: Discovery) -> Json:
    platform = discovery.platform
    return {
        "datasets": [dataset_json(platform.shown(dataset)) for dataset in discovery.datasets],
        **notes_json(platform, discovery.crawl),
    }
