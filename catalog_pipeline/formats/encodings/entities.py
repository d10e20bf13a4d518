"""Finds the texts whose words are spelled with HTML's character references, as `M&uuml;ller` is."""

import html
import re
from collections.abc import Iterator
from functools import partial

from catalog_pipeline.formats.encodings.runs import Run

# Text that was escaped twice has `&amp;` in place of the ampersand.
ENTITY = r"&(?:amp;)*(?:#[0-9]{2,6}|#[xX][0-9A-Fa-f]{2,5}|[A-Za-z]{3,8});"

_ENTITY = re.compile(ENTITY)
_TOKEN = re.compile(r"\w+(?:['’]\w+)*|.", re.S)
_APOSTROPHES = "'’"
_IN_VALUES = "@.+-_\xa0"  # Markup's own signs stay escaped, since they end a value in either form.


def find_entities(text: str) -> Iterator[Run]:
    """Yield the whole text if it has such references, so that its words keep their neighbours."""
    if "&" in text:
        pieces = list(_characters(text)) if _ENTITY.search(text) else []
        if any(character != spelled for character, spelled in pieces):
            content = "".join(character for character, _ in pieces)
            yield Run(0, len(text), "entities", content, partial(_escape, text))


def _characters(text: str) -> Iterator[tuple[str, str]]:
    """Yield each decoded character, or stretch that stays as it is, with its spelling."""
    done = 0
    for match in _ENTITY.finditer(text):
        start, end = match.span()
        character = html.unescape(match[0].replace("amp;", ""))
        is_in_word = text[start - 1 : start].isalpha() and text[end : end + 1].isalpha()
        signs = _IN_VALUES + _APOSTROPHES if is_in_word else _IN_VALUES
        if len(character) == 1 and (character.isalnum() or character in signs):
            yield text[done:start], text[done:start]
            yield character, match[0]
            done = end
    yield text[done:], text[done:]


def _escape(old: str, content: str) -> str:
    """Spell the old words as they were, and the letters of new ones as the old text would have."""
    pieces = list(_characters(old))
    escaped = {character: spelled for character, spelled in pieces if character != spelled}
    spellings = [each for plain, spelled in pieces for each in (plain if plain == spelled else [spelled])]
    decoded = "".join(plain for plain, _ in pieces)
    known = {token[0]: "".join(spellings[token.start() : token.end()]) for token in _TOKEN.finditer(decoded)}
    new = "".join(
        known.get(token) or "".join(escaped.get(character, character) for character in token)
        for token in _TOKEN.findall(content)
    )
    return new.encode("ascii", "xmlcharrefreplace").decode() if old.isascii() else new
