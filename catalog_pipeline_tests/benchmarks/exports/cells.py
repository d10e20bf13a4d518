"""Cells that know which of their parts are personal.

A generator writes ordinary f-strings in which each personal value stands between ⟦ and ⟧. The marks survive
changes of case and JSON encoding, and are taken out when the string becomes a cell.
"""

import json
import re
import unicodedata
from dataclasses import dataclass
from urllib.parse import unquote

_MARKED = re.compile("⟦(.*?)⟧")
_WORD = re.compile(r"[^\W\d_]{3,}")


@dataclass(frozen=True)
class Cell:
    value: object
    secrets: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    is_harmless: bool = False


def secret(value):
    """Mark a value as personal."""
    return f"⟦{value}⟧"


def bare(text):
    """Return the text without its marks."""
    return _MARKED.sub(r"\1", text)


def respelled(text, spell):
    """Return another spelling of a personal value, such as its hash, which is just as personal."""
    return secret(spell(bare(text)))


def folded(text):
    """Reduce a text to its letters and digits, without case, accents or percent-encoding."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", unquote(text)))).casefold()


def cell(value):
    """Return a short text with its secrets and its words, or a harmless cell if nothing is marked."""
    if isinstance(value, Cell):
        return value
    if not isinstance(value, str) or not _MARKED.search(value):
        return Cell(value, is_harmless=True) if value not in ("", None) else Cell(value)
    rest = _MARKED.sub(" ", value)
    # A name that also stands in the harmless part would count as leaked from a perfect copy.
    secrets = tuple(found for found in _MARKED.findall(value) if folded(found) not in folded(rest))
    return Cell(bare(value), secrets, tuple(_WORD.findall(rest)))


def unscored(value):
    """Return a cell that may be masked or kept, such as a person's town, or filler in a column of names."""
    return Cell(value)


def prose(text):
    """Return a cell that may be replaced whole, so that only its secrets count."""
    return Cell(bare(text), cell(text).secrets)


def packed(text, pack):
    """Return a cell whose secrets are hidden by an encoding."""
    return Cell(pack(bare(text)), cell(text).secrets)


def nested(tree):
    """Return a cell that holds lists and maps, and is scored by its JSON text."""
    text = cell(json.dumps(tree, ensure_ascii=False))
    return Cell(json.loads(text.value), text.secrets, text.words, text.is_harmless)


def opaque(data):
    """Return bytes that are personal as a whole, such as a photo."""
    return Cell(data, (data[-16:].hex(),))
