"""Sets up libxml2 to parse or check a stretch of a document, inside the tags that are open around it."""

from collections.abc import Mapping
from xml.sax.saxutils import quoteattr

from lxml import etree

Element = etree._Element
Namespaces = Mapping[str | None, str]

CUT = "<?cut here?>"


class _NothingOutside(etree.Resolver):
    def resolve(self, system_url: str | None, public_id: str | None, context: object) -> object:  # type: ignore[override]
        return self.resolve_string(" ", context)


def pull_parser(keeps_comments: bool) -> etree.XMLPullParser:
    # `huge_tree` admits long values. libxml2 limits the growth of entities either way.
    parser = etree.XMLPullParser(
        events=("pi",),
        resolve_entities="internal",
        attribute_defaults=True,
        remove_comments=not keeps_comments,
        strip_cdata=False,
        collect_ids=False,
        huge_tree=True,
    )
    parser.resolvers.add(_NothingOutside())
    # A pull parser keeps the first tree that gives it an event, in a reference cycle. Let that be a tiny one.
    parser.feed(f"<tiny>{CUT}</tiny>")
    parser.close()
    list(parser.read_events())
    return parser


class NoTree:
    """A parser target that builds nothing."""

    def close(self) -> None:
        pass


def is_flawless(document: bytes) -> bool:
    """Say whether libxml2 has no complaint about a document. Without a tree, that takes a third as long."""
    parser = etree.XMLParser(target=NoTree(), huge_tree=True)  # type: ignore[call-overload]
    try:
        etree.fromstring(document, parser)
    except etree.XMLSyntaxError:
        return False
    return not parser.error_log  # a fault in a namespace is only logged


def local_name(tag: object) -> str:
    return str(tag).rpartition("}")[2]


def start_tags(elements: list[Element]) -> str:
    return "".join(map(_start_tag, elements))


def end_tags(elements: list[Element]) -> str:
    return "".join(f"</{_spelled(element)}>" for element in reversed(elements))


def _start_tag(element: Element) -> str:
    declarations = (
        f" xmlns{':' + prefix if prefix else ''}={quoteattr(uri)}" for prefix, uri in element.nsmap.items()
    )
    return f"<{_spelled(element)}{''.join(declarations)}>"


def _spelled(element: Element) -> str:
    name = local_name(element.tag)
    return f"{element.prefix}:{name}" if element.prefix else name
