"""What a schema declares about personal data, beside what its fields look like."""

from collections.abc import Mapping
from typing import Any

from catalog_pipeline.model.datasets import Check, Dataset
from catalog_pipeline.model.fields import SCHEMA, Field, Property
from catalog_pipeline.model.paths import FieldPath, show_path

DECLARED = "declared_pii"  # a field's property, and the check

_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FIELDS_SHOWN = 10


def declare(dataset: Dataset) -> None:
    """By an annotation or a column tag. A record speaks for its fields, and any yes outweighs a no."""
    answers: dict[FieldPath, set[bool]] = {}
    for path, node in dataset.fields.items():
        own = _answers(node.get("annotations", {})) | _answers(node.get("tags", {}))
        answers[path] = own | answers.get(path[:-1], set())
        if answers[path]:
            node.properties[DECLARED] = Property(any(answers[path]), SCHEMA)
        else:
            node.properties.pop(DECLARED, None)


def declared_by_tags(field_tags: Mapping[str, Mapping[str, str]]) -> dict[str, set[bool]]:
    """While this stays the same, so does all that `declare` finds in one schema."""
    keys = [key for key in set().union(*field_tags.values()) if _is_pii(key)]
    found: dict[str, set[bool]] = {}
    for key in keys:
        for path, tags in field_tags.items():
            if (answer := _ANSWERS.get(tags.get(key, "").strip().lower())) is not None:
                found.setdefault(path, set()).add(answer)
    return found


def is_misdeclared(node: Field) -> bool:
    return node.pii and node.get(DECLARED) is False


def declarations_check(dataset: Dataset) -> Check:
    wrong = [node for node in dataset.leaves if is_misdeclared(node)]
    if not wrong:
        return Check(DECLARED, True, "no field that looks personal is declared otherwise")
    shown = [f"{show_path(node.path)} ({node.classification or 'by review'})" for node in wrong]
    more = f" and {len(wrong) - _FIELDS_SHOWN:,} more" if len(wrong) > _FIELDS_SHOWN else ""
    return Check(
        DECLARED, False, f"declared pii: false, but personal: {', '.join(shown[:_FIELDS_SHOWN])}{more}"
    )


def _answers(statements: Mapping[str, Any]) -> set[bool]:
    words = (str(value).strip().lower() for key, value in statements.items() if _is_pii(key))
    return {_ANSWERS[word] for word in words if word in _ANSWERS}


def _is_pii(key: str) -> bool:
    """Also as a Protobuf option with its package, and as a JSON Schema extension."""
    return key.lower().rpartition(".")[2] in ("pii", "x-pii")
