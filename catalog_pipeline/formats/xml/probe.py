"""Finds what all of a dataset's XML files must share: the record element, clashing names, labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lxml import etree

from catalog_pipeline.formats.base import Opener, ReadOptions, probe_files
from catalog_pipeline.formats.tree.labels import is_bare, is_value_key, name_fields
from catalog_pipeline.formats.xml.parsers import Element, local_name
from catalog_pipeline.formats.xml.paths import Paths, label_of, plain_name, prefixed_name, with_parent
from catalog_pipeline.formats.xml.pieces import Pieces
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.paths import FieldPath, parse_path, show_path
from catalog_pipeline.schemas.envelopes import is_envelope_key
from catalog_pipeline.schemas.xml_records import Outline, find_records

_LABELS_JUDGED = 500


def probe_xml(files: Sequence[Opener], options: ReadOptions, for_events: bool = False) -> dict[str, Any]:
    """Return the settings of a dataset. `for_events` also looks for records beside paging and counts."""
    outlines: dict[str, Outline] = defaultdict(Outline)
    votes: Counter[str] = Counter()
    prefixed: dict[str, str] = {}
    labelled: set[str] = set()

    def survey(opener: Opener) -> None:
        with opener() as stream:
            root = next(Pieces(stream, options.is_personal).read()).root
        paths = Paths(options)
        paths.check(str(root.tag))
        if len(root) or root.keys() or (root.text or "").strip():
            _survey([root], (), outlines[local_name(root.tag)], paths, prefixed, labelled)
            votes[local_name(root.tag)] += 1

    probe_files(files, survey)
    if not votes:
        return {}
    name = votes.most_common(1)[0][0]
    path = find_records(name, outlines[name])
    if for_events and not path[1:]:
        path = find_records(name, _without_envelope(outlines[name]))
    found = {"records": show_path(path), "prefixed": prefixed, "labelled": sorted(labelled)}
    return {name: value for name, value in found.items() if value}


def _without_envelope(outline: Outline) -> Outline:
    children = {
        name: child if child.most > 1 else _without_envelope(child)
        for name, child in outline.children.items()
        if child.most > 1 or not is_envelope_key(name)
    }
    return replace(outline, children=children) if len(children) == 1 else outline


def record_path(shown: str) -> FieldPath:
    """Return the path that the setting `records` names."""
    try:
        return tuple(etree.QName(name.rpartition(":")[2]).localname for name in parse_path(shown))
    except (ValueError, TypeError, StopIteration):
        raise ConfigError(
            "`records` must be element names from the root down, such as export.customers.customer"
        ) from None


def _survey(
    elements: list[Element],
    path: FieldPath,
    outline: Outline,
    paths: Paths,
    prefixed: dict[str, str],
    labelled: set[str],
) -> None:
    """Add elements of one path to its outline, and note the names below them that clash or have labels."""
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
            if _are_labelled(found[:_LABELS_JUDGED], paths):
                labelled.add(with_parent(found[0]))
            _survey(found, inner, kind, paths, prefixed, labelled)


def _are_labelled(elements: list[Element], paths: Paths) -> bool:
    if not label_of(elements[0])[1] or any(len(child) for element in elements for child in element):
        return False
    names = {local_name(name) for each in elements for name in (*each.keys(), *(child.tag for child in each))}
    has_value = any(map(is_value_key, names)) or any((each.text or "").strip() for each in elements)
    labels = [label for _, label in map(label_of, elements) if label]
    return has_value and is_bare(names) and name_fields(labels, paths.layout.is_data)
