"""Handles the declaration, DOCTYPE and namespaces of an XML file, and words its syntax errors."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from lxml import etree

from catalog_pipeline.model.errors import InputError
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.model.screen import Screen

MAX_PROLOG = 1 << 20

# Each of these also ends where the text does, so that a part of one is never taken for markup.
COMMENT = r"!--(?:[^-]++|-(?!->))*+(?:-->|\Z)"
INSTRUCTION = r"\?.*?(?:\?>|\Z)"
CDATA = r"!\[CDATA\[.*?(?:\]\]>|\Z)"

DECLARATION = re.compile(r"\ufeff?\s*(?:<\?xml\s[^<>]*\?>)?\s*")
_QUOTED = r""""[^"]*"|'[^']*'"""
_ASIDES = rf"(?:<{COMMENT}\s*|<{INSTRUCTION}\s*)*+"
_PROLOG = re.compile(
    rf"""(?P<declaration>(?>{DECLARATION.pattern}))(?P<before>{_ASIDES})
    (?:(?P<doctype><!DOCTYPE\s+(?P<root>[^\s\[>]++)(?:[^\[>"']|{_QUOTED})*+)
       (?:\[(?P<subset>(?:<{COMMENT}|<{INSTRUCTION}|{_QUOTED}|[^\]"'])*+)\]\s*)?
       (?P<close>>\s*))?
    (?P<after>{_ASIDES})(?=<[^!?/])""",
    re.DOTALL | re.VERBOSE,
)
_DECLARED = re.compile(r"<\?xml(\s[^<>]*?)(\s*)\?>")
_SETTING = re.compile(r"""\s+(?:version|encoding|standalone)\s*=\s*["'][\w.:-]+["']""")
_OTHER_ENCODING = re.compile(r"""\A(\ufeff?\s*<\?xml\s[^<>]*?encoding\s*=\s*["'])(?!utf-8)[\w.:-]+""", re.I)
_STANDARD_DTDS = ("-//W3C//", "-//OASIS//", "-//NLM//", "-//Apple//", "http://www.w3.org/")
_EXTERNAL = re.compile(rf"(<!ENTITY\s+(?:%\s+)?\S+\s+)(?:SYSTEM|PUBLIC)(?:\s*(?:{_QUOTED}))+[^>]*")
_NAMESPACE = re.compile(r"""xmlns(?::([\w.-]+))?\s*=\s*["'](?:mailto:)?([^"'<]*)""")

ASIDES_DROPPED = "comments and processing instructions are not examined, so the copy leaves them out"
TOO_MANY_ATTRIBUTES = f"an element has more than {MAX_FIELDS:,} attributes"
TOO_DEEP = f"elements nest more than {MAX_DEPTH} levels deep"

_CAUSES = {
    "ERR_TAG_NAME_MISMATCH": "unclosed element",
    "ERR_TAG_NOT_FINISHED": "unclosed element",
    "ERR_GT_REQUIRED": "a tag that does not end with '>'",
    "ERR_DOCUMENT_END": "more follows the end of the root element",
    "ERR_RESERVED_XML_NAME": "a second XML declaration",
    "ERR_UNDECLARED_ENTITY": "an entity that the file does not define",
    "WAR_UNDECLARED_ENTITY": "an entity that the file does not define",
    "ERR_ENTITYREF_SEMICOL_MISSING": "an '&' that is not written as '&amp;'",
    "ERR_NAME_REQUIRED": "a name is missing, or an '&' or '<' is not escaped",
    "ERR_INVALID_CHAR": "a character that XML does not allow",
    "ERR_ATTRIBUTE_REDEFINED": "an attribute is given twice",
    "ERR_ATTRIBUTE_NOT_STARTED": "an attribute value without quotes",
    "ERR_CDATA_NOT_FINISHED": "unclosed CDATA section",
    "ERR_COMMENT_NOT_FINISHED": "unclosed comment",
    "ERR_ENTITY_LOOP": "entities expand in a circle",
    "ERR_RESOURCE_LIMIT": "entities expand to more than 1 MB and 5 times the text that uses them",
    "NS_ERR_UNDEFINED_NAMESPACE": "a namespace prefix that is not declared",
}
_ERROR_NAMES = {code: name for name, code in vars(etree.ErrorTypes).items() if isinstance(code, int)}


