"""The known values of a dataset's sample, and the kept fields in which any of a source's turn up."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.detect import dictionaries, word_lists
from catalog_pipeline.detect.headers import read_name
from catalog_pipeline.detect.word_kinds import Lexicon, WordKind, is_keyword
from catalog_pipeline.model.buffers import Flags, Ints, to_arrow
from catalog_pipeline.model.datasets import Dataset
from catalog_pipeline.model.fields import Field, FieldType, Property
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.model.snapshots import Batch
from catalog_pipeline.people.candidates import candidates_in, distinct
from catalog_pipeline.people.known_values import Block, KnownValues, Origin
from catalog_pipeline.people.personal_values import MAILBOX, NAMES, NEVER_KNOWN, SHARED, full_names, spellings
from catalog_pipeline.people.scope import Scope
from catalog_pipeline.people.words import text_hashes
from catalog_pipeline.plugins.metrics import KNOWN_VALUES, shown_values, with_decoded, withhold_values
from catalog_pipeline.sources.files.hidden_words import PERSONAL, words_in
from catalog_pipeline.stats.hashes import Hashes

# The fields of a dataset share these, so that what the scan cache keeps of it is bounded.
_PERSONAL_VALUES, _KEPT_VALUES = 100_000, 3000
_MOST_PERSONAL_IN_A_FIELD, _MOST_KEPT_IN_A_FIELD, _FEWEST_IN_A_FIELD = 20_000, 300, 10
_CHARACTERS = 200  # of a kept value

_SHORTEST_WORD, _SHORTEST_PART = 4, 5
_NUMBERS, _SHORTEST_NUMBER = ("PHONE", "SSN", "CREDIT_CARD", "IBAN"), 9
_CHANCE = 0.01  # a number counts by itself if so rarely any would match by chance
_FEWEST_WEAK_HITS, _WEAK_SHARE = 3, 0.3
_TOO_MANY_FOR_PLAIN_WORDS = 10


@dataclass
class KeptWords:
    """The stretches of one kept field's values that could be known values."""

    values: int  # how many were read
    hashes: Hashes
    digits: Ints  # the length of each that is a number
    is_weak: Flags  # it is short, or only one end of a word


@dataclass
class SampleHashes:
    """What a scan remembers of its sample. The hashes have no key, so it is stored and sent only sealed."""

    personal: list[Block] = field(default_factory=list)
    kept: dict[FieldPath, KeptWords] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset, sample: Batch, only_paths: Collection[str] | None = None) -> "SampleHashes":
        """Hash a sample, once the plugins have judged and measured its fields.

        If it will meet no other sample, give the source's paths: then only what could turn up is hashed.
        """
        leaves = [node for node in dataset.leaves if len(sample.column(node.path)) and not node.is_opened]
        personal = [node for node in leaves if node.pii and node.classification not in (*NEVER_KNOWN, "CITY")]
        scope = Scope(dates=only_paths is None or Scope.of(personal).dates)
        kept = _kept_words([node for node in leaves if not node.pii], sample, scope)
        if only_paths is not None and not kept:
            personal = _sought_in_names(personal, dataset, only_paths)
        return cls(list(_personal_blocks(dataset.key, personal, sample)), kept)


def known_among(samples: Sequence[SampleHashes], wanted: Iterable[Hashes]) -> KnownValues:
    """Return those of the samples' known values that have one of these hashes."""
    if not any(each.personal for each in samples):
        return KnownValues.of([])
    return KnownValues.among(wanted, lambda: (block for each in samples for block in each.personal))


def mark_known_values(scanned: Sequence[tuple[Dataset, SampleHashes]]) -> None:
    """Give each kept field that holds known values the property which says so, and withhold its values."""
    samples = [hashes for _, hashes in scanned]
    known = known_among(samples, (words.hashes for each in samples for words in each.kept.values()))
    for dataset, hashes in scanned if len(known) else ():
        for path, words in hashes.kept.items():
            node = dataset.fields.get(path)
            if node and not node.pii and (kinds := _kinds_in(words, known)):
                node.set(KNOWN_VALUES, Property(kinds, "crawl"))
                withhold_values(node)


def _sought_in_names(personal: list[Field], dataset: Dataset, paths: Collection[str]) -> list[Field]:
    """Return the personal fields whose values could be in these paths, or in the dataset's own names."""
    headers = (node.path[-1] for node in dataset.fields.values() if not read_name(node.path[-1]).claims)
    names = (*paths, dataset.name, *headers)
    digits = max(sum(map(str.isdecimal, name)) for name in names)
    words = {word.text.lower() for name in names for word in words_in(name) if word.text.isalpha()}
    is_plain = all(len(word) == 1 or is_keyword(word) for word in words)

    def may_turn_up(kind: str | None) -> bool:
        if kind in _NUMBERS:
            return digits >= _SHORTEST_NUMBER
        return not is_plain or (digits > 0 and kind not in (*NAMES, "EMAIL"))

    return [node for node in personal if may_turn_up(node.classification)]


