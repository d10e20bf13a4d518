"""Suggests a mapping's expressions, from the names and the values of the annotations in the schemas."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass

from catalog_pipeline.lineage.mapping import DOCUMENTATION, OWNERSHIP, RESOURCES, TAGS, Mapping
from catalog_pipeline.lineage.wizard.specimens import Specimens
from catalog_pipeline.lineage.wizard.surveys import PROSE_KEYS, Annotation, Survey, seen_by_expressions
from catalog_pipeline.model.lists import batched
from catalog_pipeline.model.serial import Json
from catalog_pipeline.workspace.workspace import Workspace

PII = "PII"

_SAMPLE, _BATCH, _SECONDS = 500, 50, 3.0
_REQUIRED_SHARE, _RECOMMENDED_SHARE = 0.95, 0.2
_MOST_ALTERNATIVES, _MOST_TAGS, _LONGEST_EXAMPLE = 4, 20, 100

_URL = re.compile(r"[a-z][a-z0-9+.-]*://\S+", re.IGNORECASE)
_EMAIL = re.compile(r"[^@\s/]+@[^@\s]+\.\w+")
_SENTENCE = re.compile(r"\s*(\S+\s+){4,}.*", re.DOTALL)
_WORDY = re.compile(r"(?!true$|false$).*[^\W\d].*", re.DOTALL)
_YES_OR_NO = re.compile("true|false|yes|no|1|0", re.IGNORECASE)
_PII_NAME = re.compile("((is|has|contains|gdpr) )?(pii|personal|sensitive)( data| information)?")
# Words that say nothing without the key above them, as in `owner.name`.
_VAGUE = {
    "name",
    "names",
    "id",
    "email",
    "level",
    "type",
    "value",
    "values",
    "enabled",
    "text",
    "key",
    "days",
}
_INITIALS = {"pii", "phi", "pci", "gdpr", "sla", "slo", "id", "url", "ttl", "api"}


@dataclass(frozen=True)
class _Operation:
    words: str  # in a key's name, the surest first
    shape: re.Pattern[str]  # of its values, where no name tells


_OPERATIONS = {
    OWNERSHIP: _Operation(
        "owner owners ownership owned team teams squad steward stewards maintainer maintainers responsible "
        "custodian contact contacts author authors",
        _EMAIL,
    ),
    TAGS: _Operation("tags tag labels keywords categories", _WORDY),
    DOCUMENTATION: _Operation("description summary documentation doc docs desc purpose about", _SENTENCE),
}


def suggest(workspace: Workspace, registry: str, schema_type: str) -> Json:
    """Suggest `ops`, `custom_tags` and `column_tags`, and a `mapping` of the recommended ones.

    A share is a fraction of the `examined` subjects, or of their `fields`.
    """
    specimens = Specimens(workspace, registry, schema_type)
    schemas, fields = _survey(specimens)
    ops, rest = _operations(schemas)
    custom_tags, column_tags = _tags(schemas, rest), _column_tags(fields)
    document = {
        "mappings": {
            "ops": {each["key"]: _entry(each) for each in ops},
            "custom_tags": _entries(custom_tags),
        },
        "column_mappings": {"custom_tags": _entries(column_tags)},
    }
    return {
        "registry": registry,
        "type": specimens.language,
        "subjects": len(specimens.names),
        "examined": schemas.total,
        "fields": fields.total,
        **specimens.freshness,
        "ops": ops,
        "custom_tags": custom_tags,
        "column_tags": column_tags,
        "mapping": Mapping.from_json(document).to_json(),
    }


def _survey(specimens: Specimens) -> tuple[Survey, Survey]:
    schemas, fields = Survey(specimens.language), Survey(specimens.language)
    names, deadline = specimens.shuffled[:_SAMPLE], time.monotonic() + _SECONDS
    for some in batched(names, _BATCH):
        for schema in filter(None, (each.schema for each in specimens.read(some))):
            document, nodes = seen_by_expressions(schema)
            schemas.add(document)
            for node in nodes:
                fields.add(node)
        if time.monotonic() > deadline:
            break
    return schemas, fields


def _operations(survey: Survey) -> tuple[list[Json], list[Annotation]]:
    """Return the suggestions for the operations, and the annotations that they do not use."""
    rest = _commonest(survey)
    chosen = {RESOURCES: [each for each in rest if each.mostly(_URL)][:_MOST_ALTERNATIVES]}
    texts = [each for each in rest if each.mostly(_WORDY) and not each.mostly(_URL)]
    for name in _OPERATIONS:  # all go by names before any goes by shapes
        chosen[name] = _covering(_named(name, texts))
        texts = [each for each in texts if each not in chosen[name]]
    for name, operation in _OPERATIONS.items():
        for each in texts:
            fits = (
                each.mostly(operation.shape) and _suits(name, each) and (name != TAGS or list in each.kinds)
            )
            if fits and not each.holders & _holders(chosen[name]):
                chosen[name] = _covering([*chosen[name], each])
        texts = [each for each in texts if each not in chosen[name]]
    chosen[DOCUMENTATION] += [survey.prose[key,] for key in PROSE_KEYS if (key,) in survey.prose]
    chosen[DOCUMENTATION] = _covering(chosen[DOCUMENTATION], _MOST_ALTERNATIVES + 1)
    found = [
        _suggestion(survey, name, _operation_expression(survey, name, chosen[name]), chosen[name], True)
        for name in (*_OPERATIONS, RESOURCES)
        if chosen[name]
    ]
    return found, [each for each in rest if not any(each in taken for taken in chosen.values())]


def _named(operation: str, annotations: list[Annotation]) -> list[Annotation]:
    words, ranked = _OPERATIONS[operation].words.split(), []
    for each in annotations:
        name = _name(each)
        telling = [word for word in name if word not in _VAGUE and word != "by"][-1:]
        if telling and telling[0] in words and name[-1] not in ("type", "level") and _suits(operation, each):
            # A deeper key comes first: where `.owner.name` is, `.owner` is an object.
            ranked.append(((words.index(telling[0]), len(name) > 2, -len(each.steps)), each))
    return [each for _, each in sorted(ranked, key=lambda pair: pair[0])]


def _suits(operation: str, annotation: Annotation) -> bool:
    return not (operation == DOCUMENTATION and annotation.is_many)


def _operation_expression(survey: Survey, operation: str, annotations: list[Annotation]) -> str:
    if operation == RESOURCES:
        return ", ".join(map(survey.path, annotations))
    text = _either(survey, annotations)
    if operation == TAGS and any(str in each.kinds and "," in "".join(each.values) for each in annotations):
        return f'{text} | if type == "string" then split(",") else . end'
    return text


def _column_tags(survey: Survey) -> list[Json]:
    """Suggest column tags. PII comes first, from a yes-or-no annotation or from a field's labels."""
    annotations = _commonest(survey)
    flags = [a for a in annotations if _PII_NAME.fullmatch(" ".join(_name(a))) and a.mostly(_YES_OR_NO)]
    flags = _covering(flag for flag in flags if not flag.is_many)
    others = _tags(survey, [each for each in annotations if each not in flags])
    if flags:
        return [_suggestion(survey, PII, _either(survey, flags), flags, True), *others]
    for each in annotations:
        if label := next((text for text in each.values if text.lower() == "pii"), None):
            test = f'any(. == "{label}")' if list in each.kinds else f'. == "{label}"'
            found = _suggestion(survey, PII, f"{survey.path(each)} | select({test}) | true", [each], True)
            share = found["share"] * min(each.values[label] / len(each.holders), 1)
            return [found | {"example": "true", "share": share, "is_required": False}, *others]
    return others


