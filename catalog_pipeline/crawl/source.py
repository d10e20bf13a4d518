"""A data platform, as flows see it, and what one crawl of it has found."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import xxhash
from wcmatch import glob

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.model.datasets import Dataset, Problem
from catalog_pipeline.model.errors import CatalogError, InputError, safe_message
from catalog_pipeline.sources.files.growing_files import wait_until_written
from catalog_pipeline.sources.files.lake_tables import LakeTable
from catalog_pipeline.sources.files.location import FileInfo, Location
from catalog_pipeline.sources.files.path_names import PathNames, Replace

# As in .gitignore, a pattern without a slash matches a name at any depth.
_GLOB_FLAGS = glob.GLOBSTAR | glob.MATCHBASE | glob.BRACE | glob.IGNORECASE | glob.FORCEUNIX


@dataclass
class Crawl:
    """It holds real paths, which may be personal, so it is never logged or stored in the clear."""

    datasets: dict[str, Dataset] = field(default_factory=dict)  # by key
    listing: dict[str, FileInfo] | None = None
    problems: dict[str, Problem] = field(default_factory=dict)  # the first of each file
    warnings: set[Problem] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)  # keys of datasets with a file that could not be read
    complete: bool = True  # the listing shows all that is there
    is_doubtful: bool = False  # something failed that may not be the fault of a file
    # The built-in flows' notes, so that no file is sorted or looked into twice.
    sorted_files: dict[str | tuple[str, ...], list[str]] | None = None
    schemas: dict[bytes, Any] = field(default_factory=dict)  # by mark; None for a `.json` file that is data

    def has_read(self, key: str) -> bool:
        """Whether all files that the dataset has could be read."""
        return self.complete and key not in self.unread


@dataclass
class Source:
    """Flows use `name`, `options`, `files`, `open`, `report` and `warn`. The rest may change."""

    name: str
    location: Location
    names: PathNames
    options: Mapping[str, Any] = field(default_factory=dict)
    layout: str = "auto"
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    suffixes: Mapping[str, str] = field(default_factory=dict)
    settle_seconds: float = 0
    sampled_lines: int | None = None  # where each line is a record and dear to fetch, all that a sample opens
    read_settings: Callable[[Dataset], Mapping[str, Any]] = lambda _: {}
    crawl: Crawl = field(default_factory=Crawl)
    # Files that `open` takes from elsewhere, so that a flow can read back its own copy.
    stand_ins: Mapping[str, Opener] = field(default_factory=dict)

    def files(self) -> list[str]:
        """The relative paths of the source's files, once they are no longer being written.

        The files of a lake table are left out. They stay in the listing, so that old copies can be found.
        """
        if self.crawl.listing is None:
            listed, problems = self.list_now()
            in_tables = [file for file in listed if file.table]
            plain = [file for file in listed if not file.table]
            ready, growing = wait_until_written(self.location, plain, self.settle_seconds)
            problems += [
                Problem(path, "still being written; left for the next run", True) for path in growing
            ]
            self.crawl.listing = {file.path: file for file in ready + in_tables}
            self.crawl.problems.update({problem.file: problem for problem in problems})
            self.crawl.warnings.update(Problem(".", message) for message in self.location.warnings())
            self.crawl.complete = not any(problem.transient for problem in problems)
        return [path for path, file in self.crawl.listing.items() if not file.table]

    def open(self, file: str) -> AbstractContextManager[BinaryIO]:
        """A file's bytes, unpacked if it is gzipped."""
        return self.stand_ins[file]() if file in self.stand_ins else self.location.open(file)

    def report(self, file: str, message: str, transient: bool = False) -> None:
        """Say that a file cannot be used. The message must quote no value."""
        self.crawl.problems.setdefault(file, Problem(file, message, transient))

    def warn(self, file: str, message: str) -> None:
        self.crawl.warnings.add(Problem(file, message))

    def list_now(self) -> tuple[list[FileInfo], list[Problem]]:
        try:
            files, problems = self.location.list()
        except OSError as error:
            raise CatalogError(
                f"source {self.name} cannot be listed: {safe_message(error)}. "
                "The crawl is incomplete, and nothing was deleted"
            ) from None
        included = glob.compile(self.include or "**", flags=_GLOB_FLAGS)
        excluded = glob.compile(self.exclude, flags=_GLOB_FLAGS)
        files = [file for file in files if included.match(file.path) and not excluded.match(file.path)]
        problems = [problem for problem in problems if not excluded.match(problem.file + "/")]
        tables = sorted({file.table for file in files if file.table})
        return files, [*problems, *map(self._refusal, tables)]

    def info(self, file: str) -> FileInfo:
        """As it was listed. A flow may name a file that was not, and then nothing is known of it."""
        return (self.crawl.listing or {}).get(file) or FileInfo(file, 0, None, None)

    def stamp(self, file: str) -> str | None:
        return self.info(file).stamp

    def mark(self, file: str) -> bytes | None:
        """Stands for one path with one stamp. It has no key, so it is stored only sealed."""
        stamp = self.stamp(file)
        return None if stamp is None else xxhash.xxh3_128_digest(ascii((file, stamp)).encode())

    def digest(self, file: str) -> bytes | None:
        return self.location.digest(file) if self.stamp(file) else None

    def has_changed(self, file: str) -> bool:
        return self.stamp(file) is not None and self.location.info(file).stamp != self.stamp(file)

    def rename(self, file: str, dataset: Dataset, replace: Replace) -> str:
        return self.names.rewrite(file, dataset, replace)

    @contextmanager
    def reading(self, file: str) -> Iterator[None]:
        """Whatever goes wrong with this file is reported, and stops nothing else."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - a user's flow may raise anything
            self.crawl.problems.setdefault(file, Problem.of(file, error))
            self.crawl.is_doubtful |= not isinstance(error, InputError)

    def _refusal(self, table: LakeTable) -> Problem:
        return Problem(
            self.location.folder_of(table),
            f"{table.kind} tables are not read, in whole or in part: their files hold deleted rows, and "
            "their metadata holds real values; export the rows as plain Parquet to another folder",
        )
