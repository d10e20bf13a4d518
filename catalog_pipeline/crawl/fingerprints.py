"""Hashes all that a dataset's scan depends on. The hash has no key, so it is never stored."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.dataset_scan import DatasetScan
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.formats.registry import installed_module
from catalog_pipeline.model.extensions import load_object
from catalog_pipeline.plugins.pipeline import GROUP as PLUGINS

# Keys of a source that choose files, reach them or mask them. Any other key counts for every dataset.
_NO_BEARING = {
    *("include", "exclude", "settle_seconds", "storage", "http", "schedule", "timezone", "sensor"),
    *("tenant", "locale", "datasets"),
}


class Fingerprints:
    def __init__(self, platform: Platform, crawl: Crawl) -> None:
        self._platform, self._listing = platform, crawl.listing or {}
        config = platform.workspace.config
        in_datasets = {file for dataset in crawl.datasets.values() for file in dataset.files}
        others = sorted(self._listing.keys() - in_datasets) if platform.connector.reads_other_parts else []
        self._has_unstamped_other = any(self._listing[file].stamp is None for file in others)
        self._common = _digest(
            product(),
            users_code(platform),
            config.classification.model_dump(),
            [plugin.model_dump() for plugin in config.plugins],
            platform.config.model_dump(exclude=_NO_BEARING),
            [self._listing[file] for file in others],
            sorted(platform.names.hidden.in_fields.kinds),
        )

    def of(self, scan: DatasetScan) -> bytes | None:
        """Hash a scan that has not begun, or return None if nothing would tell that it is out of date."""
        platform, dataset = self._platform, scan.dataset
        stamps = [self._listing[file].stamp if file in self._listing else None for file in dataset.files]
        if None in stamps or self._has_unstamped_other:
            return None
        decisions = sorted(scan.decisions, key=lambda each: (each.path, each.name))
        decisions += platform.configured_decisions(dataset)
        settings = (
            each.model_dump(exclude={"fields"}, exclude_unset=True) for each in platform.settings_of(dataset)
        )
        return _digest(
            self._common,
            dataset,  # with its paths, and the fields and settings that its schemas give
            stamps,
            format_code(dataset.format),
            sorted(scan.crawl.problems.values()),
            [each for each in settings if each],
            platform.masked_by_targets(dataset),
            list(map(platform.steps.index, platform.steps_of(dataset))),
            [(each.path, each.name, each.value) for each in decisions if each.name != "description"],
        )


@cache
def product() -> bytes:
    """Hash the package's code and word lists, which can change while its version does not."""
    paths = Path(__file__).parent.parent.rglob("[!.]*")
    return _contents(path for path in paths if path.parent.name != "__pycache__" and path.is_file())


def users_code(platform: Platform) -> bytes:
    """Hash the packages of the user's connector, flows and plugins, and the modules beside `catalog.yaml`."""
    return _contents(_users_files(platform))


def _users_files(platform: Platform) -> Iterator[Path]:
    plugins = (load_object(name, PLUGINS) for name in platform.users_plugins)
    named = [*platform.connector.users_code(), *plugins]
    for found in named:
        yield from _package_files(getattr(found, "__module__", None) or found.__name__)
    if named:
        root = platform.workspace.root
        yield from root.glob("*.py")
        yield from (path for package in root.glob("*/__init__.py") for path in package.parent.rglob("*.py"))


def format_code(name: str) -> bytes | None:
    """Return the digest of the package that installs this format, or None for any other format."""
    return _package_code(module) if (module := installed_module(name)) else None


@cache
def _package_code(module: str) -> bytes:
    return _contents(_package_files(module))


def _package_files(module: str) -> Iterator[Path]:
    top = sys.modules.get(module.partition(".")[0])
    yield from (path for folder in getattr(top, "__path__", ()) for path in Path(folder).rglob("*.py"))
    yield from [Path(file)] if (file := getattr(top, "__file__", None)) else ()


def _contents(paths: Iterable[Path]) -> bytes:
    """Hash the contents of files, wherever they are installed."""
    return _digest(sorted(set(map(_as_first_seen, paths))))


@cache
def _as_first_seen(path: Path) -> bytes:
    """Hash a file once, as a process keeps running the code that it has loaded."""
    return hashlib.sha256(path.read_bytes()).digest()


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()
