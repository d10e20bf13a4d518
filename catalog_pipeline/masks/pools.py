"""Picks a replacement that is no longer than a value, in its script, and within its encodings.

A replacement has no more characters than the value, and no more of them beyond ASCII than the value has of
its own script. It is therefore no longer in the bytes of any encoding.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import scripts
from catalog_pipeline.masks.arrays import Numbers, amend, matches
from catalog_pipeline.masks.blanks import NULL_WORDS
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.made_up_words import made_up_words
from catalog_pipeline.masks.scripts import Writing
from catalog_pipeline.model.buffers import Flags, bytes_of, to_arrow, to_flags

# Gives the words of a locale in a script. Pools are cached by this function.
Entries = Callable[[str, str], Iterable[str]]

_ROOM = 64  # more characters than this make no difference
_FEWEST = 6  # if fewer entries fit, made-up words join them
_FEW = 24  # if fewer fit, the next list joins them
_PLENTY = 100  # if this many long ones fit, the short ones are left out
_LIKE_NULL = {"", *map(str.lower, NULL_WORDS)}
_OTHER_SCRIPT = r"[^\P{L}\p{Latin}]"
_NARROW_KANA = "[\uff66-\uff9f]"


def pick(values: pa.Array, context: Context, family: str, *lists: Entries) -> pa.Array:
    """Replace each value with another entry, in the same letter case.

    The family names the cipher. A later list serves only where few entries of the earlier ones fit.
    """
    if not len(values):
        return values
    keys = canonical(values)
    writings, rooms = _measure(values, keys, context.locale)
    pools = [_pool(lists, writing) for writing in writings]
    firsts = np.cumsum([0, *(len(pool.words) for pool in pools)])
    distinct = to_arrow(rooms).dictionary_encode()
    choices = [
        firsts[room >> 16] + pools[room >> 16].fitting(room >> 8 & 0xFF, room & 0xFF)
        for room in distinct.dictionary.to_pylist()
    ]
    sizes, rows = np.array([len(some) for some in choices]), distinct.indices.to_numpy()
    entries, starts, sizes = np.concatenate(choices), (np.cumsum(sizes) - sizes)[rows], sizes[rows]
    places = below(context.cipher(family).of_texts(keys)[:, 0], sizes)
    picked = pa.concat_arrays([pool.keys for pool in pools]).take(to_arrow(entries[starts + places]))
    places += to_flags(pc.equal(picked, unaccented(keys)))
    words = pa.concat_arrays([pool.words for pool in pools])
    return like_case(words.take(to_arrow(entries[starts + places % sizes])), values)


def _measure(values: pa.Array, keys: pa.Array, locale: str) -> tuple[list[Writing], Numbers]:
    """Return the writings, and one number for each value: its writing, characters and those beyond ASCII.

    They follow from the canonical form, so that every spelling of a value has the same choice.
    """
    is_ascii = _is_ascii(values)
    texts = keys if is_ascii else _composed(values)
    lengths = np.minimum(pc.utf8_length(texts).to_numpy(), pc.utf8_length(values).to_numpy())
    rooms = np.clip(lengths, 1, _ROOM).astype(np.int64) << 8
    writings = {scripts.latin(locale): 0}

    def writing_and_size(text: str, value: str) -> int:
        writing = scripts.writing_of(text, locale)
        # There are none of the script's own in a sign that only stands for letters, such as ㍿.
        own = min(len(scripts.own_characters(each, writing.script)) for each in {text, value})
        return own and writings.setdefault(writing, len(writings)) << 16 | min(own, _ROOM)

    if not is_ascii and len(rows := np.flatnonzero(matches(texts, _OTHER_SCRIPT))):
        # Addresses have far fewer distinct values without their numbers.
        words = pc.replace_substring_regex(values.take(rows), r"\p{Nd}[\p{Nd} ]*", " ").dictionary_encode()
        found = map(writing_and_size, _composed(words.dictionary).to_pylist(), words.dictionary.to_pylist())
        rooms[rows] |= np.fromiter(found, np.int64)[words.indices.to_numpy()]
    return list(writings), rooms


def _composed(values: pa.Array) -> pa.Array:
    """Return the canonical forms with their accents joined on. Half-width kana stay half-width."""
    return pc.utf8_normalize(pc.if_else(matches(values, _NARROW_KANA), values, canonical(values)), "NFC")


def _is_ascii(texts: pa.Array) -> bool:
    return bool(bytes_of(texts).max(initial=0) < 0x80)


class _Pool:
    """The entries that a writing can hold, by rank. Made-up words have the last."""

    def __init__(self, lists: tuple[Entries, ...], writing: Writing) -> None:
        ranked = [_spelled(entries(writing.locale, writing.script), writing) for entries in lists]
        ranked.append(_in_order(made_up_words(writing, [word for some in ranked for word in some])))
        words = pa.array([word for some in ranked for word in some], pa.string())
        keys = unaccented(canonical(words))
        self.keys = keys.unique()
        firsts = pc.index_in(self.keys, keys).to_numpy()
        self.words = words.take(to_arrow(firsts))
        self._ranks = np.repeat(range(len(ranked)), list(map(len, ranked)))[firsts]
        self._last_rank = len(lists)
        self._lengths = pc.utf8_length(self.words).to_numpy()
        self._beyond_ascii = np.zeros_like(self._lengths)
        if writing.script != scripts.LATIN:
            self._beyond_ascii = pc.count_substring_regex(self.words, "[^ -~]").to_numpy()
        self.fitting = lru_cache(maxsize=_ROOM)(self._fitting)

    def _fitting(self, length: int, beyond_ascii: int) -> Numbers:
        """Return the places of two or more entries within these limits."""
        fits = (self._lengths <= length) & (self._beyond_ascii <= beyond_ascii)
        chosen = fits & (self._ranks == 0)
        for rank in range(1, self._last_rank + 1):
            if chosen.sum() < (_FEWEST if rank == self._last_rank else _FEW):
                spare = fits & (self._ranks == rank)
                chosen |= self._longer(spare, 2)
        return np.flatnonzero(self._longer(chosen, _PLENTY))

    def _longer(self, chosen: Flags, enough: int) -> Flags:
        """Narrow a choice to its entries above two thirds of the longest, if there are enough of them."""
        longer = chosen & (3 * self._lengths > 2 * self._lengths[chosen].max(initial=0))
        return longer if longer.sum() >= enough else chosen


_pool = lru_cache(maxsize=256)(_Pool)


def _spelled(entries: Iterable[str], writing: Writing) -> list[str]:
    return _in_order(scripts.respell(" ".join(entry.split()), writing) for entry in set(entries))


def _in_order(words: Iterable[str | None]) -> list[str]:
    return sorted(word for word in words if word and word.lower() not in _LIKE_NULL)


def canonical(texts: pa.Array) -> pa.Array:
    """Normalise texts, so that letter case, padding and Unicode composition make no difference."""
    data = bytes_of(texts)
    if len(data) and data.min() > ord(" ") and data.max() < 0x80:
        return pc.ascii_lower(texts)
    trimmed = pc.utf8_trim_whitespace(texts)
    if _is_ascii(trimmed):
        return pc.ascii_lower(trimmed)
    return pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(trimmed, "NFKD")))


def unaccented(keys: pa.Array) -> pa.Array:
    """Take the accents off canonical texts, so that a word equals its transliteration."""

    def plain(texts: pa.Array) -> pa.Array:
        for old, new in scripts.PLAIN_FORMS.items():
            texts = pc.replace_substring(texts, old, new)
        return pc.replace_substring_regex(texts, "[\u0300-\u036f]", "")

    if _is_ascii(keys):
        return keys
    return amend(~to_flags(pc.string_is_ascii(keys)), keys, plain)


def like_case(new: pa.Array, old: pa.Array) -> pa.Array:
    """Put each new value in upper or lower case if the old one was all in that case."""
    tests = (pc.ascii_is_upper, pc.ascii_is_lower) if _is_ascii(old) else (pc.utf8_is_upper, pc.utf8_is_lower)
    for is_case, to_case in zip(tests, (pc.utf8_upper, pc.utf8_lower), strict=True):
        if (chosen := is_case(old)).true_count:
            new = pc.if_else(chosen, to_case(new), new)
    return new
