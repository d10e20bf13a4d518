"""Finds where the surname ends in a Chinese, Japanese or Korean full name, which may have no space."""

import re
import unicodedata
from functools import cache

from catalog_pipeline.masks import name_pools, scripts
from catalog_pipeline.masks.scripts import Writing

PATTERN = r"^[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\pMーｰﾞﾟ\pZ]+$"
_LONGEST = 5  # characters of a surname, in kana
_COMPOUND = "欧阳 歐陽 司马 司馬 上官 诸葛 諸葛 东方 東方 皇甫 司徒 令狐 남궁 황보 제갈 사공 선우 서문 독고"


def surname_and_rest(name: str, locale: str) -> tuple[str, str] | None:
    """Cut a name after its surname, or return None if the surname does not come first."""
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        return None
    writing = scripts.writing_of(name, locale)
    surnames, given_names = _lists(Writing(writing.script, writing.locale))
    first, *others = name.split()
    if others:
        is_western = others[-1] in surnames and first not in surnames and others[-1] not in given_names
        return None if is_western else (first, name[len(first) :])
    usual = _usual_cut(name, writing)

    def likelihood(cut: int) -> tuple[int, bool]:
        # Many a surname begins with a character that is a surname too.
        is_surname = name[:cut] in surnames and (cut > 1 or len(name) < 4 or name[cut:] in given_names)
        return 2 * is_surname * cut + (name[cut:] in given_names), cut == usual

    cut = max(range(1, min(len(name), _LONGEST + 1)), key=likelihood, default=0)
    return (name[:cut], name[cut:]) if cut else None


def _usual_cut(name: str, writing: Writing) -> int:
    if writing.locale != "ja_JP":
        return 1
    if writing.script != scripts.HAN:
        return len(name) // 2
    before_kana = re.match(r"[^\u3041-\u30ff]{1,3}(?=[\u3041-\u30ff]{2})", name)
    return before_kana.end() if before_kana else min(2, len(name) - 1)


@cache
def _lists(writing: Writing) -> tuple[set[str | None], set[str]]:
    surnames = {
        scripts.respell(name, writing) for name in name_pools.surnames(writing.locale, writing.script)
    }
    return surnames | set(_COMPOUND.split()), set(name_pools.genders(writing.locale, writing.script))
