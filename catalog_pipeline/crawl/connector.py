"""The contract between a crawl and a kind of source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

from catalog_pipeline.crawl.crawl import Crawl
from catalog_pipeline.crawl.sampler import read_options
from catalog_pipeline.formats.base import Chunk, Opener, ReadOptions, RecordCounter
from catalog_pipeline.model.datasets import Check, Dataset, Problem
from catalog_pipeline.model.errors import InputError
from catalog_pipeline.plugins.pipeline import Step
from catalog_pipeline.sources.files.paths import AnyPath
from catalog_pipeline.sources.part import Part
from catalog_pipeline.workspace.source import ConfiguredSource

CUSTOM_FORMAT = "custom"

# A dataset's name, (schema, name) or (schema, name, format).
DatasetName = str | tuple[str, ...]
# Takes a DataFrame, Arrow data or dicts, or an iterable of these, and returns them masked in the same shape.
# Records that the copy leaves out are missing. With `gaps=True`, None stands for each dict among them.
Mask = Callable[..., Any]


class Connector(ABC):
    """Lists a source's datasets and their parts, says what has changed, and gives their records.

    A subclass defines `list_parts`, `list_datasets` and `read`, and for masked copies also `write_copy`.
    Making one must not reach the source, so connect on first use. Each step of a run makes its own.
    """

    parts_name = "parts"  # what messages call them
    gives_copies = True  # whether masking concerns this kind of source at all
    reads_other_parts = False  # whether reading one dataset may open parts that are not its own
    has_moving_sample = False  # whether records leave a part's sample while they are still in the part
    has_snapshot = False  # whether one connector sees all parts as of one moment, so it must make all copies

    def __init__(self, configured: ConfiguredSource, crawl: Crawl) -> None:
        self.configured, self.crawl = configured, crawl
        self.name, self.names = configured.name, configured.names
        self.config, self.options = configured.config, configured.config.options
        self._includes = _matcher(self.config.include) if self.config.include else _is_visible
        self._excludes = _matcher(self.config.exclude) if self.config.exclude else lambda _: False

    # What a connector defines.

    @abstractmethod
    def list_parts(self) -> Iterable[Part]:
        """Return all parts of the source. A part whose stamp is the same as last time is not read again."""

    @abstractmethod
    def list_datasets(self) -> Mapping[DatasetName, Iterable[str]]:
        """Sort `self.parts()` into datasets."""

    @abstractmethod
    def read(self, dataset: Dataset, part: str, limit: int | None) -> Any:
        """Return a part's records: a DataFrame, Arrow data or dicts, or an iterable of these.

        `limit` is a hint of how many are wanted at a time, and None asks for all.
        """

    def write_copy(self, dataset: Dataset, part: str, mask: Mask, out: BinaryIO) -> RecordCounter:
        """Write a part's records through `mask` to `out`.

        Return a function that counts the records of the copy, given a way to open it.
        """
        raise NotImplementedError

    def get_metadata(self) -> Iterable[Mapping[str, Any]]:
        """Return what the source declares, as a map for each field. Other fields are found in the data."""
        return ()

    # What it may use.

    def parts(self) -> list[str]:
        """Return the paths of the parts that can be read. They are listed once in a crawl."""
        if self.crawl.listing is None:
            self.crawl.listing = {part.path: part for part in self.list_parts() if self._lets_in(part)}
            self.crawl.complete = not any(problem.transient for problem in self.crawl.problems.values())
        return [path for path, part in self.crawl.listing.items() if part.is_data]

    def wants(self, path: str) -> bool:
        """Tell whether the source's `include` and `exclude` let a path in."""
        return self._includes(path) and not self.excludes(path)

    def _lets_in(self, part: Part) -> bool:
        # A container was let in or kept out when it was opened.
        return bool(part.outermost.container_format) or self.wants(part.path)

    def excludes(self, path: str) -> bool:
        return self._excludes(path)

    def info(self, part: str) -> Part:
        """Return a part as it was listed. One that was not listed has no size, time or stamp."""
        return (self.crawl.listing or {}).get(part) or Part(part)

    def mark(self, part: str) -> bytes | None:
        """Hash a part's path and stamp. The hash has no key, so it is only stored encrypted."""
        return self.info(part).mark

    def read_settings(self, dataset: Dataset) -> dict[str, Any]:
        """Return what `read` in `catalog.yaml` says of the dataset."""
        found = (each.read.model_dump(exclude_none=True) for each in self.configured.settings_of(dataset))
        return {name: value for settings in found for name, value in settings.items()}

    def read_options(self, dataset: Dataset, limit: int | None = None) -> ReadOptions:
        """Return what a format's reader needs to know of the dataset and of the source."""
        return replace(read_options(dataset, limit), is_personal=self.names.is_personal)

    def report(self, file: str, message: str, transient: bool = False) -> None:
        """Say that a part cannot be used. The message must quote no value."""
        self.crawl.problems.setdefault(file, Problem(file, message, transient))

    def warn(self, file: str, message: str) -> None:
        self.crawl.warnings.add(Problem(file, message))

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """Report any error as a problem of this part, and go on."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - a user's code may raise anything
            self.crawl.problems.setdefault(part, Problem.of(part, error))
            self.crawl.is_doubtful |= not isinstance(error, InputError)

    @contextmanager
    def working_on(self, crawl: Crawl) -> Iterator[None]:
        """Put findings into another crawl for a while, such as that of one dataset or batch."""
        whole, self.crawl = self.crawl, crawl
        try:
            yield
        finally:
            self.crawl = whole

    # What the rest of the product asks. The defaults suit most sources.

    @property
    def url(self) -> str:
        """Return the source's path or URL, without credentials."""
        return self.configured.workspace.path_or_url(self.config.path)

    @property
    def root(self) -> str:
        """Return the place that the parts' paths are relative to. Receipts identify the source by it."""
        return self.url

    @property
    def formats(self) -> Sequence[str]:
        """Return the file formats by which the parts are sorted into datasets, if they are."""
        return ()

    @property
    def has_formats(self) -> bool:
        """Tell whether there are any `formats`, without importing the installed ones."""
        return False

    @property
    def can_write(self) -> bool:
        return type(self).write_copy is not Connector.write_copy

    @property
    def is_local(self) -> bool:
        """Tell whether several processes can read a part at no extra cost."""
        return False

    @property
    def has_failed(self) -> bool:
        """Tell whether the source has had an outage, which may make a sound part look broken."""
        return False

    def check_config(self) -> None:  # noqa: B027 - it is optional
        """Raise ConfigError for a wrong setting, without reaching the source."""

    def glance(self, dataset: Dataset) -> None:  # noqa: B027 - it is optional
        """Fill in the settings and fields that need a look at the data. Unchanged datasets skip this."""

    def close(self) -> None:  # noqa: B027 - it is optional
        """Let go of the source, once a masking has ended."""

    def finished_parts(self) -> Iterable[Part]:
        """Return the parts that a crawl would read now, without waiting for any. Sensors compare these."""
        return (part for part in self.list_parts() if self.wants(part.path))

    def has_changed(self, part: str) -> bool:
        """Tell whether a part was written to after it was listed."""
        return False

    def digest(self, part: str) -> bytes | None:
        """Return bytes that stand for a part's content, so that a touched or renamed part is recognised."""
        return None

    def contains(self, path: AnyPath) -> bool:
        """Tell whether a file written to this path would become a part of the source."""
        return False

    def extra_steps(self) -> list[Step]:
        """Return the plugins that run on every dataset, after the configured ones."""
        return []

    def extra_checks(self, dataset: Dataset) -> list[Check]:
        """Return the checks that follow from a dataset's verdicts and decisions."""
        return []

    def read_copy(self, dataset: Dataset, part: str, open_copy: Opener) -> Iterable[Chunk]:
        """Return the records of a part's copy, if it can read them as it does the part's."""
        return ()

    def users_code(self) -> list[Any]:
        """Return the user's modules, classes and functions that it runs, so that a change is noticed."""
        return [] if type(self).__module__.startswith("catalog_pipeline.") else [type(self)]


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Compile patterns. As in .gitignore, one without a slash matches a name at any depth."""
    from wcmatch import glob  # slow to load

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.MATCHBASE | glob.BRACE | glob.IGNORECASE | glob.FORCEUNIX
    return glob.compile(patterns, flags=flags).match


def _is_visible(path: str) -> bool:
    return "/." not in f"/{path}"
