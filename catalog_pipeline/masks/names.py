"""Masks people's names word by word, so that a full name and an email address agree with the parts."""

from functools import cache, lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catalog_pipeline.masks import name_pools, pools, scripts
from catalog_pipeline.masks.arrays import (
    Numbers,
    Transform,
    either,
    groups,
    join,
    null_unless,
    only,
    per_distinct,
)
from catalog_pipeline.masks.context import Context
from catalog_pipeline.masks.key import MaskKey
from catalog_pipeline.masks.known_names import Use, uses_of
from catalog_pipeline.masks.name_words import Part, Role, are_east_asian, words_of
from catalog_pipeline.masks.value_cache import ValueCache
from catalog_pipeline.model.buffers import Flags, bytes_of, lengths_of, to_arrow, to_flags

_ROLE_ALONE = {"first": Role.GIVEN, "middle": Role.INNER, "last": Role.SURNAME, "full": Role.GIVEN}
_LISTS: dict[str, tuple[pools.Entries, ...]] = {
    "first_name": (name_pools.given_names, name_pools.spare_given_names),
    "middle_name": (name_pools.middle_names,),
    "last_name": (name_pools.surnames, name_pools.spare_surnames),
}


def mask_first_name(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context, "first")


def mask_middle_name(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context, "middle")


def mask_last_name(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context, "last")


def mask_full_name(values: pa.Array, context: Context) -> pa.Array:
    return _mask(values, context, "full")


def mask_words(words: pa.Array, context: Context, role: Role) -> pa.Array:
    """Mask single words of names."""
    return _word_mask(context.key, context.locale, role)(words)


def gender_of(names: pa.Array, context: Context) -> Numbers:
    """Return 1 for a man, 2 for a woman and 0 for either, for each masked first name or full name."""
    encoded = names.fill_null("").dictionary_encode()
    genders = _genders_of_words(encoded.dictionary, context.locale)
    if len(unknown := np.flatnonzero(genders == 0)):
        words, roles, _, owners = words_of(encoded.dictionary.take(unknown), "full", context.locale)
        found = _genders_of_words(words.dictionary, context.locale).take(np.asarray(words.indices))
        # Where the surname stands first, as before a patronymic, the given name seems an inner one.
        for role in (Role.INNER, Role.GIVEN):
            telling = (roles == role) & (found > 0)
            genders[unknown[owners[telling]]] = found[telling]
    return np.asarray(genders.take(np.asarray(encoded.indices)))


def plain(texts: pa.Array) -> pa.Array:
    """Spell texts as a mailbox would: in lower case, without accents or apostrophes."""
    texts = pools.unaccented(pools.canonical(texts))
    return pc.replace_substring(texts, "'", "") if (bytes_of(texts) == ord("'")).any() else texts


def _has_letter(values: pa.Array) -> Flags:
    """Flag the values that hold a letter. Any character beyond ASCII counts as one."""
    has_case = to_flags(pc.not_equal(pc.ascii_upper(values), pc.ascii_lower(values)))
    return has_case | ~to_flags(pc.string_is_ascii(values))


def _mask(values: pa.Array, context: Context, part: Part) -> pa.Array:
    def any_name(names: pa.Array) -> pa.Array:
        is_word = to_flags(pc.utf8_is_alpha(names))
        if part == "full":
            is_word &= ~are_east_asian(names)
        one_word = partial(mask_words, context=context, role=_ROLE_ALONE[part])
        return either(is_word, names, one_word, partial(_word_by_word, context=context, part=part))

    return per_distinct(values, lambda distinct: only(_has_letter(distinct), distinct, any_name))


def _word_by_word(names: pa.Array, context: Context, part: Part) -> pa.Array:
    words, roles, endings, owners = words_of(names, part, context.locale)
    masks, places = [pa.array([], pa.string())], np.empty(len(words), np.intp)
    for role, rows in groups(roles):
        used = words.indices.take(rows).dictionary_encode()
        places[rows] = sum(map(len, masks)) + np.asarray(used.indices)
        masks.append(mask_words(words.dictionary.take(used.dictionary), context, Role(role)))
    offsets = np.searchsorted(owners, np.arange(len(names) + 1)).astype(np.int32)
    new = join(pa.concat_arrays(masks).take(places), endings)
    return null_unless(np.diff(offsets) > 0, pc.binary_join(pa.ListArray.from_arrays(offsets, new), ""))


@lru_cache(maxsize=32)
def _word_mask(key: MaskKey, locale: str, role: Role) -> Transform:
    def pick(family: str, words: pa.Array) -> pa.Array:
        new = pools.pick(_simplified(words), Context(key, locale), family, *_LISTS[family])
        return pools.like_case(new, words)

    def inner(words: pa.Array) -> pa.Array:
        """The first name's gender is not known here, so the mask must suit any."""
        return either(uses_of(plain(words)) == Use.GIVEN, words, partial(pick, "middle_name"), surname)

    given, surname = partial(pick, "first_name"), partial(pick, "last_name")
    masks: dict[Role, Transform] = {Role.GIVEN: given, Role.INNER: inner, Role.SURNAME: surname}
    return ValueCache(masks[role])


def _simplified(words: pa.Array) -> pa.Array:
    """Give a word in Latin letters one spelling, which is no longer than any that it has.

    So `Müller`, `Mueller` and `Muller` agree, as do `Weiß` and `Weiss`.
    """
    keys = pc.replace_substring_regex(plain(words), "(?:([aou])e([a-z])|(s)s)", r"\1\2\3")
    fits = (lengths_of(keys) <= np.asarray(pc.utf8_length(words))) & to_flags(pc.string_is_ascii(keys))
    return pc.if_else(to_arrow(fits), pc.ascii_capitalize(keys), words)


def _genders_of_words(words: pa.Array, locale: str) -> Numbers:
    keys, written_in = plain(words), {scripts.LATIN}
    for word in keys.filter(~to_flags(pc.string_is_ascii(keys))).to_pylist():
        written_in.add(scripts.script_of(word[0]))
    genders = np.zeros(len(words), np.int8)
    for script in written_in:
        known, values = _genders(locale, script)
        genders |= values.take(np.asarray(pc.index_in(keys, known).fill_null(len(known))))
    return genders


@cache
def _genders(locale: str, script: str) -> tuple[pa.Array, Numbers]:
    genders = name_pools.genders(locale, script)
    return plain(pa.array(genders, pa.string())), np.array([*genders.values(), 0], np.int8)
