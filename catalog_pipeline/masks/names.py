"""Masks people's names word by word, so that a full name agrees with its first and last name."""

import string
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import pools
from catalog_pipeline.masks.arrays import Numbers, among, either, matches, only, per_distinct
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.layout import running_count
from catalog_pipeline.model.buffers import Flags, to_flags

_TITLES = "mr mrs ms miss mx dr prof sir herr frau mme mlle sr sra jr ii iii iv md phd dds dvm esq"
_PARTICLES = "van von der den de del della di da dos du la"
_DROPPED = f"{_TITLES} {_PARTICLES}".split()
_MAX_WORDS = 8


def mask_first_name(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context, "first")


def mask_last_name(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context, "last")


def mask_full_name(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context, "full")


def like_case(new: pa.Array, old: pa.Array) -> pa.Array:
    """Put each new value in upper or lower case if the old one was all in that case."""
    for is_case, to_case in ((pc.utf8_is_upper, pc.utf8_upper), (pc.utf8_is_lower, pc.utf8_lower)):
        if (chosen := is_case(old)).true_count:
            new = pc.if_else(chosen, to_case(new), new)
    return new


def has_letter(values: pa.Array) -> Flags:
    """Flag the values that hold a letter. Any character beyond ASCII counts as one."""
    has_case = to_flags(pc.not_equal(pc.ascii_upper(values), pc.ascii_lower(values)))
    return has_case | ~to_flags(pc.string_is_ascii(values))


def _mask(values: pa.Array, context: Context, part: str) -> pa.Array:
    def one_word(words: pa.Array) -> pa.Array:
        return _replace(words, context, "last_name" if part == "last" else "first_name")

    def any_name(names: pa.Array) -> pa.Array:
        return either(
            to_flags(pc.utf8_is_alpha(names)), names, one_word, lambda rest: _words(rest, context, part)
        )

    return per_distinct(values, lambda distinct: only(has_letter(distinct), distinct, any_name))


def _words(names: pa.Array, context: Context, part: str) -> pa.Array:
    spaced = pc.utf8_trim_whitespace(pc.replace_substring(names, ",", ", "))
    lists = pc.utf8_split_whitespace(spaced, max_splits=_MAX_WORDS - 1)
    words, owners = lists.flatten(), lists.value_parent_indices().to_numpy()
    bare = pc.ascii_trim(words, ".,")
    kept = ~among(pc.ascii_lower(bare), ["", *_DROPPED])
    kept |= (np.bincount(owners, kept) == 0)[owners]  # a title alone may be somebody's name
    words, bare, owners = words.filter(kept), bare.filter(kept), owners[kept]
    offsets = np.searchsorted(owners, np.arange(len(names) + 1))
    has_comma = to_flags(pc.ends_with(words, ","))
    has_comma[offsets[1:] - 1] = False

    is_last = (
        _is_surname(has_comma, owners, offsets) if part == "full" else np.full(len(bare), part == "last")
    )
    new = either(
        is_last,
        bare,
        lambda some: _replace(some, context, "last_name"),
        lambda some: _replace(some, context, "first_name"),
    )
    is_initial = matches(words, r"^.\.,?$")
    endings = pa.array(["", ".", ",", ".,"]).take(is_initial + 2 * has_comma)
    new = pc.binary_join_element_wise(new, endings, "")
    return pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), new), " ")


def _is_surname(has_comma: Flags, owners: Numbers, offsets: Numbers) -> Flags:
    """Flag the words of a surname: those before a comma, or else the last of several."""
    commas, ends = running_count(has_comma), offsets[1:][owners]
    inverted = commas[ends] > commas[offsets[owners]]
    is_final = (np.arange(len(owners)) == ends - 1) & (np.diff(offsets)[owners] > 1)
    return np.where(inverted, commas[ends] > commas[:-1], is_final)


def _replace(words: pa.Array, context: Context, kind: str) -> pa.Array:
    def pick(pool: pools.Pool, keys: pa.Array) -> pa.Array:
        return pool.pick(context.cipher(kind).of_texts(keys)[:, 0], keys)

    keys = pools.canonical(words)
    new = either(
        np.asarray(pc.binary_length(keys)) == 1,
        keys,
        lambda some: pick(_initials(), some),
        lambda some: pick(pools.names(context.locale, kind), some),
    )
    return like_case(new, words)


@cache
def _initials() -> pools.Pool:
    return pools.Pool(string.ascii_uppercase)
