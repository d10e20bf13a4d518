"""Tells the comments that a dump's tool wrote from those that a person may have."""

import re

from catalog_pipeline.formats.sql.tokens import Token

_VERSION = rb"\d[\w.+~:-]*(?: \([\w .+~:-]+\))?"
_TIME = rb"[\d :-]+(?:[A-Z]{3,4}|[-+]\d+)?"
_OBJECT = rb"(?:\w+|`[^`]+`|'[^']+'|\"[^\"]+\")"
_BY_TOOLS = re.compile(
    b"|".join(
        [
            rb"[^\w\x80-\xff]*",
            rb"PostgreSQL database (?:cluster )?dump(?: complete)?",
            rb"(?:Dumped (?:from database|by pg_dump)|Server) version:?\s+" + _VERSION,
            rb"(?:Started on|Completed on|Dump completed(?: on)?) ?" + _TIME,
            rb"TOC entry \d+ \(class \d+ OID \d+\)|Dependencies:[ \d]*",
            rb"(?:Data for )?Name: (?!USER MAPPING)[^;]+; Type: [A-Z ]+; Schema: [^;]*; "
            rb"Owner: ?(?P<role>[^;]*)(?:; Tablespace: ?\w*)?",
            rb"(?:MySQL|MariaDB) dump [\w.-]+ *(?:Distrib [\w.-]+)?, for [\w.-]+ \(\w+\)",
            rb"Host: (?P<host>\S+)(?:\s+Database: ?\w*)?",
            rb"(?:(?:Table|(?:Temporary|Final) (?:table|view)) structure|Dumping (?:data|routines|events)"
            rb"|Indexes|Constraints|AUTO_INCREMENT) for (?:table|view|database) " + _OBJECT,
            rb"(?:Current )?Database: %s|Database %s dump" % (_OBJECT, _OBJECT),
            rb"M?!999999\\- enable the sandbox mode",
        ]
    )
)
_MARKED = re.compile(rb"(?:--|#|/\*)?\s*+")


def inside(comment: Token) -> tuple[int, bytes]:
    """Return a comment's text without its marks, and where that starts."""
    marked = _MARKED.match(comment.text)
    start = marked.end() if marked else 0
    end = -2 if comment.text.startswith(b"/*") else None
    return comment.start + start, comment.text[start:end].rstrip()


def by_tool(text: bytes) -> re.Match[bytes] | None:
    """Match a comment that holds no prose. It may name a `role` or a `host`."""
    return _BY_TOOLS.fullmatch(text)
