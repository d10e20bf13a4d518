"""Finds where the surname ends in a Chinese, Japanese or Korean full name, which may have no space."""

import re
import unicodedata
from functools import cache

from catalog_pipeline.masks import name_pools, scripts
from catalog_pipeline.masks.scripts import Writing

PATTERN = r"^[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\pMーｰﾞﾟ\pZ]+$"
_LONGEST = 5  # characters of a surname, in kana
_COMPOUND = "欧阳 歐陽 司马 司馬 上官 诸葛 諸葛 东方 東方 皇甫 司徒 令狐 남궁 황보 제갈 사공 선우 서문 독고"
_SURNAME_ENDINGS = "田木村山井川野本島崎原橋部谷沢岡口藤下上中内尾辺"


def surname_and_rest(name: str, locale: str) -> tuple[str, str] | None:
    """Cut a name after its surname, or return None if the surname does not come first."""
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        return None
    writing = scripts.writing_of(name, locale)
    surnames, given_names = _lists(writing.script, locale)
    first, *others = name.split()
    if others:
        is_western = others[-1] in surnames and first not in surnames and others[-1] not in given_names
        return None if is_western else (first, name[len(first) :])
    usual = _usual_cut(name, writing)
    # Many a Japanese surname begins with a character that is a surname too.
    may_be_longer = len(name) > 3 or (writing.locale == "ja_JP" and name[1:2] in _SURNAME_ENDINGS)

    def likelihood(cut: int) -> tuple[int, bool]:
        is_given = name[cut:] in given_names
        is_surname = name[:cut] in surnames and (cut > 1 or is_given or not may_be_longer)
        return 2 * is_surname * cut + is_given, cut == usual

    cut = max(range(1, min(len(name), _LONGEST + 1)), key=likelihood, default=0)
    return (name[:cut], name[cut:]) if cut else None


def _usual_cut(name: str, writing: Writing) -> int:
    if writing.script == "HANGUL" or (writing.locale != "ja_JP" and len(name) < 4):
        return 1
    if writing.script != scripts.HAN:
        return len(name) // 2
    before_kana = re.match(r"[^\u3041-\u30ff]{1,3}(?=[\u3041-\u30ff]{2})", name)
    return before_kana.end() if before_kana else min(2, len(name) - 1)


@cache
def _lists(script: str, locale: str) -> tuple[set[str], set[str]]:
    """Return the known surnames and given names of every locale that a name in this script may be of."""
    surnames = {
        scripts.respell(name, Writing(script, each)) or name
        for each in scripts.locales_of(script, locale)
        for name in name_pools.surnames(each, script)
    }
    return surnames.union(_COMPOUND.split()), set(name_pools.genders(locale, script))
