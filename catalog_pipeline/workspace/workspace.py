"""A folder with a `catalog.yaml`, and the state that belongs to it."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from catalog_pipeline.detect import CustomClassification, Detector
from catalog_pipeline.model.errors import ConfigError, check_choice, safe_message
from catalog_pipeline.sources.files.encryption import Decrypter
from catalog_pipeline.sources.files.location import Location
from catalog_pipeline.sources.files.paths import AnyPath, RemotePath, is_within, path_of
from catalog_pipeline.sources.files.urls import is_url, shown
from catalog_pipeline.workspace.config import Config
from catalog_pipeline.workspace.config.pgp import secret_of
from catalog_pipeline.workspace.config.storage import settings_of
from catalog_pipeline.workspace.config_path import CONFIG_NAME, find_config

if TYPE_CHECKING:
    from catalog_pipeline.store.catalog import Store
    from catalog_pipeline.workspace.config.sources import SourceConfig


class Workspace:
    def __init__(self, file: Path | None) -> None:
        """Read a `catalog.yaml`. Without one, use the defaults, as `scan` and `mask` may."""
        self.file = file
        self.root = file.parent if file else Path.cwd()
        # The user's flows, plugins and masks may lie beside the file. Last, so that they shadow no library.
        if file and str(self.root) not in sys.path:
            sys.path.append(str(self.root))
        self.config = _read(file) if file else Config.model_construct()
        self.state = self.path(self.config.state)
        self.key_prefix: tuple[str, ...] = ()  # what the Dagster project that holds it puts before its names
        # The receipts that were read, by target, so that a long-lived process reads each once.
        self.known_receipts: dict[AnyPath, dict[str, Any]] = defaultdict(dict)

    @classmethod
    def find(cls, given: str | Path | None = None) -> "Workspace":
        file = find_config(given)
        if file is None:
            raise ConfigError(
                f"no {CONFIG_NAME} here: give --config, or make one with `catalog-pipeline init DIR`"
            )
        return cls(file)

    def path(self, configured: str) -> Path:
        return (self.root / Path(configured).expanduser()).resolve()

    def path_or_url(self, configured: str) -> str:
        """Return a path or URL without its credentials, to show or compare."""
        return shown(configured) if is_url(configured) else str(self.path(configured))

    def place(self, configured: str, storage: Mapping[str, Any], section: str) -> AnyPath:
        """Return the place that a section's `path` and `storage` name, without looking up any secret."""
        return self._resolved(path_of(configured, settings_of(storage, section, self.root)))

    def reach(self, path: AnyPath) -> AnyPath:
        """Give a URL that has no credentials those of the source or target that holds it."""
        if isinstance(path, Path):
            return path
        holders = [each for each in self._places() if isinstance(each, RemotePath) and is_within(path, each)]
        if path.site.url.password or path.site.url.query:
            holders = [each for each in holders if each.site.text == path.site.text]
        holder = max(holders, key=lambda each: len(each.path), default=path)
        return replace(holder, path=path.path)

    def source_path(self, config: "SourceConfig") -> AnyPath:
        sources = self.config.sources
        section = next((f"sources.{name}" for name in sources if sources[name].path == config.path), "source")
        return self._resolved(path_of(config.path, config.settings(section, self.root)))

    def source_location(self, config: "SourceConfig", *outputs: AnyPath) -> Location:
        return Location(self.source_path(config), [*self.own_files, *outputs], self.decrypter(config))

    def decrypter(self, config: "SourceConfig") -> Decrypter:
        return Decrypter(partial(secret_of, config.pgp, self.root))

    def target_path(self, name: str) -> AnyPath:
        targets = self.config.masking.targets
        config = targets[check_choice("target", name, targets)]
        return self.place(config.path, config.storage, f"masking.targets.{name}")

    @property
    def own_files(self) -> list[AnyPath]:
        """Return the workspace's own files and folders, which are never crawled even inside a source."""
        if self.file is None:
            return []
        dagster_files = [self.state.parent / name for name in ("dagster.yaml", "workspace.yaml")]
        return [self.file, self.state, *dagster_files, *map(self.target_path, self.config.masking.targets)]

    @cached_property
    def detector(self) -> Detector:
        settings = self.config.classification
        custom = [
            CustomClassification(name, rule.name_pattern, rule.value_pattern, tuple(rule.words))
            for name, rule in settings.custom.items()
        ]
        model = settings.spacy_model
        if model and self.path(model).is_dir():
            model = str(self.path(model))
        return Detector(custom, settings.threshold, model)

    @property
    def has_store(self) -> bool:
        return self.file is not None and (bool(self.config.store) or self._sqlite_file.exists())

    @cached_property
    def store(self) -> "Store":
        from catalog_pipeline.store.catalog import Store

        self.make_state()
        return Store(self.config.store or self._sqlite_file)

    def make_state(self) -> Path:
        try:
            # Plain `dagster dev` may have made the folder first, open to all.
            if not (self.state / ".gitignore").exists():
                self.state.mkdir(parents=True, exist_ok=True)
                self.state.chmod(0o700)
                (self.state / ".gitignore").write_text("*\n")
        except OSError as error:
            raise ConfigError(f"cannot make {self.state}: {safe_message(error)}") from None
        return self.state

    def _resolved(self, path: AnyPath) -> AnyPath:
        return self.path(str(path)) if isinstance(path, Path) else path

    def _places(self) -> Iterator[AnyPath]:
        yield from map(self.source_path, self.config.sources.values())
        yield from map(self.target_path, self.config.masking.targets)

    @property
    def _sqlite_file(self) -> Path:
        return self.state / "catalog.db"


def _read(file: Path) -> Config:
    from catalog_pipeline.workspace.config.file import read_config  # outside a workspace, YAML is not loaded

    return read_config(file)
