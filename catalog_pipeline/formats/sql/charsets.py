"""The encoding of a dump, as it declares it or as its text shows."""

import codecs
import re

from catalog_pipeline.formats.base import Opener
from catalog_pipeline.formats.csv.encoding import Encoding
from catalog_pipeline.formats.sql.dialect import MYSQL
from catalog_pipeline.formats.sql.spelling import UTF8
from catalog_pipeline.model.errors import InputError

DECLARATION = re.compile(rb"(?im)^(?:/\*!\d* *)?SET\s+(?:NAMES|client_encoding\s*(?:=|TO))\s*'?([\w-]+)")

_NAMES = {"koi8r": "koi8-r", "koi8u": "koi8-u", "ujis": "euc-jp", "eucjpms": "euc-jp", "euckr": "euc-kr"}
# In these, a byte of a character may look like a backslash.
_CLIENT_ONLY = {"sjis", "cp932", "gbk", "gb18030", "big5", "uhc", "johab", "shift_jis_2004"}


def declared_encoding(text: bytes, dialect: str) -> str | None:
    """Return Python's name for the first encoding that the text sets."""
    if not (found := DECLARATION.search(text)):
        return None
    name = found[1].decode().lower()
    if name in _CLIENT_ONLY:
        raise InputError(f"a dump in the encoding {name} is not read; dump the database in UTF-8")
    if (dialect, name) == (MYSQL, "latin1"):
        return "cp1252"
    try:
        codec = codecs.lookup(_NAMES.get(name) or re.sub(r"^win(?=\d)", "cp", name)).name
        return codec if codec != "ascii" and b"'".decode(codec, "ignore") == "'" else UTF8
    except (LookupError, UnicodeError):
        return UTF8


def detected_encoding(opener: Opener) -> str:
    return Encoding(opener, b"", None).of(b"\x80")
