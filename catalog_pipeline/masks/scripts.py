"""Tells how a value is written, and spells other words in that way."""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache, reduce
from operator import and_
from typing import NamedTuple

# A script is called by the first word of its letters' names in Unicode.
LATIN, HAN, HIRAGANA, KATAKANA, NARROW_KANA = "LATIN", "CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH"
KANA = (HIRAGANA, KATAKANA, NARROW_KANA)
_JAPANESE = (HAN, HIRAGANA, KATAKANA)

# The locales whose lists serve each script. The first is the usual one.
_LOCALES = {
    "ARABIC": ("ar_DZ", "fa_IR", "ar_AA", "ar_PS", "ar_SA"),
    "ARMENIAN": ("hy_AM",),
    "BENGALI": ("bn_BD",),
    "CYRILLIC": ("ru_RU", "uk_UA", "mk_MK", "bg_BG"),
    "DEVANAGARI": ("hi_IN", "mr_IN", "ne_NP"),
    "GEORGIAN": ("ka_GE",),
    "GREEK": ("el_GR",),
    "GUJARATI": ("gu_IN",),
    "HANGUL": ("ko_KR",),
    "HEBREW": ("he_IL",),
    "ORIYA": ("or_IN",),
    "SINHALA": ("si_LK",),
    "TAMIL": ("ta_IN",),
    "THAI": ("th_TH",),
    HAN: ("ja_JP", "zh_CN", "zh_TW"),
    **dict.fromkeys(KANA, ("ja_JP",)),
}
_CHINESE = (
    "[王李刘陈杨黄赵吴周徐孙朱胡郭何罗郑梁谢宋唐韩冯曹彭曾肖董袁潘于蒋蔡余杜程魏丁任姚沈姜崔范汪廖侯孟邱江林高"
    "張劉陳楊黃趙吳孫馬羅鄭謝韓馮許葉蘇呂盧蕭賴洪芳娜敏英霞玲燕萍梅桂磊勇杰建国國志文海明慧淑怡婷省州路街巷弄號鎮]"
)
# Words and characters that speak for a locale in a name or an address.
_TELLING = {
    "fa_IR": "[پچژگکی]",
    "uk_UA": "[іїєґ]",
    "mk_MK": "[јљњѓќѕџђћ]",
    "ja_JP": "北海道|九州|小林|文京|高[知槻]|丁目|"
    "[藤田木村山井川野本松島崎原橋部谷沢岡浜森池子郎太也介助都府県郡町番]",
    "zh_CN": f"[北南]京|天津|成都|西安|深圳|合肥|南昌|太原|[佛中唐]山|四川|山西|河[北南]|湖[北南]|{_CHINESE}",
    "zh_TW": f"[台臺][北中南東灣]|新[北竹]|高雄|桃園|基隆|嘉義|彰化|香港|九龍|{_CHINESE}",
}
_NATIONAL_ENCODINGS = {"ja_JP": "cp932", "zh_CN": "gb2312", "zh_TW": "cp950"}
_ENCODINGS = (
    *("cp1251", "koi8_r", "koi8_u", "cp866", "iso8859_5", "mac_cyrillic", "cp1253", "iso8859_7", "cp737"),
    *("cp1255", "iso8859_8", "cp862", "cp1256", "iso8859_6", "cp874", "tis_620"),
    *("shift_jis", "cp932", "euc_jp", "gb2312", "gbk", "big5", "cp950", "euc_kr", "cp949"),
)
_ALL_ENCODINGS = (1 << len(_ENCODINGS)) - 1
_BIG5 = 1 << _ENCODINGS.index("big5") | 1 << _ENCODINGS.index("cp950")
# Letters that have a plainer form, though Unicode does not decompose them.
PLAIN_FORMS = {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "’": "'",
    "ʻ": "'",
    "‘": "'",
    **dict(zip("øłđðıəħς", "olddiahσ", strict=True)),
}
_PLAIN = str.maketrans({old.upper(): new.title() for old, new in PLAIN_FORMS.items() if old not in "ßıς"})
_PLAIN |= str.maketrans(PLAIN_FORMS)
_NARROW = {ord(unicodedata.normalize("NFKD", chr(code))): code for code in range(0xFF66, 0xFFA0)}
_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}


