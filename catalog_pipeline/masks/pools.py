"""Picks a replacement that is no longer than a value, in its script, and within its encodings.

A replacement has no more characters than the value, and no more of them beyond ASCII than the value has of
its own script. It is therefore no longer in the bytes of any encoding.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import locales, scripts
from catalog_pipeline.masks.arrays import Numbers, amend, matches
from catalog_pipeline.masks.blanks import NULL_WORDS
from catalog_pipeline.masks.cipher import below
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.locales import check_locale as check_locale
from catalog_pipeline.masks.scripts import Writing
from catalog_pipeline.model.buffers import bytes_of, to_flags

# Gives the words of a locale in a script. Pools are cached by this function.
Entries = Callable[[str, str], Iterable[str]]

_ROOM = 64  # more characters than this make no difference
_FEWEST = 6  # if fewer entries fit, made-up words join them
_PLENTY = 100  # if this many fit, the short ones are left out
_MADE_UP, _LONGEST_MADE_UP = 200, 7
_SYLLABLES = {
    scripts.LATIN: ("bcdfghjklmnprstvwz", "aeiou"),
    "CYRILLIC": ("бвгджзклмнпрстфхчш", "аеиоу"),
    "GREEK": ("βγδζθκλμνπρτφχ", "αεηιο"),
}
_LIKE_NULL = {"", *map(str.lower, NULL_WORDS)}
_OTHER_SCRIPT = r"[^\P{L}\p{Latin}]"
_NARROW_KANA = "[\uff66-\uff9f]"


def pick(values: pa.Array, context: Context, family: str, entries: Entries) -> pa.Array:
    """Replace each value with another entry, in the same letter case. The family names the cipher."""
    if not len(values):
        return values
    keys = canonical(values)
    writings, rooms = _measure(values, keys, context.locale)
    distinct = pa.array(rooms).dictionary_encode()
    choices = [
        _pool(entries, writings[room >> 16]).fitting(room >> 8 & 0xFF, room & 0xFF)
        for room in distinct.dictionary.to_pylist()
    ]
    sizes, rows = np.array([len(some) for some in choices]), distinct.indices.to_numpy()
    starts, sizes = (np.cumsum(sizes) - sizes)[rows], sizes[rows]
    words, their_keys = pa.concat_arrays(choices).flatten()
    places = below(context.cipher(family).of_texts(keys)[:, 0], sizes)
    places += to_flags(pc.equal(their_keys.take(starts + places), unaccented(keys)))
    return like_case(words.take(starts + places % sizes), values)


def _measure(values: pa.Array, keys: pa.Array, locale: str) -> tuple[list[Writing], Numbers]:
    """Return the writings, and one number for each value: its writing, characters and those beyond ASCII.

    They follow from the canonical form, so that every spelling of a value has the same choice.
    """
    is_ascii = bytes_of(values).max(initial=0) < 0x80
    texts = keys
    if not is_ascii:
        texts = pc.utf8_normalize(pc.if_else(matches(values, _NARROW_KANA), values, keys), "NFC")
    lengths = np.minimum(pc.utf8_length(texts).to_numpy(), pc.utf8_length(values).to_numpy())
    rooms = np.clip(lengths, 1, _ROOM).astype(np.int64) << 8
    writings = {scripts.latin(locale): 0}
    if not is_ascii and len(rows := np.flatnonzero(matches(texts, _OTHER_SCRIPT))):
        others = []
        for text, value in zip(texts.take(rows).to_pylist(), values.take(rows).to_pylist(), strict=True):
            writing = scripts.writing_of(text, locale)
            own = min(len(scripts.own_characters(each, writing.script)) for each in {text, value})
            if not own:  # a sign that only stands for letters
                writing = scripts.latin(locale)
            others.append(writings.setdefault(writing, len(writings)) << 16 | min(own, _ROOM))
        rooms[rows] |= others
    return list(writings), rooms


class _Pool:
    def __init__(self, entries: Iterable[str], writing: Writing) -> None:
        self._writing = writing
        self._entries = _table(scripts.respell(" ".join(entry.split()), writing) for entry in set(entries))
        words = self._entries.field("word")
        self._lengths = pc.utf8_length(words).to_numpy()
        self._beyond_ascii = self._lengths * 0
        if writing.script != scripts.LATIN:
            self._beyond_ascii = pc.count_substring_regex(words, "[^ -~]").to_numpy()

    def fitting(self, length: int, beyond_ascii: int) -> pa.Array:
        """Return two or more entries within these limits."""
        fits = (self._lengths <= length) & (self._beyond_ascii <= beyond_ascii)
        near = fits & (2 * self._lengths > self._lengths[fits].max(initial=0))
        entries = self._entries.filter(near if near.sum() >= _PLENTY else fits)
        if len(entries) >= _FEWEST:
            return entries
        if self._writing.script != scripts.LATIN:
            length = min(length, beyond_ascii)
        return _table([*entries.field("word").to_pylist(), *self._made_up(min(length, _LONGEST_MADE_UP))])

    def _made_up(self, length: int) -> list[str]:
        if syllable := _SYLLABLES.get(self._writing.script):
            alphabets = list(syllable) if length > 1 else ["".join(syllable)]
        else:
            # The first letters of words are in everyday use, and can stand alone.
            firsts = {word[0].lower()[0] for word in self._entries.field("word").to_pylist()}
            letters = sorted(filter(str.isalpha, firsts))
            alphabets = ["".join(letters) if len(letters) >= _FEWEST else self._any_letters()]
        return _words(tuple(alphabets), length)

    def _any_letters(self) -> str:
        letters = scripts.first_letters(self._writing.script)
        held = "".join(each for each in letters if scripts.respell(each, self._writing) == each)
        return held if len(held) > 1 else "xyz"


@lru_cache(maxsize=256)
def _pool(entries: Entries, writing: Writing) -> _Pool:
    return _Pool(entries(writing.locale, writing.script), writing)


@lru_cache(maxsize=256)
def _words(alphabets: tuple[str, ...], length: int) -> list[str]:
    """Make up words whose letters come from the alphabets in turn."""
    noise = np.frombuffer(hashlib.shake_128(bytes(length)).digest(2 * length * _MADE_UP), "<u2")
    turns = (alphabets * length)[:length]
    return [
        "".join(letters[number % len(letters)] for letters, number in zip(turns, row, strict=True)).title()
        for row in noise.reshape(-1, length).tolist()
    ]


def _table(words: Iterable[str | None]) -> pa.Array:
    """Return the words in order, each with its key, which no other has."""
    ordered = pa.array(sorted(word for word in words if word and word.lower() not in _LIKE_NULL), pa.string())
    keys = unaccented(canonical(ordered))
    distinct = keys.unique()
    return pa.StructArray.from_arrays([ordered.take(pc.index_in(distinct, keys)), distinct], ["word", "key"])


def canonical(texts: pa.Array) -> pa.Array:
    """Normalise texts, so that letter case, padding and Unicode composition make no difference."""
    data = bytes_of(texts)
    if len(data) and data.min() > ord(" ") and data.max() < 0x80:
        return pc.ascii_lower(texts)
    trimmed = pc.utf8_trim_whitespace(texts)
    if bytes_of(trimmed).max(initial=0) < 0x80:
        return pc.ascii_lower(trimmed)
    return pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(trimmed, "NFKD")))


def unaccented(keys: pa.Array) -> pa.Array:
    """Take the accents off canonical texts, so that a word equals its transliteration."""

    def plain(texts: pa.Array) -> pa.Array:
        for old, new in scripts.PLAIN_FORMS.items():
            texts = pc.replace_substring(texts, old, new)
        return pc.replace_substring_regex(texts, "[\u0300-\u036f]", "")

    if bytes_of(keys).max(initial=0) < 0x80:
        return keys
    return amend(~to_flags(pc.string_is_ascii(keys)), keys, plain)


def like_case(new: pa.Array, old: pa.Array) -> pa.Array:
    """Put each new value in upper or lower case if the old one was all in that case."""
    for is_case, to_case in ((pc.utf8_is_upper, pc.utf8_upper), (pc.utf8_is_lower, pc.utf8_lower)):
        if (chosen := is_case(old)).true_count:
            new = pc.if_else(chosen, to_case(new), new)
    return new


class Pool:
    def __init__(self, entries: Iterable[str]) -> None:
        tidy = {" ".join(entry.split()) for entry in entries}
        ordered = pa.array(sorted(entry for entry in tidy if entry.lower() not in _LIKE_NULL), pa.string())
        keys = canonical(ordered)
        self._keys = keys.unique()
        self.entries = ordered.take(pc.index_in(self._keys, keys))

    def pick(self, words: Numbers, other_than: pa.Array) -> pa.Array:
        """Pick an entry for each pseudorandom word, but never the value that it is to replace."""
        places = below(words, len(self.entries))
        places += to_flags(pc.equal(self._keys.take(places), other_than))
        return self.entries.take(places % len(self.entries))


@cache
def names(locale: str, kind: str) -> Pool:
    return Pool((locales.first_names if kind == "first_name" else locales.last_names)(locale, scripts.LATIN))


@cache
def drawn(locale: str, kind: str) -> Pool:
    return Pool(locales.drawn(locale, kind))
