"""Tells the keys that name a field from those that are data, and where a recursive type folds back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from catalog_pipeline.formats.base import ReadOptions
from catalog_pipeline.formats.csv.header import is_label
from catalog_pipeline.formats.tree.labels import is_bare, is_value_key, label_key, name_fields
from catalog_pipeline.formats.tree.scalars import without_surrogates
from catalog_pipeline.formats.tree.slots import Slots
from catalog_pipeline.model.errors import ConfigError
from catalog_pipeline.model.fields import Field
from catalog_pipeline.model.limits import MAX_DEPTH, MAX_FIELDS
from catalog_pipeline.model.paths import KEY, VALUE, FieldPath, parse_path, show_path

# Keys that nobody gives to a field.
_DATA_KEY = re.compile(
    r"""[^@\s]+@[^@\s]+\.[^@\s]+                             # an email address
      | \{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?      # a UUID
      | (?=.*\d)[0-9a-f]{16,}                                # a hash or an object id
      | \d{4}-\d\d-\d\d[T ][\d:.+Z-]+                        # a timestamp
      | [+(]*\d([-./ ()]*\d){5,}                             # a long number or a date
    """,
    re.VERBOSE | re.IGNORECASE,
)
# An OData annotation, such as `photo@odata.mediaEtag`, only looks like an address.
_ANNOTATION = "@odata."
# Ids, if they do not come back in every record: 17, u1042, CUST-0007.
_ID_KEY = re.compile(r"-?\d+|\S*\d{3}\S*")
_NUMBERED_KEY = re.compile(r"\S*\d\S*")
# Objects that are keyed by who or what they describe.
_INDEX_NAME = re.compile(
    r"(?i:(users|people|persons|members|customers|employees|accounts|patients|students|players|logins"
    r"|usernames|owners|admins|authors|staff)$)"
    r"|(^|_)(by|per)[_A-Z]|[a-z](By|Per)[A-Z]"
)
# Objects whose keys are logins, even where they hold plain values.
_LOGIN_INDEX = re.compile(r"(users|logins|usernames|members|owners|admins|passwords)$", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3,}")
# Words that show keys to be the names of fields, however many and however alike their values are.
_FIELD_WORD = re.compile(
    r"name|mail|phone|address|birth|date$|number|city|status|type$|(^|_)id$", re.IGNORECASE
)
_MANY_RECORDS = 8  # like objects side by side, past which their keys are taken for data
_MANY_VALUES = 200  # the same for plain values, which a wide record has too
LONGEST_NAME = 1000
_KEYS_ASKED = 200  # of one object's keys, how many a probe has classified


class Layout:
    """The rules that give values their paths in a dataset, so that a path is the same in every chunk."""

    def __init__(self, options: ReadOptions, columns: Sequence[str] | None = None) -> None:
        """Read the layout from the options. `columns` is given if records are rows, and names their cells."""
        self.columns = columns
        self.labelled = set(map(parse_path, options.settings.get("labelled", ())))
        self.is_personal = options.is_personal
        self.is_data = lru_cache(maxsize=1 << 16)(self._is_data)
        self.declared = {field.path for field in options.declared}
        self.containers = {field.path for field in options.declared if not field.is_leaf}
        self.folds = folds(options.declared)
        self.maps = {path[:-1] for path in self.declared if path[-1:] == (KEY,)}
        maps = options.settings.get("maps", [])
        if not isinstance(maps, list | tuple) or not all(isinstance(path, str) for path in maps):
            raise ConfigError("the setting 'maps' must be a list of field paths")
        self.maps.update(map(parse_path, maps))

    def child(self, path: FieldPath, key: Any) -> FieldPath | None:
        """Return the path of the member `key` of an object at `path`, or None if it is a map entry."""
        name = _name(key)
        if type(key) is bytes and not (name.isprintable() and name.encode() == key):
            return None
        if (*path, name) in self.declared:
            return (*path, name)
        path = self.folds.get(path, path)
        if (*path, name) in self.declared or not (path in self.maps or self.is_data(name)):
            return (*path, name)
        return None

    def is_label(self, value: Any) -> bool:
        return type(value) is str and value.isprintable() and bool(value) and not self.is_data(value)

    def column(self, position: int) -> str:
        names = self.columns or ()
        is_named = position < len(names) and names[position] and names.index(names[position]) == position
        return names[position] if is_named else f"column{position + 1}"

    def map_of(self, path: FieldPath) -> FieldPath:
        """Return the path under which the entries of an object at `path` are shown."""
        return path if path in self.maps else self.folds.get(path, path)

    def _is_data(self, name: str) -> bool:
        if len(name) > LONGEST_NAME:
            return True
        if _ANNOTATION in name:
            return False
        return bool(len(name) < 300 and _DATA_KEY.fullmatch(name)) or self.is_personal(name)


def records_path(options: ReadOptions) -> FieldPath:
    """Return the path that the setting `records` names."""
    if not isinstance(configured := options.settings.get("records") or "", str):
        raise ConfigError("the setting 'records' must be a field path")
    return parse_path(configured)


def left_out(wrapper: FieldPath) -> str:
    return (
        f"the records are at '{show_path(wrapper)}', and what lies outside them is left out; "
        "to keep each document whole, make the setting 'records' empty"
    )


def _name(key: Any) -> str:
    """Return a key as text. In binary formats, a key may be any scalar."""
    return key.decode(errors="replace") if type(key) is bytes else without_surrogates(str(key))


def folds(fields: Sequence[Field]) -> dict[FieldPath, FieldPath]:
    """Map each path at which a recursive type is cut to the ancestor whose columns take what lies deeper."""
    return {f.path: parse_path(f.get("recursive")) for f in fields if f.get("recursive") is not None}


def probe_layout(files: Sequence[dict[FieldPath, list[Any]]], options: ReadOptions) -> dict[str, list[str]]:
    """Return the settings that `Layout` reads, detected from each file's sample values by path."""
    layout, together = Layout(options), dict[FieldPath, list[Any]]()
    for samples in files:
        # Each file alone first: daily copies of one map repeat its keys, as records repeat their fields.
        if len(files) > 1:
            find_maps(samples, layout)
        for path, values in samples.items():
            together.setdefault(path, []).extend(values)
    found = {"maps": find_maps(together, layout)}
    return found | {"labelled": sorted(map(show_path, layout.labelled))} if layout.labelled else found


def find_maps(samples: dict[FieldPath, list[Any]], layout: Layout) -> list[str]:
    """Return the paths of the maps among the sample values, as text, and add them to `layout`."""
    found = set()
    pending = list(samples.items())
    while pending:
        path, values = pending.pop()
        objects = _objects(values)
        if not objects or len(path) > MAX_DEPTH:
            continue
        members = Slots.of(objects).members()
        # An object whose fields a schema lists is not taken for a map.
        described = path in layout.folds or any((*path, key) in layout.declared for key in members)
        is_wrapper = bool(path) and path in samples
        if path in layout.maps or (
            not (described or is_wrapper) and _is_map(path, len(objects), members, layout)
        ):
            found.add(path)
            layout.maps.add(path)
        elif path and not described and _is_labelled(members, layout):
            layout.labelled.add(path)
        elif len(objects) == 1 and not described and _is_transposed(members):
            layout.maps.update((*path, key) for key in members)
        children: dict[FieldPath, list[Any]] = {}
        for key, slots in members.items():
            child = layout.child(path, key) or (*layout.map_of(path), VALUE)
            children.setdefault(child, []).extend(slots.values)
            if len(children) > MAX_FIELDS:
                break  # reading refuses it
        pending += children.items()
    return sorted(map(show_path, found))


def _objects(values: list[Any]) -> list[dict[str, Any]]:
    """Return the non-empty objects among the values and in their lists."""
    objects: list[dict[str, Any]] = []
    while values:
        objects += [_shortened(value) for value in values if type(value) is dict and value]
        values = [item for value in values if type(value) is list for item in value]
    return objects


def _shortened(entries: dict[str, Any]) -> dict[str, Any]:
    """Cut an object just past the limit of fields, since it is then a map or is refused anyway."""
    return entries if len(entries) <= MAX_FIELDS else dict(islice(entries.items(), MAX_FIELDS + 1))


def _is_map(path: FieldPath, objects: int, members: dict[str, Slots], layout: Layout) -> bool:
    values = [value for slots in members.values() for value in slots.values if value is not None]
    if not _alike(values):
        return False  # any keys that are data are picked out one by one
    keys = [_name(key) for key in members][:_KEYS_ASKED]
    data = sum(map(layout.is_data, keys))
    of_objects = type(values[0]) is dict
    if data and of_objects:
        return True
    # Field names come back in most objects, and ids do not.
    steady = [key for key, slots in members.items() if len(slots.values) > max(objects / 2, 1)]
    if not all(layout.is_data(_name(key)) for key in steady):
        return False
    ids = sum(bool(_ID_KEY.fullmatch(key)) for key in keys)
    if 2 * data > len(keys) or (ids == len(keys) and (path or of_objects)):
        return True
    if sum(bool(_FIELD_WORD.search(key)) for key in keys) > len(keys) / 20:
        return False
    if of_objects:
        return _is_index(path, members)
    if path and _LOGIN_INDEX.search(path[-1]) and type(values[0]) in (str, list):
        return not any(map(is_label, keys))
    if objects == 1:
        return bool(path) and len(members) >= _MANY_VALUES
    return objects >= _MANY_RECORDS and len(members) >= 50 and len(values) < 3 * len(members)


def _is_index(path: FieldPath, members: dict[str, Slots]) -> bool:
    """Return whether similar objects are keyed by ids or names, rather than by roles such as `billing`."""
    return (
        len(members) >= _MANY_RECORDS
        or bool(path and _INDEX_NAME.search(path[-1]))
        or (len(members) > 2 and all(_NUMBERED_KEY.fullmatch(_name(key)) for key in members))
        or all(_is_named_within(key, slots.values[0] or {}) for key, slots in members.items())
    )


def _is_named_within(key: Any, record: dict[Any, Any]) -> bool:
    """Return whether a key is one of the record's values, or a login made from its name or address."""
    texts = {name: value for name, value in record.items() if type(value) is str and len(value) < 100}
    names = [
        text.partition("@")[0]
        for name, text in texts.items()
        if "@" in text or not text.islower() or _FIELD_WORD.search(_name(name))
    ]
    words = _WORD.findall(_folded(" ".join(names)))
    login = _folded(_name(key))
    return key in record.values() or (not is_label(login) and any(word in login for word in words))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()


def _is_labelled(members: dict[str, Slots], layout: Layout) -> bool:
    label = label_key(members)
    return (
        bool(label)
        and is_bare(members)
        and any(map(is_value_key, members))
        and name_fields(members[label].values, layout.is_data)
    )


def _is_transposed(members: dict[str, Slots]) -> bool:
    """Return whether each field is an object with a value for each row, as pandas writes by default."""
    first, *others = (slots.values[0] for slots in members.values())
    if len(others) < 2 or type(first) is not dict or len(first) < 3:
        return False
    if any(type(other) is not dict or other.keys() != first.keys() for other in others):
        return False
    names, rows = ([_name(key) for key in keys] for keys in (members, first))
    return any(map(_FIELD_WORD.search, names)) and not any(map(is_label, rows))


def _alike(values: list[Any]) -> bool:
    """Return whether the values are all scalars, all lists, or all objects that mostly share their keys."""
    kinds = {kind if kind in (dict, list) else str for kind in map(type, values)}
    if kinds != {dict}:
        return len(kinds) == 1
    uses = Counter(key for value in values for key in value)
    shared = sum(count for count in uses.values() if count > len(values) / 2)
    return 2 * shared >= uses.total() or all(_NUMBERED_KEY.fullmatch(_name(key)) for key in uses)
