"""Fields and their properties."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from catalog_pipeline.model.paths import FieldPath

# The origin of a classification that earlier files earned, and that the present sample does not.
EARLIER = "earlier crawl"

# A property's origin is one of these, or the name of a plugin.
PERSON = "person"
SCHEMA = "schema"

# The classifications that have only a few values, each shared by many people.
CATEGORIES = ("GENDER", "ETHNICITY", "RELIGION", "HEALTH")

# A classification score in this range asks for a person's look.
UNCERTAIN = (0.35, 0.65)

# The property of a field that is kept but for what cannot be vouched for. Its value is a `Wording`.
SCRUBBED = "scrubbed"
# The field holds the names of a program's objects, whose unknown words are no strangers.
CODE_NAMES = "code_names"
HOLDS_DAYS = "holds_days"  # the property of figures that all read as days, such as 20260621


class Wording(StrEnum):
    PROSE = "prose"
    LOG = "log"  # times, counts and code are at home in it


class FieldType(StrEnum):
    STRING = "string"
    INTEGER = "integer"
    FLOAT = "float"
    DECIMAL = "decimal"
    BOOLEAN = "boolean"
    BYTES = "bytes"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    ENUM = "enum"
    RECORD = "record"
    MAP = "map"
    MIXED = "mixed"


NUMERIC = (FieldType.INTEGER, FieldType.FLOAT, FieldType.DECIMAL)
TEMPORAL = (FieldType.DATE, FieldType.TIME, FieldType.TIMESTAMP)
_NESTING = (FieldType.RECORD, FieldType.MAP)

_PLACEHOLDERS = {
    **dict.fromkeys(NUMERIC, "0"),
    FieldType.BOOLEAN: "false",
    FieldType.DATE: "1970-01-01",
    FieldType.TIME: "00:00:00",
    FieldType.TIMESTAMP: "1970-01-01T00:00:00",
}


def placeholder(kind: FieldType) -> str:
    """Return the text that replaces a redacted value of this type, so that a copy still fits its schema."""
    return _PLACEHOLDERS.get(kind, "REDACTED")


def common_type(first: FieldType, second: FieldType) -> FieldType:
    """Return the type of a field that holds values of both types."""
    if first == second:
        return first
    if first in NUMERIC and second in NUMERIC:
        return FieldType.FLOAT if FieldType.FLOAT in (first, second) else FieldType.DECIMAL
    return FieldType.MIXED


@dataclass(frozen=True)
class Property:
    """One statement about a field or dataset. The value is JSON data; the evidence quotes no cell."""

    value: Any
    origin: str
    score: float = 1.0
    evidence: tuple[str, ...] = ()
    overruled: "Property | None" = None  # what a lower origin says; it returns when this is taken back

    @property
    def rank(self) -> int:
        return {PERSON: 2, SCHEMA: 1}.get(self.origin, 0)

    @property
    def is_decision(self) -> bool:
        return self.origin == PERSON

    def over(self, old: "Property | None") -> "Property":
        """Combine this statement with an earlier one. The higher origin wins, and keeps the other below."""
        if old is None:
            return self
        if self.rank < old.rank:
            return replace(old, overruled=self.over(old.overruled))
        below = old if self.rank > old.rank else old.overruled
        return Property(self.value, self.origin, self.score, self.evidence, below)


@dataclass(kw_only=True)
class Described:
    """The base of fields and datasets, which holds their properties."""

    properties: dict[str, Property] = field(default_factory=dict)

    def get(self, name: str, default: Any = None) -> Any:
        found = self.properties.get(name)
        return found.value if found else default

    def set(self, name: str, new: Property) -> None:
        """Record a property. A person outranks the schema, which outranks a plugin."""
        self.properties[name] = new.over(self.properties[name]) if name in self.properties else new

    def origin(self, name: str) -> str | None:
        found = self.properties.get(name)
        return found.origin if found else None


@dataclass
class Field(Described):
    """A node of the field tree. A tree is a list of these, each record or map before what it holds.

    A schema language gives these properties, where it has them: `description`, `annotations` (the keys
    that the language does not define), `symbols` (of an enum) and `recursive` (where the tree is cut:
    the shown path of the ancestor that the field repeats, "" for the root).
    """

    path: FieldPath
    type: FieldType = FieldType.STRING
    repeated: bool = False  # a list lies on its path, so a record may hold many
    nullable: bool = True
    seen: bool = False  # values of it have been read, so its verdict rests on more than its name
    metrics: dict[str, Any] = field(default_factory=dict)

    @property
    def is_leaf(self) -> bool:
        return self.type not in _NESTING

    @property
    def classification(self) -> str | None:
        found = self.properties.get("classification")
        return found.value if found else None

    @property
    def pii(self) -> bool:
        found = self.properties.get("pii")
        return bool(found and found.value)

    @property
    def verdict(self) -> Property:
        """Return the classification with its score and evidence."""
        return self.properties.get("classification") or Property(None, "", 0.0)

    @property
    def is_judged(self) -> bool:
        """Return whether a person has approved the field's verdict, or given one."""
        return bool(self.get("approved")) or PERSON in map(self.origin, ("classification", "pii", "mask"))

    @property
    def needs_approval(self) -> bool:
        """Return whether the field is new to a known dataset, not found personal, and not yet judged."""
        return bool(self.get("new")) and not self.pii and not self.is_judged

    @property
    def is_opened(self) -> bool:
        """Return whether the cells are read as JSON or XML documents, rather than masked whole."""
        return bool(self.get("embedded")) and not self.pii and not self.get("mask")

    @property
    def kinds_inside(self) -> list[str]:
        """Return the classifications that a crawl or masking found in its cells, beside the field's own."""
        if "contains" not in self.properties and "stray_kinds" not in self.properties:
            return []
        # A plugin may use either name for a value of any shape.
        found = (kinds for name in ("contains", "stray_kinds") if isinstance(kinds := self.get(name), list))
        return sorted({str(kind) for kinds in found for kind in kinds if kind != self.classification})