class Writing(NamedTuple):
    script: str
    locale: str  # whose lists serve it; empty if none do
    encodings: int = 0  # a bit for each legacy encoding that a replacement must not leave


def latin(locale: str) -> Writing:
    is_other = any(locale in locales for locales in _LOCALES.values())
    return Writing(LATIN, "en_US" if is_other else locale)


def writing_of(text: str, locale: str) -> Writing:
    """Return the writing of a composed text in lower case. Any other script prevails over Latin."""
    scripts = Counter(map(script_of, filter(_is_letter, text)))
    has_latin = scripts.pop(LATIN, 0)
    if not scripts or (has_latin and scripts.total() == 1 and HAN not in scripts):  # a look-alike letter
        return latin(locale)
    script = HAN if HAN in scripts and "HANGUL" not in scripts else max(scripts, key=scripts.__getitem__)
    encodings = reduce(and_, map(_encodings_with_either_case, own_characters(text, script)), _ALL_ENCODINGS)
    locales = locales_of(script, locale)
    if script == HAN and locale not in locales and not scripts.keys().isdisjoint(KANA):
        locales = ("ja_JP",)
    return Writing(script, _likeliest(locales, text, encodings), encodings)


def locales_of(script: str, locale: str) -> tuple[str, ...]:
    """Return the locales whose lists may serve a script: the configured one alone, if it is written so."""
    if script == LATIN:
        return (latin(locale).locale,)
    locales = _LOCALES.get(script, ())
    return (locale,) if locale in locales else locales


def _likeliest(locales: tuple[str, ...], text: str, encodings: int) -> str:
    def evidence(locale: str) -> tuple[bool, int]:
        national = _NATIONAL_ENCODINGS.get(locale)
        is_spelled = not national or bool(encodings >> _ENCODINGS.index(national) & 1)
        return is_spelled, len("".join(re.findall(_TELLING[locale], text))) if locale in _TELLING else 0

    return max(locales, key=evidence) if len(locales) > 1 else "".join(locales)


@cache
def script_of(character: str) -> str:
    return re.split("[ -]", unicodedata.name(character, ""))[0]


def own_characters(text: str, script: str) -> list[str]:
    """Return the characters of a script. Han and full-width kana count as one, and are of one size."""
    kin = _JAPANESE if script in _JAPANESE else (script,)
    return [character for character in text if script_of(character) in kin]


def respell(word: str, writing: Writing) -> str | None:
    """Return a word as a writing can hold it, without accents if need be, or None if it cannot."""
    if word.isascii():
        return word if writing.script == LATIN or not re.search("[A-Za-z]", word) else None
    if writing.script == HIRAGANA:
        word = word.translate(_TO_HIRAGANA)
    elif writing.script == NARROW_KANA:
        word = unicodedata.normalize("NFD", word).translate(_NARROW)
    letters = [_respell_character(each, writing) for each in unicodedata.normalize("NFC", word)]
    return "".join(letters) if all(letters) else None


@lru_cache(maxsize=1 << 16)
def _respell_character(character: str, writing: Writing) -> str:
    if can_hold(writing, character):
        return character
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", character)).translate(_PLAIN)
    return plain if all(can_hold(writing, each) for each in plain) else ""


def can_hold(writing: Writing, character: str) -> bool:
    if character.isascii() or writing.script == LATIN:
        return character.isascii() and (writing.script == LATIN or not character.isalpha())
    forms = character + character.upper() + character.lower()
    is_encodable = all(_encodings_with(form) & writing.encodings == writing.encodings for form in forms)
    return is_encodable and script_of(character) == writing.script


@cache
def _is_letter(character: str) -> bool:
    return unicodedata.category(character) in ("Lu", "Ll", "Lt", "Lo") and bool(script_of(character))


@cache
def _encodings_with(character: str) -> int:
    # Some codecs spell a character that their table lacks as a longer sequence.
    sizes = (len(character.encode(encoding, "ignore")) for encoding in _ENCODINGS)
    found = sum(1 << place for place, size in enumerate(sizes) if 1 <= size <= 2)
    # Some versions of Big5 have a part of the Cyrillic alphabet, in which nothing can be written.
    return found & ~_BIG5 if script_of(character) == "CYRILLIC" else found


@cache
def _encodings_with_either_case(character: str) -> int:
    return _encodings_with(character) | _encodings_with(character.upper()[0])
