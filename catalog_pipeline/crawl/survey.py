"""Reads a whole source before any of it is masked, to learn which of its personal values turn up where."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import sha256

from catalog_pipeline.crawl.crawler import Crawler
from catalog_pipeline.crawl.fingerprints import product, users_code
from catalog_pipeline.crawl.late_fields import judge_again
from catalog_pipeline.crawl.name_lexicon import NameLexicon
from catalog_pipeline.crawl.platform import Platform
from catalog_pipeline.crawl.sampler import is_judged_by_sample
from catalog_pipeline.crawl.small_files import FilePass, OneFileCrawler, map_small_files
from catalog_pipeline.crawl.survey_file import NAME, ChunkHashes, FileSurvey, is_searched
from catalog_pipeline.crawl.survey_store import SurveyStore
from catalog_pipeline.formats.base import Chunk
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.decisions import DecisionsOf
from catalog_pipeline.model.errors import ChangedError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.people.evidence import Evidence
from catalog_pipeline.people.kept_column import KeptColumn
from catalog_pipeline.people.known_search import KnownSearch
from catalog_pipeline.people.known_values import Block, KnownValues, Origin
from catalog_pipeline.people.records import PersonalFields
from catalog_pipeline.people.scope import Scope

# Each round can turn more fields personal, or open one more level of documents. Few sources need a third.
_MOST_ROUNDS = 5


@dataclass
class KnownInFile:
    """The known values that turn up in one file, by chance or not."""

    values: KnownValues
    paths: list[FieldPath]  # the kept fields that hold them, or that the catalog found to hold names
    scope: Scope
    languages: tuple[str, ...]  # of the source, since a text of one word does not tell its own

    def weigh(self, crawler: Crawler, dataset: Dataset, file: str, personal: PersonalFields) -> KnownSearch:
        """Read these fields of the file once more, and return the search that their hits call for."""
        search, evidence = KnownSearch(self.values, personal), {path: Evidence() for path in self.paths}

        def of_chunk(chunk: Chunk) -> dict[FieldPath, Evidence]:
            paths = evidence.keys() & chunk.leaves().keys()
            columns = {
                path: KeptColumn(chunk.column(path), dataset.fields.get(path), self.scope) for path in paths
            }
            return {path: search.evidence(chunk, path, column) for path, column in columns.items()}

        for found in crawler.map_chunks(dataset, file, of_chunk) if evidence else ():
            for path, more in found.items():
                evidence[path].add(more)
        for path, each in evidence.items():
            node = dataset.fields.get(path) or Field(path)
            search.fields[path] = each.weigh(self.values, node, dataset.name, self.languages)
        return search


@dataclass
class _Summary:
    """What a stored survey rests on, and what it found beside its hashes."""

    basis: bytes | None  # of all that it depends on but the digests
    paths: list[FieldPath]
    digests: frozenset[int]
    digests_seen: set[int]
    late: dict[FieldPath, Field]


@dataclass
class Survey:
    """The survey of a crawl's datasets. `personal_in` gives the fields whose values are to be known."""

    platform: Platform
    crawler: Crawler
    decisions_of: DecisionsOf
    personal_in: Callable[[Dataset], PersonalFields]
    store: SurveyStore
    name_of: Callable[[str], str]  # gives a file's name in the store
    # Another pass over a small file, which shares the survey's reading of it. It must raise nothing.
    along: FilePass = lambda *_: None
    scope: Scope = field(default_factory=Scope)
    late: dict[str, dict[FieldPath, Field]] = field(default_factory=dict)  # by dataset key
    problems: dict[str, Exception] = field(default_factory=dict)  # by file
    _summaries: dict[str, _Summary] = field(default_factory=dict)  # by file

    def read(self, datasets: Mapping[str, Dataset], former: Collection[Dataset]) -> None:
        """Survey the files that have no current survey, and give the datasets the verdicts that follow.

        `former` are the datasets whose files have all left the source.
        """
        _ = self._code_and_rules  # now, or each forked process would work it out
        digests = frozenset[int]()
        for _ in range(_MOST_ROUNDS):
            self.scope = Scope.of(
                node for each in (*datasets.values(), *former) for node in each.leaves if node.pii
            )
            self._read_files([datasets[key] for key in sorted(datasets)], digests)
            has_changed = [self._take_verdicts(dataset) for dataset in datasets.values()]
            seen = frozenset().union(*(each.digests_seen for each in self._summaries.values()))
            if not any(has_changed) and seen <= digests:
                return
            digests |= seen

    def known_values(
        self, gone: Iterable[str], earlier: KnownValues, is_known: Callable[[Origin], bool]
    ) -> KnownValues:
        """Return the personal values that occur in kept text.

        They come from the surveyed files, from the surveys that `gone` names, and from those known `earlier`.
        """
        present = list(map(self.name_of, self._summaries))
        former = [name for name in (*gone, *map(self.name_of, self.problems)) if self._stored(name)]

        def personal() -> Iterator[Block]:
            blocks = (block for entry in self._entries(present + former) for block in entry.personal)
            return (block for block in blocks if is_known(block[0]))

        kept = (hashes for entry in self._entries(present) for hashes in entry.kept.values())
        return KnownValues.among(kept, personal, earlier.from_origins(is_known))

    def in_file(self, dataset: Dataset, file: str, known: KnownValues) -> KnownInFile:
        found = [
            (path, hashes[is_known])
            for entry in self._entries([self.name_of(file)] if len(known) else [])
            for path, hashes in entry.kept.items()
            if (is_known := known.holds(hashes)).any()
        ]
        named = (path for path in self._summaries[file].paths if _holds_names(dataset.fields.get(path)))
        paths = sorted({*named, *(path for path, _ in found)} - {NAME})
        values = known.only(hashes for _, hashes in found)
        return KnownInFile(values, paths, self.scope, self._languages if paths else ())

    @cached_property
    def _languages(self) -> tuple[str, ...]:
        datasets = self.crawler.connector.crawl.datasets.values()
        return NameLexicon(self.platform.config.locale, datasets).lexicon.languages

    def field_paths(self, dataset: Dataset) -> set[FieldPath]:
        """Return the paths that a dataset's files hold, also past the sample."""
        summaries = (self._summaries[file] for file in dataset.files if file in self._summaries)
        return {path for summary in summaries for path in summary.paths}

    def _stored(self, name: str) -> _Summary | None:
        found = self.store.summary(name)
        return found if isinstance(found, _Summary) else None  # a survey that was cut short has none

    def _entries(self, names: Iterable[str]) -> Iterator[ChunkHashes]:
        return (entry for name in names for entry in self.store.entries(name))

    def _read_files(self, datasets: Sequence[Dataset], digests: frozenset[int]) -> None:
        """Bring the surveys of these datasets' files up to date."""
        connector, progress = self.crawler.connector, self.crawler.progress
        personal = {dataset.key: self.personal_in(dataset) for dataset in datasets}
        files = [(each, file) for each in datasets for file in each.files if file not in self.problems]

        def summary_of(crawler: Crawler, dataset: Dataset, file: str) -> _Summary:
            survey = FileSurvey(dataset, file, personal[dataset.key], self.scope, digests)
            return self._current(survey) or self._read_file(survey, crawler)

        def of_small(dataset: Dataset, file: str) -> _Summary:
            summary = summary_of(crawler := OneFileCrawler(connector), dataset, file)
            if crawler.holds_file:
                self.along(crawler, dataset, file)
            return summary

        progress.start("Surveying", len(files))
        for dataset, file, summary in map_small_files(connector, of_small, files):
            try:
                self._summaries[file] = summary or summary_of(self.crawler, dataset, file)
            except Exception as error:  # noqa: BLE001 - a user's flow may raise anything
                self._summaries.pop(file, None)
                self.problems[file] = error
            progress.advance(1)

    def _take_verdicts(self, dataset: Dataset) -> bool:
        """Give a dataset the verdicts of its files' surveys, and return whether there were any."""
        late = dict[FieldPath, Field]()
        for file in filter(self._summaries.__contains__, dataset.files):
            late = self._summaries[file].late | late
        dataset.fields = dict(dataset.fields)
        for node in late.values():
            dataset.put(node)
        self.late[dataset.key] = self.late.get(dataset.key, {}) | late
        return bool(late)

    def _current(self, survey: FileSurvey) -> _Summary | None:
        """Return the file's summary if it still holds. Without a stamp, that is only for this run."""
        found: _Summary | None = self._summaries.get(survey.file)
        if found is None and self.crawler.connector.info(survey.file).stamp is not None:
            found = self._stored(self.name_of(survey.file))
        if found is None or found.basis != self._basis(survey, found.paths):
            return None
        has_personal = not survey.personal.classifications.keys().isdisjoint(found.paths)
        return found if found.digests >= survey.digests or not has_personal else None

    def _read_file(self, survey: FileSurvey, crawler: Crawler) -> _Summary:
        dataset, file, progress = survey.dataset, survey.file, crawler.progress
        with self.store.writing(self.name_of(file)) as write:
            chunks = crawler.map_chunks(dataset, file, survey.of_chunk)
            for hashes in survey.hashes(chunks, partial(progress.advance, 0)):
                write(hashes)
            if member := self.crawler.connector.info(file).member:
                write(survey.of_declared(member.fields))
            if self.crawler.connector.has_changed(file):
                raise ChangedError
            distinct, paths = survey.distinct_values(), list(survey.leaves)
            late = judge_again(self.platform, self.decisions_of, dataset, distinct) if distinct else {}
            summary = _Summary(self._basis(survey, paths), paths, survey.digests, survey.digests_seen, late)
            write(summary)
        return summary

    def _basis(self, survey: FileSurvey, paths: list[FieldPath]) -> bytes:
        """Hash what a file's survey depends on: its stamp, how it is read, and the part of each field."""
        dataset, stamp = survey.dataset, self.crawler.connector.info(survey.file).stamp
        parts = [
            survey.personal.classifications.get(path, _as_kept(dataset.fields.get(path))) for path in paths
        ]
        reading = dataset.key, dataset.settings, is_judged_by_sample(dataset), survey.scope
        return sha256(ascii((stamp, self._code_and_rules, reading, parts)).encode()).digest()

    @cached_property
    def _code_and_rules(self) -> object:
        return (
            product(),
            users_code(self.platform),
            self.platform.workspace.config.classification.model_dump(),
        )


def _as_kept(node: Field | None) -> object:
    """Return what decides how a field that gives no known values is surveyed."""
    return node and is_searched(node) and (node.type, node.seen, node.get("counter"), _holds_names(node))


def _holds_names(node: Field | None) -> bool:
    return bool(node and is_searched(node) and node.get("holds_names"))