def _personal_blocks(key: str, nodes: list[Field], sample: Batch) -> Iterator[Block]:
    most = _share(_PERSONAL_VALUES, len(nodes), _MOST_PERSONAL_IN_A_FIELD)
    for node in nodes:
        values = pc.unique(sample.column(node.path))[:most]
        for found in spellings(values, node.classification or PERSONAL):
            yield Origin(found.kind, key, node.path), distinct([found.hashes])
            if found.kind in SHARED:  # a copy of such a field shows in its first spelling
                break
    firsts, lasts = (
        [node for node in nodes if node.classification == kind] for kind in ("FIRST_NAME", "LAST_NAME")
    )
    for first, last in zip(firsts, lasts, strict=False):
        pair = sample.column(first.path), sample.column(last.path)
        if len(pair[0]) == len(pair[1]):
            for found in full_names(pair[0][:most], pair[1][:most]):
                yield Origin(found.kind, key, last.path), distinct([found.hashes])


def _kept_words(nodes: list[Field], sample: Batch, scope: Scope) -> dict[FieldPath, KeptWords]:
    """Cut the values of all fields into words together, since a wide dataset has thousands of fields."""
    most = _share(_KEPT_VALUES, len(nodes), _MOST_KEPT_IN_A_FIELD)
    texts = {node.path: own for node in nodes if (own := _texts(node, sample.column(node.path), most, scope))}
    if not texts:
        return {}
    cells = pa.array([text for own in texts.values() for text in own], pa.string())
    owners = np.repeat(np.arange(len(texts)), list(map(len, texts.values())))
    blocks = []
    for block in candidates_in(cells):
        found = block.take(~block.is_part | (block.ends - block.starts >= _SHORTEST_PART))
        is_weak = found.is_part | (found.ends - found.starts < _SHORTEST_WORD)
        blocks.append((owners[found.cells], found.hashes, found.digits.astype(np.uint8), is_weak))
    owner, hashes, digits, is_weak = map(np.concatenate, zip(*blocks, strict=True))
    order = np.lexsort((is_weak, hashes, owner))
    is_first = np.ones(len(order), bool)
    is_first[1:] = (np.diff(hashes[order]) != 0) | (np.diff(owner[order]) != 0)
    order = order[is_first]
    by_field = np.split(order, owner[order].searchsorted(np.arange(1, len(texts))))
    return {
        path: KeptWords(len(own), hashes[rows], digits[rows], is_weak[rows])
        for (path, own), rows in zip(texts.items(), by_field, strict=True)
    }


def _texts(node: Field, column: pa.Array, most: int, scope: Scope) -> list[str]:
    """Return the values that a field's metrics show, and some from all over its sample."""
    if node.type in (FieldType.BOOLEAN, FieldType.TIME, FieldType.TIMESTAMP):
        return []
    values = pc.unique(column).drop_null()
    spread = values.take(to_arrow(np.arange(0, len(values), len(values) // most + 1)))
    texts = pa.array(sorted({*shown_values(node.metrics), *spread.to_pylist()}), pa.string())
    searchable = scope.searchable(texts, node) if len(texts) else None
    if searchable is None:
        return []
    return [text[:_CHARACTERS] for text in with_decoded(searchable.drop_null().to_pylist())]


def _share(whole: int, fields: int, most: int) -> int:
    return max(_FEWEST_IN_A_FIELD, min(most, whole // max(fields, 1)))


def _kinds_in(words: KeptWords, known: KnownValues) -> list[str]:
    """Return the classifications of a field's hits. Those that may be chance count only in numbers."""
    rows = np.flatnonzero(known.holds(words.hashes))
    strong, weak = dict[int, str](), dict[int, str]()
    for row, origin in zip(rows.tolist(), known.origins_of(words.hashes[rows]), strict=True):
        digits = int(words.digits[row])
        is_chance = digits and known.counts[origin.kind] * words.values > _CHANCE * 10**digits
        is_weak = words.is_weak[row] or is_chance or origin.kind in SHARED
        is_weak = is_weak or int(words.hashes[row]) in _regions()
        (weak if is_weak else strong)[int(words.hashes[row])] = origin.kind
    if len(weak) >= max(_FEWEST_WEAK_HITS, _WEAK_SHARE * words.values):
        strong |= weak
    if len(strong) < _TOO_MANY_FOR_PLAIN_WORDS:
        strong = {value: kind for value, kind in strong.items() if not _is_plain_word(value)}
    return sorted({"EMAIL" if kind == MAILBOX else kind for kind in strong.values()})


def _is_plain_word(value: int) -> bool:
    words, hashes = _english()
    found = np.flatnonzero(hashes == np.uint64(value)).tolist()
    return any(Lexicon().kind(words[at]) is WordKind.PLAIN for at in found)


@cache
def _english() -> tuple[list[str], Hashes]:
    """Return the English words with their hashes, which is the only way back from a hash to its word."""
    words = list(word_lists.lemmas(word_lists.ENGLISH))
    return words, text_hashes(pa.array(words, pa.string()))


@cache
def _regions() -> set[int]:
    """Return the hashes of countries and states, after which some people are named."""
    return set(text_hashes(pa.array(list(dictionaries.regions()), pa.string())).tolist())
