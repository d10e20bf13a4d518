"""Finds what must be the same for all of a dataset's XML files: the record element, and clashing names."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from lxml import etree

from catalog_pipeline.formats.base import Opener, ReadOptions
from catalog_pipeline.formats.xml.paths import Paths, plain_name, prefixed_name
from catalog_pipeline.formats.xml.pieces import Element, Pieces, local_name
from catalog_pipeline.model.errors import ConfigError, InputError
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path
from catalog_pipeline.schemas.xml_records import Outline, find_records

MAX_FILES = 8


def probe_xml(files: Sequence[Opener], options: ReadOptions) -> dict[str, Any]:
    outlines: dict[str, Outline] = defaultdict(Outline)
    votes: Counter[str] = Counter()
    prefixed: dict[str, str] = {}
    for opener in files[:: -(-len(files) // MAX_FILES) or 1]:
        try:
            with opener() as stream:
                root = next(Pieces(stream, options.is_personal).read()).root
            paths = Paths(options)
            paths.check(str(root.tag))
            if len(root) or root.keys() or (root.text or "").strip():
                _survey([root], (), outlines[local_name(root.tag)], paths, prefixed)
                votes[local_name(root.tag)] += 1
        except (InputError, OSError, EOFError):
            continue
    if not votes:
        return {}
    name = votes.most_common(1)[0][0]
    records = show_path(find_records(name, outlines[name]))
    return {"records": records, "prefixed": prefixed} if prefixed else {"records": records}


def record_path(shown: str) -> FieldPath:
    """From the setting `records`."""
    try:
        return tuple(etree.QName(name.rpartition(":")[2]).localname for name in parse_path(shown))
    except (ValueError, TypeError, StopIteration):
        raise ConfigError(
            "`records` must be element names from the root down, such as export.customers.customer"
        ) from None


def _survey(
    elements: list[Element], path: FieldPath, outline: Outline, paths: Paths, prefixed: dict[str, str]
) -> None:
    """Add elements of one path to its outline, and note the names below them that clash."""
    below: dict[str, list[Element]] = defaultdict(list)
    for element in elements:
        outline.has_text |= bool(element.text and element.text.strip())
        for name in element.attrib:
            below[f"@{name}"].append(element)
        for child in element[:]:
            if isinstance(child.tag, str):
                below[child.tag].append(child)
    names = Counter(map(plain_name, below))
    for key, found in below.items():
        inner, name = paths.below(path, key, found[0]), plain_name(key)
        if names[name] > 1 and prefixed_name(key, found[0]) != name:
            prefixed.setdefault(key, prefixed_name(key, found[0]))
        if key.startswith("@"):
            outline.attributes.add(name)
        else:
            kind = outline.children.setdefault(name, Outline())
            kind.most = max(kind.most, *Counter(map(Element.getparent, found)).values())
            _survey(found, inner, kind, paths, prefixed)
