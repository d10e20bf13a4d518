"""Which annotations a sample of schemas has: where they stand, what they hold, and how often."""

import json
import operator
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from catalog_pipeline.model.schemas import Language
from catalog_pipeline.model.serial import Json
from catalog_pipeline.schemas.avro.shapes import TYPE_KEYS as AVRO_KEYS
from catalog_pipeline.schemas.json_schema.keywords import KEYWORDS as JSON_KEYS
from catalog_pipeline.store.subjects import StoredSchema

# Keys from the outside in. None stands for each item of a list.
Steps = tuple[str | None, ...]

PROSE_KEYS = ("doc", "documentation", "description", "title")  # the best first

_PROTOBUF_KEYS = "name namespace type doc fields file types options package number repeated optional oneof"
_CBC_KEYS = "name type description direction messageKey fields size optional fixed enum min max encalc decalc"
_STRUCTURAL = {
    Language.AVRO: {*AVRO_KEYS, "avro.java.string", "java-class"},
    Language.JSON: {*JSON_KEYS, "discriminator", "javaType", "existingJavaType"},
    Language.PROTOBUF: set(_PROTOBUF_KEYS.split()),
    Language.XSD: {"name", "namespace", "type", "documentation"},
    Language.CBC: {*_CBC_KEYS.split(), "messages"},
}
# What Kafka Connect and Debezium write for themselves, and what may hold a real record's values.
_IGNORED = re.compile(r"connect\.(?!doc|parameters).*|__debezium.*|(x-)?(example|sample)s?", re.IGNORECASE)
_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DEEPEST, _MOST_ANNOTATIONS, _MOST_VALUES, _LONGEST_KEY = 5, 1000, 200, 100


@dataclass(eq=False)
class Annotation:
    steps: Steps
    holders: set[int] = field(default_factory=set)  # the schemas or fields that have it, by number
    values: Counter[str] = field(default_factory=Counter)  # as text, a list's items each on their own
    kinds: set[type] = field(default_factory=set)

    @property
    def keys(self) -> list[str]:
        return [step for step in self.steps if step is not None]

    @property
    def is_many(self) -> bool:
        return list in self.kinds or None in self.steps

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        return 2 * sum(n for text, n in self.values.items() if pattern.fullmatch(text)) > self.values.total()


class Survey:
    """A tally of the annotations on some schemas, or on their fields."""

    def __init__(self, language: str) -> None:
        self.total = 0
        self.annotations: dict[Steps, Annotation] = {}
        self.prose: dict[Steps, Annotation] = {}  # the language's own words for documentation
        self._language = Language(language)
        self._structural = _STRUCTURAL.get(self._language, {"type"})
        self._not_objects: set[Steps] = set()

    def add(self, node: Json) -> None:
        for steps, value in self._annotated(node, ()):
            self._walk(steps, value)
        for key in self._structural.intersection(PROSE_KEYS):
            self._note(self.prose, (key,), node.get(key))
        self.total += 1

    def path(self, annotation: Annotation) -> str:
        """Return the expression for an annotation, with `?` after a step that some schemas cannot take."""
        text = ""
        for at, step in enumerate(annotation.steps):
            if step is None:
                text += "[]?"
                continue
            quoted = f"{'' if text else '.'}[{json.dumps(step, ensure_ascii=False)}]"
            text += f".{step}" if _PLAIN_KEY.fullmatch(step) else quoted
            text += "?" * (annotation.steps[:at] in self._not_objects or annotation.steps[:at] == ("type",))
        return text

    def _annotated(self, node: Json, above: Steps) -> Iterator[tuple[Steps, Any]]:
        own = {key: value for key, value in node.items() if key not in self._structural}
        yield from (((*above, key), value) for key, value in own.items())
        if self._language == Language.PROTOBUF:
            # An option goes by its short name, unless the structure or another option has taken that.
            for name, value in node.get("options", {}).items():
                if "." in name and own.get(name.rpartition(".")[2]) != value:
                    yield (*above, "options", name), value
            if "file" in node:
                yield from self._annotated(node["file"], ("file",))
        # An Avro field may be annotated on its type. What a record says there is of itself.
        inner = node.get("type") if self._language == Language.AVRO and not above else None
        if isinstance(inner, dict) and "fields" not in inner:
            yield from self._annotated(inner, ("type",))

    def _walk(self, steps: Steps, value: Any) -> None:
        key = steps[-1] or ""
        if len(steps) > _DEEPEST or len(key) > _LONGEST_KEY or _IGNORED.fullmatch(key) or value is None:
            return
        if isinstance(value, dict):
            for name, inner in value.items():
                self._walk((*steps, name), inner)
            return
        self._not_objects.add(steps)
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            for item in value:
                self._walk((*steps, None), item)
        else:
            self._note(self.annotations, steps, value)

    def _note(self, found: dict[Steps, Annotation], steps: Steps, value: Any) -> None:
        items = value if isinstance(value, list) else [value]
        texts = [
            i if isinstance(i, str) else json.dumps(i) for i in items if isinstance(i, str | int | float)
        ]
        if any(map(str.strip, texts)) and (steps in found or len(found) < _MOST_ANNOTATIONS):
            annotation = found.setdefault(steps, Annotation(steps))
            annotation.holders.add(self.total)
            annotation.kinds.add(type(value))
            if len(annotation.values) < _MOST_VALUES:
                annotation.values.update(filter(str.strip, texts))


def seen_by_expressions(schema: StoredSchema) -> tuple[Json, list[Json]]:
    """Return a schema and its fields' definitions, from what `programs.program_input` made."""
    whole = json.loads(schema.input)
    return whole[0], [reduce(operator.getitem, path, whole) for path in whole[1]]
