"""The `scan` function, which catalogs any path once and stores nothing."""

from collections.abc import Sequence
from pathlib import Path

from catalog_pipeline.crawl.dataset_scan import DatasetScan
from catalog_pipeline.crawl.discovery import Discovery
from catalog_pipeline.crawl.one_off import discover, discovery_of, scan_report
from catalog_pipeline.crawl.plain_fields import PlainFields
from catalog_pipeline.crawl.survey_file import is_searched
from catalog_pipeline.model.progress import Progress
from catalog_pipeline.model.serial import Json
from catalog_pipeline.people.scope import Scope
from catalog_pipeline.workspace.config_path import find_config
from catalog_pipeline.workspace.workspace import Workspace


def scan(
    path: str | Path,
    *,
    full: bool = False,
    config: str | Path | None = None,
    progress: Progress | None = None,
) -> Json:
    """Catalog a file, folder or URL. Return what `catalog-pipeline scan --json` prints.

    With `full`, every record is measured, and searched for all that `mask` would find.
    """
    progress = progress or Progress()
    discovery, _ = discovery_of(Workspace(find_config(config)), path, full=full)
    scans = discover(discovery, progress)
    if full and not _is_lone_plain_file(discovery, scans):
        from catalog_pipeline.masking.dry_run import DryRun

        while not DryRun(discovery, progress).run():
            discover(discovery, progress)
    return scan_report(discovery)


def _is_lone_plain_file(discovery: Discovery, scans: Sequence[DatasetScan]) -> bool:
    """Return whether the source is one file whose kept cells are all figures and keywords."""
    found = [(scan, file) for scan in scans if scan.is_readable for file in scan.dataset.files]
    if len(found) != 1:
        return False
    [(scan, file)] = found
    scope = Scope.of(node for node in scan.dataset.leaves if node.pii)
    kept = (node for node in scan.dataset.leaves if is_searched(node) or node.is_opened)
    plain = scan.crawl.plain.get(scan.dataset.key, PlainFields())
    return discovery.platform.names.show(file) == file and all(plain.holds(node, scope) for node in kept)