class MalformedError(InputError):
    """The text of a file cannot be parsed past some line."""


@dataclass(frozen=True)
class Prolog:
    """The text before the root element, as read and as kept for the copy."""

    length: int
    text: str  # as the file has it
    kept: str  # for the copy
    doctype: str  # for the parser: the internal subset, with nothing that points outside the file
    warnings: tuple[str, ...]


def read_prolog(text: str, is_personal: Callable[[str], bool]) -> Prolog:
    found = _PROLOG.match(text, 0, MAX_PROLOG)
    if not found:
        if not text.strip("\ufeff \t\r\n"):
            raise InputError("the file is empty")
        raise InputError("line 1: not XML, as no root element starts in the first MiB")
    kept, doctype, warnings = found["declaration"], "", []
    if found["before"] or found["after"]:
        warnings.append(ASIDES_DROPPED)
    if found["doctype"]:
        if any(map(is_personal, re.split(r"""[\s"'/\\]+""", found["doctype"]))):
            warnings.append("the DOCTYPE holds a personal value, so the copy leaves it out")
        else:
            kept += found["doctype"].rstrip() + found["close"]
    if found["subset"]:
        subset, external = _EXTERNAL.subn(r'\1""', found["subset"])
        doctype = f"<!DOCTYPE {found['root']} [{subset}]>"
        warnings.append("the copy leaves out the DOCTYPE's internal subset, and spells out its entities")
        if external:
            warnings.append("external entities are never read, so the copy leaves them out")
    return Prolog(found.end(), found[0], kept, doctype, tuple(warnings))


def screened_prolog(kept: str, screen: Screen) -> str:
    """Return the prolog with a plain declaration, and with no name in the DOCTYPE's location."""
    declaration, start, doctype = kept.partition("<!DOCTYPE")
    screen = screen.knowing(doctype.split()[:1])
    doctype = re.sub(_QUOTED, lambda literal: _redacted_literal(literal[0], screen), doctype)
    return plain_declaration(declaration) + start + doctype


def utf8_prolog(text: str) -> str:
    """Return a prolog whose XML declaration, if it names an encoding, names UTF-8."""
    return _OTHER_ENCODING.sub(r"\1UTF-8", text)


def plain_declaration(text: str) -> str:
    """Return the text with nothing in its XML declaration but the version, encoding and standalone flag."""
    return _DECLARED.sub(lambda found: f"<?xml{''.join(_SETTING.findall(found[1]))}{found[2]}?>", text)


def _redacted_literal(literal: str, screen: Screen) -> str:
    quote, text = literal[0], literal[1:-1]
    is_standard = text.startswith(_STANDARD_DTDS)
    return literal if is_standard else quote + screen.redacted_location(text) + quote


def check_namespaces(text: str, is_personal: Callable[[str], bool]) -> None:
    """Refuse a namespace declaration that holds a personal value, as it is copied without a mask."""
    if any(part and is_personal(part) for found in set(_NAMESPACE.findall(text)) for part in _parts(*found)):
        raise InputError("a namespace declaration holds a personal value, which cannot be masked")


def _parts(prefix: str, uri: str) -> list[str]:
    """Return a namespace's prefix, its URI, and the steps of its path that could be names."""
    steps = re.split(r"[/:#?=&~]", re.sub(r"^\w+://[^/]*", "", unquote(uri)))
    return [prefix, uri, *(step for step in steps if "@" in step or not re.search(r"\d", step))]


def count_values(text: str) -> int:
    """Return about how many elements and attributes there are."""
    return text.count("<") - text.count("</") + text.count('="') + text.count("='")


def syntax_error(error: etree.XMLSyntaxError, lines_before: int) -> MalformedError:
    """Return an error with the line and the cause, but not libxml2's message, which quotes the text."""
    cause = _CAUSES.get(_ERROR_NAMES.get(error.code, ""), "not well-formed XML")
    if error.msg.startswith("Excessive depth"):
        cause = TOO_DEEP
    return MalformedError(f"line {max(1, (error.lineno or 1) + lines_before)}: {cause}")