def _tags(survey: Survey, annotations: list[Annotation]) -> list[Json]:
    """Suggest a tag for each name. Annotations of one name share it, unless they occur together."""
    groups: dict[str, list[Annotation]] = {}
    objects = {steps[:at] for steps in survey.annotations for at in range(len(steps))}
    for each in (each for each in annotations if each.steps not in objects):
        for words in (_name(each), [word for name in each.keys for word in _words(name)]):
            key = _title([*words, "kind"] if words == ["pii"] else words)  # `PII` is for a yes or no
            group = groups.setdefault(key, [])
            if key and not (group and (each.is_many or group[0].is_many or each.holders & _holders(group))):
                group.append(each)
                break
    found = [
        _suggestion(survey, key, _tag_expression(survey, group), group)
        for key, members in groups.items()
        if (group := _covering(members))
    ]
    return sorted(found, key=lambda each: -each["share"])[:_MOST_TAGS]


def _tag_expression(survey: Survey, group: list[Annotation]) -> str:
    first, path = group[0], survey.path(group[0])
    if not first.is_many:
        return _either(survey, group)
    is_one_list = first.kinds == {list} and None not in first.steps
    return f'{path} | join(", ")' if is_one_list else f'[{path} | values] | flatten | join(", ")'


def _either(survey: Survey, annotations: list[Annotation]) -> str:
    paths = [survey.path(each) for each in annotations]
    if len(paths) > 1 and any(bool in each.kinds for each in annotations):
        return f"first({', '.join(paths)} | values)"  # `//` would pass over a false
    return " // ".join(paths)


def _suggestion(
    survey: Survey, key: str, expression: str, annotations: list[Annotation], is_wanted: bool = False
) -> Json:
    share = len(_holders(annotations)) / survey.total
    example = max(annotations, key=lambda each: len(each.holders)).values.most_common(1)[0][0]
    return {
        "key": key,
        "expression": expression,
        "is_required": share >= _REQUIRED_SHARE,
        "is_recommended": is_wanted or share >= _RECOMMENDED_SHARE,
        "example": " ".join(example.split())[:_LONGEST_EXAMPLE],
        "share": share,
    }


def _covering(annotations: Iterable[Annotation], most: int = _MOST_ALTERNATIVES) -> list[Annotation]:
    """Choose the annotations that each reach a schema or field that the earlier ones do not."""
    chosen: list[Annotation] = []
    for each in annotations:
        if len(chosen) < most and each.holders - _holders(chosen):
            chosen.append(each)
    return chosen


def _holders(annotations: Iterable[Annotation]) -> set[int]:
    return set().union(*(each.holders for each in annotations))


def _commonest(survey: Survey) -> list[Annotation]:
    return sorted(survey.annotations.values(), key=lambda each: -len(each.holders))


def _name(annotation: Annotation) -> list[str]:
    *above, last = map(_words, annotation.keys)
    return [*above[-1], *last] if above[-1:] not in ([], [["options"]]) and _VAGUE.issuperset(last) else last


def _words(key: str) -> list[str]:
    """Split a key into words, without a prefix such as `x-`, `confluent:` or a Protobuf package."""
    own = re.sub(r"^x[-_]|^.*[.:](?=.)", "", key)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", own).lower())


def _title(words: list[str]) -> str:
    text = " ".join(word.upper() if word in _INITIALS else word for word in words)
    return text[:1].upper() + text[1:]


def _entry(suggestion: Json) -> Json:
    return {name: suggestion[name] for name in ("expression", "is_required")}


def _entries(suggestions: list[Json]) -> list[Json]:
    return [{"key": each["key"], **_entry(each)} for each in suggestions if each["is_recommended"]]
